"""Proves a torch or NumPy solver: `fit` goes to the judge once for each layout of its arguments."""

from dataclasses import replace

from derive.codegen.python import model_of
from derive.codegen.request import Request
from derive.program.model import MAX_DEGREE, Model
from derive.reader.errors import Stop, Unsupported
from derive.reader.judge import judge
from derive.reader.problem import Problem
from derive.reader.python.objects import Function, Scope
from derive.reader.solvers import python_loops, python_powers, python_text, python_weighted
from derive.reader.solvers.python_calls import BATCH, BATCHES, Call, Layout, check_conversion
from derive.reader.solvers.stages import Broken
from derive.reader.trials import Trials
from derive.reader.verdict import Verdict

NAN_IF_DEPENDENT = "columns that are dependent up to rounding give NaN"
MATRICES = [Layout("p", *batches) for batches in BATCHES]


def prove(source: str, language: str, claim: Request | None) -> Verdict:
    scope, library = python_text.load(source)
    if claim and claim.target != library:
        raise Broken(f"the header says {claim.target}, but the code imports {library}")
    if not isinstance(scope.names.get("fit"), Function):
        raise Unsupported("the file must define fit(x, y)")
    guards = python_loops.replace_guards(scope, library)
    extra = (NAN_IF_DEPENDENT,) * bool(set(guards.values()) - {"floats"})
    if claim and (any(claim.features) or claim.own_model):
        return replace(python_weighted.prove(source, claim), extra_conditions=extra)
    if claim and library == "numpy":
        check_conversion(scope.names["fit"], [label for label, guard in guards.items() if guard == "floats"])
    loops = python_loops.replace_by_theorems(scope, library)
    verdicts = []
    for model in _models(claim):
        verdicts.append(_prove_model(scope, library, model, takes_columns=claim is not None))
        if verdicts[-1]:
            what = f"least squares for {model}, for all n, by fit in {library}, batched or not"
            return Verdict("proved", what, (model.condition,), extra, reason=loops)
    return next((verdict for verdict in verdicts if verdict.status == "refuted"), verdicts[0])


def _models(claim: Request | None) -> list[Model]:
    if claim is None:
        plain = [Model(None), Model(), Model(None, intercept=False)]
        return plain + [Model(1, d, ones) for d in range(2, MAX_DEGREE + 1) for ones in (True, False)]
    return [model_of(claim)]


def _prove_model(scope: Scope, library: str, model: Model, takes_columns: bool) -> Verdict:
    fit = scope.names["fit"]
    if model.degree == 1:
        layouts = [Layout(None), Layout(None, y_batch=(BATCH,)), *MATRICES]
        if model.predictors == 1:
            layouts = [Layout(w, *batches) for w in (None, 1)[: 1 + takes_columns] for batches in BATCHES]
        return _prove_layouts(fit, library, model.intercept, layouts)
    try:
        inner, adds_ones = python_powers.prove_wrapper(scope, library, model)
    except Stop as stop:
        return _refute(
            fit, library, Problem((_target(model.intercept),), None, model.degree, model.intercept), stop
        )
    return _prove_layouts(inner, library, adds_ones, MATRICES)


def _target(adds_ones: bool) -> str:
    return "params" if adds_ones else "coefficients"


def _prove_layouts(function: Function, library: str, adds_ones: bool, layouts: list[Layout]) -> Verdict:
    for layout in layouts:
        problem = Problem((_target(adds_ones),), layout.width, adds_ones=adds_ones)
        verdict = judge(Call(function, library, layout), problem)
        if verdict.extra_conditions:
            reason = f"it is proved only under a further condition: {verdict.extra_conditions[0]}"
            verdict = Verdict("undecided", str(problem), reason=reason)
        if not verdict:
            return replace(verdict, inputs=str(layout))
    return verdict


def _refute(fit: Function, library: str, problem: Problem, stop: Stop) -> Verdict:
    """The verdict on a polynomial whose stages could not be proved."""
    if example := Trials(Call(fit, library, Layout(None)), problem).counterexample():
        return Verdict("refuted", f"this is not {problem}", counterexample=example)
    raise stop
