"""What Python's operators do to each kind of value."""

import operator
from dataclasses import replace
from fractions import Fraction
from typing import Any

from derive.reader.arrays import operations, products, shapes
from derive.reader.arrays.array import Array, require_room, unwrap, wrap
from derive.reader.arrays.values import axis_of_items
from derive.reader.entries import branches
from derive.reader.entries.scalars import ZERO, is_symbolic, require_value
from derive.reader.entries.sizes import is_fixed, linear
from derive.reader.errors import Raised, Unread, Unsupported
from derive.reader.libraries.dtypes import are_one_type, dtype_name
from derive.reader.libraries.registry import Subscriptable, is_modelled
from derive.reader.python import sequences
from derive.reader.python.objects import Class, External, Function, Instance, Text
from derive.reader.python.text import formatted
from derive.reader.python.unread import attempt
from derive.reader.run import current

Number = Array | int
Listed = list | tuple
ON_TEXT = {"+": operator.add, "*": operator.mul, "%": operator.mod}


def is_size(value: Any) -> bool:
    return (
        isinstance(value, Array)
        and not value.ndim
        and not value.is_float
        and is_symbolic(value.item())
        and bool(linear(value.item()))
    )


def _operands(left: Any, right: Any) -> tuple[Array, Array]:
    """NumPy turns a list beside one of its arrays into an array."""
    for array, other in ((left, right), (right, left)):
        if isinstance(other, Listed):
            if not (isinstance(array, Array) and array.library in ("numpy", "pandas")):
                raise Raised("this operator does not apply to lists", "TypeError")
            return shapes.from_items(left), shapes.from_items(right)
    if left is None or right is None:
        raise Raised("None is used as a number", "TypeError")
    return wrap(left), wrap(right)


def binary(sign: str, left: Any, right: Any) -> Any:
    if any(isinstance(side, str | Text) for side in (left, right)) and not isinstance(left, Listed):
        if sign == "%" and isinstance(left, Text):
            raise Unsupported("a template that is itself formatted is not read")
        return formatted(ON_TEXT[sign], left, right)
    if (
        sign == "+"
        and isinstance(left, Listed)
        and isinstance(right, tuple if isinstance(left, tuple) else list)
    ):
        axis_of_items(joined := left + right)  # type: ignore[operator]
        require_room(len(joined))
        return joined
    for items, times in ((left, right), (right, left)):
        if (
            sign == "*"
            and isinstance(items, Listed)
            and isinstance(times, Number)
            and not wrap(times).is_mutable
        ):
            return sequences.repeated(items, times)
    if sign == "|" and (left is None or right is None):
        raise Unsupported("a union of types is not read")
    a, b = _operands(left, right)
    if sign == "@":
        return products.matmul(*(_without_labels(side) if side.ndim == 1 else side for side in (a, b)))
    if sign in ("&", "|") and a.dtype == b.dtype == "bool":
        return unwrap(operations.logical(sign == "&", a, b))
    if sign not in operations.ARITHMETIC:
        raise Unsupported(
            f"the operator {sign} is not read" + ("; a power is written **" if sign == "^" else "")
        )
    result = operations.arithmetic(sign, a, b)
    inverts = sign == "**" and not b.ndim and isinstance(b.item(), Fraction) and b.item() < 0
    if result.library == "python" and (inverts or sign in ("/", "//", "%")):
        divisor = a if inverts else b  # unlike NumPy, Python raises if it is zero
        if current().tries and branches.decide("==", divisor.item(), ZERO):
            raise Raised("division by zero", "ZeroDivisionError")
        require_value((result if sign == "/" else operations.divide(1, divisor)).item())
    return unwrap(result)


def _without_labels(a: Array) -> Array:
    return replace(a, library="numpy") if a.library == "pandas" else a


def in_place(sign: str, target: Any, value: Any) -> Any:
    if (
        isinstance(target, list)
        and sign == "+"
        and not (isinstance(value, Array) and value.library != "python")
    ):
        require_room(len(target))
        sequences.changeable(target).extend(list(sequences.iterate(value)))
        return target
    if isinstance(target, list):
        raise Unsupported("this change to a list is not read")
    if isinstance(target, Unread) and not target.is_new:
        raise target.stop
    if not (isinstance(target, Array) and target.is_mutable):
        return attempt(binary, sign, target, value, is_new=True)
    result = binary(sign, target, value)
    if sign == "@" or (target.library == "pandas" and result.dtype != target.dtype):
        raise Unsupported("libraries differ in whether this changes the array itself")
    return operations.update(target, result)


def unary(sign: str, value: Any) -> Any:
    if sign == "~":
        if not isinstance(value, Array) or value.dtype != "bool" or value.library == "python":
            raise Unsupported("~ is read for arrays of truth values only")
        return value.map(branches.negation)
    is_tensor = isinstance(value, Array) and value.library == "torch"
    return value if sign == "+" and is_tensor else binary(sign, 0, wrap(value))


def truth(value: Any) -> bool:
    match value:
        case Array():
            return branches.truth(value.item())
        case list() | tuple():
            return bool(axis_of_items(value))
        case None | int() | str() | dict() | range():
            return bool(value)
        case Function() | Class():
            return True
        case Unread():
            return current().guess("is false" if current().next_choice() else "is true")
    raise Unsupported("the truth of this object is not known")


