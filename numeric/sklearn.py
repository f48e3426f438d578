"""The correctly rounded fit as a scikit-learn estimator. It needs the extra: provenfit[sklearn]."""

from typing import Any, Self

import numpy as np
from scipy import sparse

import numeric

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
    from sklearn.utils import Tags
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("numeric.sklearn needs scikit-learn 1.6 or later: pip install scikit-learn") from error

_SPARSE_FORMATS = ("csr", "csc")


class LinearRegression(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Ordinary least squares whose `coef_` and `intercept_` are the exact solution, rounded once.

    A feature that is a combination of earlier ones is marked in `aliased_`, and its coefficient is 0.
    `fit_` is the underlying `numeric.Fit`, with standard errors and `summary()`.
    """

    def __init__(self, *, fit_intercept: bool = True) -> None:
        self.fit_intercept = fit_intercept

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, accept_sparse=_SPARSE_FORMATS, multi_output=True, y_numeric=True)
        weights = None if sample_weight is None else _weights(sample_weight, len(y))
        responses = np.ascontiguousarray(_dense(y).T)
        self.fit_ = numeric.fit(_dense(X), responses, intercept=self.fit_intercept, weights=weights)
        params = np.where(self.fit_.aliased, 0.0, self.fit_.params)
        first = params.shape[-1] - self.n_features_in_
        self.coef_ = params[..., first:]
        self.intercept_ = params[..., 0][()] if first else 0.0
        self.aliased_ = np.atleast_2d(self.fit_.aliased)[0, first:]
        self.rank_ = int((~self.aliased_).sum())
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predictions of the unrounded solution, which can be far better than `X @ coef_ + intercept_`."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse=_SPARSE_FORMATS, reset=False)
        return self.fit_.predict(_dense(X)).T

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def _weights(given: Any, rows: int) -> np.ndarray:
    weights = np.full(rows, given) if np.isscalar(given) else given
    weights = check_array(weights, ensure_2d=False, input_name="sample_weight")
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {rows} samples")
    if not weights.any():
        raise ValueError("every sample weight is zero; at least one must be positive")
    return weights
