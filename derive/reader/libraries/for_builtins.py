"""Python's built-in functions and containers."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from derive.reader.arrays import operations, shapes
from derive.reader.arrays.array import Array, count, extent, number, unwrap, whole, wrap
from derive.reader.arrays.values import Each, axis_of_items
from derive.reader.entries import branches, scalars
from derive.reader.entries.exact import NAN, NOT_FINITE
from derive.reader.entries.sizes import axis_of, is_fixed
from derive.reader.errors import Raised, Unread, Unsupported
from derive.reader.libraries import common, entrywise
from derive.reader.libraries.registry import (
    METHODS,
    TYPE_NAMES,
    attribute,
    call,
    register,
)
from derive.reader.loops.sums import collect_lazily
from derive.reader.python import operators, sequences
from derive.reader.python.objects import Class, Descriptor, External, Instance, Stream
from derive.reader.python.sequences import AfterFirst, Distinct, Span, changeable, iterate
from derive.reader.python.text import formatted
from derive.reader.python.unread import attempt
from derive.reader.run import current

NUMBER_TYPES = ["numbers.Real", "numbers.Number"]


def plain(value: Any) -> Array:
    """A sequence of numbers, as the standard library sees them."""
    result = shapes.from_items(list(iterate(value)))
    if result.ndim != 1:
        raise Raised("a flat sequence of numbers is needed", "TypeError")
    result.library = "python"
    return result


def to_float(value: Any = 0) -> Array:
    if isinstance(value, str):
        return number({"nan": NAN, "inf": NOT_FINITE}[value.lower().lstrip("+-")])
    if isinstance(value, list | tuple | None):
        raise Raised("only a single number converts to a float", "TypeError")
    if wrap(value).ndim and wrap(value).library != "torch":
        wrap(value).item()
        raise Unsupported("versions of NumPy differ on whether an array of one entry converts to a float")
    return number(wrap(value).item())


def to_int(rounding: Callable[[Any], Any], value: Any) -> Array | int:
    cell = to_float(value).item()
    return count(rounding(cell) if wrap(value).is_float else cell)


def total(items: Any, start: Any = 0) -> Any:
    if not isinstance(start, Array | int):
        raise Unsupported("only numbers are summed")
    for item in iterate(items):
        if isinstance(item, Each) and not isinstance(item.value, Unread):
            terms = shapes.from_items([Each(item.index, wrap(item.value))])
            item = operations.sum_along(terms, 0).cast(terms.dtype.replace("bool", "int64"))
        start = attempt(operators.binary, "+", start, getattr(item, "value", item), is_new=True)
    return start


def extreme(largest: bool, *args: Any, key: Any = None) -> Any:
    items = list(iterate(args[0])) if len(args) == 1 else list(args)
    if key is None and any(isinstance(item, Each) for item in items):
        return unwrap(operations.extreme(largest, shapes.from_items([_single(item) for item in items])))
    best, *others = items if key else map(_single, items)
    for other in others:  # the result is one of the items itself, with its type and its memory
        left, right = (wrap(call(key, [item], {}) if key else item).item() for item in (best, other))
        best = best if branches.extreme(largest, left, right) is left else other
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
            current().early_exits += isinstance(item, Each)
            return not every
    return every


def make_range(*bounds: Any) -> range | Span | AfterFirst:
    cells = [whole(bound) for bound in bounds]
    if not scalars.is_symbolic(*cells):
        return range(*map(int, cells))
    start, stop, step = (scalars.ZERO, *cells, 1) if len(cells) == 1 else (*cells, 1)[:3]
    if step != 1:
        raise Unsupported("a range with a step is not read for every size")
    if start == 1 and len(axis_of(stop)) == 1:
        return AfterFirst(axis_of(stop))
    return Span(start, axis_of(stop - start))


def starmapped(function: Any, rows: Any) -> Stream:
    def apply(row: Any) -> Any:
        return call(function, fixed_items(row), {})

    def results(rows: Iterator[Any]) -> Iterator[Any]:
        for row in rows:
            if isinstance(row, Each):
                yield from collect_lazily(row, lambda row: [apply(row)], lambda: [function], function)
            else:
                yield apply(row)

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
    if isinstance(kinds, Class) and isinstance(value, Instance) and value.type is kinds:
        return True
    decidable = {*TYPE_NAMES.values(), "pandas.DataFrame", *NUMBER_TYPES}
    if kinds.name not in decidable and (
        not kinds.name.startswith("builtins.") or kinds.name == "builtins.object"
    ):
        raise Unsupported(f"the type {kinds.name} is not known")
    return kinds.name in type_names(value)


def type_names(value: Any) -> list[str]:
    """The value's own type, and then its bases."""
    if isinstance(value, Array) and value.is_mutable:
        return [
            "pandas.DataFrame" if value.library == "pandas" and value.ndim > 1 else TYPE_NAMES[value.library]
        ]
    if isinstance(value, Array) and value.library == "python":
        return ["builtins.float" if value.is_float else "builtins.int", *NUMBER_TYPES]
    if isinstance(value, Array) and value.dtype != "bool":
        return [f"numpy.{value.dtype}", *["builtins.float"] * (value.dtype == "float64"), *NUMBER_TYPES]
    if type(value) in (list, tuple, dict, str, int, bool):
        return [f"builtins.{kind.__name__}" for kind in type(value).__mro__] + NUMBER_TYPES * isinstance(
            value, int
        )
    raise Unsupported("the type of this object is not known")


