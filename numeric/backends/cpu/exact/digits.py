"""Exact moments on the CPU.

Each column is cut into whole-number digits of 24 bits on a grid of its own. A sum of 64 products of digits
is exact in float64, so the vector units do the work; the sums are then collected in int64 bins.
"""

from typing import Any

from numeric.backends.cpu.compiler import kernel, routine
from numeric.backends.cpu.lanes import (
    LANES,
    integer_sum,
    lane_max,
    lane_sum,
    larger,
    nearest,
    power_of_two,
    spread,
)
from numeric.backends.cpu.loading import (
    BLOCK_ROWS,
    INFINITY,
    Planes,
    load_block,
    longest,
    peaks,
    plane_pitch,
    read_header,
    screen_block,
)
from numeric.backends.cpu.memory import address, allocate, integers, prefetch, release, row_of, vectors
from numeric.core.arithmetic import fma, where
from numeric.core.layout import START, STOP
from numeric.generated.steps import merge

DIGIT_BITS = 24
BASE = 2.0**DIGIT_BITS
MANY_SLOTS = 16  # past this, a second look at each column costs little beside its products
# A grid row describes one slot: the exponent of its lowest digit, its number of digits, its first plane.
EXPONENT, DIGITS, PLANE = range(3)


@kernel
def find_extents(layout: Any, members: Any, extents: Any, counts: Any) -> None:
    """Find each slot's largest and smallest non-zero magnitude, and each member's rows that count.

    A count is NaN if the member has a value that is not allowed.
    """
    table = read_header(layout)
    slots, pitch = table.slots, plane_pitch(longest(members))
    handle, planes = allocate(2 * slots * pitch)
    block, paired = Planes(planes, pitch, slots * pitch), False
    for slot in range(slots):
        extents[slot, 0], extents[slot, 1] = 0.0, INFINITY
    for which in range(len(members)):
        member, used = row_of(members, which), 0.0
        for first in range(member[START], member[STOP], BLOCK_ROWS):
            length = min(BLOCK_ROWS, member[STOP] - first)
            count = (length + LANES - 1) // LANES
            paired = load_block(table, member, first, 1, length, block, paired)
            used += screen_block(table, slots, count, block) if table.weighted or table.drop else length
            for slot in range(1 - table.weighted, slots):
                largest, smallest, check = spread(0.0), spread(INFINITY), spread(0.0)
                plane = planes + slot * pitch
                next_block, step = integers(plane + pitch - 64)[0], integers(plane + pitch - 64)[1]
                for index in range(count):
                    size = abs(vectors(plane)[index])
                    largest, check = larger(size, largest), check + size * 0.0
                    size = where(size > 0.0, size, INFINITY)
                    smallest = where(size < smallest, size, smallest)
                    prefetch(next_block + index * step)
                used += lane_sum(check)
                extents[slot, 0] = larger(lane_max(largest), extents[slot, 0])
                extents[slot, 1] = -larger(lane_max(-smallest), -extents[slot, 1])
        counts[which] = used
    release(handle)


@routine
def _cut_three(plane: int, count: int, exponent: int, top: int, pitch: int) -> tuple[bool, bool]:
    """Cut the three digits from `top` down in one pass. Return whether it is used, and if more is left."""
    high = power_of_two(exponent)
    middle, low, taken, left = high / BASE, high / BASE**2, spread(0.0), spread(0.0)
    next_block, step = integers(plane + pitch - 64)[0], integers(plane + pitch - 64)[1]
    for index in range(count):
        rest = vectors(plane)[index]
        first = nearest(rest * (1.0 / high))
        rest = fma(first, -high, rest)
        second = nearest(rest * (1.0 / middle))
        rest = fma(second, -middle, rest)
        third = nearest(rest * (1.0 / low))
        vectors(plane)[index] = rest = fma(third, -low, rest)
        vectors(top)[index], vectors(top - pitch)[index], vectors(top - 2 * pitch)[index] = (
            first,
            second,
            third,
        )
        taken, left = larger(abs(first), taken), larger(abs(rest), left)
        prefetch(next_block + index * step)
    return lane_max(taken) > 0.0, lane_max(left) > 0.0


