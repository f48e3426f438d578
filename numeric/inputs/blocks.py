"""An array together with how its numbers are stored."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from numeric.generated.steps import merge, quotient
from numeric.layout import KINDS

MISSING_INTEGER = np.iinfo(np.int64).min  # also how NumPy stores NaT


class Format(NamedTuple):
    kind: int  # an index into KINDS
    ticks: int = 0  # per second for times, otherwise 0
    precision: int = 0  # the unit roundoff is 2^-precision; 0 stands for exact values

    @property
    def roundoff(self) -> Fraction:
        return Fraction(1, 2**self.precision) if self.precision else Fraction(0)


FLOAT64 = Format(KINDS.index("float64"), precision=53)
BFLOAT16 = Format(KINDS.index("bfloat16"), precision=8)  # held as its bits, in 16-bit integers
NULLABLE = Format(KINDS.index("time64"))  # int64 in which MISSING_INTEGER marks a gap
_TICKS = {unit: 1000**power for power, unit in enumerate(("s", "ms", "us", "ns", "ps", "fs", "as"))}
FORMATS = {np.dtype(kind): Format(KINDS.index(kind)) for kind in KINDS if "int" in kind or kind == "bool"}
FORMATS |= {np.dtype("float64"): FLOAT64}
FORMATS |= {
    np.dtype(kind): Format(KINDS.index(kind), 0, bits) for kind, bits in (("float32", 24), ("float16", 11))
}


class Block(NamedTuple):
    values: np.ndarray
    format: Format

    def view(self, index: Any) -> "Block":
        return Block(self.values[index], self.format)

    def floats(self) -> np.ndarray:
        """The values to float64's precision, with NaN for a gap. For messages and plots, never for a fit."""
        if self.format == BFLOAT16:
            return (self.values.astype(np.int32) << 16).view(np.float32).astype(np.float64)
        if self.format.kind == NULLABLE.kind:
            return np.where(
                self.values == MISSING_INTEGER, np.nan, self.values / float(self.format.ticks or 1)
            )
        return self.values.astype(np.float64, copy=False)

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The values as high and low parts."""
        floats = self.floats()
        if self.format.precision or self.values.itemsize < 8:
            return floats, np.zeros_like(floats)
        lower = self.values & 0xFFFFFFFF
        upper = np.where(np.isnan(floats), np.nan, self.values - lower)
        return quotient(
            merge((upper, 0.0), (lower.astype(np.float64), 0.0)), (float(self.format.ticks or 1), 0.0)
        )

    def fractions(self) -> list[Fraction | None]:
        """The exact values, flattened, with None for what is not finite."""
        floats = self.floats().ravel()
        exact = floats if self.format.precision else self.values.ravel()
        numbers = zip(exact.tolist(), np.isfinite(floats), strict=True)
        return [Fraction(value) / (self.format.ticks or 1) if finite else None for value, finite in numbers]


def array_block(array: np.ndarray, label: str) -> Block:
    """Describe an array of numbers or times. It is copied only if the kernels cannot read it as it is."""
    if known := FORMATS.get(array.dtype):
        return Block(array, known)
    if not array.dtype.isnative:
        return array_block(array.astype(array.dtype.newbyteorder()), label)
    if array.dtype.kind in "mM":
        unit, _ = np.datetime_data(array.dtype)
        if array.dtype.kind == "m" and unit in ("Y", "M"):
            raise TypeError(
                f"{label} counts years or months, which have no fixed length. Convert it to days."
            )
        unit = unit if unit in _TICKS else "s"
        ticks = array.astype(f"{array.dtype.char}8[{unit}]", copy=False).view(np.int64)
        return Block(ticks, Format(NULLABLE.kind, _TICKS[unit]))
    if array.dtype.kind == "c":
        raise TypeError(f"{label} holds complex numbers. Fit the real and imaginary parts separately.")
    if array.dtype.kind in "SUT":
        raise TypeError(f"{label} holds text. Convert it to numbers, or encode categories as 0/1 columns.")
    raise TypeError(f"{label} has dtype {array.dtype}, which is not supported. Convert it to float64.")


def gapped_block(array: np.ndarray, gaps: np.ndarray, label: str) -> Block:
    """Mark the gaps in a copy of the array. Integers stay integers, since float64 would round large ones."""
    if not gaps.any():
        return array_block(array, label)
    values, format = array_block(array, label)
    if format.precision:
        return Block(np.where(gaps, np.nan, values), format)
    integers = values.astype(np.int64)
    if (
        not format.ticks
        and (((integers == MISSING_INTEGER) | ((integers < 0) != (values < 0))) & ~gaps).any()
    ):
        raise ValueError(
            f"{label} has both gaps and integers of magnitude 2^63 or more. Remove the gaps first."
        )
    integers[gaps] = MISSING_INTEGER
    return Block(integers, NULLABLE._replace(ticks=format.ticks))
