"""Fit Dask arrays and data frames: exact totals of each partition, added in a tree on the workers."""

import functools
import itertools
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed

from numeric.core.model import Model
from numeric.inputs.libraries import library, reorderings
from numeric.inputs.reading import Columns, read
from numeric.results.estimate import Estimate
from numeric.streams.totals import Totals, add_totals, chunk_totals

FAN_IN = 8
_LABELS = "x", "y", "weights"


class Pieces(NamedTuple):
    """An input, cut along its rows."""

    parts: list[Any]  # Delayed objects, or the one input that is in memory
    lengths: tuple[int, ...] | None  # None while they are unknown
    axis: int


class UnevenPartitions(Exception):
    """Partitions that were paired by their number hold different numbers of rows."""


def fit_collections(x: Any, y: Any, weights: Any, model: Model) -> Estimate:
    """Rows pair up by position, however each input is partitioned."""
    given = [x, y] if weights is None else [x, y, weights]
    given = [
        own if library(own) == "dask" else read(own, label)
        for own, label in zip(given, _LABELS, strict=False)
    ]
    inputs = [_pieces(value, _row_axis(value, given[0], not index)) for index, value in enumerate(given)]
    _check_order(inputs)
    if len({len(own.parts) for own in inputs}) == 1 and not any(own.lengths for own in inputs):
        try:  # columns of one frame, as a rule, so counting their rows first would be a wasted pass
            return _fit(list(zip(*(own.parts for own in inputs), strict=True)), None, inputs, model)
        except UnevenPartitions:
            pass
    return _fit(*_aligned(inputs), inputs, model)


def _check_order(inputs: list[Pieces]) -> None:
    """Rows pair up only if all inputs went through the very same shuffles."""
    firsts = (own.parts[0] for own in inputs)
    if len({reorderings(part) if isinstance(part, Delayed) else frozenset() for part in firsts}) > 1:
        raise ValueError(
            "The inputs come from separate runs of a shuffle, sort or merge, so their rows may be in "
            "different orders. Pass columns of one Dask frame, as in fit(frame[['a']], frame['y']), "
            "and not their .values."
        )


def _row_axis(value: Any, x: Any, is_x: bool) -> int:
    dimensions = len(value.shape)
    if dimensions == 1 or hasattr(type(value), "columns") or (isinstance(value, Columns) and value.tabular):
        return 0
    if dimensions == 0:
        raise ValueError("An input is a single number. Pass one value per row.")
    is_column = dimensions == 2 and value.shape[1] == 1 and len(x.shape) <= 2
    return dimensions - (2 if is_x or is_column else 1)


def _pieces(value: Any, axis: int) -> Pieces:
    if library(value) != "dask":
        return Pieces([value], (value.shape[axis],), axis)
    # Optimised apart, x and y would each get a shuffle of their own, and the two may order rows differently.
    if not hasattr(value, "chunks"):
        return Pieces(value.to_delayed(optimize_graph=False), None, axis)
    whole = value.rechunk({other: -1 for other in range(value.ndim) if other != axis})
    lengths = None if np.isnan(whole.chunks[axis]).any() else whole.chunks[axis]
    return Pieces(whole.to_delayed(optimize_graph=False).ravel().tolist(), lengths, axis)


def _aligned(inputs: list[Pieces]) -> tuple[list[Any], list[int]]:
    """Cut every input wherever one of them is cut. Return the chunks and their first rows."""
    lengths = dask.compute(
        *(own.lengths or [dask.delayed(_length)(part, own.axis) for part in own.parts] for own in inputs)
    )
    edges = [np.cumsum([0, *own]) for own in lengths]
    for label, own in zip(_LABELS[1:], edges[1:], strict=False):
        if own[-1] != edges[0][-1]:
            raise ValueError(
                f"x has {edges[0][-1]} rows, but {label} has {own[-1]}. Give each row one value."
            )
    cuts, chunks = np.unique(np.concatenate(edges)).tolist(), []
    for start, stop in itertools.pairwise(cuts):
        chunk = []
        for (parts, _, axis), own in zip(inputs, edges, strict=True):
            index = own.searchsorted(start, "right") - 1
            cut = dask.delayed(_rows) if dask.is_dask_collection(parts[index]) else _rows
            chunk.append(cut(parts[index], axis, slice(start - own.item(index), stop - own.item(index))))
        chunks.append(chunk)
    return chunks, cuts


def _length(part: Any, axis: int) -> int:
    return part.shape[axis]


def _rows(part: Any, axis: int, rows: slice) -> Any:
    if isinstance(part, Columns):
        return part.cut(axis, rows)
    return getattr(part, "iloc", part)[(*[slice(None)] * axis, rows) if axis else rows]


def _fit(chunks: list[Any], first_rows: list[int] | None, inputs: list[Pieces], model: Model) -> Estimate:
    total = functools.partial(_partition_totals, model, [own.axis for own in inputs])
    level = [
        dask.delayed(total, name="totals")(index, first_rows and first_rows[index], *chunk)
        for index, chunk in enumerate(chunks)
    ]
    while len(level) > 1:
        level = [dask.delayed(add_totals)(*level[at : at + FAN_IN]) for at in range(0, len(level), FAN_IN)]
    if not level or (totals := level[0].compute()) is None:
        raise ValueError("x and y have no rows. A fit needs at least one.")
    return totals.estimate(model)


def _partition_totals(
    model: Model, axes: list[int], index: int, first_row: int | None, x: Any, y: Any, weights: Any = None
) -> Totals | None:
    if len(set(map(_length, (x, y, weights), axes))) > 1:
        raise UnevenPartitions
    try:
        return chunk_totals(x, y, weights, model, first_row or 0)
    except ValueError as error:
        if first_row is not None:
            raise
        raise ValueError(f"In partition {index}: {error}") from None
