"""The datasets of an audit. Each is benign but for one thing."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from numeric.audit.calls import Convention
from numeric.testing import Dataset, make_dataset

_ROWS = 50
_AXES = {
    "offset": ("offset", (1e2, 1e4, 1e6, 1e8, 1e12)),
    "collinearity": ("condition", (1e2, 1e4, 1e6, 1e8, 1e12)),
    "scale": ("scale", (1e-12, 1e-6, 1e6, 1e12)),
}


class Case(NamedTuple):
    axis: str
    level: float | None
    label: str
    data: Dataset


def unlucky_dataset(scale: float = 1.0, **controls: Any) -> Dataset:
    """`make_dataset` with a mean and a variance that are not round: rounding can hit round ones by luck."""
    return make_dataset(scale=scale * math.e / 3, **controls)


def benign(convention: Convention, dtype: str) -> Case:
    return Case("benign", None, "benign data", make_dataset(_ROWS, convention.predictors or 1, dtype=dtype))


def cases(convention: Convention, dtype: str) -> Iterator[Case]:
    predictors = convention.predictors or 1
    yield benign(convention, dtype)
    for axis, (control, levels) in _AXES.items():
        for level in levels if predictors > 1 or control != "condition" else ():
            data = unlucky_dataset(rows=_ROWS, predictors=predictors, dtype=dtype, **{control: level})
            yield Case(axis, level, f"{control} 1e{round(np.log10(level))}", data)
    for rows in (predictors * convention.degree + 2, 1000, 100_000):
        yield Case("size", rows, f"{rows:,} rows", make_dataset(rows, predictors, dtype=dtype, offset=3.0))
    steps = np.arange(_ROWS, dtype=np.float64)
    yield _everyday("Unix timestamps", [1.76e9 + steps], predictors, dtype)
    years = "shifted quadratic" if convention.degree == 2 else "calendar years"
    yield _everyday(years, [1975 + steps], predictors, dtype)
    if predictors > 1:
        yield _everyday("shifted quadratic", [1975 + steps, (1975 + steps) ** 2], predictors, dtype)


def _everyday(label: str, columns: list[np.ndarray], predictors: int, dtype: str) -> Case:
    """These columns, then benign ones, with a response that curves along the rows."""
    x, y = make_dataset(_ROWS, predictors)
    x[:, : len(columns)] = np.column_stack(columns)
    curve = 20 + 30 * np.linspace(0, 1, _ROWS) ** 2
    return Case("everyday", None, label, Dataset(x.astype(dtype), (curve + y).astype(dtype)))
