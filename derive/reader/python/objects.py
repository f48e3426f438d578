"""The Python objects that are not numbers or containers: scopes, functions, classes and modules."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from derive.reader.arrays.values import Holder
from derive.reader.errors import Raised, Unsupported
from derive.reader.run import current


@dataclass(eq=False)
class Scope(Holder):
    parent: Scope | None = None
    local_names: frozenset[str] = frozenset()
    names: dict[str, Any] = field(default_factory=dict)
    redirected: dict[str, Scope] = field(default_factory=dict)  # by `global` and `nonlocal`
    of_class: bool = False
    neighbours: dict[str, Any] = field(default_factory=dict)  # a module's imports that are files beside it

    def held(self) -> Iterable[Any]:
        return self.names, self.parent, self.neighbours

    def owner(self, name: str) -> Scope | None:
        if name in self.redirected:
            return self.redirected[name].owner(name)
        if name in self.names:
            return self
        if name in self.local_names:
            raise Raised(f"{name} is read before it is assigned", "UnboundLocalError")
        return self.parent.owner(name) if self.parent else None

    def value_of(self, name: str) -> Any:
        """What the name holds now, or None."""
        return self.names[name] if name in self.names else self.parent and self.parent.value_of(name)

    def bind(self, name: str, value: Any) -> None:
        self.redirected.get(name, self).names[name] = value
        if (bindings := current().bindings) is not None:
            bindings.append((len(current().frames), name, value))

    def for_functions(self) -> Scope:
        """Methods do not see the names of their class."""
        return self.parent if self.of_class and self.parent else self

    def module(self) -> Scope:
        return self.parent.module() if self.parent else self


def bound_names(node: ast.AST) -> set[str]:
    """The names that a statement binds or deletes in the scope where it stands."""
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return {name}
        case ast.Name(name, ast.Store() | ast.Del()):
            return {name}
        case ast.alias(name, nickname):
            return {nickname or name.partition(".")[0]}
        case ast.Lambda() | ast.comprehension():
            return set()
    return {name for child in ast.iter_child_nodes(node) for name in bound_names(child)}


@dataclass(eq=False)
class Function(Holder):
    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    defaults: dict[str, Any]
    body: Callable[[Scope], Any]

    def __post_init__(self) -> None:
        statements = self.node.body if isinstance(self.node.body, list) else []
        self.local_names = frozenset(name for statement in statements for name in bound_names(statement))

    def held(self) -> Iterable[Any]:
        return self.scope, self.defaults

    @cached_property
    def rebinds(self) -> set[str]:
        """The names that it declares `global` or `nonlocal`."""
        declarations = (node for node in ast.walk(self.node) if isinstance(node, ast.Global | ast.Nonlocal))
        return {name for node in declarations for name in node.names}

    def positional(self) -> list[ast.arg]:
        return self.node.args.posonlyargs + self.node.args.args

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        scope = Scope(self.scope, self.local_names, self._bind(args, keywords))
        with current().nested_call(scope):
            return self.body(scope)

    def _bind(self, args: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
        spec = self.node.args
        positional = [parameter.arg for parameter in self.positional()]
        named = positional + [parameter.arg for parameter in spec.kwonlyargs]
        given = dict(zip(positional, args, strict=False))
        by_name = {name: keywords[name] for name in named[len(spec.posonlyargs) :] if name in keywords}
        rest = {name: value for name, value in keywords.items() if name not in by_name}
        passed = given | by_name
        bound = passed | {name: value for name, value in self.defaults.items() if name not in passed}
        surplus = (len(args) > len(positional) and not spec.vararg) or (rest and not spec.kwarg)
        if surplus or given.keys() & by_name.keys() or len(bound) < len(named):
            raise Raised("the arguments do not fit the function", "TypeError")
        if spec.vararg:
            bound[spec.vararg.arg] = args[len(positional) :]
        if spec.kwarg:
            bound[spec.kwarg.arg] = rest
        return bound


@dataclass(eq=False)
class Method(Holder):
    """A function, the user's or a model of a library's, tied to its first argument."""

    function: Callable[..., Any]
    subject: Any

    def held(self) -> Iterable[Any]:
        return self.function, self.subject

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self.function(self.subject, *args, **keywords)


@dataclass(eq=False)
class Descriptor(Holder):
    kind: str  # staticmethod, classmethod, property or abstractmethod
    function: Callable[..., Any]

    def held(self) -> Iterable[Any]:
        return (self.function,)


class Record(tuple[Any, ...]):
    """A named tuple."""

    fields: tuple[str, ...]
    extras: Mapping[str, Any] = {}  # attributes that are no items

    def __new__(cls, /, **values: Any) -> Record:
        record = super().__new__(cls, values.values())
        record.fields = tuple(values)
        return record

    @classmethod
    def of(cls, fields: str, values: Iterable[Any]) -> Record:
        return cls(**dict(zip(fields.split(), values, strict=True)))


@dataclass(eq=False)
class Class(Holder):
    attributes: dict[str, Any]
    fields: tuple[str, ...] = ()
    kind: str = "plain"  # or dataclass or namedtuple; or module, for a file that is imported
    inherited: dict[str, Any] = field(default_factory=dict)  # what `super()` finds
    is_frozen: bool = False

    def held(self) -> Iterable[Any]:
        return (self.attributes,)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        members = self.attributes.values()
        if self.kind == "module" or any(
            getattr(member, "kind", "") == "abstractmethod" for member in members
        ):
            raise Unsupported("calling a module or an abstract class is not read")
        instance = Instance(self, {})
        if self.kind == "plain" or "__init__" in self.attributes:
            if self.attributes.get("__init__", lambda _: None)(instance, *args, **keywords) is not None:
                raise Raised("__init__ returns a value", "TypeError")
            return instance
        given = dict(zip(self.fields, args, strict=False)) | keywords
        values = {name: self.attributes[name] for name in self.fields if name in self.attributes} | given
        if len(given) != len(args) + len(keywords) or values.keys() != set(self.fields):
            raise Raised("the arguments do not fit the class's fields", "TypeError")
        instance.attributes = {name: values[name] for name in self.fields}
        if self.kind == "namedtuple":
            return Record(**instance.attributes)
        self.attributes.get("__post_init__", lambda _: None)(instance)
        return instance


@dataclass(eq=False)
class Instance(Holder):
    type: Class
    attributes: dict[str, Any]
    settings: frozenset[str] = frozenset()  # attributes that `fit` left as the constructor was given them

    def held(self) -> Iterable[Any]:
        return self.type, self.attributes


@dataclass(frozen=True)
class External:
    """A module, or something in one, known by its dotted name."""

    name: str


class Text:
    """A formatted string. It can be printed or raised, but its characters are unknown."""


class Stream:
    """An iterator, spent once it has been read."""

    def __init__(self, items: Iterator[Any]) -> None:
        self._items = items
        self._loops = len(current().loops)
        self._exits: int | None = None

    def __iter__(self) -> Stream:
        return self

    def __next__(self) -> Any:
        if len(current().loops) > self._loops:
            raise Unsupported("an iterator is read across the turns of a loop over all rows")
        if self._exits not in (None, current().early_exits):
            raise Unsupported("it is not known how much of this iterator `any` or `all` has left")
        self._exits = current().early_exits
        return next(self._items)
