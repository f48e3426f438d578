"""The data on which every target is tried."""

import numpy as np
from hypothesis import strategies as st

from numeric.testing import datasets, powers_of_ten

MODELS = [
    {},
    {"predictors": 3},
    {"predictors": 8},
    {"intercept": False},
    {"predictors": 2, "intercept": False},
]
RAW_SUMS = [
    *({"form": f"summation{kind}"} for kind in ("", "-dot", "-means", "-corrected")),
    {"form": "normal", "predictors": 2},
]


def label(options):
    return "-".join(f"{name}={value}" for name, value in options.items()) or "line"


def size(options):
    return options.get("predictors", 1) * options.get("degree", 1) + options.get("intercept", True)


def data_for(options):
    """Only a default form is given data in extreme units, and only a centred one data far from zero."""
    is_centred = options.get("intercept", True) and not options.get("form")
    return datasets(
        rows=st.integers(size(options) + 2, 30),
        predictors=options.get("predictors", 1),
        dtype="float64",
        offset=st.sampled_from([0, 1e3, 1e9] if is_centred else [0, 1]),
        scale=1 if options.get("form") else powers_of_ten(-30, 30),
        condition=st.sampled_from([1, 30]),
    )


def unix_seconds(rows=200):
    generator = np.random.default_rng(7)
    x = 1.7e9 + np.cumsum(generator.uniform(0.5, 1.5, rows))
    return x, 20 + 0.01 * (x - x[0]) + generator.normal(0, 0.1, rows)


def cubic_in_years():
    x = np.arange(1990.0, 2025.0)
    return x, np.sin(x / 9) + 0.01 * np.random.default_rng(3).normal(size=len(x))


NIST = {
    **dict.fromkeys(["NoInt1", "NoInt2"], {"intercept": False}),  # noqa: RUF024
    **{f"Wampler{k}": {"degree": 5} for k in range(1, 6)},
    "Norris": {},
    "Pontius": {"degree": 2},
    "Longley": {"predictors": 6},
    "Filip": {"degree": 10},
}


def nist(shared, name):
    table = np.loadtxt(shared / "nist" / f"{name}.dat", skiprows=60)
    return table[:, 1:], table[:, 0]


def nearly_collinear(gap=1e-5, rows=200):
    generator = np.random.default_rng(5)
    first = generator.normal(size=rows)
    x = np.column_stack([first, first + gap * generator.normal(size=rows)])
    return x, 1 + x @ [2, 3] + 1e-6 * generator.normal(size=rows)


def quadratic_from_zero():
    """A logger whose clock was not yet set for its first row."""
    x, y = unix_seconds()
    return np.concatenate([[0.0], x]), np.concatenate([[19.0], y])
