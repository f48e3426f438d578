"""Functions of each entry, which NumPy and torch share."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

from derive.reader.arrays import operations
from derive.reader.arrays.array import Array, known, number, wrap
from derive.reader.arrays.operations import (
    absolute,
    add,
    arithmetic,
    compare,
    divide,
    multiply,
    power,
    subtract,
)
from derive.reader.entries import branches, functions, scalars
from derive.reader.entries.cells import Cell
from derive.reader.entries.exact import Undefined
from derive.reader.entries.samples import vanishes
from derive.reader.errors import Unsupported
from derive.reader.libraries.common import item
from derive.reader.libraries.registry import Model

RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = number(Fraction("1e-5")), number(Fraction("1e-8"))


def clip(a: Array, x: Array | None = None, y: Array | None = None) -> Array:
    if x is None and y is None:
        raise Unsupported("libraries differ on a clip without bounds")
    for bound, largest in ((x, True), (y, False)):
        a = a if bound is None else operations.combine(partial(branches.extreme, largest), a, bound)
    return a


def _is(test: Callable[[Undefined], bool | None], otherwise: bool) -> Model:
    """The data are real numbers, and so is a result whose divisors are not zero."""

    def of_cell(cell: Cell) -> Cell:
        scalars.require_value(cell)
        outcome = test(cell) if isinstance(cell, Undefined) else otherwise
        if outcome is None:
            raise Unsupported("it is not known whether this is NaN or infinite")
        return Fraction(outcome)

    return lambda a: a.map(of_cell, "bool")


is_nan = _is(lambda cell: cell.surely_nan or None, False)
is_infinite = _is(lambda cell: False if cell.surely_nan else None, False)
is_finite = _is(lambda cell: False, True)


def is_close(a: Array, b: Array, rtol: Any = RELATIVE_TOLERANCE, atol: Any = ABSOLUTE_TOLERANCE) -> Array:
    gap = subtract(a, b)
    if not gap.is_exact and all(map(vanishes, gap.cells.flat)):
        return compare("==", gap, 0)
    margin = add(atol, multiply(rtol, absolute(b)))
    return compare("<=", absolute(gap), margin)


def all_close(a: Array, b: Array, *args: Any, **tolerances: Any) -> Array | int:
    return item(operations.quantify(True, is_close(a, b, *args, **tolerances)))


def rounded(a: Array, decimals: int = 0) -> Array:
    if not a.is_float:
        raise Unsupported("versions differ on whether rounding integers copies them")
    scale = number(Fraction(10) ** max(-30, min(known(decimals), 30)))
    return divide(multiply(a, scale).map(scalars.nearest), scale).cast(a.dtype)


def sign(a: Array) -> Array:
    return subtract(
        *(compare(test, a, 0).map(lambda cell: Fraction(branches.truth(cell)), a.dtype) for test in "><")
    )


def nan_to_number(a: Array) -> Array:
    return operations.where(is_nan(a), wrap(0), a)


def of_model(function: str, base: int | None = None) -> Model:
    """A function that only a user's model can call for. With a base, it is divided by its value there."""

    def of_cell(cell: Cell) -> Cell:
        value = functions.apply(function, cell)
        return scalars.divide(value, functions.apply(function, Fraction(base))) if base else value

    return lambda a: a.map(of_cell, operations.float_type(a))


OF_MODELS = {name: of_model(name) for name in ("log", "exp", "sin", "cos")}
OF_MODELS |= {"log2": of_model("log", 2), "log10": of_model("log", 10)}


def _binary(sign: str) -> Model:
    return lambda a, b: arithmetic(sign, a, b)


def _rounding(function: Callable[[Cell], Cell]) -> Model:
    return lambda a: a.map(function)


ENTRYWISE: dict[str, Model] = {
    **{name: _binary(sign) for name, sign in zip(("add", "subtract", "multiply"), "+-*", strict=True)},
    "divide": _binary("/"),
    "true_divide": _binary("/"),
    "floor_divide": _binary("//"),
    "pow": _binary("**"),
    **OF_MODELS,
    "negative": operations.negative,
    "square": lambda a: power(a, 2),
    "sqrt": operations.sqrt,
    "abs": absolute,
    "absolute": absolute,
    "reciprocal": lambda a: divide(1, a).cast(a.dtype),
    "sign": sign,
    "floor": _rounding(scalars.floor),
    "ceil": _rounding(scalars.ceiling),
    "trunc": _rounding(scalars.truncate),
    "round": rounded,
    "maximum": lambda a, b: clip(a, b),
    "minimum": lambda a, b: clip(a, None, b),
    "isnan": is_nan,
    "isinf": is_infinite,
    "isfinite": is_finite,
    "nan_to_num": nan_to_number,
    "isclose": is_close,
    "allclose": all_close,
    "logical_and": lambda a, b: operations.logical(True, a, b),
    "logical_or": lambda a, b: operations.logical(False, a, b),
    "logical_not": lambda a: a.map(branches.negation, "bool"),
}
