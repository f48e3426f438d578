"""Regression data of a chosen difficulty."""

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike


class Dataset(NamedTuple):
    """`x` is (n, p), with no column of ones, and `y` is (n,)."""

    x: np.ndarray
    y: np.ndarray


def make_dataset(
    rows: int = 50,
    predictors: int = 1,
    *,
    dtype: DTypeLike = "float64",
    offset: float = 0.0,
    scale: float = 1.0,
    condition: float = 1.0,
    residual: float = 0.1,
    seed: int = 0,
) -> Dataset:
    """Draw a dataset in float64 and round it to `dtype`. With an integer dtype, `y` stays float64.

    The columns of `x` have a spread of about `scale`, and their mean is `offset` spreads from zero. Once
    centred they have the condition number `condition`. `residual` is the size of the noise in `y`
    relative to its signal. The signal is linear in `x`, with slopes between 1 and 2 in size.
    """
    random = np.random.default_rng(seed)
    spread = random.standard_normal((rows, predictors))
    if rows > predictors:
        left = np.linalg.qr(spread - spread.mean(axis=0)).Q
        right = np.linalg.qr(random.standard_normal((predictors, predictors))).Q
        singular = np.geomspace(1, 1 / condition, predictors)
        spread = (left * singular) @ right * np.sqrt(rows / np.mean(singular**2))
    params = random.uniform(1, 2, predictors + 1) * random.choice([-1, 1], predictors + 1)
    x = scale * (offset + spread)
    y = scale * (params[0] + spread @ params[1:] + residual * random.standard_normal(rows))
    integers = np.dtype(dtype).kind in "iu"
    with np.errstate(over="ignore"):
        return Dataset(x.round().astype(dtype), y) if integers else Dataset(x.astype(dtype), y.astype(dtype))