def has_attribute(value: Any, name: str) -> bool:
    try:
        attribute(value, name)
    except Raised:
        return False
    return True


def printed(*values: Any, sep: Any = " ", end: Any = "", file: Any = None, flush: bool = False) -> None:
    formatted(str.__add__, sep, end)
    formatted(str, [value for value in values if isinstance(value, Instance)])
    if not isinstance(file, External | None):
        raise Unsupported("printing to this object is not read")


def in_order(items: Any) -> list[Any]:
    listed = fixed_items(items)
    cells = [wrap(_single(item)).item() for item in listed]
    return [listed[cells.index(cell)] for cell in common.in_order(plain(listed))]


def rounded(value: Any, ndigits: Any = None) -> Any:
    if wrap(value).is_mutable:
        raise Unsupported("round of an array or a tensor is not read")
    return to_int(scalars.nearest, value) if ndigits is None else entrywise.rounded(wrap(value), ndigits)


def reverse(items: Any) -> Stream:
    if isinstance(items, Stream) or getattr(items, "library", "numpy") != "numpy":
        raise Unsupported("reversing this object is not read")
    return Stream(reversed(fixed_items(items)))


register(
    "builtins",
    len=lambda value: extent(sequences.first_axis(value)),
    range=make_range,
    zip=zipped,
    enumerate=lambda items, start=0: Stream(sequences.enumerated(iterate(items), whole(start))),
    map=lambda function, first, *others: starmapped(function, zipped(first, *others)),
    iter=lambda items: Stream(iterate(items)),
    reversed=reverse,
    print=printed,
    list=lambda items=(): list(iterate(items)),
    tuple=lambda items=(): tuple(iterate(items)),
    dict=lambda items=(), **named: (
        (items if isinstance(items, dict) else {sequences.key(k): v for k, v in fixed_items(items)}) | named
    ),
    set=lambda items: Distinct(common.distinct(plain(items)).axes[0]),
    sorted=in_order,
    sum=total,
    max=partial(extreme, True),
    min=partial(extreme, False),
    all=partial(quantify, True),
    any=partial(quantify, False),
    abs=lambda value: unwrap(operations.absolute(wrap(value))),
    pow=partial(operators.binary, "**"),
    round=rounded,
    float=to_float,
    int=partial(to_int, scalars.truncate),
    bool=operators.truth,
    str=lambda value: formatted(str, value),
    repr=partial(formatted, repr),
    format=partial(formatted, format),
    isinstance=is_instance,
    type=lambda value: External(type_names(value)[0]),
    hasattr=has_attribute,
    **{kind: partial(Descriptor, kind) for kind in ("staticmethod", "classmethod", "property")},
)
register("abc", abstractmethod=partial(Descriptor, "abstractmethod"))
register(
    "builtins.dict", fromkeys=lambda keys, value: dict.fromkeys(map(sequences.key, fixed_items(keys)), value)
)
METHODS["list"].update(
    append=lambda items, item: changeable(items).append(item),
    extend=lambda items, more: operators.in_place("+", items, list(iterate(more))) and None,
    insert=lambda items, index, item: sequences.put(items, slice(index, index), [item]),
    copy=list,
)
METHODS["str"].update(split=str.split, lower=str.lower)
METHODS["dict"].update(
    keys=list,
    values=lambda mapping: list(mapping.values()),
    items=lambda mapping: list(mapping.items()),
    get=lambda mapping, name, default=None: mapping.get(sequences.key(name), default),
)
