"""Solve a wide, well-conditioned fit with LAPACK's Cholesky factor, and certify the result by its residual.

Only the factor's backward error is trusted. It gives a lower bound on the scaled matrix's least eigenvalue.
Arrays of responses are (responses, k). docs/error-analysis.md derives the bounds.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from numeric.core.arithmetic import UNIT, Pair
from numeric.core.layout import DECIDED, NOISE, REFINE, SHIFT, SPREAD, Record, moment_rows
from numeric.core.model import Model
from numeric.generated.steps import eliminate, merge, product, quotient
from numeric.solve.aliasing import allowance
from numeric.solve.bounds import ACCURACY, STEP_ERROR, is_in_range, rounds_to_high

ROUNDS = 5
SUSPECT_PIVOT = 2.0**-20  # of the scaled matrix; a column with a smaller pivot is tried as aliased
CONTRACTION = 2.0**-16  # how much of an error may be left by a step of refinement against the rows


class MomentRows(NamedTuple):
    """Some slots' rows of the moments, each field with one entry per slot."""

    products: Pair  # with the slots before k
    square: Pair
    shift: Pair
    sum_error: np.ndarray
    peak: np.ndarray
    noise: np.ndarray
    epsilon: float  # the relative error of the products

    @classmethod
    def of(cls, moments: np.ndarray, k: int, slots: slice | np.ndarray) -> "MomentRows":
        rows = moment_rows(moments, k)
        own, places = np.moveaxis(rows[slots], -1, 0), np.arange(len(rows))[slots]
        (high, low), squares = own, rows[places, np.minimum(places, k)].T
        products, shift = (high[:, :k], low[:, :k]), (high[:, k + SHIFT], low[:, k + SHIFT])
        sum_error, peak = own[:, :, k + SPREAD]
        return cls(products, tuple(squares), shift, sum_error, peak, high[:, k + NOISE], moments[0, 1])

    @property
    def sums(self) -> Pair:
        return self.products[0][:, 0], self.products[1][:, 0]


class Prior(NamedTuple):
    """For a fit of residuals: the curves that were subtracted, and the responses before that."""

    curve: Pair
    responses: MomentRows


class Fits(NamedTuple):
    params: Pair  # for the columns as given
    errors: np.ndarray
    rss: Pair
    rss_error: np.ndarray


def _dot(a: Pair, b: Pair) -> Pair:
    """The sum of the products along the last axis, added in a tree."""
    terms = product(a, b)
    responses, count = terms[0].shape
    high, low = padded = np.zeros((2, responses, 1 << (count - 1).bit_length()))
    padded[..., :count] = terms
    while half := high.shape[1] // 2:
        high, low = merge((high[:, :half], low[:, :half]), (high[:, half:], low[:, half:]))
    return high[:, 0], low[:, 0]


def subtract(a: Pair, b: Pair) -> Pair:
    return merge(a, (-b[0], -b[1]))


