"""From a file to one of its functions. An unread top-level statement spoils only what it touches."""

import ast
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from derive.reader.arrays.array import Array
from derive.reader.arrays.values import Lost
from derive.reader.errors import BadInput, OverBudget, Patched, Raised, Stop, Unsupported
from derive.reader.libraries.registry import has_models
from derive.reader.loops.heap import Heap
from derive.reader.python.files import file_of, imported_names, packages_around, read_file, short_name
from derive.reader.python.meddling import Meddling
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
from derive.reader.python.statements import MODELLED_PACKAGES, execute
from derive.reader.run import Run, current

MAX_FILES = 30
STEPS_PER_STATEMENT = 5_000
SHARE_OF_PACKAGES = 0.2  # of the time that is left
SET_BY_IMPORT = ("__file__", "__cached__", "__builtins__", "__annotations__")
REFLECTIVE = {"exec", "globals", "locals", "vars", "setattr", "eval", "__import__"}


def names_in(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def load(tree: ast.Module, path: Path | None = None, project: "Project | None" = None) -> Scope:
    """The module's names, as importing it would leave them. The files of its `project` are followed."""
    names = dict.fromkeys(SET_BY_IMPORT, Lost("what an import records of a file is not followed"))
    if path and path.name == "__init__.py":
        names["__path__"] = names["__file__"]
    run, scope = current(), Scope(names=names | {"__name__": "module"})
    if path and project:
        scope.neighbours = project.neighbours(tree, path)
    others = Heap(scope.neighbours if project and path != project.meddling.checked else None)
    own: set[str] = set()
    for statement in tree.body:
        if time.process_time() > run.deadline:
            raise OverBudget("the file's top level takes too long; put the function in a smaller file")
        run.steps_left = STEPS_PER_STATEMENT
        is_followed = _follow(statement, scope)
        own |= bound_names(statement)
        is_import = any(map(imported_names, ast.walk(statement)))
        if path and project and (is_import or not is_followed or statement is tree.body[-1]):
            project.forget_meddled(scope, path, own)  # code that is not followed runs only at these moments
    if any(len(now) != len(then) for now, then in others.containers) or others.changed():
        _forget_state(scope.neighbours, Lost("another file changes it, if and when that file is imported"))
    return scope


def _follow(statement: ast.stmt, scope: Scope) -> bool:
    try:
        execute([statement], scope)
        return True
    except Raised:
        raise  # the file cannot be imported
    except Stop as stop:
        _spoil(statement, stop, scope)
    except RecursionError:
        _spoil(statement, OverBudget("it is nested too deeply"), scope)
    return False


class Project:
    """The checked file and those that it imports from its own folder or package. Each is loaded once."""

    def __init__(self, meddling: Meddling, most_files: int = MAX_FILES) -> None:
        self.meddling, self.most_files = meddling, most_files
        self.loaded: dict[Path, Any] = {meddling.checked: Lost("the imports form a cycle")}
        self.starts: dict[Path, Any] = {}  # what came of each `__init__.py` alone

    def load_checked(self, tree: ast.Module) -> Scope:
        if error := self._failure_around(self.meddling.checked):
            raise error
        return load(tree, self.meddling.checked, self)

    def neighbours(self, tree: ast.Module, path: Path) -> dict[str, Any]:
        """The modules that a file imports, by the names that it uses."""
        found: dict[str, Any] = {}
        for name in (name for node in ast.walk(tree) for name in imported_names(node)):
            if not (file := file_of(name, path)):
                continue
            if name.partition(".")[0] in MODELLED_PACKAGES:
                found[name] = Lost(f"{file.name} beside the file may hide the library")
                continue
            if file not in self.loaded:
                why = f"{file.name} is in a cycle of imports, or beyond the first {MAX_FILES} files"
                self.loaded[file] = Lost(why)
                if len(self.loaded) <= self.most_files:
                    self.loaded[file] = self._module(file)
            found[name] = self.loaded[file]
            if path == self.meddling.checked:
                found[name] = self._failure_around(file) or found[name]
        return found

    def _failure_around(self, file: Path) -> Raised | None:
        """How the `__init__.py` of a package around a file raises, if one does. Python runs those first.

        Each is read alone and in a run of its own, so that the rest of its package takes nothing from the
        check. What it may change is known from `meddling`.
        """
        for start in (folder / "__init__.py" for folder in reversed(packages_around(file))):
            if start not in self.starts and start != self.meddling.checked:
                now, self.starts[start] = time.process_time(), None
                with Run(now + (current().deadline - now) * SHARE_OF_PACKAGES), suppress(Patched):
                    self.starts[start] = Project(self.meddling, most_files=0)._module(start)
            if isinstance(error := self.starts.get(start), Raised):
                return error
        return None

    def _module(self, file: Path) -> Class | Lost | Raised:
        name = short_name(file)
        try:
            return Class(load(read_file(file), file, self).names, kind="module")
        except Patched as error:
            error.reason += f", in {name}"
            raise
        except Raised as error:
            return Raised(f"importing {name} fails at {error}", error.kind)
        except (BadInput, Stop) as error:
            if isinstance(error.__context__, SyntaxError):
                return Raised(f"importing {name} fails: {error}", "SyntaxError")
            return Lost(f"{name} is not read: {error}")

    def forget_meddled(self, scope: Scope, path: Path, own: set[str]) -> None:
        """Forget what the project's code may have changed in this module, followed or not. It binds `own`."""
        meddling = self.meddling
        if lost := meddling.exposure(path):
            scope.names |= dict.fromkeys(scope.names.keys() - {"__name__"}, lost)
        for name, lost in meddling.used_outside(path).items():
            if name in own and _leads_to_state(scope.names.get(name)):
                _forget_state(scope, lost)
                break
        if assigned := meddling.rebound | meddling.assigned_outside(path):
            for slot in Heap(scope.names).slots:
                if isinstance(owner := slot.before, Class) and owner.kind != "module":
                    owner.attributes |= {
                        name: assigned[name] for name in owner.attributes if name in assigned
                    }
        scope.names |= meddling.rebound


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
