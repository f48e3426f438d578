"""The score: how many leading decimal digits of an answer are right."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from numeric.audit.calls import VECTORS, CallFailed, Convention, Solver, call, parse_returns
from numeric.audit.cases import unlucky_dataset
from numeric.testing import Dataset

FULL_MARKS = 16.0
_NEARLY_FULL = 15.9


def to_tenths(digits: float) -> float:
    """Rounded down, so that a score just below the bar does not print as the bar."""
    return float(np.floor(digits * 10) / 10)


class Score(NamedTuple):
    """`digits` is NaN where the data has no well-defined answer, and 0 where the call failed."""

    digits: float
    got: np.ndarray | None = None
    expected: np.ndarray | None = None
    failure: str | None = None


def score(solver: Solver, convention: Convention, data: Dataset, expected: np.ndarray | None) -> Score:
    if expected is None:
        return Score(math.nan)
    try:
        got = solver(convention, data)
    except CallFailed as failure:
        return Score(0.0, None, expected, str(failure))
    if not np.isfinite(got).all():
        return Score(0.0, got, expected, "returned NaN or infinity")
    if (got == expected).all():
        return Score(FULL_MARKS, got, expected)
    with np.errstate(all="ignore"):
        worst = np.max(np.abs(got - expected) / np.where(expected == 0, 1, np.abs(expected)))
        return Score(max(0.0, min(float(-np.log10(worst)), _NEARLY_FULL)), got, expected)


def correct_digits(
    function: Callable[..., Any], data: Dataset, returns: str = "params", *, library: str = "numpy"
) -> float:
    """The correct digits of the worst of `function(x, y)`'s results, where x is (n, p) or, for a slope, (n,).

    16 means that every result is correctly rounded, 0 includes an exception, and NaN means that the
    columns are dependent to within their rounding.
    """
    names = parse_returns(returns)
    convention = Convention(names, library, data.x.shape[1] if names[0] in VECTORS else None)
    return score(partial(call, function), convention, data, convention.expected(data)).digits


def accuracy_grid(
    function: Callable[..., Any],
    offsets: Sequence[float],
    conditions: Sequence[float],
    returns: str = "params",
    *,
    library: str = "numpy",
    seeds: int = 3,
    **controls: Any,
) -> np.ndarray:
    """Correct digits by offset (rows) and condition number (columns): the median over `seeds` datasets.

    `controls` go to `make_dataset`. There are two predictors by default, or one for a slope.
    """
    controls.setdefault("predictors", 2 if returns in VECTORS else 1)

    def digits(offset: float, condition: float) -> float:
        drawn = (
            unlucky_dataset(offset=offset, condition=condition, seed=k, **controls) for k in range(seeds)
        )
        return float(np.median([correct_digits(function, data, returns, library=library) for data in drawn]))

    return np.array([[digits(offset, condition) for condition in conditions] for offset in offsets])
