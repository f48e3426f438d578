import pickle
import subprocess
import sys

import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch

import derive
import numeric
from numeric.testing import exact_fit

RANDOM = np.random.default_rng(0)
DATA = pd.DataFrame(
    {name: RANDOM.uniform(1, 9, 60) for name in ("y", "a", "b", "unit price")}
    | {"k": np.resize(["n", "s", "e"], 60), "m": np.arange(60) // 15, "w": RANDOM.uniform(1, 2, 60)}
)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ 1",
        "y ~ a * b + log(b) + C(m)",
        "y ~ 0 + k + C(m) + a:k",
        "y ~ k * C(m)",
        "y ~ k:C(m) + 2:a",
        "y ~ k / a - 1",
        "np.log(y) ~ (a + b + k)**2",
        "y ~ C(k, Treatment('s')) + C(m, contr.sum) * a",
        "y ~ C(k, levels=['s', 'n', 'e']) + C(m, contr.poly)",
        "y ~ center(a) + scale(b) + poly(w, 2) + bs(`unit price`, df=4, lower_bound=0, upper_bound=10)",
        "y ~ {a / b} + I(-a ** 2) + I((a > 4) & (k == 'n')) + np.sqrt(`unit price`) + C(m // 2)",
        "y ~ C(a > 4) * b",
        "y ~ .",
    ],
)
def test_columns_and_names_are_formulaics(formula):
    y, x = formulaic.model_matrix(formula, DATA)
    expected = exact_fit(x.to_numpy(float), y.to_numpy()[:, 0], intercept=False)
    for data in (DATA, pl.from_pandas(DATA), DATA.to_dict("list")):
        fit = numeric.ols(formula, data)
        assert (fit.names, fit.responses) == (list(x.columns), list(y.columns))
        np.testing.assert_array_equal(fit.params, expected.params)
    fit, predictions = pickle.loads(pickle.dumps(fit)), expected.predict(x.to_numpy(float))
    np.testing.assert_allclose(fit.predict(DATA[7:9]), predictions[7:9], rtol=1e-12)
    assert fit.predict(DATA.to_dict("records")[7]) == pytest.approx(predictions[7], rel=1e-12)


@pytest.mark.parametrize("dtype", ["int64", "datetime64[ns]"])
def test_large_integers_and_times_stay_exact(dtype):
    ticks, north = 1_760_000_000 * 10**9 + RANDOM.integers(0, 200, 60), (DATA["k"] == "n").to_numpy()
    data = DATA.assign(t=ticks.astype(dtype), start=np.full(60, ticks[0]).astype(dtype), north=north)
    columns = pd.DataFrame({"t": data["t"], "dummy": north, "both": (ticks * north).astype(dtype)})
    np.testing.assert_array_equal(
        numeric.ols("y ~ t * C(north)", data).params, exact_fit(columns, DATA["y"]).params
    )
    elapsed = (ticks - ticks[0]).astype(dtype.replace("datetime", "timedelta"))
    np.testing.assert_array_equal(
        numeric.ols("y ~ I(t - start)", data).params, exact_fit(elapsed, DATA["y"]).params
    )


def test_a_product_past_int64_is_rounded_and_does_not_wrap():
    large = 10**12 + RANDOM.integers(0, 10**11, 60)
    fit = numeric.ols("y ~ I(n * n)", DATA.assign(n=large))
    np.testing.assert_array_equal(fit.params, exact_fit(large * 1.0 * large, DATA["y"]).params)


def test_dropped_rows_give_no_levels_and_no_means():
    data, formula = DATA.assign(g=DATA["m"] * 1.0), "y ~ center(a) * k + b"
    data.loc[0, ["y", "k"]], data.loc[1, ["w", "k"]], data.loc[2, ["g", "k"]] = (
        (np.nan, "a"),
        (0, "b"),
        (np.nan, "c"),
    )
    data.loc[3, "k"], data.loc[4, "a"] = None, np.nan
    options = {"weights": "w", "cov_type": "cluster", "clusters": "g"}
    fit, clean = (
        numeric.ols(formula, data, missing="drop", **options),
        numeric.ols(formula, data[5:], **options),
    )
    assert (fit.names, fit.n, fit.params.tolist()) == (clean.names, 55, clean.params.tolist())
    np.testing.assert_allclose([*fit.stderr, fit.aic], [*clean.stderr, clean.aic], rtol=1e-12)
    assert np.isnan(fit.predict(data[3:6])).tolist() == [True, True, False]


def test_a_row_that_lacks_one_response_is_dropped_for_all():
    data = DATA.copy()
    data.loc[0, ["y", "k"]] = np.nan, "only here"
    fit = numeric.ols("y + b ~ k", data, missing="drop")
    np.testing.assert_array_equal(fit.params, numeric.ols("y + b ~ k", DATA[1:]).params)