@routine
def _cut(
    plane: int, low: int, count: int, paired: bool, grid: Any, digits: int, pitch: int, span: Any
) -> None:
    """Move a loaded column into its digit planes, top first, until nothing is left of it.

    `span` receives the range of digits in use, which is about three however far the column ranges.
    """
    span[0] = span[1] = grid[DIGITS]
    start = grid[DIGITS] - 1
    top = grid[EXPONENT] + DIGIT_BITS * start
    if start >= 2 and not paired and -900 < top < 900:
        used, more = _cut_three(plane, count, top, digits + (grid[PLANE] + start) * pitch, pitch)
        span[0], span[1], start = start - 2, start + used, start - 3 if more else -1
    for digit in range(start, -1, -1):
        # Two factors, since 2^exponent itself may be out of range.
        exponent = grid[EXPONENT] + DIGIT_BITS * digit
        first, second = power_of_two(exponent >> 1), power_of_two(exponent - (exponent >> 1))
        shrink, shrink_again = 1.0 / first, 1.0 / second
        target, taken, left = vectors(digits + (grid[PLANE] + digit) * pitch), spread(0.0), spread(0.0)
        for index in range(count):
            value = vectors(plane)[index]
            whole = nearest(value * shrink * shrink_again)
            rest = fma(whole * first, -second, value)
            if paired:
                rest, vectors(plane + low)[index] = merge((rest, 0.0), (vectors(plane + low)[index], 0.0))
            target[index], vectors(plane)[index] = whole, rest
            taken, left = larger(abs(whole), taken), larger(abs(rest), left)
        span[0] = digit
        if span[1] == digit + 1 and lane_max(taken) == 0.0:
            span[1] = digit
        if lane_max(left) == 0.0:
            break


@routine
def _trim(span: Any, planes: int, count: int, pitch: int) -> None:
    """Drop the lowest digits while they are zero in every row, as in columns of small whole numbers."""
    while span[0] < span[1] and lane_max(peaks(planes + span[0] * pitch, count)) == 0.0:
        span[0] += 1


@routine
def _multiply(
    grids: Any, spans: int, target: int, a: int, b: int, count: int, digits: int, pitch: int
) -> None:
    """Long multiplication of the columns `a` and `b`, row by row."""
    span, a_span, b_span = integers(spans + 16 * target), integers(spans + 16 * a), integers(spans + 16 * b)
    span[0], span[1] = a_span[0] + b_span[0], a_span[1] + b_span[1]
    if a_span[0] == a_span[1] or b_span[0] == b_span[1]:
        span[1] = span[0]
    a_planes, b_planes = digits + grids[a, PLANE] * pitch, digits + grids[b, PLANE] * pitch
    for index in range(count):
        carry = spread(0.0)
        for digit in range(span[0], span[1]):
            total = carry
            for i in range(max(a_span[0], digit - b_span[1] + 1), min(a_span[1], digit - b_span[0] + 1)):
                total = fma(
                    vectors(a_planes + i * pitch)[index],
                    vectors(b_planes + (digit - i) * pitch)[index],
                    total,
                )
            carry = nearest(total * (1.0 / BASE))
            vectors(digits + (grids[target, PLANE] + digit) * pitch)[index] = fma(carry, -BASE, total)


@routine
def _collect(bins: Any, place: int, total: int) -> None:
    if total:  # a blank plane gives zero, and may have no bin
        bins[place] += total & (2**DIGIT_BITS - 1)
        bins[place + 1] += total >> DIGIT_BITS


