"""`check`: is this formula, function or class least squares?"""

import ast
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from derive.reader.errors import BadInput, Stop
from derive.reader.judge import stopped
from derive.reader.problem import OF_A_LINE, SKIPPED, Problem, parse_targets
from derive.reader.python.agreement import agreed_verdict
from derive.reader.python.parameters import definition_of, parameters_of, role_choices
from derive.reader.python.readings import MAX_PREDICTORS, WORDS, Openings, Reading, layouts
from derive.reader.python.subjects import REFERENCE, as_reported, find, libraries_for
from derive.reader.trials import SECONDS
from derive.reader.verdict import Verdict

COLUMN_SHAPE = re.compile(r"[(\[]\s*\w+\s*,\s*1\s*[)\]]")


def check(
    code: str | Callable[..., Any],
    returns: str | Sequence[str] | None = None,
    *,
    inputs: str | None = None,
    predictors: int | None = None,
    x: str | None = None,
    y: str | None = None,
    weights: str | None = None,
    ridge: str | None = None,
    model: str | None = None,
    unknowns: str | Sequence[str] = (),
    constants: str | Sequence[str] = (),
) -> Verdict:
    """Decide whether `code` computes what `returns` names, by reading it. It is never run.

    `code` is a formula, "file.py:name", a function or a class. `returns` lists what it returns, in order,
    as in "slope,intercept,_"; "_" skips a value. `inputs` settles what the code leaves open about its
    arguments, as in "pandas" or "numpy,float64". `predictors` fixes the number of columns. `x`, `y`,
    `weights` and `ridge` name the parameters that receive these. The verdict is true only if proved.
    Raises ValueError for a malformed request.

    With a `model`, its `unknowns` and its `constants`, as for `solve`, the code must return the unknowns, in
    their order or in that of `returns`. Its parameters must have the names of the columns and constants.
    """
    asked = {word.strip() for word in inputs.split(",")} if inputs else set()
    if not asked <= set(WORDS):
        raise BadInput(f"inputs must be among {', '.join(WORDS)}")
    if model is not None:
        if any((predictors, x, y, weights, ridge)):
            raise BadInput(
                "the model names the inputs, so leave out --predictors, --x, --y, --weights and --ridge"
            )
        from derive.reader.models.check import against_model  # SymPy would slow every other check

        return against_model(code, returns, asked, model, unknowns, constants)
    if returns is None or unknowns or constants:
        raise BadInput("say what the code returns with --is, or give a --model and its unknowns with --for")
    names = parse_targets(returns if isinstance(returns, str) else ",".join(returns))
    if predictors is not None and not (isinstance(predictors, int) and 1 <= predictors <= MAX_PREDICTORS):
        raise BadInput(f"predictors must be from 1 to {MAX_PREDICTORS}; leave it out to check every number")
    if predictors and set(OF_A_LINE) & set(names):
        raise BadInput(
            "a line has one predictor; a number of them goes with coefficients, params and the like"
        )
    if ridge and any(name == "r" or name.endswith("stderr") for name in names):
        raise BadInput("r and standard errors are not defined for ridge; mark them with _")
    roles = {"x": x, "y": y, "weights": weights, "ridge": ridge}
    is_formula = isinstance(code, str) and not REFERENCE.fullmatch(code)
    asked |= {"numpy", "vector-y"} if is_formula and not asked else set()
    try:
        openings = _openings(
            code, names, {role: name for role, name in roles.items() if name}, asked, predictors
        )
        verdict = agreed_verdict(openings)
    except Stop as stop:
        return stopped(", ".join(names), stop)
    return as_reported(verdict, code)


def _openings(
    code: Any, names: tuple[str, ...], named: dict[str, str], asked: set[str], predictors: int | None
) -> Openings:
    extra = [named[role] for role in ("weights", "ridge") if role in named]
    subjects, mentioned = find(code, ["x", "y", *extra], time.process_time() + SECONDS)
    function, method = subjects[0].function, subjects[0].method
    problem = Problem(
        tuple(name for name in names if name != SKIPPED),
        adds_ones="coefficients" not in names,
        weighted="weights" in named,
        penalised="ridge" in named,
        predicts_new_rows=method == "fit" and "predictions" in names and "predict" in function.attributes,
    )
    choices = list(role_choices(parameters_of(function, method), named))
    first = Reading(subjects[0], names, choices[0], problem)
    shapes = [layout for roles in choices for layout in layouts(replace(first, parameters=roles), predictors)]
    node = definition_of(function, method).node
    docstring = (isinstance(node, ast.FunctionDef) and ast.get_docstring(node)) or ""
    libraries = libraries_for(first, asked, mentioned, docstring)
    documents_columns = bool(COLUMN_SHAPE.search(docstring))
    return Openings(shapes, subjects, *libraries, asked, documents_columns, time.process_time() + 2 * SECONDS)
