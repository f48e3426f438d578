"""From a file to one of its functions. An unread top-level statement spoils only what it touches."""

import ast
import time
import tokenize
import warnings
from itertools import takewhile
from pathlib import Path
from typing import Any

from derive.reader.arrays.array import Array
from derive.reader.arrays.values import Lost
from derive.reader.errors import BadInput, OverBudget, Patched, Raised, Stop, Unsupported
from derive.reader.libraries.registry import has_models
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
from derive.reader.python.statements import MODELLED_PACKAGES, execute, submodule
from derive.reader.run import Run, current

MAX_BYTES = 1_000_000
MAX_DEPTH = 100
MAX_FILES = 30
STEPS_PER_STATEMENT = 5_000
SHARE_OF_PACKAGES = 0.2  # of the time that is left
SET_BY_IMPORT = ("__file__", "__cached__", "__builtins__", "__annotations__")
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


def load(tree: ast.Module, path: Path | None = None, loaded: dict[Path, Any] | None = None) -> Scope:
    """The module's names, as importing it would leave them. With a path, the files beside it are followed."""
    names = dict.fromkeys(SET_BY_IMPORT, Lost("what an import records of a file is not followed"))
    if path and path.name == "__init__.py":
        names["__path__"] = names["__file__"]
    run, scope = current(), Scope(names=names | {"__name__": "module"})
    if path:
        files = loaded or {path.resolve(): Lost("the imports form a cycle")}
        scope.neighbours = _neighbours(tree, path, files)
        if not loaded:
            _run_packages(scope, path.resolve(), files)
    others = Heap(scope.neighbours if loaded else None)
    for statement in tree.body:
        if time.process_time() > run.deadline:
            raise OverBudget("the file's top level takes too long; put the function in a smaller file")
        run.steps_left = STEPS_PER_STATEMENT
        try:
            execute([statement], scope)
        except Raised:
            raise  # the file cannot be imported
        except Stop as stop:
            _spoil(statement, stop, scope)
        except RecursionError:
            _spoil(statement, OverBudget("it is nested too deeply"), scope)
    if any(len(now) != len(then) for now, then in others.containers) or others.changed():
        _forget_state(scope.neighbours, Lost("another file changes it, if and when that file is imported"))
    return scope


def _neighbours(tree: ast.Module, path: Path, loaded: dict[Path, Any]) -> dict[str, Any]:
    """The modules that the file imports from its own folder or package, by the names that it uses."""
    found: dict[str, Any] = {}
    for name in (name for node in ast.walk(tree) for name in _imported_names(node)):
        if not (file := _file_of(name, path.resolve())):
            continue
        if name.partition(".")[0] in MODELLED_PACKAGES:
            found[name] = Lost(f"{file.name} beside the file may hide the library")
            continue
        found[name] = _loaded(file, loaded)
    return found


def _loaded(file: Path, loaded: dict[Path, Any]) -> Any:
    if file not in loaded:
        loaded[file] = Lost(f"{file.name} is in a cycle of imports, or beyond the first {MAX_FILES} files")
        loaded[file] = _module(file, loaded) if len(loaded) <= MAX_FILES else loaded[file]
    return loaded[file]


def _run_packages(scope: Scope, path: Path, loaded: dict[Path, Any]) -> None:
    """Before a file, Python runs the `__init__.py` of each package around it.

    These are read after the files that are named, and in a run of their own. So their cycles, their size
    and their optional imports take nothing from the check.
    """

    def failure(file: Path) -> Raised | None:
        modules = (_loaded(folder / "__init__.py", loaded) for folder in reversed(_packages(file)))
        return next((module for module in modules if isinstance(module, Raised)), None)

    now = time.process_time()
    with Run(now + (current().deadline - now) * SHARE_OF_PACKAGES):
        if error := failure(path):
            raise error
        for name, module in scope.neighbours.items():
            scope.neighbours[name] = failure(_file_of(name, path) or path) or module


def _packages(file: Path) -> list[Path]:
    """The innermost comes first."""
    return list(takewhile(lambda folder: (folder / "__init__.py").is_file(), file.parents))


