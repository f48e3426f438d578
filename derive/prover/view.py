"""Moves between expressions and the checker's polynomials, and factors scalar ones."""

from collections import Counter
from fractions import Fraction
from functools import reduce
from operator import matmul, mul

import flint

from derive.algebra import UNIT, Dim, Expr, block, diag, eye, number, ones, zeros
from derive.checker.normal_form import Expander, Grid
from derive.checker.polynomials import POWER, Poly, Scalars, Word
from derive.checker.rules import Rewrites

Factors = tuple[Fraction, dict[Expr, int]]


def product(constant: Fraction | int, powers: dict[Expr, int]) -> Expr:
    return reduce(mul, (base**power for base, power in powers.items() if power), number(constant))


def inverse(scalars: Scalars) -> Scalars:
    return tuple((atom, -power) for atom, power in scalars)


class View:
    """One way of expanding: whole or in blocks, and with a fixed list of rewrites."""

    def __init__(self, split: bool, rewrites: Rewrites) -> None:
        self.split, self.rewrites = split, rewrites
        self.ring = Expander(split, {a.core: b.core for a, b in rewrites})
        self._factored: dict[frozenset, Factors] = {}

    def grid(self, e: Expr) -> Grid:
        self.ring.work = 0
        return self.ring.expand(e.core)

    def part(self, e: Expr, i: int, j: int) -> Expr:
        return block(e, i, j) if self.split and len(e.rows) * len(e.cols) > 1 else e

    def atom(self, atom: int) -> Expr:
        if atom < 0:
            return self.atom(-atom).T
        match self.ring.keys[atom]:
            case "ones", dim:
                return ones(dim)
            case "closed", word:
                return self.word(word)
            case "column", word:
                return diag(self.word(word))
            case "root", _:
                return self.ring.sources[atom]
            case "reciprocal", divisor:
                return 1 / self.expression(dict(divisor))
        kind, whole, i, j = self.ring.keys[atom]
        part = self.part(self.ring.sources[whole], i, j)
        return part if kind != "diagonal" else diag(part if part.cols == UNIT else part.T)

    def word(self, word: Word) -> Expr:
        return reduce(matmul, map(self.atom, word))

    def coefficient(self, constant: Fraction | int, scalars: Scalars) -> Expr:
        return product(constant, {self.atom(atom): power for atom, power in scalars})

    def expression(self, poly: Poly, shape: tuple[Dim, Dim] = (UNIT, UNIT)) -> Expr:
        terms = []
        for (scalars, word), c in sorted(poly.items()):
            term = self.coefficient(c, scalars)
            terms.append(
                term * self.word(word) if word else term if shape[0] == UNIT else term * eye(shape[0])
            )
        return Expr("plus", *terms) if terms else zeros(*shape)

    def factors(self, e: Expr) -> Factors:
        """The scalar `e` as a constant times integer powers of irreducible polynomials."""
        return self.factor(self.grid(e)[0][0])

    def factor(self, poly: Poly) -> Factors:
        if (key := frozenset(poly.items())) not in self._factored:
            numerator, multiplier = self.ring.numerator(poly)
            constant, powers = self._factor_polynomial(numerator)
            for atom, power in multiplier:
                times = power // POWER[self.ring.kind(atom)]
                divisor, inner = self.factor(dict(self.ring.keys[atom][1]))
                constant /= divisor**times
                powers.subtract({base: k * times for base, k in inner.items()})
            self._factored[key] = constant, {base: k for base, k in powers.items() if k}
        return self._factored[key]

    def _factor_polynomial(self, poly: Poly) -> tuple[Fraction, Counter[Expr]]:
        atoms = sorted({atom for scalars, _ in poly for atom, _ in scalars})
        if not atoms:
            return Fraction(sum(poly.values())), Counter()
        exponents = [[dict(scalars).get(atom, 0) for atom in atoms] for scalars, _ in poly]
        lowest = list(map(min, zip(*exponents, strict=True)))
        terms = {
            tuple(k - low for k, low in zip(row, lowest, strict=True)): flint.fmpq(c.numerator, c.denominator)
            for row, c in zip(exponents, poly.values(), strict=True)
        }
        constant, found = flint.fmpq_mpoly_ctx.get(("a", len(atoms)), "lex").from_dict(terms).factor()
        powers = Counter({self.atom(atom).core: low for atom, low in zip(atoms, lowest, strict=True)})
        for factor, power in found:
            irreducible: Poly = {
                (tuple((atom, int(k)) for atom, k in zip(atoms, row, strict=True) if k), ()): _fraction(c)
                for row, c in factor.to_dict().items()
            }
            powers[self.expression(irreducible).core] += int(power)
        return _fraction(constant), powers


def _fraction(value: flint.fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))
