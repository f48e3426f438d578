"""Wald tests of linear restrictions, and measures of a whole model."""

from typing import Any, NamedTuple

import numpy as np

from numeric.results.estimate import Estimate
from numeric.results.prediction import unshifted_root
from numeric.results.robust.bases import members_of
from numeric.results.robust.sandwich import Sandwich
from numeric.solve.solution import Solution, shift_basis

SINGULAR = 1e-12  # a robust variance that is so small a share of its terms is taken for zero
NEGLIGIBLE = 1e-11  # and so is a standard deviation this far below the largest one
NEARLY_PERFECT = 1 - 1e-4  # past this R², 1 - R² has lost digits


class FTest(NamedTuple):
    """The statistic, its p-value, and the degrees of freedom of its F distribution."""

    f: Any
    p: Any
    df_num: Any
    df_denom: Any


def adj_r2(fit: Estimate) -> np.ndarray:
    """R² adjusted for the number of parameters."""
    fit.require_statistics()
    return 1 - (fit.n() - fit.model.intercept) / fit.freedom() * (1 - fit.solution.r2)


def aic(fit: Estimate) -> np.ndarray:
    """Akaike's information criterion, for normal errors. The variance does not count as a parameter."""
    return _deviance(fit) + 2 * fit.rank()


def bic(fit: Estimate) -> np.ndarray:
    """The Bayesian information criterion, on the same terms as `aic`."""
    return _deviance(fit) + np.log(np.maximum(fit.n(), 1)) * fit.rank()


def has_likelihood(fit: Estimate) -> bool:
    return not np.isnan(_log_weights(fit)).any()


def _log_weights(fit: Estimate) -> Any:
    if fit.log_weights is None:
        return 0.0
    return fit.log_weights() if callable(fit.log_weights) else fit.log_weights


@np.errstate(all="ignore")
def _deviance(fit: Estimate) -> np.ndarray:
    """Minus twice the greatest log-likelihood."""
    fit.require_statistics()
    if not has_likelihood(fit):
        raise AttributeError(
            "aic and bic need the logarithms of the weights. Rolling fits, textbook forms, fits on a GPU and "
            "saved or pickled Accumulators do not keep them. Fit these rows with numeric.fit on the CPU."
        )
    deviance = fit.n() * (np.log(2 * np.pi * fit.solution.rss / fit.n()) + 1)
    return np.where(fit.freedom() > 0, deviance - _log_weights(fit), np.nan)


@np.errstate(all="ignore")
def f(fit: Estimate) -> np.ndarray:
    """The F statistic of the hypothesis that all of `coef` is zero, under the fit's kind of error."""
    fit.require_statistics()
    r2, slopes = fit.solution.r2, fit.rank() - fit.model.intercept
    explained = np.array(r2 / (1 - r2) * fit.freedom())
    if (chosen := np.asarray((r2 > NEARLY_PERFECT) | bool(fit.sandwich))).any():
        some = members_of(fit.solution, np.flatnonzero(chosen))
        sandwich = fit.sandwich and fit.sandwich.map(lambda own: own[chosen])
        explained[chosen] = _slopes_wald(some, fit.model.degree, sandwich) / fit.residual_variance()[chosen]
    return np.where(slopes > 0, explained / slopes, np.nan)


def f_p(fit: Estimate) -> np.ndarray:
    """The p-value of `f`."""
    return f_tail(fit, f(fit), fit.rank() - fit.model.intercept)


def f_tail(fit: Estimate, statistic: np.ndarray, restrictions: Any) -> np.ndarray:
    from scipy.special import fdtrc

    return fdtrc(restrictions, _denominator_freedom(fit), statistic)


def _denominator_freedom(fit: Estimate) -> np.ndarray:
    if fit.sandwich and fit.sandwich.cov_type == "cluster":
        return fit.sandwich.clusters.min(axis=-1) - 1.0
    return np.broadcast_to(fit.freedom(), fit.shape)


@np.errstate(all="ignore")
def test_restrictions(fit: Estimate, text: str) -> FTest:
    from numeric.results.restrictions import read_restrictions

    fit.require_statistics()
    matrix, targets = read_restrictions(text, fit.names)
    solution, aliased = fit.solution, np.isnan(fit.params())
    distances = np.where(aliased, 0.0, fit.params()) @ matrix.T - targets
    if fit.model.degree == 1:  # what rounding took from the parameters matters where they nearly cancel
        high, low = map(fit.per_parameter, np.split(solution.curve, 2, axis=-1))
        distances += np.where(aliased, 0.0, high - fit.params() + low) @ matrix.T
    distances[aliased @ (matrix != 0).T] = np.nan
    directions = fit.per_parameter(unshifted_root(solution, fit.model.degree)) @ matrix.T
    wald = _wald(directions, distances, fit.sandwich)
    statistic = np.asarray(wald / fit.residual_variance() / len(matrix))
    count = np.full(fit.shape, len(matrix))
    return FTest(statistic, f_tail(fit, statistic, count), count, _denominator_freedom(fit))


def _slopes_wald(solution: Solution, degree: int, sandwich: Sandwich | None) -> np.ndarray:
    """That all slopes are zero means the same for shifted columns, which are far better conditioned."""
    k, left_out = solution.params.shape[-1], np.isnan(solution.params)
    slopes = solution.curve[:, :k].copy()
    if solution.centre is not None:
        shift_basis(slopes.T, (solution.shift[:, :k] - solution.centre[:, :1]).T, degree)
    stand_ins = np.eye(k) * left_out[:, None]  # a slot that was left out adds a restriction that always holds
    if sandwich:
        sandwich = sandwich._replace(meat=sandwich.meat + sandwich.axes.mT @ stand_ins @ sandwich.axes)
    return _wald((solution.root + stand_ins)[..., 1:], np.where(left_out, 0.0, slopes)[:, 1:], sandwich)


def _wald(directions: np.ndarray, distances: np.ndarray, sandwich: Sandwich | None) -> np.ndarray:
    """dᵀ (Aᵀ M A)⁻¹ d, for the columns A of `directions`. A is factorised, so that nothing is squared.

    It is NaN where that matrix is not positive definite, as with fewer clusters than restrictions.
    """
    if sandwich:  # the meat's scales go to the directions, so that a small variance keeps its digits
        scales = np.sqrt(np.abs(sandwich.meat.diagonal(axis1=-2, axis2=-1)))[..., None]
        largest = scales.max(axis=-2, keepdims=True)
        scales = np.where(scales > NEGLIGIBLE * largest, scales, largest)
        directions, meat = scales * (sandwich.axes.mT @ directions), sandwich.meat / scales / scales.mT
    size, lengths = distances.shape[-1], np.abs(directions).max(axis=-2)
    if not size:
        return np.full(distances.shape[:-1], np.nan)
    orthonormal, triangle = np.linalg.qr(np.nan_to_num(directions / lengths[..., None, :]))
    whitened = distances / lengths
    for row in range(size):
        known = (triangle[..., :row, row] * whitened[..., :row]).sum(axis=-1)
        whitened[..., row] = (whitened[..., row] - known) / triangle[..., row, row]
    if sandwich is None:
        return (whitened**2).sum(axis=-1)
    variances, axes = np.linalg.eigh(orthonormal.mT @ np.nan_to_num(meat) @ orthonormal)
    wald = ((whitened[..., None, :] @ axes)[..., 0, :] ** 2 / variances).sum(axis=-1)
    return np.where(variances[..., 0] > SINGULAR * np.abs(meat).max(axis=(-2, -1)), wald, np.nan)
