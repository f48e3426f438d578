"""Least squares of any shape and rank in float64, by way of the singular values."""

from typing import NamedTuple

import torch
from torch import Tensor

from numeric.api.systems.orthogonal import column_norms, orthonormal, qr, singular_directions
from numeric.core.arithmetic import UNIT
from numeric.solve.aliasing import MARGIN


class Solved(NamedTuple):
    """For a of (members, n, p), with m = min(n, p). Rows of `root` and columns of `basis` may be zero."""

    solution: Tensor  # (members, p, responses)
    rank: Tensor
    basis: Tensor  # (members, p, m): orthonormal columns that span the rows of a
    root: Tensor  # (members, m, p): within that span, rootᵀ root is the inverse of aᵀa + ridge·I


def has_full_rank(scaled: Tensor, dtype: torch.dtype) -> bool:
    """Whether the singular values would surely keep every direction of these matrices. It is much quicker.

    Their columns have unit length, and were rounded to `dtype`.
    """
    n, p = scaled.shape[-2:]
    gram = scaled.mT @ scaled if n >= p else scaled @ scaled.mT
    gram.diagonal(0, -2, -1).sub_(((4 * torch.finfo(dtype).eps) ** 2 + 2.0**-40) * (1 if n >= p else p))
    return not torch.linalg.cholesky_ex(gram).info.any()


def solve_within(basis: Tensor, a: Tensor, b: Tensor, ridge: Tensor) -> Solved:
    """The best solution in the span of `basis`, on which `a` has full rank."""
    used = basis.any(-2)
    penalty = torch.diag_embed(torch.where(used, ridge[:, None].sqrt(), 1.0))
    # In this order, a keeps its digits under a far larger ridge.
    q, r = qr(torch.cat([penalty, a @ basis], -2))
    root = torch.linalg.solve_triangular(r.mT, basis.mT, upper=False)
    solution = basis @ torch.linalg.solve_triangular(r, q[:, basis.shape[-1] :].mT @ b, upper=True)
    return Solved(solution, torch.where(ridge > 0, a.shape[-1], used.sum(-1)), basis, root)


def _row_space(a: Tensor, norms: Tensor, ridge: Tensor, n: int, dtype: torch.dtype) -> Tensor:
    """The `basis` of Solved. The rank is judged on columns of unit length, so their units do not matter.

    A direction is dropped if rounding the n given rows to `dtype`, or the factorisation itself, could
    account for it.
    """
    p, scaled, roundoff = a.shape[-1], a / norms, torch.finfo(dtype).eps / 2
    identity = torch.eye(p, min(n, p), dtype=a.dtype, device=a.device)
    if has_full_rank(scaled, dtype):
        return orthonormal(a.mT) if n < p else identity.repeat(len(a), 1, 1)
    singular, directions = singular_directions(scaled)
    noise = (8 + max(n, p) ** 0.5) * UNIT * singular[:, :1]
    rounding = MARGIN * roundoff * max(1, p / n) ** 0.5  # in a wide matrix, many columns blur each direction
    kept = singular > noise + (ridge[:, None] == 0) * rounding
    basis = orthonormal((directions * norms * a.any(-2, keepdim=True)).mT) * kept[:, None]
    return torch.where((kept.sum(-1) == p)[:, None, None], identity, basis)


def solve_spectrally(a: Tensor, b: Tensor, ridge: Tensor) -> tuple[Solved, Tensor]:
    """Also return a condition number: about the factor by which the solution's error exceeds float64's."""
    (n, p), dtype, a, b = a.shape[-2:], a.dtype, a.double(), b.double()
    if n >= 2 * (p + b.shape[-1]):  # one pass over a tall system leaves a square one with the same solutions
        a, b = qr(torch.cat([a, b], -1), "r")[1][:, :p].split([p, b.shape[-1]], -1)
    norms = column_norms(a)
    solved = solve_within(_row_space(a, norms, ridge, n, dtype), a, b, ridge)
    # Only at full rank is the solution independent of the columns' units.
    full = (solved.basis.any(-2).sum(-1) == p)[:, None, None]
    scales = torch.where(full, norms, a.abs().amax((-2, -1), keepdim=True) * a.shape[-2] ** 0.5)
    return solved, torch.linalg.matrix_norm(solved.root * scales)
