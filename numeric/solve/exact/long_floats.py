"""Project the columns of a wide fit in 512-bit floats, and check afterwards that this was enough.

The rationals of an exact projection grow with the number of columns, so one exact solve per column would
cost the fourth power of that number or more.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from flint import arb, arb_mat, ctx, fmpq

from numeric.core.locks import ProcessLock
from numeric.solve.exact.moments import ExactMoments

PRECISION = 512
_LOCK = ProcessLock()  # FLINT's precision is one setting for the whole process


@contextmanager
def long_floats() -> Iterator[None]:
    with _LOCK, ctx.workprec(PRECISION):
        yield


def _rational(value: arb) -> fmpq:
    mantissa, exponent = value.mid().man_exp()
    return mantissa * fmpq(2) ** exponent


class Whitener:
    """The rows of W = D^-½ L⁻¹ for the columns kept so far. Use it inside `long_floats()`."""

    def __init__(self, moments: ExactMoments) -> None:
        self.moments, self.slots = moments, list[int]()
        self.rows, self.columns = arb_mat(moments.k, moments.k), arb_mat(moments.k, moments.k)

    def estimate(self, slot: int) -> tuple[list[fmpq], fmpq]:
        """A slot's coefficients on the kept columns and its squared residual, with no guarantee."""
        k = self.moments.k
        whitened = (self.rows * arb_mat(self.moments.matrix(range(k), [slot]))).mid()
        residual = self.moments.product(slot, slot) - _rational((whitened.transpose() * whitened)[0, 0])
        return [_rational(value) for value in (self.columns * whitened).entries()], residual

    def append(self, slot: int, coefficients: list[fmpq], residual: fmpq) -> None:
        scale = arb(residual).rsqrt()
        self.slots.append(slot)
        for column in self.slots:
            value = -1 if column == slot else coefficients[column]
            self.rows[slot, column] = self.columns[column, slot] = (scale * value).mid()

    def is_accurate(self) -> bool:
        """Whether W G Wᵀ is the identity to 200 bits, in ball arithmetic. Then every estimate was good."""
        everything = range(self.moments.k)
        product = self.rows * arb_mat(self.moments.matrix(everything, everything)) * self.columns
        limit = arb(2) ** -200
        return all(abs(product[a, b] - int(a == b)) < limit for a in self.slots for b in self.slots)
