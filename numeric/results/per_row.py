"""What a fit says of each row: the uncertainty of its prediction, and its influence on the fit."""

import functools
import math
from dataclasses import replace
from typing import Any

import numpy as np

from numeric.core.progress import with_progress
from numeric.inputs.blocks import FLOAT64, Block
from numeric.inputs.data import Data, prepare
from numeric.inputs.faults import check_values
from numeric.inputs.labels import shared_index
from numeric.inputs.reading import Columns
from numeric.results.estimate import Estimate
from numeric.results.prediction import design_rows, root_rows

FLOAT_CANCELLATION = 2.0**16  # floats serve a sum whose square is no further below those of its terms
CHUNK_VALUES, FEWEST_ROWS = 2**17, 512  # that are evaluated together
LEAST_SLACK = 2.0**-40  # leverages are computed in floats, so one that is nearer to 1 counts as 1


def predict_stderr(fit: Estimate, data: Data) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.sqrt(_spread(fit, data, True)) * _by_row(fit, fit.places(data), _deviation(fit))


def predict_interval(fit: Estimate, data: Data, alpha: float, weights: Any) -> np.ndarray:
    """`data` has a y of zero. The two limits are on the first axis, so that the rows stay on the last."""
    with np.errstate(all="ignore"):
        spread = _spread(fit, data, True) + 1 / _read_weights(fit, data, weights)
        reach = fit.critical_t(alpha)[..., 0] * _deviation(fit)
        margin, centre = np.sqrt(spread) * _by_row(fit, fit.places(data), reach), -fit.residuals(data)
    return np.stack((centre - margin, centre + margin))


def leverage(fit: Estimate, data: Data, weights: Any) -> np.ndarray:
    spread, weights = _spread(fit, data, False), fitted_weights(fit, data, weights)
    return np.where(np.isinf(spread) & (weights == 0), 0.0, spread) * weights


def loo_residuals(fit: Estimate, data: Data, weights: Any) -> np.ndarray:
    return fit.residuals(data) / slack(leverage(fit, data, weights))


def slack(leverages: np.ndarray) -> np.ndarray:
    """1 - leverage. It is NaN for a row without which the fit would lose a parameter."""
    return np.where(leverages < 1 - LEAST_SLACK, 1 - leverages, np.nan)


def fitted_weights(fit: Estimate, data: Data, weights: Any) -> np.ndarray:
    if weights is None and fit.log_weights is not None:
        raise ValueError(
            "This fit may have weights, and a row's leverage depends on its own. "
            "Pass the rows' weights as weights=, or weights=1 if they had none."
        )
    return _read_weights(fit, data, weights)


def _read_weights(fit: Estimate, data: Data, weights: Any) -> np.ndarray:
    zeros, weights = np.broadcast_to(0.0, data.rows), 1.0 if weights is None else weights
    responses = Columns([Block(zeros, FLOAT64)], fit.design.response_names)  # each may have its own weights
    given = prepare(
        zeros, responses, np.broadcast_to(weights, data.rows) if np.isscalar(weights) else weights
    )
    shared_index([data.labels, given.labels])
    fit.design.check_axes(given.design)
    check_values(given, drop=True)
    return given.weights[0].floats()[..., 0]


def _deviation(fit: Estimate) -> np.ndarray:
    """The root of the residual variance, also where that variance is beyond the range of floats."""
    solution, variance = fit.solution, fit.residual_variance()
    if not (is_lost := (variance < 2.0**-900) | (variance == np.inf)).any():
        return np.sqrt(variance)
    # A standard error is at least the deviation times its entry of the diagonal, and the last one just that.
    ratios = solution.stderr / np.abs(solution.root.diagonal(axis1=-2, axis2=-1))
    return np.where(is_lost & (solution.rank > 0), np.fmin.reduce(ratios, axis=-1), np.sqrt(variance))


def _by_row(fit: Estimate, places: Any, values: np.ndarray, inner: int = 0) -> np.ndarray:
    """For each row, the value of the fit that serves it. A value has so many `inner` axes."""
    if places is None:
        return np.expand_dims(values, -1 - inner)
    every = np.broadcast_to(values, fit.shape + values.shape[values.ndim - inner :])
    return every[(slice(None),) * (len(fit.shape) - 1) + (places,)]


def _times(fit: Estimate, places: Any, rows: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Each row times the matrix of its fit. To gather whole matrices would take k times the memory."""
    if places is None:
        return rows @ matrices
    terms = (
        rows[..., at, None] * _by_row(fit, places, matrices[..., at, :], 1) for at in range(rows.shape[-1])
    )
    return functools.reduce(np.add, terms)


def _dot(*vectors: np.ndarray) -> np.ndarray:
    return np.einsum(",".join(["...k"] * len(vectors)) + "->...", *vectors)


def _spread(fit: Estimate, data: Data, robust: bool) -> np.ndarray:
    """The variance of the fitted curve at each row, over that of a residual."""
    fit.require_statistics()
    places = fit.places(data)
    members, fits = (fit.shape[:-1], fit.shape[-1]) if fit.axis else (fit.shape, 1)
    batch = np.broadcast_shapes(data.batch, members) if data.batch else members
    # Each chunk has to prepare all the fits, so it gets enough rows to be worth that.
    step = max(CHUNK_VALUES // max(1, math.prod(batch) * fit.stored.params.shape[-1]), FEWEST_ROWS, fits)
    if data.rows <= step:
        return _chunk_spread(fit, data, places, robust)
    out = np.empty((*batch, data.rows))
    for first in with_progress(range(0, data.rows, step), "Evaluating rows"):
        rows = np.s_[first : first + step]
        out[..., rows] = _chunk_spread(fit, data.cut(rows), None if places is None else places[rows], robust)
    return out


@np.errstate(all="ignore")
def _chunk_spread(fit: Estimate, data: Data, places: Any, robust: bool) -> np.ndarray:
    left = right = _orthonormal_rows(fit, data, places)
    if robust and fit.sandwich:
        right = _times(fit, places, right, fit.sandwich.axes)
        left = _times(fit, places, right, fit.sandwich.meat)
    has_fit = _by_row(fit, places, fit.n() > 0) & (places is None or places >= 0)
    return np.where(has_fit, _dot(left, right), np.nan)


def _orthonormal_rows(fit: Estimate, data: Data, places: Any) -> np.ndarray:
    """The rows in the basis that makes the fitted columns orthonormal, as (..., rows, k).

    Where their terms cancel too much for floats, they are evaluated as predictions are.
    """
    solution, root = fit.solution, fit.solution.root.mT
    columns = design_rows(_by_row(fit, places, solution.shift, 1), fit.model, data)
    rows = _times(fit, places, columns, root)
    terms = _dot(columns, columns, _by_row(fit, places, _dot(root, root), 1))  # the sum of their squares
    is_unsure = terms > FLOAT_CANCELLATION * _dot(rows, rows)
    if not is_unsure.any() and not any(own.root for own in solution.exact.values()):
        return rows
    zeros = data._replace(y=[Block(np.zeros((data.rows, 1)), FLOAT64)])
    curves = root_rows(solution, fit.model.degree)
    precise = np.stack([-replace(fit, stored=own).residuals_at(zeros, places) for own in curves], axis=-1)
    return np.where(np.isnan(columns).any(axis=-1, keepdims=True), np.nan, precise)
