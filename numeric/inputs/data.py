"""Bring x, y and the weights to one shape, and name a bad value by its row and column."""

from typing import Any, NamedTuple

import numpy as np

from numeric.inputs.blocks import FLOAT64, FORMATS, Block
from numeric.inputs.reading import Columns, library, read

_SCAN_VALUES = 2**20


class Data(NamedTuple):
    """Every block is (..., rows, columns), and its leading dimensions broadcast to `batch`."""

    x: list[Block]
    y: list[Block]
    weights: list[Block]  # empty, or one block
    rows: int
    predictors: int
    batch: tuple[int, ...] = ()
    names: list[str] | None = None
    response_names: list[str] | None = None


def predictor_blocks(columns: Columns) -> list[Block]:
    first = columns.blocks[0].values
    if first.ndim == 0:
        raise ValueError("x is a single number. Pass one value per row.")
    if first.ndim > 1:
        return columns.blocks
    return [Block(values[:, None], format) for values, format in columns.blocks]


def prepare(x: Any, y: Any, weights: Any = None) -> Data:
    """Read and align the input. Values are not looked at: the kernels notice bad ones as they pass."""
    if type(x) is type(y) is np.ndarray and weights is None and x.ndim <= 2 and x.shape[:1] == y.shape != ():
        x_format, y_format = FORMATS.get(x.dtype), FORMATS.get(y.dtype)
        if x_format and y_format:  # the commonest call, spared the general route's overhead
            x = x[:, None] if x.ndim == 1 else x
            return Data([Block(x, x_format)], [Block(y[:, None], y_format)], [], *x.shape)
    if hasattr(x, "reindex"):
        check_labels(x, y, weights)
    return align(read(x, "x"), read(y, "y"), None if weights is None else read(weights, "weights"))


def align(columns: Columns, responses: Columns, weights: Columns | None = None) -> Data:
    blocks = predictor_blocks(columns)
    shape = blocks[0].values.shape
    predictors = len(blocks) if columns.tabular else shape[-1]
    response = _row_values(responses, "y", shape)
    weight = [] if weights is None else [_row_values(weights, "weights", shape)]
    if weight and weight[0].format.ticks:
        raise TypeError("weights holds times. Convert it to numbers.")
    batch: tuple[int, ...] = ()
    if len(shape) > 2 or response.values.ndim > 2 or weight:
        batch = _batch_shape(blocks[0], response, *weight)
    return Data(blocks, [response], weight, shape[-2], predictors, batch, columns.names, responses.names)


def _row_values(columns: Columns, label: str, x_shape: tuple[int, ...]) -> Block:
    """View y or the weights as (..., rows, 1)."""
    values, format = _stacked(columns, label) if len(columns.blocks) > 1 else columns.blocks[0]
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


def _stacked(columns: Columns, label: str) -> Block:
    """The columns of a data frame as one batch."""
    blocks = columns.blocks
    if len({(block.format, block.values.dtype) for block in blocks}) == 1:
        return Block(np.stack([block.values for block in blocks]), blocks[0].format)
    floats = np.stack([block.floats() for block in blocks])
    for block, converted in zip(blocks, floats, strict=True):
        if not block.format.precision and (block.format.ticks > 1 or (np.abs(converted) >= 2.0**53).any()):
            raise TypeError(
                f"{label} mixes times or very large integers with other types. Fit those columns apart."
            )
    return Block(floats, FLOAT64)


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


def check_labels(x: Any, *others: Any) -> None:
    """Rows pair up by position, which a pandas user with reordered rows would not expect."""
    for other in others:
        if library(other) != "pandas" or not hasattr(other, "reindex") or not hasattr(x, "index"):
            continue
        left, right = x.index, getattr(other, "index", x.index)
        if (
            len(left) == len(right)
            and not left.equals(right)
            and left.isin(right).all()
            and right.isin(left).all()
        ):
            raise ValueError(
                "The pandas inputs have the same row labels in different orders. "
                "Align them, as in y.loc[x.index], or pass .to_numpy() to pair rows by position."
            )


def check_values(data: Data, drop: bool, first_row: int = 0) -> None:
    """Raise a ValueError that names the first value that is not allowed, if there is one."""
    for label, blocks, names in (
        ("x", data.x, data.names),
        ("y", data.y, None),
        ("weights", data.weights, None),
    ):
        first_column = 0
        for block in blocks:
            if fault := _first_fault(block, drop, negative=label == "weights"):
                (*member, row, column), value = fault
                place = f"row {row + first_row}"
                if label == "x":
                    place += (
                        f", column {names[first_column + column]!r}"
                        if names
                        else f", column {first_column + column}"
                    )
                elif label == "y" and data.response_names:
                    place += f", column {data.response_names[member.pop() if member else 0]!r}"
                place += (
                    f" of batch member {member[0] if len(member) == 1 else tuple(member)}" if member else ""
                )
                raise ValueError(_complaint(label, value, place))
            first_column += block.values.shape[-1]


def _first_fault(block: Block, drop: bool, negative: bool) -> tuple[list[int], float] | None:
    rows = block.values.shape[-2]
    step = max(1, _SCAN_VALUES * rows // max(block.values.size, 1))
    for start in range(0, rows, step):
        floats = block.view(np.s_[..., start : start + step, :]).floats()
        bad = np.isinf(floats) if drop else ~np.isfinite(floats)
        if (bad := bad | (floats < 0) if negative else bad).any():
            *member, row, column = (int(index) for index in np.unravel_index(bad.argmax(), bad.shape))
            return [*member, start + row, column], float(floats[(*member, row, column)])
    return None


def _complaint(label: str, value: float, place: str) -> str:
    if np.isnan(value):
        return f"{label} is missing (NaN) at {place}. Pass missing='drop' to leave such rows out."
    if np.isinf(value):
        return f"{label} is infinite ({value}) at {place}. Remove or replace that value."
    return f"weights is negative ({value}) at {place}. Weights must be zero or more."
