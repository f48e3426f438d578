"""Climb from the quickest method to the exact one, and stop where the bounds decide everything.

Later rungs are imported when they are reached, since most fits never need them.
"""

from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from numeric.cpu.passes import padded, records, run_pass
from numeric.cpu.table import Table
from numeric.layout import DECIDED, REFINE, STATUS, SUSPECT, record_start
from numeric.model import Model
from numeric.solution import Solution, from_results

if TYPE_CHECKING:
    from numeric.exact.moments import ExactMoments

ExactCurves = dict[tuple[int, int], list[Any]]  # by member and response

WIDE = 12  # past this many slots, a solve in rationals takes longer than a few more passes
SWEEP_MEMBERS = 8  # for fewer, the rational solver is quick enough and needs no compiling


def solve_members(table: Table, members: np.ndarray) -> tuple[np.ndarray, ExactCurves]:
    """Return a correctly rounded result for each member, in the layout of numeric.layout."""
    count, model = len(members), table.model
    results = np.empty((padded(count), record_start(table.k, model.statistics, table.responses)))
    if run_pass(table, members, results):
        return results[:count], {}
    results = results[:count]
    if can_refine(table):
        refine(table, members, results)
        if table.k > WIDE:
            settle_aliases(table, members, results)
    if can_sweep(table) and len(chosen := undecided(table, results)) >= SWEEP_MEMBERS:
        from numeric.cpu.exact_batches import sweep_batch

        sweep_batch(table, members[chosen], swept := results[chosen])
        results[chosen] = swept
    curves: ExactCurves = {}
    for index in undecided(table, results).tolist():
        from numeric.cpu.exact import exact_moments
        from numeric.exact.solve import solve_exactly

        results[index], own = solve_exactly(exact_moments(table, members[index]), model, table.roundoffs())
        curves |= {(index, response): curve for response, curve in own.items()}
    return results, curves


def solve_as_batch(table: Table, members: np.ndarray, shape: tuple[int, ...]) -> Solution:
    """Solve members of one response each, and give them this batch shape."""
    results, curves = solve_members(table, members)
    exact = {member: curve for (member, _), curve in curves.items()} if curves else {}
    return from_results(results.reshape(*shape, results.shape[1]), table.k, table.model, exact)


def can_refine(table: Table) -> bool:
    """Whether residuals can be exact."""
    timed = any(block.format.ticks > 1 for block in table.data.x + table.data.y)
    return table.model.degree == 1 and not table.model.ridge and not timed


def can_sweep(table: Table) -> bool:
    return table.model.degree == 1 and not table.model.ridge and table.k <= WIDE


def undecided(table: Table, results: np.ndarray) -> np.ndarray:
    open_responses = records(table, results)[..., STATUS] != DECIDED
    return np.flatnonzero(open_responses.any(axis=1) | (results[:, SUSPECT] != 0))


def refine(table: Table, members: np.ndarray, results: np.ndarray) -> None:
    """Fit the residuals of the first answer, which settles perfect fits and most true zeros."""
    wanted = (records(table, results)[..., STATUS] == REFINE).any(axis=1)
    if len(chosen := np.flatnonzero(wanted & ((results[:, SUSPECT] == 0) | (table.k > WIDE)))):
        refined = results[chosen.take(np.arange(padded(len(chosen))), mode="clip")]
        run_pass(table, members[chosen], refined, refining=True)
        results[chosen] = refined[: len(chosen)]


def settle_aliases(table: Table, members: np.ndarray, results: np.ndarray) -> None:
    from numeric.aliasing import confirm_from_rows

    decided = (records(table, results)[..., STATUS] == DECIDED).all(axis=1)
    for index in np.flatnonzero(decided & (results[:, SUSPECT] != 0)):
        with np.errstate(all="ignore"):
            confirm_from_rows(table, members[index], results[index])


def solve_moments(moments: "ExactMoments", model: Model, roundoffs: list[Fraction]) -> Solution:
    """The fit of one response from its exact moments. `roundoffs` has one entry per slot before k."""
    from numeric.exact.solve import solve_exactly

    result, curves = solve_exactly(moments, model, roundoffs)
    return from_results(result, moments.k, model, curves)
