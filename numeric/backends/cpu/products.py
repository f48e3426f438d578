"""Add one block's sums and products to the moments.

Each total starts at a bias of four times the product of the columns' norms. By Cauchy-Schwarz it then
stays within a quarter of that, which is what the biased steps need. `left` is the distance from a plane to
its weighted copy, or 0. Lanes hold rows of one member or, if `norms` holds vectors, eight members.
"""

from typing import Any

from numeric.backends.cpu.compiler import inlined, routine
from numeric.backends.cpu.lanes import (
    HAS_WIDE_REGISTERS,
    add_biased,
    any_lane,
    larger,
    max_like,
    pair_sum,
    spread,
    sum_like,
)
from numeric.backends.cpu.loading import BLOCK_ROWS, Planes, peaks
from numeric.backends.cpu.memory import integers, prefetch, stay_rolled, vectors
from numeric.core.arithmetic import UNIT, fma, sqrt
from numeric.core.layout import SPREAD, Header, moment_row
from numeric.generated.steps import (
    accumulate_biased,
    accumulate_biased_pairs,
    eliminate,
    merge,
    merge_tracked,
)

PANEL = 64  # this many planes stay in the second-level cache while the others stream past


@routine
def add_sums(
    moments: Any, k: int, slots: int, count: int, block: Planes, left: int, first_paired: int, norms: Any
) -> None:
    """Add each column's sum, exact as a rule, since a centred column's mean is all cancellation."""
    planes, pitch, low = block
    zero, like = spread(0.0), norms[0]
    for slot in range(0 if left else 1, slots):
        plane = planes + slot * pitch
        values, weighted = vectors(plane), vectors(plane + (left if slot else 0))
        even, odd = zero, zero
        for index in range(count):
            even, odd = odd, fma(values[index] if slot else spread(1.0), weighted[index], even)
        norms[slot] = largest = sqrt(sum_like(like, even + odd))
        if left or any_lane(largest == 0.0):  # weights or underflow can hide a value from the norm
            largest = max_like(like, peaks(plane, count))
        bias = 4.0 * norms[0] * norms[slot]
        second_bias = bias * (8 * BLOCK_ROWS * UNIT)
        total = spread(bias), spread(second_bias), zero
        ahead, step = integers(plane + pitch - 64)[0], integers(plane + pitch - 64)[1]
        for index in range(count):
            stay_rolled()
            total = add_biased(total, weighted[index])
            prefetch(ahead + index * step)
        rest = total[2]
        for index in range(count if slot >= first_paired else 0):
            rest += vectors(plane + (left if slot else 0) + low)[index]
        start = moment_row(k, slot)
        error, previous = moments[start + k + SPREAD]
        state = (
            moments[start][0],
            moments[start][1],
            error + bias * (2.0**-92 if slot >= first_paired else 2.0**-130),
        )
        state = merge_tracked(
            state, (sum_like(like, total[0] - bias), sum_like(like, total[1] - second_bias))
        )
        high, rest_sum, error = merge_tracked(state, (sum_like(like, rest), 0.0))
        moments[start] = merge((high, 0.0), (rest_sum, 0.0))
        moments[start + k + SPREAD] = error, larger(largest, previous)


@routine
def add_products(
    moments: Any, table: Header, count: int, block: Planes, left: int, first_paired: int, norms: Any
) -> None:
    k, slots, first = table.k, table.slots, table.first_product - 1 | 1  # tiles start at odd slots
    given = moments, k, count, block, left, norms
    for panel in range(1, slots, PANEL):
        for r in range(max(panel, first), slots, 2):
            both = r + 1 < slots
            paired = r + both >= first_paired
            for c in range(panel, min(panel + PANEL, r + 1), 2):
                # The flags are constants, so that each copy of the tile sheds the products it does not need.
                if c == r and both:
                    _add_tile(given, r, c, paired, False, True)
                elif c < k and both:
                    _add_tile(given, r, c, paired, True, True)
                elif c < k or c == r:
                    _add_tile(given, r, c, paired, True, False)


