"""The source for long windows that pairs could not decide."""

import numpy as np

from numeric.backends.cpu.exact.batches import solve_sums_in_integers
from numeric.backends.cpu.exact.sums import overlapping_sums
from numeric.backends.cpu.table import Table
from numeric.ladder.climb import INTEGER_FITS, Source
from numeric.solve.exact.moments import ExactMoments


class RunningSums(Source):
    """Overlapping ranges of one series, whose exact moments are differences of running sums.

    Each row is read once, however many windows hold it.
    """

    def __init__(self, table: Table, members: np.ndarray) -> None:
        super().__init__(table.data.design, table.model, len(members))
        self.table, self.sums = table, overlapping_sums(table, members)

    def solve_in_integers(self) -> None:
        if len(self.results) >= INTEGER_FITS:
            solve_sums_in_integers(self.sums, self.model, self.table.tolerances, self.results)

    def exact_moments(self, member: int) -> ExactMoments:
        return self.sums.moments(np.s_[member : member + 1])
