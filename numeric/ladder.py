"""Climb from the quickest method to the exact one, and stop where the bounds decide everything."""

from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from numeric.cpu.passes import padded, records, run_pass
from numeric.cpu.table import Table
from numeric.layout import DECIDED, REFINE, STATUS, SUSPECT, record_start
from numeric.model import Model
from numeric.solution import Solution, unpack

if TYPE_CHECKING:
    from numeric.exact.moments import ExactMoments

ExactCurves = dict[tuple[int, int], list[Any]]  # by member and response


def solve_members(table: Table, members: np.ndarray) -> tuple[np.ndarray, ExactCurves]:
    """Return a correctly rounded result for each member, in the layout of numeric.layout."""
    count, model = len(members), table.model
    results = np.empty((padded(count), record_start(table.k, model.statistics, table.responses)))
    if run_pass(table, members, results):
        return results[:count], {}
    results = results[:count]
    if (
        model.degree == 1
        and not model.ridge
        and not any(block.format.ticks > 1 for block in table.data.x + table.data.y)
    ):
        _refine(table, members, results)
    curves: ExactCurves = {}
    undecided = (records(table, results)[..., STATUS] != DECIDED).any(axis=1) | (results[:, SUSPECT] != 0)
    for index in np.flatnonzero(undecided).tolist():
        from numeric.cpu.exact import exact_moments
        from numeric.exact.solve import solve_exactly

        results[index], own = solve_exactly(exact_moments(table, members[index]), model, table.roundoffs())
        curves |= {(index, response): curve for response, curve in own.items()}
    return results, curves


def _refine(table: Table, members: np.ndarray, results: np.ndarray) -> None:
    """Fit the residuals of the first answer, which settles perfect fits and most true zeros."""
    chosen = np.flatnonzero((records(table, results)[..., STATUS] == REFINE).any(axis=1))
    if len(chosen):
        refined = results[np.resize(chosen, padded(len(chosen)))]
        run_pass(table, members[chosen], refined, refining=True)
        results[chosen] = refined[: len(chosen)]


def solve_moments(moments: "ExactMoments", model: Model, roundoffs: list[Fraction]) -> Solution:
    """The fit of one response from its exact moments. `roundoffs` has one entry per slot before k."""
    from numeric.exact.solve import solve_exactly

    result, curves = solve_exactly(moments, model, roundoffs)
    start = record_start(moments.k, model.statistics, 0)
    return unpack(result[:start], result[start:], moments.k, model.degree, curves)
