"""Polynomials in the signs and magnitudes of real numbers, and inequalities between them.

A number x is written sign(x)·|x|, where a sign is ±1. So the triangle inequality is: drop the signs.
"""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from itertools import count

Powers = tuple[tuple[int, int], ...]  # (number, exponent of its magnitude), sorted; exponents may be negative
Monomial = tuple[frozenset[int], Powers]
Coefficient = Fraction | int
NO_SIGNS: frozenset[int] = frozenset()
MAX_TERMS = 5_000
_numbers = count()


class Unproved(Exception):
    """No proof was found. The claim may still be true."""


def _times(left: Powers, right: Powers, exponent: int = 1) -> Powers:
    powers = dict(left)
    for number, power in right:
        powers[number] = powers.get(number, 0) + exponent * power
    return tuple(sorted(item for item in powers.items() if item[1]))


class Polynomial:
    def __init__(self, terms: Iterable[tuple[Monomial, Coefficient]] = ()) -> None:
        total: dict[Monomial, Coefficient] = {}
        for monomial, coefficient in terms:
            total[monomial] = total[monomial] + coefficient if monomial in total else coefficient
            if len(total) > MAX_TERMS:
                raise Unproved("the arithmetic is too long to analyse")
        self.terms = {monomial: coefficient for monomial, coefficient in total.items() if coefficient}

    @staticmethod
    def of(value: Polynomial | Coefficient) -> Polynomial:
        return value if isinstance(value, Polynomial) else Polynomial([((NO_SIGNS, ()), value)])

    @staticmethod
    def unknown() -> Polynomial:
        """A new real number."""
        number = next(_numbers)
        return Polynomial([((frozenset([number]), ((number, 1),)), 1)])

    def __add__(self, other: Polynomial | Coefficient) -> Polynomial:
        return Polynomial([*self.terms.items(), *self.of(other).terms.items()])

    def __neg__(self) -> Polynomial:
        return Polynomial((monomial, -coefficient) for monomial, coefficient in self.terms.items())

    def __sub__(self, other: Polynomial | Coefficient) -> Polynomial:
        return self + -self.of(other)

    def __mul__(self, other: Polynomial | Coefficient) -> Polynomial:
        return Polynomial(
            ((signs ^ other_signs, _times(powers, other_powers)), a * b)
            for (other_signs, other_powers), b in self.of(other).terms.items()
            for (signs, powers), a in self.terms.items()
        )

    def reciprocal(self) -> Polynomial:
        """The caller vouches that this is not zero."""
        if len(self.terms) != 1:
            raise Unproved("a divisor must be an input")
        (((signs, powers), coefficient),) = self.terms.items()
        return Polynomial([((signs, _times((), powers, -1)), 1 / Fraction(coefficient))])

    def size(self) -> Polynomial:
        """An upper bound on the magnitude. For a single term it is the magnitude."""
        return Polynomial(((NO_SIGNS, powers), max(c, -c)) for (_, powers), c in self.terms.items())


class Limits:
    """What is known: each limit says that a product of magnitudes is at most some polynomial."""

    def __init__(self) -> None:
        self.limits: list[tuple[Powers, Polynomial]] = []

    def assume(self, product: Polynomial, limit: Polynomial | Coefficient) -> None:
        """|product| ≤ limit, where `product` is a single term and `limit` has no negative one."""
        (((_, powers), coefficient),) = product.terms.items()
        self.limits.append((powers, Polynomial.of(limit).size() * (1 / abs(Fraction(coefficient)))))

    def at_most(self, limit: Polynomial | Coefficient) -> Polynomial:
        """A new number of which only its magnitude's limit is known."""
        self.assume(number := Polynomial.unknown(), limit)
        return number

    def count_on(self, monomial: Monomial) -> int:
        """How many limits apply. The fewer, the larger the term is likely to be."""
        return sum(bool(_times_in(product, monomial[1])) for product, _ in self.limits)

    def shows(self, smaller: Polynomial, larger: Polynomial) -> bool:
        """Whether |smaller| ≤ larger follows.

        Each step lowers the difference: a term with a sign is taken at its worst, and then a negative term
        has a product replaced by its limit, newest first. In the end no negative term may be left.
        """
        margin = Polynomial(
            ((NO_SIGNS, powers), min(c, -c) if signs else c) for (signs, powers), c in larger.terms.items()
        )
        margin -= smaller.size()
        for product, limit in reversed(self.limits):
            lowered: list[tuple[Monomial, Coefficient]] = []
            for monomial, coefficient in margin.terms.items():
                if times := coefficient < 0 and _times_in(product, monomial[1]):
                    term = Polynomial([((NO_SIGNS, _times(monomial[1], product, -times)), coefficient)])
                    for _ in range(times):
                        term *= limit
                    lowered += term.terms.items()
                else:
                    lowered.append((monomial, coefficient))
            margin = Polynomial(lowered)
        return all(coefficient > 0 for coefficient in margin.terms.values())


def _times_in(product: Powers, powers: Powers) -> int:
    """How often `product` is a factor of `powers`."""
    exponents = dict(powers)
    return max(0, min(exponents.get(number, 0) // power for number, power in product))
