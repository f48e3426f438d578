import math
from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from numeric.testing import awkward_datasets, datasets, exact_fit, rounded, stored_values, weights
from numeric.testing.rationals import rounded_sqrt
from tests.numeric.cases import CASES


def floats(values):
    return np.array(values, dtype=float)


def test_reference_cases():
    for case in CASES:
        expected = case["expected"]
        if "window" in case or "error" in expected:
            continue
        x, y = np.array(case["x"], dtype=case["dtype"]), floats(case["y"])
        fit = exact_fit(x, y, weights=case.get("weights"), **case["options"])
        np.testing.assert_array_equal(
            fit.params, floats(expected["coef"] or expected["coef_drop_later_columns"])
        )
        np.testing.assert_array_equal([fit.rss, fit.r2], floats([expected["rss"], expected["r2"]]))
        assert (fit.n, fit.rank) == (expected["n_used"], expected["rank"])
        if expected["stderr"]:
            np.testing.assert_allclose(fit.stderr, expected["stderr"], rtol=3e-16)
        if "coef_min_norm" in expected:
            assert fit.min_norm.tolist() == expected["coef_min_norm"]
            assert fit.predict(x).tolist() == expected["fitted"]


def test_a_line_worked_by_hand():
    fit = exact_fit([0, 1, 2], [0.5, 0.5, 2.0])
    assert fit.exact_params == [Fraction(1, 4), Fraction(3, 4)]
    assert (fit.exact_rss, fit.exact_r2) == (Fraction(3, 8), Fraction(3, 4))
    assert fit.exact_cov == [[Fraction(5, 16), Fraction(-3, 16)], [Fraction(-3, 16), Fraction(3, 16)]]


@given(datasets() | awkward_datasets(), st.booleans(), st.sampled_from([0.0, 0.3]), st.data())
def test_the_gradient_of_the_objective_is_zero(data, intercept, ridge, more):
    w = more.draw(weights(len(data.y)))
    fit = exact_fit(*data, intercept=intercept, weights=w, ridge=ridge)
    residuals = np.array(fit.exact_residuals(*data))
    weighted = residuals * stored_values(w)
    columns = [[1] * len(w)] * intercept + [stored_values(column) for column in data.x.T]
    assert fit.exact_rss == weighted @ residuals
    for j, (column, value) in enumerate(zip(columns, fit.exact_params, strict=True)):
        if value is not None:
            assert weighted @ column == (Fraction(ridge) * value if j >= intercept else 0)


def test_aliasing_allows_for_the_rounding_of_the_data():
    a, b, y = np.random.default_rng(0).standard_normal((3, 30))
    blend = np.column_stack([a, b, 0.3 * a + 0.7 * b])
    assert exact_fit(blend, y).aliased.tolist() == [False, False, False, True]
    assert not exact_fit(blend, y, ridge=1e-300).aliased.any()
    years = torch.arange(1990, 2020)
    assert exact_fit(years.float(), y, degree=3).rank == 4
    assert exact_fit(years.bfloat16(), y).aliased.tolist() == [False, True]


def test_values_are_taken_as_stored():
    assert stored_values(np.array([2**62 + 1])) == [2**62 + 1]
    assert stored_values(torch.tensor([0.1], dtype=torch.bfloat16)) == [Fraction(205, 2048)]
    assert stored_values(np.array(["1970-02"], dtype="M8[M]")) == [31 * 86400]
    assert stored_values(np.array([1], dtype="M8[ns]")) == [Fraction(1, 10**9)]


def test_rounding_at_the_edges():
    assert rounded(Fraction(-(10**400))) == -math.inf
    assert rounded(1 + Fraction(1, 2**53)) == 1
    for value in (0.0, 2.0, 5e-324, 1e308, 0.1):
        assert rounded_sqrt(Fraction(value)) == math.sqrt(value)


@pytest.mark.parametrize("x", [[1, math.nan, 3], [1, math.inf, 3], [1, 2]])
def test_bad_data_is_refused(x):
    with pytest.raises(ValueError, match="row"):
        exact_fit(x, [1, 2, 4])
