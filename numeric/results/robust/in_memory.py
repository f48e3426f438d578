"""Robust errors for rows in memory: a pass in floats, and one in pairs for the members that need it."""

import functools
import math
import operator

import numpy as np

from numeric.backends.cpu import threads
from numeric.backends.cpu.passes import thread_count
from numeric.backends.cpu.sorting import row_order, sort_rows
from numeric.backends.cpu.table import Table
from numeric.core.layout import START, STOP
from numeric.results.keys import Keys
from numeric.results.robust.bases import Basis, basis_in_floats, basis_in_pairs, members_of
from numeric.results.robust.clusters import Clusters
from numeric.results.robust.finishing import finish
from numeric.results.robust.options import Robust
from numeric.results.robust.sandwich import Sandwich
from numeric.results.robust.scores import NO_CODES, Plan, Scores, score_rows
from numeric.solve.solution import Solution

CHUNK_VALUES = 2**17  # of the members' k by k matrices


def robust_errors(
    table: Table, solution: Solution, robust: Robust, clusters: Clusters | None, groups: Keys | None = None
) -> Sandwich | None:
    """The second pass over the rows that gave this solution. None for a batch without members."""
    shape, members = solution.params.shape[:-1], table.members()
    codes = clusters.codes(groups) if clusters else NO_CODES
    if groups is not None:
        edges = np.append(0, np.cumsum(groups.counts))
        codes = codes.take(row_order(groups.codes, edges), axis=1) if clusters else codes
        table = Table(sort_rows(table.data, groups.codes, edges), table.model)
        members = table.ranges(edges[:-1], edges[1:])
    if not (count := math.prod(shape)):
        return None
    second = _SecondPass(table, members, solution, robust, codes, len(clusters.ways) if clusters else 1)
    workers = thread_count(table, int((members[:, STOP] - members[:, START]).sum()), count)
    step = max(1, min(CHUNK_VALUES // table.k**2, count // (2 * workers)))
    chunks = [np.arange(first, min(first + step, count)) for first in range(0, count, step)]
    parts = threads.run(second.in_floats, chunks, workers if count >= 2 * workers else 1)
    sandwich = Sandwich.joined([part for part, _ in parts], (count,))
    for member in np.flatnonzero(np.concatenate([doubts for _, doubts in parts])).tolist():
        for whole, own in zip(sandwich[1:], second.in_pairs(member)[1:], strict=True):
            whole[member] = own[0]  # type: ignore[index]
    return Sandwich.joined([sandwich], shape)


class _SecondPass:
    def __init__(
        self,
        table: Table,
        members: np.ndarray,
        solution: Solution,
        robust: Robust,
        codes: np.ndarray,
        parts: int,
    ) -> None:
        self.table, self.members, self.solution, self.robust = table, members, solution, robust
        self.codes, self.clusters, self.parts = codes, int(codes.max(initial=0)) + 1, parts

    def in_floats(self, chosen: np.ndarray) -> tuple[Sandwich, np.ndarray]:
        solution = members_of(self.solution, chosen)
        with np.errstate(all="ignore"):
            return self._run(chosen, solution, basis_in_floats(solution, self.table.model.degree))

    def in_pairs(self, member: int) -> Sandwich:
        from numeric.backends.cpu.exact.sums import exact_moments

        solution = members_of(self.solution, chosen := np.array([member]))
        moments = exact_moments(self.table, self.members[member])
        with np.errstate(all="ignore"):
            return self._run(chosen, solution, basis_in_pairs(moments, solution, self.table.model))[0]

    def _run(self, chosen: np.ndarray, solution: Solution, basis: Basis) -> tuple[Sandwich, np.ndarray]:
        plan = Plan(basis, self.robust.lags_for(solution.count), self.robust.leverage_roots, self.parts)
        return finish(self.robust.cov_type, plan, self._scores(self.members[chosen], plan), solution)

    def _scores(self, members: np.ndarray, plan: Plan) -> Scores:
        start, rows = members[0, START], members[0, STOP] - members[0, START]
        # Each thread needs cells of its own, which only pays if there are far fewer of those than rows.
        workers = min(thread_count(self.table, rows), rows // (4 * self.clusters))
        if len(members) > 1 or workers <= 1:
            return score_rows(self.table, members, plan, self.codes, self.clusters, True)

        def score_part(part: int) -> Scores:
            own = members.copy()
            own[0, START], own[0, STOP] = (start + rows * edge // workers for edge in (part, part + 1))
            return score_rows(self.table, own, plan, self.codes, self.clusters, False)

        return functools.reduce(operator.add, threads.run(score_part, range(workers), workers)).closed()
