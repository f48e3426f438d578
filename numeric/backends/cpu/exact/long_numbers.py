"""Exact arithmetic on long binary fractions, for kernels.

A number is a view of int64: the place of its lowest digit, its length, then digits of 24 bits from -2^23 up
to 2^23. Zero has length 0, and neither end digit of another number is 0. The caller provides the room.
"""

from typing import Any

from numeric.backends.cpu.compiler import routine
from numeric.backends.cpu.exact.digits import BASE, DIGIT_BITS
from numeric.backends.cpu.lanes import nearest, power_of_two
from numeric.generated.steps import merge, quotient

PLACE, LENGTH, FIRST = range(3)
HALF = 2 ** (DIGIT_BITS - 1)
REACH = 10  # ratios beyond 2^±(24 REACH) become NaN, so that a product of three is still in range


@routine
def normalise(number: Any, place: int, length: int) -> None:
    """Carry through `length` digits of any size, and strip zeros from both ends."""
    carry = index = written = top = 0
    while index < length or carry:
        total = carry + (number[FIRST + index] if index < length else 0)
        carry = (total + HALF) >> DIGIT_BITS
        digit = total - (carry << DIGIT_BITS)
        number[FIRST + written] = digit
        if digit:
            written = top = written + 1
        elif written:
            written += 1
        else:
            place += 1
        index += 1
    number[PLACE], number[LENGTH] = place, top


@routine
def copy(target: Any, source: Any, sign: int) -> None:
    for index in range(source[LENGTH]):
        target[FIRST + index] = sign * source[FIRST + index]
    target[PLACE], target[LENGTH] = source[PLACE], source[LENGTH]


@routine
def assign(target: Any, high: float, low: float) -> None:
    """Store high + low, which must lie within REACH and span at most 72 bits."""
    place = REACH + 2
    while place > -REACH - 2 and abs(high) < power_of_two(DIGIT_BITS * place):
        place -= 1
    for index in range(3, -1, -1):
        unit = power_of_two(DIGIT_BITS * (place - 3 + index))
        upper, lower = nearest(high / unit), nearest(low / unit)
        target[FIRST + index], high, low = int(upper + lower), high - upper * unit, low - lower * unit
    normalise(target, place - 3, 4)


@routine
def cross(target: Any, a: Any, b: Any, c: Any, d: Any) -> None:
    """Store a b - c d. The target must be none of the operands."""
    place, end = 2**30, -(2**30)
    for sign in range(1, -2, -2):
        left, right = (a, b) if sign > 0 else (c, d)
        if left[LENGTH] and right[LENGTH]:
            place = min(place, left[PLACE] + right[PLACE])
            end = max(end, left[PLACE] + right[PLACE] + left[LENGTH] + right[LENGTH] - 1)
    for index in range(end - place):
        target[FIRST + index] = 0
    for sign in range(1, -2, -2):
        left, right = (a, b) if sign > 0 else (c, d)
        start, length = FIRST + left[PLACE] + right[PLACE] - place, right[LENGTH]
        for i in range(left[LENGTH]):
            digit = sign * left[FIRST + i]
            for j in range(length):
                target[start + i + j] += digit * right[FIRST + j]
    normalise(target, place if end > place else 0, end - place)


@routine
def _estimate(number: Any, top: int) -> float:
    """The digits from `top` down, in units of that one."""
    total = 0.0
    for index in range(max(top - 3, 0), top + 1):
        total = total * (1.0 / BASE) + number[FIRST + index]
    return total


@routine
def divide(target: Any, dividend: Any, divisor: Any) -> None:
    """Store a quotient that is known to be a binary fraction. The dividend is used up.

    Digits are estimated in floats. A poor one is made good by the next, so no carry is needed on the way.
    """
    length, size = dividend[LENGTH] + 1, divisor[LENGTH]
    # Two last digits can multiply to a trailing zero, so the quotient may reach one place lower.
    for index in range(length - 1, -1, -1):
        dividend[FIRST + index] = dividend[FIRST + index - 1] if index else 0
    scale = 1.0 / _estimate(divisor, size - 1)
    for position in range(length - size, -1, -1):
        top = position + size - 1
        target[FIRST + position] = digit = int(nearest(_estimate(dividend, top) * scale))
        for index in range(size):
            dividend[FIRST + position + index] -= digit * divisor[FIRST + index]
        if position:
            dividend[FIRST + top - 1] += dividend[FIRST + top] << DIGIT_BITS
    normalise(target, dividend[PLACE] - 1 - divisor[PLACE], length - size + 1)


@routine
def _leading(number: Any) -> tuple[float, float]:
    """The top 144 bits, in units of the top digit."""
    total, unit = (0.0, 0.0), 1.0
    for index in range(number[LENGTH] - 1, max(number[LENGTH] - 7, -1), -2):
        below = number[FIRST + index - 1] * (1.0 / BASE) if index else 0.0
        total = merge(total, ((number[FIRST + index] + below) * unit, 0.0))
        unit *= 1.0 / BASE**2
    return total


@routine
def ratio(a: Any, b: Any) -> tuple[float, float]:
    """a / b as a pair, within a relative 2^-99. It is NaN beyond REACH."""
    high, low = quotient(_leading(a), _leading(b))
    places = a[PLACE] + a[LENGTH] - b[PLACE] - b[LENGTH] if a[LENGTH] else 0
    scale = power_of_two(DIGIT_BITS * places) if abs(places) <= REACH else float(high - high) / 0.0
    return high * scale, low * scale
