"""`fit` for tensors: the exact fit outside autograd, then its gradients."""

from typing import Any

from numeric.api.estimation import Errors, estimate_rows
from numeric.backends.torch.graph import outside, uncompiled
from numeric.backends.torch.operands import describe, tracked
from numeric.core.model import Model
from numeric.ladder.entry import open_table
from numeric.results.estimate import Estimate
from numeric.results.gradients import vary
from numeric.results.tensors import Tensors, tensors_like


@uncompiled
def fit_tensors(
    x: Any, y: Any, weights: Any, model: Model, errors: Errors | None
) -> tuple[Estimate, Tensors]:
    inputs = x, y, weights
    output = tensors_like(inputs)
    if not tracked(*inputs):
        return outside(_estimate, *inputs, model, errors), output
    # Gradients need the inverse factor, which comes with the statistics.
    estimate = outside(_estimate, *inputs, model._replace(statistics=True), errors)
    estimate.stored = estimate.stored.completed()
    output.variation = vary(estimate, describe(*inputs), output.device)
    return estimate if model.statistics else estimate.without_statistics(), output


def _estimate(x: Any, y: Any, weights: Any, model: Model, errors: Errors | None) -> Estimate:
    return estimate_rows(open_table(x, y, weights, model), errors)