@routine
def add_residual_products(moments: Any, table: Header, count: int, block: Planes, left: int) -> None:
    """Add the products of the responses alone, in steps on pairs. That is slower, and gives 7 more bits."""
    (planes, pitch, low), k, zero = block, table.k, spread(0.0)
    for c in range(1 if table.first_product < table.slots else k, table.slots):
        column = planes + c * pitch
        for r in range(max(c, k), table.slots if c < k else c + 1):
            response, even, odd = planes + left + r * pitch, (zero, zero), (zero, zero)
            for i in range(count):
                a = vectors(response)[i], vectors(response + low)[i]
                even, odd = odd, eliminate(even, a, (vectors(column)[i], vectors(column + low)[i]))
            place = moment_row(k, r) + min(c, k)
            high, rest = pair_sum(merge(even, odd))
            moments[place] = merge(moments[place], (-high, -rest))


@inlined
def _add_tile(given: Any, r: int, c: int, paired: bool, corner: bool, second_row: bool) -> None:
    """Add the products of slots r and r + 1 with slots c and c + 1. The corner is r with c + 1."""
    if HAS_WIDE_REGISTERS or not second_row:
        _add_part(given, r, c, paired, (True, corner, second_row, second_row))
    else:  # the totals of a whole tile would not fit in the registers
        _add_part(given, r, c, paired, (True, False, second_row, False))
        _add_part(given, r, c, paired, (False, corner, False, second_row))


@inlined
def _add_part(given: Any, r: int, c: int, paired: bool, wanted: Any) -> None:
    """Add those of a tile's four products that are wanted. The compiler drops the others."""
    moments, k, count, (planes, pitch, low), left, norms = given
    zero = spread(0.0)
    a0, a1 = planes + left + r * pitch, planes + left + r * pitch + pitch
    b0, b1 = planes + c * pitch, planes + c * pitch + pitch
    bias00, bias01 = 4.0 * norms[r] * norms[c], 4.0 * norms[r] * norms[c + 1]
    bias10, bias11 = 4.0 * norms[r + 1] * norms[c], 4.0 * norms[r + 1] * norms[c + 1]
    t00, t01 = (spread(bias00), zero), (spread(bias01), zero)
    t10, t11 = (spread(bias10), zero), (spread(bias11), zero)
    if paired:
        for i in range(count):
            stay_rolled()
            p0, p1 = (vectors(a0)[i], vectors(a0 + low)[i]), (vectors(a1)[i], vectors(a1 + low)[i])
            q0, q1 = (vectors(b0)[i], vectors(b0 + low)[i]), (vectors(b1)[i], vectors(b1 + low)[i])
            t00, t01 = accumulate_biased_pairs(t00, p0, q0), accumulate_biased_pairs(t01, p0, q1)
            t10, t11 = accumulate_biased_pairs(t10, p1, q0), accumulate_biased_pairs(t11, p1, q1)
    else:
        for i in range(count):
            stay_rolled()
            x0, x1, y0, y1 = vectors(a0)[i], vectors(a1)[i], vectors(b0)[i], vectors(b1)[i]
            t00, t01 = accumulate_biased(t00, x0, y0), accumulate_biased(t01, x0, y1)
            t10, t11 = accumulate_biased(t10, x1, y0), accumulate_biased(t11, x1, y1)
    if wanted[0]:
        _flush(moments, k, r, c, t00, bias00)
    if wanted[1]:
        _flush(moments, k, r, c + 1, t01, bias01)
    if wanted[2]:
        _flush(moments, k, r + 1, c, t10, bias10)
    if wanted[3]:
        _flush(moments, k, r + 1, c + 1, t11, bias11)


@inlined
def _flush(moments: Any, k: int, r: int, c: int, total: Any, bias: Any) -> None:
    if c == r or c < min(r, k):
        place = moment_row(k, r) + min(c, k)
        moments[place] = merge(moments[place], (sum_like(bias, total[0] - bias), sum_like(bias, total[1])))
