"""Generated parts of the pages under docs/.

A link that stands alone on its line, and whose title names an entry of `EMBEDS`, is replaced by that entry's
output. The further words of the title are its arguments. In the repository the link leads to the source.
"""

import re
from collections.abc import Callable

from derive.forms import find_form
from derive.pages import forms, theorems
from derive.pages import map as theorem_map
from derive.pages.markdown import box, paragraphs
from derive.theorems import all_theorems
from docs.builder import PAGES, atlas, reference, traces
from docs.builder.figures import FIGURES

EMBED = re.compile(r'^\[.+\]\(\S+ "([^"]+)"\)$', re.MULTILINE)


def _figure(name: str) -> str:
    draw = FIGURES[name]
    (PAGES / "figures").mkdir(exist_ok=True)
    draw().savefig(PAGES / "figures" / f"{name}.svg", transparent=True, metadata={"Date": None})
    return box("figure", f"![{name.replace('_', ' ')}](../figures/{name}.svg)", draw.__doc__ or "")


def _trace(name: str, *degree: str) -> str:
    return paragraphs(
        traces.of_form(name, *degree), box("aside", f"This is the form {forms.link(find_form(name))}.")
    )


EMBEDS: dict[str, Callable[..., str]] = {
    "api": reference.api,
    "atlas-grids": atlas.grids,
    "atlas-lines": atlas.lines,
    "atlas-method": atlas.method,
    "commands": reference.commands,
    "figure": _figure,
    "forms": forms.index,
    "map": lambda: f'<div class="map">{theorem_map.svg()}</div>',
    "theorem": lambda name: theorems.card(all_theorems()[name]),
    "theorems": theorems.index,
    "trace": _trace,
    "trace-r-squared": traces.of_r_squared,
}


def expand(page: str, depth: int) -> str:
    """`depth` counts the folders above the page. An entry writes its links for a depth of one."""

    def output(found: re.Match[str]) -> str:
        name, *arguments = found[1].split()
        return EMBEDS[name](*arguments).replace("](../", "](" + "../" * depth)

    return EMBED.sub(output, page)
