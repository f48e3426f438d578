"""What a variable can hold besides an array: runs of symbolic length, and values that were lost."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from derive.reader.arrays.array import Array, count, unwrap
from derive.reader.entries.cells import Cell, Index, Row, entry, positions
from derive.reader.entries.sizes import Axis, index_along, length
from derive.reader.errors import Unread, Unsupported
from derive.reader.run import current


@dataclass(frozen=True, eq=False)
class Each:
    """Inside a list or an iterator: `value`, once for each position of `index`."""

    index: Index
    value: Any

    def at(self, place: Index | Row) -> Any:
        return _moved(self.value, self.index.label, place)


@dataclass(frozen=True)
class Lost:
    """Takes the place of a value that the reader could not follow. Reading it stops the reader."""

    reason: str


LOST = Lost("its value after, or from an earlier turn of, a loop over all rows or columns is not followed")


@dataclass(frozen=True)
class Deferred:
    """A by-product of a call, which is worked out, along with its conditions, only if it is read."""

    compute: Callable[[], Array]


def resolved(value: Any) -> Any:
    if isinstance(value, Lost):
        raise Unsupported(value.reason)
    return replace(value.compute(), is_copy=True) if isinstance(value, Deferred) else value


class Holder:
    """An object through which a loop's body can reach variables, lists and arrays."""

    def held(self) -> Iterable[Any]:
        raise NotImplementedError


def _moved(value: Any, label: int, place: Index | Row) -> Any:
    match value:
        case Array():
            return unwrap(value.moved(label, place))
        case Each(index, inner):
            return Each(index, _moved(inner, label, place))
        case list():
            return Frozen(_moved(item, label, place) for item in value)
        case tuple() if type(value) is tuple:
            return tuple(_moved(item, label, place) for item in value)
        case None | int() | str() | Unread():
            return value
    raise Unsupported("a list of objects, one for each row, is not read for every size")


class Frozen(list[Any]):
    """One of the inner lists of a run. It is a copy, so it must not be changed."""


def along(axis: Axis, item: Callable[[Cell], Any]) -> Iterator[Any]:
    """`item(offset)` for each offset on the axis, with one `Each` for a named size."""
    for k, part in enumerate(axis):
        start = length(axis[:k]) if set(axis[:k]) - {1} else Fraction(k)
        if index := index_along(next(current().labels), part):
            yield Each(index, item(start + entry(positions(index.size), index)))
        else:
            yield item(start)


def counting(axis: Axis, start: Cell = 0) -> Iterator[Any]:
    return along(axis, lambda offset: count(offset + start))


def axis_of_items(items: Iterable[Any]) -> Axis:
    parts: list[int | str] = []
    for item in items:
        if item is LOST:
            raise Unsupported(item.reason)
        parts.append(item.index.size if isinstance(item, Each) else 1)
    return tuple(parts)


def arrays_in(value: Any) -> Iterator[Array]:
    if isinstance(value, Array):
        yield value
    elif isinstance(value, Each):
        yield from arrays_in(value.value)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from arrays_in(item)
