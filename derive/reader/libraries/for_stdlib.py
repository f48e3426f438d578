"""math, statistics and the rest of the standard library."""

from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from derive.reader.arrays import moments, operations, products, shapes
from derive.reader.arrays.array import Array, number, unwrap, wrap
from derive.reader.arrays.values import Each
from derive.reader.entries import functions, scalars
from derive.reader.entries.cells import Row
from derive.reader.entries.exact import NAN, NOT_FINITE
from derive.reader.errors import Raised, Unsupported
from derive.reader.libraries import common, entrywise
from derive.reader.libraries.for_builtins import plain, starmapped, to_float, to_int
from derive.reader.libraries.registry import CONSTANTS, Library, Model, call, register
from derive.reader.loops.sums import repeat
from derive.reader.python import operators
from derive.reader.python.objects import Class, Record
from derive.reader.python.sequences import first_axis, iterate
from derive.reader.run import current

RELATIVE_TOLERANCE = number(Fraction("1e-9"))


def named_tuple(name: str, fields: Any) -> Class:
    return Class(
        {}, tuple(fields.replace(",", " ").split() if isinstance(fields, str) else fields), "namedtuple"
    )


def data_class(subject: Class | None = None, *, frozen: bool = False, slots: bool = False) -> Any:
    if subject is None:
        return partial(data_class, frozen=frozen)
    subject.kind, subject.is_frozen = "dataclass", frozen
    return subject


def reduced(function: Any, items: Any, *initial: Any) -> Any:
    state = dict(zip(["value"], initial, strict=False))

    def absorb(item: Any) -> None:
        state["value"] = call(function, [state["value"], item], {}) if state else item

    for item in iterate(items):
        if not isinstance(item, Each):
            absorb(item)
            continue
        if skip_first := not state:
            absorb(item.at(Row(0, item.index.size)))
        repeat(item, absorb, state, function, skip_first=skip_first)
    return state["value"]


def copied(value: Any, deep: bool) -> Any:
    match value:
        case Array():  # a shallow copy of a tensor shares its entries
            return (
                value
                if value.library == "torch" and not deep
                else replace(shapes.copy(value), is_boxed=value.is_boxed)
            )
        case Each(index, inner):
            return Each(index, copied(inner, deep))
        case list() if not deep:
            return list(value)
        case list() if len({id(item) for item in value}) == len(value):  # a deep copy keeps what is shared
            return [copied(item, deep) for item in value]
    return wrap(value) and value


def leave(status: Any = None) -> None:
    raise Raised("the code ends the program", "SystemExit")


def _of_number(function: Model) -> Model:
    return lambda value: unwrap(function(to_float(value)))


def square_root(value: Any) -> Array:
    result = operations.sqrt(to_float(value))
    is_negative = operators.truth(operations.compare("<", to_float(value), 0)) if current().tries else False
    if is_negative or result.item() == NAN:
        raise Raised("the square root of a negative number", "ValueError")
    scalars.require_value(result.item())
    return result


def _or_raises(function: Model) -> Model:
    def of_number(value: Any) -> Array:
        if (result := function(to_float(value))).item() == NOT_FINITE:
            raise Raised("math domain error", "ValueError")
        return result

    return of_number


def is_close(a: Any, b: Any, *, rel_tol: Any = RELATIVE_TOLERANCE, abs_tol: Any = 0) -> Any:
    a, b = to_float(a), to_float(b)
    gap = operations.absolute(operations.subtract(a, b))
    if any(scalars.is_zero(side.item()) for side in (a, b)):
        return unwrap(operations.compare("<=", gap, abs_tol))
    margins = (abs_tol, *(operations.multiply(rel_tol, operations.absolute(side)) for side in (a, b)))
    return any(operators.truth(operations.compare("<=", gap, margin)) for margin in margins)


def _variance(ddof: int) -> Model:
    def variance(a: Array, centre: Any = None) -> Array:
        deviations = moments.centred(a) if centre is None else operations.subtract(a, to_float(centre))
        return operations.divide(
            products.matmul(deviations, deviations), operations.subtract(common.size_of(a), ddof)
        )

    return variance


def _deviation(ddof: int) -> Model:
    return lambda a, centre=None: operations.sqrt(_variance(ddof)(a, centre))


register(
    "math",
    sqrt=square_root,
    **{name: _or_raises(function) for name, function in entrywise.OF_MODELS.items()},
    fsum=lambda items: to_float(operations.sum_along(plain(items))),
    sumprod=lambda a, b: unwrap(products.matmul(plain(a), plain(b))),
    pow=lambda a, b: operations.power(to_float(a), to_float(b)),
    hypot=lambda *values: moments.norm(plain(values)),
    fabs=_of_number(operations.absolute),
    floor=partial(to_int, scalars.floor),
    ceil=partial(to_int, scalars.ceiling),
    isnan=_of_number(entrywise.is_nan),
    isinf=_of_number(entrywise.is_infinite),
    isfinite=_of_number(entrywise.is_finite),
    isclose=is_close,
)


def _of_pairs(function: Model) -> Model:
    def of_pairs(first: Any, second: Any) -> Any:
        for side in (first, second):
            first_axis(side)  # these need a length, which an iterator lacks
        return function(_sample(first), _sample(second))

    return of_pairs


def _sample(value: Any) -> Array:
    if getattr(value, "library", "") == "torch" and value.ndim:
        raise Unsupported("tensors are passed to statistics")
    return plain(value)


Library("python", _sample).functions(
    "statistics",
    mean=lambda a: operations.mean(a),
    fmean=lambda a: operations.mean(a),
    median=common.median,
    variance=_variance(1),
    pvariance=_variance(0),
    stdev=_deviation(1),
    pstdev=_deviation(0),
    covariance=_of_pairs(moments.covariance),
    correlation=_of_pairs(moments.correlation),
    linear_regression=_of_pairs(lambda x, y: Record.of("slope intercept", moments.line(x, y))),
)
register(
    "operator",
    **{
        name: partial(operators.binary, sign)
        for name, sign in zip(("add", "sub", "mul", "truediv"), "+-*/", strict=True)
    },
)
register("functools", reduce=reduced, wraps=lambda wrapped: lambda wrapper: wrapper)
register("copy", copy=partial(copied, deep=False), deepcopy=partial(copied, deep=True))
register("itertools", starmap=starmapped)
register("collections", namedtuple=named_tuple)
register("dataclasses", dataclass=data_class)
register("sys", exit=leave)
register("builtins", exit=leave, quit=leave)
register("typing", cast=lambda kind, value: value)
CONSTANTS.update({"math.nan": number(NAN), "math.inf": number(NOT_FINITE), "typing.TYPE_CHECKING": False})
CONSTANTS.update({f"{module}.pi": number(functions.PI) for module in ("math", "numpy", "torch")})
CONSTANTS["sys.float_info.epsilon"] = number(Fraction(2) ** -52)
