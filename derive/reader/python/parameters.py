"""What a function's signature says of its arguments: which is x and which y, and of what library they are."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from derive.reader.errors import BadInput
from derive.reader.python.objects import Class, Descriptor, External, Function, Method
from derive.reader.python.source import names_in

ANNOTATIONS = {
    "torch": "Tensor",
    "numpy": r"ndarray|NDArray|np\.array",
    "pandas": "Series|DataFrame",
    "list": r"\b([Ll]ist|Sequence|Iterable)\b",
}
SUFFIX = "(s|data|vals|values|list|arr|array|vec|train|obs)?"
WORDS = {
    "x": re.compile(rf"x{SUFFIX}|features?|predictors?|exog|independent|inputs?"),
    "y": re.compile(rf"y{SUFFIX}|targets?|responses?|endog|labels?|dependent|outputs?"),
}
PAIRS = {"xy-pairs": "xy", "yx-pairs": "yx"}  # the roles of one parameter that holds both, in either order
COUNT = re.compile(r"n|size|length|count", re.IGNORECASE)


class Parameter(NamedTuple):
    name: str
    role: str | None = None  # the input that it receives; with none, it keeps its default
    default: str | None = None
    libraries: tuple[str, ...] = ()  # by its annotation
    is_positional: bool = True
    of_constructor: bool = False


def definition_of(function: Any, method: str | None = None) -> Function:
    found = function.attributes[method] if method else function
    found = found.function if isinstance(found, Method | Descriptor) else found
    if not isinstance(found, Function):
        raise BadInput("what is checked must be a function or a class that is written in Python")
    wrapped = [
        value for value in found.scope.names.values() if isinstance(value, Function) and value is not found
    ]
    is_wrapper = found.node.args.vararg and found.scope.parent and len(wrapped) == 1
    return wrapped[0] if is_wrapper else found


def parameters_of(function: Any, method: str | None) -> list[Parameter]:
    """Those of the function, or of a class's method and constructor."""
    called = function.attributes[method] if method else function
    has_self = isinstance(called, Method) or (method and getattr(called, "kind", "") != "staticmethod")
    found = _listed(definition_of(function, method), skip=bool(has_self))
    if method and isinstance(called, Function):
        if "__init__" in function.attributes:
            own = _listed(definition_of(function, "__init__"), skip=True)
        else:
            own = [
                Parameter(name, default="its default") for name in function.fields if function.kind != "plain"
            ]
        found += [parameter._replace(of_constructor=True, is_positional=False) for parameter in own]
    return found


def _listed(function: Function, skip: bool) -> list[Parameter]:
    spec, positional = function.node.args, function.positional()
    defaults = [None] * (len(positional) - len(spec.defaults)) + spec.defaults + spec.kw_defaults
    found = []
    for parameter, default in zip(positional + spec.kwonlyargs, defaults, strict=True):
        hint = ast.unparse(parameter.annotation) if parameter.annotation else ""
        libraries = tuple(library for library, pattern in ANNOTATIONS.items() if re.search(pattern, hint))
        found.append(
            Parameter(
                parameter.arg,
                None,
                ast.unparse(default) if default else None,
                libraries,
                parameter in positional,
            )
        )
    return found[skip:] + [Parameter("the first argument"), Parameter("the second argument")] * (
        bool(spec.vararg) and len(positional) <= skip
    )


def suggested_role(name: str) -> str | None:
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    roles = [role for role, pattern in WORDS.items() if any(map(pattern.fullmatch, words))]
    return roles[0] if len(roles) == 1 else None


def role_choices(parameters: list[Parameter], named: dict[str, str]) -> Iterator[tuple[Parameter, ...]]:
    """Each way to hand out the inputs that the names leave open, the usual one first. `named` is by role."""
    names = [parameter.name for parameter in parameters]
    for role, name in named.items():
        if name not in names or list(named.values()).count(name) > 1:
            raise BadInput(f"--{role} must name a parameter of its own, among ({', '.join(names)})")
    roles = {name: role for role, name in named.items()}
    free = [p.name for p in parameters if p.default is None and p.name not in roles]
    wanted = [role for role in "xy" if role not in named]
    if len(free) > len(wanted) and len(counts := [name for name in free if COUNT.fullmatch(name)]) == 1:
        roles[counts[0]] = "n"
        free.remove(counts[0])
    hints = list(map(suggested_role, free))
    orders: list[Sequence[str]]
    if len(free) == len(wanted) == 2 and (hints[0] != hints[1] or hints[0] != "y"):
        is_open = hints[0] == hints[1]
        orders = ["xy", "yx"] if is_open else ["yx"] if hints[0] == "y" or hints[1] == "x" else ["xy"]
    elif len(free) == len(wanted) < 2:
        orders = [wanted]
    elif len(wanted) - len(free) == 1 and "x" in wanted:
        orders = [[role] for role in ("y", *PAIRS)] if free else [[]]
    elif len(wanted) == 2 and len(free) > 2 and set(hints[:-1]) == {"x"} and hints[-1] != "x":
        orders = [["column"] * (len(free) - 1) + ["y"]]
    else:
        raise BadInput(
            f"it needs ({', '.join(free)}), but a check passes x and y; say which is which with --x, --y, "
            "--weights and --ridge, and give the others defaults"
        )
    for order in orders:
        given = roles | dict(zip(free, order, strict=True))
        yield tuple(parameter._replace(role=given.get(parameter.name)) for parameter in parameters)


def packages_called(value: Any, seen: set[int]) -> set[str]:
    """The packages that a function or a class names, directly or through its helpers."""
    if id(value) in seen:
        return set()
    seen.add(id(value))
    match value:
        case External(name):
            return {name.partition(".")[0]}
        case Method(function) | Descriptor(_, function):
            return packages_called(function, seen)
        case Class(attributes):
            return set().union(*(packages_called(member, seen) for member in attributes.values()))
        case Function(node, scope):
            imported = {name.partition(".")[0] for inner in ast.walk(node) for name in imports_of(inner)}
            return imported.union(*(packages_called(scope.value_of(name), seen) for name in names_in(node)))
    return set()


def imports_of(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [node.module or ""]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
