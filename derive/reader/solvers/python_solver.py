"""Proves a torch or NumPy solver: `fit` goes to the judge once for each layout of its arguments."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from derive.codegen.catalogue import choose
from derive.codegen.request import MAX_DEGREE, Model, Request
from derive.reader.errors import Stop, Unsupported
from derive.reader.judge import judge, stopped
from derive.reader.problem import Problem
from derive.reader.python import source as python_source
from derive.reader.python.expressions import evaluate
from derive.reader.python.objects import External, Function, Scope, bound_names
from derive.reader.python.readings import Reading, imports_of
from derive.reader.python.statements import execute
from derive.reader.solvers import python_loops, python_powers
from derive.reader.solvers.stages import Broken
from derive.reader.trials import Trials
from derive.reader.verdict import Verdict

TOP_LEVEL = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.Assign, ast.AnnAssign, ast.Expr)
ARRAY_TYPES = (External("torch.Tensor"), External("numpy.ndarray"))
Layout = tuple[int | Literal["p"] | None, bool]  # the columns of x, or None for a vector, and whether batched
BUILTIN_TYPES = ("tuple", "list", "float", "int", "bool")


def prove(source: str, language: str, claim: Request | None) -> Verdict:
    scope, library = _load(source)
    if claim and claim.target != library:
        raise Broken(f"the header says {claim.target}, but the code imports {library}")
    if not isinstance(scope.names.get("fit"), Function):
        raise Unsupported("the file must define fit(x, y)")
    loops = python_loops.replace_by_theorems(scope, library)
    verdicts = []
    for model in _models(claim):
        verdicts.append(_prove_model(scope, library, model, takes_columns=claim is not None))
        if verdicts[-1]:
            what = f"least squares for {model}, for all n, by fit in {library}, batched or not"
            return Verdict("proved", what, (model.condition,), reason=loops)
    return next((verdict for verdict in verdicts if verdict.status == "refuted"), verdicts[0])


def _load(source: str) -> tuple[Scope, str]:
    """Unlike `check`, this answers for the whole file, so every statement at the top must be read."""
    if ast.dump(tree := python_source.parse(source, "the file")) != _as_saved(source):
        raise Unsupported("the file declares an encoding under which it reads differently")
    packages = {module.partition(".")[0] for node in ast.walk(tree) for module in imports_of(node)}
    if (libraries := packages - {"__future__", "math"}) not in ({"torch"}, {"numpy"}):
        raise Unsupported("the file must import either torch or NumPy, and no other package")
    scope = Scope(names={"__name__": "module"})
    for statement in tree.body:
        place = statement.lineno, ast.unparse(statement).partition("\n")[0][:80]
        if again := scope.names.keys() & bound_names(statement):
            raise Broken(f"{min(again)} is defined twice").at(*place)
        if not isinstance(statement, TOP_LEVEL) or not all(
            _is_type(a, scope) for a in _annotations(statement)
        ):
            raise Unsupported("only imports, constants and functions annotated with arrays are read").at(
                *place
            )
        execute([statement], scope)
    return scope, libraries.pop()


def _as_saved(source: str) -> str | None:
    try:
        return ast.dump(ast.parse(source.encode()))
    except SyntaxError:
        return None


def _annotations(statement: ast.stmt) -> Iterator[Any]:
    for node in ast.walk(statement):
        yield from filter(None, (getattr(node, "annotation", None), getattr(node, "returns", None)))


def _is_type(annotation: ast.expr, scope: Scope) -> bool:
    """Python evaluates annotations when it imports the file, and the interpreter does not."""
    match annotation:
        case ast.Constant():
            return True
        case ast.Name(name) if name not in scope.names:
            return name in BUILTIN_TYPES
        case ast.Subscript(ast.Name("tuple" | "list") as container, items):
            parts = items.elts if isinstance(items, ast.Tuple) else [items]
            return all(_is_type(part, scope) for part in (container, *parts))
    return isinstance(annotation, ast.Name | ast.Attribute) and evaluate(annotation, scope) in ARRAY_TYPES


def _models(claim: Request | None) -> list[Model]:
    if claim is None:
        plain = [Model(None), Model(), Model(None, intercept=False)]
        return plain + [Model(1, d, ones) for d in range(2, MAX_DEGREE + 1) for ones in (True, False)]
    has_one = claim.degree > 1 or choose(claim).takes == "line"
    return [claim.model._replace(predictors=1 if has_one else None)]


def _prove_model(scope: Scope, library: str, model: Model, takes_columns: bool) -> Verdict:
    fit = scope.names["fit"]
    if model.degree == 1:
        layouts: list[Layout] = [(None, False), ("p", False), ("p", True)]
        if model.predictors == 1:
            layouts = [
                (width, batched) for width in (None, 1)[: 1 + takes_columns] for batched in (False, True)
            ]
        return _prove_layouts(fit, library, model.intercept, layouts)
    try:
        inner, adds_ones = python_powers.prove_wrapper(scope, library, model)
    except Stop as stop:
        return _refute(
            fit, library, Problem((_target(model.intercept),), None, model.degree, model.intercept), stop
        )
    return _prove_layouts(inner, library, adds_ones, [("p", False), ("p", True)])


def _target(adds_ones: bool) -> str:
    return "params" if adds_ones else "coefficients"


def _prove_layouts(function: Function, library: str, adds_ones: bool, layouts: list[Layout]) -> Verdict:
    for width, batched in layouts:
        problem = Problem((_target(adds_ones),), width, adds_ones=adds_ones)
        reading = Reading(function, problem.targets, ("x", "y"), problem, library, batched=batched)
        verdict = judge(reading, problem)
        if verdict.extra_conditions:
            reason = f"it is proved only under a further condition: {verdict.extra_conditions[0]}"
            verdict = Verdict("undecided", str(problem), reason=reason)
        if not verdict:
            return replace(verdict, inputs=str(reading))
    return verdict


def _refute(fit: Function, library: str, problem: Problem, stop: Stop) -> Verdict:
    """The verdict on a polynomial whose stages could not be proved."""
    reading = Reading(fit, problem.targets, ("x", "y"), problem, library)
    if example := Trials(reading, problem).counterexample():
        return Verdict("refuted", f"this is not {problem}", counterexample=example)
    return stopped(problem, stop)
