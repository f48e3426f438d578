"""From a loaded block to moments. Lanes hold one member's rows or, if `norms` is vectors, eight members."""

from typing import Any

from numeric.backends.cpu.columns import convert_times, multiply, raise_powers, shift_column, subtract_curve
from numeric.backends.cpu.compiler import routine
from numeric.backends.cpu.lanes import any_lane, larger, sum_like
from numeric.backends.cpu.loading import INFINITY, Planes, read_entry, screen_lanes
from numeric.backends.cpu.memory import advanced, moved
from numeric.backends.cpu.products import add_products, add_residual_products, add_sums
from numeric.core.arithmetic import UNIT, sqrt, where
from numeric.core.layout import NOISE, SHIFT, SPREAD, Header, moment_row
from numeric.generated.steps import quotient


@routine
def sampling(table: Header, rows: int) -> tuple[int, int]:
    """How many rows to look at for the shifts, and how far apart."""
    gaps = 63 if table.degree > 1 else 7 if rows > 64 else 3
    step = max((rows - 1 + gaps - 1) // gaps, 1)  # rounded up, so that the samples span the rows
    return (rows - 1) // step + 1, step


@routine
def choose_shifts(table: Header, samples: int, step: int, block: Planes, shifts: Any, ridged: bool) -> None:
    """Pick, from a few rows, what to subtract from each column. Any choice is correct; a good one is fast."""
    planes, pitch = block.start, block.pitch
    k, degree, zero = table.k, table.degree, shifts[0]
    for slot in range(1, table.slots if table.intercept else 0):
        least, most = zero + INFINITY, zero - INFINITY
        for row in range(samples):
            counts, value = (
                moved(shifts, planes)[row * step] > 0.0,
                moved(shifts, planes + slot * pitch)[row * step],
            )
            least, most = (
                where(counts & (value < least), value, least),
                where(counts & (value > most), value, most),
            )
        if degree == 1 or slot >= k:
            # Only values near the shift give exact differences, and only they need one.
            shifts[slot] = where((least <= most) & (most - least < abs(least) / 16.0), least, 0.0)
        elif slot == 1 and not ridged:
            shifts[slot] = where(least <= most, (least + most) / 2.0, 0.0)


@routine
def screen(table: Header, count: int, block: Planes, rows: Any, extras: Any) -> Any:
    """Return how many of the loaded rows count."""
    if extras is not None and (table.weighted or table.drop):
        return sum_like(rows, screen_lanes(table, table.slots, count, block))
    return rows


@routine
def add_block(
    table: Header,
    moments: Any,
    count: int,
    block: Planes,
    usable: Any,
    paired: bool,
    norms: Any,
    shifts: Any,
    curves: Any,
    refining: Any,
    extras: Any,
) -> bool:
    """Add a screened block. Return whether its low planes hold anything afterwards.

    `refining` and `extras` are None to leave their code out of the kernel.
    """
    planes, pitch, low = block
    k, slots = table.k, table.slots
    left, first_paired = 2 * low * table.weighted, slots
    norms[0], moments[0] = sqrt(usable), (moments[0][0] + usable, 0.0)
    if refining is not None:
        first_paired = k
        for slot in range(k, slots):
            place = moment_row(k, slot) + k + NOISE
            noise = subtract_curve(
                planes + slot * pitch, advanced(curves, 2 * k * (slot - k)), k, count, block, paired
            )
            moments[place], shifts[slot] = (larger(noise, moments[place][0]), 0.0), 0.0
    for slot in range(1, slots):
        if any_lane(shifts[slot] != 0.0):
            paired |= shift_column(planes + slot * pitch, low, count, planes, (shifts[slot], 0.0))
    if extras is not None:
        paired |= convert_times(table, count, block) | raise_powers(table, count, block) | (left > 0)
        for plane in range(planes + pitch, planes + slots * pitch if left else 0, pitch):
            multiply(plane + left, plane, planes, low, count)
    first_paired = 0 if paired else first_paired
    add_sums(moments, k, slots, count, block, left, first_paired, norms)
    if refining is not None and table.first_product > 1:
        add_residual_products(moments, table, count, block, left)
    else:
        add_products(moments, table, count, block, left, first_paired, norms)
    return first_paired < slots


@routine
def finish(
    table: Header, moments: Any, shifts: Any, depth: int, merges: int, refining: Any, extras: Any
) -> None:
    """Record the shifts, and the error of sums that ran `depth` deep in a lane and were merged so often."""
    k, used = table.k, moments[0][0]
    if not table.weighted:
        moments[moment_row(k, 0)], moments[moment_row(k, 0) + k + SPREAD] = (used, 0.0), (0.0, used)
    in_pairs = refining is not None and table.first_product > 1
    in_block = 8 * depth + 128 if in_pairs else 20 * depth * depth + 512 * depth
    moments[0] = used, (in_block + 16 * (merges + 2)) * UNIT * UNIT
    for slot in range(1, table.slots):
        moments[moment_row(k, slot) + k + SHIFT] = shifts[slot], 0.0
    if extras is not None:
        for number in range(table.blocks):
            entry = read_entry(table, number)
            for column in range(entry.columns if entry.ticks > 1 else 0):
                place = moment_row(k, entry.slot + column) + k + SHIFT
                moments[place] = quotient(moments[place], (float(entry.ticks), 0.0))
