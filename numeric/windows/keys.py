"""Number the distinct keys of a column in sorted order."""

from typing import Any, NamedTuple

import numpy as np

from numeric.inputs.reading import library

MISSING = -1


class Keys(NamedTuple):
    codes: np.ndarray  # for each row, the place of its key in `values`, or MISSING
    values: np.ndarray  # the distinct keys
    typed: Any  # the same in the library that they came from, which keeps categories and time zones
    name: str = "group"


def read_keys(groups: Any) -> Keys:
    source = library(groups)
    if source == "dask" or hasattr(type(groups), "collect"):
        raise TypeError("groups is lazy. Compute or collect it first.")
    if source == "torch":
        groups = (groups.double() if groups.is_floating_point() else groups).numpy(force=True)
    shape = (len(groups),) if isinstance(groups, list | tuple) else getattr(groups, "shape", np.shape(groups))
    if len(shape) != 1:
        raise ValueError(
            f"groups must hold one key per row, but has shape {tuple(shape)}. "
            "To group by several columns, pass a list of tuples."
        )
    name = getattr(groups, "name", None)
    try:
        keys = {"pandas": _pandas_keys, "polars": _polars_keys}.get(source, _array_keys)(groups)
    except TypeError as error:
        raise TypeError(f"The keys in groups cannot be sorted ({error}). Convert them to one type.") from error
    return keys if name in (None, "") else keys._replace(name=str(name))


def _pandas_keys(groups: Any) -> Keys:
    import pandas as pd

    if isinstance(groups.dtype, np.dtype):
        return _array_keys(np.asarray(groups))
    codes, distinct = pd.factorize(groups, sort=True)
    return Keys(codes, np.asarray(distinct), distinct)


def _polars_keys(groups: Any) -> Keys:
    if groups.dtype.is_float() or (groups.dtype.is_integer() and not groups.has_nulls()):
        return _array_keys(groups.to_numpy())
    distinct = groups.unique().drop_nulls().sort()
    places = distinct.to_frame("key").with_row_index("code")
    codes = groups.to_frame("key").join(places, on="key", how="left", maintain_order="left")["code"]
    return Keys(codes.cast(int).fill_null(MISSING).to_numpy(), distinct.to_numpy(), distinct)


def _array_keys(groups: Any) -> Keys:
    if isinstance(groups, list | tuple):  # NumPy would turn 1 beside "a" into text, and NaN into "nan"
        return _hashed_keys(groups)
    array = np.asarray(groups)
    if np.ma.is_masked(groups) or array.dtype.kind not in "biufmM":
        return _hashed_keys(groups.tolist() if np.ma.is_masked(groups) else array.tolist())
    if array.dtype.kind in "iu" and len(array) and int(array.max()) - int(least := array.min()) < len(array):
        # Narrow integers wrap around here, and the unsigned view undoes that.
        offsets = (array - least).view(f"u{array.itemsize}").astype(np.intp)
        present = np.bincount(offsets) > 0
        values = np.flatnonzero(present).astype(array.dtype) + least
        return Keys(offsets if present.all() else (np.cumsum(present) - 1)[offsets], values, values)
    values, codes = np.unique(array, return_inverse=True)
    if len(values) and values[-1] != values[-1]:  # NaN and NaT sort last
        values = values[:-1]
        codes[codes == len(values)] = MISSING
    return Keys(codes, values, values)


def _hashed_keys(items: Any) -> Keys:
    places = dict.fromkeys(items, MISSING)
    distinct = sorted(key for key in places if not _is_missing(key))
    places.update((key, place) for place, key in enumerate(distinct))
    codes = np.fromiter(map(places.__getitem__, items), np.intp, len(items))
    values = np.fromiter(distinct, object, len(distinct))
    if len(kinds := set(map(type, distinct))) == 1 and issubclass(kinds.pop(), int | float | np.generic):
        plain = np.array(distinct)
        if (plain == values).all():
            return Keys(codes, plain, plain)
    return Keys(codes, values, distinct)


def _is_missing(key: Any) -> bool:
    if isinstance(key, tuple):
        return any(map(_is_missing, key))
    return key is None or type(key).__name__ == "NAType" or key != key
