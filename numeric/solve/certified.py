"""Solve a wide, well-conditioned fit with LAPACK's Cholesky factor, and certify the result by its residual.

The factor is trusted with one thing only: a lower bound on the smallest eigenvalue of the scaled Gram matrix.
Arrays of responses are (responses, k). docs/error-analysis.md derives the bounds.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from numeric.core.arithmetic import UNIT, Pair
from numeric.core.layout import DECIDED, NOISE, REFINE, ROW_EXTRAS, SHIFT, SPREAD, Record
from numeric.core.model import Model
from numeric.generated.steps import eliminate, merge, product, quotient
from numeric.solve.aliasing import allowance
from numeric.solve.bounds import ACCURACY, STEP_ERROR, is_in_range, rounds_to_high

ROUNDS = 5


class MomentRows(NamedTuple):
    """Some slots' rows of the moments, each field with one entry per slot."""

    products: Pair  # with the slots before k
    square: Pair
    shift: Pair
    sum_error: np.ndarray
    peak: np.ndarray
    noise: np.ndarray

    @classmethod
    def of(cls, moments: np.ndarray, k: int, slots: slice) -> "MomentRows":
        rows = moments[0, 2:].reshape(-1, k + ROW_EXTRAS, 2)
        own, places = np.moveaxis(rows[slots], -1, 0), np.arange(len(rows))[slots]
        (high, low), squares = own, rows[places, np.minimum(places, k)].T
        products, shift = (high[:, :k], low[:, :k]), (high[:, k + SHIFT], low[:, k + SHIFT])
        return cls(products, tuple(squares), shift, *own[:, :, k + SPREAD], high[:, k + NOISE])  # type: ignore[call-arg]


class Fits(NamedTuple):
    params: Pair  # for the columns as given
    errors: np.ndarray
    rss: Pair
    rss_error: np.ndarray


def _dot(a: Pair, b: Pair) -> Pair:
    """The sum of the products along the last axis, added in a tree."""
    high, low = product(a, b)
    while (count := high.shape[-1]) > 1:
        high, low = (np.pad(part, ((0, 0), (0, count % 2))) for part in (high, low))
        high, low = merge((high[:, ::2], low[:, ::2]), (high[:, 1::2], low[:, 1::2]))
    return high[:, 0], low[:, 0]


def subtract(a: Pair, b: Pair) -> Pair:
    return merge(a, (-b[0], -b[1]))


