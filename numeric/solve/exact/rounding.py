"""From rationals to float64."""

import math
from fractions import Fraction

from flint import fmpq


def rational(value: float | Fraction) -> fmpq:
    return fmpq(*value.as_integer_ratio())


def rounded(value: fmpq) -> float:
    """The nearest float64, ties to even: Python's division of integers rounds that way."""
    try:
        return int(value.p) / int(value.q)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def as_pair(value: fmpq) -> tuple[float, float]:
    high = rounded(value)
    return high, rounded(value - rational(high)) if math.isfinite(high) else 0.0


def rounded_root(value: fmpq) -> float:
    """The square root to about one unit in the last place, also where `value` itself is out of range."""
    half = (value.p.bit_length() - value.q.bit_length()) // 2
    scale = fmpq(2) ** half
    return rounded(rational(math.sqrt(rounded(value / scale**2))) * scale)
