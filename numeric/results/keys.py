"""Number the distinct keys of a column, or of several, in sorted order."""

from typing import Any, NamedTuple

import numpy as np

from numeric.backends.cpu.sorting import count_keys, key_range
from numeric.inputs.frames import frame_columns, from_arrow, is_frame, series_name
from numeric.inputs.libraries import library
from numeric.inputs.scalars import is_gap

MISSING = -1


class Keys(NamedTuple):
    codes: np.ndarray  # for each row, the place of its key among the distinct ones, or MISSING
    counts: np.ndarray  # of the rows with each key
    # The distinct keys, a column at a time and in the library they came from, which keeps their exact type.
    columns: list[Any]
    names: tuple[str, ...] = ("group",)

    def zoned(self) -> list[bool]:
        """Which columns are Polars times with a zone, which `values` gives as plain times in UTC."""
        return [getattr(column.dtype, "time_zone", None) is not None for column in self.columns]

    def values(self) -> np.ndarray:
        """The distinct keys; tuples if they have several columns."""
        first, *others = (np.array(column) for column in self.columns)
        if not others:
            return first
        plain = (column if column.dtype.kind in "mM" else column.tolist() for column in (first, *others))
        return np.fromiter(zip(*plain, strict=True), object, len(first))


def read_keys(groups: Any, label: str = "groups") -> Keys:
    source = library(groups := from_arrow(groups))
    if source == "dask" or hasattr(type(groups), "collect"):
        raise TypeError(f"{label} is lazy. Compute or collect it first.")
    if source == "torch":
        groups = (groups.double() if groups.is_floating_point() else groups).numpy(force=True)
    elif is_frame(groups) and groups.shape[1]:
        return combined_keys([read_keys(column, label) for column in frame_columns(groups)[1]])
    shape = (len(groups),) if isinstance(groups, list | tuple) else getattr(groups, "shape", ())
    if len(shape) != 1 and not isinstance(groups, range):
        raise ValueError(
            f"{label} must hold one key per row, but has shape {tuple(shape)}. "
            "To group by several columns, pass them as a data frame."
        )
    try:
        keys = {"pandas": _pandas_keys, "polars": _polars_keys}.get(source, _array_keys)(groups)
    except TypeError as error:
        examples = {type(key): key for key in groups if not is_gap(key)}.values()
        found = " and ".join(f"{key!r:.40}" for key in examples)
        raise TypeError(
            f"The keys in {label}, such as {found}, cannot be sorted. Give them one type."
        ) from error
    return keys._replace(names=(name,)) if (name := series_name(groups)) else keys


def _counted(codes: np.ndarray, distinct: Any) -> Keys:
    return Keys(codes.astype(np.int32), np.bincount(codes + 1, minlength=1)[1:], [distinct])


def combined_keys(parts: list[Keys]) -> Keys:
    """The combinations of keys that occur."""
    known = np.flatnonzero(np.all([part.codes != MISSING for part in parts], axis=0))
    joint = np.zeros(len(known), np.int64)
    for part in parts:  # numbered anew each time, so that nothing overflows
        keys = _array_keys(joint * len(part.counts) + part.codes[known])
        joint = keys.codes.astype(np.int64)
    codes, examples = np.full(len(parts[0].codes), MISSING, np.int32), np.empty(len(keys.counts), np.intp)
    codes[known], examples[joint] = joint, known
    columns = [part.columns[0][part.codes[examples]] for part in parts]
    return Keys(codes, keys.counts, columns, tuple(part.names[0] for part in parts))


def _pandas_keys(groups: Any) -> Keys:
    import pandas as pd

    if isinstance(groups.dtype, np.dtype):
        return _array_keys(np.asarray(groups))
    return _counted(*pd.factorize(groups, sort=True))


def _polars_keys(groups: Any) -> Keys:
    if groups.dtype.is_float() or (groups.dtype.is_integer() and not groups.has_nulls()):
        return _array_keys(groups.to_numpy())
    distinct = groups.unique().drop_nulls().sort()
    places = distinct.to_frame("key").with_row_index("code")
    codes = groups.to_frame("key").join(places, on="key", how="left", maintain_order="left")["code"]
    return _counted(codes.cast(int).fill_null(MISSING).to_numpy(), distinct)


def _array_keys(groups: Any) -> Keys:
    if isinstance(groups, list | tuple):  # NumPy would turn 1 beside "a" into text, and NaN into "nan"
        return _hashed_keys(groups)
    array = np.asarray(groups)
    if np.ma.is_masked(groups) or array.dtype.kind not in "biufmM":
        return _hashed_keys(groups.tolist() if np.ma.is_masked(groups) else array.tolist())
    if array.dtype.kind in "iu" and len(array):
        least, most = key_range(array)
        if most - least < min(4 * len(array), 2**31) and most < 2**63:
            return _dense_keys(array, least, most)
    if array.dtype == bool:  # NumPy would sort true bytes of 1 and of 2 apart
        array = array.view(np.uint8) != 0
    values, codes = np.unique(array, return_inverse=True)
    if len(values) and values[-1] != values[-1]:  # NaN and NaT sort last
        values = values[:-1]
        codes[codes == len(values)] = MISSING
    return _counted(codes, values)


def _dense_keys(array: np.ndarray, least: int, most: int) -> Keys:
    codes, counts = count_keys(array, least, most)
    present = counts > 0
    if not present.all():
        codes = (np.cumsum(present, dtype=np.int32) - 1).take(codes)
    return Keys(codes, counts[present], [(np.flatnonzero(present) + least).astype(array.dtype)])


def _hashed_keys(items: Any) -> Keys:
    places = dict.fromkeys(items, MISSING)
    distinct = sorted(key for key in places if not _is_missing(key))
    places.update((key, place) for place, key in enumerate(distinct))
    values = np.fromiter(distinct, object, len(distinct))
    if all(isinstance(key, int | float | np.number) for key in distinct):
        numbers = np.array(distinct)
        values = numbers if numbers.tolist() == distinct else values  # unless a large integer was rounded
    return _counted(np.fromiter(map(places.__getitem__, items), np.intp, len(items)), values)


def _is_missing(key: Any) -> bool:
    return any(map(_is_missing, key)) if isinstance(key, tuple) else is_gap(key)
