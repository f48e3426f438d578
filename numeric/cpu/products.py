"""Add one block's sums and products to a member's moments.

Each total starts at a bias of four times the product of the columns' norms. By Cauchy-Schwarz it then
stays within a quarter of that, which is what the biased steps need. `left` is the distance from a plane to
its weighted copy, or 0.
"""

from typing import Any

from numeric.arithmetic import UNIT, fma, sqrt
from numeric.cpu.compiler import routine
from numeric.cpu.lanes import lane_sum, larger, spread
from numeric.cpu.loading import BLOCK_ROWS, peak
from numeric.cpu.memory import integers, prefetch, vectors
from numeric.generated.steps import (
    accumulate_biased,
    accumulate_biased_pairs,
    add_biased,
    merge,
    merge_tracked,
)
from numeric.layout import SPREAD, moment_row

PANEL = 64  # this many planes stay in the second-level cache while the others stream past


@routine
def add_sums(
    moments: Any, k: int, slots: int, count: int, block: Any, left: int, wide: bool, norms: Any
) -> None:
    """Add each column's sum, exact as a rule, since a centred column's mean is all cancellation."""
    planes, pitch, low = block
    zero = spread(0.0)
    for slot in range(0 if left else 1, slots):
        plane = planes + slot * pitch
        values, weighted = vectors(plane), vectors(plane + (left if slot else 0))
        even, odd = zero, zero
        for index in range(count):
            even, odd = odd, fma(values[index] if slot else spread(1.0), weighted[index], even)
        norms[slot] = largest = sqrt(lane_sum(even + odd))
        if left or largest == 0.0:  # weights or underflow can hide a value from the norm
            largest = peak(plane, count)
        bias = 4.0 * norms[0] * norms[slot]
        second_bias = bias * (8 * BLOCK_ROWS * UNIT)
        total = spread(bias), spread(second_bias), zero
        ahead, step = integers(plane + pitch - 64)[0], integers(plane + pitch - 64)[1]
        for index in range(count):
            total = add_biased(total, weighted[index])
            prefetch(ahead + index * step)
        rest = total[2]
        if wide:
            for index in range(count):
                rest += vectors(plane + (left if slot else 0) + low)[index]
        start = moment_row(k, slot)
        error, previous = moments[start + k + SPREAD]
        error += bias * (2.0**-92 if wide else 2.0**-130)
        state = moments[start] + (error,)
        state = merge_tracked(state, (lane_sum(total[0] - bias), lane_sum(total[1] - second_bias)))
        high, rest_sum, error = merge_tracked(state, (lane_sum(rest), 0.0))
        moments[start] = merge((high, 0.0), (rest_sum, 0.0))
        moments[start + k + SPREAD] = error, larger(largest, previous)


@routine
def _add_tile(
    moments: Any,
    k: int,
    slots: int,
    r: int,
    c: int,
    count: int,
    block: Any,
    left: int,
    wide: bool,
    norms: Any,
) -> None:
    """Add the four products of slots r and r + 1 with slots c and c + 1."""
    planes, pitch, low = block
    zero = spread(0.0)
    a0, a1 = planes + left + r * pitch, planes + left + r * pitch + pitch
    b0, b1 = planes + c * pitch, planes + c * pitch + pitch
    bias00, bias01 = 4.0 * norms[r] * norms[c], 4.0 * norms[r] * norms[c + 1]
    bias10, bias11 = 4.0 * norms[r + 1] * norms[c], 4.0 * norms[r + 1] * norms[c + 1]
    t00, t01 = (spread(bias00), zero), (spread(bias01), zero)
    t10, t11 = (spread(bias10), zero), (spread(bias11), zero)
    if wide:
        for i in range(count):
            p0, p1 = (vectors(a0)[i], vectors(a0 + low)[i]), (vectors(a1)[i], vectors(a1 + low)[i])
            q0, q1 = (vectors(b0)[i], vectors(b0 + low)[i]), (vectors(b1)[i], vectors(b1 + low)[i])
            t00, t01 = accumulate_biased_pairs(t00, p0, q0), accumulate_biased_pairs(t01, p0, q1)
            t10, t11 = accumulate_biased_pairs(t10, p1, q0), accumulate_biased_pairs(t11, p1, q1)
    else:
        for i in range(count):
            x0, x1, y0, y1 = vectors(a0)[i], vectors(a1)[i], vectors(b0)[i], vectors(b1)[i]
            t00, t01 = accumulate_biased(t00, x0, y0), accumulate_biased(t01, x0, y1)
            t10, t11 = accumulate_biased(t10, x1, y0), accumulate_biased(t11, x1, y1)
    _flush(moments, k, slots, r, c, t00, bias00)
    _flush(moments, k, slots, r, c + 1, t01, bias01)
    _flush(moments, k, slots, r + 1, c, t10, bias10)
    _flush(moments, k, slots, r + 1, c + 1, t11, bias11)


@routine
def _flush(moments: Any, k: int, slots: int, r: int, c: int, total: Any, bias: float) -> None:
    if r < slots and (c == r or c < min(r, k)):
        place = moment_row(k, r) + min(c, k)
        moments[place] = merge(moments[place], (lane_sum(total[0] - bias), lane_sum(total[1])))


@routine
def add_products(
    moments: Any, k: int, slots: int, count: int, block: Any, left: int, wide: bool, norms: Any
) -> None:
    for panel in range(1, slots, PANEL):
        for r in range(panel, slots, 2):
            for c in range(panel, min(panel + PANEL, r + 1), 2):
                if c < k or c == r:
                    _add_tile(moments, k, slots, r, c, count, block, left, wide, norms)
