"""A user's own model, as the columns that a plain solver is given, and as a layer on the bounded program."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from derive.models.regression import Regression, Squares
from derive.program import bounded
from derive.program.builder import Value
from derive.program.frame import Frame
from derive.program.model import Features, Model
from derive.program.nodes import REAL, Node, Parameter, Program

SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "pow"}
FUNCTIONS: dict[str, Callable[..., float]] = {
    "log": math.log,
    "exp": math.exp,
    "sin": math.sin,
    "cos": math.cos,
}
FUNCTIONS |= {"sqrt": math.sqrt, "abs": abs, "pow": math.pow}
OPERATORS: dict[str, Callable[..., float]] = {"+": operator.add, "-": operator.sub, "*": operator.mul}
OPERATORS |= {"/": operator.truediv, "neg": operator.neg}


def tree(formula: str, names: Mapping[str, str]) -> Node:
    """A formula, with these names for the user's. What has no name in it is worked out here, in float64."""

    def literal(value: float) -> Node:
        return Node("decimal", Fraction(repr(float(value))))

    def applied(op: str, *operands: Node) -> Node:
        if all(operand.op == "decimal" for operand in operands):
            return literal((FUNCTIONS | OPERATORS)[op](*(float(operand.args[0]) for operand in operands)))
        if op == "pow" and operands[1].args == (2,):
            return Node("*", operands[0], operands[0])
        return Node("math", op, *operands) if op in FUNCTIONS else Node(op, *operands)

    def read(node: ast.expr) -> Node:
        match node:
            case ast.Name(name):
                return Node("name", names[name])
            case ast.Constant(int() | float() as value):
                return literal(value)
            case ast.UnaryOp(ast.USub(), operand):
                return applied("neg", read(operand))
            case ast.BinOp(left, op, right):
                return applied(SIGNS[type(op)], read(left), read(right))
            case ast.Call(ast.Name(name), [argument]) if name in FUNCTIONS:
                return applied(name, read(argument))
        raise NotImplementedError(f"there is no code for {ast.unparse(node)}")

    try:
        return read(ast.parse(formula, mode="eval").body)
    except (ArithmeticError, ValueError):
        raise ValueError(f"a number in {formula} is beyond the range of floats; make it a constant") from None


@dataclass(frozen=True)
class Columns:
    regression: Regression

    @property
    def intercept(self) -> int | None:
        """Its place among the unknowns. A lone one is an ordinary column of ones."""
        return self.regression.intercept if len(self.regression.unknowns) > 1 else None

    @property
    def model(self) -> Model:
        return Model(len(self.terms(self.regression.rows)), intercept=self.intercept is not None)

    @property
    def is_weighted(self) -> bool:
        return self.regression.rows.weight != "1"

    @property
    def places(self) -> list[int]:
        """Where the plain solver, which puts the intercept first, has each unknown."""
        at = self.intercept or 0
        return [0 if j == at else j + (j < at) for j in range(len(self.regression.unknowns))]

    def terms(self, squares: Squares) -> list[str]:
        return [column for j, column in enumerate(squares.columns) if j != self.intercept]

    def inputs(self, formulas: Iterable[str]) -> list[str]:
        """The data that these use, in the order of first use, and then the constants."""
        used = [
            name for formula in formulas for name in re.findall(r"(?<![\w.])[^\W\d]\w*(?![\w(])", formula)
        ]
        data = [name for name in dict.fromkeys(used) if name in self.regression.data]
        return data + [name for name in self.regression.constants if name in used]

    @property
    def row_inputs(self) -> list[str]:
        rows = self.regression.rows
        return self.inputs([*rows.columns, rows.response, rows.weight])

    @property
    def penalty_inputs(self) -> list[str]:
        return self.inputs(f for p in self.regression.penalties for f in (*p.columns, p.response, p.weight))

    @property
    def own_names(self) -> dict[str, str]:
        """Names that no language reserves, and that differ in every one of them."""
        names = (*self.regression.data, *self.regression.constants)
        return {
            name: f"in_{name}" if re.fullmatch("[A-Za-z][A-Za-z0-9]*", name) else f"in{k}"
            for k, name in enumerate(names)
        }


