"""`fit` for tensors: the exact fit outside autograd, then its gradients."""

from typing import Any

from numeric.backends.torch.graph import outside, uncompiled
from numeric.backends.torch.operands import describe, tracked
from numeric.core.model import Model
from numeric.ladder.entry import open_table, solve_whole
from numeric.results.estimate import Estimate
from numeric.results.gradients import vary
from numeric.results.tensors import Tensors, tensors_like


@uncompiled
def fit_tensors(x: Any, y: Any, weights: Any, model: Model) -> tuple[Estimate, Tensors]:
    inputs = x, y, weights
    output = tensors_like(inputs)
    if not tracked(*inputs):
        return outside(_estimate, *inputs, model), output
    estimate = outside(
        _estimate, *inputs, model._replace(statistics=True)
    )  # gradients need the inverse factor
    estimate.stored = estimate.stored.completed()
    output.variation = vary(estimate, describe(*inputs), output.device)
    return estimate if model.statistics else estimate.without_statistics(), output


def _estimate(x: Any, y: Any, weights: Any, model: Model) -> Estimate:
    table = open_table(x, y, weights, model)
    return Estimate(solve_whole(table), model, table.data.design)
