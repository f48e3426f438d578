import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import numeric
from numeric.testing import awkward_datasets, datasets, exact_fit, make_dataset, weights
from tests.numeric.cases import CASES


def rows_of(last, window):
    return np.s_[max(0, last + 1 - window) if window else 0 : last + 1]


@given(awkward_datasets(predictors=st.integers(1, 3)) | datasets(rows=12), st.data())
def test_each_window_equals_fit(assert_member, dataset, data):
    x, y = dataset
    window = data.draw(st.none() | st.integers(1, len(y) + 1))
    options = {
        "intercept": data.draw(st.booleans()),
        "ridge": data.draw(st.sampled_from([0.0, 0.0, 0.5])),
        "degree": data.draw(st.integers(1, 3)) if x.shape[1] == 1 else 1,
        "weights": data.draw(st.none() | weights(len(y))),
        "missing": "drop",
    }
    y = np.where(np.isin(np.arange(len(y)), data.draw(st.lists(st.integers(0, 30), max_size=4))), np.nan, y)
    fit = numeric.rolling(x, y, window, min_rows=1, statistics=data.draw(st.booleans()), **options)
    for last in range(len(y)):
        assert_member(fit, last, x, y, rows_of(last, window), **options)


@pytest.mark.parametrize("window", [3, 127, 128, 129, 513, 1100, None])
@pytest.mark.parametrize("predictors", [1, 4])
def test_windows_across_tiles_and_blocks_equal_fit(window, predictors):
    x, y = make_dataset(2300, predictors, offset=1e6)
    y = np.stack([y, np.where((np.arange(2300) < 1200) | (np.arange(2300) % 7 == 0), np.nan, y), y[::-1]])
    fit = numeric.rolling(x, y, window, min_rows=1, missing="drop")
    for last in {*range(0, 2300, 41), 127, 128, 512, 513, 1099, 1100, 1201, 2199, 2200, 2299}:
        rows = rows_of(last, window)
        expected = numeric.fit(x[rows], y[:, rows], missing="drop")
        np.testing.assert_array_equal(fit.params[:, last], expected.params)
        np.testing.assert_allclose(fit.stderr[:, last], expected.stderr, 2e-10)
        np.testing.assert_array_equal(fit.n[:, last], expected.n)


@pytest.mark.parametrize("dtype", ["M8[ns]", "M8[s]", "int64", "float32"])
def test_times_and_large_integers_are_exact(assert_member, dtype):
    ticks = np.random.default_rng(0).integers(0, 10**4, 60).cumsum()
    x = (ticks + (2**60 if dtype in ("M8[ns]", "int64") else 2**30)).astype(dtype)
    y = make_dataset(60).y
    fit = numeric.rolling(x, y, 9)
    for last in range(8, 60, 5):
        assert_member(fit, last, x, y, rows_of(last, 9))


def test_reference_cases():
    cases = [case for case in CASES if "window" in case]
    assert cases
    for case in cases:
        fit = numeric.rolling(
            np.array(case["x"], case["dtype"]), case["y"], case["window"], **case["options"]
        )
        expected = case["expected"]
        for last, (params, rank) in enumerate(zip(expected["coef"], expected["rank"], strict=True)):
            assert fit.rank[last] == (rank or 0)
            assert fit.params[last].tolist() == params if params else np.isnan(fit.coef[last]).all()
        np.testing.assert_allclose(fit.r2, np.array(expected["r2"], float), 1e-10)


def test_a_spike_that_has_left_changes_no_parameter():
    x, y = make_dataset(40)
    spiked = np.where(np.arange(40)[:, None] == 5, 9.9e8, x)
    np.testing.assert_array_equal(
        numeric.rolling(spiked, y, 5).params[10:], numeric.rolling(x, y, 5).params[10:]
    )


def test_a_flat_stretch_gives_the_mean_and_one_warning():
    with pytest.warns(numeric.AliasedWarning, match="in 2 of 7 fits") as caught:
        fit = numeric.rolling([1.1, 2.7, 2.7, 2.7, 2.7, 3.1, 0.3], [9, 1, 2, 3, 7, 5, 6], 3)
    assert [warning.filename for warning in caught] == [__file__]
    np.testing.assert_array_equal(fit.params[3:5], [[2, np.nan], [4, np.nan]])


