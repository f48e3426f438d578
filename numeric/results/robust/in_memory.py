"""Robust errors for rows in memory: a pass in floats, and one in pairs for the members that need it."""

import functools
import math
import operator
from typing import Any

import numpy as np

from numeric.backends.cpu import threads
from numeric.backends.cpu.passes import ROUND_WORK, thread_count
from numeric.backends.cpu.sorting import row_order, sort_rows
from numeric.backends.cpu.table import Table
from numeric.core.layout import START, STOP
from numeric.core.progress import with_progress
from numeric.results.keys import Keys
from numeric.results.robust.bases import members_of
from numeric.results.robust.clusters import Clusters
from numeric.results.robust.finishing import Passes
from numeric.results.robust.options import Robust
from numeric.results.robust.sandwich import Sandwich
from numeric.results.robust.scores import NO_CODES, Plan, Scores, score_rows
from numeric.results.robust.spans import extremes, span_bits
from numeric.solve.solution import Solution

CHUNK_VALUES = 2**17  # of the members' k by k matrices
SUMMING_WORK = 32  # products that take as long as adding one value to its cluster's sum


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
    ways, cells = len(clusters.ways) if clusters else 1, int(codes.max(initial=0)) + 1

    def run(chosen: np.ndarray, moments: Any = None) -> Passes:
        passes = Passes(robust, members_of(solution, chosen), table.model, moments)
        while passes.plan:
            passes.take(_scores(table, members[chosen], passes.plan, codes, cells, ways))
        return passes

    workers = thread_count(table, int((members[:, STOP] - members[:, START]).sum()), count)
    step = max(1, min(CHUNK_VALUES // table.k**2, count // (2 * workers)))
    chunks = [np.arange(first, min(first + step, count)) for first in range(0, count, step)]
    parts = threads.run(run, chunks, workers if count >= 2 * workers else 1)
    sandwich = Sandwich.joined([part.sandwich for part in parts], (count,))
    doubts = np.concatenate([part.doubts for part in parts])
    for member in with_progress(np.flatnonzero(doubts).tolist(), "Summing scores"):
        from numeric.backends.cpu.exact.sums import exact_moments

        in_pairs = run(np.array([member]), exact_moments(table, members[member])).sandwich
        for whole, own in zip(sandwich[1:], in_pairs[1:], strict=True):
            whole[member] = own[0]  # type: ignore[index]
    if sandwich.lost.any():
        bits = span_bits(extremes(table.data), table.model.degree)
        sandwich = sandwich.vouched(bits.repeat(count // len(bits)))  # groups share the span of their table
    return Sandwich.joined([sandwich], shape)


def _scores(
    table: Table, members: np.ndarray, plan: Plan, codes: np.ndarray, cells: int, ways: int
) -> Scores:
    if len(members) > 1:
        return score_rows(table, members, plan, codes, cells, ways, True)
    start, rows = members[0, START], members[0, STOP] - members[0, START]
    # Each thread needs cells of its own, which only pays if there are far fewer of those than rows.
    workers = max(1, min(thread_count(table, rows), rows // (4 * cells)))
    work = int(rows) * table.k * (table.k * (ways > len(codes)) + SUMMING_WORK * len(codes))
    parts = workers * (1 + work // (workers * ROUND_WORK))

    def score_part(part: int) -> Scores:
        own = members.copy()
        own[0, START], own[0, STOP] = (start + rows * edge // parts for edge in (part, part + 1))
        return score_rows(table, own, plan, codes, cells, ways, False)

    found: list[Scores] = []
    for first in with_progress(range(0, parts, workers), "Summing scores"):
        found += threads.run(score_part, range(first, first + workers), workers)
        found = [functools.reduce(operator.add, found)]
    return found[0].closed(plan)
