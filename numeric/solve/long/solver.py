"""Solve from exact moments in more and more bits. Only ties and true zeros get exact arithmetic."""

import contextlib

import numpy as np
from flint import fmpq

from numeric.core.arithmetic import MOST_CANCELLATION, UNIT
from numeric.core.model import Model
from numeric.solve.bounds import ACCURACY
from numeric.solve.exact.moments import ExactMoments, entry_slots
from numeric.solve.exact.projections import ExactProjection, factorise, project
from numeric.solve.exact.reference import Factor, candidates, mean_shifts, residual_squares, write_result
from numeric.solve.exact.rounding import rational, rounded
from numeric.solve.long.factor import LongFactor, Remainder, TooShort
from numeric.solve.long.limbs import BITS, from_integers, to_integers, to_pairs
from numeric.solve.solution import ExactCurves

LIMBS = (8, 14, 24, 40)  # 168 bits serve float32 data at the edge of the aliasing rule, and 294 float64
PRECISE_LIMBS = (9, 13, 25, 47)  # the most that each headroom allows, within the range of floats
_TWO = fmpq(2)


def solve_in_long_numbers(
    moments: ExactMoments, model: Model, tolerances: np.ndarray
) -> tuple[np.ndarray, ExactCurves] | None:
    """What `solve_rationally` returns, for a model of degree 1. None if the longest numbers cannot tell."""
    for limbs in LIMBS:
        with contextlib.suppress(TooShort):
            return _Scaled(moments, model, tolerances, limbs).solve()
    return None


def kept_slots(moments: ExactMoments, model: Model, tolerances: np.ndarray) -> list[int]:
    """The slots that are not aliased."""
    for limbs in LIMBS:
        with contextlib.suppress(TooShort):
            return _Scaled(moments, model, tolerances, limbs).factor.kept
    return list(factorise(moments.with_ridge(model.ridge), candidates(moments, model), tolerances))


def precise_solution(moments: ExactMoments, kept: list[int]) -> tuple[np.ndarray, list[fmpq]] | None:
    """The inverse factor of slots of full rank, as (2, k, k) high and low parts, and their parameters.

    Both are good to a pair's last bit, and so are the residuals unless they are under 2^-54 of y.
    None if the longest numbers are too short for that.
    """
    k, slots = len(kept), np.array([*kept, moments.k])
    numerators = moments.integers(*(slots[own] for own in entry_slots(k, k + 1)))
    chosen = ExactMoments(moments.count, k, numerators, moments.denominator)
    for limbs in PRECISE_LIMBS:
        with contextlib.suppress(TooShort):
            return _Scaled(chosen, Model(), np.zeros(k), limbs).precisely()
    return None


