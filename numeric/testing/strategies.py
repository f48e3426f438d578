"""Hypothesis strategies for regression data. Every argument takes a fixed value or a strategy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from numeric.testing.data import Dataset, make_dataset

_FLOAT_DTYPES = st.sampled_from(["float64", "float32"])
_PREDICTORS = st.integers(1, 4)
_AWKWARD_ROWS = st.integers(1, 16)
_SEEDS = st.integers(0, 2**32 - 1)


def powers_of_ten(low: int, high: int) -> SearchStrategy[float]:
    """10^low to 10^high, shrinking towards 1."""
    return st.integers(low, high).map(lambda exponent: 10.0**exponent)


@st.composite
def datasets(
    draw: DrawFn,
    *,
    rows: Any = None,
    predictors: Any = _PREDICTORS,
    dtype: Any = _FLOAT_DTYPES,
    offset: Any = None,
    scale: Any = None,
    condition: Any = None,
    residual: Any = None,
) -> Dataset:
    """Finite data from `make_dataset`, from benign to nearly collinear.

    By default there are 2 to 40 more rows than predictors, and the offset, scale and condition number
    range as far as the dtype can hold.
    """
    dtype, predictors = np.dtype(_value(draw, dtype)), _value(draw, predictors)
    if dtype.kind == "f":
        digits, reach = np.finfo(dtype).precision, int(np.log10(np.finfo(dtype).max)) // 4
        scales = powers_of_ten(-reach, reach)
    else:
        digits = len(str(np.iinfo(dtype).max)) * 2 // 3
        scales = powers_of_ten(1, max(1, digits // 2 - 1))
    data = make_dataset(
        _value(draw, rows, st.integers(predictors + 2, predictors + 40)),
        predictors,
        dtype=dtype,
        offset=_value(draw, offset, st.just(0.0) | powers_of_ten(0, digits - 2)),
        scale=_value(draw, scale, scales),
        condition=_value(draw, condition, powers_of_ten(0, digits - 1)),
        residual=_value(draw, residual, powers_of_ten(-digits, 2) | st.just(0.0)),
        seed=draw(_SEEDS),
    )
    assume(np.isfinite(data.x).all() and np.isfinite(data.y).all())
    return data


@st.composite
def awkward_datasets(
    draw: DrawFn, *, rows: Any = _AWKWARD_ROWS, predictors: Any = _PREDICTORS, dtype: Any = _FLOAT_DTYPES
) -> Dataset:
    """Finite floats that defeat shortcuts, at any rank and with as little as one row.

    Columns are small integers, prices in cents, dummies, constants, timestamps, standardised, subnormal,
    huge or of mixed magnitudes, or combine earlier columns. That gives ties, true zeros and perfect fits.
    """
    dtype, rows = np.dtype(_value(draw, dtype)), _value(draw, rows)
    random = np.random.default_rng(draw(_SEEDS))
    shared_kind = draw(st.none() | st.sampled_from(_KINDS))
    columns: list[np.ndarray] = []
    with np.errstate(all="ignore"):
        for _ in range(_value(draw, predictors) + 1):
            if columns and draw(st.integers(0, 3)) == 3:
                values = sum(draw(_FACTORS) * column for column in columns) + draw(_FACTORS)
            else:
                kind = shared_kind or draw(st.sampled_from(_KINDS))
                values = kind(random, rows, np.finfo(dtype))
            columns.append(np.nan_to_num(np.asarray(values).astype(dtype)))
    return Dataset(np.column_stack(columns[:-1]), columns[-1])


def weights(rows: int) -> SearchStrategy[np.ndarray]:
    """Non-negative float64 weights: zeros, counts, fractions and very uneven ones."""
    weight = st.integers(0, 3).map(float) | st.floats(0.01, 100) | powers_of_ten(-12, 12)
    return st.lists(weight, min_size=rows, max_size=rows).map(np.array)


def _value(draw: DrawFn, given: Any, default: SearchStrategy | None = None) -> Any:
    given = default if given is None else given
    return draw(given) if isinstance(given, SearchStrategy) else given


def _small_integers(random: np.random.Generator, rows: int, info: np.finfo) -> np.ndarray:
    return random.integers(-3, 4, rows)


def _prices(random: np.random.Generator, rows: int, info: np.finfo) -> np.ndarray:
    return (random.integers(100, 30000) + random.integers(-2, 3, rows).cumsum()) / 100


def _positions(random: np.random.Generator, rows: int, info: np.finfo) -> np.ndarray:
    return np.arange(rows)


def _dummies(random: np.random.Generator, rows: int, info: np.finfo) -> np.ndarray:
    return random.integers(0, 2, rows)


def _constant(random: np.random.Generator, rows: int, info: np.finfo) -> np.ndarray:
    return np.full(rows, random.choice([0.0, 1.0, 0.7, -2020.0]))


def _timestamps(random: np.random.Generator, rows: int, info: np.finfo) -> np.ndarray:
    return 1.7 * 10.0 ** (info.precision * 3 // 5) + 60 * np.arange(rows)


def _standardised(random: np.random.Generator, rows: int, info: np.finfo) -> np.ndarray:
    values = random.standard_normal(rows)
    return (values - values.mean()) / (values.std() or 1)


def _neighbours(random: np.random.Generator, rows: int, info: np.finfo) -> np.ndarray:
    """Adjacent floats, whose means and slopes fall on rounding ties."""
    return 1 + random.integers(0, 4, rows) * float(info.eps)


def _subnormal(random: np.random.Generator, rows: int, info: np.finfo) -> np.ndarray:
    return np.ldexp(random.uniform(-1, 1, rows), info.minexp - int(random.integers(0, info.nmant)))


def _tiny(random: np.random.Generator, rows: int, info: np.finfo) -> np.ndarray:
    """Normal numbers whose products underflow."""
    return np.ldexp(random.uniform(-1, 1, rows), info.minexp // 2 + int(random.integers(-4, info.nmant)))


def _huge(random: np.random.Generator, rows: int, info: np.finfo) -> np.ndarray:
    return np.ldexp(random.uniform(-1, 1, rows), info.maxexp // int(random.integers(1, 3)))


def _mixed_magnitudes(random: np.random.Generator, rows: int, info: np.finfo) -> np.ndarray:
    reach = random.choice([info.nmant, info.maxexp])
    return np.ldexp(random.uniform(-1, 1, rows), random.integers(-reach, reach, rows))


_FACTORS = st.sampled_from([0.0, 1.0, 2.0, -1.0, 0.3, 0.7])
_KINDS: list[Callable[[np.random.Generator, int, np.finfo], np.ndarray]] = [
    _small_integers,
    _prices,
    _positions,
    _dummies,
    _constant,
    _timestamps,
    _standardised,
    _neighbours,
    _subnormal,
    _tiny,
    _huge,
    _mixed_magnitudes,
]
