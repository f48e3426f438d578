"""Arithmetic on arrays, entry by entry, and reductions along their axes."""

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from derive.algebra import UNIT
from derive.reader.arrays.array import DTYPES, Array, apply, broadcast, number, relabel_all, wrap
from derive.reader.arrays.blocks import entrywise_on_whole
from derive.reader.entries import branches, scalars
from derive.reader.entries.cells import Cell, Index, total
from derive.reader.entries.sizes import index_along, is_batch, length
from derive.reader.errors import Raised, Unsupported
from derive.reader.run import current

Axes = int | Sequence[int] | None
LIBRARIES = ("python", "numpy", "pandas", "torch")  # a later one takes over a mixed operation


def _floor_divide(a: Cell, b: Cell) -> Cell:
    return scalars.floor(scalars.divide(a, b))


ARITHMETIC: dict[str, Callable[[Cell, Cell], Cell]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": scalars.divide,
    "**": scalars.power,
    "//": _floor_divide,
    "%": lambda a, b: a - b * _floor_divide(a, b),
}


def common_type(*arrays: Array) -> tuple[str, str]:
    """The dtype and the library of a result. A plain number does not widen an array's floats."""
    library = max((array.library for array in arrays), key=LIBRARIES.index)
    if library == "torch" and any(array.library in ("numpy", "pandas") and array.ndim for array in arrays):
        raise Unsupported("an operation mixes a tensor with a NumPy array")
    series = {array.axes for array in arrays if array.library == "pandas"}
    if series and (len(series) > 1 or any(array.ndim > 1 for array in arrays)):
        raise Unsupported("pandas aligns these by their labels; convert them with .to_numpy()")
    typed = [array for array in arrays if array.library != "python" or array.ndim] or list(arrays)
    if library == "torch":  # there an array with axes outranks one without, and any float an integer
        typed = [array for array in typed if array.library == "torch"]
        typed = [array for array in typed if array.is_float] or typed
        typed = [array for array in typed if array.ndim] or typed
    widest = max((array.dtype for array in typed), key=DTYPES.index)
    if "float" in widest:
        return "float64" if any("int" in array.dtype for array in typed) else widest, library
    if any(array.is_float for array in arrays):
        return default_float(library), library
    return max((array.dtype for array in arrays), key=DTYPES.index) if widest == "bool" else widest, library


def default_float(library: str) -> str:
    return "float32" if library == "torch" else "float64"


def float_type(array: Array) -> str:
    return array.dtype if array.is_float else default_float(array.library)


def combine(function: Callable[..., Cell], *arrays: Array, dtype: str | None = None) -> Array:
    """Apply `function` to the entries of arrays that broadcast together."""
    axes, (widest, library) = broadcast(*(array.axes for array in arrays)), common_type(*arrays)
    return Array(apply(function, *(array.cells for array in arrays)), axes, dtype or widest, library)


def arithmetic(sign: str, left: Array | int, right: Array | int) -> Array:
    a, b = wrap(left), wrap(right)
    dtype, library = common_type(a, b)
    if dtype == "bool":
        if library != "python":
            raise Unsupported("arithmetic on two arrays of truth values is not read")
        dtype = "int64"
    inverts = sign == "**" and any(isinstance(cell, Fraction) and cell < 0 for cell in b.store.flat)
    divisor = a if inverts else b if sign in ("/", "//", "%") else None
    if library == "python" and divisor and any(map(scalars.is_zero, divisor.store.flat)):
        raise Raised("division by zero", "ZeroDivisionError")
    if "float" not in dtype and inverts and library != "python":
        raise Unsupported("a negative power of an array of integers is not read")
    if "float" not in dtype and (sign == "/" or inverts):
        dtype = default_float(library)
    by_entries = partial(combine, lambda x, y: scalars.bounded(ARITHMETIC[sign](x, y)), a, b)
    result = entrywise_on_whole(sign, a, b, by_entries) or by_entries()
    result.dtype, result.library = dtype, library
    return result


add, subtract, multiply, divide, power = (partial(arithmetic, sign) for sign in ("+", "-", "*", "/", "**"))


def compare(sign: str, left: Array | int, right: Array | int) -> Array:
    return combine(partial(branches.compare, sign), wrap(left), wrap(right), dtype="bool")


def sqrt(a: Array) -> Array:
    return a.map(scalars.root, float_type(a))


def negative(a: Array) -> Array:
    return subtract(0, a)


def absolute(a: Array) -> Array:
    return a.map(scalars.absolute)


def axis_number(axis: object, ndim: int) -> int:
    if type(axis) is not int:
        raise Unsupported("an axis must be a plain whole number")
    if not -ndim <= axis < ndim:
        raise Raised(f"there is no axis {axis} among {ndim}")
    return axis % ndim


