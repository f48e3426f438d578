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


def longley(shared):
    table = np.loadtxt(next((shared / "nist").glob("Longley*")), skiprows=60)
    return table[:, 1:], table[:, 0]
