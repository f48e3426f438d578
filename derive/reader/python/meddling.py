"""What a project may change in its own modules while it is imported, judged from the text alone.

The reader follows few of a package's statements, and not in Python's order. So this goes over all the code
that may run at import: the top level of each file that is reached, and each function whose name is mentioned
there. Things are told apart by name only. That may lose too much, but holds for any order and any branch.
"""

import ast
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from derive.reader.arrays.values import Lost
from derive.reader.errors import BadInput, Patched
from derive.reader.libraries.registry import CONSTANTS, FUNCTIONS, METHODS, TYPE_NAMES
from derive.reader.python.files import file_of, imported_names, packages_around, read_file, short_name
from derive.reader.python.statements import MODELLED_PACKAGES, submodule

MAX_BYTES = 1_500_000  # of all the files together
LABELS = {"__doc__", "__module__", "__name__", "__qualname__", "__annotations__", "__version__"}
NAMESPACES = {"__dict__", "__globals__", "__kwdefaults__"}
FINDERS = {"modules", "import_module", "__import__"}  # these give a module by its name
COMPUTING = {"numpy", "scipy", "torch", "pandas", "math", "statistics", "builtins"}
MAIN_GUARDS = ("__name__ == '__main__'", "'__main__' == __name__")
Reasons = dict[str, Lost]  # by a name: what to say of a value that is lost through it


@dataclass(eq=False)
class File:
    path: Path
    defined: set[str] = field(default_factory=set)  # its functions and classes
    imports: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # dotted, by local name
    used: Reasons = field(default_factory=dict)  # of other modules
    assigned: Reasons = field(default_factory=dict)  # attributes of whatever a variable holds
    handed_on: set[str] = field(default_factory=set)  # the libraries that a variable may hold
    finds_modules: bool = False

    @property
    def module_name(self) -> str:
        return self.path.parent.name if self.path.stem == "__init__" else self.path.stem

    def origins(self, node: ast.expr) -> list[str]:
        """The dotted names that `node` may stand for, if it starts from an import."""
        match node:
            case ast.Attribute(subject, name):
                return [f"{origin}.{name}" for origin in self.origins(subject)]
            case ast.Name(name):
                return self.imports.get(name) or [star[:-1] + name for star in self.imports.get("*", ())]
            case ast.Subscript(finder, key) | ast.Call(finder, [key, *_]) if _last(finder) in FINDERS:
                match key:
                    case ast.Constant(dotted) | ast.JoinedStr([*_, ast.Constant(dotted)]):
                        return [str(dotted)]
                return [f".{self.module_name}" if _last(key) == "__name__" else "."]
        return []

    def reason(self, node: ast.expr) -> Lost:
        return Lost(f"line {node.lineno} of {short_name(self.path)} may change it during the import")