def program(columns: Columns, features: Features, dtype: str, may_fuse: bool) -> Program:
    """The plain solver's update and predict become helpers, behind entry points that compute the columns."""
    return _Layer(columns, bounded.written(columns.model, features, dtype, may_fuse)).code.finish()


class _Layer:
    def __init__(self, columns: Columns, frame: Frame) -> None:
        self.columns, self.frame, self.code = columns, frame, frame.code
        program, self.rows = frame.code.program, columns.regression.rows
        del program.entries["update_rows"]
        for entry, helper in (("update", "add_row"), ("predict", "fitted")):
            program.functions[helper] = replace(program.functions.pop(entry), name=helper)
        self.result = result = program.structs["Model"]
        result.members = (
            result.members[0]._replace(comment="the unknowns, in their order"),
            *result.members[1:],
        )
        self._update()
        self._solve()
        self._predict()

    def _parameters(self, names: list[str]) -> list[Parameter]:
        return [Parameter(self.columns.own_names[name], REAL) for name in names]

    def _value(self, formula: str) -> Value:
        return Value(tree(formula, self.columns.own_names), REAL)

    def _x(self) -> Value:
        code, values = self.code, list(map(self._value, self.columns.terms(self.rows)))
        if len(values) == 1:
            return code.let("x", values[0])
        x = code.variable("x", self.frame.x.type or REAL)
        for j, value in enumerate(values):
            code.set(x[j], value)
        return x

    def _update(self) -> None:
        code, inputs = self.code, self._parameters(self.columns.row_inputs)
        with code.function("update", "Add one row.", self.frame.writes, *inputs) as (state, *given):
            code.emit("check", *given)
            weight = [self._value(self.rows.weight)] * self.columns.is_weighted
            code.call("add_row", state, self._x(), self._value(self.rows.response), *weight)

    def _predict(self) -> None:
        code, inputs = self.code, self._parameters(self.columns.inputs(self.rows.columns))
        comment, model = "The sum of each unknown times its column.", Parameter("model", self.result, "read")
        with code.function("predict", comment, model, *inputs, result=REAL) as (fit, *given):
            code.emit("check", *given)
            code.emit("return", code.call("fitted", fit, self._x()))

    def _solve(self) -> None:
        code, frame, solve = self.code, self.frame, self.code.program.functions["solve"]
        inputs = self._parameters(self.columns.penalty_inputs)
        with code.block() as penalties:
            code.emit("check", *(Node("name", parameter.name) for parameter in inputs))
            self._penalise(Value(Node("name", "sums"), frame.matrix))
        with code.block() as ordering:
            self._reorder(Value(Node("name", "model"), self.result))
        gathered = 1 + next(k for k, node in enumerate(solve.body) if node.args[0] == "gather")
        *rest, success = solve.body[gathered:]
        solve.body = (*solve.body[:gathered], *penalties, *rest, *ordering, success)
        solve.parameters = (solve.parameters[0], *inputs, solve.parameters[-1])

    def _penalise(self, s: Value) -> None:
        code, penalties = self.code, self.columns.regression.penalties
        if not penalties:
            return
        code.comment("Each penalty is one more row. It has no share in the intercept, so no origin either.")
        row = code.variable("row", self.frame.vector)
        for number, penalty in enumerate(penalties, 1):
            formulas = ["0"] * self.frame.model.intercept + [*self.columns.terms(penalty), penalty.response]
            for j, formula in enumerate(formulas):
                code.set(row[j], code.call("exact", self._value(formula)))
            weight: Any = code.let(f"weight{number}", self._value(penalty.weight))
            code.leave_if(~(weight >= 0), "NOT_FINITE")
            for i, k in self.frame.each_moment():
                code.set(s[i][k], weight * row[i] * row[k], "+")

    def _reorder(self, model: Value) -> None:
        code, at = self.code, self.columns.intercept
        if not at:
            return
        code.comment("Move the intercept to its place among the unknowns.")
        for name in ("params", "bound", *["variance"] * self.frame.features.stderr):
            values = getattr(model, name)
            first = code.let(f"first_{name}", values[0])
            for j in range(at):
                code.set(values[j], values[j + 1])
            code.set(values[at], first)
