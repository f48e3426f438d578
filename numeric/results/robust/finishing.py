"""From the squares of the scores to a covariance, or to another pass if rounding may have spoilt it."""

from typing import TYPE_CHECKING

import numpy as np

from numeric.backends.cpu.scores import SLACK, SLACK_ROW
from numeric.core.model import Model
from numeric.results.robust.bases import basis_in_floats
from numeric.results.robust.noise import cluster_noise, row_noise
from numeric.results.robust.options import Robust
from numeric.results.robust.sandwich import Sandwich
from numeric.results.robust.scores import Plan, Scores
from numeric.solve.solution import Solution

if TYPE_CHECKING:
    from numeric.solve.exact.moments import ExactMoments

TOLERANCE = 2.0**-39  # for the estimated error of a standard error, which is promised to 1e-10
LAST_TOLERANCE = 2.0**-36  # the same, when no finer pass is left
TWO_WAY_TOLERANCE = 2.0**-34  # the same, once magnified by the difference of two ways' terms
LEAST_SLACK = 2.0**-60  # a leverage nearer to 1 counts as 1
NOISE_MARGIN = 16  # a result within so many estimated errors of zero is zero
EXACT_RESIDUALS = 2.0**-92  # their error in pairs is less, also in a fit that is perfect but for rounding
LEAST_SHARE = 2.0**-14  # of its terms, that a variance may be if it is to keep its digits


class Passes:
    """The passes over the rows of some members. While there is a `plan`, give `take` its scores.

    With the exact moments of one member they are in pairs of floats, and otherwise in floats.
    """

    sandwich: Sandwich
    doubts: np.ndarray  # for each member, whether rounding may have spoilt its standard errors

    @np.errstate(all="ignore")
    def __init__(
        self, robust: Robust, solution: Solution, model: Model, moments: "ExactMoments | None" = None
    ) -> None:
        self.cov_type, self.degree = robust.cov_type, model.degree
        self.solution, self.moments = solution, moments
        if moments:
            from numeric.results.robust.precise_basis import basis_in_pairs

            basis = basis_in_pairs(moments, solution, model)
        else:
            basis = basis_in_floats(solution, model.degree)
        self.plan: Plan | None = Plan(basis, robust.lags_for(solution.count), robust.leverage_roots)

    @np.errstate(all="ignore")
    def take(self, scores: Scores) -> None:
        plan, self.plan, left_out = self.plan, None, np.isnan(self.solution.params)
        assert plan
        found, doubts, residual_noise = _finish(self.cov_type, plan, scores, self.solution, self.degree)
        if plan.axes is not None:
            self.sandwich = self.sandwich._replace(axes=found.axes @ plan.axes, meat=found.meat)
            return
        self.sandwich, self.doubts = found, doubts
        if self.moments and doubts.item() and residual_noise.item() > EXACT_RESIDUALS:
            from numeric.solve.exact.projections import project

            (exact,) = project(self.moments, np.flatnonzero(~left_out).tolist(), [self.moments.k])
            self.plan = plan._replace(params=exact.coefficients)
        elif self.moments or not doubts.all():
            axes = _principal_axes(found.meat, left_out)
            self.plan = None if axes is None else plan._replace(axes=axes)


def _principal_axes(meat: np.ndarray, left_out: np.ndarray) -> np.ndarray | None:
    """The meat's eigenvectors, if it holds a small variance only as the difference of large entries.

    One far outlier does that. Along these axes, another pass sums that variance from small terms.
    """
    meat, apart = np.nan_to_num(meat), np.eye(meat.shape[1]) * left_out[:, None]
    scales = np.sqrt(np.abs(meat.diagonal(axis1=1, axis2=2)))[..., None]
    correlations = np.nan_to_num(meat / scales / scales.mT) + np.eye(meat.shape[1]) * (scales == 0)
    if np.abs(np.linalg.eigvalsh(correlations)).min() > LEAST_SHARE:
        return None
    # A slot that was left out gets an eigenvalue far from the others, so that its axis mixes with none.
    return np.linalg.eigh(meat - apart * np.abs(meat).sum(axis=(1, 2), keepdims=True) * 2).eigenvectors


