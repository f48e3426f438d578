"""`fit` for tensors, and for the textbook forms."""

from typing import Any

from numeric.fitting import fit_arrays
from numeric.model import Model
from numeric.result import Fit
from numeric.tensors.device.table import device_table
from numeric.tensors.forms import check_form, fit_form
from numeric.tensors.gradients import vary
from numeric.tensors.operands import describe, tracked
from numeric.tensors.results import TensorFit, as_tensors


def fit_tensors(x: Any, y: Any, weights: Any, model: Model, form: str | None) -> Fit:
    inputs = x, y, weights
    if form is not None:
        check_form(form, data := describe(*inputs), model)
        return fit_form(form, fit_exactly(inputs, model), data, inputs)
    if not tracked(*inputs):
        return fit_exactly(inputs, model)
    fit = fit_exactly(inputs, model._replace(statistics=True))  # gradients need the inverse factor
    fit.variation = vary(fit, describe(*inputs))
    if not model.statistics:
        fit.forget_statistics()
    return fit


def fit_exactly(inputs: tuple[Any, Any, Any], model: Model) -> TensorFit:
    """The correctly rounded fit, by the CPU kernels or on the inputs' device."""
    if (table := device_table(*inputs, model)) is None:
        return as_tensors(fit_arrays(*inputs, model), *inputs)
    from numeric.tensors.device.result import DeviceFit

    fit = DeviceFit(table)
    fit.track(*inputs)
    return fit
