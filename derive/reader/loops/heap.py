"""Everything that a piece of code can change, with the means to see what it did change and to undo it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from derive.reader.arrays.array import Array, broadcast, unwrap, wrap
from derive.reader.arrays.values import LOST, Each, Holder
from derive.reader.entries.cells import Cell, Index
from derive.reader.entries.sizes import is_batch
from derive.reader.errors import Stop, Unsupported

Leaf = tuple[Cell, tuple[Index, ...]]  # an entry, and the indices along which it stands


@dataclass(frozen=True)
class Stored:
    """An entry in an array's store."""

    cell: Cell
    indices: tuple[Index, ...]


@dataclass(eq=False)
class Slot:
    """A variable, an item of a container or an entry of an array. `shape` is a value that it came to hold."""

    container: Any
    key: Any
    before: Any
    shape: Any = None

    def get(self) -> Any:
        value = self.container[self.key]
        return replace(self.before, cell=value) if isinstance(self.before, Stored) else value

    def start(self) -> list[Leaf] | None:
        """The entries at the start, broadcast to `shape`, if the slot holds numbers."""
        return _leaves(self.before, self.shape)

    def settled(self) -> list[Leaf] | None:
        """The entries now, broadcast to `shape`."""
        return _leaves(self.get(), self.shape)

    def now(self) -> list[Leaf] | None:
        """The entries now, if they still have that shape and type."""
        return _leaves(self.get(), self.shape, exactly=True)

    def fill(self, cells: list[Cell]) -> None:
        self.container[self.key] = _rebuilt(self.shape, iter(cells))

    def lose(self) -> None:
        if isinstance(self.before, Stored):
            raise Unsupported("the loop changes an array in a way that is not followed for every size")
        self.container[self.key] = LOST


def _along(array: Array, labels: Any, place: tuple[int, ...]) -> tuple[Index, ...]:
    parts = (axis[k] for axis, k in zip(array.axes, place, strict=True))
    pairs = zip(labels, parts, strict=True)
    return tuple(Index(label, part) for label, part in pairs if isinstance(part, str) and not is_batch(part))


def _leaves(value: Any, shape: Any, exactly: bool = False) -> list[Leaf] | None:
    match value, shape:
        case Stored(cell, indices), _:
            return [(cell, indices)]
        case Array() | int(), Array() | int() if wrap(shape).dtype != "bool":
            value, shape = wrap(value), wrap(shape)
            try:
                fits = value.axes == shape.axes or (
                    not exactly and broadcast(value.axes, shape.axes) == shape.axes
                )
            except Stop:
                fits = False
            if fits and (not exactly or value.is_float == shape.is_float):
                entries = np.ndenumerate(np.broadcast_to(value.cells, shape.store.shape))
                return [(cell, _along(shape, range(-shape.ndim, 0), place)) for place, cell in entries]
        case Each(index, inner), Each() if index == shape.index:
            leaves = _leaves(inner, shape.value, exactly)
            return leaves and [(cell, (index, *indices)) for cell, indices in leaves]
        case tuple(), tuple() if len(value) == len(shape) and type(shape) is tuple:
            parts = [_leaves(item, like, exactly) for item, like in zip(value, shape, strict=True)]
            return None if None in parts else [leaf for part in parts for leaf in part or ()]
    return None


def _rebuilt(shape: Any, cells: Iterator[Cell]) -> Any:
    match shape:
        case Stored():
            return next(cells)
        case Each(index, inner):
            return Each(index, _rebuilt(inner, cells))
        case tuple():
            return tuple(_rebuilt(item, cells) for item in shape)
    array = wrap(shape)
    store = np.fromiter(cells, dtype=object, count=array.store.size).reshape(array.store.shape)
    return unwrap(array.like(store))


class Heap:
    """A snapshot of all that can be reached from some roots."""

    def __init__(self, *roots: Any) -> None:
        self.containers: list[tuple[Any, Any]] = []
        self.slots: list[Slot] = []
        self.has_iterator = False  # whose own source is out of sight
        seen: set[int] = set()
        addresses: set[int] = set()
        pending = list(roots)
        while pending:
            value = pending.pop()
            if id(value) in seen:
                continue
            seen.add(id(value))
            if isinstance(value, dict | list):
                self.containers.append((value, value.copy()))
                items = list(value.items() if isinstance(value, dict) else enumerate(value))
                self.slots += [Slot(value, key, item) for key, item in items]
                pending += [item for _, item in items]
            elif isinstance(value, Array):
                self._add_entries(value, addresses)
            elif isinstance(value, tuple | Holder):
                pending += value if isinstance(value, tuple) else value.held()
            elif isinstance(value, Each):
                pending.append(value.value)
            elif isinstance(value, Iterator):
                self.has_iterator = True

    def _add_entries(self, array: Array, addresses: set[int]) -> None:
        pinned = tuple(Index(key, pin.size) for key, pin in array.pins.items())
        start = array.store.__array_interface__["data"][0]
        for place, cell in np.ndenumerate(array.store):
            address = start + sum(k * stride for k, stride in zip(place, array.store.strides, strict=True))
            if address not in addresses:  # views share entries
                addresses.add(address)
                self.slots.append(
                    Slot(array.store, place, Stored(cell, _along(array, array.keys, place) + pinned))
                )

    def changed(self) -> list[Slot]:
        """The slots that hold something else now. Each remembers the first such value as its shape."""
        try:
            slots = [slot for slot in self.slots if _differs(slot.get(), slot.before)]
        except LookupError:
            raise Unsupported("the loop removes items or variables") from None
        for slot in slots:
            slot.shape = slot.get() if slot.shape is None else slot.shape
        return slots

    def grown_lists(self) -> list[tuple[list[Any], list[Any]]]:
        return [
            (now, then) for now, then in self.containers if isinstance(now, list) and len(now) != len(then)
        ]

    def new_keys(self) -> list[tuple[dict[Any, Any], Any]]:
        return [
            (now, key)
            for now, then in self.containers
            if isinstance(now, dict)
            for key in now
            if key not in then
        ]

    def restore(self) -> None:
        for container, contents in self.containers:
            container.clear()
            container.update(contents) if isinstance(container, dict) else container.extend(contents)
        for slot in self.slots:
            if isinstance(slot.before, Stored):
                slot.container[slot.key] = slot.before.cell


def _differs(now: Any, before: Any) -> bool:
    return now != before if isinstance(before, Stored) else now is not before