class CertifiedFactor:
    """`floor` is a lower bound on the smallest eigenvalue, or 0 if this method cannot serve the design."""

    def __init__(
        self, moments: np.ndarray, model: Model, tolerances: np.ndarray, left_out: np.ndarray | None = None
    ) -> None:
        k = len(tolerances)
        self.model, self.moments = model, moments
        self.columns = columns = MomentRows.of(moments, k, np.s_[:k])
        self.epsilon = columns.epsilon + (k + 8) * STEP_ERROR
        self.rounding = 4 * (k + 8) * UNIT  # of an entry of the scaled matrix, as the factor gives it back
        self.ridges = np.where(np.arange(k) > 0, model.ridge, 0.0)
        self.norms = np.sqrt(columns.square[0] + self.ridges)
        self.kept = (self.norms > 0) & (model.intercept | (np.arange(k) > 0))
        if left_out is not None:
            self.kept[left_out] = False
        self.scales, self.floor = np.where(self.kept, 1 / self.norms, 0.0), 0.0
        # A count of NaN is the only trace of a bad value in a row that was weighted or dropped.
        self.in_range = moments[0, 0] > 0 and is_in_range(self.norms, columns.peak).all()
        if not self.in_range:
            return
        gram = self._scaled_gram(1.0)
        # LAPACK reads by columns, so to it the lower triangle is the upper one.
        self.factor, failed = lapack.dpotrf(gram.T, clean=False)
        floor = 0.0 if failed else self._eigenvalue_floor(gram)
        as_given = self.norms + np.abs(columns.shift[0]) * self.norms[0]
        unaliased = allowance(tolerances, as_given * self.scales, 1.0).max() < 0.99 * floor
        # Statistics wait until they are asked for, so it must be known now that the moments will serve them.
        if unaliased and self.epsilon * k <= (ACCURACY / k if model.statistics else CONTRACTION) * floor:
            self.floor = floor

    def _scaled_gram(self, diagonal: float) -> np.ndarray:
        gram = self.columns.products[0] * self.scales[:, None]
        gram *= self.scales
        np.fill_diagonal(gram, diagonal)
        return gram

    def suspects(self) -> np.ndarray:
        """The slots that seem to be combinations of earlier ones. This is a guess, on which nothing rests."""
        if not self.in_range:
            return np.zeros(0, int)
        # With a little added to the diagonal, such a slot has a tiny pivot, and the factorisation goes on.
        lifted = self._scaled_gram(1.0 + self.rounding)
        factor, failed = lapack.dpotrf(lifted.T, clean=False, overwrite_a=True)
        return np.flatnonzero((factor.diagonal() ** 2 < SUSPECT_PIVOT) & (not failed))

    def evidence(self, suspects: np.ndarray, subtract_gram: Callable[[Pair, Pair], Pair]) -> np.ndarray:
        """For each slot that was left out, its estimated coefficients on the kept ones before it, and -1."""
        slots = np.arange(len(self.norms))
        zeros, is_earlier = np.zeros((len(suspects), len(slots))), slots[:, None] < suspects
        combinations = zeros - (slots == suspects[:, None]), zeros
        for _ in range(ROUNDS):
            gradient = subtract_gram(combinations, (zeros, zeros))[0] * self.scales
            # The leading block of the factor is the factor of the leading slots.
            halfway = blas.dtrsm(1.0, self.factor, gradient.T, trans_a=True) * is_earlier
            step = blas.dtrsm(1.0, self.factor, halfway).T
            combinations = merge(combinations, (step * self.scales, zeros))
            if (np.abs(step).max(axis=1) <= 2.0**-50 * self.norms[suspects]).all():
                break
        high, low = combinations
        high[:, 0] = subtract((high[:, 0], low[:, 0]), _dot(combinations, self.columns.shift))[0]
        return high

    def _eigenvalue_floor(self, gram: np.ndarray) -> float:
        """If the matrix less a multiple of the identity has a Cholesky factor, that multiple is a floor."""
        k = len(gram)
        vector = np.random.default_rng(0).standard_normal(k)
        for _ in range(6):
            vector = lapack.dpotrs(self.factor, vector / blas.dnrm2(vector))[0]
        shift, rounding = 0.5 / blas.dnrm2(vector), k * (self.rounding + self.epsilon)
        np.fill_diagonal(gram, 1.0 - shift)
        if not shift > 2 * rounding or lapack.dpotrf(gram.T, clean=False, overwrite_a=True)[1]:
            return 0.0
        return shift - rounding

    def solve(
        self, responses: MomentRows, subtract_gram: Callable[[Pair, Pair], Pair], prior: Prior | None
    ) -> Fits:
        """Refine as far as the moments allow. With `prior`, the responses are its residuals."""
        k, ridge, ridges = len(self.norms), self.model.ridge, (self.ridges, 0.0)
        targets, square, peak = responses.products, responses.square, responses.peak
        if prior and ridge:  # the penalty's own rows have residuals too
            targets = eliminate(targets, prior.curve, ridges)
            square = merge(square, _dot(prior.curve, product(prior.curve, ridges)))
            peak = peak + prior.curve[0][:, 1:].any(axis=1)  # a square that underflows is not a zero
        size, zeros = np.sqrt(square[0]), np.zeros_like(targets[0])
        from_noise = np.where(responses.noise > 0, 2 * responses.noise * self.norms[0] / size, 0.0)
        relative = responses.epsilon + 4 * STEP_ERROR + from_noise
        largest_target = np.abs(targets[0] * self.scales).max(axis=1)

        solution, gradient, slack = (zeros, zeros), targets, 0.0
        for _ in range(ROUNDS):
            step = lapack.dpotrs(self.factor, (gradient[0] * self.scales).T)[0]
            solution = merge(solution, (step.T * self.scales, zeros))
            terms = (np.abs(solution[0]) * self.norms).sum(axis=1)
            from_moments = relative * size + self.epsilon * (terms + largest_target)
            from_floats = self.rounding * np.abs(step).sum(axis=0)
            if (from_floats <= 4 * from_moments).all():  # so small a step needs no product in pairs
                change = blas.dtrmm(1.0, self.factor, blas.dtrmm(1.0, self.factor, step), trans_a=True)
                gradient, slack = subtract(gradient, (change.T * self.norms, zeros)), slack + from_floats
            else:
                gradient, slack = subtract_gram(solution, targets), 0.0
                gradient = eliminate(gradient, solution, ridges) if ridge else gradient
            left, hidden = np.linalg.norm(gradient[0] * self.scales, axis=1), k**0.5 * (from_moments + slack)
            if (left <= hidden / 4).all():
                break
        distance, reach = 1.01 * (left + hidden) / self.floor, size + terms
        sound = is_in_range(size, peak) & (relative <= ACCURACY)
        # Under ridge a column of zeros is kept, and its parameter is exactly zero.
        errors = np.where(sound, distance, np.inf)[:, None] * (self.scales * (self.columns.peak > 0))
        penalised = subtract(square, _dot(solution, merge(targets, gradient)))
        rss_error = 4 * ((relative + self.epsilon) * reach + slack) * reach + distance**2 * self.floor

        params = solution
        if self.model.intercept:
            (params[0][:, 0], params[1][:, 0]), errors[:, 0] = self._intercept(responses, params, errors)
        if prior:
            params = merge(params, prior.curve)
            errors += STEP_ERROR * np.abs(prior.curve[0]) * (reach > 0)[:, None]
        if prior and self.model.intercept:  # if it is tiny, the rounding of the residuals hides it
            (high, low), error = self._intercept(prior.responses, params, errors)
            for known, better in ((params[0], high), (params[1], low), (errors, error)):
                np.copyto(known[:, 0], better, where=error < errors[:, 0])
        rss = subtract(penalised, _dot(params, product(params, ridges))) if ridge else penalised
        rss_error += (errors * (2 * np.abs(params[0]) + errors) * self.ridges).sum(axis=1)
        return Fits(params, errors, rss, rss_error)

    def _intercept(self, responses: MomentRows, params: Pair, errors: np.ndarray) -> tuple[Pair, np.ndarray]:
        """The intercept that goes with these slopes, and its error. It needs only the nearly exact sums."""
        columns, (high, low), slope_errors = self.columns, self.columns.sums, errors[:, 1:]
        weight, sums, slopes = (high[0], low[0]), (high[1:], low[1:]), (params[0][:, 1:], params[1][:, 1:])
        shifts, sizes = (columns.shift[0][1:], columns.shift[1][1:]), np.abs(slopes[0])
        means = merge(quotient(sums, weight), shifts)
        level = subtract(merge(quotient(responses.sums, weight), responses.shift), _dot(slopes, means))

        spans = np.abs(sums[0]) / weight[0] + np.abs(shifts[0])
        terms = np.abs(responses.sums[0]) / weight[0] + np.abs(responses.shift[0]) + (sizes * spans).sum(1)
        from_sums = responses.sum_error + ((sizes + slope_errors) * columns.sum_error[1:]).sum(1)
        error = (from_sums + columns.sum_error[0] * terms) / weight[0] + responses.noise
        return level, 1.01 * (error + (slope_errors * spans).sum(1) + 16 * STEP_ERROR * terms)

    def _total_squares(self, responses: MomentRows) -> tuple[Pair, np.ndarray]:
        """What R² compares the RSS with, and a bound on its error."""
        total, (high, low) = responses.square, self.columns.sums
        if self.model.intercept:
            total = eliminate(total, responses.sums, quotient(responses.sums, (high[0], low[0])))
        return total, 8 * self.epsilon * responses.square[0]

    def write(self, fits: Fits, responses: MomentRows, count: float, own: Record) -> None:
        """Fill in all of the records but their standard errors."""
        (high, low), errors = fits.params, 2 * fits.errors
        totals = self._total_squares(responses)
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
        parts = np.hstack((high, low))
        own.curve[:] = np.where(decided[:, None] | (np.abs(parts) > np.tile(errors, 2)), parts, 0.0)
