"""Responses that share their x are solved together, from one factorisation."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from numeric.backends.cpu import threads
from numeric.backends.cpu.gram import SHORT_ROWS
from numeric.backends.cpu.loading import BLOCK_ROWS
from numeric.backends.cpu.passes import MANY_MEMBERS, thread_count
from numeric.backends.cpu.table import Table
from numeric.core.layout import DECIDED, EXACT, SUSPECT
from numeric.inputs.blocks import NULLABLE, Block
from numeric.ladder.climb import Source, climb, climb_on
from numeric.ladder.rows import Rows
from numeric.solve.solution import Solution, unpack

RESPONSE_VALUES = 2**16  # how many values of y are in the cache at a time
NARROW_SLOTS = 5  # up to here, short members are quicker side by side, each with its own factorisation
MOST_PUT_OFF = 0.75  # of a chunk's responses; for more, repeating their first pass does not pay


def solve_side_by_side(table: Table) -> Solution | None:
    """Solve many short, narrow members apart. None for others, or if most need an exact factorisation."""
    data = table.data
    if table.k > NARROW_SLOTS or data.rows > SHORT_ROWS or math.prod(data.batch) < MANY_MEMBERS:
        return None
    if (source := Rows(table, table.members())).first_pass():
        return source.solution(data.batch)
    is_hard = (source.records().status[:, 0] == EXACT) | (source.results[:, SUSPECT] != 0)
    return climb_on(source).solution(data.batch) if is_hard.mean() <= MOST_PUT_OFF else None


def shared_axis(table: Table) -> int | None:
    """The longest axis of the batch along which only y changes."""
    data = table.data
    fixed = [_expanded(block, len(data.batch)).values for block in data.x[:1] + data.weights]
    axes = [
        axis
        for axis, length in enumerate(data.batch)
        if length > 1 and all(values.shape[axis] == 1 or values.strides[axis] == 0 for values in fixed)
    ]
    if not axes or 0 in data.batch or (table.model.drop and _has_gaps(data.y[0])):
        return None
    return max(axes, key=data.batch.__getitem__)


def _expanded(block: Block, dimensions: int) -> Block:
    return block.view((None,) * (dimensions + 2 - block.values.ndim) + (...,))


def _has_gaps(block: Block) -> bool:
    """Gaps in y give each response rows of its own."""
    if not block.format.precision and block.format.storage != NULLABLE.storage:
        return False
    values = block.values
    # min and max find a gap without a copy: NaN spreads to both, and NaT is the least integer. bfloat16 is
    # held as integers, among which its NaNs are the largest, signed or unsigned.
    extremes = np.array(
        [values.min(), values.max(), values.view(f"u{values.itemsize}").max().view(values.dtype)]
    )
    return bool(np.isnan(Block(extremes, block.format).floats()).any())


def solve_shared(table: Table, axis: int, source_for: Callable[[Table], Source], at_once: bool) -> Solution:
    """Unless `at_once`, the responses are taken in chunks that fit the cache."""
    data, dimensions, length = table.data, len(table.data.batch), table.data.batch[axis]
    x, weights = (
        [_expanded(block, dimensions).view((slice(None),) * axis + (0,)) for block in blocks]
        for blocks in (data.x, data.weights)
    )
    y = _expanded(data.y[0], dimensions)
    responses = np.moveaxis(np.broadcast_to(y.values[..., 0], (*data.batch, data.rows)), axis, -1)
    rest = responses.shape[:-2]
    step = length if at_once else max(2 * table.k, RESPONSE_VALUES // min(data.rows + 32, BLOCK_ROWS))
    put_off = np.zeros(length, bool)

    def source_of(chosen: Any) -> Source:
        some = [Block(responses[..., chosen], y.format)]
        return source_for(Table(data._replace(x=x, y=some, weights=weights, batch=rest), table.model, data))

    def begin(chunk: slice) -> Source:
        """Later rungs work on all the responses of a source, so an undecided minority is put off."""
        if (source := source_of(chunk)).first_pass():
            return source
        is_open = (source.records().status != DECIDED).any(axis=0)
        if at_once or is_open.mean() > MOST_PUT_OFF or source.results[:, SUSPECT].any():
            return climb_on(source)
        put_off[chunk] = is_open
        return source

    workers = thread_count(table, data.rows * math.prod(data.batch) // table.k, math.prod(data.batch))
    chunks: list[Any] = [np.s_[first : first + step] for first in range(0, length, step)]
    sources = threads.run(begin, chunks, workers)
    waiting = np.flatnonzero(put_off)
    later = [waiting[first : first + step] for first in range(0, len(waiting), step)]
    sources += threads.run(lambda chosen: climb(source_of(chosen)), later, workers)
    places = np.moveaxis(np.arange(math.prod(data.batch)).reshape(data.batch), axis, -1).reshape(-1, length)
    solution = _joined(sources, chunks + later, places)
    return solution.map(lambda own: np.moveaxis(own.reshape(*rest, *own.shape[1:]), len(rest), axis))


def _joined(sources: list[Source], chunks: list[Any], places: np.ndarray) -> Solution:
    """One solution in the shape of `places`, its flat indices. A later source overwrites an earlier one."""
    joined: dict[str, Any] = {"exact": {}}
    for source, chosen in zip(sources, chunks, strict=True):
        # The count, the rank and the factor belong to x, so any source's will do. But a polynomial's curve is
        # in powers of x less a centre, which each source chose for itself.
        shared, own = unpack(source.results[:, None], source.k, source.model, {}), source.records()
        fields = {"params": own.params, "curve": own.curve}
        fields |= {"rss": own.rss, "r2": own.r2, "stderr": own.stderr} if source.model.statistics else {}
        fields |= {} if shared.centre is None else {"centre": shared.centre}
        for name, values in fields.items():
            if name not in joined:
                joined[name] = np.empty((*places.shape, *values.shape[2:]))
            joined[name][:, chosen] = values
        own_places = places[:, chosen]
        joined["exact"] |= {own_places.item(at): curve for at, curve in source.curves.items()}
    return shared._replace(deferred=source.deferred, **joined)
