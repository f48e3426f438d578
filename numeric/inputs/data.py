"""Bring x, y and the weights to one shape, for a fit or as new rows for one that was made."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from numeric.inputs.blocks import FLOAT64, FORMATS, Block, Kind, stacked
from numeric.inputs.design import Design
from numeric.inputs.frames import from_arrow, row_labels, series_name
from numeric.inputs.labels import find_columns, shared_dimensions, shared_index, shared_members
from numeric.inputs.reading import LISTS, Columns, is_container, is_record, read


class Data(NamedTuple):
    """Every block is (..., rows, columns), and its leading dimensions broadcast to `batch`."""

    x: list[Block]
    y: list[Block]
    weights: list[Block]  # empty, or one block
    rows: int
    design: Design
    batch: tuple[int, ...] = ()
    labels: Any = None  # of the rows, as a pandas Index

    def map(self, function: Callable[[Any], Any]) -> "Data":
        """The same with `function` applied to the values of each block."""
        x, y, weights = ([Block(function(values), format) for values, format in own] for own in self[:3])
        return self._replace(x=x, y=y, weights=weights, rows=y[0].values.shape[-2])

    def cut(self, rows: slice) -> "Data":
        return self.map(lambda values: values[..., rows, :])._replace(labels=None)


def prepare(x: Any, y: Any, weights: Any = None) -> Data:
    """Read and align the input. Values are not looked at: the kernels notice bad ones as they pass."""
    if type(x) is type(y) is np.ndarray and weights is None and x.ndim <= 2 and x.shape[:1] == y.shape != ():
        x_format, y_format = FORMATS.get(x.dtype), FORMATS.get(y.dtype)
        if x_format and y_format:  # the commonest call, spared the general route's overhead
            x = x[:, None] if x.ndim == 1 else x
            design = Design((x_format,) * x.shape[1], y_format)
            return Data([Block(x, x_format)], [Block(y[:, None], y_format)], [], len(y), design)
    one_row = _count_rows(columns := read(x, "x")) == 1
    responses = read(y, "y", None, one_row)
    return _align(columns, responses, None if weights is None else _read_weights(weights, responses, one_row))


def prepare_new(design: Design, x: Any, y: Any = None) -> tuple[Data, bool]:
    """Read rows for a fit that has this design, and say whether x was a single row. Without y, it is zero."""
    if single := _is_single_row(x := from_arrow(x), design):
        x, y = [x], None if y is None else [y]
    rows = _count_rows(columns := read(x, "x", design.names))
    zeros = Columns([Block(np.broadcast_to(0.0, rows), FLOAT64)])
    data = _align(columns, zeros if y is None else read(y, "y", design.response_names, rows == 1))
    design.check_predictors(data.design.predictors)
    design.check_axes(data.design)
    if data.design.formats != design.formats or (y is not None and data.design.response != design.response):
        _check_kinds(design, data.x if y is None else data.x + data.y)
    return data, single


def _check_kinds(design: Design, blocks: list[Block]) -> None:
    by_column = (block for block in blocks for _ in range(block.values.shape[-1]))
    for column, (block, fitted) in enumerate(
        zip(by_column, (*design.formats, design.response), strict=False)
    ):
        if block.format.kind is not fitted.kind and not np.isnan(block.floats()).all():  # a gap has no kind
            design.check_kind(column, block.format.kind)


def _is_single_row(x: Any, design: Design) -> bool:
    """With one predictor a row is a single value, or a record that names it. With more, it has one axis."""
    if isinstance(x, np.ndarray):
        return x.ndim == (design.predictors > 1)
    if design.predictors == 1 and row_labels(x):
        name, (index,) = design.names[0] if design.names else None, row_labels(x)
        may_name = is_record(x) and name not in (None, series_name(x)) and index.dtype.kind in "OU"
        return may_name and any(str(label) == name for label in index)
    if is_record(x):
        return True
    if isinstance(x, LISTS):
        return design.predictors > 1 and not (x and is_container(type(x[0])))
    return len(x.shape if hasattr(x, "shape") else np.shape(x)) == (design.predictors > 1)


def _read_weights(weights: Any, responses: Columns, one_row: bool) -> Columns:
    """If each response has weights of its own, under its own name, those are matched."""
    columns = read(weights, "weights", None, one_row)
    if len(names := columns.names or []) > 1 and set(names) & set(responses.names or ()):
        return read(weights, "weights", responses.names, one_row)
    return columns


def _count_rows(columns: Columns) -> int:
    shape = columns.shape
    return shape[-2] if len(shape) > 1 else len(_as_matrices(columns)[0].values)


def _as_matrices(columns: Columns) -> list[Block]:
    first = columns.blocks[0].values
    if first.ndim == 0:
        raise ValueError("x is a single number. Pass one value per row.")
    if first.ndim > 1:
        return columns.blocks
    return [Block(values[:, None], format) for values, format in columns.blocks]


def _align(columns: Columns, responses: Columns, weights: Columns | None = None) -> Data:
    blocks = _as_matrices(columns)
    shape = blocks[0].values.shape
    inputs = [own for own in (columns, responses, weights) if own]
    named = [own.dimensions for own in inputs if own.dimensions]
    dimensions = shared_dimensions(named) if named else ()
    labels = _row_labels([own.indexes for own in inputs if own.indexes], len(shape) > 2)
    response = _row_values(responses, "y", shape)
    weight = [] if weights is None else [_row_values(weights, "weights", shape)]
    if weight and weight[0].format.kind is not Kind.NUMBER:
        raise TypeError("weights holds times. Convert it to numbers.")
    batch: tuple[int, ...] = ()
    if len(shape) > 2 or response.values.ndim > 2 or weight:
        batch = _batch_shape(blocks[0], response, *weight)
    formats = tuple(chain.from_iterable((format,) * values.shape[-1] for values, format in blocks))
    members = shared_members(own.members for own in inputs) if batch else ()
    if members and (labelled := members[-1]) is not None and (names := responses.names):
        given = list(map(str, labelled))  # the columns of a frame name the last axis of the batch too
        if sorted(given) == sorted(names):
            shared_members([[labelled], [labelled[list(find_columns(names, given, "x"))]]])
    design = Design(formats, response.format, columns.names, responses.names, None, members, dimensions)
    return Data(blocks, [response], weight, shape[-2], design, batch, labels)


def _row_labels(indexes: list[Sequence[Any]], own_x: bool) -> Any:
    """The labels that all inputs must share. Members of a batch that have their own x may have their own."""
    if own_x and len(set(map(len, indexes))) == 1 and len(indexes[0]) > 1:
        for member in zip(*indexes, strict=True):
            shared_index(member)
        return None
    return shared_index(chain.from_iterable(indexes)) if indexes else None


def _row_values(columns: Columns, label: str, x_shape: tuple[int, ...]) -> Block:
    """View y or the weights as (..., rows, 1)."""
    values, format = stacked(columns.blocks, label) if len(columns.blocks) > 1 else columns.blocks[0]
    rows = x_shape[-2]
    if values.shape == (rows, 1) and len(x_shape) == 2:
        return Block(values, format)
    if values.ndim == 0:
        raise ValueError(f"{label} is a single number. Pass one value per row.")
    if values.shape[-1] != rows:
        found = f"x has {rows} rows, but {label} has shape {values.shape}"
        if values.ndim > 1 and values.shape[-2] == rows:
            raise ValueError(f"{found}. Rows go on the last axis of {label}: transpose it.")
        raise ValueError(f"{found}, with {values.shape[-1]} on its last axis. Give each row one value.")
    return Block(values[..., None], format)


def _batch_shape(*blocks: Block) -> tuple[int, ...]:
    shapes = [block.values.shape[:-2] for block in blocks]
    try:
        return np.broadcast_shapes(*shapes) if any(shapes) else ()
    except ValueError as error:
        listed = ", ".join(
            f"{label} has {shape}" for label, shape in zip(("x", "y", "weights"), shapes, strict=False)
        )
        raise ValueError(
            f"The leading dimensions do not broadcast: {listed}. Make them equal, or 1."
        ) from error
