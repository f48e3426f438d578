"""The source for rows in the host's memory: whole arrays, groups and short windows."""

from typing import TYPE_CHECKING

import numpy as np

from numeric.backends.cpu.passes import padded, run_pass
from numeric.backends.cpu.solving import NO_EVIDENCE
from numeric.backends.cpu.table import Table
from numeric.core.layout import DECIDED, REFINE, SUSPECT
from numeric.ladder.climb import INTEGER_MEMBERS, WIDE, Source
from numeric.ladder.suspects import confirmed_by_rows

if TYPE_CHECKING:
    from numeric.solve.exact.moments import ExactMoments


class Rows(Source):
    """Each member is a range of a table's rows, which can be read again for any rung."""

    def __init__(self, table: Table, members: np.ndarray) -> None:
        super().__init__(table.data.design, table.model, len(members), table.responses)
        self.table, self.members, self.evidence = table, members, NO_EVIDENCE

    def first_pass(self) -> bool:
        count, width = self.size
        results = np.empty((padded(count), width))
        if self.k > WIDE and self.model.is_plain:
            self.evidence = np.zeros((len(results), self.k**2))
        self.results = results[:count]
        return run_pass(self.table, self.members, results, self.evidence)

    def second_pass(self) -> None:
        wanted = (self.records().status == REFINE).any(axis=1)
        if not len(self.evidence):  # a suspect will need the exact solve in any case
            wanted &= self.results[:, SUSPECT] == 0
        if not len(chosen := np.flatnonzero(wanted)):
            return
        filled = chosen.take(np.arange(padded(len(chosen))), mode="clip")
        refined, evidence = self.results[filled], self.evidence[filled] if len(self.evidence) else NO_EVIDENCE
        run_pass(self.table, self.members[chosen], refined, evidence, refining=True)
        self.results[chosen] = refined[: len(chosen)]
        if len(evidence):
            self.evidence[chosen] = evidence[: len(chosen)]

    def confirm_suspects(self) -> None:
        for index in np.flatnonzero(
            (self.records().status == DECIDED).all(axis=1) & (self.results[:, SUSPECT] != 0)
        ):
            with np.errstate(all="ignore"):
                if confirmed_by_rows(self.table, self.members[index], self.evidence[index]):
                    self.results[index, SUSPECT] = 0.0

    def solve_in_integers(self) -> None:
        if len(chosen := self.undecided()) >= INTEGER_MEMBERS:
            from numeric.backends.cpu.exact.batches import solve_rows_in_integers

            solve_rows_in_integers(self.table, self.members[chosen], solved := self.results[chosen])
            self.results[chosen] = solved

    def exact_moments(self, member: int) -> "ExactMoments":
        from numeric.backends.cpu.exact.sums import exact_moments

        return exact_moments(self.table, self.members[member])
