"""Lay out the digit grids, run the exact kernels, and turn their bins into rationals."""

import functools
import math
import operator
from typing import NamedTuple

import numpy as np

from numeric.backends.cpu import threads
from numeric.backends.cpu.exact.digits import DIGIT_BITS, find_extents, sum_digits
from numeric.backends.cpu.exact.long_numbers import REACH
from numeric.backends.cpu.passes import FEW_SLOTS, ROUND_WORK, thread_count
from numeric.backends.cpu.table import Table
from numeric.core.layout import START, STOP
from numeric.core.progress import with_progress
from numeric.inputs.blocks import Format
from numeric.solve.exact.moments import ExactMoments, entry_slots

ENTRIES_AT_ONCE = 2**14  # whose digits exist as Python's integers together
FEW_COLUMNS = 12  # of all threads together: their rationals take less time than waking a thread
LOWEST_BIT, HIGHEST_BIT = -DIGIT_BITS * REACH, DIGIT_BITS * REACH - 60  # ticks may add 60 bits

Grid = tuple[int, int, int]  # the exponent of the lowest digit, the number of digits, ticks per second


class Binning:
    """Where the kernels put the digits of the columns, and those of their products."""

    def __init__(self, grids: tuple[Grid, ...], k: int, slots: int) -> None:
        """There is a grid for each slot and, with weights, again for each weighted column."""
        self.grids, self.k, self.slots = grids, k, slots
        exponents, digits = np.array([grid[:2] for grid in grids]).T
        self.layout = np.column_stack((exponents, digits, digits.cumsum() - digits))
        rows, columns = entry_slots(k, slots)
        exponents, lengths = (own[rows - slots] + own[columns] for own in (exponents, digits))
        # Each product's bins, lowest first, lie between two edges, in the order of `entry_slots`.
        self.edges, lowest = np.append(0, lengths.cumsum()), min(int(exponents.min()), 0)
        places = np.arange(self.edges[-1]) - np.repeat(self.edges[:-1], lengths)
        self.shifts = np.repeat(exponents - lowest, lengths) + DIGIT_BITS * places
        finest = max(ticks for _, _, ticks in grids)
        scales = np.array([finest // ticks for _, _, ticks in grids], object)
        self.scales = scales[rows - slots] * scales[columns] if finest > 1 else 1
        self.denominator = finest**2 << -lowest

    def moments(self, count: int, bins: np.ndarray) -> ExactMoments:
        totals = np.empty(len(self.edges) - 1, object)
        for first in range(0, len(totals), ENTRIES_AT_ONCE):
            edges = self.edges[first : first + ENTRIES_AT_ONCE + 1]
            part = np.s_[edges[0] : edges[-1]]
            digits = bins[part].astype(object) << self.shifts[part].astype(object)
            totals[first : first + ENTRIES_AT_ONCE] = np.add.reduceat(digits, edges[:-1] - edges[0])
        return ExactMoments(count, self.k, totals * self.scales, self.denominator)


_remembered_binning = functools.lru_cache(maxsize=64)(Binning)  # a stream's chunks mostly share their grids


class DigitSums(NamedTuple):
    counts: np.ndarray  # per member
    bins: np.ndarray  # per member
    binning: Binning

    def moments(self, members: slice = np.s_[:]) -> ExactMoments:
        """The moments of these members' rows together."""
        return self.binning.moments(int(self.counts[members].sum()), self.bins[members].sum(axis=0))


def is_within_reach(grid: Grid) -> bool:
    """Whether the compiled solve can take values on this grid."""
    exponent, digits, _ = grid
    return exponent >= LOWEST_BIT and exponent + DIGIT_BITS * digits <= HIGHEST_BIT


def in_digits(members: list[ExactMoments]) -> DigitSums | None:
    """The way back from rationals, on one grid. None if the compiled solve could not take that grid."""
    common = math.lcm(*(own.denominator for own in members))
    twos = (common & -common).bit_length() - 1
    ticks, exponent = math.isqrt(common >> twos), -twos // 2
    if ticks**2 << twos != common or ticks > 2**53:  # no float counts the ticks
        return None
    numerators = np.stack(
        [own.numerators * ((ticks**2 << -2 * exponent) // own.denominator) for own in members]
    )
    sizes, signs = np.abs(numerators)[..., None], np.sign(numerators).astype(np.int64)[..., None]
    digits, k, slots = 1 + sizes.max().bit_length() // (2 * DIGIT_BITS), members[0].k, members[0].slots
    if not is_within_reach(grid := (exponent, digits, ticks)):  # cutting such long numbers takes gigabytes
        return None
    bins = sizes >> DIGIT_BITS * np.arange(2 * digits, dtype=object) & 2**DIGIT_BITS - 1
    counts, binning = np.array([own.count for own in members], float), Binning((grid,) * slots, k, slots)
    return DigitSums(counts, (signs * bins.astype(np.int64)).reshape(len(members), -1), binning)


def digit_sums(table: Table, members: np.ndarray, workers: int = 1, first_row: int = 0) -> DigitSums:
    """Sum all members on the same grids. A bad value raises, with `first_row` added to its row."""
    k, slots = table.k, table.k + table.responses
    shares = [
        np.s_[len(members) * index // workers : len(members) * (index + 1) // workers]
        for index in range(workers)
    ]
    extents, counts = np.empty((workers, slots, 2)), np.empty(len(members))
    threads.run(
        lambda i: find_extents(table.layout, members[shares[i]], extents[i], counts[shares[i]]),
        range(workers),
        workers,
    )
    if math.isnan(counts.sum()):
        table.refuse(first_row)
    grids = _grids(table, extents[..., 0].max(axis=0).tolist(), extents[..., 1].min(axis=0).tolist())
    binning = (_remembered_binning if slots <= FEW_SLOTS else Binning)(tuple(grids), k, slots)
    bins = np.zeros((len(members), len(binning.shifts)), np.int64)
    starts, rows = members[:, START], members[:, STOP] - members[:, START]
    rounds = 1 + int(rows.sum()) * bins.shape[1] // (workers * ROUND_WORK // 2)
    part = members.copy()
    for done in with_progress(range(rounds), "Summing exact products"):
        if rounds > 1:
            part[:, START], part[:, STOP] = (starts + rows * edge // rounds for edge in (done, done + 1))
        threads.run(
            lambda own: sum_digits(table.layout, part[own], binning.layout, bins[own]), shares, workers
        )
    if not table.data.weights:
        bins[:, 0] = counts
    return DigitSums(counts, bins, binning)


def exact_moments(table: Table, member: np.ndarray, first_row: int = 0) -> ExactMoments:
    start, rows = member.item(START), member.item(STOP) - member.item(START)
    if (workers := thread_count(table, 4 * rows)) == 1:
        return digit_sums(table, member[None], 1, first_row).moments()
    edges = [start + rows * index // workers for index in range(workers + 1)]
    parts = member[None].repeat(workers, axis=0)
    parts[:, START], parts[:, STOP] = edges[:-1], edges[1:]

    def moments_of(members: np.ndarray) -> ExactMoments:
        return digit_sums(table, members, len(members), first_row).moments()

    if workers * (table.k + table.responses) > FEW_COLUMNS:
        return moments_of(parts)
    # On grids of their own, the threads need not meet between the two passes.
    return functools.reduce(operator.add, threads.run(moments_of, list(parts[:, None]), workers))


def _grids(table: Table, largest: list[float], smallest: list[float]) -> list[Grid]:
    data = table.data
    x, y = (
        [format for values, format in blocks for _ in range(values.shape[-1])] for blocks in (data.x, data.y)
    )
    grids = [(0, 1, 1), *(_grid(format, largest[slot], smallest[slot]) for slot, format in enumerate(x, 1))]
    for _ in range(1, table.model.degree):
        grids.append(_product(grids[-1], grids[1]))
    grids += [_grid(format, largest[slot], smallest[slot]) for slot, format in enumerate(y, table.k)]
    for _, format in data.weights:
        weight = _grid(format, largest[0], smallest[0])
        grids += [weight, *(_product(weight, grid) for grid in grids[1:])]
    return grids


def _grid(format: Format, largest: float, smallest: float) -> Grid:
    top = math.frexp(largest)[1] - (DIGIT_BITS - 1)  # digits are signed
    bottom = math.frexp(min(smallest, largest))[1] - format.precision if format.precision else 0
    below = max(0, -((bottom - top) // DIGIT_BITS))
    return top - below * DIGIT_BITS, below + 1, format.ticks or 1


def _product(a: Grid, b: Grid) -> Grid:
    return a[0] + b[0], a[1] + b[1], a[2] * b[2]


def overlapping_sums(table: Table, members: np.ndarray) -> DigitSums:
    """The sums of overlapping ranges of one member of the batch, each of whose rows is read once."""
    edges, places = np.unique(members[:, [START, STOP]], return_inverse=True)
    pieces = members[:1].repeat(len(edges) - 1, axis=0)
    pieces[:, START], pieces[:, STOP] = edges[:-1], edges[1:]
    sums = digit_sums(table, pieces)

    def within(values: np.ndarray) -> np.ndarray:
        totals = np.cumsum(np.insert(values, 0, 0, axis=0), axis=0)
        return totals[places[:, 1]] - totals[places[:, 0]]

    return sums._replace(counts=within(sums.counts), bins=within(sums.bins))
