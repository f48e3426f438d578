"""From a C or SQL solver to a verdict: the staged proof, and if that fails, a search for a counterexample."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from derive import algebra
from derive.algebra import Expr
from derive.codegen.request import MAX_DEGREE, MAX_PREDICTORS, Model, Request
from derive.reader.arrays.array import Array, number
from derive.reader.errors import Raised, Stop, Unsupported
from derive.reader.problem import Problem
from derive.reader.solvers.moments import Moments
from derive.reader.solvers.stages import Broken, Sample
from derive.reader.trials import Trials
from derive.reader.verdict import Verdict


class ScalarSolver(Protocol):
    subject: str

    def models(self) -> Iterator[Model]: ...
    def on_rows(self, rows: Sequence[Sequence[Expr]]) -> list[Expr]: ...
    def prove(self, moments: Moments) -> tuple[str, ...]: ...


def prove(source: str, language: str, claim: Request | None) -> Verdict:
    if language == "c":
        from derive.reader.solvers.c_solver import CSolver as Solver
    else:
        from derive.reader.solvers.sql_solver import SqlSolver as Solver  # type: ignore[assignment]
    solver: ScalarSolver = Solver(source, claim)
    models = list(solver.models())
    if claim and claim.model not in models:
        raise Broken("it has other numbers of predictors or parameters than the header says")
    if not models:
        raise Unsupported(
            f"its sizes fit no model of up to {MAX_PREDICTORS} predictors or degree {MAX_DEGREE}"
        )
    readings = [
        Moments(model, shifted) for model in models for shifted in (True, False) if shifted <= model.intercept
    ]
    if claim:
        readings = [Moments(claim.model, claim.is_shifted)]

    stops = []
    for moments in readings:
        try:
            extra = solver.prove(moments)
        except Stop as stop:
            stops.append(stop)
        else:
            what = f"least squares for {moments.model}, for all n, by {solver.subject}"
            return Verdict("proved", what, (moments.model.condition,), extra)
    model = readings[0].model
    if not isinstance(stops[0], Broken) and (example := _trials(solver, model).counterexample()):
        return Verdict("refuted", f"this is not least squares for {model}", counterexample=example)
    raise stops[0]


def _trials(solver: ScalarSolver, model: Model) -> Trials:
    def program(x: Array, y: Array) -> list[Array]:
        rows = [list(map(algebra.number, (*xs, target))) for xs, target in zip(x.cells, y.cells, strict=True)]
        values = list(map(Sample([]).number, solver.on_rows(rows)))
        if None in values:
            raise Raised("it divides by zero")
        return list(map(number, values))

    target = "params" if model.intercept else "coefficients"
    return Trials(program, Problem((target,), model.predictors, model.degree, model.intercept))
