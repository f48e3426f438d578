"""Send undecided members through the compiled exact solve, in chunks."""

import math

import numpy as np

from numeric.backends.cpu import threads
from numeric.backends.cpu.exact.digits import DIGIT_BITS
from numeric.backends.cpu.exact.elimination import eliminate_members
from numeric.backends.cpu.exact.long_numbers import REACH
from numeric.backends.cpu.exact.sums import DigitSums, digit_sums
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
    k, grids = binning.k, binning.grids
    reach, ridge = DIGIT_BITS * REACH, model.ridge
    if ridge and abs(math.log2(ridge)) > reach - 60:
        return
    if any(exponent < -reach or exponent + DIGIT_BITS * digits > reach - 60 for exponent, digits, _ in grids):
        return
    # Counting every column in the finest tick makes times whole numbers, and only scales the weights.
    unit = max(ticks for _, _, ticks in grids)
    scales = np.array([math.ldexp(unit // ticks, exponent) for exponent, _, ticks in grids])
    digits = np.array([digits for _, digits, _ in grids])
    # An entry spans twice the widest grid, plus carries, scales and its distance from the ridge. A minor has
    # k + 1 such factors, and the product of two minors is the longest number.
    span = 2 * int(digits.max()) + 12 + 4 * REACH * bool(ridge)
    settings = binning.slots - k, tuple(model), float(unit), 2 * (k + 2) * span + 2 * REACH
    eliminate_members(counts, bins, digits, scales, tolerances, settings, results)
