"""An audit from start to finish: find out how to call the function, score it, search, and try the cures."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from numeric.audit.calls import VECTORS, AuditError, CallFailed, Convention, Solver, call, parse_returns
from numeric.audit.cases import Case, benign, cases
from numeric.audit.cures import try_forms
from numeric.audit.digits import score
from numeric.audit.report import Report, Result
from numeric.audit.search import smallest_failure

DTYPES = ("float64", "float32")
LIBRARIES = ("numpy", "torch")
MAX_PREDICTORS = 20


def audit(
    function: Callable[..., Any], returns: str, *, library: str | None = None, **options: Any
) -> Report:
    """Audit `function(x, y)` in this process. `returns` and the options are those of `numeric audit`."""
    name = getattr(function, "__name__", repr(function))
    libraries = [library] if library else LIBRARIES
    return audit_solver(partial(call, function), name, parse_returns(returns), libraries, **options)


def audit_solver(
    solver: Solver,
    name: str,
    returns: tuple[str, ...],
    libraries: Sequence[str],
    *,
    dtypes: Sequence[str] = DTYPES,
    predictors: int | None = None,
    degree: int = 1,
    min_digits: float | None = None,
) -> Report:
    candidates = [
        Convention(returns, library, shape, degree)
        for shape in _shapes(returns, predictors, degree)
        for library in libraries
    ]
    convention = _working_convention(solver, candidates, dtypes)
    # Without a gate, an answer fails when it has lost more than half of the digits of its input.
    needed = {dtype: np.finfo(dtype).precision / 2 if min_digits is None else min_digits for dtype in dtypes}
    results = [_result(solver, convention, case) for dtype in dtypes for case in cases(convention, dtype)]
    report = Report(name, convention, needed, min_digits is not None, results)
    report.smallest = smallest_failure(solver, convention, needed)
    if not report.is_wrong:
        report.cures = try_forms(convention, report.failures, needed)
    return report


def _shapes(returns: tuple[str, ...], predictors: int | None, degree: int) -> list[int | None]:
    """The numbers of columns to try for x. None is a vector."""
    if max(predictors or 1, degree) > MAX_PREDICTORS:
        raise ValueError(f"an audit takes at most {MAX_PREDICTORS} predictors or powers")
    if degree > 1 and (returns != ("params",) or (predictors or 1) > 1):
        raise ValueError("--degree is for a function of one predictor that returns params")
    if (predictors or 1) > 1 and returns[0] not in VECTORS and set(returns) != {"r2"}:
        raise ValueError("several predictors have no single slope: use --is params or --is coefficients")
    if returns == ("coefficients",) or (predictors or 1) > 1:
        return [predictors or 2]
    return [2, None, 1] if returns == ("params",) and degree == 1 and not predictors else [None, 1]


def _working_convention(solver: Solver, candidates: list[Convention], dtypes: Sequence[str]) -> Convention:
    attempts: dict[str, Convention] = {}
    for convention in candidates:
        for dtype in dtypes:
            try:
                solver(convention, benign(convention, dtype).data)
            except CallFailed as failure:
                attempts.setdefault(str(failure), convention)
            else:
                return convention
    tried = "".join(f"\n  Given {convention}, it {failure}" for failure, convention in attempts.items())
    raise AuditError(
        f"the function does not work on benign data. It is called as function(x, y).{tried}\n"
        "If it is right, say what it takes and returns with --is, --predictors or --degree"
    )


def _result(solver: Solver, convention: Convention, case: Case) -> Result:
    try:
        return Result(case, score(solver, convention, case.data, convention.expected(case.data)))
    except AuditError as error:
        raise AuditError(f"in the case '{case.label}', {error}") from None
