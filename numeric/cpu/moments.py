"""The sums of products of all columns, to about 88 bits, in one pass over the rows."""

from typing import Any

from numeric.arithmetic import UNIT, fma, sqrt
from numeric.cpu.columns import convert_times, multiply, raise_powers, shift_column, subtract_curve
from numeric.cpu.compiler import kernel, routine
from numeric.cpu.lanes import LANES, lane_sum, larger, spread
from numeric.cpu.loading import BLOCK_ROWS, INFINITY, load_block, peak, plane_pitch, screen_block
from numeric.cpu.memory import address, allocate, doubles, integers, pairs, prefetch, release, vectors
from numeric.generated.steps import (
    accumulate_biased,
    accumulate_biased_pairs,
    add_biased,
    merge,
    merge_tracked,
    quotient,
)
from numeric.layout import (
    COLUMNS,
    DEGREE,
    DROP,
    INTERCEPT,
    MEMBER_SIZE,
    NOISE,
    RESPONSES,
    SHIFT,
    SLOT,
    SLOTS,
    SOURCE_SIZE,
    SOURCES,
    SPREAD,
    START,
    STOP,
    TABLE_HEADER,
    TICKS,
    WEIGHTED,
    moment_row,
)

PANEL = 64  # this many planes stay in the second-level cache while the others stream past


@routine
def _choose_shifts(table: Any, samples: int, block: Any, shifts: Any, ridged: bool) -> None:
    """Pick, from a few rows, what to subtract from each column. Any choice is correct; a good one is fast."""
    planes, pitch, _ = block
    k, degree = table[SLOTS], table[DEGREE]
    for slot in range(1, k + table[RESPONSES]):
        least, most = INFINITY, -INFINITY
        for row in range(samples):
            value = doubles(planes + slot * pitch)[row]
            if value < least:
                least = value
            if value > most:
                most = value
        if degree > 1 and slot < k:
            shifts[slot] = (least + most) / 2 if slot == 1 and least <= most and not ridged else 0.0
        else:
            # Only values near the shift give exact differences, and only they need one.
            shifts[slot] = least if 0.0 <= most - least < abs(least) / 16 else 0.0


@routine
def _shifts_in_seconds(table: Any, moments: Any) -> None:
    for source in range(TABLE_HEADER, TABLE_HEADER + table[SOURCES] * SOURCE_SIZE, SOURCE_SIZE):
        if table[source + TICKS] > 1:
            for slot in range(table[source + SLOT], table[source + SLOT] + table[source + COLUMNS]):
                place = moment_row(table[SLOTS], slot) + table[SLOTS] + SHIFT
                moments[place] = quotient(moments[place], (float(table[source + TICKS]), 0.0))


@routine
def _add_sums(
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


@kernel
def sum_moments(
    layout: Any, members: Any, out: Any, curves: Any, part: int, parts: int, ridged: bool, extras: Any
) -> None:
    """Write the moments of each member, or of one of `parts` equal ranges of its rows, to its row of `out`."""
    table = integers(address(layout))
    k, degree, responses = table[SLOTS], table[DEGREE], table[RESPONSES]
    slots = k + responses
    longest = 0
    for index in range(len(members)):
        longest = max(longest, members[index, STOP] - members[index, START])
    pitch = plane_pitch(longest)
    low = (slots + 1) * pitch
    left = 2 * low * table[WEIGHTED]
    handle, planes = allocate(2 * low + left + 16 * (slots + 1))
    block = planes, pitch, low
    norms, shifts = doubles(planes + 2 * low + left), doubles(planes + 2 * low + left + 8 * (slots + 1))
    wide = False
    for index in range(len(members)):
        member = integers(address(members) + index * MEMBER_SIZE * 8)
        moments = pairs(address(out) + index * out.shape[1] * 8)
        rows = member[STOP] - member[START]
        for place in range(out.shape[1] // 2):
            moments[place] = 0.0, 0.0
        if table[INTERCEPT] and rows > 0:
            samples = min(rows, 64 if degree > 1 else 8 if rows > 64 else 4)
            wide = load_block(
                table, member, member[START], (rows - 1) // max(samples - 1, 1), samples, block, wide
            )
            _choose_shifts(table, samples, block, shifts, ridged)
        if curves is not None:
            for slot in range(k, slots):
                shifts[slot] = 0.0
        used, blocks = 0.0, 0
        stop = member[START] + rows * (part + 1) // parts
        for first in range(member[START] + rows * part // parts, stop, BLOCK_ROWS):
            length = min(BLOCK_ROWS, stop - first)
            count = (length + LANES - 1) // LANES
            wide = load_block(table, member, first, 1, length, block, wide)
            usable = float(length)
            if extras is not None and (table[WEIGHTED] or table[DROP]):
                usable = screen_block(table, slots, count, block)
            used, norms[0] = used + usable, sqrt(usable)
            if curves is not None:
                for slot in range(k, slots):
                    curve = doubles(
                        address(curves) + index * curves.strides[0] + (slot - k) * curves.strides[1]
                    )
                    place = moment_row(k, slot) + k + NOISE
                    noise = subtract_curve(planes + slot * pitch, curve, k, count, block, wide)
                    moments[place] = larger(noise, moments[place][0]), 0.0
                wide = True
            for slot in range(1, slots):
                if shifts[slot] != 0.0:
                    wide |= shift_column(planes + slot * pitch, low, count, planes, (shifts[slot], 0.0))
            if extras is not None:
                wide |= convert_times(table, count, block) | raise_powers(table, count, block)
                if left:
                    wide = True
                    for plane in range(planes + pitch, planes + slots * pitch, pitch):
                        multiply(plane + left, plane, planes, low, count)
            _add_sums(moments, k, slots, count, block, left, wide, norms)
            for panel in range(1, slots, PANEL):
                for r in range(panel, slots, 2):
                    for c in range(panel, min(panel + PANEL, r + 1), 2):
                        if c < k or c == r:
                            _add_tile(moments, k, slots, r, c, count, block, left, wide, norms)
            blocks += 1
        if not left:
            moments[moment_row(k, 0)], moments[moment_row(k, 0) + k + SPREAD] = (used, 0.0), (0.0, used)
        depth = (min(rows, BLOCK_ROWS) + LANES - 1) // LANES
        moments[0] = used, (20 * depth * depth + 512 * depth + 16 * (blocks + parts + 2)) * UNIT**2
        for slot in range(1, slots):
            moments[moment_row(k, slot) + k + SHIFT] = shifts[slot], 0.0
        if extras is not None:
            _shifts_in_seconds(table, moments)
    release(handle)