class _Scaled:
    """The moments with column j divided by 2^exponents[j], and factorised."""

    def __init__(self, moments: ExactMoments, model: Model, tolerances: np.ndarray, limbs: int) -> None:
        self.moments, self.model, self.penalised = moments, model, moments.with_ridge(model.ridge)
        k, slots = moments.k, range(moments.slots)
        self.squares = [self.penalised.product(slot, slot) for slot in slots]
        self.exponents = [(own.p.bit_length() - own.q.bit_length() + 6) // 2 for own in self.squares]
        scaled = np.array(
            [rounded(self.squares[slot] / _TWO ** (2 * self.exponents[slot])) for slot in range(k)]
        )
        self.factor = LongFactor(self._products, k, len(slots), limbs)
        self.factor.factorise(
            candidates(moments, model), scaled, tolerances, k if model.ridge else moments.count
        )
        if self.factor.presumed:
            self._confirm(self.factor.presumed)

    def _products(self, rows: np.ndarray, columns: np.ndarray, limbs: int) -> np.ndarray:
        exponents, denominator = np.array(self.exponents), self.penalised.denominator
        twos = (denominator & -denominator).bit_length() - 1
        shifts = BITS * limbs - twos - exponents[rows] - exponents[columns]
        units = self.penalised.integers(rows, columns) << np.maximum(shifts, 0).astype(object)
        if (shifts < 0).any():
            units = units >> np.maximum(-shifts, 0).astype(object)
        return from_integers(units // (denominator >> twos) if denominator >> twos > 1 else units, limbs)

    def _confirm(self, presumed: list[int]) -> None:
        """Check that each of these slots is exactly a combination of kept slots before it."""
        earlier = [slot for slot in self.factor.kept if slot < presumed[-1]]
        for slot, own in zip(presumed, project(self.penalised, earlier, presumed), strict=True):
            if own.residual or any(own.coefficients[slot:]):
                raise TooShort

    def solve(self) -> tuple[np.ndarray, ExactCurves]:
        moments, factor = self.moments, self.factor
        found = {slot: self._rounded_fit(slot, own) for slot, own in factor.responses()}
        if tied := [slot for slot, fit in found.items() if fit is None]:
            found.update(zip(tied, project(self.penalised, factor.kept, tied), strict=True))
        summary = Factor(factor.kept, mean_shifts(moments, self.model), (), {}, [])
        if self.model.statistics:
            root, exact_root = self._inverse_factor()
            variances = [
                rational(own) / _TWO ** (2 * e)
                for own, e in zip(factor.variances, self.exponents, strict=False)
            ]
            summary = summary._replace(root=root, exact_root=exact_root, variances=variances)
        return write_result(moments, self.model, summary, [fit for fit in found.values() if fit])

    def precisely(self) -> tuple[np.ndarray, list[fmpq]]:
        """What `precise_solution` returns, once all slots have been kept."""
        factor, k, ((_, own),) = self.factor, self.moments.k, self.factor.responses()
        root_error = factor.epsilon * max(factor.amplification, factor.headroom * factor.amplification**0.5)
        if root_error > UNIT**2 or own.errors.sum() > UNIT**2 * max(own.pivot, UNIT**2) ** 0.5:
            raise TooShort
        unit = -int(factor.headroom) * _TWO ** (self.exponents[k] - BITS * len(own.limbs))
        terms = zip(to_integers(own.limbs[:, :k]), self.exponents, strict=False)
        root = -factor.headroom * np.tril(to_pairs(factor.rows[:, :, :k]))
        return np.ldexp(root, -np.array(self.exponents[:k])), [units * unit / _TWO**e for units, e in terms]

    def _inverse_factor(self) -> tuple[np.ndarray, dict[int, list[fmpq]]]:
        """The `root` and the `exact_root` of a Factor."""
        factor, k = self.factor, self.moments.k
        root, exact, exponents = np.zeros((2, k, k)), {}, np.array(self.exponents[:k])
        cancels = factor.amplification > MOST_CANCELLATION * k**2  # it sums k squares of sums of k terms
        for row, slot in enumerate(factor.kept):
            limbs = factor.rows[:, row, : slot + 1]
            high, low = to_pairs(limbs)
            # The diagonal has no place for a low part, so the whole row is scaled to do without one.
            root[:, slot, : slot + 1] = high, low - high * (low[-1] / high[-1])
            if cancels or np.abs(exponents).max() > 400:  # or pairs may be out of range
                unit = -int(factor.headroom) * _TWO ** (-BITS * len(limbs))
                terms = zip(to_integers(limbs.astype(np.int64)), self.exponents, strict=False)
                exact[slot] = [units * unit / _TWO**exponent for units, exponent in terms]
        root[:, 1:, 0] = 0.0  # about the means, no later row involves the intercept
        with np.errstate(over="ignore"):
            return np.ldexp(-factor.headroom * root, -exponents), exact

    def _rounded_fit(self, slot: int, own: Remainder) -> ExactProjection | None:
        """A fit that rounds as the exact one does. None if it seems to have a tie or a true zero."""
        moments, model, factor = self.moments, self.model, self.factor
        if not self.squares[slot]:
            return ExactProjection([fmpq(0)] * moments.k, fmpq(0))
        if own.errors.sum() > 2.0**-70:  # predictions would feel it, where the terms cancel
            raise TooShort
        units, unit = to_integers(own.limbs), _TWO ** (-BITS * len(own.limbs))
        params, penalty_error, tied = [fmpq(0)] * moments.k, fmpq(0), False
        for column in factor.kept:
            if model.ridge and not moments.product(column, column):
                continue  # a column of zeros is kept, and its parameter is exactly zero
            scale, error = _TWO ** (self.exponents[slot] - self.exponents[column]), own.errors[column]
            value, margin = -units[column] * unit * int(factor.headroom) * scale, rational(error) * scale
            params[column], size = value, abs(own.coefficients[column])
            penalty_error += margin * (2 * abs(value) + margin) if model.ridge and column else 0
            if rounded(value - margin) != rounded(value + margin):
                if error > (2.0**-90 if size <= error else 2.0**-80 * size):
                    raise TooShort  # so wide an interval may hold a boundary by chance
                tied = True
        scale = _TWO ** (2 * self.exponents[slot])
        saturated = len(factor.kept) == moments.count and not model.ridge
        fit = ExactProjection(params, fmpq(0) if saturated else units[moments.k] * unit * scale)
        if model.statistics and not saturated and not tied:
            rss, total = residual_squares(fit, model), moments.total_squares(slot, model.intercept)
            rss_error = rational(own.pivot_error) * scale + rational(model.ridge) * penalty_error
            if rss_error > rational(ACCURACY) * min(rss, total - rss):
                if rss_error > scale / 2**200:  # the RSS of a fit that is perfect but for rounding is larger
                    raise TooShort
                tied = True
        return None if tied else fit
