"""The sums of products of all columns, as exact rationals."""

from collections.abc import Iterable
from dataclasses import dataclass

from flint import fmpq, fmpq_mat


@dataclass(frozen=True)
class ExactMoments:
    """Row r holds slot r's products with the slots before min(r, k), then its square.

    Products are weighted, and taken of the values as stored: times in seconds, and nothing shifted.
    """

    count: int  # the rows that count
    k: int
    rows: list[list[fmpq]]

    def __add__(self, other: "ExactMoments") -> "ExactMoments":
        """The moments of both sets of rows."""
        rows = [
            [a + b for a, b in zip(*pair, strict=True)] for pair in zip(self.rows, other.rows, strict=True)
        ]
        return ExactMoments(self.count + other.count, self.k, rows)

    def product(self, a: int, b: int) -> fmpq:
        return self.rows[a][-1] if a == b else self.rows[max(a, b)][min(a, b)]

    def total_squares(self, slot: int, centred: bool) -> fmpq:
        mean_part = self.product(slot, 0) ** 2 / self.product(0, 0) if centred and self.count else 0
        return self.product(slot, slot) - mean_part

    def matrix(self, left: Iterable[int], right: Iterable[int]) -> fmpq_mat:
        left, right = list(left), list(right)
        return fmpq_mat(len(left), len(right), [self.product(a, b) for a in left for b in right])
