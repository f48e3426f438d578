"""The NIST Statistical Reference Datasets for linear least squares."""

import json
import re
from fractions import Fraction

import numpy as np
import pytest

import numeric

DEGREES = {"Norris": 1, "Pontius": 2, "NoInt1": 1, "NoInt2": 1, "Filip": 10, "Longley": 1}
DEGREES |= {f"Wampler{index}": 5 for index in range(1, 6)}


def digits(values, certified):
    """NIST's log relative error, of the worst entry, capped at the 15 digits that are certified."""
    pairs = zip(np.atleast_1d(values), map(Fraction, np.atleast_1d(certified)), strict=True)
    error = max(abs(Fraction(value) - truth) / (abs(truth) or 1) for value, truth in pairs)
    return -np.log10(max(float(error), 1e-15))


@pytest.mark.parametrize("name", DEGREES)
def test_reaches_the_ceiling_of_float64(name, shared):
    text = (shared / "nist" / f"{name}.dat").read_text()
    ceilings = json.loads((shared / "nist" / "ceilings.json").read_text())[name]["a_f64_exact_powers"]
    data = np.loadtxt(text.splitlines()[60:])
    params, stderr = zip(*re.findall(r"^\s+B\d+\s+(\S+)\s+(\S+)", text, re.MULTILINE), strict=True)
    deviation = re.search(r"Residual\s+Standard Deviation\s+(\S+)", text)[1]
    r2 = re.search(r"R-Squared\s+(\S+)", text)[1]

    fit = numeric.fit(data[:, 1:], data[:, 0], degree=DEGREES[name], intercept="NoInt" not in name)
    assert digits(fit.params, params) >= ceilings["coef"] - 0.01  # ceilings are given to two decimals
    assert digits(fit.stderr, stderr) >= ceilings["se"] - 1
    assert digits(np.sqrt(fit.rss / (fit.n - fit.rank)), deviation) >= ceilings["resid_sd"] - 1
    assert digits(fit.r2, r2) >= ceilings["r2"] - 1
