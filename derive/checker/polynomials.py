"""Polynomials in commuting scalars and non-commuting matrices, in which an identity can be read off.

A monomial is a product of scalar atoms with a word of matrix atoms. Atoms are numbered from 1, and in a
word -k is the transpose of atom k. A column v is written diag(v)·1, so entrywise products are runs of
diagonal atoms, which commute, and every sum over rows is a closed word 1ᵀ…1, which is a scalar atom.
"""

from collections import defaultdict
from fractions import Fraction
from itertools import groupby, pairwise
from typing import Any

Word = tuple[int, ...]
Scalars = tuple[tuple[int, int], ...]  # (atom, exponent), sorted; an exponent may be negative
Monomial = tuple[Scalars, Word]
Poly = dict[Monomial, Fraction | int]
POWER = {"reciprocal": -1, "root": 2}  # such an atom, to this power, is the polynomial in its key
WORK_LIMIT = 300_000  # products of two monomials for one identity


class TooLarge(Exception):
    """Expanding an expression would take too long."""


def check_size(poly: Poly) -> None:
    """A few repeated squarings could otherwise make one monomial fill the memory."""
    for (scalars, word), c in poly.items():
        if (
            len(word) + sum(abs(k) for _, k in scalars) > 200
            or max(abs(c.numerator), c.denominator) >> 20_000
        ):
            raise TooLarge("a power or a number is too large")


def add(*polys: Poly) -> Poly:
    total: Poly = {}
    for poly in polys:
        for monomial, coefficient in poly.items():
            total[monomial] = total.get(monomial, 0) + coefficient
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}


def merge(left: Scalars, right: Scalars) -> Scalars:
    if not left or not right:
        return left or right
    exponents = dict(left)
    for atom, exponent in right:
        exponents[atom] = exponents.get(atom, 0) + exponent
    return tuple(sorted(item for item in exponents.items() if item[1]))


class Ring:
    """The atoms met so far, and arithmetic over them. An atom's key starts with its kind."""

    def __init__(self) -> None:
        self.keys: list[tuple[Any, ...]] = [("unused",)]
        self.work = 0
        self._numbers: dict[tuple[Any, ...], int] = {}
        self._tidied: dict[Word, Monomial] = {}

    def atom(self, *key: Any) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self.keys)
            self.keys.append(key)
        return self._numbers[key]

    def kind(self, atom: int) -> str:
        return self.keys[abs(atom)][0]

    def is_diagonal(self, atom: int) -> bool:
        return self.kind(atom) in ("diagonal", "column")

    def multiply(self, left: Poly, right: Poly) -> Poly:
        check_size(left)
        self.work += len(left) * len(right)
        if self.work > WORK_LIMIT:
            raise TooLarge("the expression is too large to expand")
        total: Poly = {}
        for (s, v), a in left.items():
            for (t, w), b in right.items():
                closed, word = self._tidy(v + w) if v and w else ((), v or w)
                monomial = merge(merge(s, t), closed), word
                total[monomial] = total.get(monomial, 0) + a * b
        return add(total)

    def transpose(self, poly: Poly) -> Poly:
        return {(scalars, self.reverse(word)): c for (scalars, word), c in poly.items()}

    def diagonal(self, column: Poly) -> Poly:
        """diag(D·1) is D. Any other column word becomes a diagonal atom of the kind "column"."""
        terms = []
        for (scalars, word), c in column.items():
            cut = next((i for i, atom in enumerate(word) if not self.is_diagonal(atom)), 0)
            tail = (self.atom("column", word[cut:]),) if len(word) - cut > 1 else ()
            terms.append({(scalars, self._sort(word[:cut] + tail)): c})
        return add(*terms)

    def reciprocal(self, scalar: Poly) -> Poly:
        """The caller vouches that `scalar` is not zero."""
        if not scalar:
            raise ZeroDivisionError("a divisor is zero for all data")
        first = min(scalar)
        factor = 1 / Fraction(scalar[first])
        if len(scalar) == 1:
            return {(tuple((atom, -exponent) for atom, exponent in first[0]), ()): factor}
        atom = self.atom("reciprocal", frozenset((monomial, c * factor) for monomial, c in scalar.items()))
        return {(((atom, 1),), ()): factor}

    def numerator(self, poly: Poly) -> tuple[Poly, Scalars]:
        """Multiply away reciprocals and squared roots, newest first. Also returns the multiplier."""
        multiplier: Scalars = ()
        atom = len(self.keys)
        while atom := max(
            (a for s, _ in poly for a, _ in s if a < atom and self.kind(a) in POWER), default=0
        ):
            base, power = dict(self.keys[atom][1]), POWER[self.kind(atom)]
            by_times: dict[int, Poly] = defaultdict(dict)
            for (scalars, word), c in poly.items():
                times = dict(scalars).get(atom, 0) // power
                by_times[times][merge(scalars, ((atom, -times * power),)) if times else scalars, word] = c
            poly, lowest = {}, min(0, *by_times)
            for times in range(max(by_times), lowest - 1, -1):
                poly = add(self.multiply(poly, base), by_times[times])
            multiplier = merge(multiplier, ((atom, -lowest * power),) if lowest else ())
        return poly, multiplier

    def reverse(self, word: Word) -> Word:
        return self._sort(tuple(atom if self.is_diagonal(atom) else -atom for atom in reversed(word)))

    def _sort(self, word: Word) -> Word:
        runs = groupby(word, self.is_diagonal)
        return tuple(atom for diagonal, run in runs for atom in (sorted(run) if diagonal else run))

    def _unwrap(self, word: Word) -> Word:
        """diag(w)·1 is w."""
        wrapped = None
        for i, atom in enumerate(word):
            if wrapped is not None and atom > 0 and self.kind(atom) == "ones":
                inner = self.keys[word[wrapped]][1]
                return word[:wrapped] + word[wrapped + 1 : i] + inner + self._unwrap(word[i + 1 :])
            wrapped = i if self.kind(atom) == "column" else wrapped if self.is_diagonal(atom) else None
        return word

    def _tidy(self, joined: Word) -> Monomial:
        """Put the product of two words in order, and take out a closed word, which equals its transpose."""
        if joined not in self._tidied:
            word = self.reverse(self._unwrap(self.reverse(self._unwrap(self._sort(joined)))))
            self._tidied[joined] = (), word
            ends = [i for i, atom in enumerate(word) if self.kind(atom) == "ones"]
            for start, stop in pairwise(ends):
                if word[start] < 0 < word[stop]:
                    closed = word[start : stop + 1]
                    atom = self.atom("closed", min(closed, self.reverse(closed)))
                    self._tidied[joined] = ((atom, 1),), word[:start] + word[stop + 1 :]
        return self._tidied[joined]
