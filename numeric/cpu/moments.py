"""The sums of products of all columns, to about 88 bits, in one pass over the rows."""

from typing import Any

from numeric.arithmetic import UNIT, sqrt
from numeric.cpu.columns import convert_times, multiply, raise_powers, shift_column, subtract_curve
from numeric.cpu.compiler import kernel, routine
from numeric.cpu.lanes import LANES, larger
from numeric.cpu.loading import BLOCK_ROWS, INFINITY, load_block, longest, plane_pitch, screen_block
from numeric.cpu.memory import address, allocate, doubles, integers, pairs, release
from numeric.cpu.products import add_products, add_sums
from numeric.generated.steps import quotient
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


@routine
def _sample(table: Any, rows: int) -> tuple[int, int]:
    """How many rows to look at for the shifts, and how far apart."""
    samples = min(rows, 64 if table[DEGREE] > 1 else 8 if rows > 64 else 4)
    return samples, (rows - 1) // max(samples - 1, 1)


@routine
def _choose_shifts(
    table: Any, samples: int, step: int, stop: int, block: Any, shifts: Any, ridged: bool
) -> None:
    """Pick, from a few rows, what to subtract from each column. Any choice is correct; a good one is fast."""
    planes, pitch, _ = block
    k, degree = table[SLOTS], table[DEGREE]
    for slot in range(1, stop):
        least, most = INFINITY, -INFINITY
        for sample in range(samples):
            if doubles(planes)[sample * step] > 0.0:
                value = doubles(planes + slot * pitch)[sample * step]
                least, most = -larger(-value, -least), larger(value, most)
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


@kernel
def sum_moments(
    layout: Any, members: Any, out: Any, curves: Any, part: int, parts: int, ridged: bool, extras: Any
) -> None:
    """Write each member's moments to its row of `out`, over one of `parts` equal ranges of its rows.

    With `curves`, the responses are their residuals. `extras` may be None if the model has no weights,
    dropped rows, powers or fractions of a second.
    """
    table = integers(address(layout))
    k, responses = table[SLOTS], table[RESPONSES]
    slots = k + responses
    pitch = plane_pitch(longest(members))
    low = (slots + 1) * pitch
    left = 2 * low * table[WEIGHTED]
    handle, planes = allocate(2 * low + left + 16 * (slots + 1))
    block = planes, pitch, low
    norms, shifts = doubles(planes + 2 * low + left), doubles(planes + 2 * low + left + 8 * (slots + 1))
    shifted = 0 if not table[INTERCEPT] else slots if curves is None else k  # a residual needs no shift
    wide = False
    for index in range(len(members)):
        member = integers(address(members) + index * MEMBER_SIZE * 8)
        moments = pairs(address(out) + index * out.shape[1] * 8)
        rows = member[STOP] - member[START]
        for place in range(out.shape[1] // 2):
            moments[place] = 0.0, 0.0
        samples, step = _sample(table, rows)
        one_block = rows <= BLOCK_ROWS and parts == 1
        if not one_block:
            wide = load_block(table, member, member[START], step, samples, block, wide)
            _choose_shifts(table, samples, 1, shifted, block, shifts, ridged)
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
            if one_block:
                _choose_shifts(table, samples, step, shifted, block, shifts, ridged)
            if curves is not None:
                for slot in range(k, slots):
                    curve = doubles(address(curves) + (index * responses + slot - k) * 16 * k)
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
            add_sums(moments, k, slots, count, block, left, wide, norms)
            add_products(moments, k, slots, count, block, left, wide, norms)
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
