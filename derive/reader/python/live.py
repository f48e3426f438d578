"""From a function object to its source, with the values that its free names have now."""

import abc
import ast
import dataclasses
import inspect
import sys
import types
from typing import Any

from derive.reader.arrays.values import Lost
from derive.reader.errors import BadInput, Stop, Unsupported
from derive.reader.libraries.registry import FUNCTIONS
from derive.reader.python.expressions import constant
from derive.reader.python.files import parse
from derive.reader.python.objects import Class, Descriptor, External, Instance, Method, Scope
from derive.reader.python.source import names_in
from derive.reader.python.statements import HOOKS, PLAIN_BASES, define

TRANSPARENT_WRAPPERS = ("torch/utils/_contextlib.py",)  # of torch.no_grad and torch.inference_mode


class Importer:
    def __init__(self) -> None:
        self.converted: dict[int, Any] = {}
        self.trees: dict[str, ast.Module] = {}
        self.modules: set[str] = set()  # those that the file of the first function imports

    def function(self, live: Any) -> Any:
        if not callable(live):
            raise BadInput("what is checked must be a formula, file.py:function, a function or a class")
        return self._converted(live)

    def value(self, live: Any) -> Any:
        if id(live) not in self.converted:
            self.converted[id(live)] = Lost("it contains itself")
            try:
                self.converted[id(live)] = self._converted(live)
            except (Stop, BadInput) as stop:
                self.converted[id(live)] = Lost(str(stop))
        return self.converted[id(live)]

    def _converted(self, live: Any) -> Any:
        if live is None or type(live) in (bool, int, float, str):
            return constant(live)
        if type(live) in (tuple, list):
            return type(live)(map(self.value, live))
        if type(live) is dict and all(type(key) in (str, int) for key in live):
            return {key: self.value(item) for key, item in live.items()}
        if isinstance(live, types.ModuleType):
            return External(live.__name__)
        if name := _library_name(live):
            return External(name)
        if isinstance(live, types.FunctionType):
            return self._function(live)
        if isinstance(live, types.MethodType):
            return Method(self.value(live.__func__), self.value(live.__self__))
        if isinstance(live, staticmethod | classmethod | property):
            return Descriptor(
                type(live).__name__, self.value(live.fget if isinstance(live, property) else live.__func__)
            )
        if isinstance(live, type):
            return self._class(live)
        if isinstance(owner := self.value(type(live)), Class) and hasattr(live, "__dict__"):
            return Instance(owner, self.value(vars(live)))
        raise Unsupported(f"an object of type {type(live).__name__} is not read")

    def _class(self, live: type) -> Class:
        if issubclass(live, tuple) and hasattr(live, "_fields"):
            return Class(dict(self.value(live._field_defaults)), live._fields, "namedtuple")  # type: ignore[attr-defined]
        bases = [base for base in live.__bases__ if f"{base.__module__}.{base.__name__}" not in PLAIN_BASES]
        if len(bases) > 1 or type(live) not in (type, abc.ABCMeta) or HOOKS & vars(live).keys():
            raise Unsupported("this way of making a class is not read")
        self.converted[id(live)] = result = Class(
            {}, inherited=self._class(bases[0]).attributes if bases else {}
        )
        generated = dataclasses.is_dataclass(live) and live.__init__.__code__.co_filename.startswith("<")
        made = ("__init__", "__repr__") * generated
        own = {
            k: v
            for k, v in vars(live).items()
            if k not in made and (callable(v) or not k.startswith(("__", "_abc")))
        }
        result.attributes = result.inherited | {name: self.value(member) for name, member in own.items()}
        if generated:
            result.fields, result.kind = tuple(field.name for field in dataclasses.fields(live)), "dataclass"
        return result

    def _function(self, live: types.FunctionType) -> Any:
        if live.__code__.co_filename.replace("\\", "/").endswith(TRANSPARENT_WRAPPERS):
            return self.value(live.__wrapped__)  # type: ignore[attr-defined]
        node, scope = self._node(live.__code__), Scope()
        self.converted[id(live)] = function = define(node, scope, {})
        self.modules = self.modules or {v.__name__ for v in live.__globals__.values() if inspect.ismodule(v)}
        names = [parameter.arg for parameter in function.positional()]
        defaults = dict(zip(reversed(names), reversed(live.__defaults__ or ()), strict=False))
        function.defaults |= {
            name: self.value(v) for name, v in (defaults | (live.__kwdefaults__ or {})).items()
        }
        cells = zip(live.__code__.co_freevars, live.__closure__ or (), strict=True)
        visible = live.__globals__ | {name: cell.cell_contents for name, cell in cells}
        scope.names |= {
            name: self.value(visible[name])
            for name in names_in(node) - set(names) | {"__class__"}
            if name in visible
        }
        return function

    def _node(self, code: types.CodeType) -> ast.FunctionDef | ast.Lambda:
        if code.co_filename not in self.trees:
            try:
                self.trees[code.co_filename] = parse("".join(inspect.findsource(code)[0]), code.co_filename)
            except OSError:
                raise BadInput(
                    f"the source of {code.co_name} is not available; define it in a file"
                ) from None
        found = [
            node
            for node in ast.walk(self.trees[code.co_filename])
            if isinstance(node, ast.FunctionDef | ast.Lambda)
            and getattr(node, "name", "<lambda>") == code.co_name
            and min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            == code.co_firstlineno
        ]
        if len(found) != 1:
            raise BadInput(
                f"the source of {code.co_name} is not found, or shares its line with another function"
            )
        return found[0]


def _library_name(live: Any) -> str | None:
    """The dotted name of a library's function or type, which is then known by that name alone."""
    for name in FUNCTIONS:
        module, _, last = name.rpartition(".")
        if module in sys.modules and vars(sys.modules[module]).get(last) is live:
            return name
    if type(live).__name__ == "dtype" and type(live).__module__ == "torch":
        return str(live)
    package = (getattr(live, "__module__", None) or "").partition(".")[0]
    is_library = (
        package in ("numpy", "torch", "scipy", "pandas", "logging") or package in sys.stdlib_module_names
    )
    if is_library and inspect.isroutine(live) and hasattr(live, "__wrapped__"):
        return None
    if package == "logging":
        return "<inert>"
    return f"{package}.{live.__name__}" if is_library and isinstance(live, type) else None
