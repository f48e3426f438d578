"""Tests of restrictions, measures for each row, tables and diagnostic plots."""

import io
import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest

import numeric
from numeric.testing import exact_fit, make_dataset

X, Y = make_dataset(40, 3, residual=1.0)
WEIGHTS = 1 + np.arange(40) % 3 / 2


def exact_f(x, y, smaller, **options):
    whole, part = exact_fit(x, y, **options), exact_fit(smaller, y)
    return float((part.exact_rss / whole.exact_rss - 1) * (whole.n - whole.rank) / (whole.rank - part.rank))


@pytest.mark.parametrize("residual", [1, 1e-12])
def test_f_on_offset_and_nearly_perfect_data(residual):
    x, y = make_dataset(30, 3, offset=1e9, condition=1e3, residual=residual)
    fit = numeric.fit(x, y)
    assert fit.f == pytest.approx(exact_f(x, y, x[:, :0]), rel=1e-9)
    assert fit.test("x1 = x2 = 0").f == pytest.approx(exact_f(x, y, x[:, :1]), rel=1e-9)


def test_the_robust_f_of_a_cubic_does_not_depend_on_the_epoch():
    fits = [numeric.fit(start + np.arange(40), Y, degree=3, cov_type="HC3") for start in (0, 1_760_000_000)]
    assert fits[1].f == pytest.approx(fits[0].test("x = 0, x^2 = 0, x^3 = 0").f, rel=1e-9)


@pytest.mark.filterwarnings("ignore::numeric.AliasedWarning")
def test_a_number_in_a_restriction_is_no_name():
    fit = numeric.fit(pd.DataFrame(X), Y)  # its columns are named 0, 1 and 2
    assert fit.test("2*`1` = 0, intercept = 1") == numeric.fit(X, Y).test("2*x1 = 0, intercept = 1")
    with pytest.raises(ValueError, match="backticks"):
        fit.test("1 = 0")


def test_an_aliased_column_is_in_no_test():
    fit, plain = numeric.fit(X[:, [0, 0, 1]], Y, cov_type="HC1"), numeric.fit(X[:, :2], Y, cov_type="HC1")
    assert [fit.f, fit.aic, fit.test("x2 = 1").f] == pytest.approx(
        [plain.f, plain.aic, plain.test("x1 = 1").f]
    )
    assert np.isnan(fit.test("x1 = 0").f)


def test_more_restrictions_than_clusters_have_no_statistic():
    fit = numeric.fit(X, Y, cov_type="cluster", clusters=np.arange(40) % 3)
    assert np.isnan(fit.f) and fit.test("x0 = 0").f == pytest.approx(fit.t[1] ** 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x9 = 0", "no parameter 'x9'"),
        ("x0 * x1 = 0", "must be linear"),
        ("x0 = 0, 2*x0 = 1", "follows from the others"),
        ("x0 = ", "cannot be read"),
        ("x0(1)", "cannot be read"),
        ("", "cannot be read"),
        ("x0 / 0 = 1", "divides by zero"),
    ],
)
def test_a_bad_restriction_names_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        numeric.fit(X, Y).test(text)


@pytest.mark.parametrize("options", [{}, {"ridge": 2.0}])
def test_leaving_one_out_is_fitting_the_others(options):
    x, others = X + 1e9, [np.arange(40) != row for row in range(5)]
    expected = [
        exact_fit(x[own], Y[own], weights=WEIGHTS[own], **options).residuals(x[~own], Y[~own])[0]
        for own in others
    ]
    fit = numeric.fit(x, Y, weights=WEIGHTS, **options)
    np.testing.assert_allclose(fit.loo_residuals(x, Y, WEIGHTS)[:5], expected, rtol=1e-11)
    with pytest.raises(ValueError, match="Pass the rows' weights"):
        fit.leverage(x)


