"""Whether a file's program is a given one, up to its names and apart from the bodies of its rules."""

from collections.abc import Collection
from typing import Any

from derive.program.nodes import STATUSES, ArrayOf, Function, Node, Parameter, Program, Struct
from derive.reader.errors import Stop

PUBLIC_MEMBERS = ("params", "bound", "r2", "variance")
NAMING = ("name", "call", "let", "for")  # the nodes that start with a name


class Differs(Stop):
    pass


class Renaming(dict[str, str]):
    """One to one."""

    def pair(self, old: str, new: str) -> bool:
        if old not in self and new not in self.values():
            self[old] = new
        return self.get(old) == new


class Match:
    """`functions` and `fields` give the file's name for each known one. Raises Differs if it has none."""

    def __init__(self, known: Program, given: Program, rules: Collection[str]) -> None:
        self.known, self.given, self.rules = known, given, rules
        self.functions, self.fields = Renaming(), Renaming({name: name for name in PUBLIC_MEMBERS})
        self._constants, self._structs = Renaming(), Renaming()
        self._locals: set[tuple[str, str]] = set()
        self._line = 0
        self._require(set(known.fixed_parts) == set(given.fixed_parts), "a fixed part of the text is missing")
        self._require(known.entries.keys() == given.entries.keys(), "it has other entry points")
        for name in known.constants:  # the caller compares with these
            if name.endswith((*STATUSES, "PARAMS", "PREDICTORS")):
                self._require(self._same_name(name, name), f"{name} is missing or has another value")
        for entry, name in known.entries.items():
            self._require(self._same_name(name, given.entries[entry]))

    def _require(
        self, holds: bool, reason: str = "this differs from the program whose bound is proved"
    ) -> None:
        if not holds:
            raise Differs(reason).at(self._line, "") if self._line else Differs(reason)

    def _same_name(self, old: str, new: str) -> bool:
        if old in self.known.functions:
            is_new = old not in self.functions
            if new not in self.given.functions or not self.functions.pair(old, new):
                return False
            if is_new:
                self._function(self.known.functions[old], self.given.functions[new])
            return True
        if old in self.known.constants:
            if new not in self.given.constants or not self._constants.pair(old, new):
                return False
            return self._same(self.known.constants[old][1:3], self.given.constants[new][1:3])
        return (old, new) in self._locals

    def _bind(self, old: str, new: str) -> None:
        """No name hides another, so one that is declared again has gone out of scope on its side."""
        self._locals = {(a, b) for a, b in self._locals if a != old and b != new} | {(old, new)}

    def _function(self, known: Function, given: Function) -> None:
        outer = self._locals, self._line
        self._locals, self._line = set(), given.line
        self._require(self._same((known.parameters, known.result), (given.parameters, given.result)))
        if known.name not in self.rules:
            self._require(self._same(known.body, given.body))
        self._locals, self._line = outer

    def _same(self, a: Any, b: Any) -> bool:
        if type(a) is not type(b):
            return False
        if isinstance(a, Node):
            self._line = b.line or self._line
            self._require(a.op == b.op and self._same_node(a, b))
            return True
        if isinstance(a, Struct):
            is_new = a.name not in self._structs
            return self._structs.pair(a.name, b.name) and (
                not is_new or self._same_members(a.members, b.members)
            )
        if isinstance(a, Parameter):
            self._bind(a.name, b.name)
            return self._same(a[1:], b[1:])
        if isinstance(a, tuple | ArrayOf):
            return all(map(self._same, a, b)) and len(a) == len(b)
        return bool(a == b)

    def _same_node(self, a: Node, b: Node) -> bool:
        if a.op in ("let", "for"):
            self._bind(a.args[0], b.args[0])
        if a.op in NAMING:
            return self._same_name(a.args[0], b.args[0]) and self._same(a.args[1:], b.args[1:])
        if a.op == "field":
            return self._same(a.args[0], b.args[0]) and self.fields.pair(a.args[1], b.args[1])
        if a.op == "record":
            return self._same(a.args[0], b.args[0]) and self._same_members(a.args[1], b.args[1])
        return self._same(a.args, b.args)

    def _same_members(self, a: tuple[Any, ...], b: tuple[Any, ...]) -> bool:
        pairs = zip(a, b, strict=False)
        return len(a) == len(b) and all(
            self.fields.pair(x[0], y[0]) and self._same(x[1], y[1]) for x, y in pairs
        )