class CertifiedFactor:
    """`floor` is a lower bound on the smallest eigenvalue, or 0 if this method cannot serve the design."""

    def __init__(self, moments: np.ndarray, model: Model, tolerances: np.ndarray) -> None:
        k = len(tolerances)
        self.model, self.columns = model, (columns := MomentRows.of(moments, k, np.s_[:k]))
        self.epsilon = moments[0, 1] + (k + 8) * STEP_ERROR
        self.ridges = np.where(np.arange(k) > 0, model.ridge, 0.0)
        self.norms = np.sqrt(columns.square[0] + self.ridges)
        self.kept = (self.norms > 0) & (model.intercept | (np.arange(k) > 0))
        self.scales, self.floor = np.where(self.kept, 1 / self.norms, 0.0), 0.0
        # A count of NaN is the only trace of a bad value in a row that was weighted or dropped.
        if not (moments[0, 0] > 0 and is_in_range(self.norms, columns.peak).all()):
            return
        gram = columns.products[0] * self.scales[:, None]
        gram *= self.scales
        np.fill_diagonal(gram, 1.0)
        # LAPACK reads by columns, so to it the lower triangle is the upper one.
        self.factor, failed = lapack.dpotrf(gram.T, clean=False)
        floor = 0.0 if failed else self._eigenvalue_floor(gram)
        as_given = self.norms + np.abs(columns.shift[0]) * self.norms[0]
        unaliased = allowance(tolerances, as_given * self.scales, 1.0).max() < 0.99 * floor
        if unaliased and self.epsilon * k * k <= ACCURACY * floor:  # then statistics can wait until asked for
            self.floor = floor

    def _eigenvalue_floor(self, gram: np.ndarray) -> float:
        """If the matrix less a multiple of the identity has a Cholesky factor, that multiple is a floor."""
        k = len(gram)
        vector = np.random.default_rng(0).standard_normal(k)
        for _ in range(6):
            vector = lapack.dpotrs(self.factor, vector / np.linalg.norm(vector))[0]
        shift, rounding = 0.5 / np.linalg.norm(vector), 4 * k * (k + 8) * UNIT
        np.fill_diagonal(gram, 1.0 - shift)
        if not shift > 2 * rounding or lapack.dpotrf(gram.T, clean=False, overwrite_a=True)[1]:
            return 0.0
        return shift - rounding

    def solve(
        self, responses: MomentRows, subtract_gram: Callable[[Pair, Pair], Pair], prior: Pair | None
    ) -> Fits:
        """Refine as far as the moments allow. With `prior`, the responses are residuals from that curve."""
        k, ridges = len(self.norms), (self.ridges, 0.0)
        targets, square, peak = responses.products, responses.square, responses.peak
        if prior is not None and self.model.ridge:  # the penalty's own rows have residuals too
            targets = eliminate(targets, prior, ridges)
            square = merge(square, _dot(prior, product(prior, ridges)))
            peak = peak + prior[0][:, 1:].any(
                axis=1
            )  # so that a square that underflows is not taken for zero
        size, zeros = np.sqrt(square[0]), np.zeros_like(targets[0])
        relative = self.epsilon + np.where(
            responses.noise > 0, 2 * responses.noise * self.norms[0] / size, 0.0
        )
        solution, gradient = (zeros, zeros), targets
        for done in range(1, ROUNDS + 1):
            step = lapack.dpotrs(self.factor, (gradient[0] * self.scales).T)[0].T * self.scales
            solution = merge(solution, (step, zeros))
            gradient = eliminate(subtract_gram(solution, targets), solution, ridges)
            reach = size + np.abs(solution[0]) @ self.norms
            left, hidden = np.linalg.norm(gradient[0] * self.scales, axis=1), k**0.5 * relative * reach
            # The intercept of centred data is tiny, and has to be right to far less than the others.
            if (
                done > 1
                and (left <= hidden / 4).all()
                and (done > 2 or self._level_is_clear(solution, hidden))
            ):
                break
        distance = 1.01 * (left + hidden) / self.floor
        sound = is_in_range(size, peak) & (relative <= ACCURACY)
        errors = np.where(sound, distance, np.inf)[:, None] * np.where(
            self.columns.peak > 0, self.scales, 0.0
        )
        penalised = subtract(square, _dot(solution, merge(targets, gradient)))
        rss_error = 4 * relative * reach**2 + distance**2 * self.floor

        params = solution
        if self.model.intercept:
            params = self._unshifted(responses, solution, gradient[0][:, 0], errors)
        if prior is not None:
            params = merge(params, prior)
            errors += STEP_ERROR * np.abs(prior[0]) * (reach > 0)[:, None]
        rss = subtract(penalised, _dot(params, product(params, ridges))) if self.model.ridge else penalised
        rss_error += (errors * (2 * np.abs(params[0]) + errors)) @ self.ridges
        return Fits(params, errors, rss, rss_error)

    def _level_is_clear(self, solution: Pair, hidden: np.ndarray) -> bool:
        level = np.abs(solution[0][:, 0]) * self.norms[0]
        return not self.model.intercept or bool((level * self.floor >= 2.0**60 * hidden).all())

    def _unshifted(
        self, responses: MomentRows, solution: Pair, imbalance: np.ndarray, errors: np.ndarray
    ) -> Pair:
        """Undo the shifts. The first normal equation bounds the intercept, as its sums are nearly exact."""
        columns, sizes, weight = self.columns, np.abs(solution[0]), self.columns.square[0][0]
        sums, shifts = np.abs(columns.products[0][:, 0]), np.abs(columns.shift[0])
        own = np.abs(imbalance) + responses.sum_error + sizes @ columns.sum_error + errors[:, 1:] @ sums[1:]
        own += self.epsilon * (np.abs(responses.products[0][:, 0]) + sizes @ sums)
        moved = errors[:, 1:] @ shifts[1:] + 16 * STEP_ERROR * (sizes @ shifts + np.abs(responses.shift[0]))
        errors[:, 0] = 1.01 * (own / weight + responses.noise + moved)
        level = merge(
            (solution[0][:, 0], solution[1][:, 0]), subtract(responses.shift, _dot(solution, columns.shift))
        )
        high, low = (
            np.column_stack((first, rest[:, 1:])) for first, rest in zip(level, solution, strict=True)
        )
        return high, low

    def total_squares(self, responses: MomentRows) -> tuple[Pair, np.ndarray]:
        """What R² compares the RSS with, and a bound on its error."""
        total, sums = responses.square, (responses.products[0][:, 0], responses.products[1][:, 0])
        if self.model.intercept:
            total = eliminate(
                total, sums, quotient(sums, (self.columns.square[0][0], self.columns.square[1][0]))
            )
        return total, 8 * self.epsilon * responses.square[0]

    def write(self, fits: Fits, totals: tuple[Pair, np.ndarray], count: float, own: Record) -> None:
        """Fill in all of the records but their standard errors."""
        (high, low), errors, k = fits.params, 2 * fits.errors, len(self.kept)
        decided = rounds_to_high(fits.params, errors).all(axis=1)
        saturated = self.kept.sum() == count and not self.model.ridge
        rss = (0 * fits.rss[0],) * 2 if saturated else fits.rss
        explained, rss_error = subtract(totals[0], rss)[0], 0.0 if saturated else fits.rss_error
        if self.model.statistics:
            decided &= (rss_error <= ACCURACY * rss[0]) & (rss_error + totals[1] <= ACCURACY * explained)
        own.status[:], own.rss[:], own.r2[:] = (
            np.where(decided, DECIDED, REFINE),
            rss[0],
            explained / totals[0][0],
        )
        own.params[:] = np.where(self.kept, high + 0.0, np.nan)
        # An undecided curve is the start of a refinement: the simplest one within the error.
        settled, needs_low = decided[:, None], (self.columns.shift[0] != 0) | (np.arange(k) == 0)
        own.curve[:, :k] = np.where(settled | (np.abs(high) > errors), high, 0.0)
        own.curve[:, k:] = np.where(settled | (needs_low & (np.abs(low) > errors)), low, 0.0)
