"""Fits with more columns than the small exact solvers take."""

import numpy as np
import pytest

import numeric
from numeric.testing import make_dataset
from tests.numeric.agreement import assert_exact

pytestmark = pytest.mark.filterwarnings("ignore::numeric.AliasedWarning")


def wide(kind):
    random = np.random.default_rng(3)
    x, y = make_dataset(60, 26, dtype="float32", seed=3)
    if kind == "combination":
        x[:, 9] = np.float32(0.3) * x[:, 2] + np.float32(0.7) * x[:, 5]
    elif kind == "dummies":
        x = np.column_stack(
            (np.eye(4, dtype=int)[random.integers(0, 4, 60)], random.integers(-9, 9, (60, 22)))
        )
    elif kind == "thirds":  # aliased, with a coefficient that no float holds
        x = random.integers(-9, 9, (60, 26))
        x[:, 3] = 3 * x[:, 20]
    elif kind == "offset":
        x = x + 1.7e9 * (np.arange(26) % 5 == 0)
    elif kind == "collinear":
        x = x[:, :1] + 1e-9 * x.astype(float)
    elif kind == "tiny":
        x = x.astype(float) * 2.0**-700
    elif kind == "short":
        x, y = x[:15], y[:15]
    return x, 2 * x[:, 4] if kind == "perfect" else y


KINDS = ["plain", "combination", "dummies", "thirds", "offset", "collinear", "tiny", "short", "perfect"]


@pytest.mark.parametrize("kind", KINDS)
def test_from_rows_and_from_exact_moments(kind):
    x, y = wide(kind)
    exact = assert_exact(numeric.fit(x, y), x, y)
    np.testing.assert_array_equal(numeric.fit(x, y, statistics=False).params, exact.params)
    fit = numeric.Accumulator().update(x, y).fit()
    np.testing.assert_array_equal(fit.params, exact.params)
    np.testing.assert_allclose(fit.stderr, exact.stderr, rtol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_ordinary_wide_data_needs_no_rational_solve(kind, monkeypatch):
    monkeypatch.setattr("numeric.solve.exact.reference.solve_rationally", None)
    x, y = wide(kind)
    assert numeric.fit(x, y).n == len(y)


@pytest.mark.parametrize("limbs", range(2, 9))
def test_long_numbers_that_are_too_short_are_noticed(monkeypatch, limbs):
    monkeypatch.setattr("numeric.solve.long.solver.LIMBS", (limbs,))
    x, y = wide("collinear")
    assert_exact(numeric.fit(x, y), x, y)


def test_a_known_answer_with_hundreds_of_predictors():
    random = np.random.default_rng(4)
    half, slopes = random.integers(-50, 50, (400, 300)), random.integers(1, 99, 300) / 8
    noise = random.integers(-9, 9, 400)  # added to one copy of each row and taken from the other
    x, y = np.vstack((half, half)), np.concatenate((half @ slopes + noise, half @ slopes - noise)) + 3
    fit = numeric.fit(x, y)
    np.testing.assert_array_equal(fit.params, [3, *slopes])
    assert fit.rss == pytest.approx(2 * noise @ noise, rel=1e-10)


@pytest.mark.parametrize("ridge", [0.5, 1e-9])
def test_ridge_with_more_columns_than_rows(ridge, monkeypatch):
    monkeypatch.setattr("numeric.solve.exact.reference.solve_rationally", None)
    x, y = wide("short")
    x[:, 7] = 0
    assert_exact(numeric.fit(x, y, ridge=ridge), x, y, ridge=ridge)


def test_highest_degree():
    x, y = make_dataset(40, 1, dtype="float32", offset=3.0, seed=5)
    exact = assert_exact(fit := numeric.fit(x, y, degree=20), x, y, degree=20)
    np.testing.assert_allclose(fit.predict(x), exact.predict(x), rtol=1e-13)