def test_categories_keep_their_order_and_lose_unused_levels():
    order = ["s", "unused", "n", "e"]
    frames = DATA.assign(k=pd.Categorical(DATA["k"], order)), pl.from_pandas(DATA).cast({"k": pl.Enum(order)})
    for data in frames:
        assert numeric.ols("y ~ k", data).names == ["Intercept", "k[T.n]", "k[T.e]"]


def test_new_rows_are_held_to_the_fit():
    fit = numeric.ols("log(y) ~ k + a", DATA)
    with pytest.raises(ValueError, match="never saw the level 'west' of 'k'"):
        fit.predict({"k": "west", "a": 1})
    with pytest.raises(TypeError, match="'a' holds times without a zone"):
        fit.predict({"k": "n", "a": pd.Timestamp(0)})
    with pytest.raises(ValueError, match=r"lacks the column 'log\(y\)'"):
        fit.residuals(DATA, DATA["y"])


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ unit_price", "no column 'unit_price'. Did you mean 'unit price'"),
        ("y ~ log(c)", "no column 'c'"),
        ("a + b", "has no response"),
        ("y ~ (a", "cannot be read"),
        ("y ~ a | k", r"C\(name\)"),
        ("k ~ a", "response 'k' holds categories"),
        ("y - b ~ a", r"response needs I\(\)"),
        ("y / b ~ a", r"response needs I\(\)"),
        ("y ** 2 ~ a", r"response needs I\(\)"),
        ("y ~ a + a^2", r"power needs I\(\)"),
        ("y ~ log(a)**2", r"power needs I\(\)"),
        ("y ~ a + a*a", r"power needs I\(\)"),
        ("y ~ I(m & 1)", "join conditions"),
        ("y ~ log(k)", "'k' holds text"),
        ("y ~ I(a ^ 2)", r"write \*\*"),
        ("y ~ log(a - 5)", r"'log\(a - 5\)' is missing or undefined at row"),
        ("y ~ k:log(m)", r"'log\(m\)' is infinite"),
        ("y ~ C(k, Treatment('z'))", "'z'"),
        ("y ~ C(a):C(b):C(w)", "makes 215,999 columns and the limit is"),
        ("y ~ print(a)", "no function 'print'"),
        ("y ~ np.save('file', a)", "no function 'save'"),
        ("y ~ I([c for c in a])", "no column|not part of the formula language"),
        ("y ~ np.log(a, b)", "log takes 1 argument"),
    ],
)
def test_a_bad_formula_names_its_cause(formula, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        numeric.ols(formula, DATA)


def test_names_and_cells_are_never_evaluated(capsys):
    code = "print('ran') or {0}"
    data = pd.DataFrame({"y": DATA["y"], code: DATA["a"], "Sum": np.resize(["a", code], 60)})
    fit = numeric.ols("y ~ .", data)
    assert fit.names == ["Intercept", code, f"Sum[T.{code}]"]
    assert fit.test(f"{code} = 0").f == pytest.approx(fit.t[1] ** 2)
    assert not capsys.readouterr().out


def test_fit_imports_no_formula_or_frame_library():
    code = "import sys, numeric; numeric.fit([1, 2, 4], [1, 2, 3], cov_type='HC1'); "
    code += "print({'formulaic', 'pandas', 'torch', 'polars'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_derived_model_gives_its_unknowns_in_order():
    model = derive.solve("sum(w*(y - m*a - q - c*sin(f*b))^2)", "m,q,c", "f")
    x, order = np.column_stack([DATA["a"], np.sin(0.5 * DATA["b"])]), [1, 0, 2]
    fit = numeric.ols(model, DATA, constants={"f": 0.5}, cov_type="HC1")
    plain = numeric.fit(x, DATA["y"], weights=DATA["w"], cov_type="HC1")
    assert fit.names == ["m", "q", "c"]
    assert fit.params.tolist() == exact_fit(x, DATA["y"], weights=DATA["w"]).params[order].tolist()
    assert [fit.intercept, *fit.coef, fit.r2, fit.f] == [plain.intercept, *plain.coef, plain.r2, plain.f]
    np.testing.assert_allclose(fit.cov, plain.cov[order][:, order], rtol=1e-13)
    assert fit.test("q = c").f == pytest.approx(plain.test("intercept = x1").f)
    np.testing.assert_array_equal(fit.loo_residuals(DATA), plain.loo_residuals(x, DATA["y"], DATA["w"]))
    with pytest.raises(ValueError, match="needs the constant 'f'"):
        numeric.ols(model, DATA)


def test_a_penalty_is_an_extra_row():
    model = derive.solve("sum((y - m*x - q)^2) + lam*m^2", "m,q", "lam")
    x, y = 2**60 + RANDOM.integers(0, 9, 60), DATA["y"].to_numpy()
    for data in ({"x": x, "y": y}, {"x": torch.tensor(x - 2**60), "y": torch.tensor(y)}):
        fit, exact = numeric.ols(model, data, constants={"lam": 0.3}), exact_fit(data["x"], y, ridge=0.3)
        assert (fit.params.tolist(), fit.n) == (exact.params[::-1].tolist(), 60)
        np.testing.assert_allclose(fit.predict(data), exact.predict(data["x"]), rtol=1e-10)


def test_gradients_flow_through_a_derived_model():
    model = derive.solve("y = b*log(x) + a", "b,a")

    def results(x, y):
        fit = numeric.ols(model, {"x": x, "y": y})
        return fit.params, fit.predict({"x": x[:2]})

    inputs = [torch.tensor(DATA[name].to_numpy()[:5], requires_grad=True) for name in "ay"]
    assert torch.autograd.gradcheck(results, inputs, fast_mode=True)


@pytest.mark.parametrize("formula", ["y ~ center(a) + log(b - 3)", "y ~ scale(a) + center(log(b - 3))"])
def test_a_row_that_an_undefined_term_drops_counts_in_no_mean(formula):
    fit, clean = numeric.ols(formula, DATA, missing="drop"), numeric.ols(formula, DATA[DATA["b"] > 3])
    np.testing.assert_array_equal(fit.params, clean.params)


def test_a_gap_beside_a_transform_counts_in_no_mean():
    formula, data = "y ~ I(center(a) * b)", DATA.assign(b=DATA["b"].where(DATA["a"] < 7))
    fit = numeric.ols(formula, data, missing="drop")
    np.testing.assert_array_equal(fit.params, numeric.ols(formula, data.dropna()).params)


def test_levels_that_are_neither_text_nor_numbers_may_be_missing():
    months = pd.Series(pd.period_range("2024-01", periods=4, freq="M")[DATA["m"]]).where(DATA.index > 0)
    fit = numeric.ols("y ~ a + C(month)", DATA.assign(month=months), missing="drop")
    np.testing.assert_array_equal(fit.params, numeric.ols("y ~ a + C(m)", DATA[1:]).params)


def test_a_dot_may_be_crossed_with_itself():
    assert numeric.ols("y ~ .**2", DATA[["y", "a", "b"]]).names == ["Intercept", "a", "b", "a:b"]


def test_data_that_cannot_serve_names_its_cause():
    times = pd.date_range("2024", periods=60)
    for formula, data, cause in (
        ("y ~ a", pl.from_pandas(DATA).lazy(), "collect the data first"),
        ("y ~ a", DATA.assign(a=[1.5] * 59 + ["n/a"]), "such as 1.5 and 'n/a'"),
        ("y ~ I(t - u)", DATA.assign(t=times, u=times.tz_localize("CET")), "has a zone"),
    ):
        with pytest.raises(TypeError, match=cause):
            numeric.ols(formula, data)


def test_rows_that_do_not_count_may_lie_outside_a_spline():
    formula, inside = "y ~ bs(a, df=4)", DATA["a"] < 8
    dropped = numeric.ols(formula, DATA.assign(y=DATA["y"].where(inside)), missing="drop")
    for fit in (dropped, numeric.ols(formula, DATA, weights=inside)):
        np.testing.assert_array_equal(fit.params, numeric.ols(formula, DATA[inside]).params)


@pytest.mark.filterwarnings("ignore::numeric.AliasedWarning")
def test_a_missing_level_is_never_taken_for_the_base():
    fit = numeric.ols("y ~ one + k", DATA.assign(one=1))
    assert np.isnan(fit.predict({"one": [1, 1], "k": [None, "e"]})).tolist() == [True, False]
    assert numeric.ols("y ~ k", DATA.assign(k=[None] + ["only"] * 59), missing="drop").n == 59


@pytest.mark.parametrize("name", ["Treatment", "Sum", "Diff"])
def test_a_column_may_have_the_name_of_a_coding(name):
    fit = numeric.ols(f"y ~ C({name}, contrasts=Sum) + a:exp({name})", DATA.rename(columns={"m": name}))
    np.testing.assert_array_equal(fit.params, numeric.ols("y ~ C(m, Sum) + a:exp(m)", DATA).params)


@pytest.mark.parametrize("formula", ["y ~ t * k", "y ~ t * C(k, Sum)", "y ~ C(day)", "y ~ C(zoned)"])
def test_times_are_predicted_from_any_rows_of_any_library(formula):
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(DATA["m"], "D")
    data = DATA.assign(t=day + pd.to_timedelta(DATA.index, "h"), day=day, zoned=day.dt.tz_localize("CET"))
    polars = pl.from_pandas(data).cast({"day": pl.Date})
    for fit in (numeric.ols(formula, data), numeric.ols(formula, polars)):
        for rows in (data[16:17], polars[16:17], polars[16:17].to_dict(as_series=False)):
            assert fit.predict(rows) == pytest.approx(fit.predict(data)[16], rel=1e-12)


def test_a_level_with_a_zone_is_not_one_without():
    hours = pd.Timestamp("2024-01-01") + pd.to_timedelta(DATA["m"], "h")
    fit = numeric.ols("y ~ C(t)", pl.from_pandas(DATA.assign(t=hours.dt.tz_localize("CET"))))
    with pytest.raises(ValueError, match="never saw the level"):
        fit.predict({"t": hours[:1]})
