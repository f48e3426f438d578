"""A scalar formula as infix text."""

from collections.abc import Mapping

from derive.algebra import Expr, scalar, substitute, symbols, walk
from derive.codegen.arrays import NUMPY, Renderer
from derive.forms import Formula


def infix(e: Expr, spelling: Mapping[str, str] | None = None) -> str:
    """`e` in + - * /, with some of its variables spelled otherwise."""
    squares = {part: part.args[0] * part.args[0] for part in walk(e) if part.op == "pow" and part.data == 2}
    e = substitute(e, squares)
    spelled = {v: scalar(spelling[v.data[0]]) for v in symbols(e) if spelling and v.data[0] in spelling}
    return Renderer(NUMPY, rows=-1).code(substitute(e, spelled))


def step(formula: Formula, *arguments: str) -> str:
    """A formula of one output, applied to these pieces of code."""
    return infix(formula.outputs[0], dict(zip(formula.inputs, arguments, strict=True)))
