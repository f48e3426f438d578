"""Store Python's and NumPy's single values in a block, with no value changed."""

import datetime
from decimal import Decimal
from itertools import compress
from numbers import Integral, Real
from typing import Any

import numpy as np

from numeric.inputs.blocks import Block, Kind, array_block, gapped_block

_TIMES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)
_GAP_NAMES = frozenset({"NoneType", "MaskedConstant", "NAType", "NaTType"})  # pandas need not be loaded
_MAY_BE_NAN = (float, Decimal, np.generic)


def scalar_block(items: list[Any], label: str) -> Block:
    """One column. None, NaN, NaT, pandas.NA and numpy.ma.masked are gaps."""
    types = set(map(type, items))
    if all(issubclass(own, int | float | np.number | np.bool_) for own in types - {np.timedelta64}):
        plain = np.array(items)
        # NumPy would round a large integer that it finds beside a float, and count a number as a duration.
        may_round = plain.dtype == np.float64 and types != {float} and (np.abs(plain) >= 2.0**53).any()
        if plain.dtype.kind not in "Om" and not may_round:
            return array_block(plain, label)
    gaps = np.fromiter(map(is_gap, items), bool, len(items))
    types = set(map(type, present := list(compress(items, (~gaps).tolist()))))
    timed = any(issubclass(own, _TIMES) for own in types)
    known, zoned = _times(present, types, label) if timed else (_numbers(present, types, label), False)
    values = np.zeros(len(items), known.dtype)
    values[~gaps] = known
    return gapped_block(values, gaps, label, zoned)


def is_gap(item: Any) -> bool:
    return type(item).__name__ in _GAP_NAMES or (isinstance(item, _MAY_BE_NAN) and item != item)


def _numbers(items: list[Any], types: set[type], label: str) -> np.ndarray:
    if strays := {own for own in types if not issubclass(own, Real | Decimal | np.bool_)}:
        stray = next(item for item in items if type(item) in strays)
        what = "text" if isinstance(stray, str) else f"a {type(stray).__name__}"
        raise TypeError(f"{label} holds {what} ({stray!r:.40}). Convert it to numbers or times.")
    whole = {own for own in types if issubclass(own, Integral | np.bool_)}
    integers = [int(item) for item in items if type(item) in whole]
    if len(integers) == len(items) and all(abs(item) < 2**63 for item in integers):
        return np.array(integers, np.int64)
    if any(abs(item) >> 1023 or float(item) != item for item in integers):
        raise ValueError(
            f"{label} holds an integer that neither int64 nor float64 can store here. Shift or round it."
        )
    return np.array(items, None if all(issubclass(own, np.floating) for own in types) else np.float64)


def _times(items: list[Any], types: set[type], label: str) -> tuple[np.ndarray, bool]:
    """The times or durations as an array, and whether they had a zone."""
    if types == {datetime.date}:  # NumPy takes fifty times as long
        return np.datetime64("0000-12-31") + np.array([item.toordinal() for item in items]), False
    kind, *others = sorted(set(map(_kind, items)))
    if others:
        raise TypeError(f"{label} mixes {kind} with {others[0]}. Convert them to one kind.")
    singles = list(map(_numpy_time, items))
    by_unit: dict[np.dtype, list[int]] = {}
    for place, single in enumerate(singles):
        by_unit.setdefault(single.dtype, []).append(place)
    times = np.empty(len(items), np.result_type(*by_unit))
    for dtype, places in by_unit.items():
        times[places] = own = np.array([singles[place] for place in places], dtype)
        if not np.array_equal(times[places].astype(dtype), own):  # NumPy wraps around
            raise ValueError(f"{label} holds times that {times.dtype} cannot store. Give all a coarser unit.")
    return times, kind is Kind.ZONED_TIME


def _kind(item: Any) -> Kind:
    if isinstance(item, datetime.timedelta | np.timedelta64):
        return Kind.DURATION
    if not isinstance(item, _TIMES):
        return Kind.NUMBER
    return Kind.ZONED_TIME if getattr(item, "tzinfo", None) else Kind.NAIVE_TIME


def _numpy_time(item: Any) -> Any:
    if hasattr(item, "to_numpy"):  # pandas keeps nanoseconds
        return item.to_numpy()
    if isinstance(item, datetime.timedelta | np.timedelta64):
        return np.timedelta64(item)
    return np.datetime64(
        item.astimezone(datetime.UTC).replace(tzinfo=None) if getattr(item, "tzinfo", None) else item
    )
