"""Rearranging arrays: indexing, reshaping, transposing and joining."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from derive.algebra import UNIT
from derive.reader.arrays.array import (
    Array,
    boxed,
    broadcast,
    mismatch,
    relabel_all,
    require_room,
    whole,
    wrap,
)
from derive.reader.arrays.operations import axis_number, common_type
from derive.reader.arrays.values import Each
from derive.reader.entries import branches
from derive.reader.entries.cells import Cell
from derive.reader.entries.sizes import Axis, is_fixed, length, linear, locate, span
from derive.reader.errors import Raised, Unsupported


def _is_selection(key: Any) -> bool:
    return isinstance(key, Array) and (key.ndim > 0 or key.dtype == "bool")


def _spelled_out(array: Array, keys: Sequence[Any]) -> list[Any]:
    used = sum(key is not None and key is not ... for key in keys)
    if used > array.ndim:
        raise Raised("there are more indices than axes", "IndexError")
    gap = next((k for k, key in enumerate(keys) if key is ...), len(keys))
    return [*keys[:gap], *[slice(None)] * (array.ndim - used), *keys[gap + 1 :]]


def parts_of(axis: Axis, key: slice) -> slice:
    return span(axis, *(None if bound is None else whole(bound) for bound in (key.start, key.stop, key.step)))


def _end_taken(key: slice) -> int | None:
    """0 or -1, if the slice takes just that entry."""
    return {(None, 1, None): 0, (0, 1, None): 0, (-1, None, None): -1}.get((key.start, key.stop, key.step))


def get(array: Array, keys: Sequence[Any]) -> Array:
    """`array[keys]`: a view, unless a key is an array of positions or truth values."""
    if any(map(_is_selection, keys)):
        return _select(array, keys)
    remaining, pins = iter(zip(array.axes, array.keys, strict=True)), dict(array.pins)
    where: list[Any] = []
    kept: list[tuple[Axis, int | None]] = []
    for key in _spelled_out(array, keys):
        if key is None:
            where.append(None)
            kept.append((UNIT, None))
            continue
        axis, label = next(remaining)
        offset = whole(key) if not isinstance(key, slice) else None if is_fixed(axis) else _end_taken(key)
        if offset is None:
            where.append(parts := parts_of(axis, key))
            kept.append((axis[parts], label))
            continue
        part, place = locate(axis, offset)
        where.append(slice(part, part + 1) if isinstance(key, slice) else part)
        kept += [(UNIT, None)] * isinstance(key, slice)
        if place and label:
            pins[label] = place
    view = array.view(array.store[(*where, ...)], [axis for axis, _ in kept], [label for _, label in kept])
    view.pins = pins
    return view


def put(array: Array, keys: Sequence[Any], value: Array) -> None:
    if not any(map(_is_selection, keys)):
        get(array, keys).write(value)
    elif is_fixed(*array.axes) and not array.pins and not array.is_copy:
        chosen = _select(array, keys)
        chosen.write(value)
        array.set(_numpy_keys(keys), chosen.store if chosen.ndim else chosen.store.item())
    elif len(keys) != 1 or keys[0].dtype != "bool" or branches.known_truths(keys[0].cells).any():
        raise Unsupported("writing to a selection of entries is not read for every size")


def _numpy_keys(keys: Sequence[Any]) -> tuple[Any, ...]:
    def converted(key: Any) -> Any:
        if isinstance(key, slice):
            return parts_of((), key)
        if not isinstance(key, Array):
            return key
        if key.is_float:
            raise Raised("floats are used as indices", "IndexError")
        if key.dtype != "bool" and not key.is_exact:
            raise Unsupported("this selection is not read for every size")
        return branches.known_truths(key.cells) if key.dtype == "bool" else key.cells.astype(int)

    return tuple(map(converted, keys))


def _select(array: Array, keys: Sequence[Any]) -> Array:
    if is_fixed(*array.axes):
        try:
            cells = boxed(array.cells[_numpy_keys(keys)])
        except IndexError as error:
            raise Raised(str(error), "IndexError") from None
        return array.like(cells, [UNIT * size for size in cells.shape])
    keys = _spelled_out(array, keys)
    (position, key), *others = [(k, key) for k, key in enumerate(keys) if not isinstance(key, slice)]
    if not others and key.ndim == 1:
        rest = get(array, [*keys[:position], slice(None), *keys[position + 1 :]])
        axis, (chosen,) = rest.axes[position], _numpy_keys([key])
        if key.axes == (axis,) if key.dtype == "bool" else is_fixed(axis):
            parts = np.arange(len(axis))[chosen]
            return _resized(rest, rest.cells.take(parts, position), position, tuple(axis[k] for k in parts))
    raise Unsupported("this selection is not read for every size")


def _resized(array: Array, cells: np.ndarray, position: int, axis: Axis) -> Array:
    return array.like(cells, [*array.axes[:position], axis, *array.axes[position + 1 :]])


def permute(array: Array, order: Sequence[int]) -> Array:
    order = [axis_number(axis, array.ndim) for axis in order]
    if sorted(order) != list(range(array.ndim)):
        raise Raised("the axes do not match the array")
    return array.view(
        array.store.transpose(order), [array.axes[k] for k in order], [array.keys[k] for k in order]
    )


def transpose(array: Array) -> Array:
    return permute(array, range(array.ndim)[::-1])


def swap(array: Array, first: int = -2, second: int = -1) -> Array:
    order = list(range(array.ndim))
    first, second = axis_number(first, array.ndim), axis_number(second, array.ndim)
    order[first], order[second] = second, first
    return permute(array, order)


def moved_last(array: Array, *axes: int) -> Array:
    last = [axis_number(axis, array.ndim) for axis in axes]
    return permute(array, [k for k in range(array.ndim) if k not in last] + last)


def expand(array: Array, axis: int) -> Array:
    return get(array, [slice(None)] * axis_number(axis, array.ndim + 1) + [None])


def at_least(array: Array, ndim: int) -> Array:
    return get(array, [None] * (ndim - array.ndim)) if array.ndim < ndim else array


def squeeze(array: Array, axes: Sequence[int]) -> Array:
    """Drop those of `axes` that have one entry."""
    dropped = {axis_number(axis, array.ndim) for axis in axes}
    return get(
        array, [0 if k in dropped and axis == UNIT else slice(None) for k, axis in enumerate(array.axes)]
    )


def reshape(array: Array, lengths: Sequence[Cell]) -> Array:
    """A length of -1 takes what is left. Axes of symbolic size can only be carried over whole."""
    if is_fixed(*array.axes) and all(isinstance(size, Fraction) for size in lengths):
        try:
            store = array.store.reshape([int(size) for size in lengths])
        except ValueError as error:
            raise Raised(str(error)) from None
        return array.view(store, [UNIT * size for size in store.shape], [None] * store.ndim)
    wide = [(axis, key) for axis, key in zip(array.axes, array.keys, strict=True) if axis != UNIT]
    asked = [size for size in lengths if size != 1]
    if len(asked) == len(wide) + 1 and asked.count(-1) == 1:
        return reshape(array, [Fraction(1) if size == -1 else size for size in lengths])
    if (
        len(asked) != len(wide)
        or asked.count(-1) > 1
        or any(
            size != -1 and linear(size) != linear(length(axis))
            for size, (axis, _) in zip(asked, wide, strict=True)
        )
    ):
        raise Unsupported("a reshape that merges or splits axes is not read for every size")
    carried = iter(wide)
    axes, keys = zip(*((UNIT, None) if size == 1 else next(carried) for size in lengths), strict=True)
    return array.view(array.store.reshape([len(axis) for axis in axes]), axes, keys)


def copy(array: Array) -> Array:
    return array.like(array.cells.copy(order="K"))


def spread(array: Array, axes: Sequence[Axis]) -> Array:
    """Broadcast to `axes`."""
    if broadcast(array.axes, axes) != tuple(axes):
        raise mismatch("the array does not broadcast to that shape", *axes, *array.axes)
    cells = np.broadcast_to(array.cells, [len(axis) for axis in axes]).copy()
    return array.like(cells, axes).as_view_of(array)


def spread_together(arrays: Sequence[Array]) -> tuple[Array, ...]:
    axes = broadcast(*(array.axes for array in arrays))
    return tuple(array if array.axes == axes else spread(array, axes) for array in arrays)


def join(arrays: Sequence[Array], axis: int = 0) -> Array:
    if not arrays or len({array.ndim for array in arrays}) > 1 or arrays[0].ndim == 0:
        raise Raised("only arrays with the same number of axes, one or more, can be joined")
    axis = axis_number(axis, arrays[0].ndim)
    if len({array.axes[:axis] + array.axes[axis + 1 :] for array in arrays}) > 1:
        raise mismatch(
            "the shapes to be joined do not fit", *(axis for array in arrays for axis in array.axes)
        )
    joined = tuple(part for array in arrays for part in array.axes[axis])
    require_room(sum(array.store.size for array in arrays))
    result = _resized(arrays[0], np.concatenate([array.cells for array in arrays], axis), axis, joined)
    result.dtype, result.library = common_type(*arrays)
    return result


def stack(arrays: Sequence[Any], axis: int = 0) -> Array:
    """Some of `arrays` may be runs of symbolic length."""
    if any(isinstance(array, Each) for array in arrays):
        stacked = from_items(list(arrays))
        order = list(range(1, stacked.ndim))
        order.insert(axis_number(axis, stacked.ndim), 0)
        return permute(stacked, order)
    return join([expand(array, axis) for array in arrays], axis)


def from_items(value: Any) -> Array:
    """An array from a number, or from nested lists, some of whose runs may be of symbolic length."""
    if not isinstance(value, list | tuple):
        return wrap(value)
    if not value:
        return Array(np.empty(0, dtype=object), ((),))
    pieces = []
    for item in value:
        piece = expand(from_items(item.value if isinstance(item, Each) else item), 0)
        if isinstance(item, Each):
            cells = relabel_all(piece.cells, {item.index.label: -piece.ndim})
            piece = _resized(piece, cells, 0, (item.index.size,))
        pieces.append(piece)
    return join(pieces, 0)
