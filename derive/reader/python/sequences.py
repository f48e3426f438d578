"""Python's sequences, whose items may include runs of symbolic length."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

from derive.reader.arrays import shapes
from derive.reader.arrays.array import Array, boxed, count, known, number, require_room, unwrap, whole, wrap
from derive.reader.arrays.values import Each, Frozen, along, axis_of_items, counting
from derive.reader.entries.cells import Cell, Index, entry, relabel
from derive.reader.entries.sizes import Axis, axis_of, is_fixed, length, locate
from derive.reader.errors import Raised, Unread, Unsupported
from derive.reader.python.objects import Stream
from derive.reader.run import current


@dataclass(frozen=True)
class Span:
    """A range of symbolic length."""

    start: Cell
    axis: Axis


@dataclass(frozen=True)
class AfterFirst:
    """`range(1, n)`. Only a `for` statement can go over it."""

    axis: Axis


@dataclass(frozen=True)
class Distinct:
    """A set of numbers, of which only the length is read."""

    axis: Axis


def iterate(value: Any) -> Iterator[Any]:
    match value:
        case Array() if value.ndim > 1 and value.library == "pandas":
            raise Unsupported("of a DataFrame, only the conversion to an array is read")
        case Array() if value.library == "pandas":  # a Series yields Python's own numbers
            kind = "float64" if value.is_float else value.dtype
            return along(value.axes[0], lambda k: unwrap(number(item_of(value, [count(k)]).item(), kind)))
        case Array() if value.ndim:
            return along(value.axes[0], lambda offset: item_of(value, [count(offset)]))
        case Span(start, axis):
            return counting(axis, start)
        case list():
            axis_of_items(value)
            return _counted(iter(value))
        case tuple() | range() | str() | Stream():
            return _counted(iter(value))
        case dict():
            return iter(list(value))
        case Array() | int() | None:
            raise Raised("a number cannot be iterated over", "TypeError")
        case Unread(stop):
            raise Unsupported(str(stop))
    raise Unsupported("iterating over this object is not read")


def _counted(items: Iterator[Any]) -> Iterator[Any]:
    for item in items:
        current().step()
        yield item


def item_of(array: Array, keys: list[Any]) -> Array:
    """As `shapes.get`, but one entry of a NumPy array is a number of its own and not a view."""
    view = shapes.get(array, keys)
    if view.ndim or view.library == "torch":
        return view if array.is_mutable else shapes.copy(view)
    if any(key is ... for key in keys):
        return replace(view if array.is_mutable else shapes.copy(view), is_boxed=True)
    return Array(boxed(view.item()), (), view.dtype, "numpy")


def lent(series: Array) -> Array:
    """Versions of pandas differ on whether a write is seen through what a Series has lent."""
    return shapes.copy(series).as_view_of(series)


def first_axis(value: Any) -> Axis:
    match value:
        case Array() if value.ndim:
            return value.axes[0]
        case Span(_, axis) | Distinct(axis):
            return axis
        case list() | tuple():
            return axis_of_items(value)
        case range() | str() | dict():
            return axis_of(len(value))
        case Array() | int() | Stream() | None:
            raise Raised("this has no length", "TypeError")
    raise Unsupported("the length of this object is not read")


def unpack(value: Any, targets: int, starred: int | None) -> list[Any]:
    if isinstance(value, Unread):
        return [replace(value, is_new=False)] * targets
    items = list(iterate(value))
    if starred is not None and len(items) >= targets - 1:
        end = len(items) - (targets - 1 - starred)
        items[starred:end] = [items[starred:end]]
    if any(isinstance(item, Each) for item in items):
        raise Unsupported("unpacking needs a fixed number of items")
    if len(items) != targets:
        raise Raised(f"{len(items)} values are unpacked into {targets} names", "ValueError")
    return items


def key(value: Any) -> Any:
    """A key of a dictionary."""
    if isinstance(value, tuple):
        return tuple(map(key, value))
    if getattr(value, "is_float", False):
        raise Unsupported("a float as a key is not read")
    return value if isinstance(value, str | int | None) else known(value)


def get(items: list[Any] | tuple[Any, ...], index: Any) -> Any:
    axis = axis_of_items(items)
    if isinstance(index, slice):
        return items[shapes.parts_of(axis, index)]
    if isinstance(index, tuple):
        raise Raised("a list has only one axis", "TypeError")
    part, place = locate(axis, whole(index))
    return items[part].at(place) if place else items[part]


def put(items: list[Any], index: Any, value: Any) -> None:
    axis = axis_of_items(changeable(items))
    if isinstance(index, slice):
        items[shapes.parts_of(axis, index)] = list(iterate(value))
        return
    part, place = locate(axis, whole(index))
    if place is None:
        items[part] = value
        return
    run, new = items[part], wrap(value)
    if (
        not isinstance(place, Index)
        or isinstance(run.value, list | tuple)
        or wrap(run.value).ndim
        or new.ndim
    ):
        raise Unsupported("only numbers are written to a list of symbolic length, and only in a loop over it")
    old = wrap(run.value).item()
    change = new.item() - relabel(old, {run.index.label: place.label})
    patched = number(old + entry(None, run.index, place) * change, new.dtype)
    patched.library = new.library
    items[part] = Each(run.index, unwrap(patched))


def changeable(items: list[Any]) -> list[Any]:
    if isinstance(items, Frozen):
        raise Unsupported("changing a list inside a list of symbolic length is not read")
    return items


def repeated(items: list[Any] | tuple[Any, ...], times: Any) -> Any:
    axis = axis_of(whole(times))
    if is_fixed(axis):
        require_room(len(items) * len(axis))
        return items * len(axis)
    if len(items) != 1 or not (
        isinstance(items[0], int) or (isinstance(items[0], Array) and not items[0].ndim)
    ):
        raise Unsupported("only one number is repeated a symbolic number of times")
    runs = along(axis, lambda _: items[0])
    return list(runs) if isinstance(items, list) else tuple(runs)


def zipped(streams: list[Iterator[Any]], strict: bool) -> Iterator[Any]:
    runs: list[Each] = []
    while streams:
        items = list(takewhile(lambda item: item is not ..., (next(stream, ...) for stream in streams)))
        follows_a_run, runs = bool(runs), [item for item in items if isinstance(item, Each)]
        if len(items) < len(streams):
            if runs or (follows_a_run and any(next(stream, ...) is not ... for stream in streams)):
                raise Unsupported("the sequences that are zipped do not line up for every size")
            if strict and (items or any(next(stream, ...) is not ... for stream in streams)):
                raise Raised("the sequences differ in length", "ValueError")
            return
        if not runs:
            yield tuple(items)
        elif len(runs) == len(items) and len({run.index.size for run in runs}) == 1:
            index = Index(next(current().labels), runs[0].index.size)
            yield Each(index, tuple(run.at(index) for run in runs))
        else:
            raise Unsupported("the sequences that are zipped do not line up for every size")


def enumerated(items: Iterator[Any], start: Cell) -> Iterator[Any]:
    for item in items:
        axis = axis_of_items([item])
        yield from zipped([counting(axis, start), iter([item])], strict=True)
        start = start + length(axis)
