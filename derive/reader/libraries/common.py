"""Models that NumPy and torch share, written with NumPy's names for the parameters."""

from collections.abc import Sequence
from functools import cmp_to_key, partial, reduce
from typing import Any

import numpy as np

from derive import algebra
from derive.algebra import UNIT
from derive.reader.arrays import blocks, linalg, moments, operations, products, shapes
from derive.reader.arrays.array import Array, extent, full, known, number, unwrap, whole, wrap
from derive.reader.arrays.operations import (
    add,
    divide,
    multiply,
    power,
    subtract,
)
from derive.reader.arrays.values import Each, counting
from derive.reader.entries import exact, scalars
from derive.reader.entries.cells import Cell
from derive.reader.entries.exact import Undefined
from derive.reader.entries.sizes import Axis, axis_of, index_along, is_fixed
from derive.reader.errors import Raised, Unsupported
from derive.reader.libraries.registry import Model
from derive.reader.python.objects import Record
from derive.reader.python.sequences import iterate
from derive.reader.run import current


def listed(args: Sequence[Any]) -> Sequence[Any]:
    """`f(1, 2)` and `f((1, 2))` alike."""
    if not args:
        raise Unsupported("a shape is needed")
    return args[0] if len(args) == 1 and isinstance(args[0], list | tuple) else args


def new_axes(shape: Any) -> list[Axis]:
    return [axis_of(whole(size)) for size in listed([shape])]


def shape_of(a: Array) -> tuple[Any, ...]:
    return tuple(map(extent, a.axes))


def size_of(a: Array) -> Array | int:
    return unwrap(operations.count_along(a))


def reshape(a: Array, *shape: Any) -> Array:
    return shapes.reshape(a, [whole(size) for size in listed(shape)])


def flat(a: Array) -> Array:
    return reshape(a, -1)


def item(a: Array) -> Array | int:
    return unwrap(number(a.item(), "float64" if a.is_float else a.dtype))


def to_list(a: Array) -> Any:
    if not a.ndim:
        return item(a)
    return [
        Each(row.index, to_list(row.value)) if isinstance(row, Each) else to_list(row) for row in iterate(a)
    ]


def filled(axes: Sequence[Axis], value: Any, dtype: str | None, library: str) -> Array:
    fill = wrap(value)
    dtype = dtype or (operations.default_float(library) if fill.is_float else fill.dtype)
    result = full(axes, fill.cast(dtype).item(), dtype, library)
    if value is FILLS["empty"] and not is_fixed(*axes):
        result = blocks.from_unknown(result)
    result.is_boxed = True
    return result


def filled_like(value: Any, a: Array, dtype: str | None = None) -> Array:
    return filled(a.axes, value, dtype or a.dtype, a.library)


def eye(rows: Any, *, dtype: str | None = None, library: str) -> Array:
    return products.identity(axis_of(whole(rows)), dtype or operations.default_float(library), library)


def arange(*bounds: Any, dtype: str | None = None, library: str) -> Array:
    if any(wrap(bound).is_float for bound in bounds):
        raise Unsupported("rounding decides the length of a range of floats")
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    steps = (subtract(stop, start) if step == 1 else divide(subtract(stop, start), step)).item()
    steps = scalars.ceiling(steps) if not scalars.is_symbolic(steps) else steps
    values = shapes.from_items(list(counting(axis_of(steps))))
    values = values if (start, step) == (0, 1) else add(start, multiply(values, step))
    values.library = library
    return values.cast(dtype or "int64")


