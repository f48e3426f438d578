"""From stored numbers to exact integers, and from exact fractions back to float64."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

_SIGNIFICAND_BITS = {"float64": 53, "float32": 24, "float16": 11, "bfloat16": 8}
_SECONDS = {"W": 604800, "D": 86400, "h": 3600, "m": 60, "s": 1}
_TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9, "ps": 10**12, "fs": 10**15, "as": 10**18}


@dataclass(frozen=True)
class Column:
    """The numbers `numerators[i] / denominator`. A missing one is 0 there, and is listed in `missing`."""

    numerators: list[int]
    denominator: int = 1
    roundoff: Fraction = Fraction(0)
    missing: frozenset[int] = frozenset()

    def power(self, exponent: int) -> "Column":
        """An exact power. Rounding moves all powers of x together, so none has a roundoff of its own."""
        return Column([value**exponent for value in self.numerators], self.denominator**exponent)

    def fractions(self) -> list[Fraction]:
        return [Fraction(value, self.denominator) for value in self.numerators]


def read_columns(data: Any) -> list[Column]:
    """The columns of a vector, matrix or data frame, exactly as stored."""
    if hasattr(data, "columns"):
        return [column for name in data.columns for column in read_columns(data[name].to_numpy())]
    if hasattr(data, "detach"):
        dtype = str(data.dtype).removeprefix("torch.")
        data = data.detach().cpu()
        array = (data.double() if data.is_floating_point() else data).numpy()
    else:
        array = np.asarray(data)
        dtype = array.dtype.name
    if array.ndim not in (1, 2):
        raise ValueError(f"the oracle takes one dataset, a vector or a matrix, not shape {array.shape}")
    vectors = [array] if array.ndim == 1 else list(array.T)
    if array.dtype.kind in "biu":
        return [Column(list(map(int, vector.tolist()))) for vector in vectors]
    if array.dtype.kind in "mM":
        return [_seconds(vector) for vector in vectors]
    if dtype in _SIGNIFICAND_BITS:
        return [_floats(vector, Fraction(1, 2 ** _SIGNIFICAND_BITS[dtype])) for vector in vectors]
    raise TypeError(f"the oracle takes floats, integers, booleans and datetimes, not {dtype}")


def stored_values(vector: Any) -> list[Fraction]:
    """The exact value of each element. Datetimes are seconds since the Unix epoch."""
    (column,) = read_columns(vector)
    if column.missing:
        raise ValueError(f"row {min(column.missing)} is missing, so it has no exact value")
    return column.fractions()


def _floats(vector: np.ndarray, roundoff: Fraction) -> Column:
    if np.isinf(vector).any():
        raise ValueError(f"row {np.isinf(vector).argmax()} is infinite")
    missing = np.isnan(vector)
    ratios = [value.as_integer_ratio() for value in np.where(missing, 0.0, vector).tolist()]
    common = max((denominator for _, denominator in ratios), default=1)  # all are powers of two
    numerators = [numerator * (common // denominator) for numerator, denominator in ratios]
    return Column(numerators, common, roundoff, frozenset(np.flatnonzero(missing).tolist()))


def _seconds(vector: np.ndarray) -> Column:
    if np.datetime_data(vector.dtype)[0] in ("Y", "M"):
        vector = vector.astype(f"{vector.dtype.kind}8[D]")
    unit, count = np.datetime_data(vector.dtype)
    missing = np.isnat(vector)
    ticks = np.where(missing, 0, vector.astype(np.int64)).tolist()
    return Column(
        [tick * count * _SECONDS.get(unit, 1) for tick in ticks],
        _TICKS_PER_SECOND.get(unit, 1),
        missing=frozenset(np.flatnonzero(missing).tolist()),
    )


def rounded(value: Fraction | None) -> float:
    """The nearest float64, ties to even. Overflow gives infinity, and None gives NaN."""
    if value is None:
        return math.nan
    try:
        return value.numerator / value.denominator  # Python rounds a quotient of integers correctly
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def rounded_sqrt(value: Fraction | None) -> float:
    """The float64 nearest to the square root."""
    if value is None:
        return math.nan
    shift = max(0, value.denominator.bit_length() - value.numerator.bit_length()) // 2 + 64
    scaled = value * 4**shift
    root = math.isqrt(int(scaled))
    # Half a unit stands for whatever was cut off, so that it cannot pass for a tie.
    return rounded(Fraction(2 * root + (root * root != scaled), 2 ** (shift + 1)))