def chosen_axes(a: Array, axis: Axes) -> list[int]:
    if axis is None:
        return list(range(a.ndim))
    if isinstance(axis, tuple | list) and not axis:
        raise Unsupported("libraries differ on what no axes mean")
    chosen = sorted(
        axis_number(k, a.ndim) for k in (axis if isinstance(axis, tuple | list | range) else [axis])
    )
    if len(set(chosen)) < len(chosen):
        raise Raised("an axis is repeated")
    return chosen


def fold(
    a: Array, axis: Axes, keepdims: bool, function: Callable[[list[tuple[Cell, tuple[Index, ...]]]], Cell]
) -> Array:
    """Reduce along axes. `function` gets the cells of one lane, each with the indices to consume."""
    chosen, cells = chosen_axes(a, axis), a.cells
    kept = [k for k in range(a.ndim) if k not in chosen]
    lane = [
        (
            place,
            tuple(
                filter(
                    None, (index_along(k - a.ndim, a.axes[k][j]) for k, j in zip(chosen, place, strict=True))
                )
            ),
        )
        for place in np.ndindex(*(cells.shape[k] for k in chosen))
    ]
    cells = cells.transpose(kept + chosen)
    result = np.empty(cells.shape[: len(kept)], dtype=object)
    for outer in np.ndindex(result.shape):
        result[outer] = function([(cells[outer + place], free) for place, free in lane])
    if keepdims:
        return a.like(
            np.expand_dims(result, chosen), [UNIT if k in chosen else x for k, x in enumerate(a.axes)]
        )
    moves = {k - a.ndim: position - len(kept) for position, k in enumerate(kept)}
    return a.like(relabel_all(result, moves), [a.axes[k] for k in kept])


def _sum_of_lane(lane: list[tuple[Cell, tuple[Index, ...]]]) -> Cell:
    result = scalars.ZERO
    for cell, free in lane:
        for index in free:
            cell = total(cell, index)
        result = result + cell
    return result


def sum_along(a: Array, axis: Axes = None, keepdims: bool = False) -> Array:
    if a.dtype == "bool":
        a = a.like(apply(Fraction, branches.known_truths(a.cells).astype(int).astype(object)), dtype="int64")
    return fold(a.cast("int64") if a.dtype == "int32" else a, axis, keepdims, _sum_of_lane)


def count_along(a: Array, axis: Axes = None) -> Array:
    return number(math.prod((length(a.axes[k]) for k in chosen_axes(a, axis)), start=scalars.ONE), "int64")


def mean(a: Array, axis: Axes = None, keepdims: bool = False) -> Array:
    return divide(
        sum_along(a.cast("float64") if "int" in a.dtype else a, axis, keepdims), count_along(a, axis)
    )


def extreme(largest: bool, a: Array, axis: Axes = None, keepdims: bool = False) -> Array:
    def of_lane(lane: list[tuple[Cell, tuple[Index, ...]]]) -> Cell:
        if not lane:
            raise Raised("an empty sequence has no extreme", "ValueError")

        def of_run(cell: Cell, free: tuple[Index, ...]) -> Cell:
            value = scalars.unknown("max" if largest else "min", cell, over=free)
            return scalars.absolute(value) if scalars.is_root(cell) else value

        best, *others = (of_run(cell, free) if free else cell for cell, free in lane)
        for other in others:
            best = branches.extreme(largest, best, other)
        return best

    return fold(a, axis, keepdims, of_lane)


def quantify(every: bool, a: Array, axis: Axes = None, keepdims: bool = False) -> Array:
    """`all`, or else `any`."""
    tests = a if a.dtype == "bool" else compare("!=", a, 0)
    # A guard may look at a whole batch, since it is assumed of every member. A fork is about one member only.
    if axis is None and not (current().forks and any(is_batch(part) for axis in a.axes for part in axis)):
        verdict = branches.quantify(every, tests.cells.flat, whole=True)
        return tests.like(
            np.full((1,) * a.ndim * keepdims, verdict, dtype=object), (UNIT,) * a.ndim * keepdims
        )
    return fold(
        tests, axis, keepdims, lambda lane: branches.quantify(every, (cell for cell, _ in lane), a.ndim == 1)
    )


def where(condition: Array, x: Array, y: Array) -> Array:
    tests = condition if condition.dtype == "bool" else compare("!=", condition, 0)
    return combine(
        lambda test, a, b: a if branches.truth(test) else b, tests, x, y, dtype=common_type(x, y)[0]
    )


def logical(both: bool, a: Array, b: Array) -> Array:
    """`and`, or else `or`, entry by entry."""
    b = b if b.dtype == "bool" else compare("!=", b, 0)
    return combine(lambda x, y: y if branches.truth(x) == both else Fraction(not both), a, b, dtype="bool")


def update(target: Array, result: Array) -> Array:
    if result.is_float and not target.is_float:
        raise Raised("floats cannot be stored in place in an array of integers", "TypeError")
    if result.ndim > target.ndim:
        raise Raised("the result has more axes than the array that it updates")
    target.write(result)
    return target
