"""The source for a small fit that would otherwise wait seconds for the compiler."""

import itertools
from typing import TYPE_CHECKING

import numpy as np

from numeric.backends.cpu.compiler import is_on_disk
from numeric.backends.cpu.solving import solve_singly
from numeric.backends.cpu.table import Table
from numeric.ladder.climb import Source

if TYPE_CHECKING:
    from numeric.solve.exact.moments import ExactMoments

SMALL_VALUES, SMALL_SLOTS = 25_000, 16  # rational arithmetic takes a fraction of a second for so much
MOST_CALLS = 16  # a process that fits more often than this gains by compiling
_calls = itertools.count()


def spares_compiling(table: Table) -> bool:
    """Whether this fit is small, among the first, and lacks its kernels."""
    if solve_singly.overloads:
        return False
    data = table.data
    if (
        data.batch
        or table.whole is not data
        or table.k > SMALL_SLOTS
        or data.rows * (table.k + 1) > SMALL_VALUES
    ):
        return False
    return next(_calls) < MOST_CALLS and not is_on_disk(solve_singly)


class UncompiledRows(Source):
    """One member, whose exact moments are a product of FLINT's matrices."""

    def __init__(self, table: Table) -> None:
        super().__init__(table.data.design, table.model, 1)
        self.table = table

    def exact_moments(self, member: int) -> "ExactMoments":
        from numeric.solve.exact.moments import moments_of_rows

        self.table.check_values()
        data = self.table.data
        columns = [
            block.view(np.s_[:, column]).fractions()
            for block in data.x + data.y + data.weights
            for column in range(block.values.shape[1])
        ]
        weights = columns.pop() if data.weights else [1] * data.rows
        used = [
            (weight, row)
            for weight, *row in zip(weights, *columns, strict=True)
            if weight and all(value is not None for value in row)
        ]
        return moments_of_rows(used, self.k, self.model.degree)