def test_short_windows_are_all_nan_and_raise_no_warning():
    x, y = make_dataset(9, 2)
    y[5] = np.nan
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fixed, expanding = (numeric.rolling(x, y, window, missing="drop") for window in (4, None))
    with pytest.warns(UserWarning, match="No window has"):
        assert np.isnan(numeric.rolling(x, y, 10**30, missing="drop").params).all()
    assert fixed.n.tolist() == [0, 0, 0, 4, 4, 0, 0, 0, 0]
    assert expanding.n.tolist() == [0, 0, 3, 4, 5, 5, 6, 7, 8]
    for values in (fixed.params, fixed.stderr, fixed.r2, fixed.cov, fixed.p, fixed.predict(x)):
        assert np.isnan(values[fixed.n == 0]).all() and np.isfinite(values[fixed.n > 0]).all()


@pytest.mark.parametrize("degree", [1, 3])
def test_each_row_is_served_by_its_own_window(degree):
    x, y = make_dataset(20, offset=1.7e9)
    fit = pickle.loads(pickle.dumps(numeric.rolling(x, y, 8, degree=degree)))
    for last in (7, 8, 19):
        rows = rows_of(last, 8)
        exact, single = (
            exact_fit(x[rows], y[rows], degree=degree),
            numeric.fit(x[rows], y[rows], degree=degree),
        )
        assert fit.predict(x)[last] == pytest.approx(exact.predict(x)[last], rel=1e-13)
        assert fit.residuals(x, y)[last] == pytest.approx(exact.residuals(x, y)[last], rel=1e-10)
        assert fit.predict_stderr(x)[last] == pytest.approx(single.predict_stderr(x)[last], rel=1e-9)
        np.testing.assert_allclose(fit.cov[last], exact.cov, 1e-9)
    with pytest.raises(ValueError, match="needs 20 rows"):
        fit.predict(x[:5])


def test_betas_from_a_frame_keep_its_labels():
    days = pd.bdate_range("2024-01-01", periods=30)
    x, _ = make_dataset(30, 3)
    market, stocks = pd.Series(x[:, 0], days, name="market"), pd.DataFrame(x[:, 1:], days, [7203, "new"])
    stocks.loc[days[:12], "new"] = np.nan
    betas = numeric.rolling(market, stocks, 10, min_rows=6, missing="drop").to_frame()["market"]
    assert betas.index.equals(days) and betas.columns.tolist() == [7203, "new"]
    assert betas["new"].first_valid_index() == days[17]
    assert betas["new"].iloc[18] == exact_fit(x[12:19, 0], x[12:19, 2]).params[1]


def test_a_polars_table_has_one_row_per_response_and_window():
    frame = pl.DataFrame(make_dataset(6, 3).x, schema=["n", "a", "b"])
    fit = numeric.rolling(frame["n"], frame["a", "b"], 4, statistics=False)
    table = fit.to_frame()
    assert table.columns == ["response", "row", "intercept", "n", "n_"]
    assert table.row(-1) == ("b", 5, *fit.params[1, 5], 4)
    assert "row 5" in numeric.rolling(frame["n"], frame["a"], 4).summary().splitlines()[3]


def test_tensors_give_tensors_and_refuse_a_gradient():
    x, y = map(torch.tensor, make_dataset(12))
    fit = numeric.rolling(x, y, 5)
    torch.testing.assert_close(fit.params[-1], numeric.fit(x[-5:], y[-5:]).params, rtol=0, atol=0)
    assert isinstance(fit.predict(x), torch.Tensor) and len(fit.to_frame()) == 12
    with pytest.raises(RuntimeError, match="gradient"):
        numeric.rolling(x, y.requires_grad_(), 5).params[-1].sum().backward()


@pytest.mark.parametrize("window", [3, 700, 5000])
@pytest.mark.parametrize(("value", "missing"), [(np.nan, "raise"), (np.inf, "raise"), (-np.inf, "drop")])
def test_a_bad_value_is_named_even_if_no_window_is_full(window, value, missing):
    x, y = make_dataset(1500)
    y[1499] = value
    with pytest.raises(ValueError, match=r"y is .* at row 1499"):
        numeric.rolling(x, y, window, missing=missing)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"window": 0}, ValueError, "at least 1"),
        ({"window": 2.5}, TypeError, "whole number"),
        ({"window": "30D"}, TypeError, "whole number"),
        ({"min_rows": 4}, ValueError, "exceeds window"),
        ({"weights": [1, -1, 1]}, ValueError, "negative"),
        ({"x": [], "y": []}, ValueError, "no rows"),
        ({"x": np.ones((3, 201))}, ValueError, "limit"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        numeric.rolling(**{"x": [1, 2, 4], "y": [1, 3, 2], "window": 3} | arguments)


def test_weighted_windows_refuse_information_criteria():
    with pytest.raises(AttributeError, match="logarithms of the weights"):
        _ = numeric.rolling([1.0, 2, 4, 8], [1.0, 3, 4, 9], 3, weights=[1.0, 2, 1, 2]).aic
