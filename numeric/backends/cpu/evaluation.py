"""Residuals from the unrounded solution, in one pass."""

from typing import Any

from numeric.backends.cpu.columns import convert_times, raise_powers, shift_column, subtract_curve
from numeric.backends.cpu.compiler import kernel
from numeric.backends.cpu.lanes import LANES
from numeric.backends.cpu.loading import BLOCK_ROWS, Planes, load_block, plane_pitch, read_header
from numeric.backends.cpu.memory import address, allocate, doubles, release, row_of, vectors
from numeric.core.layout import START, STOP


@kernel
def subtract_curves(layout: Any, members: Any, owners: Any, curves: Any, centres: Any, out: Any) -> None:
    """Write y minus curve `owners[i]` for the rows of each member i, one member after the other."""
    table = read_header(layout)
    k, pitch = table.k, plane_pitch(len(out))
    low = (k + 1) * pitch
    handle, planes = allocate(2 * low)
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
            subtract_curve(response, doubles(address(curves) + owner * 16 * k), k, count, block, paired)
            for row in range(length):
                out[written + row] = doubles(response)[row]
            for vector in range(count):
                vectors(response + low)[vector] = 0.0
            written += length
    release(handle)