class Meddling:
    """Raises Patched if a library that computes may be changed."""

    def __init__(self, checked: Path) -> None:
        self.checked = checked
        self.rebound: Reasons = {}  # these may have been assigned to, in any module or class
        self.assumed: tuple[str, ...] = ()  # extra conditions
        self._exposed: Reasons = {}  # anything may have changed in these modules, classes and functions
        self._files: dict[Path, File] = {}
        self._file_of = cache(file_of)
        self._originals: dict[str, set[str]] = defaultdict(set)  # by the name that `as` gives
        self._running: deque[tuple[File, ast.AST]] = deque()
        self._waiting: dict[str, list[tuple[File, ast.AST]]] = defaultdict(list)  # by a name that runs them
        self._mentioned: set[str] = set()
        self._read_files()
        while self._running:
            self._visit(*self._running.popleft())
        for file in self._files.values():
            self.rebound |= file.assigned if file.finds_modules else {}
            for name in file.assigned:
                _require_unpatched(file, file.handed_on - set(TYPE_NAMES.values()), name)

    def exposure(self, path: Path) -> Lost | None:
        """Why nothing in this module can be relied on, if that is so."""
        file = self._files.get(path) or File(path)
        exposed, names = self._with_originals(self._exposed), (file.module_name, *sorted(file.defined))
        return next((exposed[name] for name in names if name in exposed), None)

    def used_outside(self, path: Path) -> Reasons:
        """The reader itself accounts for what the checked file does with its imports."""
        files = (file for file in self._files.values() if file.path != self.checked or file.finds_modules)
        others = (file for file in files if file.path != path)
        return self._with_originals({name: why for file in others for name, why in file.used.items()})

    def assigned_outside(self, path: Path) -> Reasons:
        others = (file for file in self._files.values() if file.path != path)
        return {name: why for file in others for name, why in file.assigned.items()}

    def _with_originals(self, names: Reasons) -> Reasons:
        more = {old: why for name, why in names.items() for old in self._originals.get(name, ())}
        return names if more.keys() <= names.keys() else self._with_originals(more | names)

    def _read_files(self) -> None:
        """The nearest come first, in case there are too many."""
        paths, bytes_left = deque([self.checked]), MAX_BYTES
        while paths:
            if (path := paths.popleft()) in self._files:
                continue
            self._files[path] = file = File(path)
            paths.extendleft(folder / "__init__.py" for folder in packages_around(path))
            bytes_left -= path.stat().st_size
            try:
                tree = read_file(path) if bytes_left >= 0 else None
            except (BadInput, OSError):
                tree = None
            if not tree:
                unread = f"{short_name(path)}, and any other file that is not read, changes nothing"
                self.assumed = self.assumed or (unread,)
                continue
            self._running.append((file, tree))
            file.defined = {own.name for own in tree.body if isinstance(own, ast.FunctionDef | ast.ClassDef)}
            for node in ast.walk(tree):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    self._note_import(file, node)
                names = file.origins(node) if isinstance(node, ast.Call) else imported_names(node)
                paths += filter(None, (self._file_of(name, path) for name in names))

    def _note_import(self, file: File, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                local, dotted = alias.name, submodule(imported_names(node)[0], alias.name)
            else:
                local = alias.name.partition(".")[0]
                dotted = alias.name if alias.asname else local
            file.imports[alias.asname or local].append(dotted)
            if alias.asname:
                self._originals[alias.asname].add(alias.name.rpartition(".")[2])

    def _visit(self, file: File, node: ast.AST, is_handed_on: bool = True) -> None:
        """What is only called, or looked into, is not handed on."""
        parts: Iterable[ast.AST] = ast.iter_child_nodes(node)
        if isinstance(node, ast.Name | ast.Attribute | ast.Subscript | ast.Call):
            self._use(file, node, is_handed_on)
        match node:
            case ast.If(ast.Compare() as test, _, orelse) if ast.unparse(test) in MAIN_GUARDS:
                parts = orelse
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                decorators = (own.func if isinstance(own, ast.Call) else own for own in node.decorator_list)
                self._defer(
                    file, node, *[name] * (name[:2] != "__"), *(f"@{_last(own)}" for own in decorators)
                )
                parts = [*node.decorator_list, node.args]
            case ast.ClassDef(name):
                for own in node.body:
                    if isinstance(own, ast.FunctionDef) and own.name[:2] == "__":
                        self._defer(file, own, name)
            case ast.Call(function, arguments, keywords):
                match _last(function), arguments:
                    case "setattr" | "delattr", [subject, key, *_]:
                        self._assign(file, subject, str(key.value) if isinstance(key, ast.Constant) else None)
                    case "vars", [subject]:
                        self._expose(file, subject)
                    case "globals", []:
                        self._exposed[file.module_name] = file.reason(node)
                for operand in (function, *arguments):
                    self._visit(file, operand, operand is not function and _last(function) != "hasattr")
                parts = keywords
            case ast.Subscript(ast.Attribute(subject, "__dict__"), _, ast.Store()):
                self._assign(file, subject, None)
            case ast.Attribute(subject, name, context):
                if name in NAMESPACES:
                    self._expose(file, subject)
                if name not in LABELS:
                    if not isinstance(context, ast.Load):
                        self._assign(file, subject, name)
                    self._visit(file, subject, is_handed_on=False)
                parts = []
        for part in parts:
            self._visit(file, part)

    def _defer(self, file: File, node: ast.FunctionDef | ast.AsyncFunctionDef, *names: str) -> None:
        """The function runs if one of these is mentioned. Then, as @name, so may all that it decorates."""
        body = ast.Module([*node.body, ast.Expr(ast.Name(f"@{node.name}", lineno=node.lineno))], [])
        for name in names:
            (self._running if name in self._mentioned else self._waiting[name]).append((file, body))

    def _mention(self, name: str) -> None:
        if name not in self._mentioned:
            self._mentioned.add(name)
            self._running += self._waiting.pop(name, [])
            for original in self._originals.get(name, ()):
                self._mention(original)

    def _use(self, file: File, node: ast.expr, is_handed_on: bool) -> None:
        self._mention(_last(node))
        file.finds_modules |= _last(node) in FINDERS
        for origin in file.origins(node):
            if origin.endswith("mock.patch"):
                raise Patched(f"{short_name(file.path)} may replace anything with {origin}")
            if _package(origin) in MODELLED_PACKAGES:
                file.handed_on.update([origin] * is_handed_on)
                continue
            file.used.setdefault(name := origin.rpartition(".")[2], file.reason(node))
            if is_handed_on and self._file_of(origin, file.path):
                self._exposed[name] = file.reason(node)

    def _assign(self, file: File, subject: ast.expr, name: str | None) -> None:
        """Without a name, it is to any attribute."""
        origins = file.origins(subject)
        if name in LABELS or (isinstance(subject, ast.Name) and subject.id == "self"):
            return
        _require_unpatched(file, origins, name)
        if not name or name[:2] == "__":
            self._expose(file, subject)
        elif _last(subject) in file.defined or not MODELLED_PACKAGES.issuperset(map(_package, origins)):
            self.rebound[name] = file.reason(subject)
        elif not origins:
            file.assigned[name] = file.reason(subject)

    def _expose(self, file: File, subject: ast.expr) -> None:
        names = [origin.rpartition(".")[2] for origin in file.origins(subject)]
        self._exposed |= dict.fromkeys([*names, *file.defined & {_last(subject)}], file.reason(subject))


def _last(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def _package(dotted: str) -> str:
    return dotted.partition(".")[0]


@cache
def _modelled() -> dict[str, set[str]]:
    """The names that have models, by the module or type that holds them."""
    names = defaultdict(set, {TYPE_NAMES[library]: set(METHODS[library]) for library in TYPE_NAMES})
    for owner, _, name in (dotted.rpartition(".") for dotted in (*FUNCTIONS, *CONSTANTS)):
        names[owner].add(name)
    return {owner: own for owner, own in names.items() if _package(owner) in COMPUTING}


def _require_unpatched(file: File, owners: Iterable[str], name: str | None) -> None:
    for owner in sorted(_modelled().keys() & owners):
        if not name or name in _modelled()[owner] or (name[:2] == "__" and owner in TYPE_NAMES.values()):
            raise Patched(f"{short_name(file.path)} may replace {name or 'a part'} of {owner}")
