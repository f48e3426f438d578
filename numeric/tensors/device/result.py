"""A fit that was made on a device, and whose numbers stay there until something needs them on the host."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from numeric.inputs.data import Data
from numeric.solution import Solution
from numeric.tensors.device.ladder import solve_members, to_host
from numeric.tensors.device.prediction import residuals
from numeric.tensors.device.table import DeviceTable, can_stay, moved
from numeric.tensors.graph import outside
from numeric.tensors.results import TensorFit, without_statistics


class DeviceFit(TensorFit):
    def __init__(self, table: DeviceTable) -> None:
        data, self.model, self.device = table.data, table.model, table.device
        self.columns, self.responses = data.names, data.response_names
        self.resident: Any = solve_members(table, table.members(), data.batch)

    @cached_property
    def solution(self) -> Solution:  # type: ignore[override]
        return outside(to_host, self.resident)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.resident.params.shape[:-1])

    @property
    def predictors(self) -> int:
        return (self.resident.params.shape[-1] - 1) // self.model.degree

    def stored(self, name: str) -> Tensor:
        if (values := getattr(self.resident, name)) is None:
            return super().stored(name)
        return values.clone(memory_format=torch.contiguous_format)

    def forget_statistics(self) -> None:
        self.model, self.resident = self.model._replace(statistics=False), without_statistics(self.resident)
        vars(self).pop("solution", None)

    def report_losses(self) -> None:
        if (self.resident.rank < len(self.names)).any():
            super().report_losses()

    def untracked_residuals(self, data: Data) -> Tensor:
        resident = self.resident
        sizes = zip(self.shape[::-1], data.batch[::-1], strict=False)
        broadcasts = all(own == given or 1 in (own, given) for own, given in sizes)
        if broadcasts and can_stay(data, self.device) and not resident.exact:
            found = residuals(moved(data, self.device), resident.curve, resident.centre)
            if found is not None:
                return found.masked_fill_(resident.count[..., None] == 0, torch.nan)
        return super().untracked_residuals(data)

    def __reduce__(self) -> Any:
        return object.__new__, (DeviceFit,), self.__dict__
