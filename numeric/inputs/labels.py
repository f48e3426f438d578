"""Labels are matched or refused, never ignored: columns are found by name, and row labels must agree."""

import difflib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations, zip_longest
from typing import Any, NamedTuple

COLUMNS, ROWS = -1, 0


class Dimension(NamedTuple):
    """A named axis of an xarray."""

    name: str
    place: int  # COLUMNS, ROWS, or from 1 on the axes of the batch, from the last to the first
    in_x: bool


def listing(items: Sequence[Any], most: int = 30) -> str:
    """Names or levels, for a message."""
    more = f" and {len(items) - most:,} more" * (len(items) > most)
    return ", ".join(repr(item[:60] if isinstance(item, str) else item) for item in items[:most]) + more


def suggestion(name: str, names: Iterable[str]) -> str:
    """A sentence to append to a message, if one of the names is close."""
    return "".join(f" Did you mean {own!r}?" for own in difflib.get_close_matches(name, list(names), 1))


def find_columns(wanted: list[str] | None, given: list[str], label: str) -> Sequence[int]:
    """Where each wanted column is among the given ones. With no names wanted, all are taken in order."""
    if wanted is None or wanted == given:
        return range(len(given))
    counts = Counter(given)
    for name, times in Counter(wanted).items():
        if not counts[name]:
            raise ValueError(
                f"{label} lacks the column {name!r}. It has {listing(given, 1) or 'none'}. "
                "Add or rename the column, or pass an array to match by position."
            )
        if times > 1 or counts[name] > 1:
            raise ValueError(
                f"Several columns are named {name!r}, so {label} cannot be matched. Rename them."
            )
    places = {name: place for place, name in enumerate(given)}
    return [places[name] for name in wanted]


def shared_index(indexes: Iterable[Any]) -> Any:
    """The row labels that these pandas indexes agree on, or None if there is none. None has no labels."""
    first, *others = [index for index in indexes if index is not None] or [None]
    if not all(is_same_index(first, other) for other in others):
        raise ValueError(
            "The inputs have different row labels, or the same ones in different orders. To pair rows "
            "by label, align them first, as in x, y = x.align(y, join='inner', axis=0). To pair rows by "
            "position, pass .to_numpy() or .reset_index(drop=True)."
        )
    return first


def shared_members(batches: Iterable[Sequence[Any]]) -> tuple[Any, ...]:
    """The labels that these batches agree on along each axis. Axes pair up as they broadcast."""
    shared: list[Any] = []
    for indexes in zip_longest(*map(reversed, batches)):
        first, *others = [index for index in indexes if index is not None] or [None]
        if not all(first.name == other.name and is_same_index(first, other) for other in others):
            raise ValueError(
                f"The members of the batch are labelled differently along {first.name!r}. Give all inputs "
                "the same axes and labels in the same order, as xarray.align does, or pass .to_numpy()."
            )
        shared.insert(0, first)
    return tuple(shared)


def shared_dimensions(groups: Iterable[Iterable[Dimension]]) -> tuple[Dimension, ...]:
    """All of them, unless a name has moved: the shapes do not show that a square array was transposed."""
    shared = sorted({dimension for group in groups for dimension in group})
    for first, second in combinations(shared, 2):
        # The same things may be the predictors and the responses, as in a vector autoregression.
        may_differ = first.place == COLUMNS and second.place > ROWS and not second.in_x
        if first.name == second.name and first.place != second.place and not may_differ:
            raise ValueError(
                f"The dimension {first.name!r} is in different places. Transpose the arrays so that x is "
                "(..., rows, columns) and the others are (..., rows), or pass .to_numpy()."
            )
    return tuple(shared)


def is_same_index(first: Any, second: Any) -> bool:
    if first is None or second is None or first.equals(second):
        return True
    # pandas tells equal labels apart by their dtype: Int64 from int64, and one time zone from another.
    may_match = first.dtype != second.dtype and len(first) == len(second)
    return may_match and first.astype(object).equals(second.astype(object))
