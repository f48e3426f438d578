"""What C and SQL share: a scalar formula as infix text, and a line form as a program on its sums."""

from collections.abc import Mapping

from derive.algebra import Expr, named, scalar, substitute, symbols, walk
from derive.codegen.arrays import NUMPY, Renderer
from derive.codegen.program import Program, lower
from derive.forms import Form, Formula, notation

# A pivot that keeps less than this share of its column's sum of squares is mostly rounding error.
TOLERANCE = {"float64": "1e-11", "float32": "1e-4f"}
SUMS = {"sum_x": "x", "sum_y": "y", "sum_xx": "x * x", "sum_xy": "x * y"}


def infix(e: Expr, spelling: Mapping[str, str] | None = None) -> str:
    """`e` in + - * /, with some of its variables spelled otherwise."""
    squares = {part: part.args[0] * part.args[0] for part in walk(e) if part.op == "pow" and part.data == 2}
    e = substitute(e, squares)
    spelled = {v: scalar(spelling[v.data[0]]) for v in symbols(e) if spelling and v.data[0] in spelling}
    return Renderer(NUMPY, rows=-1).code(substitute(e, spelled))


def step(formula: Formula, *arguments: str) -> str:
    """A formula of one output, applied to these pieces of code."""
    return infix(formula.outputs[0], dict(zip(formula.inputs, arguments, strict=True)))


def from_sums(form: Form) -> tuple[Program, str]:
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
