"""The tables of models, and how a name, an attribute or a call finds its model."""

import builtins
import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from derive.reader.arrays.array import Array, wrap
from derive.reader.arrays.operations import update, where
from derive.reader.arrays.values import Each
from derive.reader.errors import MISFITS, Raised, Unsupported
from derive.reader.libraries import installed
from derive.reader.libraries.conventions import Call, as_numpy_gives, require_accepted
from derive.reader.libraries.dtypes import dtype_name, required_dtype
from derive.reader.python.objects import (
    Class,
    Descriptor,
    External,
    Function,
    Instance,
    Method,
    Record,
    Stream,
    Text,
)
from derive.reader.python.sequences import iterate
from derive.reader.python.text import filled_in, formatted
from derive.reader.run import current

Model = Callable[..., Any]
FUNCTIONS: dict[str, Model] = {}  # by dotted name
CONSTANTS: dict[str, Any] = {}
METHODS: dict[str, dict[str, Model]] = defaultdict(dict)  # by library, or by the name of a built-in type
PROPERTIES: dict[str, dict[str, Model]] = defaultdict(dict)

TYPE_NAMES = {"numpy": "numpy.ndarray", "torch": "torch.Tensor", "pandas": "pandas.Series"}
ARRAY_PARAMETERS = {"a", "b", "x", "y", "condition"}
# Calls that only report, and context managers that leave the arithmetic as it is.
INERT = re.compile(
    r"<inert>|(logging|<inert>)\.(debug|info|warning|error|exception|critical|getLogger|basicConfig|setLevel)"
    r"|warnings\.(warn|catch_warnings|simplefilter|filterwarnings)|pprint\.pprint|typing\.TypeVar|<inert>.decorator"
    r"|numpy\.(errstate|seterr|set_printoptions|random\.seed)|torch\.(manual_seed|enable_grad|set_grad_enabled|device)"
)
SERIES_LACK = ("reshape", "flatten", "dim", "numpy", "detach", "unsqueeze", "float", "double")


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

    def model(self, function: Model, dotted: str) -> Model:
        signature = inspect.signature(function)

        def modelled(*args: Any, **given: Any) -> Any:
            keywords = {self.spellings.get(k, k): v for k, v in given.items() if k not in self.immaterial}
            cast = None if "dtype" in signature.parameters else keywords.pop("dtype", None)
            out = keywords.pop("out", None)
            if "library" in signature.parameters:
                keywords["library"] = self.name
            mask = keywords.pop("where", None) if out is not None and len(args) == 2 else None
            bound = signature.bind(*args, **keywords)
            require_accepted(made := Call(dotted, args, given, signature.parameters, dict(bound.arguments)))
            # Beside an array, a plain number leaves the dtype to that array.
            is_weak = made.name in ("clip", "where", "isclose") or installed.is_ufunc(dotted)
            for name, value in bound.arguments.items():
                is_plain = isinstance(value, int) or getattr(value, "library", "") == "python"
                is_plain &= (made.name, name) != ("clip", "a")  # NumPy makes an array of what it clips
                is_kept = (
                    is_weak and is_plain and name in ARRAY_PARAMETERS and made.of("numpy") + made.of("pandas")
                )
                bound.arguments[name] = wrap(value) if is_kept else self._converted(name, value, cast)
            result = function(*bound.args, **bound.kwargs)
            result = as_numpy_gives(result, made) if self.name == "numpy" else result
            if out is None:
                return result
            if (result.axes, result.dtype, result.library, True) != (
                out.axes,
                out.dtype,
                out.library,
                out.is_mutable,
            ):
                raise Unsupported("`out` has another shape or type than the result")
            return update(out, result if mask is None else where(wrap(mask), result, out))

        return modelled

    def _converted(self, parameter: str, value: Any, cast: Any = None) -> Any:
        if isinstance(value, Each):
            return Each(value.index, self.convert(value.value))
        if value is not None and parameter in ARRAY_PARAMETERS:
            if cast is not None and "float" not in (cast := required_dtype(cast, self.name)):
                raise Unsupported("computing in integers is not read")
            return self.convert(value).cast(cast) if cast else self.convert(value)
        if parameter == "arrays":
            if isinstance(value, Stream):
                raise Raised("a sequence of arrays is needed, not an iterator", "TypeError")
            return tuple(self._converted("a", item) for item in iterate(value))
        return required_dtype(value, self.name) if parameter == "dtype" and value is not None else value

    def functions(self, module: str, /, **models: Model) -> None:
        register(module, **{name: self.model(model, f"{module}.{name}") for name, model in models.items()})

    def methods(self, **models: Model) -> None:
        METHODS[self.name].update(
            {name: self.model(model, f"{TYPE_NAMES[self.name]}.{name}") for name, model in models.items()}
        )

    def both(self, **models: Model) -> None:
        """Functions of the top-level module that are also methods of its arrays."""
        self.functions(self.name, **models)
        self.methods(**models)


