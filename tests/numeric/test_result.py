import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import torch

import numeric
from numeric.testing import exact_fit, make_dataset

X, Y = make_dataset(40, 3, residual=1.0, offset=1.0, condition=5.0, seed=9)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weights", [np.ones(40), np.linspace(0.5, 3, 40)])
def test_statistics_follow_the_conventions_of_statsmodels(intercept, weights):
    fit = numeric.fit(X, Y, intercept=intercept, weights=weights)
    peer = sm.WLS(Y, sm.add_constant(X) if intercept else X, weights).fit()
    pairs = [
        (fit.stderr, peer.bse),
        (fit.t, peer.tvalues),
        (fit.p, peer.pvalues),
        (fit.cov, peer.cov_params()),
    ]
    pairs += [(fit.r2, peer.rsquared), (fit.rss, peer.ssr), (fit.conf_int(0.1), peer.conf_int(0.1))]
    pairs += [(fit.predict_stderr(X), peer.get_prediction().se_mean), (fit.residuals(X, Y), peer.resid)]
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours, theirs, rtol=1e-9)


def test_intercept_and_coef():
    fit, through_origin = numeric.fit(X, Y), numeric.fit(X, Y, intercept=False)
    assert [fit.intercept, *fit.coef] == fit.params.tolist()
    assert [through_origin.intercept, *through_origin.coef] == [0, *through_origin.params]


def test_a_cubic_in_unix_seconds_predicts_from_the_unrounded_solution():
    steps = np.arange(40.0)
    x = 1.76e9 + 60 * steps
    fit, exact = numeric.fit(x, Y, degree=3), exact_fit(x, Y, degree=3)
    assert np.abs(np.polyval(fit.params[::-1], x) - exact.predict(x)).max() > 1
    np.testing.assert_allclose(fit.predict(x), exact.predict(x), rtol=1e-14)
    np.testing.assert_allclose(fit.cov, exact.cov, rtol=1e-9)
    np.testing.assert_allclose(
        fit.predict_stderr(x), numeric.fit(steps, Y, degree=3).predict_stderr(steps), rtol=1e-9
    )


def test_residuals_of_a_nearly_perfect_fit():
    y = 0.3 * X[:, 0] + 0.1
    np.testing.assert_allclose(numeric.fit(X, y).residuals(X, y), exact_fit(X, y).residuals(X, y), rtol=1e-10)


def test_shapes_of_predictions():
    fit, line = numeric.fit(X, Y), numeric.fit(X[:, 0], Y)
    assert fit.predict(X[3]) == fit.predict(X)[3]
    assert line.predict(X[3, 0]) == line.predict(X[:, :1])[3]
    assert fit.predict(np.stack((X, X))).shape == (2, 40)
    assert fit.predict(X[:0]).shape == (0,)
    assert np.isnan(line.predict([1.0, np.nan])).tolist() == [False, True]
    with pytest.raises(ValueError, match="3 predictors, but x has 2"):
        fit.predict(X[:, :2])


def test_a_fit_of_arrays_answers_tensors_with_tensors_and_gradients():
    fit, x = numeric.fit(X, Y), torch.tensor(X, requires_grad=True)
    coef = fit.coef
    fit.predict(x).sum().backward()
    np.testing.assert_allclose(x.grad, np.tile(coef, (40, 1)), rtol=1e-14)
    assert fit.residuals(X, torch.tensor(Y)).tolist() == fit.residuals(X, Y).tolist()
    assert fit.predict_stderr(x.detach()).tolist() == fit.predict_stderr(X).tolist()


def test_an_aliased_column_is_named_once_and_left_out():
    frame = pd.DataFrame({"a": X[:, 0], "twice": 2 * X[:, 0], "b": X[:, 1]})
    with pytest.warns(numeric.AliasedWarning, match="'twice'") as caught:
        fit = numeric.fit(frame, Y)
    assert [warning.filename for warning in caught] == [__file__]
    assert fit.aliased.tolist() == [False, False, True, False]
    rest = numeric.fit(X[:, :2], Y)
    np.testing.assert_allclose(fit.cov[np.ix_([0, 1, 3], [0, 1, 3])], rest.cov, rtol=1e-12)
    np.testing.assert_allclose(fit.predict_stderr(frame), rest.predict_stderr(X[:, :2]), rtol=1e-12)
    assert "left out: twice" in fit.summary()


def test_without_statistics():
    fit = numeric.fit(X, Y, statistics=False)
    np.testing.assert_array_equal(fit.predict(X), numeric.fit(X, Y).predict(X))
    assert "std error" not in fit.summary()
    with pytest.raises(AttributeError, match="statistics=False"):
        _ = fit.stderr


def test_summary_in_a_terminal_and_a_notebook():
    fit = numeric.fit(pd.DataFrame({"<b>": [0, 1, 2, 3]}), pd.Series([1, 0, -4, -5], name="price"))
    summary = fit.summary()
    assert summary.splitlines()[0] == "price = 1.3 - 2.2·<b>"
    assert "n = 4, rank = 2, R² = 0.930769" in repr(summary)
    assert "&lt;b&gt;" in summary._repr_html_() and "<b>" not in summary._repr_html_()
    assert "The first 10 are shown" in numeric.fit(X, np.tile(Y, (12, 1))).summary()


def test_changing_a_result_or_pickling_does_no_harm():
    fit = numeric.fit(X, Y)
    expected = fit.predict(X)
    fit.params[:] = 0
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fit)).predict(X), expected)


@pytest.mark.parametrize("noise", [1.0, 1e-9, 1e-15, 0.0])
@pytest.mark.parametrize("predictors", [1, 9])
def test_each_residual_is_that_of_the_stored_curve_rounded_once(predictors, noise):
    random = np.random.default_rng(predictors)
    x = random.standard_normal((600, predictors)) * np.logspace(0, 6, predictors)
    y = x.sum(axis=1) / 3 + 1e4 + noise * 1e6 * random.standard_normal(600)
    fit = numeric.fit(x, y)
    high, low = fit._estimate.stored.curve.reshape(2, -1)
    constant, *slopes = (Fraction(a) + Fraction(b) for a, b in zip(high, low, strict=True))
    values = [constant + sum(b * Fraction(a) for a, b in zip(row, slopes, strict=True)) for row in x]
    assert fit.predict(x).tolist() == list(map(float, values))
    assert fit.residuals(x, y).tolist() == [float(Fraction(a) - b) for a, b in zip(y, values, strict=True)]
