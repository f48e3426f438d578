"""Links from pages to code. Each file that a page links to gets a listing, so the site stands alone.

A link lands on a definition if it ends in `#name`, or if its whole text is that name as code.
"""

import ast
import os
import re
from functools import cache, partial
from pathlib import Path

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_for_filename

from derive.pages import theorems
from derive.pages.markdown import box, paragraphs
from derive.theorems import all_theorems
from docs.builder import DOCS, ROOT, lessons
from docs.builder.examples import outside_code

# Beyond the generated forms: the definitions whose method a theorem justifies. They are tested, not proved.
RESTS_ON = {
    "numeric/generated/r_squared.py#r_squared": "r-squared-correlation sum-of-squares",
    "numeric/generated/gradients.py#gradients": "gradient",
    "numeric/generated/steps.py#accumulate_biased": "accumulate",
    "numeric/generated/steps.py#merge": "moments-add",
    "numeric/generated/steps.py#eliminate": "elimination",
    "numeric/solve/factor.py#factorise": "elimination ldl pivots",
    "numeric/solve/substitution.py#unshift": "shift-and-scale shifted-powers",
    "numeric/solve/bounds.py#bound_parameters": "perturbation",
    "numeric/solve/solver.py#solve": "ridge-minimum refinement",
    "numeric/solve/statistics.py#write_statistics": "leverage estimate-variance residual-variance "
    "gauss-markov",
    "numeric/results/robust/finishing.py#Passes": "sandwich",
    "numeric/results/hypotheses.py#test_restrictions": "f-statistic residual-variance",
    "numeric/results/per_row.py#leverage": "leverage leverages-sum",
    "numeric/results/per_row.py#loo_residuals": "leave-one-out",
    "numeric/results/per_row.py#predict_stderr": "estimate-variance",
    "numeric/api/formulas/model.py#with_rows": "ridge-rows",
    "numeric/backends/cpu/exact/elimination.py#_eliminate": "fraction-free",
    "numeric/ladder/climb.py#climb": "refinement exact-fit",
    "numeric/streams/accumulator.py#Accumulator": "moments-add",
    "numeric/api/forms.py#_system": "weights ridge-rows",
    "numeric/api/forms.py#_run": "polynomial",
    "numeric/api/systems/solving.py#solve_systems": "pseudo-inverse any-rank minimum-norm",
    "numeric/api/systems/derivatives.py#backward": "gradient gradient-wide",
    "derive/forms/welford.py#update": "welford-update",
    "derive/forms/welford.py#downdate": "welford-downdate",
    "derive/forms/welford.py#merge": "welford-merge",
}
LINK = re.compile(r"(?:\[`(?P<text>\w+)`)?\]\((?P<file>[\w./-]+\.(?:py|toml|yml))(?:#(?P<name>\w+))?\)")


def resting_on(theorem: str) -> list[str]:
    """A sentence for each definition that rests on the theorem."""
    places = (place.partition("#") for place, names in RESTS_ON.items() if theorem in names.split())
    return [
        f"[`{name}`](../../{file}#{name}) in `{file}`, whose method rests on it." for file, _, name in places
    ]


@cache
def definitions(file: Path) -> dict[str, int]:
    """The line, from 0, on which each function, class and constant of a module begins."""
    found: dict[str, int] = {}
    for node in ast.parse((ROOT / file).read_bytes()).body if file.suffix == ".py" else ():
        match node:
            case ast.FunctionDef() | ast.ClassDef():
                found.setdefault(node.name, min(part.lineno for part in (node, *node.decorator_list)) - 1)
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                found.setdefault(name, node.lineno - 1)
    return found


def relink(text: str, page: Path) -> tuple[str, set[Path]]:
    """Point each link to a source file at its listing, and return the files to list. Paths are relative."""
    linked = set()

    def redirect(found: re.Match[str]) -> str:
        linked.add(file := (DOCS / page.parent / found["file"]).resolve().relative_to(ROOT))
        name = found["name"] or (found["text"] if found["text"] in definitions(file) else "")
        address = Path(os.path.relpath(listing_path(file), page.parent)).as_posix() + f"#{name}" * bool(name)
        return f"{found[0].partition('](')[0]}]({address})"

    return outside_code(text, partial(LINK.sub, redirect)), linked


def listing_path(file: Path) -> Path:
    return Path("source", f"{file}.md")


def listing(file: Path) -> str:
    lexer = get_lexer_for_filename(file.name, stripnl=False)
    lines = highlight((ROOT / file).read_text(encoding="utf-8"), lexer, HtmlFormatter(nowrap=True)).split(
        "\n"
    )
    for name, number in definitions(file).items():
        lines[number] = f'<span class="definition" id="{name}">{lines[number]}</span>'
    code = "\n".join(lines)
    return paragraphs(
        "---\nsearch:\n  exclude: true\n---",
        f"# `{file.as_posix()}`",
        box("aside", lessons.of_file(file), _justified_by(file)),
        # Without the outer span, the theme takes spans with an id for lines, and gives every token a row.
        f'<div class="highlight"><pre><code><span>{code}</span></code></pre></div>',
    )


def _justified_by(file: Path) -> str:
    """The theorems that the file rests on, each with its lesson."""
    places = (names.split() for place, names in RESTS_ON.items() if Path(place.partition("#")[0]) == file)
    found = [all_theorems()[name] for name in dict.fromkeys(name for names in places for name in names)]
    words = " ".join(f"It rests on {theorems.link(t)}. {lessons.beside_theorem(t)}" for t in found)
    return words.replace("](../", "](" + "../" * len(file.parts))
