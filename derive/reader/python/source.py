"""From a file to one of its functions. An unread top-level statement spoils only what it touches."""

import ast
import tokenize
import warnings
from pathlib import Path
from typing import Any

from derive.reader.arrays.array import Array
from derive.reader.arrays.values import Lost
from derive.reader.errors import BadInput, OverBudget, Stop, Unsupported
from derive.reader.libraries.registry import FUNCTIONS
from derive.reader.python.objects import Class, External, Function, Instance, Scope, bound_names
from derive.reader.python.statements import execute
from derive.reader.run import current

MAX_BYTES = 1_000_000
MAX_DEPTH = 100
STEPS_PER_STATEMENT = 5_000
REFLECTIVE = {"exec", "globals", "locals", "vars", "setattr", "eval", "__import__"}


def read_file(path: Path) -> ast.Module:
    if not path.is_file():
        raise BadInput(f"{path} is not a file")
    if path.stat().st_size > MAX_BYTES:
        raise BadInput(f"{path} is larger than {MAX_BYTES:,} bytes; put the function in a smaller file")
    try:
        with tokenize.open(path) as file:
            return parse(file.read(), str(path))
    except (SyntaxError, UnicodeDecodeError) as error:
        raise BadInput(f"{path} is not Python source text: {error}") from None


def parse(source: str, name: str) -> ast.Module:
    try:
        tree = ast.parse(source)
        level: list[ast.AST] = [tree]
        for _ in range(MAX_DEPTH):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        if level:
            raise RecursionError
        with warnings.catch_warnings(action="ignore"):
            compile(
                tree, name, "exec", dont_inherit=True
            )  # finds what parsing does not, such as a stray break
    except (RecursionError, MemoryError):
        raise BadInput(f"{name} is nested more than {MAX_DEPTH} deep; name some of its parts") from None
    except SyntaxError as error:
        raise BadInput(f"{name}, line {error.lineno}: {error.msg}") from None
    except ValueError as error:
        raise BadInput(f"{name}: {error}") from None
    return tree


def names_in(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def load(tree: ast.Module) -> Scope:
    """The module's names, as importing it would leave them."""
    run, scope = current(), Scope(names={"__name__": "module"})
    rebound = {name for node in ast.walk(tree) if isinstance(node, ast.Global) for name in node.names}
    for statement in tree.body:
        run.steps_left = STEPS_PER_STATEMENT
        try:
            execute([statement], scope)
        except Stop as stop:
            _spoil(statement, stop, scope, rebound)
        except RecursionError:
            _spoil(statement, OverBudget("it is nested too deeply"), scope, rebound)
    return scope


def forget_unused(scope: Scope, tree: ast.Module) -> None:
    """Drop the names that no function mentions, so that a large file does not slow every call."""
    deferred = (ast.FunctionDef, ast.Lambda, ast.GeneratorExp)
    used = {name for node in ast.walk(tree) if isinstance(node, deferred) for name in names_in(node)}
    scope.names = {name: value for name, value in scope.names.items() if name in used}


def _spoil(statement: ast.stmt, stop: Stop, scope: Scope, rebound: set[str]) -> None:
    """Forget whatever the statement might have bound or changed."""
    mentioned = names_in(statement)
    spoiled = bound_names(statement)
    if "*" in spoiled or (mentioned & REFLECTIVE) - scope.names.keys() or _patches(statement, scope):
        raise Unsupported("this may change what other names mean").at(
            stop.line or statement.lineno, stop.construct
        )
    if not isinstance(statement, ast.FunctionDef | ast.ClassDef):
        if any(isinstance(scope.names.get(name), Function | Class | Instance | Lost) for name in mentioned):
            mentioned |= scope.names.keys()
            spoiled |= rebound
        spoiled |= {name for name in mentioned if _is_mutable(scope.names.get(name))}
    scope.names |= dict.fromkeys(spoiled, Lost(f"its value is unknown because of {stop}"))


def _is_mutable(value: Any) -> bool:
    return isinstance(value, list | dict | Instance) or (
        isinstance(value, Array) and value.library != "python"
    )


def _patches(statement: ast.stmt, scope: Scope) -> bool:
    """Whether it assigns into a function, a class or a library that has models, as `np.mean = ...` does."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            for value in map(scope.names.get, names_in(node.value)):
                if isinstance(value, Function | Class):
                    return True
                if isinstance(value, External) and any(
                    name.startswith(value.name + ".") for name in FUNCTIONS
                ):
                    return True
    return False
