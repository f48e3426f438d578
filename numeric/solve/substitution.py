"""From a row of the factor to coefficients on the columns as given."""

from typing import Any

from numeric.core.arithmetic import Number
from numeric.generated.steps import eliminate
from numeric.solve.workspace import Scratch


def back_substitute(scratch: Scratch, k: int, count: int, zero: Number) -> Number:
    """Turn `row` into its slot's coefficients on the first `count` slots. Return the norms of those terms."""
    row, terms = scratch.row, zero
    for later in range(count - 1, -1, -1):
        coefficient = row[later]
        for column in range(later):
            row[column] = eliminate(row[column], coefficient, scratch.factor[later * k + column])
        terms = terms + abs(coefficient[0]) * scratch.norm[later]
    return terms


def unshift(row: Any, top: int, degree: int, shift: Any) -> None:
    """Rewrite coefficients for the columns as given. For powers, that is Horner's rule once per degree."""
    for done in range(degree):
        for column in range(top, done, -1):
            target, centre = (column - 1, shift[1]) if degree > 1 else (0, shift[column])
            row[target] = eliminate(row[target], centre, row[column])