def test_groups_and_batches_have_the_figures_of_single_fits():
    options, groups = {"cov_type": "HAC", "lags": 2}, np.arange(40) // 20
    parts = X.reshape(2, 20, 3), Y.reshape(2, 20), WEIGHTS.reshape(2, 20)
    singles = [numeric.fit(x, y, weights=w, **options) for x, y, w in zip(*parts, strict=True)]
    intervals = np.array([fit.predict_interval(x) for fit, x in zip(singles, parts[0], strict=True)])
    grouped = numeric.grouped(X, Y, groups, weights=WEIGHTS, **options)
    for fit, x in ((numeric.fit(*parts[:2], weights=parts[2], **options), parts[0]), (grouped, X)):
        for name in ("adj_r2", "f", "f_p", "aic", "bic", "cov", "p"):
            np.testing.assert_allclose(
                getattr(fit, name), [getattr(own, name) for own in singles], rtol=1e-11
            )
        np.testing.assert_allclose(fit.test("x0 = x1").p, [own.test("x0 = x1").p for own in singles])
        np.testing.assert_allclose(fit.predict_interval(x).reshape(2, 20, 2), intervals)
        assert fit.to_frame()["stderr_x1"].to_list() == fit.stderr[:, 2].tolist()
    assert grouped.leverage(X, WEIGHTS).sum() == pytest.approx(8)
    assert singles[0].predict_interval(X[0]).tolist() == pytest.approx(intervals[0, 0].tolist())


def test_the_likelihood_of_weights_is_right_or_refused():
    x, y, weights = np.tile(X, (40, 1)), np.tile(Y, 40), np.tile(WEIGHTS, 40)
    fit, stream = numeric.fit(x, y, weights=weights), numeric.Accumulator()
    expected = 1600 * (np.log(2 * np.pi * fit.rss / 1600) + 1) - np.log(weights).sum() + 8
    stream.update(x[:7], y[:7], weights[:7]).update(x[7:], y[7:], weights[7:])
    for own in (fit, stream.fit(), numeric.fit(da.from_array(x, 500), y, weights=weights)):
        assert own.aic == pytest.approx(expected, rel=1e-13)
    for own in (pickle.loads(pickle.dumps(stream)).fit(), numeric.fit(X, Y, weights=WEIGHTS, form="qr")):
        with pytest.raises(AttributeError, match="logarithms of the weights"):
            _ = own.aic


def test_the_summary_names_the_errors_and_shows_the_measures():
    fit = numeric.fit(X, Y, cov_type="cluster", clusters=np.arange(40) % 8)
    for part in (
        "clustered, 8 clusters",
        f"Adjusted R² = {fit.adj_r2:.6g}",
        f"F = {fit.f:.6g}",
        f"BIC = {fit.bic:.2f}",
    ):
        assert part in fit.summary()
    assert "Newey-West (HAC), 3 lags" in numeric.fit(X, Y, cov_type="HAC").summary()


def test_a_table_sets_fits_side_by_side():
    x, y = [0, 1, 2, 3], [1, 3, 5, 8]
    fits = {"line": numeric.fit(x, y), "mean": numeric.ols("y ~ 1", {"y": y}, cov_type="HC1")}
    assert [line.split() for line in numeric.table(fits, digits=3).splitlines()[:5]] == [
        ["line", "mean"],
        ["Intercept", "0.800", "4.25***"],
        ["(0.324)", "(1.49)"],
        ["x", "2.30***"],
        ["(0.173)"],
    ]
    assert r"x & $2.300{}^{***}$ &  \\" in numeric.table(fits, "latex")
    with pytest.raises(ValueError, match="single fits"):
        numeric.table([numeric.fit(x, [y, y])])


def test_names_stay_text():
    fit = numeric.fit(pd.DataFrame({"[a]|<b>$x_1$ & 5%\n\\input{f}": X[:, 0]}), Y)
    latex = r"{[}a{]}\textbar{}\textless{}b\textgreater{}\$x\_1\$ \& 5\% \textbackslash{}input\{f\} & "
    assert latex in numeric.table(fit, "latex")
    assert r"| \[a\]\|&#60;b&#62;&#36;x\_1&#36; &#38; 5% \\input\{f\} | " in numeric.table(fit, "markdown")
    for page in (
        numeric.table(fit, "html"),
        numeric.table(fit, "latex")._repr_html_(),
        fit.summary()._repr_html_(),
    ):
        assert "<b>" not in page and ">$x" not in page.replace("&gt;", ">")


@pytest.mark.parametrize("rows", [40, 6000])
def test_diagnostic_plots_name_the_most_influential_row(rows):
    x, y = np.random.default_rng(0).standard_normal((2, rows))
    x[7], y[7] = 9, 30
    data = pd.DataFrame({"x": x, "y": y}, [f"$row {row}" for row in range(rows)])
    figure = numeric.ols("y ~ x", data).plot_diagnostics(data)
    assert [axes.get_title("left").split()[0] for axes in figure.axes] == ["Residuals", "Normal", "Leverage"]
    assert figure.axes[2].texts[-1].get_text() == "$row 7"
    figure.savefig(io.BytesIO(), format="svg")
