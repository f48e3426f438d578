"""`check`: is this formula or function least squares?"""

import ast
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from derive.reader.arrays.values import resolved
from derive.reader.errors import BadInput, Stop
from derive.reader.judge import judge, stopped
from derive.reader.libraries.tables import attribute, call
from derive.reader.problem import VECTORS, parse_targets
from derive.reader.python import formula, source
from derive.reader.python.live import Importer
from derive.reader.python.objects import Class, Function
from derive.reader.python.probing import accepted, probe
from derive.reader.python.readings import LIBRARIES, Reading, candidates, imports_of, libraries_for, rivals
from derive.reader.run import Run
from derive.reader.trials import SECONDS
from derive.reader.verdict import Verdict

MAX_PREDICTORS = 8
REFERENCE = re.compile(r"(.+\.py):([\w.]+)")


def check(
    code: str | Callable[..., Any],
    returns: str | Sequence[str],
    *,
    inputs: str | None = None,
    predictors: int | None = None,
) -> Verdict:
    """Decide whether `code` computes what `returns` names, by reading it. It is never run.

    `code` is a formula, "file.py:function" or a function. `returns` lists, in order, any of slope, intercept,
    r and r2, or coefficients (X as given), or params (intercept first); "_" skips a value. `inputs` says that
    x and y are "numpy", "torch", "list" or "pandas", where the code leaves that open. `predictors` fixes the
    number of columns. The verdict is true only if proved. Raises ValueError for a malformed request.
    """
    names = parse_targets(returns if isinstance(returns, str) else ",".join(returns))
    if inputs not in (None, *LIBRARIES):
        raise BadInput(f"inputs must be one of {', '.join(LIBRARIES)}")
    if predictors is not None and not (isinstance(predictors, int) and 1 <= predictors <= MAX_PREDICTORS):
        raise BadInput(f"predictors must be from 1 to {MAX_PREDICTORS}; leave it out to check every number")
    if predictors and not {*VECTORS, "r2"} & set(names):
        raise BadInput("a line has one predictor; a number of them goes with coefficients, params or r2")
    deadline = time.process_time() + SECONDS
    is_formula = isinstance(code, str) and not REFERENCE.fullmatch(code)
    try:
        with Run(deadline):
            function, imported = _function(code)
        libraries = ["numpy"] if is_formula else [inputs] if inputs else libraries_for(function, imported)
        reading = accepted(list(candidates(function, names, predictors)), libraries, deadline)
        reading, verdict = _judged(reading)
    except Stop as stop:
        return stopped(", ".join(names), stop)
    if verdict.status == "unsupported" and reading.problem.predictors == "p" and not is_formula:
        verdict = replace(verdict, reason=f"{verdict.reason}; --predictors P checks one number of columns")
    return verdict if is_formula else replace(verdict, inputs=str(reading))


def _function(code: str | Callable[..., Any]) -> tuple[Any, set[str]]:
    """The function as the interpreter holds it, and the modules that its file imports."""
    if not isinstance(code, str):
        importer = Importer()
        return resolved(importer.function(code)), importer.modules
    if reference := REFERENCE.fullmatch(code):
        tree, name = source.read_file(Path(reference[1])), reference[2]
    elif re.fullmatch(r".+\.py:?|.+\.ipynb(:\w*)?", code):
        raise BadInput("name a function in a Python file, as in file.py:function")
    else:
        tree, name = formula.as_module(code), "formula"
    scope = source.load(tree)
    defined = dict(scope.names)
    source.forget_unused(scope, tree)
    first, _, method = name.partition(".")
    if first not in defined:
        functions = ", ".join(name for name, value in defined.items() if isinstance(value, Function))
        raise BadInput(f"the file does not define {first}; its functions are: {functions[:300] or 'none'}")
    function = resolved(defined[first])
    if method:
        owner = function
        if not isinstance(owner, Class) or method not in owner.attributes:
            raise BadInput(f"the file defines no method {name}")
        function = attribute(
            call(owner, [], {}) if isinstance(owner.attributes[method], Function) else owner, method
        )
    return function, {module for node in ast.walk(tree) for module in imports_of(node)}


def _judged(reading: Reading) -> tuple[Reading, Verdict]:
    for rival in rivals(reading):
        fits = rival != reading and probe(rival, time.process_time() + SECONDS) == rival
        if fits and (verdict := judge(rival, rival.problem)):
            return rival, verdict
    return reading, judge(reading, reading.problem)
