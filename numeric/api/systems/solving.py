"""Choose, for each system of a batch, the quickest method that is accurate on it."""

from collections.abc import Callable

import torch
from torch import Tensor

from numeric.api.systems.orthogonal import column_norms, orthonormal
from numeric.api.systems.spectral import Solved, has_full_rank, solve_spectrally, solve_within
from numeric.backends.torch.operands import copied
from numeric.core.model import Model
from numeric.ladder.entry import open_table, solve_whole

ROUNDED_COLUMNS = 32  # up to here, a tall system of full rank is solved as `fit` would
SCREENED_COLUMNS = 12  # from here on `fit` needs rationals to confirm an alias, so the singular values judge
RATIONAL_COLUMNS = 64  # up to here, a system that is too ill-conditioned for float64 is solved exactly
TRUSTED_CONDITION = 2.0**20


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
    n, p = a.shape[-2:]
    roundable = p <= min(n, ROUNDED_COLUMNS) and bool((ridge == ridge[0]).all())
    if roundable and (
        p < SCREENED_COLUMNS or ridge[0] > 0 or has_full_rank(a / column_norms(a.double()), a.dtype)
    ):
        return _solve_rounded(a, b, ridge)
    solved, condition = solve_spectrally(a, b, ridge)
    full = (solved.rank == p) & roundable
    _redo(solved, full, _solve_rounded, a, b, ridge)
    _redo(solved, ~full & ~(condition <= TRUSTED_CONDITION), _solve_exactly, a, b, ridge, *solved)
    return solved


def _redo(solved: Solved, chosen: Tensor, solve: Callable[..., Solved], *arguments: Tensor) -> None:
    if chosen.any():
        for whole, part in zip(solved, solve(*(argument[chosen] for argument in arguments)), strict=True):
            whole[chosen] = part


def _solve_rounded(a: Tensor, b: Tensor, ridge: Tensor) -> Solved:
    members, _, p = a.shape
    found = solve_whole(open_table(a[:, None], b.mT, None, Model(intercept=False, ridge=float(ridge[0]))))
    # If all members have one and the same a, it is factorised once.
    rank, root = (
        copied(own[:, 0], a.device).repeat_interleave(members // len(own), 0)
        for own in (found.rank, found.root)
    )
    solved = Solved(
        copied(found.params, a.device)[..., 1:].mT,
        rank.long(),
        torch.eye(p, dtype=torch.float64, device=a.device).repeat(members, 1, 1),
        root[:, 1:, 1:],
    )
    _redo(solved, solved.rank < p, _solve_deficient, a, b, ridge, solved.rank)
    return solved


def _solve_deficient(a: Tensor, b: Tensor, ridge: Tensor, rank: Tensor) -> Solved:
    solved, condition = solve_spectrally(a, b, ridge)
    _redo(
        solved,
        (solved.rank != rank) | ~(condition <= TRUSTED_CONDITION),
        _solve_exactly,
        a,
        b,
        ridge,
        *solved,
    )
    return solved


def _solve_exactly(a: Tensor, b: Tensor, ridge: Tensor, *estimate: Tensor) -> Solved:
    """Improve on float64's estimate, where the system is small enough."""
    if a.shape[-1] > RATIONAL_COLUMNS:
        return Solved(*estimate)
    from numeric.api.systems.rational import minimum_norm

    solution, _, basis, _ = estimate
    for member, penalty in enumerate(ridge.tolist()):
        solution[member], span = minimum_norm(a[member], b[member], penalty)
        if not penalty:
            basis[member] = torch.nn.functional.pad(orthonormal(span), (0, basis.shape[-1] - span.shape[1]))
    return solve_within(basis, a.double(), b.double(), ridge)._replace(solution=solution)
