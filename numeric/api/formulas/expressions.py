"""Compute a term such as log(x) or C(k, Sum) by walking its syntax tree. No text is ever run as Python."""

import ast
import operator
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from numeric.api.formulas.arithmetic import as_block, calculate, compare, gaps_of, truth
from numeric.api.formulas.variables import Variables
from numeric.inputs.blocks import FLOAT64, Block, Kind
from numeric.results.keys import MISSING, Keys, read_keys

OPERATORS: dict[type, Any] = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
OPERATORS |= {
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}
_RELATIONS: dict[type, Any] = {ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt}
_RELATIONS |= {ast.GtE: operator.ge, ast.Eq: operator.eq, ast.NotEq: operator.ne}
_FUNCTIONS = ["log", "log2", "log10", "log1p", "exp", "exp2", "expm1", "sqrt", "abs", "sign", "floor", "ceil"]
_FUNCTIONS += ["sin", "cos", "tan", "arctan", "tanh", "arcsinh", "minimum", "maximum"]
_TRANSFORMS = ("center", "scale", "standardize", "poly", "bs", "cr", "cs", "cc")  # these learn from the data
_CONTRASTS = ["Treatment", "Sum", "Helmert", "Diff", "Poly"]
_CONTRASTS += [f"contr.{name}" for name in ("treatment", "sum", "helmert", "diff", "poly", "SAS")]
_QUOTED = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`([^`]*)`""")


class Category(NamedTuple):
    keys: Keys
    contrasts: Any = None  # formulaic's; None for a dummy for each level but the first
    levels: Any = None  # their order, if the formula gives one


class Memory(NamedTuple):
    """What the first evaluation learns, so that new rows are treated alike."""

    kinds: dict[str, Kind | None]  # of each column; None for categories
    states: dict[str, dict[str, Any]]  # of each transform, such as the mean that it subtracts
    constants: dict[str, Any]  # of a model


def parse(text: str) -> ast.expr:
    """A name in backticks becomes Q("name")."""
    return ast.parse(_QUOTED.sub(lambda found: found[1] or f"Q({found[2]!r})", text), mode="eval").body


def column(name: str) -> ast.expr:
    return ast.Name(name)


def columns_in(node: ast.AST) -> Iterator[str]:
    if name := _column_name(node):
        yield name
    elif isinstance(node, ast.Call):
        is_category = _function_name(node) == "C"  # its other arguments are a coding and levels
        for argument in node.args[:1] if is_category else (*node.args, *node.keywords):
            yield from columns_in(argument)
    elif not _dotted(node):
        for child in ast.iter_child_nodes(node):
            yield from columns_in(child)


def category_name(node: ast.AST) -> str:
    """k in C(k, Sum). It is empty for any other term."""
    match node:
        case ast.Call(func=ast.Name(id="C"), args=[first, *_]):
            return _column_name(first)
    return ""


def learned_from(tree: ast.AST) -> list[ast.expr]:
    """What the transforms in a term learn from, such as log(a) in center(log(a))."""
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args)
    return [call.args[0] for call in calls if _function_name(call) in _TRANSFORMS]


def _function_name(node: ast.Call) -> str:
    return _dotted(node.func).removeprefix("np.").removeprefix("numpy.")


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return (base := _dotted(node.value)) and f"{base}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _column_name(node: ast.AST) -> str:
    match node:
        case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=str(name))]):
            return name
    return "" if isinstance(node, ast.Attribute) and _dotted(node) == "np.pi" else _dotted(node)


class Evaluation:
    """A value is a Block, a Category, a dict of the Blocks that a transform gives, or a literal."""

    def __init__(self, variables: Variables, memory: Memory, usable: Any = True) -> None:
        """Transforms that have no state yet learn it from the `usable` rows."""
        self.variables, self.memory, self.usable = variables, memory, usable

    def column(self, name: str) -> Any:
        kinds, _, constants = self.memory
        if name in constants:
            return constants[name]
        if kinds[name] is None if name in kinds else self.variables.is_categorical(name):
            kinds[name] = None
            return Category(self.variables.keys(name))
        block = self.variables.block(name)
        if (fitted := kinds.setdefault(name, block.format.kind)) is not block.format.kind and not gaps_of(
            block
        ).all():
            raise TypeError(f"Column {name!r} holds {block.format.kind}, but the fit was made with {fitted}.")
        return block

    def value(self, node: ast.expr) -> Any:
        if name := _column_name(node):
            return self.column(name)
        match node:
            case ast.Constant(value=value):
                return value
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self.value(item) for item in items]
            case ast.Attribute() if _dotted(node) == "np.pi":
                return np.pi
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() | float() as value)):
                return -value
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign):
                return self.calculate(
                    operator.mul, -1 if isinstance(sign, ast.USub) else 1, self.value(node.operand)
                )
            case ast.BinOp(op=ast.BitAnd() | ast.BitOr() as joint):
                either = self._condition(node.left), self._condition(node.right)
                return compare(
                    operator.gt, calculate(operator.add, *either), as_block(isinstance(joint, ast.BitAnd))
                )
            case ast.BinOp(op=operation) if type(operation) in OPERATORS:
                return self.calculate(
                    OPERATORS[type(operation)], self.value(node.left), self.value(node.right)
                )
            case ast.Compare(ops=[relation], comparators=[right]) if type(relation) in _RELATIONS:
                return _compared(_RELATIONS[type(relation)], self.value(node.left), self.value(right))
            case ast.Call() if name := _function_name(node):
                return self._call(name, node)
        is_caret = isinstance(getattr(node, "op", None), ast.BitXor)
        remedy = "For a power, write **" if is_caret else "Add its result to the data"
        raise TypeError(f"{ast.unparse(node)!r} is not part of the formula language. {remedy}")

    def _condition(self, node: ast.expr) -> Block:
        block = as_numbers(self.value(node))
        if not (np.isin(block.floats(), (0, 1)) | gaps_of(block)).all():
            raise TypeError("& and | join conditions. Put each in parentheses, as in (a > 3) & (b != 0)")
        return block

    def _option(self, node: ast.expr) -> Any:
        """Only after the first argument of C is Sum or Treatment a coding. Elsewhere it is a column."""
        return _formulaic(name)() if (name := _dotted(node)) in _CONTRASTS else self.value(node)

    def calculate(self, operation: Callable[[Any, Any], Any], left: Any, right: Any) -> Any:
        return calculate(operation, as_numbers(left), as_numbers(right))

    def apply(self, name: str, *arguments: Any) -> Any:
        function = getattr(np, name)
        if len(arguments) != function.nin:  # NumPy would write its result into one more
            raise TypeError(f"{name} takes {function.nin} argument{'s' * (function.nin > 1)}")
        return Block(np.asarray(function(*(as_numbers(own).floats() for own in arguments))), FLOAT64)

    def _call(self, name: str, node: ast.Call) -> Any:
        if name not in (known := ("I", "C", *_FUNCTIONS, "power", *_TRANSFORMS, *_CONTRASTS)):
            listed = ", ".join(known[: -len(_CONTRASTS)])
            raise TypeError(
                f"there is no function {name!r}. Add its result to the data, or use one of {listed}"
            )
        read = self._option if name == "C" else self.value
        options = {str(keyword.arg): read(keyword.value) for keyword in node.keywords}
        if name == "C" and node.args:
            return Category(self._keys(node.args[0]), *map(read, node.args[1:]), **options)
        arguments = [self.value(argument) for argument in node.args]
        if name in _CONTRASTS:
            return _formulaic(name)(*arguments, **options)
        if name in _TRANSFORMS and arguments:
            return self._transform(name, ast.dump(node), as_numbers(arguments[0]), arguments[1:], options)
        if name in _FUNCTIONS and not options:
            return self.apply(name, *arguments)
        if not options and (name, len(arguments)) in (("I", 1), ("power", 2)):
            return arguments[0] if name == "I" else self.calculate(operator.pow, *arguments)
        raise TypeError(f"{name} does not take these arguments")

    def _keys(self, node: ast.expr) -> Keys:
        if name := _column_name(node):
            return self.variables.keys(name)
        if isinstance(value := self.value(node), Category):
            return value.keys
        block = as_numbers(value)
        values = block.floats() if block.format.precision or block.format.ticks > 1 else block.values
        if isinstance(node, ast.Compare):  # its levels are named False and True
            values = values > 0
        return read_keys(np.ma.array(values, mask=gaps_of(block)))

    def _transform(
        self, name: str, key: str, block: Block, arguments: list[Any], options: dict[str, Any]
    ) -> Any:
        from formulaic.utils.cast import as_columns

        transform, values = _formulaic(name), block.floats()
        known = np.isfinite(values)
        counted = values[known & self.usable]
        if key not in self.memory.states:
            transform(counted, *arguments, **options, _state=self.memory.states.setdefault(key, {}))
        if len(counted):  # a row that does not count may lie outside the knots of a spline
            values = np.where(known & np.logical_not(self.usable), counted[0], values)

        def filled(result: Any) -> Block:
            whole = values.copy()  # what is missing or infinite stays so
            whole[known] = np.asarray(result)[: known.sum()]
            return Block(whole, FLOAT64)

        result = as_columns(transform(values[known], *arguments, **options, _state=self.memory.states[key]))
        return (
            {field: filled(own) for field, own in result.items()}
            if isinstance(result, dict)
            else filled(result)
        )


def as_numbers(value: Any) -> Block:
    if isinstance(value, Category):
        raise TypeError(f"{value.keys.names[0]!r} holds text or categories, where numbers are needed")
    return as_block(value)


def _compared(relation: Callable[[Any, Any], Any], left: Any, right: Any) -> Block:
    if (
        isinstance(left, Category)
        and relation in (operator.eq, operator.ne)
        and isinstance(right, str | int | float)
    ):
        holds = np.array([*(relation(level, right) for level in left.keys.values().tolist()), False])
        return truth(holds[left.keys.codes], left.keys.codes == MISSING)
    return compare(relation, as_numbers(left), as_numbers(right))


def _formulaic(name: str) -> Any:
    from formulaic.transforms import TRANSFORMS

    first, _, second = name.partition(".")
    return getattr(TRANSFORMS[first], second) if second else TRANSFORMS[first]
