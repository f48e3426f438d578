"""Cholesky's factorisation in long fixed-point numbers, which decides the aliasing rule as it goes.

Columns are scaled by powers of two to norms under a quarter. docs/error-analysis.md derives the bounds.
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from numeric.core.progress import with_progress
from numeric.solve.aliasing import allowance
from numeric.solve.long.limbs import (
    BITS,
    LARGEST_LIMB,
    MOST_TERMS,
    carried,
    subtract_products,
    times_integer,
    to_floats,
    to_integers,
)

PANEL = 48  # columns that one large matrix product brings up to date
SLACK = 2.0**-38  # covers the rounding of the floats in which the aliasing rule is weighed
SECOND_ORDER = 2.0**-42  # how far the factor may be from the exact one; the statistics inherit it

# For two arrays of slots, which broadcast, and a number of limbs: their products, as int64 limbs.
Products = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


class TooShort(Exception):
    """This many limbs cannot decide."""


class Remainder(NamedTuple):
    """A slot less its projection on the kept ones, with the bounds on its errors."""

    limbs: np.ndarray  # along axis 1: minus its coefficients over `headroom`, its pivot, any later products
    coefficients: np.ndarray
    errors: np.ndarray
    pivot: float
    pivot_error: float
    reach: float  # 1 and the magnitudes of the coefficients


class LongFactor:
    """Row r of `rows` belongs to the rth kept slot c. Past c it holds column c of L, where G = L Lᵀ.

    Up to c it holds row c of L⁻¹ over `headroom`, which is what the same elimination makes of an identity
    matrix. So one product gives a new slot's coefficients, its pivot and its column of L.
    """

    def __init__(self, products: Products, k: int, slots: int, limbs: int) -> None:
        assert k <= MOST_TERMS
        self.products, self.k, self.slots, self.limbs = products, k, slots, limbs
        self.headroom = 2.0 ** (BITS * ((limbs + 2) // 4))
        self.epsilon = (k + 4) * limbs * 2.0 ** (-BITS * limbs)  # bounds each entry of L Lᵀ - G
        self.rows = np.zeros((limbs, k, slots))
        self.kept: list[int] = []
        self.presumed: list[int] = []  # left out because they seem exactly dependent; still to be confirmed
        self.inverse = np.zeros((k, k))  # L⁻¹ in floats, by slot
        self.variances, self.amplification = np.zeros(k), 0.0

    def factorise(self, slots: range, squares: np.ndarray, tolerances: np.ndarray, most: int) -> None:
        """Keep each slot that is not aliased, up to a rank of `most`. `squares` is the scaled diagonal."""
        for slot, own in self._remainders(slots):
            sizes, errors = np.abs(own.coefficients), own.errors
            sizes[slot], errors[slot] = 1.0, 0.0
            least = allowance(tolerances, np.maximum(sizes - errors, 0.0), squares).sum() * (1 - SLACK)
            greatest = allowance(tolerances, sizes + errors, squares).sum() * (1 + SLACK)
            if own.pivot - own.pivot_error > greatest:
                self._keep(slot, own)
            elif squares[slot] and own.pivot + own.pivot_error > least:
                if own.pivot > own.pivot_error:
                    raise TooShort
                self.presumed.append(slot)
            if len(self.kept) == most:
                self.rows[:, :, slot + 1 : self.k] = 0.0
                return

    def responses(self) -> Iterator[tuple[int, Remainder]]:
        """Eliminate the kept slots from each response. Its pivot is in place k, and nothing follows."""
        k, rows = self.k, self.rows[:, : len(self.kept)]
        for first in with_progress(range(k, self.slots, PANEL), "Solving in long numbers"):
            panel, own = np.arange(first, min(first + PANEL, self.slots)), rows[:, :, first : first + PANEL]
            coefficients = np.zeros((self.limbs + 1, len(panel), k), np.int64)
            subtract_products(coefficients, own, rows[:, :, :k])
            explained = np.zeros((self.limbs + 1, len(panel), len(panel)), np.int64)
            subtract_products(explained, own, own)
            pivots = explained.diagonal(0, 1, 2).copy()
            pivots[:-1] += self.products(panel, panel, self.limbs)
            for place, slot in enumerate(panel.tolist()):
                limbs = np.column_stack((coefficients[:, place], pivots[:, place]))
                yield slot, self._remainder(k, carried(limbs))

    def _remainders(self, slots: range) -> Iterator[tuple[int, Remainder]]:
        """Eliminate from each slot the ones that have been kept by the time that it is asked for."""
        for first in with_progress(slots[::PANEL], "Solving in long numbers"):
            panel, done = range(first, min(first + PANEL, slots.stop)), len(self.kept)
            sums = np.zeros((self.limbs + 1, len(panel), self.slots), np.int64)
            later = np.arange(first, self.slots)
            sums[:-1, :, first:] = self.products(later[: len(panel), None], later, self.limbs)
            subtract_products(sums, self.rows[:, :done, first : panel.stop], self.rows[:, :done])
            for place, slot in enumerate(panel):
                own, recent = sums[:, place : place + 1], self.rows[:, done : len(self.kept)]
                own[:, :, first:slot] = 0  # these places now belong to L⁻¹
                subtract_products(own, recent[:, :, slot : slot + 1], recent)
                self.rows[:, : len(self.kept), slot] = 0.0
                yield slot, self._remainder(slot, carried(own[:, 0]))

    def _remainder(self, slot: int, limbs: np.ndarray) -> Remainder:
        floats, coefficients = to_floats(limbs), np.zeros(self.k)
        if np.abs(limbs[0]).max() > LARGEST_LIMB:
            raise TooShort
        coefficients[:slot] = -self.headroom * floats[:slot]
        reach = 1.0 + np.abs(coefficients).sum()
        spread = self.epsilon * np.sqrt(self.variances) * math.sqrt(self.amplification)
        errors = np.where(self.variances > 0, 2 * reach * (self.headroom * self.epsilon + spread), 0.0)
        return Remainder(limbs, coefficients, errors, floats[slot], 2 * self.epsilon * reach * reach, reach)

    def _keep(self, slot: int, own: Remainder) -> None:
        self.amplification += own.reach**2 / own.pivot
        inverse_error = self.headroom * self.epsilon * math.sqrt(self.amplification)
        if max(self.epsilon * self.amplification, inverse_error) > SECOND_ORDER:
            raise TooShort
        limbs, precision = own.limbs, self.limbs + 1
        root = math.isqrt(
            (1 << 3 * BITS * precision) // to_integers(limbs[:, slot : slot + 1])[0]
        )  # 1 / √pivot
        limbs[:, slot] = np.arange(1, precision + 1) * BITS == math.log2(self.headroom)  # 1 / headroom
        scaled = times_integer(limbs, root, precision, self.limbs)
        if scaled is None:
            raise TooShort
        self.rows[:, len(self.kept)] = scaled
        self.kept.append(slot)
        self.inverse[slot, :slot], self.inverse[slot, slot] = own.coefficients[:slot], -1.0
        self.inverse[slot] /= math.sqrt(own.pivot)
        self.variances += self.inverse[slot] ** 2
