"""Send undecided members through the compiled exact solve, in chunks."""

import math

import numpy as np

from numeric.backends.cpu import threads
from numeric.backends.cpu.exact.elimination import eliminate_members
from numeric.backends.cpu.exact.long_numbers import REACH
from numeric.backends.cpu.exact.sums import HIGHEST_BIT, DigitSums, digit_sums, is_within_reach
from numeric.backends.cpu.passes import thread_count
from numeric.backends.cpu.table import Table
from numeric.core.layout import START, STOP
from numeric.core.model import Model

CHUNK_PRODUCTS = 2**14


def solve_rows_in_integers(table: Table, members: np.ndarray, results: np.ndarray) -> None:
    """Overwrite `results`. Some may stay undecided."""
    step = max(1, CHUNK_PRODUCTS // (table.k * (table.k + table.responses)))
    workers = thread_count(table, 4 * int((members[:, STOP] - members[:, START]).sum()), 40 * len(members))
    step = min(step, -(-len(members) // workers))

    def solve_chunk(first: int) -> None:
        chunk = np.s_[first : first + step]
        solve_sums_in_integers(
            digit_sums(table, members[chunk]), table.model, table.tolerances, results[chunk]
        )

    threads.run(solve_chunk, range(0, len(members), step), workers)


def solve_sums_in_integers(
    sums: DigitSums, model: Model, tolerances: np.ndarray, results: np.ndarray
) -> None:
    counts, bins, binning = sums
    grids, ridge = binning.grids, model.ridge
    if (ridge and abs(math.log2(ridge)) > HIGHEST_BIT) or not all(map(is_within_reach, grids)):
        return
    # Counting every column in the finest tick makes times whole numbers, and only scales the weights.
    unit = max(ticks for _, _, ticks in grids)
    scales = np.array([math.ldexp(unit // ticks, exponent) for exponent, _, ticks in grids])
    digits = np.array([digits for _, digits, _ in grids])
    # A moment spans twice the widest grid, plus carries, scales and its distance from the ridge.
    span = 2 * int(digits.max()) + 12 + 4 * REACH * bool(ridge)
    settings = binning.slots - binning.k, tuple(model), float(unit), span
    eliminate_members(counts, bins, digits, scales, tolerances, settings, results)
