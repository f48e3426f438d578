"""`fit` for tensors, and for the textbook forms."""

from typing import Any

from numeric.fitting import fit_arrays
from numeric.model import Model
from numeric.result import Fit
from numeric.tensors.device.table import device_table
from numeric.tensors.forms import check_form, fit_form
from numeric.tensors.gradients import vary
from numeric.tensors.graph import outside, uncompiled
from numeric.tensors.operands import CPU, describe, result_device, tracked
from numeric.tensors.results import TensorFit, on_device


@uncompiled
def fit_tensors(x: Any, y: Any, weights: Any, model: Model, form: str | None) -> Fit:
    inputs = x, y, weights
    if form is not None:
        check_form(form, data := describe(*inputs), model)
        return fit_form(form, outside(fit_exactly, *inputs, model), data, inputs)
    if not tracked(*inputs):
        return outside(fit_exactly, *inputs, model)
    fit = outside(fit_exactly, *inputs, model._replace(statistics=True))  # gradients need the inverse factor
    fit.track(*inputs)
    fit.variation = vary(fit, describe(*inputs))
    if not model.statistics:
        fit.forget_statistics()
    return fit


def fit_exactly(x: Any, y: Any, weights: Any, model: Model) -> TensorFit:
    """The correctly rounded fit, by the CPU kernels or on the inputs' device. It has no gradients."""
    if (table := device_table(x, y, weights, model)) is None:
        return on_device(fit_arrays(x, y, weights, model), result_device(x, y, weights) or CPU)
    from numeric.tensors.device.result import DeviceFit

    return DeviceFit(table)
