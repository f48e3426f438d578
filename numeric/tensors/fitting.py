"""`fit` for tensors, and for the textbook forms."""

from typing import Any

from numeric.fitting import fit_arrays
from numeric.model import Model
from numeric.result import Fit
from numeric.tensors.forms import check_form, fit_form
from numeric.tensors.gradients import vary
from numeric.tensors.operands import describe, tracked
from numeric.tensors.results import as_tensors


def fit_tensors(x: Any, y: Any, weights: Any, model: Model, form: str | None) -> Fit:
    inputs = x, y, weights
    if form is not None:
        check_form(form, data := describe(*inputs), model)
        return fit_form(form, _fit_exactly(inputs, model), data, inputs)
    if not tracked(*inputs):
        return _fit_exactly(inputs, model)
    fit = _fit_exactly(inputs, model._replace(statistics=True))  # gradients need the inverse factor
    fit.variation = vary(fit, describe(*inputs))
    if not model.statistics:
        fit.model, fit.solution = model, type(fit.solution)(*fit.solution[:6])
    return fit


def _fit_exactly(inputs: tuple[Any, Any, Any], model: Model) -> Any:
    return as_tensors(fit_arrays(*inputs, model), *inputs)
