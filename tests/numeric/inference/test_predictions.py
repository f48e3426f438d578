"""The errors of predictions, leverages and tests against exact arithmetic, where floats would cancel."""

import sys
import tracemalloc

import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import numeric
from numeric import testing
from tests.numeric.inference.oracle import exact_stderr
from tests.numeric.inference.test_errors import KINDS, assert_close, options_for

pytestmark = pytest.mark.filterwarnings("ignore::numeric.AliasedWarning", "ignore:Clustering in two ways")


def check(x, y, cov_type="nonrobust", **options):
    expected = exact_stderr(x, y, cov_type, at=x, **options)
    assert_close((fit := numeric.fit(x, y, cov_type=cov_type, **options)).predict_stderr(x), expected)
    return fit, expected


@given(testing.datasets(), st.booleans())
def test_offset_and_nearly_collinear_data(dataset, intercept):
    check(*dataset, intercept=intercept)


@pytest.mark.parametrize("cov_type", ["nonrobust", "HC1"])
@pytest.mark.parametrize(("predictors", "condition"), [(3, 1e7), (3, 1e14), (26, 1e13)])
def test_each_solver_keeps_the_digits(predictors, condition, cov_type):
    x, y = testing.make_dataset(32, predictors, condition=condition)
    fit, _ = check(x, y, cov_type)
    assert fit.rank == predictors + 1
    assert_close(fit.leverage(x).sum(), fit.rank)


@pytest.mark.parametrize("condition", [1e7, 1e14])
def test_batches_groups_and_windows(condition):
    x, y = testing.make_dataset(80, 2, condition=condition)
    members = x.reshape(10, 8, 2), y.reshape(10, 8)
    expected = np.array([exact_stderr(*own, "nonrobust", at=own[0]) for own in zip(*members, strict=True)])
    assert_close(numeric.fit(*members).predict_stderr(members[0]), expected)
    assert_close(numeric.grouped(x, y, np.arange(80) // 8).predict_stderr(x), expected.ravel())
    assert_close(numeric.rolling(x, y, 8).predict_stderr(x)[7::8], expected[:, -1])


@pytest.mark.parametrize(("x_scale", "y_scale"), [(1, 1e-170), (1, 1e170), (1e-300, 1), (1e300, 1)])
def test_squares_that_are_out_of_range(x_scale, y_scale):
    x, y = testing.make_dataset(12, 2, offset=10.0)
    check(x * x_scale, y * y_scale)


def test_terms_that_cancel_more_than_pairs_hold():
    y = np.random.default_rng(0).standard_normal(30)
    check(np.append(np.arange(24.0), 1e6 + np.arange(6)), y, degree=10)
    for predictors in (4, 25):  # each column is nearly a large multiple of the earlier ones' residual
        x = np.eye(30, predictors, dtype=int) + 3 ** (100 // predictors) * np.eye(30, predictors, 1, int)
        _, expected = check(x, y)
        assert_close(numeric.fit(np.array([x] * 8), y).predict_stderr(x)[0], expected)


@pytest.mark.parametrize("kind", KINDS)
def test_groups_whose_variances_are_far_apart(kind):
    random, group = np.random.default_rng(0), np.arange(30) % 3
    x, y = group[:, None] == [1, 2, 2], random.standard_normal(30) * np.where(group == 1, 1e5, 1)
    options = options_for(kind, 30)
    _, expected = check(x, y, **options)
    assert_close(numeric.fit(da.from_array(x, (7, -1)), y, **options).predict_stderr(x), expected)


@pytest.mark.parametrize("outlier", [1e4, 1e8])
def test_a_far_outlier_under_hc3(outlier):
    x, y = testing.make_dataset(20, 2)
    x[0] = outlier
    fit, expected = numeric.fit(x, y, cov_type="HC3"), exact_stderr(x, y, "HC3", at=x)
    np.testing.assert_allclose(fit.predict_stderr(x), expected, rtol=1e-10 + 1e-15 * outlier)
    for name, t in zip(fit.names, fit.params / exact_stderr(x, y, "HC3"), strict=True):
        assert fit.test(name).f == pytest.approx(t * t, rel=1e-7)
    assert fit.f == pytest.approx(fit.test("x0, x1").f, rel=1e-7)


@pytest.mark.parametrize("condition", [1, 1e9])
def test_rows_in_chunks_give_the_same_values_and_show_progress(condition, monkeypatch, capsys):
    x, y = testing.make_dataset(40, 2, condition=condition)
    keys = np.where(np.arange(40) == 7, np.nan, np.arange(40) % 3)
    fits = [
        numeric.fit(x, y, cov_type="HC1"),
        numeric.fit(x, np.array([y, y * y])),
        numeric.fit(x * 1e-300, y),  # its curve is kept in rationals
        numeric.grouped(x, np.array([y, y * y]), keys, missing="drop"),
    ]

    def evaluated():
        for fit in fits:
            yield from (fit.predict(x), fit.predict_interval(x), fit.leverage(x), fit.loo_residuals(x, y))

    whole = list(evaluated())
    for name in ("per_row.CHUNK_VALUES", "per_row.FEWEST_ROWS", "prediction.TASK_VALUES"):
        monkeypatch.setattr(f"numeric.results.{name}", 13)
    monkeypatch.setattr("numeric.results.prediction.EXACT_VALUES", 13)
    for found, expected in zip(evaluated(), whole, strict=True):
        assert_close(found, expected)
    monkeypatch.setattr("numeric.core.progress.PATIENCE", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    for use in (fits[0].predict, fits[0].leverage):
        use(x)
        assert "Evaluating rows" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore::numeric.AliasedWarning")
@pytest.mark.parametrize("degree", [1, 3])
def test_each_row_gets_what_its_own_group_predicts(degree):
    random, groups = np.random.default_rng(0), np.arange(1101) % 3
    x, y = 1e6 * groups[:, None] + random.random((1101, 2 if degree == 1 else 1)), random.random((2, 1101))
    x[groups == 1, -1] = 1.0  # it is aliased there, so a gap in it does no harm
    new = x.copy()
    new[:6, -1] = np.nan
    found = numeric.grouped(x, y, groups, degree=degree).predict(new)
    for own in groups == np.arange(3)[:, None]:
        np.testing.assert_array_equal(
            found[:, own], numeric.fit(x[own], y[:, own], degree=degree).predict(new[own])
        )


def test_a_far_row_without_weight_has_no_leverage():
    x, weights = [1, 2, 4, 1e200], [1, 1, 1, 0]
    assert numeric.fit(x, [1, 3, 2, 5], weights=weights).leverage(x, weights)[-1] == 0


def test_leverages_need_less_memory_than_the_rows():
    x = np.random.default_rng(0).standard_normal((100_000, 20))
    fit = numeric.fit(x[:, 1:], x[:, 0])
    tracemalloc.start()
    fit.leverage(x[:, 1:])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes / 2
