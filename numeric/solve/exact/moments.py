"""The sums of products of all columns, as exact rationals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat, fmpz_mat

from numeric.solve.exact.rounding import rational


def row_start(k: int, slot: Any) -> Any:
    """Where a slot's entries begin: its products with the slots before min(slot, k), then its square."""
    before = np.minimum(slot, k) if isinstance(slot, np.ndarray) else min(slot, k)
    return before * (before + 1) // 2 + (slot - before) * (k + 1)


def entry_slots(k: int, slots: int) -> tuple[np.ndarray, np.ndarray]:
    """The two slots of each entry, in order."""
    every = np.arange(slots)
    rows, columns = np.nonzero(every[:, None] >= every[: k + 1])
    return rows, np.where(columns == k, rows, columns)


@dataclass(frozen=True, eq=False)
class ExactMoments:
    """Products are weighted, and taken of the values as stored: times in seconds, and nothing shifted.

    They share a denominator, since reducing millions of fractions would take longer than solving with them.
    """

    count: int  # the rows that count
    k: int
    numerators: np.ndarray  # Python integers, in the order of `entry_slots`
    denominator: int

    @classmethod
    def of(cls, count: int, k: int, entries: Sequence[fmpq]) -> "ExactMoments":
        denominator = math.lcm(*{int(entry.q) for entry in entries})
        return cls(
            count, k, np.array([int((entry * denominator).p) for entry in entries], object), denominator
        )

    @property
    def slots(self) -> int:
        return self.k + (len(self.numerators) - row_start(self.k, self.k)) // (self.k + 1)

    @property
    def rows(self) -> list[list[fmpq]]:
        """The entries of each slot."""
        return [[self.product(r, c) for c in (*range(min(r, self.k)), r)] for r in range(self.slots)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ExactMoments) and (self.count, self.rows) == (other.count, other.rows)

    def __add__(self, other: "ExactMoments") -> "ExactMoments":
        """The moments of both sets of rows."""
        common = math.lcm(self.denominator, other.denominator)
        left, right = (own.numerators * (common // own.denominator) for own in (self, other))
        return ExactMoments(self.count + other.count, self.k, left + right, common)

    def integers(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The numerators of the products of these slots, which broadcast. Two responses have no product."""
        return self.numerators[self._places(a, b)]

    def _places(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return row_start(self.k, np.maximum(a, b)) + np.minimum(np.minimum(a, b), self.k)

    def product(self, a: int, b: int) -> fmpq:
        return fmpq(self.numerators[row_start(self.k, max(a, b)) + min(a, b, self.k)], self.denominator)

    def total_squares(self, slot: int, centred: bool) -> fmpq:
        mean_part = self.product(slot, 0) ** 2 / self.product(0, 0) if centred and self.count else 0
        return self.product(slot, slot) - mean_part

    def matrix(self, left: Sequence[int], right: Sequence[int]) -> fmpq_mat:
        entries = self.integers(np.array(left, int)[:, None], np.array(right, int))
        return fmpq_mat(fmpz_mat(len(left), len(right), entries.ravel().tolist())) / self.denominator

    def reordered(self, slots: Sequence[int]) -> "ExactMoments":
        """The same with these slots in this order."""
        rows, columns = (np.take(slots, own) for own in entry_slots(self.k, len(slots)))
        return replace(self, numerators=self.integers(rows, columns))

    def with_ridge(self, ridge: float) -> "ExactMoments":
        """The same with `ridge` added to the square of each predictor."""
        if not ridge:
            return self
        top, bottom = ridge.as_integer_ratio()
        penalty, predictors = np.zeros(len(self.numerators), object), np.arange(1, self.k)
        penalty[self._places(predictors, predictors)] = top
        return self + ExactMoments(0, self.k, penalty, bottom)


def moments_of_rows(rows: list[tuple[Any, list[Any]]], k: int, degree: int) -> ExactMoments:
    """From the weight of each row, and its x and y, as Python's fractions."""
    plain: list[Any] = []
    weighted: list[Any] = []
    for weight, row in rows:
        *x, y = map(rational, row)
        plain += (own := [fmpq(1), *(value**power for value in x for power in range(1, degree + 1)), y])
        weighted += own if weight == 1 else [rational(weight) * value for value in own]
    gram = fmpq_mat(len(rows), k + 1, weighted).transpose() * fmpq_mat(len(rows), k + 1, plain)
    return ExactMoments.of(len(rows), k, [gram[r, c] for r in range(k + 1) for c in range(r + 1)])
