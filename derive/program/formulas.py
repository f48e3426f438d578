"""Lowers a formula to a straight-line program: one assignment for each of its named parts."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

from derive.algebra import Expr, matrix, named, scalar, substitute, symbols, walk
from derive.forms import Form, Formula, notation

# A pivot that keeps less than this share of its column's sum of squares is mostly rounding error.
TOLERANCE = {"float64": "1e-11", "float32": "1e-4"}
# Plain float64 sums of n rows can be off by n roundings, and repeated values come near that. So the tolerance
# is multiplied by 1 + GROWTH·n, which adds 3.6 roundings for each row. In float32 the sums are compensated.
GROWTH = "4e-5"
# A smaller tolerance lets rounding error pass for data, and a larger one turns good data down.
TOLERANCES = {"float64": ("1e-15", "1e-10"), "float32": ("1e-7", "1e-3")}
SUMS = {"sum_x": "x", "sum_y": "y", "sum_xx": "x * x", "sum_xy": "x * y"}
ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "neg": operator.neg,
}


def evaluate(e: Expr, variables: Mapping[str, Any]) -> Any:
    """A scalar expression, on any values that support + - * /."""
    if e.op in ("symbol", "number"):
        return variables[e.data[0]] if e.op == "symbol" else e.data
    operands = [evaluate(arg, variables) for arg in e.args]
    return reduce(operator.mul, operands * e.data) if e.op == "pow" else ARITHMETIC[e.op](*operands)


class Assignment(NamedTuple):
    """`value` is written in the program's variables, and `source` as the formula states it."""

    name: str
    value: Expr
    source: Expr


@dataclass(frozen=True)
class StraightLine:
    """A variable is a symbol that bears the name of an input or of an earlier assignment."""

    name: str
    summary: str
    inputs: tuple[str, ...]
    assignments: tuple[Assignment, ...]
    outputs: tuple[Expr, ...]

    def run(self, *arguments: Any) -> tuple[Any, ...]:
        variables = dict(zip(self.inputs, arguments, strict=True))
        for name, expression, _ in self.assignments:
            variables[name] = evaluate(expression, variables)
        return tuple(evaluate(output, variables) for output in self.outputs)


def lower(formula: Formula) -> StraightLine:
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
    return StraightLine(formula.name, formula.summary, tuple(formula.inputs), tuple(assignments), outputs)


def from_sums(form: Form) -> tuple[StraightLine, str]:
    """A raw-sums form as a program on n and `SUMS`, and the name of its divisor that a constant x makes 0."""
    inputs = {name: scalar(name) for name in ("n", *SUMS)}
    known = {getattr(notation, name): symbol for name, symbol in inputs.items()}
    known[notation.mean_x] = named("mean_x", inputs["sum_x"] / inputs["n"])
    known[notation.mean_y] = named("mean_y", inputs["sum_y"] / inputs["n"])
    solution = substitute(form.solution, known)
    divisor = solution.args[1].args[0].args[1]
    if divisor.op != "named":
        solution = substitute(solution, {divisor: (divisor := named("denominator", divisor))})
    outputs = (*solution.args, known[notation.mean_x], known[notation.mean_y])
    return lower(Formula(form.name, form.title, inputs, outputs)), divisor.data[0]


def minuend(difference: Expr) -> Expr:
    """The size against which a difference of sums is lost in rounding."""
    return next(part for part in difference.args if scalar("sum_xx") in symbols(part))


def is_in_raw_sums(form: Form) -> bool:
    """Whether a line's formula needs nothing of the rows but n and `SUMS`."""
    known = [getattr(notation, name) for name in (*SUMS, "mean_x", "mean_y")]
    rest = walk(form.solution, skip=known.__contains__)
    return form.takes == "line" and not any(e.op == "symbol" for e in rest)