def norm(a: Array, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Array:
    over_one_axis = len(operations.chosen_axes(a, axis)) == 1
    if not (ord is None or ord == "fro" or (over_one_axis and wrap(ord).item() == 2)):
        raise Unsupported("only the Euclidean norm is read")
    return moments.norm(a, axis, keepdims)


def in_order(a: Array) -> list[Cell]:
    if not a.is_exact or any(isinstance(cell, Undefined) for cell in a.store.flat):
        raise Unsupported("sorting is not read for every size")

    def order(left: Cell, right: Cell) -> int:
        return exact.sign(left - right)

    return sorted(a.cells.flat, key=cmp_to_key(order))


def median(a: Array) -> Array:
    if not a.is_exact:
        (part,) = flat(a).axes[0]
        return a.like(
            scalars.unknown("median", flat(a).cells[0], over=(*filter(None, [index_along(-1, part)]),)), ()
        )
    cells = in_order(a)
    return a.like((cells[(len(cells) - 1) // 2] + cells[len(cells) // 2]) / 2, (), operations.float_type(a))


def distinct(a: Array) -> Array:
    """For symbolic data: an unknown vector, whose length guards may test."""
    if not a.is_exact:
        is_of_data = not current().unknowns  # once rounded, say, ordinary data may have few distinct values
        identity = f"{'distinct' if is_of_data else 'some'}_{next(current().labels)}"
        return blocks.from_column(algebra.column(identity, identity), library=a.library)
    cells = in_order(a)
    kept = [cell for k, cell in enumerate(cells) if not k or exact.sign(cell - cells[k - 1])]
    return a.like(np.array(kept, dtype=object), [axis_of(len(kept))])


def flipped(a: Array, axis: Any = None) -> Array:
    chosen = operations.chosen_axes(a, axis)
    return shapes.get(a, [slice(None, None, -1 if k in chosen else None) for k in range(a.ndim)])


def cumulative_sum(a: Array, axis: int | None = None) -> Array:
    a = flat(a) if axis is None else a
    if not is_fixed(a.axes[axis or 0]):
        raise Unsupported("running totals are not read for every size")
    return a.like(np.cumsum(a.cells, axis or 0))


def differences(a: Array) -> Array:
    return subtract(shapes.get(a, [..., slice(1, None)]), shapes.get(a, [..., slice(-1)]))


def tile(a: Array, *repeats: Any) -> Array:
    counts = listed(repeats)
    a = shapes.at_least(a, len(counts))
    for axis, times in enumerate(counts, start=-len(counts)):
        (new,) = new_axes(times)
        if a.axes[axis] == UNIT:
            a = shapes.copy(
                shapes.spread(a, [new if k == axis else old for k, old in enumerate(a.axes, -a.ndim)])
            )
        else:
            a = shapes.join([a] * known(times), axis)
    return shapes.copy(a)


def tensor_product(a: Array, b: Array, axes: Any) -> Array:
    left, right = ((-1,), (0,)) if axes == 1 else (listed([side]) for side in axes)
    if len(left) != 1 or len(right) != 1 or b.ndim > 2:
        raise Unsupported("only a sum over one pair of axes is read")
    return products.matmul(shapes.moved_last(a, *left), shapes.transpose(shapes.moved_last(b, *right)))


def vector_product(a: Array, b: Array, *, axis: int = -1) -> Array:
    if a.axes[axis:] != b.axes[axis:] or axis >= 0 or not a.ndim:
        raise Unsupported("only a product along the last axes, which must be alike, is read")
    return operations.sum_along(multiply(a, b), axis)


def diag(a: Array) -> Array:
    return products.diagonal_matrix(a) if a.ndim == 1 else products.diagonal(a)


def _are_vectors(arrays: list[Any]) -> bool:
    return all((a.value if isinstance(a, Each) else a).ndim == 1 for a in arrays)


def column_stack(arrays: list[Array]) -> Array:
    if _are_vectors(arrays):
        return shapes.stack(arrays, 1)
    return shapes.join([a if a.ndim > 1 else reshape(a, -1, 1) for a in arrays], 1)


def hstack(arrays: list[Array]) -> Array:
    return shapes.join([shapes.at_least(a, 1) for a in arrays], int(arrays[0].ndim > 1))


def vstack(arrays: list[Array]) -> Array:
    if _are_vectors(arrays):
        return shapes.stack(arrays)
    return shapes.join([shapes.at_least(a, 2) for a in arrays], 0)


def powers(x: Array, columns: Any = None, increasing: bool = False) -> Array:
    if x.ndim != 1:
        raise Raised("x must have one axis")
    exponents = range(len(axis_of(known(extent(x.axes[0]) if columns is None else columns))))
    return shapes.stack([power(x, k) for k in (exponents if increasing else reversed(exponents))], -1)


def least_squares(a: Array, b: Array, *cutoffs: Any) -> Array:
    return products.matmul(linalg.pseudo_inverse(a, *cutoffs), b)


JOINING: dict[str, Model] = {
    "concatenate": shapes.join,
    "concat": shapes.join,
    "stack": shapes.stack,
    "hstack": hstack,
    "vstack": vstack,
    "column_stack": column_stack,
}
MAKING: dict[str, Model] = {
    "eye": eye,
    "arange": arange,
    "full": lambda shape, fill_value, dtype=None, *, library: filled(
        new_axes(shape), fill_value, dtype, library
    ),
    "full_like": lambda a, fill_value, dtype=None: filled_like(fill_value, a, dtype),
    "atleast_1d": lambda a: shapes.at_least(a, 1),
    "atleast_2d": lambda a: shapes.at_least(a, 2),
    "broadcast_to": lambda a, shape: shapes.spread(a, new_axes(shape)),
    "where": operations.where,
    "diff": differences,
    "tensordot": tensor_product,
    "tile": tile,
}
FILLS = {"ones": number(scalars.ONE), "zeros": number(scalars.ZERO), "empty": number(exact.NOT_FINITE)}
MAKING |= {f"{name}_like": partial(filled_like, value) for name, value in FILLS.items()}
LINALG: dict[str, Model] = {
    "inv": linalg.inverse,
    "det": linalg.determinant,
    "matrix_rank": linalg.rank,
    "cond": linalg.condition_number,
    "norm": norm,
    "vector_norm": lambda a, *, axis=None, keepdims=False: moments.norm(a, axis, keepdims),
    "cholesky": lambda a, *, upper=False: linalg.cholesky(a, upper),
    "multi_dot": lambda arrays: reduce(products.matmul, arrays),
    "matmul": products.matmul,
    "vecdot": vector_product,
    "svd": lambda a, full_matrices=True: Record.of("U S Vh", linalg.svd(a, full_matrices)),
    "eigh": lambda a: Record.of("eigenvalues eigenvectors", linalg.eigen(a)),
    "matrix_power": lambda a, n: {-1: linalg.inverse}[n](a),
    "svdvals": linalg.singular_values,
    "qr": lambda a, mode="reduced": Record.of(
        "Q R", linalg.qr(a, {"reduced": False, "complete": True}[mode])
    ),
}
