"""Robust covariances from their textbook definitions, in exact arithmetic."""

from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat

from numeric.testing import exact_fit, stored_values
from numeric.testing.rationals import rounded_sqrt


def rationals(vector):
    return [fmpq(value.numerator, value.denominator) for value in stored_values(vector)]


def exact_stderr(x, y, cov_type, *, clusters=(), lags=0, weights=None, intercept=True, degree=1):
    """NaN if aliased or negative. None for one cluster, or a leverage that counts as 1."""
    weights = np.ones(len(y)) if weights is None else weights
    kept = ~exact_fit(x, y, weights=weights, intercept=intercept, degree=degree).aliased
    used = weights > 0
    columns = [rationals(column[used]) for column in x.reshape(len(y), -1).T]
    columns = [[value**power for value in column] for column in columns for power in range(1, degree + 1)]
    columns = [[fmpq(1)] * int(used.sum())] * intercept + columns
    design, w = np.array(columns, object).T[:, kept], np.array(rationals(weights[used]), object)
    n, k = design.shape
    stderr = np.full(len(kept), np.nan)
    if n == k or not k:
        return stderr
    weighted = design * w[:, None]
    influence = weighted @ np.array(fmpq_mat((weighted.T @ design).tolist()).inv().tolist(), object)
    response = np.array(rationals(y[used]), object)
    scores = influence * (response - design @ (response @ influence))[:, None]
    slack = 1 - (influence * design).sum(axis=1)
    ways = [list(way[used]) for way in clusters]
    if (cov_type in ("HC2", "HC3") and min(slack) <= fmpq(1, 2**60)) or any(
        len(set(way)) < 2 for way in ways
    ):
        return None
    variances = _variances(scores, slack, cov_type, ways, lags)
    stderr[kept] = [rounded_sqrt(Fraction(int(v.p), int(v.q))) if v >= 0 else np.nan for v in variances]
    return stderr


def _variances(scores, slack, cov_type, ways, lags):
    n, k = scores.shape
    if cov_type == "cluster":
        if len(ways) == 1:
            return _clustered(scores, ways[0])
        return sum(_clustered(scores, way) for way in ways) - _clustered(
            scores, list(zip(*ways, strict=True))
        )
    if cov_type in ("HC2", "HC3"):
        return (scores**2 / slack[:, None] ** (int(cov_type[2]) - 1)).sum(axis=0)
    variances = (scores**2).sum(axis=0)
    for lag in range(1, min(lags + 1, n)):
        variances += 2 * (1 - fmpq(lag, lags + 1)) * (scores[lag:] * scores[:-lag]).sum(axis=0)
    return variances * (fmpq(n, n - k) if cov_type == "HC1" else 1)


def _clustered(scores, keys):
    sums = {}
    for key, row in zip(keys, scores, strict=True):
        sums[key] = sums.get(key, 0) + row
    (n, k), count = scores.shape, len(sums)
    return sum(total**2 for total in sums.values()) * fmpq(count * (n - 1), (count - 1) * (n - k))
