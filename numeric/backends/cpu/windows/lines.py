"""Settle ties and true zeros of sliding straight lines, from sums in whole numbers.

Whole numbers can take a row away again without a trace. Each column is counted in a unit of its own, a power
of two, which is chosen anew when a row does not fit. A window that no unit fits is left to the next rung.
"""

from typing import Any

from numeric.backends.cpu.compiler import kernel, routine
from numeric.backends.cpu.lanes import LANES, power_of_two
from numeric.backends.cpu.loading import Planes, load_block, read_header, screen_block
from numeric.backends.cpu.memory import allocate, doubles, integers, release, row_of
from numeric.backends.cpu.solving import allowance, rounds_to_high
from numeric.backends.cpu.windows import line_sums
from numeric.backends.cpu.windows.line_sums import (
    DETERMINANT,
    INTEGER_BYTES,
    LEVEL,
    SLOPE,
    VALUE_BITS,
    XX,
    N,
    X,
    Y,
    as_pair,
    bit_range,
)
from numeric.backends.cpu.windows.outputs import SOURCE, STATE, TARGET
from numeric.core.arithmetic import UNIT, sqrt
from numeric.core.layout import COUNT, DECIDED, RANK, RESULT_HEADER, Record, record_places
from numeric.generated.steps import product, quotient
from numeric.solve.bounds import NAN

FURTHEST_UNIT = 150  # within 2^±150, no result leaves the range of float64
NO_BITS = (2000, -2000)
RATIO_ERROR = 64 * UNIT**2  # two cuts to 106 bits, and one quotient
ROWS_AHEAD = 1024


@routine
def _widened(bits: Any, block: Planes, slot: int, row: int) -> tuple[int, int]:
    """A range of bits that also holds this value."""
    planes, pitch, low = block
    high, lower = doubles(planes + slot * pitch)[row], doubles(planes + slot * pitch + low)[row]
    if high == 0.0:
        return bits
    lowest, top = bit_range(high)
    return min(bits[0], 0 if lower else lowest), max(bits[1], top)


@routine
def _holds(bits: Any) -> bool:
    return (bits[1] - bits[0] <= VALUE_BITS) & (bits[0] >= -FURTHEST_UNIT) & (bits[1] <= FURTHEST_UNIT)


@routine
def _padded(bits: Any) -> tuple[int, int]:
    """Share the spare bits between larger and finer values to come."""
    lowest, top = bits if bits[0] < bits[1] else (0, 0)
    lowest -= (VALUE_BITS - top + lowest) // 2
    return lowest, lowest + VALUE_BITS


@routine
def _choose_units(block: Planes, start: int, stop: int) -> Any:
    """Return the first row from which on all fit, and the bits that x and y are given."""
    x_bits = y_bits = NO_BITS
    for row in range(stop - 1, start - 1, -1):
        x_bits, y_bits = _widened(x_bits, block, 1, row), _widened(y_bits, block, 2, row)
        if not (_holds(x_bits) and _holds(y_bits)):
            return row + 1, NO_BITS, NO_BITS
    return start, _padded(x_bits), _padded(y_bits)


@routine
def _whole(block: Planes, slot: int, row: int, bits: Any) -> int:
    plane, scale = block.start + slot * block.pitch, power_of_two(-bits[0])
    return int(doubles(plane)[row] * scale) + int(doubles(plane + block.low)[row] * scale)


@routine
def _add_rows(sums: int, block: Planes, start: int, stop: int, times: int, x_bits: Any, y_bits: Any) -> None:
    for row in range(start, stop):
        x, y = _whole(block, 1, row, x_bits), _whole(block, 2, row, y_bits)
        line_sums.add_point(sums, times * int(doubles(block.start)[row]), x, y)


@routine
def _ratio(sums: int, top: int, bottom: int, divisor: Any, ticks: float) -> tuple[float, float]:
    """ticks·top/bottom as a pair, whose high part is correctly rounded or NaN. `divisor` is bottom's pair."""
    high, low = product(quotient(as_pair(sums, top), divisor), (ticks, 0.0))
    error = 2.0 * RATIO_ERROR * abs(high)
    if rounds_to_high((high, low), error):
        return high, low if abs(low) > error else 0.0
    half = (high + 2.0 * low - high) / 2.0  # the way to the nearest tie
    exponent = bit_range(half)[0]
    odd = int(high / abs(half)) + int(half / abs(half))
    if ticks == 1.0 and line_sums.equals_ratio(sums, top, bottom, odd, max(exponent, 0), max(-exponent, 0)):
        return high + half, high - (high + half) + half
    return NAN, NAN


