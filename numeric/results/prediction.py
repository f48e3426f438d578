"""Evaluate a solution on new rows."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from numeric.backends.cpu import threads
from numeric.backends.cpu.evaluation import subtract_curves
from numeric.backends.cpu.passes import thread_count
from numeric.backends.cpu.table import Table
from numeric.core.layout import START, STOP
from numeric.core.model import Model
from numeric.core.progress import with_progress
from numeric.generated.steps import eliminate
from numeric.inputs.blocks import Block
from numeric.inputs.data import Data
from numeric.solve.solution import ExactFit, Solution, shift_basis

TASK_VALUES = 2**26  # between two looks at Ctrl-C
EXACT_VALUES = 2**16  # that exist as rationals together


def residuals(solution: Solution, model: Model, data: Data, owners: np.ndarray) -> np.ndarray:
    """Return y minus the unrounded curve, of shape (*batch, rows).

    `owners` holds flat indices into the solution's batch. It is (..., 1) if a member's rows share a curve,
    and (..., rows) if each row has its own.
    """
    batch = np.broadcast_shapes(data.batch, owners.shape[:-1])
    table = Table(data._replace(batch=batch, weights=[]), model._replace(drop=False))
    out = np.empty((*batch, data.rows))
    every_owner = np.broadcast_to(owners, out.shape)
    workers = thread_count(table, out.size, math.prod(batch))
    tasks = workers * (1 + out.size * table.k // (workers * TASK_VALUES))
    pieces, by_row = tasks if math.prod(batch) < tasks else 1, owners.shape[-1] > 1
    edges = np.arange(pieces + 1) * data.rows // pieces
    members = table.ranges(edges[:-1], edges[1:])
    flat_owners = (every_owner if by_row else np.broadcast_to(owners, (*batch, pieces))).flatten()
    curves = solution.curve if solution.centre is None else np.append(solution.curve, solution.centre, -1)
    curves = np.ascontiguousarray(curves).reshape(-1, curves.shape[-1])
    ends = np.concatenate(([0], np.cumsum(members[:, STOP] - members[:, START])))

    def evaluate(task: int) -> None:
        first, last = len(members) * task // tasks, len(members) * (task + 1) // tasks
        values = np.s_[ends[first] : ends[last]]
        own = flat_owners[values] if by_row else flat_owners[first:last]
        subtract_curves(table.layout, members[first:last], own, by_row, curves, out.reshape(-1)[values])

    threads.run(evaluate, range(tasks), workers, "Evaluating rows")
    if solution.exact:
        _evaluate_exactly(solution, model, data, every_owner, out)
    empty = np.broadcast_to(solution.count == 0, solution.params.shape[:-1]).reshape(-1)
    if empty.any():
        out[empty[every_owner]] = np.nan
    return out


def _evaluate_exactly(
    solution: Solution, model: Model, data: Data, owners: np.ndarray, out: np.ndarray
) -> None:
    blocks = [
        Block(np.broadcast_to(values, (*out.shape, values.shape[-1])), format)
        for values, format in data.x + data.y
    ]
    for owner in np.intersect1d(owners, list(solution.exact)).tolist():
        rows = owners == owner
        out[rows] = exact_residuals(
            [block.view(rows) for block in blocks], solution.exact[owner].params, model
        )


def exact_residuals(blocks: list[Block], params: list[Any], model: Model, scale: float = 1.0) -> np.ndarray:
    """`scale` times y less the curve, rounded once. The blocks hold x and then y, as (rows, columns)."""
    out, step = np.empty(len(blocks[0].values)), 1 + EXACT_VALUES // len(params)
    for first in with_progress(range(0, len(out), step), "Evaluating exactly"):
        rows = np.s_[first : first + step]
        out[rows] = _exact_chunk([block.view(rows) for block in blocks], params, model, scale)
    return out


def _exact_chunk(blocks: list[Block], params: list[Any], model: Model, scale: float) -> list[float]:
    from numeric.solve.exact.rounding import rational, rounded

    *x, y = (block.view(np.s_[:, at]) for block in blocks for at in range(block.values.shape[1]))
    powers = [(column, power) for column in x for power in range(1, model.degree + 1)]
    terms = [(y, 1, 1), *((*own, -param) for own, param in zip(powers, params[1:], strict=False) if param)]
    totals: list[Any] = [-params[0]] * len(y.values)
    for column, power, factor in terms:
        totals = [
            None if total is None or value is None else total + factor * rational(value) ** power
            for total, value in zip(totals, column.fractions(), strict=True)
        ]
    return [math.nan if total is None else rounded(total * rational(scale)) for total in totals]


def root_rows(solution: Solution, degree: int) -> Iterator[Solution]:
    """Each row of the inverse factor as a curve. Its values are those of one orthonormal column."""
    k, shift = solution.params.shape[-1], solution.shift
    square = solution.factor.reshape(*shift.shape[:-1], k, k)
    curves = np.concatenate((solution.root, np.tril(square.mT, -1)), axis=-1)
    if degree == 1:
        curves = shifted_curves(curves, -shift[..., None, :])
    centre = np.broadcast_to(shift[..., 1::k], (*solution.params.shape[:-1], 2)) if degree > 1 else None
    for slot in range(k):
        exact = {at: ExactFit(own.root[slot], {}) for at, own in solution.exact.items() if slot in own.root}
        curve = np.broadcast_to(curves[..., slot, :], solution.curve.shape)
        yield solution._replace(curve=curve, centre=centre, exact=exact)


def shifted_curves(curves: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Curves of degree 1, for columns from which `shifts` were subtracted. Both have high and low parts."""
    k, curves = curves.shape[-1] // 2, curves.copy()
    for slot in np.flatnonzero(shifts[..., :k].reshape(-1, k).any(axis=0)):
        constant, slope = ((curves[..., at], curves[..., k + at]) for at in (0, slot))
        curves[..., 0], curves[..., k] = eliminate(
            constant, (-shifts[..., slot], -shifts[..., k + slot]), slope
        )
    return curves


def design_rows(shift: np.ndarray, model: Model, data: Data) -> np.ndarray:
    """The shifted columns that an inverse factor applies to, as (..., rows, k). Each row has a shift."""
    k, stop = shift.shape[-1] // 2, 1 + data.design.predictors
    pairs = [block.pairs() for block in data.x]
    high, low = (np.concatenate(parts, axis=-1) for parts in zip(*pairs, strict=True))
    columns = (high - shift[..., 1:stop]) + (low - shift[..., k + 1 : k + stop])
    if model.degree > 1:
        return columns ** np.arange(k)
    return np.concatenate((np.ones((*columns.shape[:-1], 1)), columns), axis=-1)


def unshifted_root(solution: Solution, degree: int) -> np.ndarray:
    """A matrix whose Gram matrix is the inverse Gram matrix of the columns as given."""
    root = solution.root
    shift_basis(np.moveaxis(root, -1, 0), -np.moveaxis(solution.shift[..., None, :], -1, 0), degree)
    return root
