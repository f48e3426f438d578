"""Links from pages to code. Each file that a page links to gets a listing, so the site stands alone."""

import os
import re
from pathlib import Path

from derive.pages.markdown import fenced, paragraphs
from docs.builder import DOCS, ROOT

# Beyond the generated forms: the files whose method a theorem justifies. They are tested, not proved.
RESTS_ON = {
    "numeric/generated/r_squared.py": "r-squared-correlation sum-of-squares",
    "numeric/generated/gradients.py": "gradient",
    "numeric/generated/steps.py": "accumulate moments-add elimination",
    "numeric/solve/solver.py": "elimination ldl pivots leverage perturbation shift-and-scale shifted-powers "
    "ridge-minimum refinement",
    "numeric/solve/statistics.py": "estimate-variance residual-variance gauss-markov",
    "numeric/results/robust/finishing.py": "sandwich",
    "numeric/results/hypotheses.py": "f-statistic residual-variance",
    "numeric/results/per_row.py": "leverage leverages-sum leave-one-out estimate-variance",
    "numeric/api/formulas/model.py": "ridge-rows",
    "numeric/backends/cpu/exact/elimination.py": "fraction-free",
    "numeric/ladder/climb.py": "refinement exact-fit",
    "numeric/streams/accumulator.py": "moments-add",
    "numeric/api/forms.py": "weights ridge-rows polynomial",
    "numeric/api/systems/solving.py": "pseudo-inverse any-rank minimum-norm",
    "numeric/api/systems/derivatives.py": "gradient gradient-wide",
    "derive/forms/welford.py": "welford-update welford-downdate welford-merge",
}
LINK = re.compile(r"\]\(([\w./-]+\.(?:py|toml|yml))\)")


def resting_on(theorem: str) -> list[str]:
    return [f"[`{path}`](../../{path})" for path, names in RESTS_ON.items() if theorem in names.split()]


def relink(text: str, page: Path) -> tuple[str, set[Path]]:
    """Point each link to a source file at its listing, and return the files to list. Paths are relative."""
    linked = set()

    def redirect(found: re.Match[str]) -> str:
        linked.add(file := (DOCS / page.parent / found[1]).resolve().relative_to(ROOT))
        return f"]({Path(os.path.relpath(listing_path(file), page.parent)).as_posix()})"

    return LINK.sub(redirect, text), linked


def listing_path(file: Path) -> Path:
    return Path("source", f"{file}.md")


def listing(file: Path) -> str:
    code = fenced((ROOT / file).read_text(encoding="utf-8"), file.suffix[1:])
    return paragraphs("---\nsearch:\n  exclude: true\n---", f"# `{file.as_posix()}`", code)
