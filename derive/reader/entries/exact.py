"""Exact numbers for runs on a dataset: fractions, their square roots, and NaN."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Any

from derive.reader.errors import Unsupported

MAX_NESTING = 5  # arithmetic costs about 5 ** nesting
_ages = itertools.count()


@dataclass(frozen=True)
class Undefined:
    """NaN, or with `surely_nan` false, a result that may also be infinite. It absorbs all arithmetic."""

    surely_nan: bool

    def _absorb(self, other: object = None) -> Undefined:
        return self

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = _absorb
    __truediv__ = __rtruediv__ = __pow__ = _absorb


NAN, NOT_FINITE = Undefined(True), Undefined(False)


@dataclass(frozen=True, eq=False)
class Root:
    """The positive root of `square`. Its age orders the tower: a root's square holds older roots only."""

    square: Exact
    age: int


@dataclass(frozen=True)
class Surd:
    """a + b·root, where a and b hold older roots only. Equal numbers may differ in form: use `sign`."""

    a: Exact
    b: Exact
    root: Root

    def __post_init__(self) -> None:
        if _nesting(self) > MAX_NESTING:
            raise Unsupported("it takes too many different square roots to evaluate exactly")

    def __add__(self, other: Any) -> Exact:
        if not isinstance(other, int | Fraction | Surd):
            return NotImplemented
        root, (a, b), (c, d) = _over_newest_root(self, other)
        return _surd(a + c, b + d, root)

    def __mul__(self, other: Any) -> Exact:
        if not isinstance(other, int | Fraction | Surd):
            return NotImplemented
        root, (a, b), (c, d) = _over_newest_root(self, other)
        return _surd(a * c + (b * d * root.square if b != 0 and d != 0 else 0), a * d + b * c, root)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Surd:
        return Surd(-self.a, -self.b, self.root)

    def __sub__(self, other: Any) -> Exact:
        return self + -other

    def __rsub__(self, other: Any) -> Exact:
        return -self + other

    def __truediv__(self, other: Any) -> Exact:
        return self * (Fraction(1) / other)

    def __rtruediv__(self, other: Any) -> Exact:
        norm = self.norm()
        if sign(norm) == 0:  # then b·root = ±a
            return other / (self.a * (1 + sign(self.a) * sign(self.b)))
        return other * Surd(self.a, -self.b, self.root) / norm

    def __pow__(self, exponent: int) -> Exact:
        power: Exact = math.prod([self] * abs(exponent), start=Fraction(1))
        return power if exponent >= 0 else 1 / power

    def __float__(self) -> float:
        return float(self.a) + float(self.b) * math.sqrt(self.root.square)

    def norm(self) -> Exact:
        return self.a * self.a - self.b * self.b * self.root.square


Exact = Fraction | Surd


def _surd(a: Exact, b: Exact, root: Root) -> Exact:
    return a if b == 0 else Surd(a, b, root)


def _nesting(number: Exact) -> int:
    return 1 + max(_nesting(number.a), _nesting(number.b)) if isinstance(number, Surd) else 0


def _over_newest_root(left: Surd, right: Any) -> tuple[Root, tuple[Exact, Exact], tuple[Exact, Exact]]:
    root = right.root if isinstance(right, Surd) and right.root.age > left.root.age else left.root

    def parts(number: Any) -> tuple[Exact, Exact]:
        on_root = isinstance(number, Surd) and number.root is root
        return (number.a, number.b) if on_root else (number, Fraction(0))

    return root, parts(left), parts(right)


def sign(number: Exact) -> int:
    if not isinstance(number, Surd):
        return (number > 0) - (number < 0)
    first, second = sign(number.a), sign(number.b)
    return first * sign(number.norm()) if first * second < 0 else first or second


@lru_cache(maxsize=1024)
def square_root(number: Exact) -> Exact | Undefined:
    if sign(number) <= 0:
        return NAN if sign(number) else Fraction(0)
    if not isinstance(number, Surd):
        root = Fraction(math.isqrt(number.numerator), math.isqrt(number.denominator))
        if root * root == number:
            return root
    return Surd(Fraction(0), Fraction(1), Root(number, next(_ages)))


def to_sympy(number: Exact | Undefined) -> Any:
    import sympy  # slow to import, and needed only to show a number

    if isinstance(number, Undefined):
        return sympy.nan
    if isinstance(number, Surd):
        root = sympy.sqrt(to_sympy(number.root.square))
        return sympy.expand(to_sympy(number.a) + to_sympy(number.b) * root)
    return sympy.Rational(number)


def floor(number: Exact) -> int:
    return math.floor(to_sympy(number) if isinstance(number, Surd) else number)
