"""Read any one input, be it an array, a list, a tensor, a series or a frame, into blocks and labels."""

import re
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from numeric.inputs.blocks import BFLOAT16, FLOAT64, Block, array_block, gapped_block, stacked
from numeric.inputs.frames import frame_columns, from_arrow, is_frame, row_labels, series_block, series_name
from numeric.inputs.labels import Dimension, find_columns, shared_dimensions, shared_members
from numeric.inputs.libraries import library, reorderings
from numeric.inputs.scalars import scalar_block

LISTS = (list, tuple, deque)
MAX_NESTING = 32


@dataclass(slots=True)
class Columns:
    """One block of any shape or, from a table, a 1-D block per column."""

    blocks: list[Block]
    names: list[str] | None = None
    tabular: bool = False
    indexes: Sequence[Any] = ()  # pandas' row labels; from a list of series or frames, those of each
    members: Sequence[Any] = ()  # xarray's labels along each axis of the batch, or None where it has none
    dimensions: Sequence[Dimension] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.blocks[0].values.shape + (len(self.blocks),) * self.tabular

    def cut(self, axis: int, rows: slice) -> "Columns":
        blocks = [block.view((*[slice(None)] * axis, rows)) for block in self.blocks]
        return replace(self, blocks=blocks, indexes=[index[rows] for index in self.indexes])

    def matched(self, wanted: list[str] | None, label: str) -> "Columns":
        """The wanted columns of an input that was read before they were known."""
        if not wanted or not self.names or wanted == self.names:
            return self
        places = find_columns(wanted, self.names, label)
        if self.tabular:
            return replace(self, blocks=[self.blocks[place] for place in places], names=wanted)
        block = self.blocks[0].view((..., places) if label == "x" else places)
        return replace(self, blocks=[block], names=wanted)


def read(value: Any, label: str, wanted: list[str] | None = None, one_row: bool = False) -> Columns:
    """`label` is x, y or weights. If the value's columns have names, only the `wanted` ones are read.

    If x has `one_row`, a shape of (n, 1) is that of n responses, and not that of a column.
    """
    if type(value) is np.ndarray and value.dtype != object:
        return Columns([array_block(value, label)])
    if isinstance(value, Columns):
        return value.matched(wanted, label)
    if isinstance(value, LISTS):
        return _read_list(value, label, wanted)
    source = library(value := from_arrow(value))
    if source == "torch":
        return Columns([_tensor_block(value, label)])
    if source in ("pandas", "polars") and hasattr(type(value), "shape"):
        return _read_labelled(value, label, wanted)
    if source == "xarray":
        return _read_xarray(value, label, wanted, one_row)
    if source == "polars":
        raise TypeError(f"{label} is lazy. Call .collect() first, or stream it into an Accumulator.")
    if source == "dask":
        if reorderings(value):
            raise ValueError(
                f"{label} was shuffled, sorted or merged, so its rows have no fixed order. Compute it first."
            )
        return read(value.compute(), label, wanted)
    if source == "scipy":
        raise TypeError(f"{label} is a sparse matrix. Pass {label}.toarray().")
    if (array := np.asarray(value)).dtype == object:
        return _read_scalars(
            (value if np.ma.isMaskedArray(value) else array).ravel().tolist(), array.shape, label
        )
    if np.ma.isMaskedArray(value):
        return Columns([gapped_block(array, np.ma.getmaskarray(value), label)])
    return Columns([array_block(array, label)])


def is_record(value: Any) -> bool:
    """Whether it could be one row that names its values: a pandas series, a mapping or a named tuple."""
    if isinstance(value, tuple):
        return hasattr(value, "_fields")
    return isinstance(value, Mapping) or (bool(row_labels(value)) and not is_frame(value))


def record_fields(record: Any) -> tuple[list[str], list[Any]]:
    if isinstance(record, tuple):
        return list(record._fields), list(record)  # type: ignore[attr-defined]
    record = record.to_series() if library(record) == "xarray" else record
    values = record.values() if isinstance(record, Mapping) else record.array
    return [str(key) for key in record.keys()], list(values)  # noqa: SIM118  (a series iterates its values)


def named_columns(value: Any) -> tuple[list[str], list[Any]] | None:
    """The names and columns of a frame, or those that all of some records have. None for anything else."""
    if is_frame(value := from_arrow(value)):
        return frame_columns(value)
    if not isinstance(value, LISTS) or not value or not all(map(is_record, value)):
        return None
    rows = [dict(zip(*record_fields(record), strict=True)) for record in value]
    names = [name for name in rows[0] if all(name in row for row in rows)]
    return names, [[row[name] for row in rows] for name in names]


def _tensor_block(tensor: Any, label: str) -> Block:
    import torch

    if tensor.layout != torch.strided:
        raise TypeError(f"{label} is a sparse tensor. Pass {label}.to_dense().")
    if tensor.dtype == torch.bfloat16:
        return Block(tensor.detach().view(torch.int16).numpy(force=True), BFLOAT16)
    return array_block(tensor.numpy(force=True), label)


def _read_labelled(value: Any, label: str, wanted: list[str] | None) -> Columns:
    indexes = row_labels(value)
    if not is_frame(value):
        if name := series_name(value):
            find_columns(wanted, [name], label)
        return Columns([series_block(value, label)], [name] if name else None, False, indexes)
    names, series = frame_columns(value)
    places = find_columns(wanted, names, label)
    if not places:
        return Columns([array_block(np.empty(value.shape), label)], indexes=indexes)
    blocks = [series_block(series[place], f"Column {names[place]!r} of {label}") for place in places]
    return Columns(blocks, wanted or names, True, indexes)


