"""What a solver may keep of its rows. Which value is which is guessed from numbers, and then proved."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations_with_replacement
from typing import NamedTuple

from derive.algebra import Expr, mean, number, ones, scalar, size, total
from derive.program.model import Model
from derive.reader.solvers.stages import Sample


class Role(NamedTuple):
    """Column 0 is all ones, then come the model's terms, and y is last. An origin is that of a raw column."""

    kind: str  # "sum" of products, "centred" sum of products, "mean", "origin" or "zero"; or see `Moments`
    j: int = 0
    k: int = 0


COUNT, ZERO = Role("sum"), Role("zero")


@dataclass(frozen=True)
class Moments:
    """With `is_shifted`, each raw column is measured from an origin. Proofs hold for any origin at all.

    With `weights` the sums are weighted, and the role "rows" is the count. `guesses` are any coefficients at
    all, and the role "residual" is the sum of a column times what those leave of y.
    """

    model: Model
    is_shifted: bool
    weights: Expr | None = None
    guesses: tuple[Expr, ...] = ()

    @property
    def width(self) -> int:
        """The number of raw columns: the predictors and y."""
        return (self.model.predictors or 1) + 1

    def scalars(self, name: str) -> list[Expr]:
        return [scalar(f"{name} {c}") for c in range(self.width)]

    def terms(self, xs: Sequence[Expr], origins: Sequence[Expr] = ()) -> list[Expr]:
        if origins and self.is_shifted:
            xs = [x - origin for x, origin in zip(xs, origins, strict=False)]
        return [x**power for x in xs for power in range(1, self.model.degree + 1)]

    def roles(self) -> Iterator[Role]:
        columns = range(not self.model.intercept, self.model.terms + 2)
        yield from (ZERO, COUNT)
        yield from (Role("origin", c) for c in range(self.width * self.is_shifted))
        yield from (Role("sum", j, k) for j, k in combinations_with_replacement(columns, 2) if k)
        yield from (Role("residual", j, columns[-1]) for j in columns[:-1] if self.guesses)
        if self.weights is not None:
            yield Role("rows")
        elif self.model.intercept:
            yield from (Role("mean", j) for j in columns[1:])
            yield from (Role("centred", j, k) for j, k in combinations_with_replacement(columns[1:], 2))

    def of_rows(self, roles: Iterable[Role], raw: Sequence[Expr], origins: Sequence[Expr]) -> list[Expr]:
        """The value of each role for these raw columns, which may be of any length."""
        y = raw[-1] - origins[-1] if self.is_shifted else raw[-1]
        columns = [ones(y.rows), *self.terms(raw[:-1], origins), y]

        def value(kind: str, j: int, k: int) -> Expr:
            a, b = columns[j], columns[k]
            if kind == "residual":
                b -= _add(guess * term for guess, term in zip(self.guesses, columns[1:], strict=False))
            if kind == "rows":
                return size(y.rows)
            if kind in ("sum", "residual"):
                if self.weights is not None:
                    return total(self.weights * a * b)
                return total(a * b) if j else total(b) if k else size(y.rows)
            if kind == "centred":
                return total((a - mean(a)) * (b - mean(b)))
            return mean(a) if kind == "mean" else origins[j] if kind == "origin" else number(0)

        return [value(*role) for role in roles]

    def identify(
        self, kept: Sequence[Expr], raw: Sequence[Expr], origins: Sequence[Expr]
    ) -> list[Role | None]:
        """Powers make some sums equal, such as Σx·x and Σ1·x². Those roles are handed out in order."""
        roles = list(self.roles())
        candidates = self.of_rows(roles, raw, origins)
        sample = Sample([*kept, *candidates])
        by_value: dict[Fraction | None, list[Role]] = {}
        for role, candidate in zip(roles, candidates, strict=True):
            by_value.setdefault(sample.number(candidate), []).append(role)
        found = (by_value.get(sample.number(value), [None]) for value in kept)
        return [matches.pop(0) if len(matches) > 1 else matches[0] for matches in found]

    # The same roles, written in the factors of the moments. Every Gram matrix G is LDLᵀ with D ≥ 0, and the
    # normal equations Gb = g always have a solution. In L, D and b each step of an elimination is a short
    # polynomial, where in the entries of G it would be a ratio of determinants.

    @cached_property
    def pivots(self) -> list[Expr]:
        return [scalar(f"pivot {j + 1}") for j in range(self.model.terms)]

    @cached_property
    def slopes(self) -> list[Expr]:
        return [scalar(f"slope {j + 1}") for j in range(self.model.terms)]

    def _gram(self, j: int, k: int) -> Expr:
        """With an intercept it is centred, and without one it is not."""
        if j > self.model.terms:
            return scalar("squares of y")
        if k > self.model.terms:
            return _add(self._gram(*sorted((j, i + 1))) * slope for i, slope in enumerate(self.slopes))

        def lower(row: int, col: int) -> Expr | int:
            return 1 if row == col else scalar(f"lower {row} {col}")

        return _add(lower(j, i) * self.pivots[i - 1] * lower(k, i) for i in range(1, j + 1))

    def factored(self, role: Role) -> Expr:
        kind, j, k = role
        n, first, second = size("n"), scalar(f"mean {j}"), scalar(f"mean {k}")
        if kind == "residual":
            sums = (self.factored(Role("sum", *sorted((j, i + 1)))) for i in range(self.model.terms))
            return self.factored(Role("sum", j, k)) - _add(map(operator.mul, self.guesses, sums))
        if kind not in ("sum", "centred"):
            return {
                "rows": scalar("rows"),
                "mean": first,
                "origin": scalar(f"origin {j}"),
                "zero": number(0),
            }[kind]
        if not j:
            return n * second if k else n
        is_uncentred = kind == "sum" and self.model.intercept
        return self._gram(j, k) + n * first * second if is_uncentred else self._gram(j, k)

    def fitted(self, xs: Sequence[Expr]) -> Expr:
        """The least-squares prediction at a point."""
        terms = self.terms(xs, self.scalars("origin"))
        if not self.model.intercept:
            return _add(slope * term for slope, term in zip(self.slopes, terms, strict=True))
        *means, level = (self.factored(Role("mean", j + 1)) for j in range(len(terms) + 1))
        if self.is_shifted:
            level += self.scalars("origin")[-1]
        return level + _add(b * (term - m) for b, term, m in zip(self.slopes, terms, means, strict=True))


def _add(terms: Iterable[Expr]) -> Expr:
    return Expr("plus", *terms)
