"""Turn the loaded planes of a block into the columns of the design: shifted, in seconds, raised, weighted."""

from typing import Any

from numeric.arithmetic import keep, where
from numeric.cpu.compiler import routine
from numeric.cpu.lanes import lane_max, lane_sum, larger, spread
from numeric.cpu.loading import INFINITY
from numeric.cpu.memory import vectors
from numeric.generated.steps import accumulate_tracked, merge, merge_tracked, product, quotient
from numeric.layout import COLUMNS, DEGREE, SLOT, SOURCE_SIZE, SOURCES, TABLE_HEADER, TICKS

# A product of a smaller value and a parameter may underflow, and then its error is not exact.
SMALLEST_FACTOR = 2.0**-400


@routine
def multiply(target: int, left: int, right: int, low: int, count: int) -> None:
    for index in range(count):
        a = vectors(left)[index], vectors(left + low)[index]
        b = vectors(right)[index], vectors(right + low)[index]
        vectors(target)[index], vectors(target + low)[index] = product(a, b)


@routine
def convert_times(table: Any, count: int, block: Any) -> bool:
    """Turn ticks into seconds. Return whether there were any."""
    planes, pitch, low = block
    found = False
    for source in range(TABLE_HEADER, TABLE_HEADER + table[SOURCES] * SOURCE_SIZE, SOURCE_SIZE):
        if table[source + TICKS] > 1:
            found, tick = True, quotient((1.0, 0.0), (float(table[source + TICKS]), 0.0))
            for column in range(table[source + COLUMNS]):
                plane = planes + (table[source + SLOT] + column) * pitch
                for index in range(count):
                    value = vectors(plane)[index], vectors(plane + low)[index]
                    vectors(plane)[index], vectors(plane + low)[index] = product(value, tick)
    return found


@routine
def raise_powers(table: Any, count: int, block: Any) -> bool:
    planes, pitch, low = block
    for power in range(2, table[DEGREE] + 1):
        multiply(planes + power * pitch, planes + (power - 1) * pitch, planes + pitch, low, count)
    return table[DEGREE] > 1


@routine
def shift_column(plane: int, low: int, count: int, weights: int, shift: Any) -> bool:
    """Subtract the shift from the rows that count. Return whether a difference needs its low part."""
    lows = spread(0.0)
    for index in range(count):
        value = vectors(plane)[index], vectors(plane + low)[index]
        difference = keep(vectors(weights)[index] > 0.0, merge(value, (-shift[0], -shift[1])))
        vectors(plane)[index], vectors(plane + low)[index] = difference
        lows += abs(difference[1])
    return lane_sum(lows) != 0.0


@routine
def subtract_curve(response: int, curve: Any, k: int, count: int, block: Any, wide: bool) -> float:
    """Replace a response by its residual from a curve of k high and k low parts.

    Return a bound on the error of one residual. It is zero if all are exact.
    """
    planes, pitch, low = block
    zero = noise = spread(0.0)
    for index in range(count):
        total = vectors(response)[index], vectors(response + low)[index], zero, zero
        for slot in range(k):
            for plane in range(planes + slot * pitch, planes + slot * pitch + low + (wide and slot > 0), low):
                value = vectors(plane)[index]
                if slot == 0:
                    value = where(value > 0.0, 1.0, 0.0)
                noise = where((value != 0.0) & (abs(value) < SMALLEST_FACTOR), INFINITY, noise)
                for part in range(slot, 2 * k, k):
                    if curve[part] != 0.0:
                        total = accumulate_tracked(total, value, -curve[part])
        high, rest, slack = merge_tracked((total[0], zero, total[3]), (total[1], total[2]))
        vectors(response)[index], vectors(response + low)[index] = merge((high, zero), (rest, zero))
        noise = larger(slack, noise)
    return lane_max(noise) * 2.0
