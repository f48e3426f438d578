"""Residuals from the unrounded solution, in one pass."""

from typing import Any

from numeric.backends.cpu.columns import convert_times, raise_powers, shift_column, subtract_curve
from numeric.backends.cpu.compiler import kernel, routine
from numeric.backends.cpu.lanes import LANES, any_lane, spread
from numeric.backends.cpu.loading import BLOCK_ROWS, Planes, load_block, plane_pitch, read_header
from numeric.backends.cpu.memory import address, allocate, doubles, release, row_of, vectors
from numeric.backends.cpu.solving import rounds_to_high
from numeric.core.arithmetic import UNIT, fma
from numeric.core.layout import START, STOP
from numeric.generated.steps import accumulate_biased, merge


@routine
def _subtract_quickly(response: int, curve: Any, k: int, count: int, block: Planes, target: int) -> bool:
    """Sum in two levels, in a seventh of the operations. Return whether that decides every rounding."""
    planes, pitch, is_unsure = block.start, block.pitch, spread(0.0) != 0.0
    error = 4 * (k + 4) * (k + 4) * UNIT * UNIT  # relative to the terms; docs/error-analysis.md derives it
    for index in range(count):
        y = vectors(response)[index]
        bias = abs(y)
        for slot in range(k):
            bias = fma(abs(vectors(planes + slot * pitch)[index]), abs(curve[slot]), bias)
        total, lows = accumulate_biased((4.0 * bias, spread(0.0)), y, spread(1.0)), spread(0.0)
        for slot in range(k):
            x = vectors(planes + slot * pitch)[index]
            total, lows = accumulate_biased(total, x, spread(-curve[slot])), fma(x, curve[k + slot], lows)
        residual = merge((total[0] - 4.0 * bias, spread(0.0)), (total[1] - lows, spread(0.0)))
        vectors(target)[index] = residual[0]
        is_unsure |= ~rounds_to_high(residual, error * bias)
    return not any_lane(is_unsure)


@kernel
def subtract_curves(layout: Any, members: Any, owners: Any, curves: Any, centres: Any, out: Any) -> None:
    """Write y minus curve `owners[i]` for the rows of each member i, one member after the other.

    The table has no weights.
    """
    table = read_header(layout)
    k, pitch = table.k, plane_pitch(len(out))
    low = (k + 1) * pitch
    handle, planes = allocate(2 * low + pitch)
    block, response, paired, written = Planes(planes, pitch, low), planes + k * pitch, False, 0
    for index in range(len(members)):
        member, owner = row_of(members, index), owners[index]
        for first in range(member[START], member[STOP], BLOCK_ROWS):
            length = min(BLOCK_ROWS, member[STOP] - first)
            count = (length + LANES - 1) // LANES
            paired = load_block(table, member, first, 1, length, block, paired) | convert_times(
                table, count, block
            )
            if table.degree > 1:
                shift_column(planes + pitch, low, count, planes, (centres[owner, 0], centres[owner, 1]))
                paired = raise_powers(table, count, block)
            curve, found = doubles(address(curves) + owner * 16 * k), planes + 2 * low
            if paired or not _subtract_quickly(response, curve, k, count, block, found):
                subtract_curve(found := response, curve, k, count, block, paired)
                for vector in range(count):
                    vectors(response + low)[vector] = 0.0
            for row in range(length):
                out[written + row] = doubles(found)[row]
            written += length
    release(handle)