def register(module: str, /, **models: Model) -> None:
    """Models that take their arguments as they come."""
    FUNCTIONS.update({f"{module}.{name}": model for name, model in models.items()})


def is_inert(value: Any) -> bool:
    return isinstance(value, External) and bool(INERT.fullmatch(value.name))


def is_modelled(value: External) -> bool:
    is_known = value.name in (*TYPE_NAMES.values(), *FUNCTIONS) or value.name.startswith("builtins.")
    return is_known or dtype_name(value) is not None


def has_models(value: External) -> bool:
    return any(name.startswith(value.name + ".") for name in FUNCTIONS)


def module_named(name: str) -> External:
    is_scipys = name.startswith("scipy.") and (name in FUNCTIONS or has_models(External(name)))
    if not is_scipys and installed.look_up(name) is installed.ABSENT:
        raise Raised(f"there is no {name}", "AttributeError")
    return External(name)


def builtin(name: str) -> Any:
    if not hasattr(builtins, name):
        raise Raised(f"the name {name} is not defined", "NameError")
    return External(f"builtins.{name}")


def exported(module: External | Class) -> list[str]:
    """The names that `from module import *` binds."""
    if isinstance(module, External) and not inspect.ismodule(installed.look_up(module.name)):
        raise Unsupported("it is not known which names this import replaces")
    names = module.attributes if isinstance(module, Class) else vars(installed.look_up(module.name))
    return list(names.get("__all__", [name for name in names if not name.startswith("_")]))


def attribute(subject: Any, name: str) -> Any:
    match subject:
        case External():
            dotted = f"{subject.name}.{name}"
            return CONSTANTS[dotted] if dotted in CONSTANTS else module_named(dotted)
        case Record() if name in subject.fields:
            return subject[subject.fields.index(name)]
        case Record() if name in subject.extras:
            return subject.extras[name]
        case Instance() if name in subject.attributes:
            return subject.attributes[name]
        case Instance(owner) if name in owner.attributes:
            return _member(owner, name, subject)
        case Class() if name in subject.attributes:
            return _member(subject, name, None)
        case str() | Text() if name == "format":
            return Method(filled_in, subject)
        case str() | Text() if name == "join":
            return lambda items: formatted(str.join, subject, list(iterate(items)))
    kind = subject.library if isinstance(subject, Array) else type(subject).__name__
    real = type(subject) if type(subject) in (list, tuple, dict, str, int, type(None)) else None
    if isinstance(subject, Array) and kind in ("numpy", "python"):
        real = np.ndarray if subject.is_mutable else np.float64 if kind == "numpy" else None
        real = real or (float if subject.is_float else int)
    if (real and not hasattr(real, name)) or (kind == "pandas" and name in SERIES_LACK):
        raise Raised(f"{real.__name__ if real else 'Series'} has no .{name}", "AttributeError")
    if kind == "pandas" and subject.ndim > 1 and name not in ("values", "to_numpy", "shape", "ndim"):
        raise Unsupported("of a DataFrame, only the conversion to an array is read")
    if name in PROPERTIES[kind]:
        return PROPERTIES[kind][name](subject)
    if name in METHODS[kind]:
        current().seen.update(["a variance"] * (name in ("var", "std")))
        return Method(METHODS[kind][name], subject)
    raise Unsupported(
        f"the reader has no model of .{name} on {f'a {kind} array' if kind in TYPE_NAMES else 'this'}"
    )


def inherited(owner: Class, instance: Instance) -> Instance:
    """`super()`: the base's methods, tied to the instance."""
    methods = {"__init__": lambda _: None} | {
        k: v for k, v in owner.inherited.items() if isinstance(v, Function)
    }
    return Instance(Class({}), {name: Method(method, instance) for name, method in methods.items()})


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
            if "raise" in keywords.values() or "error" in args:
                raise Unsupported("warnings that are turned into errors are not read")
            return External("<inert>")
        if function.name not in FUNCTIONS:
            raise Unsupported(f"the reader has no model of {function.name.removeprefix('builtins.')}")
        function = FUNCTIONS[function.name]
    try:
        return function(*args, **keywords)
    except Raised as error:
        is_sure = error.line or "formatting" in error.reason or "singular" in error.reason
        if (
            current().tries and not is_sure
        ):  # a model may turn down what its library takes, or name another error
            raise Unsupported(f"it is not known whether this raises, or what ({error.reason})") from None
        raise
    except MISFITS as error:
        raise Unsupported("the reader has no model of this call with these arguments") from error
