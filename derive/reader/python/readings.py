"""How a Python function is called: the library and the shapes of its arguments, and what it gives back.

Source text does not say these things, so each usual way is tried on a small dataset, and the first that the
code accepts is judged. The verdict says which it was.
"""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from derive.algebra import UNIT
from derive.reader.arrays import shapes
from derive.reader.arrays.array import Array, extent
from derive.reader.arrays.values import resolved
from derive.reader.errors import BadInput, Raised, Unsupported
from derive.reader.libraries import common
from derive.reader.libraries.tables import call
from derive.reader.loops.heap import Heap
from derive.reader.problem import SKIPPED, VECTORS, Problem
from derive.reader.python.objects import External, Function, Instance, Method, Record, Scope
from derive.reader.python.sequences import iterate
from derive.reader.python.source import names_in

LIBRARIES = {"numpy": "NumPy arrays", "torch": "tensors", "list": "lists", "pandas": "pandas Series"}
ANNOTATIONS = {
    "torch": "Tensor",
    "numpy": "ndarray|NDArray",
    "pandas": "Series",
    "list": r"\b([Ll]ist|Sequence|Iterable)\b",
}
BATCH = ("batch",)
RESPONSE = re.compile(r"_*(y|ys|targets?|response|endog|labels?)($|_|\d)", re.IGNORECASE)
PREDICTOR = re.compile(r"_*(x|xs)($|_|\d)", re.IGNORECASE)
COUNT = re.compile(r"n|size|length|count", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    """A program for the judge. `roles` says what each required parameter receives."""

    function: Callable[..., Any]
    names: tuple[str, ...]  # the targets, with those that are skipped
    roles: tuple[str, ...]
    problem: Problem
    library: str = "numpy"
    y_is_column: bool = False
    batched: bool = False

    @property
    def is_usual(self) -> bool:
        return not (self.y_is_column or self.batched or self.problem.predictors == 1)

    @property
    def wants_matrix(self) -> bool:
        """By the target, or by the custom of a capital for the matrix alone, as in `fit(X, y)`."""
        capitals = sum(parameter.arg[0].isupper() for parameter in _definition(self.function)[1])
        return self.problem.predictors == "p" and (capitals == 1 or "coefficients" in self.names)

    def __call__(self, x: Array, y: Array) -> list[Array]:
        heap = Heap(self.function)
        try:
            result = self.result(x, y)
            if heap.changed() or heap.grown_lists() or heap.new_keys():
                raise Unsupported("the function keeps state from one call to the next")
        finally:
            heap.restore()
        values = [_as_array(value) for value in _named_values(result, self.names)]
        return [_one_member(value) for value in values] if self.batched and not x.is_exact else values

    def result(self, x: Array, y: Array) -> Any:
        y = shapes.expand(y, -1) if self.y_is_column else y
        if self.batched:
            x, y = (a.like(a.cells[None], [UNIT if a.is_exact else BATCH, *a.axes]) for a in (x, y))
        columns = iter(iterate(shapes.transpose(x))) if "column" in self.roles else iter(())
        given = {
            "x": lambda: x,
            "y": lambda: y,
            "column": lambda: next(columns),
            "pairs": lambda: shapes.stack([x, y], -1),
        }
        args = [
            extent(y.axes[self.batched]) if role == "n" else self._in_library(given[role]())
            for role in self.roles
        ]
        return call(self.function, args, {})

    def _in_library(self, array: Array) -> Any:
        array = shapes.copy(array)
        array.library = "numpy" if self.library == "list" else self.library
        return common.to_list(array) if self.library == "list" else array

    def __str__(self) -> str:
        width = self.problem.predictors
        shapes_by_role = {
            "x": "x of shape (n,)" if width is None else f"x of shape (n, {width})",
            "y": "y of shape (n, 1)" if self.y_is_column else "y of shape (n,)",
            "column": "a vector for each predictor",
            "pairs": "n pairs (x, y)",
            "n": "n",
        }
        parts = " and ".join(dict.fromkeys(shapes_by_role[role] for role in self.roles))
        notes = [
            "; x is 0, 1, 2, ..." * self.problem.x_counts_rows,
            "; a batch axis comes first" * self.batched,
        ]
        return f"{parts}, as {LIBRARIES[self.library]} of floats{''.join(notes)}"


def _one_member(value: Array) -> Array:
    if BATCH not in value.axes:
        raise Unsupported("the result has lost the batch axis")
    return replace(value, axes=tuple(UNIT if axis == BATCH else axis for axis in value.axes))


def _named_values(result: Any, names: tuple[str, ...]) -> list[Any]:
    if isinstance(result, Instance | Record):
        result = (
            result.attributes
            if isinstance(result, Instance)
            else dict(zip(result.fields, result, strict=True))
        )
    if isinstance(result, dict):
        if set(names) <= result.keys():
            return [result[name] for name in names]
        result = tuple(result.values())
    if result is None or (isinstance(result, tuple) and not result):
        raise Raised("it returns nothing")
    items = list(result) if isinstance(result, tuple) else [result]
    if SKIPPED in names and len(items) == 1:
        items = list(iterate(result))
    if len(items) != len(names) and SKIPPED in names:
        raise Raised(f"it returns {len(items)} values, not {len(names)}")
    return [item for k, item in enumerate(items) if SKIPPED not in names or names[k] != SKIPPED]


def _as_array(value: Any) -> Array:
    if value is None or (isinstance(value, list | tuple) and any(item is None for item in value)):
        raise Raised("it returns None for a value")
    return shapes.from_items(resolved(value))


def _definition(function: Any) -> tuple[Function, list[ast.arg]]:
    skipped = int(isinstance(function, Method))
    function = function.function if isinstance(function, Method) else function
    if not isinstance(function, Function):
        raise BadInput("what is checked must be a function that is written in Python")
    return function, [arg for arg in function.positional()[skipped:] if arg.arg not in function.defaults]


def _role_choices(function: Any) -> list[tuple[str, ...]]:
    definition, parameters = _definition(function)
    names = [parameter.arg for parameter in parameters]
    if definition.node.args.vararg and len(names) < 2:
        return [("x", "y")]
    if len(names) == 1:
        return [("y",), ("pairs",)]
    counts = [name for name in names if COUNT.fullmatch(name)] if len(names) == 3 else []
    data = [name for name in names if name not in counts]
    if len(data) == 2 and not all(map(RESPONSE.match, data)):
        y_first = bool(RESPONSE.match(data[0]) or (PREDICTOR.match(data[1]) and not PREDICTOR.match(data[0])))
        roles = dict(zip(data, "yx" if y_first else "xy", strict=True))
        return [tuple(roles.get(name, "n") for name in names)]
    if len(names) > 2 and all(map(PREDICTOR.match, names[:-1])):
        return [("column",) * (len(names) - 1) + ("y",)]
    raise BadInput(
        f"the function takes ({', '.join(names)}), but a check passes x and y; "
        "give the others defaults, or wrap it in a function of x and y"
    )


def libraries_for(function: Any, imported: set[str]) -> list[str]:
    """By annotation; else the array libraries that the code names; else those that its file imports."""
    definition, parameters = _definition(function)
    hints = " ".join(ast.unparse(parameter.annotation) for parameter in parameters if parameter.annotation)
    if hinted := [library for library, pattern in ANNOTATIONS.items() if re.search(pattern, hints)]:
        return hinted

    def among(modules: set[str]) -> list[str]:
        packages = {module.partition(".")[0].replace("scipy", "numpy") for module in modules}
        return [library for library in ("numpy", "torch", "pandas") if library in packages]

    return among(_modules_named(definition, set())) or [*(among(imported) or ("numpy", "torch")), "list"]


def _modules_named(function: Function, seen: set[Function]) -> set[str]:
    seen.add(function)
    modules = {name for node in ast.walk(function.node) for name in imports_of(node)}
    for name in names_in(function.node):
        scope: Scope | None = function.scope
        while scope and name not in scope.names:
            scope = scope.parent
        value = scope.names[name] if scope else None
        if isinstance(value, External):
            modules.add(value.name)
        elif isinstance(value, Function) and value not in seen:
            modules |= _modules_named(value, seen)
    return modules


def imports_of(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [node.module or ""]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def candidates(function: Any, names: tuple[str, ...], predictors: int | None) -> Iterator[Reading]:
    """The shapes to try, most general first."""
    targets = tuple(name for name in names if name != SKIPPED)
    vector = Problem(targets, adds_ones="coefficients" not in targets)
    for roles in _role_choices(function):
        if roles in (("pairs",), ("y",)):
            yield Reading(function, names, roles, replace(vector, x_counts_rows=roles == ("y",)))
            continue
        widths: list[Any] = [predictors] if predictors else ["p", None, *range(1, 9)]
        widths = [roles.count("column")] if "column" in roles else widths
        if set(targets) & set(VECTORS):
            problems = [replace(vector, predictors=width) for width in widths]
        elif targets == ("r2",):
            on_matrices = [Problem(targets, widths[0], adds_ones=ones) for ones in (False, True)]
            problems = [vector] * (widths[0] == "p") + on_matrices + [replace(vector, predictors=1)]
        else:
            problems = [vector, replace(vector, predictors=1)] * ("column" not in roles)
        for problem in problems:
            for y_is_column in (False, True):
                yield Reading(function, names, roles, problem, y_is_column=y_is_column)
        for problem in problems[:1]:
            for y_is_column in (False, True):
                yield Reading(function, names, roles, problem, y_is_column=y_is_column, batched=True)


def rivals(reading: Reading) -> list[Reading]:
    """Other readings that are as likely to be meant. If one of them is proved, that is the verdict."""
    problem = reading.problem
    if reading.roles not in (("x", "y"), ("y", "x")):
        return []
    if problem.predictors == 1 or (problem.predictors is None and reading.y_is_column):
        return [replace(reading, problem=replace(problem, predictors=1), y_is_column=True)]
    is_plain_r2 = problem.targets == ("r2",) and problem.predictors is None
    return [replace(reading, problem=Problem(("r2",), "p"))] * is_plain_r2