def _finish(
    cov_type: str, plan: Plan, scores: Scores, solution: Solution, degree: int
) -> tuple[Sandwich, np.ndarray, np.ndarray]:
    """Also return, for each member, whether the result is in doubt, and the relative error of a residual."""
    k, deviations = plan.basis.maps.shape[-1], plan.basis.deviations
    terms, freedom = scores.squares[..., -1], solution.count - solution.rank
    factors = _factors(cov_type, plan.lags, terms, solution.count, freedom) / deviations[:, None] ** 2
    total = np.einsum("mp,mps->ms", factors, scores.squares)
    lower, inflation = total[:, : k * k].reshape(-1, k, k), total[:, k * k : -1]
    meat = lower + np.tril(lower, -1).mT
    meat[deviations == 0], inflation[deviations == 0] = np.eye(k), 1.0  # a perfect fit has no errors
    # The solution's own orthonormal columns may differ from those of the basis in sign.
    own, theirs = solution.factor[:, :: k + 1], plan.basis.maps[:, 0].diagonal(axis1=1, axis2=2)
    axes = np.eye(k) * np.where(np.sign(own) == -np.sign(theirs), -1.0, 1.0)[:, None]

    slack, (noise, residual_noise) = scores.findings[:, SLACK], row_noise(plan, scores, freedom)
    is_full = (slack <= np.maximum(NOISE_MARGIN * noise, LEAST_SLACK)) & (plan.leverage_roots > 0)
    # Errors are of the size of a classical score, unless residuals are exact: then, of the scores' own.
    # The sum of a cluster does not show how large its terms were.
    least = 0.0 if plan.params and cov_type != "cluster" else 1.0
    largest = np.sqrt(np.abs(meat.diagonal(axis1=1, axis2=2)).max(axis=1, initial=least))
    sizes = np.where(np.isnan(solution.params), np.inf, np.sqrt(np.abs(inflation)))
    gross = np.sqrt(np.einsum("mp,mps->ms", np.abs(factors), scores.squares[..., k * k : -1]))
    allowed = sizes * np.fmin(TOLERANCE * slack[:, None], TWO_WAY_TOLERANCE * sizes / gross)
    rounding, from_residuals = (noise * largest)[:, None], (residual_noise * largest)[:, None]
    has_sums = scores.sum_norms is not None and not plan.basis.in_pairs
    if has_sums and not (rounding + from_residuals < allowed).all():  # it is worth a closer look
        rounding = cluster_noise(plan, scores, solution, degree, largest)
    error = rounding + from_residuals
    is_sure = (error < allowed).all(axis=1)  # both are zero where a column's squares underflow
    # An error in a row's slack scales all of its influences alike, so no cancellation magnifies it.
    lost = rounding + from_residuals / slack[:, None] >= LAST_TOLERANCE * sizes
    inflation[sizes <= NOISE_MARGIN * error] = 0.0

    clusters = terms[:, : 2 * (cov_type == "cluster")].astype(np.int64)
    one_cluster = (clusters <= 1).any(axis=1)
    meat[is_full | one_cluster] = inflation[is_full | one_cluster] = np.nan
    full_leverage = np.where(is_full, scores.findings[:, SLACK_ROW], -1).astype(np.int64)
    lost = (lost | np.isnan(sizes)) & ~np.isnan(solution.stderr) & ~(is_full | one_cluster)[:, None]
    sandwich = Sandwich(cov_type, inflation, axes, meat, plan.lags, clusters, full_leverage, lost)
    return sandwich, ~is_sure & ~one_cluster & (freedom > 0), residual_noise


def _factors(
    cov_type: str, lags: np.ndarray, terms: np.ndarray, count: np.ndarray, freedom: np.ndarray
) -> np.ndarray:
    """What each part of the squares is multiplied by. The corrections for small samples are statsmodels'."""
    if cov_type != "cluster":
        # Two rows j apart share lags + 1 - j windows, which gives Bartlett's weights.
        return (count / freedom if cov_type == "HC1" else 1 / (lags + 1.0))[:, None]
    factors = terms / (terms - 1) * ((count - 1) / freedom)[:, None]
    if terms.shape[1] == 3:
        factors[:, 2] *= -1
        # If one way is nested in the other, its clusters are the intersections, and the two cancel exactly.
        second_nested = terms[:, 1] == terms[:, 2]
        factors[second_nested, 1:] = 0.0
        factors[(terms[:, 0] == terms[:, 2]) & ~second_nested, ::2] = 0.0
    return factors
