"""Skips a loop, a comprehension or a write that is not read, if its text shows all that it can change."""

import ast
from collections.abc import Callable
from typing import Any

import numpy as np

from derive.reader.arrays.array import Array
from derive.reader.errors import Unread, Unsupported
from derive.reader.loops.heap import Heap
from derive.reader.python.objects import (
    Class,
    External,
    Function,
    Instance,
    Method,
    Scope,
    Stream,
    bound_names,
)
from derive.reader.python.unread import COMPUTING, may_write, passed_over
from derive.reader.run import current

PLAIN_STATEMENTS = (ast.For, ast.If, ast.Assign, ast.AugAssign, ast.Expr, ast.Pass, ast.Break, ast.Continue)


def or_skipped(action: Callable[[], Any], node: ast.AST, scope: Scope) -> Any:
    """What `action` gives, or else an unread value, which each name that `node` may change then holds too."""
    try:
        return action()
    except Unsupported as stop:
        changed = _changed_in_place(node, scope) if current().tolerant and not current().loops else None
        if changed is None or not all(_is_sole_reference(name, scope) for name in changed):
            raise
        unread = passed_over(stop)
        for name in bound_names(node) | changed:
            scope.bind(name, Unread(stop, is_new=name in changed))
        return unread


def _may_have_effects(node: ast.Call, scope: Scope) -> bool:
    first, dot, rest = ast.unparse(node.func).partition(".")
    value = scope.value_of(first)
    origin = value.name + dot + rest if isinstance(value, External) else ""
    is_foreign = not origin.startswith(COMPUTING) if origin else value is not None and not dot
    name, keywords = (rest or first).rpartition(".")[2], [keyword.arg or "out" for keyword in node.keywords]
    return is_foreign or isinstance(value, Instance) or may_write(origin, name, len(node.args), keywords)


def _changed_in_place(node: ast.AST, scope: Scope) -> set[str] | None:
    """The names whose own lists or arrays `node` may change, or None if it may change anything else."""
    changed: list[ast.expr] = []
    rebound, updated = set(), set()
    for inner in ast.walk(node):  # a statement comes before its parts
        match inner:
            case ast.AugAssign(ast.Name() as target):
                changed.append(target)
                updated.add(target)
            case ast.Subscript(target, _, ast.Store()) | ast.Call(ast.Attribute(target, "append")):
                changed.append(target)
            case ast.Name(name, ast.Store()) if inner not in updated:
                rebound.add(name)
            case ast.Name(name) if isinstance(scope.value_of(name), Function | Class | Method | Stream):
                return None
            case ast.Call() if _may_have_effects(inner, scope):
                return None
            case ast.Attribute(ctx=ast.Store()) | ast.NamedExpr():
                return None
            case ast.stmt() if not isinstance(inner, PLAIN_STATEMENTS):
                return None
    names = {target.id for target in changed if isinstance(target, ast.Name)}
    return names if all(isinstance(target, ast.Name) for target in changed) and not names & rebound else None


def _is_sole_reference(name: str, scope: Scope) -> bool:
    """Whether changing what the name holds leaves all else as it is."""
    value = scope.names.get(name)
    if isinstance(value, Array) and value.is_copy and value.is_mutable:
        return False
    if not (isinstance(value, list | dict) or (isinstance(value, Array) and value.is_mutable)):
        return isinstance(value, Array | int) or (isinstance(value, Unread) and value.is_new)
    scope.names[name] = None
    heap, own = Heap(*current().frames, current().iterated), Heap(value)
    scope.names[name] = value
    if heap.has_iterator:  # it may have yet to read the entries
        return False
    stores = [slot.container for slot in heap.slots if isinstance(slot.container, np.ndarray)]
    stores += [store for pair in current().false_views for store in pair]  # in the library these are shared
    own_stores = [slot.container for slot in own.slots if isinstance(slot.container, np.ndarray)]
    if any(np.shares_memory(mine, other) for mine in own_stores for other in stores):
        return False
    return not any(mine is other for mine, _ in own.containers for other, _ in heap.containers)
