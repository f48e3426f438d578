"""Tiny datasets that tell wrong regression code from right, and a name for the difference where it has one.

Every number in them is exact in float32, so real code can be run on just the same data.
"""

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from math import isqrt
from typing import Any, NamedTuple

Number = Any  # a SymPy number
SIZE_FACTORS = ("n", "(n-1)", "(n-2)", "(n+1)")


class Dataset(NamedTuple):
    rows: tuple[tuple[Fraction, ...], ...]
    y: tuple[Fraction, ...]


@dataclass(frozen=True)
class Counterexample:
    """On the data `x` and `y`, the code gives `got` for `quantity`, and least squares gives `expected`.

    `got` and `expected` hold exact SymPy numbers: all the values, in the order in which they are returned.
    """

    x: list[Any]
    y: list[Fraction]
    got: tuple[Number, ...]
    expected: tuple[Number, ...]
    quantity: str
    discrepancy: str | None = None


def ordinary_datasets(width: int, spare: int = 0) -> Iterator[Dataset]:
    """Small whole numbers in no order. `spare` makes room for parameters beyond one for each column."""
    for seed, more in enumerate((3, 2, 4, 5, 6)):
        yield _random(width, width + spare + more, seed)
    if width == 3:  # its singular values and vectors are rational, and no choice of signs makes V symmetric
        rows = ((6, 9, 18), (12, 4, -6), (-3, 6, -2), (0, 0, 0))
        yield Dataset(tuple(tuple(map(Fraction, row)) for row in rows), tuple(map(Fraction, (1, 5, 2, 3))))


def awkward_datasets(width: int, spare: int = 0) -> Iterator[Dataset]:
    """Data on which a cast, a clamp or a careless guard shows. The caller drops what is degenerate."""
    rows, y = _random(width, width + spare + 3, seed=0)

    def changed(x_scale: Fraction | int = 1, y_scale: Fraction | int = 1, shift: int = 0) -> Dataset:
        scaled = tuple(tuple(v * x_scale + shift for v in row) for row in rows)
        return Dataset(scaled, tuple(v * y_scale for v in y))

    yield changed(y_scale=-1)
    yield changed(x_scale=-1)
    yield changed(Fraction(11, 8), Fraction(3, 4))
    yield changed(Fraction(1, 16 if width + spare == 1 else 4))
    yield changed(y_scale=Fraction(1, 64))
    yield changed(y_scale=4096)
    yield changed(1024, shift=3)
    yield Dataset(((Fraction(0),) * width, *rows), (y[-1], Fraction(0), *y[1:]))
    yield Dataset((rows[0], *rows, rows[0]), (y[0], *y, y[-1]))
    mirrored = rows + tuple(tuple(-v for v in row) for row in rows)
    yield Dataset(mirrored, y + y[::-1])  # the columns sum to zero
    yield Dataset(mirrored, y + y)  # and they are uncorrelated with y
    yield Dataset(rows, (*y[1:], -sum(y[1:], Fraction(0))))
    yield Dataset(rows, (y[0],) * len(y))
    yield Dataset(rows, tuple(2 * sum(row, Fraction(1)) for row in rows))
    if width + spare <= 2:
        yield _random(width, 33, seed=0)


def _random(width: int, count: int, seed: int) -> Dataset:
    generator = random.Random(seed)
    columns = [generator.sample(range(1, max(10, count + 3)), count) for _ in range(width + 1)]
    *predictors, y = (tuple(map(Fraction, column)) for column in columns)
    return Dataset(tuple(zip(*predictors, strict=True)), y)


def discrepancy(name: str, cases: Sequence[tuple[int, Number, Mapping[str, Number]]]) -> str | None:
    """A simple pattern that all the cases share. Each is n, the code's value, and the true values by name."""
    if len({n for n, _, _ in cases}) < 3:
        return None
    for other in sorted(cases[0][2], key=lambda other: other != name):
        if not all(truths.get(other) for _, _, truths in cases):
            continue
        ratios = [(n, (got / truths[other]) ** 2, got / truths[other] > 0) for n, got, truths in cases]
        if len({positive for _, _, positive in ratios}) == 1 and all(
            square.is_Rational for _, square, _ in ratios
        ):
            squares = [(n, Fraction(square.p, square.q)) for n, square, _ in ratios]
            factor = _factor(squares) if other == name else "" if all(s == 1 for _, s in squares) else None
            if factor is not None:
                return ("" if ratios[0][2] else "-") + other + factor
    gaps = {got - truths[name] for _, got, truths in cases}
    gap = gaps.pop()
    return None if gaps else f"{name} {'+' if gap > 0 else '-'} {abs(gap)}"


@cache
def _simplest_exponents() -> list[tuple[int, ...]]:
    choices = itertools.product(range(-4, 5), repeat=len(SIZE_FACTORS))
    return sorted((c for c in choices if c.count(0) >= 2), key=lambda c: sum(map(abs, c)))


def _factor(squares: list[tuple[int, Fraction]]) -> str | None:
    """The product of sizes and a constant, or its root, whose square takes these values."""
    for exponents in _simplest_exponents():
        constants = set()
        for n, square in squares:
            for size, exponent in zip((n, n - 1, n - 2, n + 1), exponents, strict=True):
                square /= Fraction(size) ** exponent
            constants.add(square)
        constant = constants.pop()
        if constants or not constant:
            continue
        root = Fraction(isqrt(constant.numerator), isqrt(constant.denominator))
        if root**2 == constant and all(exponent % 2 == 0 for exponent in exponents):
            product = _product(root, [exponent // 2 for exponent in exponents])
            return "" if product == "1" else f" × {product}"
        return f" × sqrt({_product(constant, exponents)})"
    return None


def _product(constant: Fraction, exponents: Sequence[int]) -> str:
    def side(number: int, sign: int) -> list[str]:
        powers = zip(SIZE_FACTORS, (exponent * sign for exponent in exponents), strict=True)
        return [str(number)] * (number != 1) + [f + (f"^{k}" if k > 1 else "") for f, k in powers if k > 0]

    top, bottom = side(constant.numerator, 1), side(constant.denominator, -1)
    divisor = "·".join(bottom) if len(bottom) < 2 else f"({'·'.join(bottom)})"
    return ("·".join(top) or "1") + (f"/{divisor}" if bottom else "")
