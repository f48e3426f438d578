"""Confirm, without an exact solve, that the columns a wide fit left out on suspicion are aliased.

The solver has shown that no kept column is aliased, and has fitted without the suspects. For each suspect
it offers evidence: an estimate v of the combination that gives its residual. If ‖Xv‖ is within the aliasing
rule by a factor of √2, the column is aliased whatever the error in v; docs/error-analysis.md says why.
"""

import numpy as np

from numeric.backends.cpu.passes import member_moments
from numeric.backends.cpu.table import Table
from numeric.core.layout import NOISE, SHIFT, SPREAD, X_OFFSET, Y_OFFSET, moment_rows
from numeric.solve.aliasing import allowance
from numeric.solve.bounds import SMALLEST_NORM


@np.errstate(all="ignore")
def confirmed(
    table: Table, member: np.ndarray, moments: np.ndarray, suspects: np.ndarray, evidence: np.ndarray
) -> bool:
    """Whether the evidence, a row of k for each suspect, holds for a member without powers or ridge."""
    if not suspects[0] or not np.isfinite(evidence).all():
        return False
    norms, directions = _norms(moments, table.k), evidence.copy()
    # A coefficient that is all rounding error would spoil a residual that is exactly zero.
    terms = np.abs(directions) * norms
    directions[terms < 2.0**-60 * terms.max(axis=1, keepdims=True)] = 0.0
    directions[np.arange(len(suspects)), suspects] = -1.0
    allowed = np.sqrt(allowance(table.tolerances, directions * norms, 1.0).sum(axis=1))
    if not np.isfinite(allowed).all():
        return False
    return bool((1.5 * _residual_norms(table, member, suspects, directions, norms[0]) <= allowed).all())


def _residual_norms(
    table: Table, member: np.ndarray, suspects: np.ndarray, directions: np.ndarray, root_weight: float
) -> np.ndarray:
    """Upper bounds on ‖Xv‖, from a pass in which the suspects are the responses."""
    k, data = table.k, table.data
    columns = [(block, index) for block in data.x for index in range(block.values.shape[-1])]
    responses = [block.view(np.s_[..., at : at + 1]) for block, at in (columns[s - 1] for s in suspects)]
    as_response = member[None].copy()
    as_response[0, Y_OFFSET] = member[X_OFFSET]
    curves = np.zeros((1, len(suspects), 2 * k))
    curves[0, :, :k] = directions
    curves[0, np.arange(len(suspects)), suspects] = 0.0
    trial = Table(data._replace(y=responses), table.model, first_product=k + len(suspects))
    rows = moment_rows(member_moments(trial, as_response, curves), k)[k:]
    underflow = np.where(rows[:, k + SPREAD, 1] == 0, 0.0, SMALLEST_NORM)
    return np.sqrt(rows[:, k, 0]) + rows[:, k + NOISE, 0] * root_weight + underflow


def _norms(moments: np.ndarray, k: int) -> np.ndarray:
    """A lower bound on the weighted norm of each column as given, from the moments of the shifted ones."""
    rows = moment_rows(moments, k)[:k, :, 0]
    shifts, squares = rows[:, k + SHIFT], rows[:, :k].diagonal()
    # A shift can be far from the weighted data, so allow for cancellation.
    terms = np.stack((squares, 2 * shifts * rows[:, 0], shifts * shifts * squares[0]))
    return np.sqrt(np.maximum(terms.sum(axis=0) - 2.0**-50 * np.abs(terms).sum(axis=0), 0.0))
