"""The `fit` function."""

from typing import Any

from numeric.core.model import make_model
from numeric.inputs.libraries import has_dask, has_tensor
from numeric.ladder.entry import open_table, solve_whole
from numeric.results.estimate import Estimate
from numeric.results.fit import Fit, output_like
from numeric.results.output import ARRAYS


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
    if form is not None:
        from numeric.api.forms import fit_form

        return fit_form(form, x, y, weights, model)
    if has_dask(x, y, weights):
        from numeric.streams.dask import fit_collections

        estimate, output = fit_collections(x, y, weights, model), output_like(x, y, weights)
    elif has_tensor(x, y, weights):
        from numeric.api.autograd import fit_tensors

        estimate, output = fit_tensors(x, y, weights, model)
    else:
        table = open_table(x, y, weights, model)
        estimate, output = Estimate(solve_whole(table), model, table.data.design), ARRAYS
    estimate.report_losses()
    return Fit(estimate, output)
