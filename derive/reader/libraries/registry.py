"""The tables of models, and how a name, an attribute or a call finds its model."""

import builtins
import importlib
import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from derive.reader.arrays.array import Array, wrap
from derive.reader.arrays.operations import update, where
from derive.reader.arrays.values import Each
from derive.reader.errors import MISFITS, Raised, Unsupported
from derive.reader.libraries.dtypes import dtype_name, required_dtype
from derive.reader.python.objects import Class, Descriptor, External, Function, Instance, Method, Record, Text
from derive.reader.python.sequences import iterate

Model = Callable[..., Any]
FUNCTIONS: dict[str, Model] = {}  # by dotted name
CONSTANTS: dict[str, Any] = {}
METHODS: dict[str, dict[str, Model]] = defaultdict(dict)  # by library, or by the name of a built-in type
PROPERTIES: dict[str, dict[str, Model]] = defaultdict(dict)

STAR_IMPORTS = ("math", "statistics", "typing", "numpy", "numpy.linalg")
ARRAY_PARAMETERS = {"a", "b", "x", "y", "condition"}
# Calls that only report or draw, and context managers that leave the arithmetic as it is.
INERT = (
    *("builtins.print", "logging.", "warnings.", "matplotlib.", "pprint.", "typing.", "<inert>"),
    *("numpy.errstate", "numpy.seterr", "numpy.set_printoptions", "numpy.random.seed", "torch.manual_seed"),
    *("torch.enable_grad", "torch.set_grad_enabled", "torch.device"),
)


@dataclass(frozen=True)
class Subscriptable:
    """An object that is used with square brackets, such as `numpy.c_`."""

    function: Model


@dataclass(frozen=True)
class Library:
    """Wraps models in one library's conventions.

    A model's parameters named in ARRAY_PARAMETERS arrive as arrays, and `arrays` as a list of them. A `dtype`
    arrives as its name; a model without that parameter gets its first array cast. `library` is filled in.
    """

    name: str
    convert: Callable[[Any], Array]
    spellings: Mapping[str, str] = field(default_factory=dict)
    immaterial: frozenset[str] = frozenset()  # keywords that do not affect the value

    def model(self, function: Model) -> Model:
        signature = inspect.signature(function)

        def modelled(*args: Any, out: Any = None, **given: Any) -> Any:
            keywords = {
                self.spellings.get(k, k): v for k, v in given.items() if not self._is_immaterial(k, v)
            }
            cast = None if "dtype" in signature.parameters else keywords.pop("dtype", None)
            if "library" in signature.parameters:
                keywords["library"] = self.name
            mask = keywords.pop("where", None) if out is not None and len(args) == 2 else None
            bound = signature.bind(*args, **keywords)
            bound.arguments = {
                name: self._converted(name, value, cast) for name, value in bound.arguments.items()
            }
            result = function(*bound.args, **bound.kwargs)
            if self.name == "numpy" and ARRAY_PARAMETERS & bound.arguments.keys():
                _refuse_series(result, [*args, *given.values()])
            if out is None:
                return result
            if result.axes != out.axes:
                raise Unsupported("`out` has another shape than the result")
            return update(out, result if mask is None else where(wrap(mask), result, out))

        return modelled

    def _is_immaterial(self, keyword: str, value: Any) -> bool:
        return keyword in self.immaterial or (keyword.startswith("overwrite_") and value is False)

    def _converted(self, parameter: str, value: Any, cast: Any = None) -> Any:
        if isinstance(value, Each):
            return Each(value.index, self.convert(value.value))
        if value is not None and parameter in ARRAY_PARAMETERS:
            return self.convert(value) if cast is None else self.convert(value).cast(required_dtype(cast))
        if parameter == "arrays":
            return tuple(self._converted("a", item, cast) for item in iterate(value))
        return required_dtype(value) if parameter == "dtype" and value is not None else value

    def functions(self, module: str, /, **models: Model) -> None:
        register(module, **{name: self.model(model) for name, model in models.items()})

    def methods(self, **models: Model) -> None:
        METHODS[self.name].update({name: self.model(model) for name, model in models.items()})

    def both(self, **models: Model) -> None:
        """Functions of the top-level module that are also methods of its arrays."""
        self.functions(self.name, **models)
        self.methods(**models)