@routine
def _add_products(
    bins: Any, a: int, a_span: Any, b: int, b_span: Any, count: int, pitch: int, blank: int
) -> None:
    """Add the products of all digit planes of two columns, three by three."""
    zero = spread(0.0)
    for i in range(a_span[0], a_span[1], 3):
        a0 = vectors(a + i * pitch)
        a1 = vectors(a + (i + 1) * pitch if i + 1 < a_span[1] else blank)
        a2 = vectors(a + (i + 2) * pitch if i + 2 < a_span[1] else blank)
        j = b_span[0]
        while j < b_span[1]:
            t00 = t01 = t02 = t10 = t11 = t12 = t20 = t21 = t22 = zero
            b0, b1, b2 = vectors(b + j * pitch), vectors(b + (j + 1) * pitch), vectors(b + (j + 2) * pitch)
            width = 3 if j + 2 < b_span[1] else 1
            if width == 3 and a + i * pitch == b + j * pitch:  # a square is symmetric
                for index in range(count):
                    x0, x1, x2 = a0[index], a1[index], a2[index]
                    t00, t01, t02 = fma(x0, x0, t00), fma(x0, x1, t01), fma(x0, x2, t02)
                    t11, t12, t22 = fma(x1, x1, t11), fma(x1, x2, t12), fma(x2, x2, t22)
                t10, t20, t21 = t01, t02, t12
            elif width == 3:
                for index in range(count):
                    x0, x1, x2, y0, y1, y2 = a0[index], a1[index], a2[index], b0[index], b1[index], b2[index]
                    t00, t01, t02 = fma(x0, y0, t00), fma(x0, y1, t01), fma(x0, y2, t02)
                    t10, t11, t12 = fma(x1, y0, t10), fma(x1, y1, t11), fma(x1, y2, t12)
                    t20, t21, t22 = fma(x2, y0, t20), fma(x2, y1, t21), fma(x2, y2, t22)
            else:
                for index in range(count):
                    y0 = b0[index]
                    t00, t10, t20 = fma(a0[index], y0, t00), fma(a1[index], y0, t10), fma(a2[index], y0, t20)
            _collect(bins, i + j, integer_sum(t00))
            _collect(bins, i + j + 1, integer_sum(t01) + integer_sum(t10))
            _collect(bins, i + j + 2, integer_sum(t02) + integer_sum(t11) + integer_sum(t20))
            _collect(bins, i + j + 3, integer_sum(t12) + integer_sum(t21))
            _collect(bins, i + j + 4, integer_sum(t22))
            j += width


@kernel
def sum_digits(layout: Any, members: Any, grids: Any, bins: Any) -> None:
    """Add each slot r's products with the slots before min(r, k), then with itself, to its member's bins.

    `grids` has a row per slot and, with weights, a second set for the weighted columns. A product takes as
    many bins as its factors have digits together.
    """
    table = read_header(layout)
    k, weighted = table.k, table.weighted
    slots, pitch = table.slots, plane_pitch(longest(members))
    low, left, digit_planes = slots * pitch, slots * weighted, grids[-1, PLANE] + grids[-1, DIGITS]
    handle, planes = allocate(2 * low + (digit_planes + 1) * pitch + 16 * len(grids))
    block, paired, digits = Planes(planes, pitch, low), False, planes + 2 * low
    blank = digits + digit_planes * pitch
    spans = blank + pitch
    integers(spans)[1] = 1
    for index in range(pitch // 64):
        vectors(digits)[index] = 1.0
    for which in range(len(members)):
        member = row_of(members, which)
        for first in range(member[START], member[STOP], BLOCK_ROWS):
            length = min(BLOCK_ROWS, member[STOP] - first)
            count = (length + LANES - 1) // LANES
            paired = load_block(table, member, first, 1, length, block, paired)
            if weighted or table.drop:
                screen_block(table, slots, count, block)
            for slot in range(1 - weighted, slots):
                if 1 < slot <= table.degree:
                    _multiply(grids, spans, slot, slot - 1, 1, count, digits, pitch)
                else:
                    row = slot if slot else left
                    grid, span = row_of(grids, row), integers(spans + 16 * row)
                    _cut(planes + slot * pitch, low, count, paired, grid, digits, pitch, span)
                    if slots > MANY_SLOTS:
                        _trim(span, digits + grid[PLANE] * pitch, count, pitch)
                if weighted and slot:
                    _multiply(grids, spans, left + slot, slot, left, count, digits, pitch)
            place = address(bins) + which * bins.strides[0]
            for r in range(slots):
                a, a_span = digits + grids[left + r, PLANE] * pitch, integers(spans + 16 * (left + r))
                for column in range(min(r, k) + 1):
                    c = r if column == k else column
                    if r or weighted:
                        b, b_span = digits + grids[c, PLANE] * pitch, integers(spans + 16 * c)
                        _add_products(integers(place), a, a_span, b, b_span, count, pitch, blank)
                    place += 8 * (grids[left + r, DIGITS] + grids[c, DIGITS])
    release(handle)
