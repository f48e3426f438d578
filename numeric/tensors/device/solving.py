"""Run numeric.solver on moments of shape (numbers, members), into results of the same orientation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from numeric import solver
from numeric.cpu.solving import solve_singly
from numeric.layout import record_start
from numeric.model import Model
from numeric.tensors.device.table import DeviceTable


def solve_lists(
    moments: Sequence[Any], k: int, model: Model, ridge: Any, roundoffs: Sequence[float]
) -> list[Any]:
    """The result for one response, from numbers of any kind."""
    result = [0.0] * record_start(k, model.statistics, 1)
    scratch = [[None] * (k + 1) ** 2 for _ in range(8)]
    options = k, 1, model.degree, model.intercept, ridge, model.statistics
    solver.solve(
        list(zip(moments[::2], moments[1::2], strict=True)), result, scratch, roundoffs, options, False
    )
    return result


def solve_on_device(table: DeviceTable, moments: Tensor) -> Tensor:
    roundoffs = list(map(float, table.roundoffs()))
    outputs = solve_lists(moments.unbind(), table.k, table.model, table.model.ridge, roundoffs)
    results = moments.new_empty(len(outputs), moments.shape[1])
    for place, output in enumerate(outputs):
        results[place] = output
    return results


def solve_on_host(table: DeviceTable, moments: Tensor) -> Tensor:
    """For few members or many columns, the compiled solver is quicker than a torch call per operation."""
    model = table.model
    results = np.zeros((moments.shape[1], record_start(table.k, model.statistics, 1)))
    given = np.ascontiguousarray(moments.T.numpy(force=True))
    solve_singly(table.blank_table().layout, given, results, model.ridge, model.statistics, False)
    return torch.from_numpy(results).to(table.device).T
