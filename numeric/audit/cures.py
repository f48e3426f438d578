"""Which of the package's own forms would do better where a solver fails. Each is run, not assumed."""

import warnings
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

import numeric
from numeric.audit.calls import CallFailed, Convention
from numeric.audit.digits import score
from numeric.audit.search import Failure
from numeric.generated import FORMS
from numeric.testing import Dataset


class Cure(NamedTuple):
    """How many of the failures a form gets right, and its fewest digits on them. None is the default fit."""

    form: str | None
    cured: int
    digits: float


def try_forms(convention: Convention, failures: list[Failure], needed: Mapping[str, float]) -> list[Cure]:
    """The forms that cure any failure, the best first."""
    is_line = (convention.predictors or 1) * convention.degree == 1
    cures = []
    for form in (None, *(name for name, entry in FORMS.items() if is_line or entry.takes != "line")):
        solver = partial(_solve, form)
        digits = [score(solver, convention, data, found.expected).digits for data, found in failures]
        bars = [needed[data.x.dtype.name] for data, _ in failures]
        if cured := int(np.greater_equal(digits, bars).sum()):
            cures.append(Cure(form, cured, min(digits)))
    return sorted(cures, key=lambda cure: (cure.cured, cure.digits), reverse=True)


def _solve(form: str | None, convention: Convention, data: Dataset) -> np.ndarray:
    try:
        with warnings.catch_warnings(action="ignore"):
            fit = numeric.fit(*data, degree=convention.degree, form=form)
    except ValueError as error:
        raise CallFailed(str(error)) from None
    return convention.select(fit.params, fit.r2, lambda: np.copysign(np.sqrt(abs(fit.r2)), fit.params[1]))
