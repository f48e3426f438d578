"""Lay out the digit grids, run the exact kernels, and turn their bins into rationals."""

import math

import numpy as np
from flint import fmpq, fmpz

from numeric.cpu import threads
from numeric.cpu.digits import DIGIT_BITS, find_extents, sum_digits
from numeric.cpu.passes import thread_count
from numeric.cpu.table import Table
from numeric.exact.moments import ExactMoments
from numeric.inputs.blocks import Format
from numeric.inputs.data import check_values
from numeric.layout import START, STOP

Grid = tuple[int, int, int]  # the exponent of the lowest digit, the number of digits, ticks per second


def exact_moments(table: Table, member: np.ndarray, first_row: int = 0) -> ExactMoments:
    """The moments of one member. A value that is not allowed raises; `first_row` is added to its row."""
    k, slots = table.k, table.k + table.responses
    start, rows = member.item(START), member.item(STOP) - member.item(START)
    workers = thread_count(table, 4 * rows)
    parts = [member.copy() for _ in range(workers)]
    for index, part in enumerate(parts):
        part[START], part[STOP] = start + rows * index // workers, start + rows * (index + 1) // workers

    extents = np.empty((workers, slots, 2))
    count = sum(
        threads.run(lambda i: find_extents(table.layout, parts[i], extents[i]), range(workers), workers)
    )
    if math.isnan(count):
        check_values(table.whole, table.model.drop, first_row)
        raise RuntimeError("The input changed while it was being read. Fit a copy.")
    grids = _grids(table, extents[..., 0].max(axis=0).tolist(), extents[..., 1].min(axis=0).tolist())
    planes = np.cumsum([0, *(digits for _, digits, _ in grids)]).tolist()
    layout = np.array([(*grid[:2], plane) for grid, plane in zip(grids, planes, strict=False)])
    factors = [[(grids[r - slots], grids[c]) for c in (*range(min(r, k)), r)] for r in range(slots)]

    bins = np.zeros((workers, sum(a[1] + b[1] for row in factors for a, b in row)), np.int64)
    threads.run(lambda i: sum_digits(table.layout, parts[i], layout, bins[i]), range(workers), workers)
    products = _rationals(bins.sum(axis=0), factors)
    if not table.data.weights:
        products[0][0] = fmpq(int(count))
    return ExactMoments(int(count), k, products)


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


def _rationals(bins: np.ndarray, factors: list[list[tuple[Grid, Grid]]]) -> list[list[fmpq]]:
    remaining = bins.tolist()
    end, one, rows = 0, fmpz(1), []
    for row in factors:
        entries = []
        for a, b in row:
            exponent, digits, ticks = _product(a, b)
            end += digits
            total = 0
            for part in reversed(remaining[end - digits : end]):
                total = (total << DIGIT_BITS) + part
            entries.append(fmpq(total << max(exponent, 0), (one << max(-exponent, 0)) * ticks))
        rows.append(entries)
    return rows
