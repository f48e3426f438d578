"""Evaluates expressions on a dataset in rational arithmetic, independently of the checker's expansion."""

import random
from collections.abc import Iterable, Mapping
from fractions import Fraction
from functools import reduce
from math import isqrt
from typing import Any

import numpy as np

from derive.algebra import Dim, Expr, Fact, symbols, walk

Array = np.ndarray
Dataset = Mapping[Expr, Any]
DIGITS = 120  # kept of an irrational number
NEGLIGIBLE = Fraction(1, 10**60)


class Undefined(ArithmeticError):
    """An operation has no value on this dataset: a zero divisor, a singular matrix, a negative radicand."""


class Evaluator:
    """`data` maps each symbol to a number, a list or a list of rows. Results are 2-D arrays of Fractions.

    They are exact while `exact` is true. After an irrational root or singular value they carry about
    100 digits, and anything under 1e-60 counts as zero.
    """

    def __init__(self, data: Dataset, sizes: Mapping[str, int] | None = None) -> None:
        self.exact = True
        self.sizes: dict[int | str, int] = {1: 1}
        self.sizes.update((sizes or {}).items())
        self._values = {symbol: _as_array(value) for symbol, value in data.items()}
        for symbol, value in self._values.items():
            for parts, length in zip(symbol.shape, value.shape, strict=True):
                if len(unknown := [part for part in parts if part not in self.sizes]) == 1:
                    self.sizes[unknown[0]] = length - sum(self.sizes.get(part, 0) for part in parts)
        for symbol, value in self._values.items():
            if value.shape != (self.length(symbol.rows), self.length(symbol.cols)):
                raise ValueError(f"the value of {symbol.data[0]} has the wrong shape {value.shape}")

    def __call__(self, e: Expr) -> Array:
        for node in walk(e.core, skip=self._values.__contains__):
            self._values[node] = self._apply(node, *(self._values[arg] for arg in node.args))
        return self._values[e.core]

    def holds(self, fact: Fact) -> bool:
        """Whether the fact's term has a value and the fact is true of it."""
        try:
            value = self(fact.term)
        except Undefined:
            return False
        if fact.kind == "independent":
            return len(self.echelon(value)[1]) == value.shape[1]
        if fact.kind == "nonnegative":
            return all(entry > 0 or self.is_zero(entry) for entry in value.flat)
        return self._is_definite(value) if fact.kind == "definite" else all(map(self.is_zero, value.flat))

    def _is_definite(self, a: Array) -> bool:
        """Every pivot is positive. Unlike Cholesky's, they need no roots."""
        if a.shape != a.T.shape or not all(map(self.is_zero, (a - a.T).flat)):
            return False
        while len(a):
            if a[0, 0] < 0 or self.is_zero(a[0, 0]):
                return False
            a = a[1:, 1:] - np.outer(a[1:, 0], a[0, 1:]) / a[0, 0]
        return True

    def is_zero(self, value: Fraction) -> bool:
        return value == 0 if self.exact else abs(value) < NEGLIGIBLE

    def length(self, parts: Dim) -> int:
        return sum(self.sizes[part] for part in parts)

    def _apply(self, e: Expr, *args: Array) -> Array:
        match e.op, args:
            case "symbol", ():
                raise ValueError(f"the dataset has no value for {e.data[0]}")
            case "number", ():
                return _as_array(e.data)
            case "ones", ():
                return _as_array([1] * self.length(e.rows))
            case "plus", _:
                return reduce(np.add, args)
            case "scale" | "hadamard", (a, b):
                return a * b
            case "matmul", (a, b):
                return a @ b
            case "transpose", (a,):
                return a.T
            case "diag", (a,):
                return _as_array(np.diag(a[:, 0]))
            case "vstack", _:
                return np.vstack(args)
            case "block", (a,):
                top, bottom = (self.length(e.args[0].rows[:end]) for end in e.data[:2])
                left, right = (self.length(e.args[0].cols[:end]) for end in e.data[2:])
                return a[top:bottom, left:right]
            case "reciprocal", (a,):
                if any(map(self.is_zero, a.flat)):
                    raise Undefined("division by zero")
                return 1 / a
            case "sqrt", (a,):
                return _as_array([self._sqrt(entry) for entry in a.flat])
            case "triu", (a,):
                return _as_array(np.triu(a))
            case "inv", (a,):
                return self._inverse(a)
            case "pinv", (a,):
                return self._pseudo_inverse(a)
            case "cholesky", (a,):
                return self._cholesky(a)
            case "qr_r" | "qr_q", (a,):
                r = self._cholesky(a.T @ a).T
                return r if e.op == "qr_r" else a @ self._inverse(r)
        return self._svd(*args)[("svd_u", "svd_s", "svd_v").index(e.op)]

    def _sqrt(self, value: Fraction) -> Fraction:
        if self.is_zero(value):
            return Fraction(0)
        if value < 0:
            raise Undefined("square root of a negative number")
        product = value.numerator * value.denominator
        if isqrt(product) ** 2 == product:
            return Fraction(isqrt(product), value.denominator)
        self.exact = False
        return Fraction(isqrt(int(value * 100**DIGITS)), 10**DIGITS)

    def echelon(self, a: Array) -> tuple[Array, list[int]]:
        """The nonzero rows of the reduced row echelon form, and the pivot columns."""
        a = a.copy()
        pivots: list[int] = []
        for j in range(a.shape[1]):
            top = len(pivots)
            if rows := [i for i in range(top, len(a)) if not self.is_zero(a[i, j])]:
                pivot_row = a[rows[0]] / a[rows[0], j]
                a[rows[0]] = a[top]
                a = a - np.outer(a[:, j], pivot_row)
                a[top] = pivot_row
                pivots.append(j)
        return a[: len(pivots)], pivots

    def _inverse(self, a: Array) -> Array:
        reduced, pivots = self.echelon(np.hstack([a, _as_array(np.eye(len(a), dtype=int))]))
        if pivots != list(range(len(a))):
            raise Undefined("the matrix is singular")
        return reduced[:, len(a) :]

    def _pseudo_inverse(self, a: Array) -> Array:
        rows, pivots = self.echelon(a)
        if not pivots:
            return a.T
        basis = a[:, pivots]
        return rows.T @ self._inverse(basis.T @ a @ rows.T) @ basis.T

    def _cholesky(self, a: Array) -> Array:
        if not all(map(self.is_zero, (a - a.T).flat)):
            raise Undefined("the matrix is not symmetric")
        lower = a * 0
        for j in range(len(a)):
            rest = a[j:, j] - lower[j:] @ lower[j]
            if rest[0] < 0 or self.is_zero(rest[0]):
                raise Undefined("the matrix is not positive definite")
            lower[j:, j] = rest / self._sqrt(rest[0])
        return lower

    def _svd(self, a: Array) -> tuple[Array, Array, Array]:
        import mpmath

        gram = a.T @ a
        self._inverse(gram)
        with mpmath.workdps(DIGITS):
            entries = [[mpmath.mpf(g.numerator) / g.denominator for g in row] for row in gram]
            precise = _as_array(
                [list(map(str, row)) for row in mpmath.eigsy(mpmath.matrix(entries))[1].tolist()]
            )
        # Small rational singular vectors are recognised, so that a worked example can be exact.
        v = _as_array([[entry.limit_denominator(1000) for entry in row] for row in precise])
        squares = v.T @ gram @ v
        if (v.T @ v != np.eye(len(v))).any() or np.triu(squares, 1).any():
            v, squares, self.exact = precise, precise.T @ gram @ precise, False
        v, s = v[:, ::-1], _as_array([self._sqrt(square) for square in np.diag(squares)[::-1]])
        return a @ v / s.T, s, v


def _as_array(value: Any) -> Array:
    entries = np.array(value, dtype=object)
    return np.frompyfunc(Fraction, 1, 1)(entries if entries.ndim == 2 else entries.reshape(-1, 1))


def random_dataset(terms: Iterable[Expr], seed: int, rows: int = 6, cols: int = 2) -> Evaluator:
    """Small integers for every symbol. A size that counts a symbol's columns is `cols`; others are `rows`."""
    terms, generator = list(terms), random.Random(seed)
    unknowns = symbols(*terms)
    names = {
        part for e in walk(*(t.core for t in terms)) for part in e.rows + e.cols if isinstance(part, str)
    }
    sizes = {name: cols if any(name in symbol.cols for symbol in unknowns) else rows for name in names}
    length = Evaluator({}, sizes).length
    low = -9 if seed % 2 else 1
    data = {
        e: [[generator.randint(low, 9) for _ in range(length(e.cols))] for _ in range(length(e.rows))]
        for e in unknowns
    }
    return Evaluator(data, sizes)
