"""Confirm, without an exact solve, that the columns a wide fit left out on suspicion are aliased.

The solver has shown that no kept column is aliased, and has fitted without the suspects. For each suspect
it offers coefficients c. With v = (c, -1), the column is aliased if 2 ‖Xv‖² ≤ 16 Σ v² u² ‖x‖², whatever
the error in c; docs/error-analysis.md says why.
"""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from numeric.cpu.passes import member_moments, run_pass
from numeric.cpu.table import Table
from numeric.layout import (
    NOISE,
    PARAMS,
    RECORD_HEADER,
    RESULT_HEADER,
    ROW_EXTRAS,
    SHIFT,
    SPREAD,
    SUSPECT,
    X_OFFSET,
    Y_OFFSET,
    record_start,
)
from numeric.solver import SMALLEST_NORM


def confirm(
    result: np.ndarray,
    statistics: bool,
    evidence: np.ndarray,
    norms: np.ndarray,
    roundoffs: list[Fraction],
    residual_norms: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> None:
    """Clear the suspicion from a result of degree 1 without ridge, if the evidence holds.

    `evidence` is the same result with statistics. `norms` are lower bounds for the columns as given, and
    `residual_norms(suspects, directions)` gives upper bounds on ‖Xv‖.
    """
    k = len(norms)
    root = evidence[RESULT_HEADER + 2 * k :][: k * k].reshape(k, k)
    left_out = np.isnan(result[record_start(k, statistics, 0) + RECORD_HEADER + PARAMS * k :][:k])
    suspects = np.flatnonzero(left_out & (root.diagonal() == -1))
    if (
        not len(suspects) == result[SUSPECT] == evidence[SUSPECT]
        or not suspects[0]
        or not np.isfinite(root).all()
    ):
        return
    # A coefficient that is all rounding error would spoil a residual that is exactly zero.
    directions = root[suspects]
    terms = np.abs(directions) * norms
    directions[terms < 2.0**-60 * terms.max(axis=1, keepdims=True)] = 0.0
    directions[np.arange(len(suspects)), suspects] = -1.0
    allowances = 4 * np.linalg.norm(directions * norms * np.array(roundoffs, float), axis=1)
    if np.isfinite(allowances).all() and (1.5 * residual_norms(suspects, directions) <= allowances).all():
        root[suspects] = result[SUSPECT] = 0.0


def confirm_from_rows(table: Table, member: np.ndarray, result: np.ndarray) -> None:
    k, data, model = table.k, table.data, table.model
    evidence = result[None]
    if not model.statistics:
        evidence = np.empty((1, record_start(k, True, table.responses)))
        run_pass(Table(data, model._replace(statistics=True)), member[None], evidence)
    norms = _norms(member_moments(table, member[None]), k)

    def residual_norms(suspects: np.ndarray, directions: np.ndarray) -> np.ndarray:
        columns = [
            block.view(np.s_[..., index : index + 1])
            for block in data.x
            for index in range(block.values.shape[-1])
        ]
        trial = Table(data._replace(y=[columns[slot - 1] for slot in suspects]), model)
        as_response = member[None].copy()
        as_response[0, Y_OFFSET] = member[X_OFFSET]
        curves = np.zeros((1, len(suspects), 2 * k))
        curves[0, :, :k] = directions
        curves[0, np.arange(len(suspects)), suspects] = 0.0
        rows = member_moments(trial, as_response, curves)[0, 2:].reshape(-1, k + ROW_EXTRAS, 2)[k:]
        underflow = np.where(rows[:, k + SPREAD, 1] == 0, 0.0, SMALLEST_NORM)
        return np.sqrt(rows[:, k, 0]) + rows[:, k + NOISE, 0] * norms[0] + underflow

    confirm(result, model.statistics, evidence[0], norms, table.roundoffs(), residual_norms)


def _norms(moments: np.ndarray, k: int) -> np.ndarray:
    """The weighted norm of each column as given, from the moments of the shifted ones."""
    rows = moments[0, 2:].reshape(-1, k + ROW_EXTRAS, 2)[:k, :, 0]
    shifts, squares = rows[:, k + SHIFT], rows[:, :k].diagonal()
    # A shift can be far from the weighted data, so allow for cancellation.
    terms = np.stack((squares, 2 * shifts * rows[:, 0], shifts * shifts * squares[0]))
    return np.sqrt(np.maximum(terms.sum(axis=0) - 2.0**-50 * np.abs(terms).sum(axis=0), 0.0))
