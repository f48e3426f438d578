"""Write a table as text, Markdown, LaTeX or HTML. Whatever its cells hold stays text."""

import html
import re
from collections.abc import Callable
from typing import NamedTuple


class Grid(NamedTuple):
    """The first cell of each row names it."""

    head: list[str]
    sections: list[list[list[str]]]
    notes: list[str]
    title: str = ""

    def escaped(self, escape: Callable[[str], str]) -> "Grid":
        def cells(row: list[str]) -> list[str]:
            return [escape(re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", cell)) for cell in row]

        sections = [[cells(row) for row in rows] for rows in self.sections]
        return Grid(cells(self.head), sections, cells(self.notes), *cells([self.title]))


class Rendered(str):
    """Text that also knows how a notebook should show it."""

    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


def render(grid: Grid, format: str = "text") -> Rendered:
    if format not in _WRITERS:
        raise ValueError(f"format must be one of {', '.join(_WRITERS)}, not {format!r}.")
    rendered = Rendered(_WRITERS[format](grid))
    is_source = format in ("markdown", "latex")  # which the user wants to copy
    rendered.html = f"<pre>{html.escape(rendered)}</pre>" if is_source else _html(grid)
    return rendered


def _text(grid: Grid) -> str:
    head, sections, notes, title = grid.escaped(str)
    widths = [
        max(map(len, column))
        for column in zip(head, *(row for rows in sections for row in rows), strict=True)
    ]

    def line(row: list[str]) -> str:
        return "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()

    first, *others = (list(map(line, rows)) for rows in sections)
    return "\n\n".join(filter(None, map("\n".join, ([title], [line(head), *first], *others, notes))))


def _markdown(grid: Grid) -> str:
    head, sections, notes, title = grid.escaped(_escape_markdown)
    rows = [head, [":--", *["--:"] * (len(head) - 1)], *(row for rows in sections for row in rows)]
    return "\n\n".join(filter(None, [title, "\n".join(f"| {' | '.join(row)} |" for row in rows), *notes]))


def _escape_markdown(text: str) -> str:
    """Every dialect takes a backslash before the first kind of character, and an entity for the second."""
    text = re.sub(r"[\\`*_\[\]{}|]", r"\\\g<0>", text)
    return re.sub(r"[&<>$~^@]|:(?=//)", lambda found: f"&#{ord(found[0])};", text)


_LATEX = {sign: f"\\{sign}" for sign in "&%$#_{}"}
_LATEX |= {sign: f"{{{sign}}}" for sign in "[]*"}  # a row that began with one would continue the \\ before it
_LATEX |= {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", "²": "$^2$"}
_FIGURE = re.compile(r"(-?[\d.]+)(?:e([-+]\d+))?(\**)")


def _escape_latex(text: str) -> str:
    inner = text.removeprefix("(").removesuffix(")")
    if not (figure := _FIGURE.fullmatch(inner)):
        return text.translate(str.maketrans(_LATEX))
    digits, exponent, stars = figure.groups()
    number = rf"{digits} \times 10^{{{int(exponent)}}}" if exponent else digits
    return text.replace(inner, f"${number}{f'{{}}^{{{stars}}}' * bool(stars)}$")


def _latex(grid: Grid) -> str:
    head, sections, notes, _ = grid.escaped(_escape_latex)
    lines = [rf"\begin{{tabular}}{{l{'c' * (len(head) - 1)}}}", r"\hline"]
    for rows in ([head], *sections):
        lines += [*(" & ".join(row) + r" \\" for row in rows), r"\hline"]
    lines += [rf"\multicolumn{{{len(head)}}}{{l}}{{\footnotesize {note}}} \\" for note in notes]
    return "\n".join([*lines, r"\end{tabular}"])


def _html(grid: Grid) -> str:
    # A notebook would typeset what stands between two dollar signs, unless they are in separate elements.
    head, sections, notes, title = grid.escaped(lambda text: html.escape(text).replace("$", "<span>$</span>"))
    bodies = (
        "".join(f"<tr><th>{row[0]}</th><td>{'</td><td>'.join(row[1:])}</td></tr>" for row in rows)
        for rows in sections
    )
    return (
        f"<p><code>{title}</code></p>" * bool(title)
        + f"<table><thead><tr><th>{'</th><th>'.join(head)}</th></tr></thead>"
        + f"<tbody>{'</tbody><tbody>'.join(bodies)}</tbody></table><p>{'<br>'.join(notes)}</p>"
    )


_WRITERS = {"text": _text, "markdown": _markdown, "latex": _latex, "html": _html}
