"""The accuracy atlas: the audit's correct digits for every solver, as coloured tables."""

import math
import textwrap
from collections.abc import Callable, Sequence
from html import escape

import numpy as np

from derive.pages.markdown import paragraphs, table
from docs.builder.solvers import DEFAULT, OURS, PEERS, Solver
from numeric.audit import accuracy_grid
from numeric.testing import make_dataset

ROWS, SEEDS, NOISE = 50, 3, 0.1
# Powers of ten, for the offset and the condition number alike.
LINE_POWERS = {"float64": (0, 2, 4, 6, 8, 10, 12, 14), "float32": (0, 1, 2, 3, 4, 5, 6)}
GRID_POWERS = {"float64": (0, 3, 6, 9, 12), "float32": (0, 1, 2, 3, 4, 5)}


def digits(solver: Solver, dtype: str, offsets: Sequence[int], conditions: Sequence[int] = ()) -> np.ndarray:
    """By powers of ten of the offset and of the condition number. Without the latter, for a line."""
    return accuracy_grid(
        solver.solve,
        [10.0**power for power in offsets],
        [10.0**power for power in conditions or (0,)],
        seeds=SEEDS,
        dtype=dtype,
        rows=ROWS,
        residual=NOISE,
        predictors=2 if conditions else 1,
    )


def lines() -> str:
    def sheet(dtype: str) -> str:
        powers = LINE_POWERS[dtype]
        rows = {escape(s.name): digits(s, dtype, powers)[:, 0] for s in (*OURS, *PEERS)}
        return f'<div class="digits wide">{_table("offset", powers, rows, dtype)}</div>'

    return _tabs(sheet)


def grids() -> str:
    def sheet(dtype: str) -> str:
        powers, panels = GRID_POWERS[dtype], []
        for solver in (s for s in (*OURS, *PEERS) if not s.line):
            rows = dict(zip(map(_power, powers), digits(solver, dtype, powers, powers), strict=True))
            panels.append(_table("", powers, rows, dtype, f"<caption>{escape(solver.name)}</caption>"))
        return f'<div class="digits panels">{"".join(panels)}</div>'

    return _tabs(sheet)


def method() -> str:
    single = make_dataset(dtype="float32")
    rows = ([s.name, s.release, f"`{s.call}`", str(s.solve(*single).dtype)] for s in (DEFAULT, *PEERS))
    return paragraphs(
        f"Each cell is the median over {SEEDS} datasets of {ROWS} rows, rounded down. The noise in y is "
        f"about {NOISE} times the spread of x. `X` is `x` with a column of ones in front, and every setting "
        "that is not shown is the library's default.",
        table(["Name", "Version", "Call", "Result for float32"], rows),
    )


def _tabs(sheet: Callable[[str], str]) -> str:
    return paragraphs(*(f'=== "{dtype}"\n\n{textwrap.indent(sheet(dtype), "    ")}' for dtype in LINE_POWERS))


def _power(power: int) -> str:
    return f"10<sup>{power}</sup>"


def _table(
    corner: str, powers: Sequence[int], rows: dict[str, np.ndarray], dtype: str, caption: str = ""
) -> str:
    head = "".join(f"<th>{heading}</th>" for heading in (corner, *map(_power, powers)))
    body = "".join(
        f"<tr><th>{name}</th>{''.join(_cell(score, dtype) for score in scores)}</tr>"
        for name, scores in rows.items()
    )
    return f'<table class="scores">{caption}<tr>{head}</tr>{body}</table>'


def _cell(score: float, dtype: str) -> str:
    """The colour is the share of the dtype's own digits that were kept."""
    if math.isnan(score):
        return '<td class="void">–</td>'
    return f'<td style="--kept:{min(score / np.finfo(dtype).precision, 1):.2f}">{math.floor(score)}</td>'