def _read_xarray(value: Any, label: str, wanted: list[str] | None, one_row: bool) -> Columns:
    """The axes mean what those of an array do. Where one has a coordinate, that labels it."""
    labels = [value.indexes.get(name) for name in value.dims]
    is_column = value.shape[1:] == (1,) and (len(value) == 1 or not one_row)
    has_columns = value.ndim > 1 if label == "x" else is_column
    across = -1 if has_columns else 0  # the axis of the predictors or the responses
    names = [name] if value.ndim == 1 and (name := series_name(value)) else None
    if (has_columns or value.ndim == 2) and labels[across] is not None:
        names = list(map(str, labels[across]))
    if names and (places := find_columns(wanted, names, label)) != range(len(names)):
        value, labels[across] = value.isel({value.dims[across]: places}), labels[across][places]
    *members, rows = labels[: -1 if has_columns else None] or [None]
    dimensions = [
        Dimension(str(name), place, label == "x")
        for place, name in enumerate(reversed(value.dims), -has_columns)
        if value.size > 1 and not re.fullmatch(r"dim_\d+", str(name))  # xarray makes those up
    ]
    blocks, indexes = read(value.to_numpy(), label).blocks, [rows] * (rows is not None)
    return Columns(blocks, names and (wanted or names), False, indexes, members, dimensions)


def _read_list(value: Sequence[Any], label: str, wanted: list[str] | None) -> Columns:
    items, shape = _flattened(value, label)
    types = set(map(type, items))
    if types == {float}:  # the commonest list, spared the look at each column
        return Columns([Block(np.array(items).reshape(shape), FLOAT64)])
    if not any(is_container(own) for own in types):
        return _read_scalars(items, shape, label)
    if types == {np.ndarray} and len({(item.dtype, item.shape) for item in items}) == 1:
        return read(np.array(items).reshape(*shape, *items[0].shape), label)  # quicker than one at a time
    if label == "x" and any(map(is_record, items)):
        if len(shape) == 1:
            return _read_records(items, wanted)
        items, shape = list(value), shape[:1]  # a batch, in which each member is a list of rows
    return _read_parts(items, shape, label, wanted)


def is_container(own: type) -> bool:
    return hasattr(own, "__len__") and not issubclass(own, str | bytes | type(np.ma.masked))


def _flattened(value: Sequence[Any], label: str) -> tuple[list[Any], tuple[int, ...]]:
    """What nested lists hold, in order, and their shape."""
    shape, first = [len(value)], value
    while first and type(first := first[0]) in (list, tuple):
        shape.append(len(first))
        if len(shape) > MAX_NESTING:
            raise ValueError(f"{label} has lists nested more than {MAX_NESTING} deep. Pass an array.")
    items = list(value)
    for depth, length in enumerate(shape[1:], 1):
        if not set(map(type, items)) <= {list, tuple}:
            return items, tuple(shape[:depth])
        if set(map(len, items)) != {length}:
            raise _ragged(label)
        items = list(chain.from_iterable(items))
    return items, tuple(shape)


def _ragged(label: str) -> ValueError:
    return ValueError(f"{label} is ragged: every row needs the same number of values.")


def _read_scalars(items: list[Any], shape: tuple[int, ...], label: str) -> Columns:
    if label == "x" and len(shape) == 2 and shape[1] > 1:
        width = shape[1]  # each column keeps its own type
        return Columns(
            [scalar_block(items[at::width], f"Column {at} of x") for at in range(width)], None, True
        )
    values, format = scalar_block(items, label)
    return Columns([Block(values.reshape(shape), format)])


def _read_records(records: Sequence[Any], wanted: list[str] | None) -> Columns:
    """Rows of x that name their values. With no names wanted, the first row gives them."""
    if not all(map(is_record, records)):
        raise TypeError("Some rows of x name their values and others do not. Pass a data frame.")
    names, rows = wanted or record_fields(records[0])[0], []
    for given, values in map(record_fields, records):
        if not wanted and len(given) != len(names):
            raise _ragged("x")
        rows.append([values[place] for place in find_columns(names, given, "x")])
    columns = zip(names, zip(*rows, strict=True), strict=True)
    blocks = [scalar_block(list(column), f"Column {name!r} of x") for name, column in columns]
    return Columns(blocks, names, True) if blocks else read(rows, "x")


def _read_parts(items: list[Any], shape: tuple[int, ...], label: str, wanted: list[str] | None) -> Columns:
    """Arrays, series or frames in a list. Each keeps its own gaps and labels."""
    parts = []
    if label == "x":
        for item in items:  # with no names wanted, the first table that has some gives them
            parts.append(part := read(item, label, wanted))
            wanted = wanted or (part.names if len(part.shape) > 1 else None)
    else:
        names = [series_name(item) or "" for item in items]
        if len(shape) == 1 and (any(names) if wanted else all(names) and len(names) > 1):
            items = [items[place] for place in find_columns(wanted, names, label)]  # the columns of a table
            wanted, shape = wanted or names, (len(items),)
        else:
            wanted = None
        parts = [read(item, label, one_row=True) for item in items]  # rows are on each one's last axis
    if len({part.shape for part in parts}) > 1:
        raise _ragged(label)
    blocks = [stacked(part.blocks, label, -1) if part.tabular else part.blocks[0] for part in parts]
    values, format = stacked(blocks, label)
    indexes = [index for part in parts for index in part.indexes]
    members = shared_members(part.members for part in parts)
    are_rows = label == "x" and len(parts[0].shape) == 1  # each was read as if it were a column
    dimensions = shared_dimensions(part.dimensions for part in parts if not are_rows)
    block = Block(values.reshape(*shape, *parts[0].shape), format)
    return Columns([block], wanted, False, indexes, members, dimensions)
