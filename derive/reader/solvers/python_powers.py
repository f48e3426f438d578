"""A polynomial fit in two stages: a solver for any columns, and a `fit` that hands it powers of x."""

import ast
from itertools import product
from typing import Any

from derive.algebra import UNIT, Expr, block, equal, hstack, mean, number, ones, scalar, vstack
from derive.forms.notation import x, y
from derive.program.model import Model
from derive.reader.arrays import blocks, shapes
from derive.reader.arrays.array import Array
from derive.reader.errors import Unsupported
from derive.reader.python.objects import Function, Scope
from derive.reader.run import Run, current
from derive.reader.solvers.python_calls import BATCHES, Layout, call_without_writes
from derive.reader.solvers.python_loops import one_member
from derive.reader.solvers.stages import Broken, Sample, establish


def prove_wrapper(scope: Scope, library: str, model: Model) -> tuple[Function, bool]:
    """Prove `fit` right if the function that it calls is. Returns that one, and whether it must add ones."""
    fit = scope.names["fit"]
    named = {node.id for node in ast.walk(fit.node) if isinstance(node, ast.Name)}
    called = [name for name in named if isinstance(scope.names.get(name), Function)]
    if len(called) != 1:
        raise Unsupported("for a polynomial, fit must hand the powers of x to one other function")
    inner = scope.names[called[0]]
    adds_ones = set()
    try:
        for width, batches in product((None, 1), BATCHES):
            with Run(current().deadline):  # each layout has its own budget of steps
                adds_ones.add(_prove_layout(scope, called[0], library, model, Layout(width, *batches)))
    finally:
        scope.names[called[0]] = inner
    if len(adds_ones) > 1:
        raise Broken("fit passes other columns for a batch")
    return inner, adds_ones.pop()


def _prove_layout(scope: Scope, name: str, library: str, model: Model, layout: Layout) -> bool:
    """The inner function is replaced by one that keeps its arguments, and returns unknown coefficients."""
    run, count = current(), model.degree + model.intercept
    unknowns, calls = vstack(*(scalar(f"coefficient {k}") for k in range(count))), []

    def inner(*arguments: Any, **options: Any) -> Array:
        if options or len(arguments) != 2 or not all(isinstance(argument, Array) for argument in arguments):
            raise Unsupported("the solver must be given the powers and y, and nothing else")
        calls.append(list(map(shapes.copy, arguments)))
        return blocks.from_column(unknowns, layout.batch, library)

    scope.names[name] = inner
    xs, ys = blocks.from_column(x, layout.x_batch, library), blocks.from_column(y, layout.y_batch, library)
    result = call_without_writes(scope.names["fit"], [shapes.expand(xs, -1) if layout.width else xs, ys])
    if run.forks or run.assumptions or run.claims or run.values or len(calls) != 1:
        raise Unsupported("for a polynomial, fit must call its solver once, whatever the data")
    design, response = calls[0]
    adds_ones = model.intercept and design.axes[-1:] == (UNIT * model.degree,)
    axes = [design.axes, response.axes, getattr(result, "axes", None)]
    if axes != [(*xs.axes, UNIT * (count - adds_ones)), ys.axes, (*layout.batch, UNIT * count)]:
        raise Broken("the powers, y or the parameters have the wrong shape")

    columns, point = one_member(design), scalar("point")
    is_raw = equal(block(columns, cols=-model.degree), x)
    origin = mean(x) if model.intercept and not Sample([is_raw.term]).holds(is_raw) else number(0)

    def powers(base: Expr, start: int) -> Expr:
        return hstack(*(base**k if k else ones(base.rows) for k in range(start, model.degree + 1)))

    lowest = int(not model.intercept)
    curve = equal(powers(point, lowest) @ one_member(result).T, powers(point - origin, lowest) @ unknowns)
    establish(
        [
            (equal(columns, powers(x - origin, lowest + adds_ones)), "the solver is given the powers of x"),
            (equal(one_member(response).T, y), "the solver is given y"),
            (curve, "the parameters are those of the fitted curve"),
        ]
    )
    return adds_ones