def _refuse_series(result: Any, args: list[Any]) -> None:
    """Some of NumPy's functions give a Series for a Series, and others an array, whose variance differs."""
    for arg in args:
        if isinstance(arg, Array) and arg.library == "pandas" and getattr(result, "axes", None) == arg.axes:
            raise Unsupported("it is not known whether this gives a Series; convert it with .to_numpy()")


def register(module: str, /, **models: Model) -> None:
    """Models that take their arguments as they come."""
    FUNCTIONS.update({f"{module}.{name}": model for name, model in models.items()})


def is_inert(value: Any) -> bool:
    return isinstance(value, External) and value.name.startswith(INERT)


def is_modelled(value: External) -> bool:
    is_type = value.name in ("numpy.ndarray", "torch.Tensor", "pandas.Series")
    return (
        is_type
        or value.name in FUNCTIONS
        or dtype_name(value) is not None
        or value.name.startswith("builtins.")
    )


def builtin(name: str) -> Any:
    if not hasattr(builtins, name):
        raise Raised(f"the name {name} is not defined", "NameError")
    return External(f"builtins.{name}")


def exported(module: External) -> list[str]:
    """The names that `from module import *` binds."""
    if module.name not in STAR_IMPORTS:
        raise Unsupported("it is not known which names this import replaces")
    real = importlib.import_module(module.name)
    return list(getattr(real, "__all__", [name for name in vars(real) if not name.startswith("_")]))


def attribute(subject: Any, name: str) -> Any:
    match subject:
        case External():
            dotted = f"{subject.name}.{name}"
            return CONSTANTS.get(dotted, External(dotted))
        case Record() if name in subject.fields:
            return subject[subject.fields.index(name)]
        case Instance() if name in subject.attributes:
            return subject.attributes[name]
        case Instance(owner) if name in owner.attributes:
            return _member(owner, name, subject)
        case Class() if name in subject.attributes:
            return _member(subject, name, None)
        case str() | Text() if name in ("format", "join"):
            return lambda *args, **keywords: Text()
    kind = subject.library if isinstance(subject, Array) else type(subject).__name__
    if name in PROPERTIES[kind]:
        return PROPERTIES[kind][name](subject)
    if name in METHODS[kind]:
        return Method(METHODS[kind][name], subject)
    raise Unsupported(f"the reader has no model of .{name} on {_described(subject, kind)}")


def _described(subject: Any, kind: str) -> str:
    if isinstance(subject, Array | int):
        return "a plain number" if wrap(subject).library == "python" else f"a {kind} array"
    return f"a {kind}" if isinstance(subject, list | tuple | dict | str) else "this object"


def _member(owner: Class, name: str, instance: Instance | None) -> Any:
    match owner.attributes[name]:
        case Descriptor("staticmethod", function):
            return function
        case Descriptor("classmethod", function):
            return Method(function, owner)
        case Descriptor("property", function) if instance:
            return function(instance)
        case Function() as function if instance:
            return Method(function, instance)
    return owner.attributes[name]


def call(function: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
    if isinstance(function, External):
        if is_inert(function) and function.name not in FUNCTIONS:
            if any(isinstance(arg, Function | Class) for arg in args):
                raise Unsupported(f"the reader has no model of {function.name} as a decorator")
            return External("<inert>")
        if function.name not in FUNCTIONS:
            raise Unsupported(f"the reader has no model of {function.name.removeprefix('builtins.')}")
        function = FUNCTIONS[function.name]
    try:
        return function(*args, **keywords)
    except MISFITS as error:
        raise Unsupported("the reader has no model of this call with these arguments") from error
