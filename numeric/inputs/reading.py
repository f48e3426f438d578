"""Read arrays, lists, tensors, series and data frames. No library is imported: its objects bring it along."""

import datetime
import sys
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from numeric.inputs.blocks import BFLOAT16, Block, array_block, gapped_block


class Columns(NamedTuple):
    """One block of any shape or, from a table, a 1-D block per column."""

    blocks: list[Block]
    names: list[str] | None = None
    tabular: bool = False


def library(value: Any) -> str:
    """The package that a value's class, or one of its bases, comes from."""
    for base in type(value).__mro__:
        package = base.__module__.partition(".")[0]
        if package in ("numpy", "torch", "pandas", "polars", "dask", "scipy"):
            return package
    return ""


def has_tensor(*inputs: Any) -> bool:
    tensor = getattr(sys.modules.get("torch"), "Tensor", ())
    return any(isinstance(value, tensor) for value in inputs)


def read(value: Any, label: str) -> Columns:
    if type(value) is np.ndarray and value.dtype != object:
        return Columns([array_block(value, label)])
    source = library(value)
    if source == "torch":
        return Columns([_tensor_block(value, label)])
    if source in ("pandas", "polars"):
        return _read_labelled(value, label, _pandas_block if source == "pandas" else _polars_block)
    if source == "scipy":
        raise TypeError(f"{label} is a sparse matrix. Pass {label}.toarray().")
    if np.ma.isMaskedArray(value):
        return Columns([gapped_block(np.asarray(value), np.ma.getmaskarray(value), label)])
    return _read_nested(value, label)


def _tensor_block(tensor: Any, label: str) -> Block:
    import torch

    if tensor.layout != torch.strided:
        raise TypeError(f"{label} is a sparse tensor. Pass {label}.to_dense().")
    if tensor.dtype == torch.bfloat16:
        return Block(tensor.detach().view(torch.int16).numpy(force=True), BFLOAT16)
    return array_block(tensor.numpy(force=True), label)


def _read_labelled(value: Any, label: str, column_block: Any) -> Columns:
    if hasattr(type(value), "collect"):
        raise TypeError(f"{label} is a lazy frame. Call .collect() first, or stream it into an Accumulator.")
    if not hasattr(type(value), "columns"):
        name = getattr(value, "name", None)
        return Columns([column_block(value, label)], None if name in (None, "") else [str(name)])
    names = [str(name) for name in value.columns]
    series = value.get_columns() if column_block is _polars_block else [column for _, column in value.items()]
    blocks = [
        column_block(column, f"Column {name!r} of {label}")
        for name, column in zip(names, series, strict=True)
    ]
    return Columns(blocks, names, True) if blocks else Columns([array_block(np.empty(value.shape), label)])


def _pandas_block(series: Any, label: str) -> Block:
    dtype = series.dtype
    if dtype.name == "category":
        raise TypeError(f"{label} is categorical. Encode it as 0/1 columns, as pandas.get_dummies does.")
    if isinstance(dtype, np.dtype) or dtype.kind not in "biufmM":
        return _single(read(np.asarray(series), label), label)
    if dtype.kind in "mM":  # a time zone or Arrow storage; the conversion gives UTC
        unit = getattr(getattr(dtype, "pyarrow_dtype", dtype), "unit", "s")
        return array_block(
            series.to_numpy(f"{dtype.kind}8[{unit}]", na_value=np.array("NaT", dtype.kind)[()]), label
        )
    if not hasattr(dtype, "numpy_dtype"):
        return array_block(np.asarray(series), label)
    return gapped_block(series.to_numpy(dtype.numpy_dtype, na_value=0), np.asarray(series.isna()), label)


def _polars_block(series: Any, label: str) -> Block:
    import polars

    dtype = series.dtype
    if dtype.is_integer() or dtype == polars.Boolean:
        if "128" in str(dtype):
            raise TypeError(f"{label} holds 128-bit integers. Cast it to Int64 or Float64.")
        if series.has_nulls():
            return gapped_block(
                series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy(), label
            )
    return _single(
        read((series.cast(polars.Float64) if dtype.is_decimal() else series).to_numpy(), label), label
    )


def _single(columns: Columns, label: str) -> Block:
    if columns.tabular or columns.blocks[0].values.ndim != 1:
        raise TypeError(f"{label} holds lists or records. Give each number a column of its own.")
    return columns.blocks[0]


def _read_nested(value: Any, label: str) -> Columns:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{label} is ragged: every row needs the same number of values.") from error
    # NumPy rounds a large integer that it finds beside a float.
    suspect = (
        isinstance(value, list | tuple) and array.dtype == np.float64 and (np.abs(array) >= 2.0**53).any()
    )
    if array.dtype != object and not suspect:
        return Columns([array_block(array, label)])
    objects = np.asarray(value, dtype=object)
    if objects.ndim == 2 and objects.shape[1] > 1 and label == "x":
        blocks = [_object_block(column, f"Column {index} of x") for index, column in enumerate(objects.T)]
        return Columns(blocks, None, True)
    return Columns([_object_block(objects, label)])


def _object_block(objects: np.ndarray, label: str) -> Block:
    gaps = np.array([_is_gap(item) for item in objects.flat], dtype=bool).reshape(objects.shape)
    items = objects[~gaps].tolist()
    if items and all(isinstance(item, datetime.date | datetime.timedelta | np.datetime64) for item in items):
        known = np.array([_time(item) for item in items])
    elif strays := [item for item in items if not isinstance(item, Real | Decimal | np.bool_)]:
        what = "text" if isinstance(strays[0], str) else f"a {type(strays[0]).__name__}"
        raise TypeError(
            f"{label} holds {what} ({strays[0]!r:.40}) where a number is needed. Convert it first."
        )
    elif all(isinstance(item, Integral) and abs(int(item)) < 2**63 for item in items):
        known = np.array(items, dtype=np.int64)
    elif any(
        isinstance(item, Integral) and (abs(int(item)) >> 1023 or float(item) != int(item)) for item in items
    ):
        raise ValueError(
            f"{label} holds an integer that neither int64 nor float64 can store here. Shift or round it."
        )
    else:
        known = np.array(items, dtype=np.float64)
    values = np.zeros(objects.shape, known.dtype)
    values[~gaps] = known
    return gapped_block(values, gaps, label)


def _is_gap(item: Any) -> bool:
    return (
        item is None
        or type(item).__name__ in ("NAType", "NaTType")
        or (isinstance(item, float) and item != item)
    )


def _time(item: Any) -> Any:
    if hasattr(item, "to_numpy"):  # pandas keeps nanoseconds
        return item.to_numpy()
    if isinstance(item, datetime.timedelta):
        return np.timedelta64(item)
    return np.datetime64(
        item.astimezone(datetime.UTC).replace(tzinfo=None) if getattr(item, "tzinfo", None) else item
    )
