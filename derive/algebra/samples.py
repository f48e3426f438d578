"""Kinds of random numbers, from the plainest up, for a search that needs data of some unknown sort."""

from collections.abc import Callable, Iterable
from fractions import Fraction
from random import Random

from derive.algebra import Expr, every_part

Draw = Callable[[Random], Fraction]


def whole(random: Random) -> Fraction:
    return Fraction(random.randint(1, 9))


def small(random: Random) -> Fraction:
    """These often tie, or are zero."""
    return Fraction(random.randint(-2, 2))


def half(random: Random) -> Fraction:
    """Four of these make a vector of length 1."""
    return Fraction(random.choice([-1, 1]), 2)


def proper(random: Random) -> Fraction:
    return Fraction(random.randint(1, 99), 100)


def signed(random: Random) -> Fraction:
    return Fraction(random.randint(-9999, 9999), 1000)


def any_size(random: Random) -> Fraction:
    return proper(random) * Fraction(10) ** random.randint(-6, 9)


def numbers_in(terms: Iterable[Expr]) -> list[Fraction]:
    return sorted({Fraction(1), *(e.data for e in every_part(*terms) if e.op == "number")})


def kinds(terms: Iterable[Expr]) -> list[Draw]:
    """Also numbers near those in the terms, where a logarithm or an absolute value may change its nature."""
    numbers = numbers_in(terms)

    def nearby(random: Random) -> Fraction:
        centre = random.choice(numbers) * random.choice([1, 1, -1])
        return centre + signed(random) / 10 * random.choice([Fraction(1), centre, centre * 10])

    def between(random: Random) -> Fraction:
        low = random.randrange(len(numbers))
        return numbers[low] + proper(random) * (numbers[min(low + 1, len(numbers) - 1)] - numbers[low])

    return [whole, proper, signed, nearby, between, any_size]
