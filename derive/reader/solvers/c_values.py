"""The types, storage and arithmetic of the C that is read. A `float` or `double` is a real number."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from derive.algebra import Expr, number
from derive.reader.errors import Unsupported
from derive.reader.solvers.stages import Broken

ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
LARGEST_INT = 32767  # all that C promises


class ArrayType(NamedTuple):
    element: Type
    length: int


@dataclass(eq=False)
class StructType:
    members: dict[str, Type]


class PointerType(NamedTuple):
    target: Type


Type = str | ArrayType | StructType | PointerType  # the plain types are "int", "count", "real" and "void"


class Count(NamedTuple):
    """An `unsigned long long` that counts rows. It is `least`, or with `is_open` any number from there up."""

    value: Expr
    least: int
    is_open: bool = False


Number = int | Count | Expr


@dataclass(eq=False)
class Variable:
    """`content` is a number or None, a list or dict of variables, or the variable that is pointed to."""

    type: Type
    content: Any = None
    is_const: bool = False

    @classmethod
    def of(cls, kind: Type) -> Variable:
        if isinstance(kind, ArrayType):
            return cls(kind, [cls.of(kind.element) for _ in range(kind.length)])
        if isinstance(kind, StructType):
            return cls(kind, {name: cls.of(member) for name, member in kind.members.items()})
        return cls(kind)

    def cells(self, path: str = "") -> Iterator[tuple[str, Variable]]:
        """Every number inside, in order, with the way to it."""
        if isinstance(self.type, ArrayType):
            for k, element in enumerate(self.content):
                yield from element.cells(f"{path}[{k}]")
        elif isinstance(self.type, StructType):
            for name, member in self.content.items():
                yield from member.cells(f"{path}.{name}")
        else:
            yield path, self

    def contents(self) -> list[Any]:
        return [cell.content for _, cell in self.cells()]

    def store(self, value: Number | Variable) -> None:
        if self.is_const:
            raise Broken("this assigns to a constant")
        if not isinstance(self.type, StructType):
            self.content = convert(value, self.type)
        elif isinstance(value, Variable) and value.type is self.type:
            for (_, cell), content in zip(self.cells(), value.contents(), strict=True):
                cell.content = content
        else:
            raise Unsupported("a struct is given a value of another type")


def cells_in(kind: Type) -> int:
    if isinstance(kind, ArrayType):
        return kind.length * cells_in(kind.element)
    return sum(map(cells_in, kind.members.values())) if isinstance(kind, StructType) else 1


def convert(value: Number | Variable, kind: Type) -> Any:
    """Only conversions that keep the value are read."""
    match kind, value:
        case "real", int() | Expr():
            return number(value)
        case "real", Count():
            return value.value
        case "count", int() if value >= 0:
            return Count(number(value), value)
        case ("count", Count()) | ("int", int()):
            return value
    raise Unsupported("this conversion could change the value")


def arithmetic(sign: str, left: Number | Variable, right: Number | Variable) -> Number:
    if sign not in ARITHMETIC:
        raise Unsupported(f"the operator {sign} is not read")
    if isinstance(left, Expr) or isinstance(right, Expr):
        return ARITHMETIC[sign](convert(left, "real"), convert(right, "real"))
    if sign == "/":
        raise Broken("this divides integers, so it drops the remainder")
    if isinstance(left, int) and isinstance(right, int):
        return small(ARITHMETIC[sign](left, right))
    if sign != "+":
        raise Unsupported("a count could wrap around here; cast it first")
    a, b = convert(left, "count"), convert(right, "count")
    return Count(a.value + b.value, a.least + b.least, a.is_open or b.is_open)


def small(value: int) -> int:
    if abs(value) > LARGEST_INT:
        raise Unsupported(f"an int beyond {LARGEST_INT} could overflow")
    return value
