"""Python's built-in functions and containers, and the standard library."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import Any

from derive.reader.arrays import moments, operations, products, shapes
from derive.reader.arrays.array import Array, count, extent, number, unwrap, whole, wrap
from derive.reader.arrays.values import Each, axis_of_items
from derive.reader.entries import scalars
from derive.reader.entries.exact import NAN, NOT_FINITE
from derive.reader.entries.sizes import axis_of, is_fixed
from derive.reader.errors import Raised, Unsupported
from derive.reader.libraries import common
from derive.reader.libraries.registry import CONSTANTS, FUNCTIONS, METHODS, Library, Model, attribute, call
from derive.reader.loops.sums import collect, repeat
from derive.reader.python import operators, sequences
from derive.reader.python.objects import Class, Descriptor, Instance, Record, Stream, Text
from derive.reader.python.sequences import AfterFirst, Distinct, Span, changeable, iterate

TYPE_NAMES = {"numpy": "numpy.ndarray", "torch": "torch.Tensor", "pandas": "pandas.Series"}


def plain(value: Any) -> Array:
    """A number or a sequence of numbers, as the standard library sees them."""
    if isinstance(value, Array | int) and not wrap(value).ndim:
        return wrap(common.item(wrap(value)))
    result = shapes.from_items(list(iterate(value)))
    if result.ndim != 1:
        raise Raised("a flat sequence of numbers is needed", "TypeError")
    result.library = "python"
    return result


def to_float(value: Any = 0) -> Array:
    if isinstance(value, str):
        return number({"nan": NAN, "inf": NOT_FINITE}[value.lower().lstrip("+-")])
    if isinstance(value, list | tuple) or (wrap(value).ndim and wrap(value).library != "torch"):
        raise Raised("only a single number converts to a float", "TypeError")
    return number(wrap(value).item())


def to_int(rounding: Callable[[Any], Any], value: Any) -> Array | int:
    cell = to_float(value).item()
    return count(rounding(cell) if wrap(value).is_float else cell)


def total(items: Any, start: Any = 0) -> Any:
    for item in iterate(items):
        if isinstance(item, Each):
            item = operations.sum_along(shapes.from_items([Each(item.index, wrap(item.value))]), 0)
        start = operators.binary("+", start, item)
    return start


def extreme(largest: bool, *args: Any, key: Any = None) -> Any:
    items = list(iterate(args[0])) if len(args) == 1 else list(args)
    if key is None:
        return unwrap(operations.extreme(largest, shapes.from_items([_single(item) for item in items])))
    best, *others = items
    for other in others:
        if operators.truth(
            operators.compare(">" if largest else "<", call(key, [other], {}), call(key, [best], {}))
        ):
            best = other
    return best


def _single(item: Any) -> Any:
    if wrap(item.value if isinstance(item, Each) else item).ndim:
        raise Unsupported("only numbers are ordered")
    return item


def quantify(every: bool, items: Any) -> bool:
    for item in iterate(items):
        test = (
            operations.quantify(every, shapes.from_items([_single(item)])) if isinstance(item, Each) else item
        )
        if operators.truth(test) != every:
            return not every
    return every


def make_range(*bounds: Any) -> range | Span | AfterFirst:
    cells = [whole(bound) for bound in bounds]
    if not scalars.is_symbolic(*cells):
        return range(*map(int, cells))
    start, stop = (scalars.ZERO, *cells)[-2:]
    if len(cells) > 2:
        raise Unsupported("a range with a step is not read for every size")
    if start == 1 and len(axis_of(stop)) == 1:
        return AfterFirst(axis_of(stop))
    return Span(start, axis_of(stop - start))


def starmapped(function: Any, rows: Any) -> Stream:
    def apply(row: Any) -> Any:
        return call(function, fixed_items(row), {})

    def results(rows: Iterator[Any]) -> Iterator[Any]:
        for row in rows:
            yield from (
                collect(row, lambda row: [apply(row)], function) if isinstance(row, Each) else [apply(row)]
            )

    return Stream(results(iterate(rows)))


def zipped(*iterables: Any, strict: bool = False) -> Stream:
    if len(iterables) == 1 and isinstance(run := iterables[0], Each):  # zip(*rows), a transposition
        columns = [
            Each(item.index, (Each(run.index, item.value),))
            if isinstance(item, Each)
            else (Each(run.index, item),)
            for item in iterate(run.value)
        ]
        return Stream(iter(columns))
    return Stream(sequences.zipped(list(map(iterate, iterables)), strict))


def fixed_items(items: Any) -> list[Any]:
    if not is_fixed(axis_of_items(result := list(iterate(items)))):
        raise Unsupported("this is not read for sequences of every length")
    return result


def is_instance(value: Any, kinds: Any) -> bool:
    if isinstance(kinds, tuple):
        return any(is_instance(value, kind) for kind in kinds)
    if isinstance(kinds, Class):
        return isinstance(value, Instance) and value.type is kinds
    if isinstance(value, Array) and (value.ndim or value.library == "torch"):
        own = {TYPE_NAMES[value.library]}
    elif isinstance(value, Array) and value.library == "python":
        own = {"builtins.float" if value.is_float else "builtins.int", "numbers.Real", "numbers.Number"}
    elif isinstance(value, Array) and value.dtype == "float64" and not value.is_boxed:
        own = {"builtins.float", "numbers.Real", "numbers.Number"}
    elif isinstance(value, list | tuple | dict | str | int):
        own = {f"builtins.{kind.__name__}" for kind in type(value).__mro__}
        own |= {"numbers.Real", "numbers.Number"} if isinstance(value, int) else set()
    else:
        raise Unsupported("the type of this object is not known")
    decidable = {*TYPE_NAMES.values(), "pandas.DataFrame", "numbers.Real", "numbers.Number"}
    if kinds.name not in decidable and (
        not kinds.name.startswith("builtins.") or kinds.name == "builtins.object"
    ):
        raise Unsupported(f"the type {kinds.name} is not known")
    return kinds.name in own


def named_tuple(name: str, fields: Any) -> Class:
    return Class(
        {}, tuple(fields.replace(",", " ").split() if isinstance(fields, str) else fields), "namedtuple"
    )


def data_class(subject: Class | None = None, *, frozen: bool = False, slots: bool = False) -> Any:
    if subject is None:
        return data_class
    subject.kind = "dataclass"
    return subject


def reduced(function: Any, items: Any, *initial: Any) -> Any:
    state = dict(zip(["value"], initial, strict=False))

    def absorb(item: Any) -> None:
        state["value"] = call(function, [state["value"], item], {}) if state else item

    for item in iterate(items):
        if isinstance(item, Each) and not state:
            raise Unsupported("a reduction over all rows needs an initial value")
        repeat(item, absorb, state, function) if isinstance(item, Each) else absorb(item)
    return state["value"]


def copied(value: Any, deep: bool) -> Any:
    match value:
        case Array():
            return shapes.copy(value)
        case Each(index, inner):
            return Each(index, copied(inner, deep))
        case list() if not deep:
            return list(value)
        case list() if len({id(item) for item in value}) == len(value):  # a deep copy keeps what is shared
            return [copied(item, deep) for item in value]
    return wrap(value) and value


def has_attribute(value: Any, name: str) -> bool:
    if isinstance(value, list | tuple):
        return hasattr([] if isinstance(value, list) else (), name)
    return attribute(wrap(value), name) is not None


def copy_sign(a: Any, b: Any) -> Array:
    size = operations.absolute(to_float(a))
    return operations.negative(size) if operators.truth(operations.compare("<", to_float(b), 0)) else size


def _of_number(function: Model) -> Model:
    return lambda value: unwrap(function(to_float(value)))


def square_root(value: Any) -> Array:
    result = operations.sqrt(to_float(value))
    if result.item() == NAN:
        raise Raised("the square root of a negative number", "ValueError")
    return result


def is_close(a: Any, b: Any, *, rel_tol: Any = number(Fraction("1e-9")), abs_tol: Any = 0) -> Any:  # noqa: B008
    a, b = to_float(a), to_float(b)
    gap = operations.absolute(operations.subtract(a, b))
    if any(scalars.is_zero(side.item()) for side in (a, b)):
        return unwrap(operations.compare("<=", gap, abs_tol))
    margins = (abs_tol, *(operations.multiply(rel_tol, operations.absolute(side)) for side in (a, b)))
    return any(operators.truth(operations.compare("<=", gap, margin)) for margin in margins)


def _variance(ddof: int) -> Model:
    def variance(a: Array, x: Array | None = None) -> Array:
        """About `x`, if that is given."""
        deviations = moments.centred(a) if x is None else operations.subtract(a, x)
        return operations.divide(
            products.matmul(deviations, deviations), operations.subtract(common.size_of(a), ddof)
        )

    return variance


def _deviation(ddof: int) -> Model:
    return lambda a, x=None: operations.sqrt(_variance(ddof)(a, x))


def _functions(module: str, **models: Model) -> None:
    FUNCTIONS.update({f"{module}.{name}": model for name, model in models.items()})


_functions(
    "builtins",
    len=lambda value: extent(sequences.first_axis(value)),
    range=make_range,
    zip=zipped,
    enumerate=lambda items, start=0: Stream(sequences.enumerated(iterate(items), whole(start))),
    map=lambda function, *iterables: starmapped(function, zipped(*iterables)),
    iter=lambda items: Stream(iterate(items)),
    reversed=lambda items: Stream(reversed(fixed_items(items))),
    list=lambda items=(): list(iterate(items)),
    tuple=lambda items=(): tuple(iterate(items)),
    dict=lambda items=(), **named: (
        (items if isinstance(items, dict) else {sequences.key(k): v for k, v in fixed_items(items)}) | named
    ),
    set=lambda items: Distinct(common.distinct(plain(items)).axes[0]),
    sorted=lambda items: [number(cell) for cell in common.in_order(plain(items))],
    sum=total,
    max=partial(extreme, True),
    min=partial(extreme, False),
    all=partial(quantify, True),
    any=partial(quantify, False),
    abs=lambda value: unwrap(operations.absolute(wrap(value))),
    pow=partial(operators.binary, "**"),
    round=lambda value, ndigits=None: (
        to_int(scalars.nearest, value) if ndigits is None else common.rounded(to_float(value), ndigits)
    ),
    float=to_float,
    int=partial(to_int, scalars.truncate),
    bool=operators.truth,
    str=lambda value: Text(),
    repr=lambda value: Text(),
    isinstance=is_instance,
    hasattr=has_attribute,
    **{kind: partial(Descriptor, kind) for kind in ("staticmethod", "classmethod", "property")},
)
_functions(
    "math",
    sqrt=square_root,
    fsum=lambda items: to_float(operations.sum_along(plain(items))),
    sumprod=lambda a, b: unwrap(products.matmul(plain(a), plain(b))),
    pow=lambda a, b: operations.power(to_float(a), to_float(b)),
    hypot=lambda *values: moments.norm(plain(values)),
    fabs=_of_number(operations.absolute),
    floor=partial(to_int, scalars.floor),
    ceil=partial(to_int, scalars.ceiling),
    isnan=_of_number(common.is_nan),
    isinf=_of_number(common.is_infinite),
    isfinite=_of_number(common.is_finite),
    isclose=is_close,
    copysign=copy_sign,
)
Library("python", plain).functions(
    "statistics",
    mean=lambda a: operations.mean(a),
    fmean=lambda a: operations.mean(a),
    median=common.median,
    variance=_variance(1),
    pvariance=_variance(0),
    stdev=_deviation(1),
    pstdev=_deviation(0),
    covariance=lambda x, y: moments.covariance(x, y),
    correlation=moments.correlation,
    linear_regression=lambda x, y: Record(
        **dict(zip(("slope", "intercept"), moments.line(x, y), strict=True))
    ),
)
_functions(
    "operator",
    **{
        name: partial(operators.binary, sign)
        for name, sign in zip(("add", "sub", "mul", "truediv"), "+-*/", strict=True)
    },
)
_functions("functools", reduce=reduced, wraps=lambda wrapped: lambda wrapper: wrapper)
_functions("copy", copy=partial(copied, deep=False), deepcopy=partial(copied, deep=True))
_functions("itertools", starmap=starmapped)
_functions("collections", namedtuple=named_tuple)
_functions("dataclasses", dataclass=data_class)
_functions("fractions", Fraction=lambda top=0, bottom=1: operations.divide(to_float(top), bottom))
_functions("typing", cast=lambda kind, value: value)
CONSTANTS.update({"math.nan": number(NAN), "math.inf": number(NOT_FINITE), "typing.TYPE_CHECKING": False})
CONSTANTS["sys.float_info.epsilon"] = number(Fraction(2) ** -52)
METHODS["list"].update(
    append=lambda items, item: changeable(items).append(item),
    extend=lambda items, more: operators.in_place("+", items, list(iterate(more))) and None,
    insert=lambda items, index, item: sequences.put(items, slice(index, index), [item]),
    copy=list,
)
METHODS["dict"].update(
    keys=list,
    values=lambda mapping: list(mapping.values()),
    items=lambda mapping: list(mapping.items()),
    get=lambda mapping, name, default=None: mapping.get(sequences.key(name), default),
)
