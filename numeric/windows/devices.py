"""The seam between the CPU's kernels and a device's, for windows, groups and streams."""

from typing import Any

from numeric.inputs.reading import has_tensor
from numeric.model import Model
from numeric.result import Fit


def table_on_device(x: Any, y: Any, weights: Any, model: Model) -> Any:
    """The rows where they are, or None if the CPU's kernels should serve."""
    if not has_tensor(x, y, weights):
        return None
    from numeric.tensors.device.table import device_table

    return device_table(x, y, weights, model)


def like_inputs(fit: Fit, *inputs: Any) -> Any:
    """Make a new fit give tensors if a tensor went in."""
    if not has_tensor(*inputs):
        return fit
    from numeric.tensors.results import as_tensors

    return as_tensors(fit, *inputs)
