"""Least squares in exact rational arithmetic. It shares no code with the solver that it judges."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property
from operator import mul
from typing import Any

import numpy as np

from numeric.testing.rationals import Column, read_columns, rounded, rounded_sqrt


def exact_fit(
    x: Any,
    y: Any,
    *,
    intercept: bool = True,
    degree: int = 1,
    weights: Any = None,
    ridge: float = 0.0,
    missing: str = "raise",
) -> "ExactFit":
    """What `numeric.fit` must return for one dataset: `x` is (n,) or (n, p), and `y` is (n,)."""
    predictors = read_columns(x)
    (response,) = read_columns(y)
    rows = len(response.numerators)
    (weight,) = [Column([1] * rows)] if weights is None else read_columns(weights)
    inputs = [*predictors, response, weight]
    if any(len(column.numerators) != rows for column in inputs):
        raise ValueError("x, y and weights must have the same number of rows")
    if ridge < 0 or min(weight.numerators, default=0) < 0:
        raise ValueError("weights and ridge must not be negative")
    gaps = frozenset().union(*(column.missing for column in inputs))
    if gaps and missing != "drop":
        raise ValueError(f"row {min(gaps)} has a missing value; pass missing='drop' to leave such rows out")
    kept = [0 if row in gaps else value for row, value in enumerate(weight.numerators)]
    return ExactFit(predictors, response, Column(kept, weight.denominator), intercept, degree, ridge)


class ExactFit:
    """The exact solution. An `exact_` attribute holds Fractions, with None for what is undefined.

    The attribute of the same name without the prefix is rounded once to float64, with NaN for None.
    """

    def __init__(
        self,
        predictors: list[Column],
        response: Column,
        weight: Column,
        intercept: bool,
        degree: int,
        ridge: float,
    ) -> None:
        self._intercept, self._degree, self._ridge = intercept, degree, Fraction(float(ridge))
        self._response, self._weight = response, weight
        design = self._design(predictors, len(response.numerators))
        self._units = [column.denominator for column in design]
        self._gram = _gram([column.numerators for column in (*design, response)], weight.numerators)
        self._swept = _Sweep(self._penalised_gram())
        self.n = sum(value > 0 for value in weight.numerators)
        kept = [j for j in range(len(design)) if self.n and self._keep(j, design)]
        self.rank = len(kept)
        self.aliased = np.array([j not in kept for j in range(len(design))], dtype=bool)
        self._solution = self._coefficients(-1, response.denominator)
        self.exact_params = [value if j in kept else None for j, value in enumerate(self._solution)]
        self.params = _round_all(self.exact_params)

    def _design(self, predictors: list[Column], rows: int) -> list[Column]:
        if self._degree > 1:
            if len(predictors) != 1:
                raise ValueError("a degree above 1 needs exactly one predictor")
            predictors = [predictors[0].power(k) for k in range(1, self._degree + 1)]
        return [Column([1] * rows), *predictors] if self._intercept else predictors

    def _penalised_gram(self) -> list[list[int]]:
        gram = [[entry * self._ridge.denominator for entry in row] for row in self._gram]
        for j in range(self._intercept, len(self._units)):
            gram[j][j] += self._ridge.numerator * self._weight.denominator * self._units[j] ** 2
        return gram

    def _keep(self, j: int, design: list[Column]) -> bool:
        """Bring column j into the fit, unless it is a combination of the kept ones up to rounding."""
        swept, determinant = self._swept.matrix, self._swept.determinant
        noise = Fraction(0)
        if not self._ridge:
            # Both sides of the rule are multiplied by the squared determinant.
            terms = [(j, determinant), *((k, swept[k][j]) for k in self._swept.pivots)]
            noise += sum(design[k].roundoff ** 2 * (c * c * self._gram[k][k]) for k, c in terms)
        if swept[j][j] * determinant <= 16 * noise:
            return False
        self._swept.pivot(j)
        return True

    def _coefficients(self, j: int, unit: int) -> list[Fraction]:
        """The projection of column j on the kept columns, with 0 for each aliased one."""
        return [
            Fraction(0) if aliased else self._swept.entry(k, j) * self._units[k] / unit
            for k, aliased in enumerate(self.aliased)
        ]

    @cached_property
    def exact_rss(self) -> Fraction:
        """The weighted sum of squared residuals, without the ridge penalty."""
        scale = self._ridge.denominator * self._weight.denominator * self._response.denominator**2
        penalty = self._ridge * sum(value**2 for value in self._solution[self._intercept :])
        return self._swept.entry(-1, -1) / scale - penalty

    @cached_property
    def exact_r2(self) -> Fraction | None:
        total = Fraction(self._gram[-1][-1])
        if self._intercept and self.n:
            total -= Fraction(self._gram[0][-1] ** 2, self._gram[0][0])
        total /= self._weight.denominator * self._response.denominator**2
        return 1 - self.exact_rss / total if total else None

    @cached_property
    def exact_cov(self) -> list[list[Fraction | None]]:
        size = len(self._units)
        cov: list[list[Fraction | None]] = [[None] * size for _ in range(size)]
        if self.n > self.rank and not self._ridge:
            variance = self.exact_rss * self._weight.denominator / (self.n - self.rank)
            for i in self._swept.pivots:
                for j in self._swept.pivots:
                    cov[i][j] = -variance * self._swept.entry(i, j) * self._units[i] * self._units[j]
        return cov

    @cached_property
    def exact_min_norm(self) -> list[Fraction]:
        """The shortest solution, intercept included, with each aliased column taken as its projection."""
        orthogonal: list[list[Fraction]] = []
        for j in np.flatnonzero(self.aliased).tolist():
            null_vector = self._coefficients(j, self._units[j])
            null_vector[j] = Fraction(-1)
            orthogonal.append(_reject(null_vector, orthogonal))
        return _reject(self._solution, orthogonal)

    def exact_predict(self, x: Any) -> list[Fraction]:
        predictors = read_columns(x)
        if any(column.missing for column in predictors):
            raise ValueError("x has a missing value, so it has no exact prediction")
        design = self._design(predictors, len(x))
        factors = [value / column.denominator for value, column in zip(self._solution, design, strict=True)]
        return [_dot(factors, row) for row in zip(*(column.numerators for column in design), strict=True)]

    def exact_residuals(self, x: Any, y: Any) -> list[Fraction]:
        (response,) = read_columns(y)
        if response.missing:
            raise ValueError("y has a missing value, so it has no exact residual")
        return [a - b for a, b in zip(response.fractions(), self.exact_predict(x), strict=True)]

    @property
    def rss(self) -> float:
        return rounded(self.exact_rss if self.n else None)

    @property
    def r2(self) -> float:
        return rounded(self.exact_r2)

    @property
    def cov(self) -> np.ndarray:
        return np.array([_round_all(row) for row in self.exact_cov])

    @property
    def stderr(self) -> np.ndarray:
        return np.array([rounded_sqrt(row[j]) for j, row in enumerate(self.exact_cov)])

    @property
    def min_norm(self) -> np.ndarray:
        return _round_all(self.exact_min_norm)

    def predict(self, x: Any) -> np.ndarray:
        return _round_all(self.exact_predict(x))

    def residuals(self, x: Any, y: Any) -> np.ndarray:
        return _round_all(self.exact_residuals(x, y))


class _Sweep:
    """The sweep operator on a symmetric matrix, kept in integers over one common determinant.

    With pivots K, block (K, K) is minus the inverse, (K, j) holds the coefficients of column j on the
    columns K, and (j, j) is its squared residual.
    """

    def __init__(self, matrix: list[list[int]]) -> None:
        self.matrix = matrix
        self.determinant = 1
        self.pivots: list[int] = []

    def pivot(self, k: int) -> None:
        matrix, row = self.matrix, self.matrix[k]
        others = [i for i in range(len(row)) if i != k]
        for position, i in enumerate(others):
            for j in others[position:]:
                matrix[i][j] = matrix[j][i] = (matrix[i][j] * row[k] - row[i] * row[j]) // self.determinant
        self.determinant, row[k] = row[k], -self.determinant
        self.pivots.append(k)

    def entry(self, i: int, j: int) -> Fraction:
        return Fraction(self.matrix[i][j], self.determinant)


def _gram(columns: list[list[int]], weights: list[int]) -> list[list[int]]:
    gram = [[0] * len(columns) for _ in columns]
    for i, column in enumerate(columns):
        weighted = list(map(mul, weights, column))
        for j in range(i + 1):
            gram[i][j] = gram[j][i] = sum(map(mul, weighted, columns[j]))
    return gram


def _dot(a: Sequence[Fraction], b: Sequence[Fraction | int]) -> Fraction:
    return sum(map(mul, a, b), Fraction(0))


def _reject(vector: list[Fraction], orthogonal: list[list[Fraction]]) -> list[Fraction]:
    """What is left of `vector` after its projections on mutually orthogonal directions are removed."""
    for direction in orthogonal:
        share = _dot(vector, direction) / _dot(direction, direction)
        vector = [a - share * b for a, b in zip(vector, direction, strict=True)]
    return vector


def _round_all(values: Iterable[Fraction | None]) -> np.ndarray:
    return np.array([rounded(value) for value in values], dtype=np.float64)
