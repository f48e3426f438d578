"""The last rung for long windows: exact moments as differences of running sums, for any model."""

import numpy as np

from numeric.cpu.exact import DigitSums, digit_sums, rationals
from numeric.cpu.exact_batches import sweep_sums
from numeric.cpu.table import Table
from numeric.exact.moments import ExactMoments
from numeric.exact.solve import solve_exactly
from numeric.ladder import SWEEP_MEMBERS, ExactCurves, can_sweep, undecided
from numeric.layout import START, STOP, SUSPECT, record_start


def window_sums(table: Table, members: np.ndarray) -> DigitSums:
    """The sums of overlapping ranges of one member of the batch, each of whose rows is read once."""
    edges, places = np.unique(members[:, [START, STOP]], return_inverse=True)
    pieces = members[:1].repeat(len(edges) - 1, axis=0)
    pieces[:, START], pieces[:, STOP] = edges[:-1], edges[1:]
    sums = digit_sums(table, pieces)

    def within(values: np.ndarray) -> np.ndarray:
        totals = np.cumsum(np.insert(values, 0, 0, axis=0), axis=0)
        return totals[places[:, 1]] - totals[places[:, 0]]

    return sums._replace(counts=within(sums.counts), bins=within(sums.bins))


def solve_overlapping(table: Table, members: np.ndarray) -> tuple[np.ndarray, ExactCurves]:
    """What numeric.ladder.solve_members returns, in a time that does not grow with the overlap."""
    sums = window_sums(table, members)
    results = np.zeros((len(members), record_start(table.k, table.model.statistics, 1)))
    results[:, SUSPECT] = 1.0
    if can_sweep(table) and len(members) >= SWEEP_MEMBERS:
        sweep_sums(table, sums, results)
    curves: ExactCurves = {}
    for index in undecided(table, results).tolist():
        moments = ExactMoments(int(sums.counts[index]), table.k, rationals(sums.bins[index], sums.factors))
        results[index], own = solve_exactly(moments, table.model, table.roundoffs())
        curves |= {(index, response): curve for response, curve in own.items()}
    return results, curves
