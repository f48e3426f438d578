"""The few pieces of Markdown that pages are put together from."""

import re
from collections.abc import Iterable, Sequence

from derive.algebra import Expr, Fact, size, total
from derive.algebra.printing import latex
from derive.theorems.describe import Mathematics, formula
from derive.theorems.describe import prose as prose

FACTORS = {
    "Q": "first factor",
    "R": "second factor",
    "U": "left vectors",
    "S": "singular values",
    "V": "right vectors",
}


def _latex(mathematics: Mathematics) -> str:
    """The usual signs for a mean or a factor would define it by itself, so these are spelled out."""
    match mathematics:
        case Fact():
            pass
        case name, Expr(op="mean", args=(rows,)):
            return formula((name, total(rows) / size(rows.rows)), latex)
        case name, Expr(op=op, args=(matrix,)) if op.startswith(("qr_", "svd_")):
            method, _, factor = op.upper().partition("_")
            return rf"{latex(name)} = \text{{the {FACTORS[factor]} in the {method} of }} {latex(matrix)}"
    return formula(mathematics, latex)


def inline(mathematics: Mathematics) -> str:
    return rf"$\displaystyle {_latex(mathematics)}$"


def display(mathematics: Mathematics) -> str:
    return f"$${_latex(mathematics)}$$"


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def section(heading: str, *parts: str) -> str:
    """Nothing, if there is nothing to put under the heading."""
    return paragraphs(f"## {heading}", *parts) if any(parts) else ""


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def fenced(code: str, language: str) -> str:
    longest = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, ["---"] * len(headings), *rows))


def box(style: str, *parts: str) -> str:
    """Markdown inside an element that a style sheet can lay out."""
    return paragraphs(f'<div class="{style}" markdown>', *parts, "</div>") if any(parts) else ""


def side_by_side(formulas: Iterable[Mathematics]) -> str:
    return box("formulas", *map(display, formulas))
