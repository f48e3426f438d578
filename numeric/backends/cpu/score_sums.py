"""Square the scores of a block: each row's own, or summed over clusters or over windows of rows.

The scores fill k planes, the influences k more, and the weights one. Their squares are a k by k matrix of the
scores, of which the lower half is filled, then the k squares of the influences, and a count of the terms.
"""

from typing import Any

from numeric.backends.cpu.compiler import routine
from numeric.backends.cpu.lanes import LANES, lane_sum, spread
from numeric.backends.cpu.loading import BLOCK_ROWS, Planes
from numeric.backends.cpu.memory import address, doubles, vectors
from numeric.core.arithmetic import fma
from numeric.generated.steps import merge


@routine
def add_to_clusters(
    k: int, length: int, scores: Planes, codes: Any, way: int, first: int, cells: Any
) -> None:
    """A cell has a cluster's k sums and its number of rows, and then the low parts of those."""
    (planes, pitch, low), start = scores, address(cells) + way * cells.strides[0]
    for row in range(length):
        if doubles(planes + 2 * k * pitch)[row] > 0.0:
            cell = doubles(start + codes[way, first + row] * cells.strides[1])
            cell[k] += 1.0
            for column in range(k):
                value = doubles(planes + column * pitch)[row], doubles(planes + column * pitch + low)[row]
                cell[column], cell[k + 1 + column] = merge((cell[column], cell[k + 1 + column]), value)


@routine
def take_cells(k: int, cells: int, length: int, block: Planes) -> int:
    """Move the sums of consecutive cells into the planes, as rows. Return how many are of a cluster."""
    used = 0
    for row in range(length):
        cell = doubles(cells + 16 * (k + 1) * row)
        used, cell[k] = used + (cell[k] > 0.0), 0.0
        for column in range(k):
            plane = block.start + column * block.pitch
            doubles(plane)[row], doubles(plane + block.low)[row] = cell[column], cell[k + 1 + column]
            cell[column] = cell[k + 1 + column] = 0.0
    for plane in range(block.start, block.start + k * block.pitch, block.pitch):
        for row in range(length, -(-length // LANES) * LANES):
            doubles(plane)[row] = doubles(plane + block.low)[row] = 0.0
    return used


@routine
def add_rows(
    k: int, length: int, used: int, scores: Planes, lags: int, history: Planes, ends: Any, squares: Any
) -> None:
    """Square each row's scores or, with lags, their sums over the window that ends at it.

    Rows that do not count take no place in a window. The member's first scores are copied to `ends[0, 0]`.
    """
    seen = int(squares[k * k + k])
    if lags:
        if used < length:
            _close_gaps(k, length, scores)
        length = used
        for row in range(min(length, lags - seen)):
            for column in range(2 * k):
                ends[0, 0, seen + row, column] = doubles(scores.start + column * scores.pitch)[row]
        _sum_windows(k, length, scores, lags, history)
    add_squares(k, (length + LANES - 1) // LANES, scores, squares)
    squares[k * k + k] += used


@routine
def close_windows(k: int, scores: Planes, lags: int, history: Planes, ends: Any, squares: Any) -> None:
    """Copy the last scores to `ends[0, 1]`, and add the windows that reach past them."""
    for row in range(lags):
        for column in range(2 * k):
            ends[0, 1, row, column] = doubles(history.start + column * history.pitch)[row]
    for first in range(0, lags, BLOCK_ROWS):  # this also fills the history with zeros
        length = min(BLOCK_ROWS, lags - first)
        count = (length + LANES - 1) // LANES
        for plane in range(scores.start, scores.start + 2 * k * scores.pitch, scores.pitch):
            for index in range(count):
                vectors(plane)[index] = 0.0
        _sum_windows(k, length, scores, lags, history)
        add_squares(k, count, scores, squares)


@routine
def _close_gaps(k: int, length: int, scores: Planes) -> None:
    weights, kept = scores.start + 2 * k * scores.pitch, 0
    for row in range(length):
        if doubles(weights)[row] > 0.0:
            for plane in range(scores.start, weights, scores.pitch):
                doubles(plane)[kept] = doubles(plane)[row]
            kept += 1


@routine
def _sum_windows(k: int, length: int, scores: Planes, lags: int, history: Planes) -> None:
    """Replace each score by its sum with the `lags` before it, from stretches that double in length."""
    count, stretches = (length + LANES - 1) // LANES, history.start + 2 * k * history.pitch
    for column in range(2 * k):
        plane, past = scores.start + column * scores.pitch, doubles(history.start + column * history.pitch)
        for row in range(lags):
            doubles(stretches)[row] = past[row]
        for index in range(count):
            vectors(stretches + 8 * lags)[index], vectors(plane)[index] = vectors(plane)[index], 0.0
        for row in range(lags):
            past[row] = doubles(stretches)[length + row]
        width, covered = 1, 0
        while width <= lags + 1:
            if (lags + 1) & width:
                for index in range(count):
                    vectors(plane)[index] = vectors(plane)[index] + vectors(stretches + 8 * covered)[index]
                covered += width
            for index in range((lags + length - width + LANES - 1) // LANES if 2 * width <= lags + 1 else 0):
                vectors(stretches)[index] = vectors(stretches)[index] + vectors(stretches + 8 * width)[index]
            width *= 2
        for row in range(length, count * LANES):
            doubles(plane)[row] = 0.0


@routine
def add_squares(k: int, count: int, scores: Planes, squares: Any) -> None:
    for r in range(k):
        plane, influence = scores.start + r * scores.pitch, scores.start + (k + r) * scores.pitch
        squares[k * k + r] += _dot(influence, influence, count)
        for c in range(r + 1):
            squares[r * k + c] += _dot(plane, scores.start + c * scores.pitch, count)


@routine
def _dot(left: int, right: int, count: int) -> float:
    even = odd = spread(0.0)
    for index in range(count):
        even, odd = odd, fma(vectors(left)[index], vectors(right)[index], even)
    return lane_sum(even + odd)