def _require_identity(value: Any) -> None:
    if isinstance(value, Text) or (isinstance(value, External) and not is_modelled(value)):
        raise Unsupported("a value that the reader does not know is compared")


def compare(sign: str, left: Any, right: Any) -> Any:
    is_module = isinstance(left, External) and "." not in left.name and left.name.isidentifier()
    for side in () if is_module and right is None else (left, right):
        _require_identity(side)
    if sign in ("is", "is not"):
        if not {type(left), type(right)} & {type(None), bool, Function, Class, Instance, list}:
            if (
                not (isinstance(left, External) and isinstance(right, External))
                or "<dtype>" in left.name + right.name
            ):
                raise Unsupported("whether these are one object is not read")
            return _equal(left, right) == (sign == "is")
        return (left is right) == (sign == "is")
    if sign in ("in", "not in"):
        if isinstance(right, str) or getattr(right, "library", "") == "pandas":
            raise Unsupported("searching text, or the labels of a Series, is not read")
        found = any(_equal(left, getattr(item, "value", item)) for item in sequences.iterate(right))
        return found == (sign == "in")
    if any(isinstance(side, Number) for side in (left, right)) and all(
        isinstance(side, Number) or (isinstance(side, Listed) and isinstance(other, Array) and other.ndim)
        for side, other in ((left, right), (right, left))
    ):
        return unwrap(operations.compare(sign, *_operands(left, right)))
    if sign not in ("==", "!="):
        raise Unsupported("ordering these objects is not read")
    return _equal(left, right) == (sign == "==")


def _equal(left: Any, right: Any) -> bool:
    if isinstance(left, Unread | Text) or isinstance(right, Unread | Text):
        raise Unsupported("a value that the reader does not know is compared")
    if isinstance(left, Number) and isinstance(right, Number):
        return truth(operations.compare("==", left, right))
    if isinstance(left, Listed) and isinstance(right, Listed):
        if not is_fixed(axis_of_items(left), axis_of_items(right)) and left and right:
            raise Unsupported("comparing lists is not read for every size")
        same_kind = isinstance(left, list) == isinstance(right, list)
        return same_kind and len(left) == len(right) and all(map(_equal, left, right))
    if isinstance(left, External) or isinstance(right, External):
        for side in (left, right):
            _require_identity(side)
        return left == right or (dtype_name(left) is not None and are_one_type(left, right))
    if any(isinstance(side, Instance | dict) or getattr(side, "ndim", 0) for side in (left, right)):
        raise Unsupported("comparing these objects is not read")
    return left == right


def _keys(array: Array, index: Any) -> list[Any]:
    if array.library == "python":
        raise Unsupported("indexing this object is not read")
    keys = index if isinstance(index, tuple) else [index]
    return [shapes.from_items(list(key)) if isinstance(key, Listed | range) else key for key in keys]


def get_item(subject: Any, index: Any) -> Any:
    match subject:
        case Array() if subject.library == "python":
            raise Raised("a number cannot be indexed", "TypeError")
        case Array() if subject.library == "pandas":
            if isinstance(index, Number) and not wrap(index).ndim:
                if isinstance(index, int) and index < 0:
                    raise Unsupported("versions of pandas differ on a negative label")
                require_default_index()
            return by_position(subject, index)
        case Array():
            if subject.library == "torch" and any(
                getattr(key, "step", None) == -1 for key in _keys(subject, index)
            ):
                raise Raised("torch takes no negative step", "ValueError")
            return sequences.item_of(subject, _keys(subject, index))
        case list() | tuple():
            return sequences.get(subject, index)
        case range():
            return sequences.get(list(sequences.iterate(subject)), index)
        case dict():
            if sequences.key(index) not in subject:
                raise Raised("the key is missing", "KeyError")
            return subject[sequences.key(index)]
        case Subscriptable():
            return subject.function(index)
        case External(name) if not is_modelled(subject):
            return External(name + "[]")
    raise Unsupported("indexing this object is not read")


def require_default_index() -> None:
    if current().has_given_series:
        current().assume("meets only Series with the default index 0, 1, 2, ...")


def by_position(series: Array, index: Any) -> Array:
    """An entry, or all of them. A part would keep labels that the reader does not follow."""
    result = sequences.item_of(series, _keys(series, index))
    keeps_order = (isinstance(index, slice) and index.step is None) or getattr(index, "dtype", "") == "bool"
    if series.ndim > 1 or (result.ndim and not (keeps_order and result.axes == series.axes)):
        raise Unsupported("a part of a Series or DataFrame is not read; convert it with .to_numpy()")
    return sequences.lent(result) if result.ndim else result


def set_item(subject: Any, index: Any, value: Any) -> None:
    match subject:
        case Unread(is_new=True):
            current().may_raise()
        case Array() if subject.library != "pandas":
            keys, new = _keys(subject, index), shapes.from_items(value)
            if subject.library == "numpy" and new.ndim and not shapes.get(subject, keys).ndim:
                raise Unsupported("versions of NumPy differ on whether an array can be written to one entry")
            shapes.put(subject, keys, new)
        case list():
            sequences.put(subject, index, value)
        case dict():
            subject[sequences.key(index)] = value
        case _:
            raise Unsupported("writing to this object is not read")
