"""Choose, for each system of a batch, the quickest method that is accurate on it."""

import torch
from torch import Tensor

from numeric.model import Model
from numeric.tensors.fitting import fit_exactly
from numeric.tensors.systems.spectral import Solved, orthonormal, solve_spectrally, solve_within

ROUNDED_COLUMNS = 32  # of a and of b: up to here, a tall system of full rank is solved as `fit` would
RATIONAL_COLUMNS, TRUSTED_CONDITION = (
    64,
    2.0**20,
)  # a system this small and this ill-conditioned is solved exactly


def solve_systems(a: Tensor, b: Tensor, ridge: Tensor) -> Solved:
    """Solve (members, n, p) against (members, n, responses), with a float64 ridge for each member."""
    if (ridge < 0).any() or ridge.isinf().any():
        raise ValueError(
            "ridge must be finite and not negative. Keep a learnt one positive with exp or softplus."
        )
    (members, n, p), responses = a.shape, b.shape[-1]
    if not responses:
        solved = solve_systems(a, b.new_zeros(members, n, 1), ridge)
        return solved._replace(solution=solved.solution[..., :0])
    if not a.numel():
        zeros, m = ridge.new_zeros, min(n, p)
        return Solved(
            zeros(members, p, responses), zeros(members).long(), zeros(members, p, m), zeros(members, m, p)
        )
    if (a.sum() + b.sum() + ridge.sum()).isfinite():
        return _solve_finite(a, b, ridge)
    spoilt = ~a.isfinite().all((-2, -1), keepdim=True) | ridge.isnan()[:, None, None]
    lost = spoilt | ~b.isfinite().all(-2, keepdim=True)
    solved = _solve_finite(a.masked_fill(spoilt, 0.0), b.masked_fill(lost, 0.0), ridge.nan_to_num(0.0))
    solved.solution.masked_fill_(lost, torch.nan)
    solved.root.masked_fill_(spoilt, torch.nan)
    return solved


def _solve_finite(a: Tensor, b: Tensor, ridge: Tensor) -> Solved:
    members, n, p = a.shape
    if p > n or max(p, b.shape[-1]) > ROUNDED_COLUMNS or (ridge != ridge[0]).any():
        return _solve_any_rank(a, b, ridge)
    fit = fit_exactly(a[:, None], b.mT, None, Model(intercept=False, ridge=float(ridge[0])))
    solved = Solved(
        fit.stored("params")[..., 1:].mT,
        fit.stored("rank")[:, 0].long(),
        torch.eye(p, dtype=torch.float64, device=a.device).repeat(members, 1, 1),
        fit.stored("root")[:, 0].unflatten(-1, (p + 1, p + 1))[:, 1:, 1:],
    )
    if len(deficient := (solved.rank < p).nonzero()[:, 0]):
        others = _solve_any_rank(a[deficient], b[deficient], ridge[deficient], solved.rank[deficient])
        for whole, part in zip(solved, others, strict=True):
            whole[deficient] = part
    return solved


def _solve_any_rank(a: Tensor, b: Tensor, ridge: Tensor, known_rank: Tensor | None = None) -> Solved:
    wide_a, wide_b = a.double(), b.double()
    solved, condition = solve_spectrally(wide_a, wide_b, ridge, torch.finfo(a.dtype).eps / 2)
    if a.shape[-1] > RATIONAL_COLUMNS:
        return solved
    doubted = ~(condition <= TRUSTED_CONDITION)
    if known_rank is not None:
        doubted |= solved.rank != known_rank
    for member in doubted.nonzero()[:, 0].tolist():
        from numeric.tensors.systems.rational import minimum_norm

        solved.solution[member], span = minimum_norm(a[member], b[member], float(ridge[member]))
        if not ridge[member]:
            own, rank = slice(member, member + 1), span.shape[1]
            solved.basis[member] = torch.nn.functional.pad(
                orthonormal(span), (0, solved.basis.shape[-1] - rank)
            )
            solved.root[own] = solve_within(solved.basis[own], wide_a[own], wide_b[own], ridge[own]).root
            solved.rank[member] = rank
    return solved
