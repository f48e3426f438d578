"""Solve a whole batch. Responses that share their x are solved together, from one factorisation."""

import math
from typing import Any

import numpy as np

from numeric.cpu.loading import BLOCK_ROWS
from numeric.cpu.table import Table
from numeric.inputs.blocks import NULLABLE, Block
from numeric.inputs.data import Data
from numeric.ladder import solve_as_batch, solve_members
from numeric.layout import record_start
from numeric.model import Model
from numeric.solution import Solution, unpack

RESPONSE_VALUES = 2**16  # how many values of y are in the cache at a time


def solve_batch(data: Data, model: Model) -> Solution:
    if data.batch and (axis := _shared_axis(data, model)) is not None:
        return _solve_shared(data, model, axis)
    table = Table(data, model)
    return solve_as_batch(table, table.members(), data.batch)


def _expanded(block: Block, dimensions: int) -> Block:
    return block.view((None,) * (dimensions + 2 - block.values.ndim) + (...,))


def _shared_axis(data: Data, model: Model) -> int | None:
    """The longest axis of the batch along which only y changes."""
    fixed = [_expanded(block, len(data.batch)).values for block in data.x[:1] + data.weights]
    axes = [
        axis
        for axis, length in enumerate(data.batch)
        if length > 1 and all(values.shape[axis] == 1 or values.strides[axis] == 0 for values in fixed)
    ]
    if not axes or 0 in data.batch or (model.drop and _has_gaps(data.y[0])):
        return None
    return max(axes, key=data.batch.__getitem__)


def _has_gaps(block: Block) -> bool:
    """Gaps in y give each response rows of its own."""
    if not block.format.precision and block.format.kind != NULLABLE.kind:
        return False
    values = block.values
    # A gap is one of the extremes. Among bfloat16's bits, a negative NaN is the unsigned maximum.
    extremes = np.array(
        [values.min(), values.max(), values.view(f"u{values.itemsize}").max().view(values.dtype)]
    )
    return bool(np.isnan(Block(extremes, block.format).floats()).any())


def _solve_shared(data: Data, model: Model, axis: int) -> Solution:
    dimensions, length = len(data.batch), data.batch[axis]
    x, weights = (
        [_expanded(block, dimensions).view((slice(None),) * axis + (0,)) for block in blocks]
        for blocks in (data.x, data.weights)
    )
    y = _expanded(data.y[0], dimensions)
    responses = np.moveaxis(np.broadcast_to(y.values[..., 0], (*data.batch, data.rows)), axis, -1)
    rest = responses.shape[:-2]
    k = model.slots(data.predictors)
    start = record_start(k, model.statistics, 0)
    step = max(2 * k, RESPONSE_VALUES // min(data.rows, BLOCK_ROWS))
    places = np.moveaxis(np.arange(math.prod(data.batch)).reshape(data.batch), axis, -1).reshape(-1, length)
    chunks = []
    exact: dict[int, list[Any]] = {}
    for first in range(0, length, step):
        part = Block(responses[..., first : first + step], y.format)
        table = Table(data._replace(x=x, y=[part], weights=weights, batch=rest), model, data)
        results, curves = solve_members(table, table.members())
        exact |= {
            places.item(member, first + response): curve for (member, response), curve in curves.items()
        }
        header = results[:, :start].reshape(*rest, 1, start)
        record = results[:, start:].reshape(*rest, table.responses, -1)
        centre = unpack(header, record, k, model.degree, {}).centre
        chunks.append((record, None if centre is None else np.broadcast_to(centre, (*record.shape[:-1], 2))))
    records, centres = zip(*chunks, strict=True)
    header, record = np.moveaxis(header, -2, axis), np.moveaxis(np.concatenate(records, -2), -2, axis)
    solution = unpack(header, record, k, model.degree, exact)
    if model.degree > 1:  # each chunk chose its own
        return solution._replace(centre=np.moveaxis(np.concatenate(centres, -2), -2, axis))
    return solution
