"""Look for the smallest dataset on which a solver fails. Hypothesis searches and shrinks."""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from hypothesis import HealthCheck, Phase, find, settings
from hypothesis import strategies as st
from hypothesis.errors import HypothesisException

from numeric.audit.calls import Convention, Solver
from numeric.audit.digits import Score, score
from numeric.testing import Dataset, exact_fit, powers_of_ten

_SECONDS = 10
_SETTINGS = settings(
    max_examples=150,
    database=None,
    derandomize=True,
    deadline=None,
    phases=[Phase.generate, Phase.shrink],
    suppress_health_check=list(HealthCheck),
)


class Failure(NamedTuple):
    data: Dataset
    score: Score


class _OutOfTime(BaseException):
    """Not an Exception, so that Hypothesis lets it through."""


def smallest_failure(solver: Solver, convention: Convention, needed: Mapping[str, float]) -> Failure | None:
    """`needed` gives the digits below which an answer fails, for each dtype to try."""
    stop = time.monotonic() + _SECONDS
    failures: list[Failure] = []

    def fails(data: Dataset) -> bool:
        if time.monotonic() > stop:
            raise _OutOfTime
        if not _is_fair(data, convention.degree):
            return False
        result = score(solver, convention, data, convention.expected(data))
        if result.digits < needed[data.x.dtype.name]:
            failures.append(Failure(data, result))
            return True
        return False

    # Removing a row changes every rounding, so shrinking seldom reaches the fewest rows: they go first.
    for spare_rows in (0, 10):
        # Hypothesis also raises when it finds nothing, and when the solver's answers vary between calls.
        with suppress(HypothesisException, _OutOfTime):
            find(_readable_datasets(convention, list(needed), spare_rows), fails, settings=_SETTINGS)
        if failures:
            return failures[-1]
    return None


def _is_fair(data: Dataset, degree: int) -> bool:
    """A parameter that happens to be nearly zero has few right digits in any solver."""
    exact = exact_fit(*data, degree=degree)
    return bool((np.abs(exact.params) > exact.stderr / 10).all())


@st.composite
def _readable_datasets(
    draw: st.DrawFn, convention: Convention, dtypes: list[str], spare_rows: int
) -> Dataset:
    """A few rows of single digits, shifted, mixed or scaled by powers of ten: data that a person can read."""
    dtype, predictors = draw(st.sampled_from(dtypes)), convention.predictors or 1
    reach = np.finfo(dtype).precision * 4 // 5 + 1
    offset = draw(st.just(0.0) | powers_of_ten(1, reach))
    mixing = draw(st.just(0.0) | powers_of_ten(1, reach)) if predictors > 1 else 0.0
    scale = draw(st.just(1.0) | powers_of_ten(-12, 12))
    fewest = predictors * convention.degree + 2
    row = st.tuples(*[st.integers(0, 9)] * (predictors + 1))
    table = np.array(draw(st.lists(row, min_size=fewest, max_size=fewest + spare_rows)), dtype=np.float64)
    x, y = table[:, :-1], table[:, -1]
    if mixing:
        x[:, 1:] += mixing * x[:, :1]
    return Dataset((scale * (offset + x)).astype(dtype), y.astype(dtype))
