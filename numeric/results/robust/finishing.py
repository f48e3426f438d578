"""From the squares of the scores to a covariance, with an estimate of what rounding has done to it."""

import numpy as np

from numeric.backends.cpu.scores import NORMS, SLACK, SLACK_ROW
from numeric.core.arithmetic import UNIT
from numeric.results.robust.sandwich import Sandwich
from numeric.results.robust.scores import Plan, Scores
from numeric.solve.solution import Solution

TOLERANCE = 2.0**-39  # for the estimated error of a standard error, which is promised to 1e-10
LEAST_SLACK = 2.0**-60  # a leverage nearer to 1 counts as 1
NOISE_MARGIN = 16  # a result within so many estimated errors of zero is zero
# Past this many slots a basis in pairs is slow to find, so only ill-conditioning is a reason to find it.
# Fixed effects that are also the clusters have variances of exactly zero, which floats cannot vouch for.
WIDE = 64


def finish(cov_type: str, plan: Plan, scores: Scores, solution: Solution) -> tuple[Sandwich, np.ndarray]:
    """Also return, for each member, whether the result is in doubt and needs a pass in pairs."""
    k, deviations = plan.basis.maps.shape[-1], plan.basis.deviations
    terms, freedom = scores.squares[..., -1], solution.count - solution.rank
    factors = _factors(cov_type, plan.lags, terms, solution.count, freedom) / deviations[:, None] ** 2
    total = np.einsum("mp,mps->ms", factors, scores.squares)
    lower, inflation = total[:, : k * k].reshape(-1, k, k), total[:, k * k : -1]
    meat = lower + np.tril(lower, -1).mT
    meat[deviations == 0], inflation[deviations == 0] = np.eye(k), 1.0  # a perfect fit has no errors
    # The solution's own orthonormal columns may differ from those of the basis in sign.
    signs = np.sign(solution.root[:, :: k + 1]) * np.sign(plan.basis.maps[:, 0].diagonal(axis1=1, axis2=2))
    meat *= signs[:, :, None] * signs[:, None, :]

    slack, (noise, residual_noise) = scores.findings[:, SLACK], _noise(plan, scores, freedom)
    is_full = (slack <= np.maximum(NOISE_MARGIN * noise, LEAST_SLACK)) & (plan.leverage_roots > 0)
    error = (noise + residual_noise) * np.sqrt(
        np.abs(meat.diagonal(axis1=1, axis2=2)).max(axis=1, initial=1.0)
    )
    sizes = np.where(np.isnan(solution.params), np.inf, np.sqrt(np.abs(inflation)))
    is_sure = error <= TOLERANCE * slack * (1.0 if k > WIDE else sizes.min(axis=1))
    is_sure |= (k > WIDE) & is_full & (noise <= TOLERANCE)
    inflation[sizes <= NOISE_MARGIN * error[:, None]] = 0.0

    clusters = terms[:, : 2 * (cov_type == "cluster")].astype(np.int64)
    one_cluster = (clusters <= 1).any(axis=1)
    meat[is_full | one_cluster] = inflation[is_full | one_cluster] = np.nan
    full_leverage = np.where(is_full, scores.findings[:, SLACK_ROW], -1).astype(np.int64)
    sandwich = Sandwich(cov_type, inflation, meat, plan.lags, clusters, full_leverage)
    return sandwich, ~is_sure & ~one_cluster & (freedom > 0)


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


def _noise(plan: Plan, scores: Scores, freedom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The relative errors that cancellation leaves in a typical orthonormal row, and in its residual."""
    basis, norms = plan.basis, np.sqrt(scores.findings[:, NORMS:])
    k = norms.shape[1]
    reach = np.einsum("mrc,mc->mr", np.abs(basis.maps[:, 0, :k]), norms).max(axis=1)
    if not basis.in_pairs:  # the curve was found for the columns as given
        norms = norms + np.abs(basis.shifts[:, :k]) * norms[:, :1]
    terms = (np.abs(basis.curves[:, :k]) * norms).sum(axis=1) * basis.scales
    cancellation = np.where(basis.deviations == 0, 0.0, terms / (basis.deviations * np.sqrt(freedom)))
    if basis.in_pairs:
        return 4 * UNIT**2 * reach, 2.0**-150 * cancellation
    return UNIT * reach, 2.0**-96 * cancellation
