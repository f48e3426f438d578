"""What a fit says of each row: the uncertainty of its prediction, and its influence on the fit."""

import math
from typing import Any

import numpy as np

from numeric.inputs.data import Data, prepare
from numeric.inputs.faults import check_values
from numeric.inputs.labels import shared_index
from numeric.results.estimate import Estimate
from numeric.results.prediction import design_rows

GATHERED_VALUES = 2**20  # each row needs its own fit's inverse factor, so they are copied a few at a time
LEAST_SLACK = 2.0**-40  # leverages are computed in floats, so one that is nearer to 1 counts as 1


def predict_stderr(fit: Estimate, data: Data) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.sqrt(_spread(fit, data, True)) * np.sqrt(_by_row(fit, data, fit.residual_variance()))


def predict_interval(fit: Estimate, data: Data, alpha: float, weights: Any) -> np.ndarray:
    """`data` has a y of zero. The two limits are on the first axis, so that the rows stay on the last."""
    with np.errstate(all="ignore"):
        spread = _spread(fit, data, True) + 1 / _read_weights(data, 1.0 if weights is None else weights)
        reach = fit.critical_t(alpha)[..., 0] * np.sqrt(fit.residual_variance())
        margin, centre = np.sqrt(spread) * _by_row(fit, data, reach), -fit.residuals(data)
    return np.stack((centre - margin, centre + margin))


def leverage(fit: Estimate, data: Data, weights: Any) -> np.ndarray:
    return _spread(fit, data, False) * fitted_weights(fit, data, weights)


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
    return _read_weights(data, 1.0 if weights is None else weights)


def _read_weights(data: Data, weights: Any) -> np.ndarray:
    zeros = np.broadcast_to(0.0, data.rows)
    given = prepare(zeros, zeros, np.broadcast_to(weights, data.rows) if np.isscalar(weights) else weights)
    shared_index([data.labels, given.labels])
    check_values(given, drop=True)
    return given.weights[0].floats()[..., 0]


def _by_row(fit: Estimate, data: Data, values: np.ndarray) -> np.ndarray:
    """For each row, the value of the fit that serves it."""
    values = np.broadcast_to(values, fit.shape)
    return values[..., None] if fit.axis is None else values[..., fit.axis.places(data)]


@np.errstate(all="ignore")
def _spread(fit: Estimate, data: Data, robust: bool) -> np.ndarray:
    """The variance of the fitted curve at each row, over that of a residual."""
    fit.require_statistics()
    if fit.axis is not None:
        places = fit.axis.places(data)
        step = max(1, GATHERED_VALUES // (math.prod(fit.shape[:-1]) * fit.solution.root.shape[-1]))
        parts = []
        for rows in (np.s_[first : first + step] for first in range(0, data.rows, step)):
            one_row_each = data._replace(x=[block.view(np.s_[..., rows, None, :]) for block in data.x])
            parts.append(_spread(fit.select(places[rows]), one_row_each, robust)[..., 0])
        return np.where(places < 0, np.nan, np.concatenate(parts, axis=-1))
    solution, k = fit.solution, fit.solution.params.shape[-1]
    whitened = (
        design_rows(solution, fit.model, data) @ solution.root.reshape(*solution.root.shape[:-1], k, k).mT
    )
    spread = ((whitened @ fit.sandwich.meat if robust and fit.sandwich else whitened) * whitened).sum(axis=-1)
    return np.where(fit.n()[..., None] > 0, spread, np.nan)
