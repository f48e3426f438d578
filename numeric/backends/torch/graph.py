"""Compute values outside autograd, and attach them to its graph."""

import functools
from collections.abc import Callable
from types import SimpleNamespace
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


class _Outside(torch.autograd.Function):
    @staticmethod
    def forward(function: Callable[..., Any], *arguments: Any) -> Any:
        return SimpleNamespace(result=function(*arguments))  # torch looks into tuples, but not into this

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass


def uncompiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Hide a function from torch.compile, which would trace its NumPy code. The compiler is not imported."""
    hidden = torch._disable_dynamo(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return (hidden if torch.compiler.is_compiling() else function)(*arguments)

    return call


def outside(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a function that reads its tensors' memory, which torch.func hides from all but a Function."""
    if torch._C._are_functorch_transforms_active():
        return _Outside.apply(function, *arguments).result
    return function(*arguments)


def substitute(surrogate: Tensor, value: Tensor) -> Tensor:
    """A tensor with the numbers of `value` and the derivatives of `surrogate`."""
    return _Substitute.apply(surrogate.expand(value.shape), value)


def dead_end(device: torch.device, inputs: list[Tensor]) -> Tensor:
    """A surrogate that depends on the inputs, and raises when a gradient reaches it."""
    return _DeadEnd.apply(device, *inputs)
