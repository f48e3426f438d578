"""Read the columns of pandas, Polars and Arrow objects, each in its own dtype and with its own gaps."""

from typing import Any

import numpy as np

from numeric.inputs.blocks import Block, array_block, gapped_block
from numeric.inputs.libraries import library
from numeric.inputs.scalars import scalar_block


def from_arrow(value: Any) -> Any:
    """An Arrow table or array as its Polars twin, which shares its memory. Anything else as it is."""
    if library(value) or not any(
        hasattr(type(value), f"__arrow_c_{shape}__") for shape in ("stream", "array")
    ):
        return value
    import polars

    try:
        series = polars.Series(value)
    except polars.exceptions.PolarsError as error:
        raise TypeError(f"The Arrow data cannot be read: {error}.") from error
    if series.dtype != polars.Struct:
        return series
    return series.struct.unnest().select(polars.exclude(r"^__index_level_\d+__$"))  # pandas' row labels


def is_frame(value: Any) -> bool:
    is_table = hasattr(type(value), "columns") and hasattr(type(value), "shape")  # a lazy one has no shape
    return is_table and library(value) in ("pandas", "polars")


def frame_columns(frame: Any) -> tuple[list[str], list[Any]]:
    """The names of a frame's columns, and each as a series."""
    series = frame.get_columns() if library(frame) == "polars" else [column for _, column in frame.items()]
    return [str(name) for name in frame.columns], series


def pandas_columns(value: Any) -> list[Any] | None:
    """The labels of a pandas frame's columns as they are, which need not be text."""
    return list(value.columns) if is_frame(value) and library(value) == "pandas" else None


def series_name(series: Any) -> str | None:
    name = getattr(series, "name", None)
    return None if name is None or str(name) == "" else str(name)


def row_labels(value: Any) -> list[Any]:
    """The index of a pandas series or frame, or of an xarray vector. The list is empty if there is none."""
    if library(value) == "xarray":
        return [value.indexes[name] for name in value.dims if name in value.indexes] * (len(value.dims) == 1)
    return [value.index] if hasattr(type(value), "iloc") and library(value) == "pandas" else []


def series_block(series: Any, label: str) -> Block:
    return (_polars_block if library(series) == "polars" else _pandas_block)(series, label)


def _array_block(array: np.ndarray, label: str, zoned: bool = False) -> Block:
    return scalar_block(array.tolist(), label) if array.dtype == object else array_block(array, label, zoned)


def _pandas_block(series: Any, label: str) -> Block:
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _array_block(np.asarray(series), label)
    if dtype.name == "category" or dtype.name.startswith("dictionary"):
        raise TypeError(f"{label} is categorical. Encode it as 0/1 columns, as pandas.get_dummies does.")
    if dtype.kind in "mM":  # a time zone or Arrow storage; the conversion gives UTC
        details = getattr(dtype, "pyarrow_dtype", dtype)
        unit, gap = getattr(details, "unit", "s"), np.array("NaT", dtype.kind)[()]
        times = series.to_numpy(f"{dtype.kind}8[{unit}]", na_value=gap)
        return array_block(times, label, getattr(details, "tz", None) is not None)
    if dtype.kind not in "biuf" or not hasattr(dtype, "numpy_dtype"):
        return _array_block(np.asarray(series), label)
    return gapped_block(series.to_numpy(dtype.numpy_dtype, na_value=0), np.asarray(series.isna()), label)


def _polars_block(series: Any, label: str) -> Block:
    import polars

    dtype = series.dtype
    if dtype.is_nested():
        raise TypeError(f"{label} holds lists or records. Give each number a column of its own.")
    if dtype.is_integer() or dtype == polars.Boolean:
        if "128" in str(dtype):
            raise TypeError(f"{label} holds 128-bit integers. Cast it to Int64 or Float64.")
        if series.has_nulls():
            return gapped_block(
                series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy(), label
            )
    array = (series.cast(polars.Float64) if dtype.is_decimal() else series).to_numpy()
    return _array_block(array, label, getattr(dtype, "time_zone", None) is not None)
