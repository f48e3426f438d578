"""Derivatives of the solution, of any order. At deficient rank they hold for changes that keep the rank.

With M = aᵀa + ridge·I, write H for its pseudoinverse and N for the projection on its null space. Then
dH = -H dM H + H² dM N + N dM H² and dN = -H dM N - N dM H, so applying H and N is all that any order needs.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from numeric.generated.gradients import gradients


class System(NamedTuple):
    """A factorised M, in float64. `basis` and `root` are constants; `a` and `ridge` carry the derivatives."""

    a: Tensor
    ridge: Tensor  # (..., 1, 1)
    basis: Tensor
    root: Tensor

    def split(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """H and N times the vectors."""
        return _Split.apply(*self, vectors)

    def inverse(self, vectors: Tensor) -> Tensor:
        return self.split(vectors)[0]


class _Split(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(
        a: Tensor, ridge: Tensor, basis: Tensor, root: Tensor, vectors: Tensor
    ) -> tuple[Tensor, Tensor]:
        outside = vectors - basis @ (basis.mT @ vectors)
        inverse = root.mT @ (root @ vectors) + torch.where(ridge > 0, outside / ridge, 0.0)
        return inverse, torch.where(ridge > 0, 0.0, outside)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        ctx.save_for_backward(*inputs[:4], *output)
        ctx.save_for_forward(*inputs[:4], *output)

    @staticmethod
    def backward(ctx: Any, for_inverse: Tensor, for_null: Tensor) -> tuple[Tensor | None, ...]:
        system, (inverse, null) = System(*ctx.saved_tensors[:4]), ctx.saved_tensors[4:]
        (h_first, n_first), (h_second, n_second) = system.split(for_inverse), system.split(for_null)
        # The gradient for M is left · rightᵀ.
        left = torch.cat([-h_first - n_second, system.inverse(h_first) - h_second, n_first], -1)
        right = torch.cat([inverse, null, system.inverse(inverse)], -1)
        grad_a = system.a @ left @ right.mT + system.a @ right @ left.mT
        grad_ridge = -(h_first * inverse).sum((-2, -1), keepdim=True)
        return grad_a, grad_ridge, None, None, h_first + n_second

    @staticmethod
    def jvp(
        ctx: Any, d_a: Tensor, d_ridge: Tensor, _: Any, __: Any, d_vectors: Tensor
    ) -> tuple[Tensor, Tensor]:
        system, (inverse, null) = System(*ctx.saved_tensors[:4]), ctx.saved_tensors[4:]

        def moved(vectors: Tensor) -> Tensor:
            return d_a.mT @ (system.a @ vectors) + system.a.mT @ (d_a @ vectors) + d_ridge * vectors

        (d_inverse, d_null), turned = system.split(d_vectors - moved(inverse)), system.inverse(moved(null))
        return d_inverse + system.inverse(turned) + system.split(moved(system.inverse(inverse)))[
            1
        ], d_null - turned


def backward(system: System, b: Tensor, solution: Tensor, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients for a, b and the ridge."""
    dual, null = system.split(gradient)
    # Turning the row space adds (a H x)(N gradient)ᵀ. That is the generated formula for one more right-hand
    # side, whose solution is zero.
    grad_a, grad_b, grad_ridge = gradients(
        system.a,
        torch.cat([b, system.a @ system.inverse(solution)], -1),
        torch.cat([solution, torch.zeros_like(solution)], -1),
        torch.cat([dual, null], -1),
    )
    return grad_a, grad_b[..., : b.shape[-1]], grad_ridge


def tangent(system: System, b: Tensor, solution: Tensor, d_a: Tensor, d_b: Tensor, d_ridge: Tensor) -> Tensor:
    """How the solution changes."""
    a = system.a
    imbalance = d_a.mT @ (b - a @ solution) + a.mT @ (d_b - d_a @ solution) - d_ridge * solution
    return system.inverse(imbalance) + system.split(d_a.mT @ (a @ system.inverse(solution)))[1]
