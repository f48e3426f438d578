"""Attach values that were computed outside autograd to its graph."""

from typing import Any

import torch
from torch import Tensor


class _Substitute(torch.autograd.Function):
    @staticmethod
    def forward(surrogate: Tensor, value: Tensor) -> Tensor:
        return value.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient, None


class _DeadEnd(torch.autograd.Function):
    @staticmethod
    def forward(device: torch.device, *inputs: Tensor) -> Tensor:
        return torch.zeros((), dtype=torch.float64, device=device)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        raise RuntimeError(
            "This result has no gradient. Only params, coef, intercept, predict, residuals, rss and r2 of "
            "numeric.fit have one. Use those, or call .detach() to treat the result as a constant."
        )


def substitute(surrogate: Tensor, value: Tensor) -> Tensor:
    """A tensor with the numbers of `value` and the derivatives of `surrogate`."""
    return _Substitute.apply(surrogate.expand(value.shape), value)


def dead_end(device: torch.device, inputs: list[Tensor]) -> Tensor:
    """A surrogate that depends on the inputs, and raises when a gradient reaches it."""
    return _DeadEnd.apply(device, *inputs)
