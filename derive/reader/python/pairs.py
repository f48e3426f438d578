"""Whether code that takes pairs means (x, y) or (y, x), by the names that it gives to their two parts."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any

from derive.prover.counterexample import Dataset
from derive.reader.arrays.array import Array
from derive.reader.errors import Stop
from derive.reader.python.parameters import PAIRS, suggested_role
from derive.reader.python.readings import Openings, Reading
from derive.reader.run import Run

# No number is in both columns, or could be an index or a count.
COLUMNS = {
    "x": tuple(Fraction(k, 8) for k in (9, 13, 23, 29, 43)),
    "y": tuple(Fraction(k, 16) for k in (37, 21, 59, 83, 71)),
}


def with_named_order(openings: Openings, reading: Reading) -> Openings:
    """Without the order that the names rule out. If they are silent or disagree, both stay open."""
    named = _named_columns(reading, openings.deadline)
    if named not in ({("x", "x"), ("y", "y")}, {("x", "y"), ("y", "x")}):
        return openings
    (ruled_out,) = (role for role in PAIRS if (role in reading.roles) == (("x", "y") in named))
    return replace(openings, layouts=[other for other in openings.layouts if ruled_out not in other.roles])


def _named_columns(reading: Reading, deadline: float) -> set[tuple[str, str]]:
    """For each name that holds numbers of one column only: the role that it suggests, and that column.

    Only the outermost function that parts the columns counts: cov(x, y) may well be given them swapped.
    """
    data, bindings = Dataset(tuple(zip(COLUMNS["x"])), COLUMNS["y"]), list[tuple[int, str, Any]]()
    with Run(deadline, bindings=bindings), suppress(Stop):
        reading(*reading.problem.exact_inputs(data))
    held: dict[tuple[int, str], set[str]] = {}
    for depth, name, value in bindings:
        numbers = _numbers(value)
        held.setdefault((depth, name), set()).update(
            k for k, column in COLUMNS.items() if any(v in column for v in numbers)
        )
    parted = {key: min(columns) for key, columns in held.items() if len(columns) == 1}
    outermost = {name: column for (depth, name), column in parted.items() if depth == min(parted)[0]}
    # The i is that of a name such as xi.
    roles = ((suggested_role(name.removesuffix("i")), column) for name, column in outermost.items())
    return {(role, column) for role, column in roles if role}


def _numbers(value: Any) -> list[Any]:
    items = value if isinstance(value, list | tuple) else [value]
    return [cell for item in items if isinstance(item, Array) for cell in item.cells.flat]
