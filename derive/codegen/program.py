"""Lowers a formula to a straight-line program: one assignment for each of its named parts."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from derive.algebra import Expr, matrix, substitute, walk
from derive.forms.form import Formula

ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
}


class Assignment(NamedTuple):
    """`value` is written in the program's variables, and `source` as the formula states it."""

    name: str
    value: Expr
    source: Expr


@dataclass(frozen=True)
class Program:
    """A variable is a symbol that bears the name of an input or of an earlier assignment."""

    name: str
    summary: str
    inputs: tuple[str, ...]
    assignments: tuple[Assignment, ...]
    outputs: tuple[Expr, ...]

    def run(self, *arguments: Any) -> tuple[Any, ...]:
        """Run a scalar program on any values that support + - * /."""
        variables = dict(zip(self.inputs, arguments, strict=True))

        def value(e: Expr) -> Any:
            if e.op == "symbol":
                return variables[e.data[0]]
            return e.data if e.op == "number" else ARITHMETIC[e.op](*map(value, e.args))

        for name, expression, _ in self.assignments:
            variables[name] = value(expression)
        return tuple(map(value, self.outputs))


def lower(formula: Formula) -> Program:
    variables = {symbol: matrix(name, *symbol.shape) for name, symbol in formula.inputs.items()}
    assignments = []
    for e in walk(*formula.outputs):
        if e.op == "named":
            name, (source,) = e.data[0], e.args
            if any(name == variable.data[0] for variable in variables.values()):
                raise ValueError(f"{formula.name} uses the name {name} for two different values")
            assignments.append(Assignment(name, substitute(source, variables), source))
            variables[e] = matrix(name, *e.shape)
    outputs = tuple(substitute(output, variables) for output in formula.outputs)
    return Program(formula.name, formula.summary, tuple(formula.inputs), tuple(assignments), outputs)
