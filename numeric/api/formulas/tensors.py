"""A model's columns from tensors: computed on their device in float64, and followed by autograd."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from numeric.api.formulas.expansion import evaluate
from numeric.api.formulas.expressions import Evaluation, Memory, as_numbers, parse
from numeric.api.formulas.variables import Variables
from numeric.backends.torch.operands import result_device


class _OnDevice(Evaluation):
    device: Any

    def column(self, name: str) -> Any:
        if name in self.memory.constants or not isinstance(given := self.variables.given(name), Tensor):
            high, low = as_numbers(super().column(name)).pairs()
            if (np.abs(low) > 0).any():
                raise _would_round(repr(name))
            return torch.tensor(high, device=self.device)
        return given.to(self.device)

    def calculate(self, operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Tensor:
        return operation(self.widened(left), self.widened(right))

    def apply(self, name: str, *arguments: Any) -> Tensor:
        return getattr(torch, name)(*map(self.widened, arguments))

    def widened(self, value: Any) -> Tensor:
        return (
            _widened(value)
            if isinstance(value, Tensor)
            else torch.tensor(value, dtype=torch.float64, device=self.device)
        )


def _widened(values: Tensor) -> Tensor:
    if values.is_complex():
        raise TypeError("A column holds complex numbers. Fit the real and imaginary parts separately.")
    if not values.is_floating_point() and (values.double().to(values.dtype) != values).any():
        raise _would_round("A column")
    return values.double()


def _would_round(name: str) -> ValueError:
    return ValueError(f"{name} has values that a float64 tensor would round. Shift it, or pass NumPy arrays.")


def tensor_columns(texts: list[str], variables: Variables, memory: Memory, given: list[Any]) -> Tensor:
    """Columns that are used as given keep their dtype if they share one."""
    evaluation = _OnDevice(variables, memory)
    evaluation.device, rows = result_device(*given), variables.count()
    values = [evaluate(evaluation, text, parse(text)) for text in texts]
    if len({getattr(own, "dtype", None) for own in values}) > 1 or not all(map(torch.is_tensor, values)):
        values = [evaluation.widened(own) for own in values]
    if not values:
        return torch.empty((rows, 0), dtype=torch.float64, device=evaluation.device)
    return torch.stack([own.expand(rows) for own in values], -1)


def tensor_with_rows(given: Tensor, rows: np.ndarray) -> Tensor:
    return torch.cat([_widened(given), torch.tensor(rows, device=given.device).reshape(-1, *given.shape[1:])])