def _imported_names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        package = "." * node.level + (node.module or "")
        return [package, *(submodule(package, alias.name) for alias in node.names if alias.name != "*")]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def _file_of(name: str, importer: Path) -> Path | None:
    level, parts = len(name) - len(name.lstrip(".")), name.lstrip(".").split(".")
    folders = tuple(importer.parents[level - 1 : level] if level else importer.parents[:1])
    if not level and (packages := _packages(importer)):
        folders = (packages[-1].parent, *folders * (parts[0] not in MODELLED_PACKAGES))
    stems = (folder.joinpath(*parts) for folder in folders)
    files = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py"))[: 1 + any(parts)])
    return next((file.resolve() for file in files if file.is_file()), None)


def _module(file: Path, loaded: dict[Path, Any]) -> Class | Lost | Raised:
    name = f"{file.parent.name}/{file.name}" if file.stem == "__init__" else file.name
    try:
        return Class(load(read_file(file), file, loaded).names, kind="module")
    except Patched as error:
        error.reason += f", in {name}"
        raise
    except Raised as error:
        return Raised(f"importing {name} fails at {error}", error.kind)
    except (BadInput, Stop) as error:
        if isinstance(error.__context__, SyntaxError):
            return Raised(f"importing {name} fails: {error}", "SyntaxError")
        return Lost(f"{name} is not read: {error}")


def forget_unused(scope: Scope, tree: ast.Module) -> None:
    """Drop the names that no function mentions, so that a large file does not slow every call."""
    deferred = (ast.FunctionDef, ast.Lambda, ast.GeneratorExp)
    used = {name for node in ast.walk(tree) if isinstance(node, deferred) for name in names_in(node)}
    scope.names = {name: value for name, value in scope.names.items() if name in used}


def _spoil(statement: ast.stmt, stop: Stop, scope: Scope) -> None:
    """Forget whatever the statement might have bound or changed."""
    mentioned = names_in(statement)
    spoiled = bound_names(statement)
    patches = _patches(statement, scope) or isinstance(stop, Patched)
    if patches or "*" in spoiled or (mentioned & REFLECTIVE) - scope.names.keys():
        error = (Patched if patches else Unsupported)("this may change what other names mean")
        raise error.at(stop.line or statement.lineno, stop.construct)
    lost = Lost(f"its value is unknown because of {stop}")
    is_definition = isinstance(statement, ast.FunctionDef | ast.ClassDef)
    if not is_definition and any(_leads_to_state(scope.names.get(name)) for name in mentioned):
        _forget_state(scope, lost)
    scope.names |= dict.fromkeys(spoiled, lost)


def _forget_state(root: Any, lost: Lost) -> None:
    """Forget all that code could change, in any file, class or closure, since one may be another's alias."""
    slots = Heap(root).slots
    functions = [slot.before for slot in slots if isinstance(slot.before, Function)]
    rebound = {name for function in functions for name in function.rebinds}
    for function in functions:  # `global` may also make a new name
        for name in function.rebinds:
            function.scope.module().names.setdefault(name, lost)
    for slot in slots:
        if slot.key in rebound or _is_mutable(slot.before):
            slot.container[slot.key] = lost


def _leads_to_state(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_leads_to_state, value))
    return isinstance(value, Function | Method | Class | Lost) or _is_mutable(value)


def _is_mutable(value: Any) -> bool:
    if isinstance(value, tuple | Method):
        return any(map(_is_mutable, value if isinstance(value, tuple) else [value.subject]))
    return (
        value.is_mutable if isinstance(value, Array) else isinstance(value, list | dict | Instance | Stream)
    )


def _patches(statement: ast.stmt, scope: Scope) -> bool:
    """Whether it assigns into a function, a class or a library that has models, as `np.mean = ...` does."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            for value in map(scope.names.get, names_in(node.value)):
                if isinstance(value, Function | Class) or (isinstance(value, External) and has_models(value)):
                    return True
    return False
