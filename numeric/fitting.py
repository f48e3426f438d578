"""The `fit` function."""

import sys
from typing import Any

from numeric.batches import solve_batch
from numeric.inputs.data import prepare
from numeric.inputs.reading import has_tensor, library
from numeric.model import Model, make_model
from numeric.result import Fit


def fit(
    x: Any,
    y: Any,
    *,
    intercept: bool = True,
    degree: int = 1,
    weights: Any = None,
    ridge: float = 0.0,
    missing: str = "raise",
    statistics: bool = True,
    form: str | None = None,
) -> Fit:
    """Fit y on x by least squares. Each parameter is the exact solution, rounded once to float64.

    Args:
        x: One predictor of shape (n,), or p of them as (..., n, p). Leading dimensions make a batch.
        y: The response, of shape (..., n). A data frame holds one response per column.
        intercept: Whether to fit a constant term, which comes first in `params`.
        degree: Fit a polynomial of this degree in one predictor, with exact powers.
        weights: Non-negative precision weights, of shape (..., n). A row of weight zero counts for nothing.
        ridge: Add this times the squared norm of `coef` to the objective. The intercept stays free.
        missing: "raise" refuses NaN and NaT; "drop" leaves their rows out, for each member of a batch.
        statistics: False computes the parameters and their bounds only.
        form: Run this textbook formula in the input's own dtype instead. The result is then not exact.

    Raises:
        ValueError: The shapes do not match, there are no rows, or a value or option is not allowed.
        TypeError: The input is not real numbers or times.
    """
    model = make_model(intercept, degree, ridge, missing, statistics)
    if form is not None or has_tensor(x, y, weights):
        from numeric.tensors.fitting import fit_tensors

        result = fit_tensors(x, y, weights, model, form)
    elif "dask" in sys.modules and "dask" in map(library, (x, y, weights)):
        from numeric.streams.dask import fit_collections

        result = fit_collections(x, y, weights, model)
    else:
        result = fit_arrays(x, y, weights, model)
    result.report_losses()
    return result


def fit_arrays(x: Any, y: Any, weights: Any, model: Model) -> Fit:
    data = prepare(x, y, weights)
    if not data.rows:
        raise ValueError("x and y have no rows. A fit needs at least one.")
    return Fit(solve_batch(data, model), model, data.names, data.response_names)
