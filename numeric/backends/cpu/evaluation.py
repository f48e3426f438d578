"""Residuals from the unrounded solution, in one pass."""

from typing import Any

from numeric.backends.cpu.columns import convert_times, raise_powers, shift_column, subtract_curve
from numeric.backends.cpu.compiler import kernel, routine
from numeric.backends.cpu.lanes import LANES, any_lane, spread
from numeric.backends.cpu.loading import BLOCK_ROWS, Planes, load_block, plane_pitch, read_header
from numeric.backends.cpu.memory import allocate, doubles, release, row_of, vectors
from numeric.backends.cpu.solving import rounds_to_high
from numeric.core.arithmetic import UNIT, fma, keep
from numeric.core.layout import START, STOP, Header
from numeric.generated.steps import accumulate_biased, merge


@routine
def _subtract_quickly(response: int, curve: Any, k: int, count: int, block: Planes, target: int) -> bool:
    """Sum with one biased level, not three. Return whether that decides every rounding."""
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
            total, lows = accumulate_biased(total, x, -curve[slot]), fma(x, curve[k + slot], lows)
        residual = merge((total[0] - 4.0 * bias, spread(0.0)), (total[1] - lows, spread(0.0)))
        vectors(target)[index] = residual[0]
        is_unsure |= ~rounds_to_high(residual, error * bias)
    return not any_lane(is_unsure)


@kernel
def subtract_curves(layout: Any, members: Any, owners: Any, by_row: bool, curves: Any, out: Any) -> None:
    """Write y minus a curve for the rows of each member, one member after the other.

    `owners` picks the curve of each member or, if `by_row`, of each value of `out`. A curve has k high parts
    and k low ones, and a polynomial's then has its centre. The table has no weights.
    """
    table = read_header(layout)
    k, pitch = table.k, plane_pitch(len(out))
    low, step = (k + 1) * pitch, LANES if by_row else BLOCK_ROWS
    handle, planes = allocate(2 * low + pitch + 8 * LANES * curves.shape[1])
    block, paired, written = Planes(planes, pitch, low), False, 0
    found, lanes = planes + 2 * low, planes + 2 * low + pitch  # the residuals, and each lane's own curve
    for index in range(len(members)):
        member = row_of(members, index)
        for first in range(member[START], member[STOP], BLOCK_ROWS):
            length = min(BLOCK_ROWS, member[STOP] - first)
            paired = load_block(table, member, first, 1, length, block, paired)
            paired |= convert_times(table, (length + LANES - 1) // LANES, block)
            for start in range(0, length, step):
                part, rows = Planes(planes + 8 * start, pitch, low), min(step, length - start)
                _take_curves(curves, owners, written if by_row else index, rows if by_row else 1, lanes)
                paired = _subtract(table, rows, part, paired, vectors(lanes), by_row, found)
                for row in range(rows):
                    out[written + row] = doubles(found)[row]
                written += rows
    release(handle)


@routine
def _take_curves(curves: Any, owners: Any, first: int, count: int, lanes: int) -> None:
    """Give the lanes the curves of so many owners. Spare lanes get the first one."""
    for place in range(curves.shape[1]):
        vectors(lanes)[place] = spread(curves[owners[first], place])
    for lane in range(1, count):
        owner = owners[first + lane]
        for place in range(curves.shape[1]):
            doubles(lanes)[LANES * place + lane] = curves[owner, place]


@routine
def _subtract(
    table: Header, rows: int, part: Planes, paired: bool, curve: Any, by_row: bool, target: int
) -> bool:
    """Write the rounded residuals to `target`. Return whether the planes have low parts."""
    (planes, pitch, low), k, count = part, table.k, (rows + LANES - 1) // LANES
    response = planes + k * pitch
    if table.degree > 1:
        shift_column(planes + pitch, low, count, planes, (curve[2 * k], curve[2 * k + 1]))
        paired = raise_powers(table, count, part)
    if not paired and _subtract_quickly(response, curve, k, count, part, target):
        return paired
    for slot in range(1, k if by_row else 1):  # a gap in a column that a lane's curve leaves out does no harm
        highs, lows = vectors(planes + slot * pitch), vectors(planes + slot * pitch + low)
        highs[0], lows[0] = keep(curve[slot] != 0.0, (highs[0], lows[0]))
    subtract_curve(response, curve, k, count, part, paired)
    for index in range(count):
        vectors(target)[index], vectors(response + low)[index] = vectors(response)[index], 0.0
    return paired