@routine
def _write_statistics(sums: int, result: Any, record: Record, x_unit: Any, y_unit: float) -> None:
    n, determinant, sloped = result[COUNT], as_pair(sums, DETERMINANT)[0], result[RANK] == 2.0
    total, residual = line_sums.squares(sums)
    slope = as_pair(sums, SLOPE)[0] if sloped else 0.0
    rss = (residual / determinant if sloped else total) / n * y_unit * y_unit
    result[record.rss] = rss
    result[record.r2] = slope * slope / (total * determinant if sloped else total)
    deviation = sqrt(rss / (n - result[RANK])) if n > result[RANK] else NAN
    root = sqrt(n / determinant) / x_unit[0] if sloped else 0.0
    result[record.stderr] = deviation * sqrt(as_pair(sums, XX)[0] / determinant if sloped else 1.0 / n)
    result[record.stderr + 1] = deviation * root if sloped else NAN
    # About the mean of x, the inverse factor is diagonal.
    mean = product(quotient(as_pair(sums, X), (n, 0.0)), x_unit)
    result[RESULT_HEADER + 1], result[RESULT_HEADER + 3] = mean
    result[RESULT_HEADER + 4], result[RESULT_HEADER + 7] = -sqrt(1.0 / n), -root


@routine
def _solve(sums: int, result: Any, units: Any, ticks: float, tolerance: float, statistics: bool) -> bool:
    """Fill in a result of numeric.core.layout, and return whether it is decided."""
    line_sums.apply_cramer(sums)
    n, determinant = float(integers(sums + N * INTEGER_BYTES)[0]), as_pair(sums, DETERMINANT)
    threshold = n * allowance(tolerance, 1.0, as_pair(sums, XX)[0])  # the determinant is n times the pivot
    sloped = determinant[0] > threshold
    if sloped:
        level, slope = (
            _ratio(sums, LEVEL, DETERMINANT, determinant, 1.0),
            _ratio(sums, SLOPE, DETERMINANT, determinant, ticks),
        )
    else:
        level, slope = _ratio(sums, Y, N, (n, 0.0), 1.0), (0.0, 0.0)
    record, (x_unit, y_unit) = record_places(2, statistics, 0), units
    result[COUNT], result[RANK] = n, 1.0 + sloped
    for slot in range(2):
        (high, low), unit = (slope, y_unit / x_unit) if slot else (level, y_unit)
        result[record.params + slot] = high * unit + 0.0 if sloped or not slot else NAN
        result[record.curve_low + slot] = low * unit
    if statistics:
        _write_statistics(sums, result, record, quotient((x_unit, 0.0), (ticks, 0.0)), y_unit)
    clear = abs(determinant[0] - threshold) >= threshold * 2.0**-40
    return clear and level[0] == level[0] and slope[0] == slope[0]


@kernel
def solve_lines(layout: Any, members: Any, windows: Any, settings: Any, routes: Any, tallies: Any) -> None:
    """Try the windows at these ascending flat indices. `members` is the batch."""
    rows, window, ticks, tolerance, statistics = settings
    table, room = read_header(layout), min(2 * window + ROWS_AHEAD, rows)
    pitch = (room // LANES + 3 | 1) * 64
    handle, planes = allocate(6 * pitch + 1024)
    block, sums = Planes(planes, pitch, 3 * pitch), planes + 6 * pitch
    result = doubles(sums + 512)
    # Rows are counted from `origin`, the flat index of the first loaded one. Those from `begin` to `end` are
    # in the sums, and no window may start before `earliest`.
    origin = loaded = begin = end = earliest = 0
    x_bits = y_bits = NO_BITS
    for place in windows:
        if place >= origin + loaded:
            member, last = divmod(place, rows)
            first = max(last + 1 - window, 0)
            origin, loaded, end, earliest = place - last + first, min(room, rows - first), 0, 0
            load_block(table, row_of(members, member), first, 1, loaded, block, False)
            screen_block(table, 3, (loaded + LANES - 1) // LANES, block)
        start, stop = max(place - origin + 1 - window, 0), place - origin + 1
        if start < earliest:
            continue
        x_needs, y_needs = x_bits, y_bits
        for row in range(end, stop if start < end else end):
            x_needs, y_needs = _widened(x_needs, block, 1, row), _widened(y_needs, block, 2, row)
        if start >= end or x_needs[1] - x_needs[0] + y_needs[1] - y_needs[0] > 2 * VALUE_BITS:
            earliest, x_bits, y_bits = _choose_units(block, start, stop)
            begin = end = start
            if start < earliest:
                continue
            for index in range(DETERMINANT * INTEGER_BYTES // 8):
                integers(sums)[index] = 0
        _add_rows(sums, block, begin, start, -1, x_bits, y_bits)
        _add_rows(sums, block, end, stop, 1, x_bits, y_bits)
        begin, end = start, stop
        units = power_of_two(x_bits[0]), power_of_two(y_bits[0])
        if _solve(sums, result, units, ticks, tolerance, statistics):
            tallies[RANK, place], tallies[STATE, place] = result[RANK], DECIDED
            for route in range(len(routes)):
                doubles(routes[route, TARGET])[place] = result[routes[route, SOURCE]]
    release(handle)
