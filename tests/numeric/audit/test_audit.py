import math

import numpy as np
import pytest

import numeric
from numeric.audit import AuditError, accuracy_grid, audit, correct_digits
from numeric.audit.figure import plot_report
from numeric.testing import exact_fit, make_dataset


def raw_sums(x, y):
    spread = x @ x - x.mean() * x.sum()
    return (x @ y - y.mean() * x.sum()) / spread, (y.mean() * (x @ x) - x.mean() * (x @ y)) / spread


def inverse(x, y):
    return (x.T @ x).inverse() @ x.T @ y


def digits(report):
    return {(result.case.label, result.dtype): result.score.digits for result in report.results}


def test_raw_sums_fail_on_timestamps_and_centring_cures_them():
    report = audit(raw_sums, "slope,intercept", dtypes=["float64"])
    assert digits(report)["benign data", "float64"] > 14
    assert digits(report)["Unix timestamps", "float64"] < 2
    x, y = report.smallest.data
    assert len(y) == 3
    assert abs(raw_sums(x[:, 0], y)[0] / exact_fit(x, y).params[1] - 1) > 1e-8
    cured = {cure.form: cure.cured for cure in report.cures}
    assert cured[None] == len(report.failures) >= cured["covariance"] > cured.get("normal", 0)
    assert 'form="covariance"' in str(report)
    assert len(plot_report(report).axes) == 4


def test_the_float32_inverse_fails_on_a_shifted_quadratic():
    report = audit(inverse, "coefficients", dtypes=["float32"], min_digits=3)
    assert report.convention.library == "torch"
    assert digits(report)["benign data", "float32"] > 5
    assert digits(report)["shifted quadratic", "float32"] < 1
    assert not report.passed


def test_our_own_fit_gets_full_marks():
    report = audit(numeric.fit, "params", min_digits=16)
    assert (report.worst, report.smallest, report.passed) == (16, None, True)
    assert "Full marks" in str(report)


def test_results_in_the_wrong_order_are_not_blamed_on_rounding():
    report = audit(raw_sums, "intercept,slope", dtypes=["float32"])
    assert not report.passed
    assert "rounding is not the cause" in str(report)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x, y: 1 / 0, r"raised ZeroDivisionError at line \d+"),
        (lambda x, y: y, "returned 50 numbers instead of 2"),
        (lambda x, y: None, "returned None"),
        (lambda x, y: ("1", "2"), "returned str"),
    ],
)
def test_a_broken_function_is_described(function, message):
    with pytest.raises(AuditError, match=message):
        audit(function, "slope,intercept")


def test_digits_count_the_worst_result():
    data = make_dataset(predictors=2)
    assert correct_digits(lambda x, y: exact_fit(x, y).params * [1, 1 + 1e-5, 1], data) == pytest.approx(5)
    assert correct_digits(lambda x, y: [np.nan] * 3, data) == 0
    assert math.isnan(correct_digits(numeric.fit, make_dataset(dtype="float32", offset=1e12)))


def test_r_has_the_sign_of_the_slope():
    y = make_dataset().y
    for sign in (1, -1):
        data = make_dataset()._replace(y=sign * y)
        assert correct_digits(lambda x, y: np.corrcoef(x, y)[0, 1], data, "r") > 14


def test_a_function_cannot_spoil_the_data():
    data = make_dataset()
    correct_digits(lambda x, y: x.fill(0), data)
    assert data.x.any()


def test_the_normal_equations_lose_two_digits_for_each_of_the_condition_number():
    grid = accuracy_grid(lambda x, y: np.linalg.solve(x.T @ x, x.T @ y), [0], [1e2, 1e6], "coefficients")
    assert grid.shape == (1, 2)
    assert 6 < grid[0, 0] - grid[0, 1] < 10
