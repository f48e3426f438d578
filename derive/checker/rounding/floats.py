"""Binary floating-point formats, terms that compute in them, and the error-free transformations."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import count
from typing import Any, NamedTuple
from weakref import WeakValueDictionary


class Format(NamedTuple):
    """Rounding is to nearest, with ties to even and gradual underflow. Overflow is dealt with apart."""

    precision: int
    lowest_exponent: int  # that of the smallest subnormal number

    @property
    def u(self) -> Fraction:
        """The unit roundoff: no rounding of a normal number has a larger relative error."""
        return Fraction(1, 2**self.precision)

    @property
    def eta(self) -> Fraction:
        """The smallest positive number. Every float is a multiple of it."""
        return Fraction(2) ** self.lowest_exponent

    @property
    def smallest_normal(self) -> Fraction:
        return self.eta / (2 * self.u)

    @property
    def splitter(self) -> int:
        return 2 ** ((self.precision + 1) // 2)

    def round(self, value: Fraction) -> Fraction:
        exponent = abs(value.numerator).bit_length() - value.denominator.bit_length()
        exponent += abs(value) >= Fraction(2) ** exponent
        spacing = Fraction(2) ** max(exponent - self.precision, self.lowest_exponent)
        return round(value / spacing) * spacing


FORMATS = {"float64": Format(53, -1074), "float32": Format(24, -149)}
_terms: WeakValueDictionary[tuple[Any, ...], Term] = WeakValueDictionary()
_serials = count()


class Term:
    """A float that the code computes. The same operation on the same operands is the same object.

    `op` is input, constant, add, mul, div, fma, neg, abs, or stored: the operand, once it has been written to
    memory and so cannot be fused. a - b is a + (-b), which rounds alike.
    """

    op: str
    args: tuple[Term, ...]
    data: Any
    serial: int

    def __new__(cls, op: str, *operands: Term | Fraction | int, data: Any = None) -> Term:
        args = [a if isinstance(a, Term) else Term("constant", data=Fraction(a)) for a in operands]
        if op in ("add", "mul", "fma"):
            args[:2] = sorted(args[:2], key=lambda arg: arg.serial)
        if op == "neg" and args[0].op == "neg":
            return args[0].args[0]
        if (term := _terms.get(key := (op, data, *args))) is None:
            term = _terms[key] = super().__new__(cls)
            term.op, term.args, term.data, term.serial = op, tuple(args), data, next(_serials)
        return term

    def __add__(self, other: Term | Fraction | int) -> Term:
        return Term("add", self, other)

    def __sub__(self, other: Term | Fraction | int) -> Term:
        return Term("add", self, Term("neg", other))

    def __mul__(self, other: Term | Fraction | int) -> Term:
        return Term("mul", self, other)

    def __truediv__(self, other: Term | Fraction | int) -> Term:
        return Term("div", self, other)

    def __neg__(self) -> Term:
        return Term("neg", self)

    def __abs__(self) -> Term:
        return Term("abs", self)


def reachable(*roots: Term, through_divisors: bool = True) -> list[Term]:
    """The roots and all that they are computed from, oldest first."""
    seen, pending = set(), list(roots)
    while pending:
        if (term := pending.pop()) not in seen:
            seen.add(term)
            pending += term.args[:1] if term.op == "div" and not through_divisors else term.args
    return sorted(seen, key=lambda term: term.serial)


# The transformations below are known by their operations. What `analysis` takes for granted of each is in its
# docstring, and is tested on every pair of numbers of small formats.


def two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """Knuth: the two results add up to a + b exactly."""
    rounded = a + b
    taken = rounded - a
    return rounded, (a - (rounded - taken)) + (b - taken)


def fast_two_sum(a: Any, b: Any) -> tuple[Any, Any]:
    """Dekker: the same, if |b| ≤ |a|, or if 2|b| ≤ |a| + the smallest normal number."""
    rounded = a + b
    return rounded, b - (rounded - a)


def fused_two_products(a: Term, b: Term) -> Iterator[tuple[Term, Term]]:
    """The rounded product, in either spelling, and its error. They add up to ab within 4η."""
    for rounded in (a * b, Term("fma", a, b, 0)):
        yield rounded, Term("fma", a, b, -rounded)


def split_two_product(a: Any, b: Any, splitter: int) -> tuple[Any, Any]:
    """Dekker, on Veltkamp's halves: the results add up to ab within 4η, and the first is within 4u|ab| + 4η.

    Each multiplication is exact unless it underflows, so this holds also where a compiler fuses any of them.
    """

    def halves(value: Any) -> tuple[Any, Any]:
        scaled = value * splitter + value
        high = scaled - (scaled - value)
        return high, value - high

    (a_high, a_low), (b_high, b_low) = halves(a), halves(b)
    top, middle = a_high * b_high, a_high * b_low + a_low * b_high
    rounded = top + middle
    return rounded, top - rounded + middle + a_low * b_low
