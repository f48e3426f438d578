"""The source for rows in the host's memory: whole arrays, groups and short windows."""

from typing import TYPE_CHECKING

import numpy as np

from numeric.backends.cpu.passes import member_moments, padded, run_pass
from numeric.backends.cpu.solving import NO_EVIDENCE
from numeric.backends.cpu.table import Table
from numeric.core.layout import DECIDED, EXACT, REFINE, SUSPECT
from numeric.ladder.climb import INTEGER_FITS, WIDE, Source
from numeric.ladder.suspects import confirmed
from numeric.solve.solution import records

if TYPE_CHECKING:
    from numeric.solve.exact.moments import ExactMoments


class Rows(Source):
    """Each member is a range of a table's rows, which can be read again for any rung."""

    def __init__(self, table: Table, members: np.ndarray) -> None:
        super().__init__(table.data.design, table.model, len(members), table.responses)
        self.table, self.members = table, members
        self.evidence: dict[int, np.ndarray] = {}  # by member, for those whose suspects are worth confirming

    def first_pass(self) -> bool:
        count, width = self.size
        if count != 1:  # a large batch seldom has suspects, and evidence for all is large
            results = np.empty((padded(count), width))
            self.results = results[:count]
            return run_pass(self.table, self.members, results)
        self.results = np.empty(self.size)
        if self.k <= WIDE:
            return run_pass(self.table, self.members, self.results)
        self.evidence[0] = np.zeros(self.k**2)
        return run_pass(self.table, self.members, self.results, self.evidence[0][None])

    def second_pass(self) -> None:
        wanted, suspect = (self.records().status == REFINE).any(axis=1), self.results[:, SUSPECT] != 0
        if self.k <= WIDE:  # a suspect will need the exact solve in any case
            wanted &= ~suspect
        elif not self.evidence:
            self._pass_again(np.flatnonzero(suspect & ~wanted), refining=False)
        self._pass_again(np.flatnonzero(wanted), refining=True)

    def _pass_again(self, chosen: np.ndarray, refining: bool) -> None:
        if not len(chosen):
            return
        if len(self.members) == 1:  # alone it gets the same shifts again, and nothing has to be gathered
            evidence = self.evidence[0][None] if self.evidence else NO_EVIDENCE
            run_pass(self.table, self.members, self.results, evidence, refining)
            return
        results = self.results[chosen.take(np.arange(padded(len(chosen))), mode="clip")]
        left_out = np.isnan(records(results, self.k, self.model.statistics).params)
        evidence = np.zeros((len(results), self.k**2)) if results[:, SUSPECT].any() else NO_EVIDENCE
        run_pass(self.table, self.members[chosen], results, evidence, refining)
        # Among other members, one may get other shifts, and so keep other columns than its R² is for.
        own = records(results, self.k, self.model.statistics)
        own.status[(np.isnan(own.params) != left_out).any(axis=-1)] = EXACT
        self.results[chosen] = results[: len(chosen)]
        for index in chosen.tolist():
            self.evidence.pop(index, None)  # it belonged to the result before
        self.evidence.update(zip(chosen.tolist(), evidence, strict=False))

    def confirm_suspects(self) -> None:
        decided = (self.records().status == DECIDED).all(axis=1)
        for index, evidence in self.evidence.items():
            if decided[index] and self.results[index, SUSPECT]:
                member, combinations = self.members[index], evidence.reshape(self.k, self.k)
                moments = member_moments(self.table, member[None])
                suspects = combinations.diagonal().nonzero()[0]
                if confirmed(self.table, member, moments, suspects, combinations[suspects]):
                    self.results[index, SUSPECT] = 0.0

    def solve_in_integers(self) -> None:
        least = INTEGER_FITS / self.table.responses  # a member's responses are all solved again
        if len(self.members) >= least and len(chosen := self.undecided()) >= least:
            from numeric.backends.cpu.exact.batches import solve_rows_in_integers

            solve_rows_in_integers(self.table, self.members[chosen], solved := self.results[chosen])
            self.results[chosen] = solved

    def exact_moments(self, member: int) -> "ExactMoments":
        from numeric.backends.cpu.exact.sums import exact_moments

        return exact_moments(self.table, self.members[member])
