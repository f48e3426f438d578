"""Evaluate a solution on new rows."""

import math

import numpy as np

from numeric.backends.cpu import threads
from numeric.backends.cpu.evaluation import subtract_curves
from numeric.backends.cpu.passes import thread_count
from numeric.backends.cpu.table import Table
from numeric.core.layout import START, STOP
from numeric.core.model import Model
from numeric.inputs.blocks import Block
from numeric.inputs.data import Data
from numeric.solve.solution import Solution, shift_basis


def residuals(solution: Solution, model: Model, data: Data, owners: np.ndarray) -> np.ndarray:
    """Return y minus the unrounded curve, of shape (*batch, rows).

    `owners` holds flat indices into the solution's batch. It is (..., 1) if a member's rows share a curve,
    and (..., rows) if each row has its own.
    """
    batch = np.broadcast_shapes(data.batch, owners.shape[:-1])
    table = Table(data._replace(batch=batch), model._replace(drop=False))
    out = np.empty((*batch, data.rows))
    every_owner = np.broadcast_to(owners, out.shape)
    workers = thread_count(table, out.size)
    pieces = data.rows if owners.shape[-1] > 1 else workers if math.prod(batch) < workers else 1
    edges = np.arange(pieces + 1) * data.rows // max(pieces, 1)
    members = table.ranges(edges[:-1], edges[1:])
    flat_owners = np.broadcast_to(owners, (*batch, pieces)).flatten()
    curves = np.ascontiguousarray(solution.curve).reshape(-1, 2 * table.k)
    centres = (
        np.empty((0, 2)) if solution.centre is None else np.ascontiguousarray(solution.centre).reshape(-1, 2)
    )
    ends = np.concatenate(([0], np.cumsum(members[:, STOP] - members[:, START])))

    def evaluate(worker: int) -> None:
        first, last = len(members) * worker // workers, len(members) * (worker + 1) // workers
        target = out.reshape(-1)[ends[first] : ends[last]]
        subtract_curves(table.layout, members[first:last], flat_owners[first:last], curves, centres, target)

    threads.run(evaluate, range(workers), workers)
    if solution.exact:
        _evaluate_exactly(solution, model, data, every_owner, out)
    empty = np.broadcast_to(solution.count == 0, solution.params.shape[:-1]).reshape(-1)
    if empty.any():
        out[empty[every_owner]] = np.nan
    return out


def _evaluate_exactly(
    solution: Solution, model: Model, data: Data, owners: np.ndarray, out: np.ndarray
) -> None:
    from numeric.solve.exact.rounding import rational, rounded

    blocks = [
        Block(np.broadcast_to(values, (*out.shape, values.shape[-1])), format)
        for values, format in data.x + data.y
    ]
    for place in zip(*np.nonzero(np.isin(owners, list(solution.exact))), strict=True):
        *x, y = (value for block in blocks for value in block.view(place).fractions())
        params = solution.exact[owners[place]]
        terms = [(value, power) for value in x for power in range(1, model.degree + 1)]
        used = [
            (param, value, power) for param, (value, power) in zip(params[1:], terms, strict=True) if param
        ]
        if y is None or any(value is None for _, value, _ in used):
            out[place] = math.nan
        else:
            curve = sum(
                (param * rational(value) ** power for param, value, power in used if value), params[0]
            )
            out[place] = rounded(rational(y) - curve)


def design_rows(solution: Solution, model: Model, data: Data) -> np.ndarray:
    """The shifted columns that `solution.root` applies to, as (..., rows, k)."""
    k = solution.params.shape[-1]
    pairs = [block.pairs() for block in data.x]
    high, low = (np.concatenate(parts, axis=-1) for parts in zip(*pairs, strict=True))
    shift = solution.shift[..., None, :]
    stop = 1 + data.design.predictors
    columns = (high - shift[..., 1:stop]) + (low - shift[..., k + 1 : k + stop])
    if model.degree > 1:
        return columns ** np.arange(k)
    return np.concatenate((np.ones((*columns.shape[:-1], 1)), columns), axis=-1)


def unshifted_root(solution: Solution, degree: int) -> np.ndarray:
    """A matrix whose Gram matrix is the inverse Gram matrix of the columns as given."""
    k = solution.params.shape[-1]
    root = solution.root.reshape(*solution.root.shape[:-1], k, k).copy()
    shift_basis(np.moveaxis(root, -1, 0), -np.moveaxis(solution.shift[..., None, :], -1, 0), degree)
    return root
