"""Run numeric.solve.solver on moments of shape (numbers, members), into results of the same orientation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from numeric.backends.cpu.solving import NO_EVIDENCE, solve_singly
from numeric.backends.torch.table import DeviceTable
from numeric.core.layout import result_size
from numeric.core.model import Model
from numeric.solve import solver
from numeric.solve.workspace import Task, python_scratch


def solve_lists(moments: Sequence[Any], model: Model, ridge: Any, tolerances: Sequence[float]) -> list[Any]:
    """The result for one response, from numbers of any kind."""
    k = len(tolerances)
    result = [0.0] * result_size(k, model.statistics, 1)
    task = Task(k, 1, model.degree, model.intercept, ridge, model.statistics, False, False)
    pairs = list(zip(moments[::2], moments[1::2], strict=True))
    solver.solve(pairs, result, None, python_scratch(tolerances), task)
    return result


def solve_on_device(table: DeviceTable, moments: Tensor) -> Tensor:
    outputs = solve_lists(moments.unbind(), table.model, table.model.ridge, table.tolerances.tolist())
    results = moments.new_empty(len(outputs), moments.shape[1])
    for place, output in enumerate(outputs):
        results[place] = output
    return results


def solve_on_host(table: DeviceTable, moments: Tensor) -> Tensor:
    """For few members or many columns, the compiled solver is quicker than a torch call per operation."""
    model = table.model
    results = np.zeros((moments.shape[1], result_size(table.k, model.statistics, 1)))
    given = np.ascontiguousarray(moments.T.numpy(force=True))
    solve_singly(given, results, NO_EVIDENCE, table.tolerances, 1, tuple(model), False)
    return torch.from_numpy(results).to(table.device).T
