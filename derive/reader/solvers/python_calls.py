"""How `fit` is called, and what it promises besides its values: shape, precision and untouched arguments."""

import ast
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from derive.algebra import UNIT
from derive.reader.arrays import shapes
from derive.reader.arrays.array import NARROW, Array
from derive.reader.entries.sizes import Axis, is_batch
from derive.reader.errors import Raised, Unsupported
from derive.reader.libraries.dtypes import dtype_name
from derive.reader.libraries.tables import call
from derive.reader.python.objects import External, Function
from derive.reader.run import current
from derive.reader.solvers.stages import Broken

BATCH, INNER_BATCH = ("batch",), ("batch2",)
# The leading axes of x and of y. They broadcast, so either argument may lack them.
BATCHES: list[tuple[tuple[Axis, ...], tuple[Axis, ...]]] = [
    ((), ()),
    ((BATCH,), (BATCH,)),
    ((), (BATCH,)),
    ((BATCH,), ()),
    ((BATCH, INNER_BATCH), (BATCH, INNER_BATCH)),
]


@dataclass(frozen=True)
class Layout:
    """One shape of the arguments. `width` is the number of columns of x, or None for a vector."""

    width: int | Literal["p"] | None
    x_batch: tuple[Axis, ...] = ()
    y_batch: tuple[Axis, ...] = ()

    @property
    def batch(self) -> tuple[Axis, ...]:
        return self.x_batch or self.y_batch

    def __str__(self) -> str:
        x = [*["batch"] * len(self.x_batch), "n", *[str(self.width)] * (self.width is not None)]
        return f"x of shape ({', '.join(x)}) and y of shape ({'batch, ' * len(self.y_batch)}n)"


def call_without_writes(function: Callable[..., Any], arguments: Sequence[Array]) -> Any:
    before = [list(argument.store.flat) for argument in arguments]
    result = call(function, list(arguments), {})
    if [list(argument.store.flat) for argument in arguments] != before:
        raise Broken("the solver writes to its caller's array")
    refuse_narrow_floats()
    return result


def refuse_narrow_floats() -> None:
    """Among the arrays made so far. The text need not name one: torch.zeros(n) is in float32."""
    if narrow := current().narrow_floats:
        raise Broken(f"for float64 data it makes an array in {min(narrow)}")


@dataclass(frozen=True)
class Call:
    """A program for the judge. Exact data is a batch of one; symbolic data stands for any member."""

    function: Function
    library: str
    layout: Layout

    def __call__(self, x: Array, y: Array) -> list[Array]:
        def batched(array: Array, batch: Sequence[Axis]) -> Array:
            leading = [UNIT if x.is_exact else axis for axis in batch]
            array = shapes.copy(array.like(array.cells[(None,) * len(batch)], [*leading, *array.axes]))
            array.library = self.library
            return array

        layout = self.layout
        result = call_without_writes(self.function, [batched(x, layout.x_batch), batched(y, layout.y_batch)])
        if not isinstance(result, Array) or result.axes[:-1] != batched(y, layout.batch).axes[:-1]:
            raise Raised("the parameters are not on the last axis of one array")
        if result.dtype != "float64":
            raise Broken(f"float64 data gives parameters in {result.dtype}")
        axes = tuple(UNIT if any(map(is_batch, axis)) else axis for axis in result.axes)
        return [replace(result, axes=axes)]


def check_precision(tree: ast.Module, library: str) -> None:
    """Over the reals a cast changes nothing, and float64 data may skip it, so the text is searched."""
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(attr=name) | ast.alias(name=name):
                dtype = dtype_name(External(f"{library}.{name}"))
            case ast.Constant(value=str(name)):
                dtype = dtype_name(name)
            case ast.keyword(arg="dtype", value=ast.Constant() | ast.Name() | ast.Attribute()):
                continue
            case ast.keyword(arg="dtype"):
                raise Unsupported("a dtype must be named, not computed").at(node.lineno, ast.unparse(node))
            case _:
                continue
        if dtype in NARROW:
            raise Broken(f"this rounds to {dtype}").at(node.lineno, ast.unparse(node))


def check_conversion(fit: Function, converters: Collection[str]) -> None:
    """NumPy computes in the dtype that it is given, so `fit` must convert each argument before using it."""
    raw = {parameter.arg for parameter in fit.positional()}
    for statement in fit.node.body if isinstance(fit.node, ast.FunctionDef) else ():
        converted = {id(argument) for argument in _converted(statement, converters)}
        for node in ast.walk(statement):
            is_read = isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)
            if isinstance(node, ast.Name) and is_read and node.id in raw and id(node) not in converted:
                reason = f"the header says float64, but {node.id} is used before it is converted"
                raise Broken(reason).at(node.lineno, ast.unparse(statement).partition("\n")[0][:80])
        if isinstance(statement, ast.Assign):
            raw -= {n.id for t in statement.targets for n in ast.walk(t) if isinstance(n, ast.Name)}


def _converted(statement: ast.stmt, converters: Collection[str]) -> Iterator[ast.expr]:
    for node in ast.walk(statement):
        match node:
            case ast.Call(
                ast.Attribute(attr="asarray" | "array"),
                [argument],
                [ast.keyword("dtype", ast.Attribute(attr="float64" | "double") | ast.Name("float"))],
            ):
                yield argument
            case ast.Call(ast.Name(name), [argument], []) if name in converters:
                yield argument
