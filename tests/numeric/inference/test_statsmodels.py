"""Every figure against statsmodels, on its own data sets. It defines the names and the conventions."""

import formulaic
import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from flint import fmpq, fmpq_mat

import numeric
from tests.numeric.inference.oracle import rationals

MODELS = {
    "grunfeld": ("invest ~ value + capital * C(era)", "firm", "year"),
    "macrodata": ("np.log(realcons) ~ np.log(realdpi) + unemp + I(unemp ** 2) + C(quarter)", "year", "band"),
    "statecrime": ("violent ~ poverty + urban + hs_grad:single", "letter", "band"),
}
ERRORS = ["nonrobust", "HC0", "HC1", "HC2", "HC3", "HAC", "one way", "two ways"]


def load(name):
    data = getattr(sm.datasets, name).load_pandas().data
    data = data.assign(w=1 + np.arange(len(data)) % 7 / 3, band=np.arange(len(data)) % 17)
    if name == "grunfeld":
        return data.assign(
            era=np.where(data["year"] < 1942, "early", np.where(data["year"] < 1948, "war", "late"))
        )
    return data.assign(letter=data.index.str[0]) if name == "statecrime" else data


def both_fits(name, errors, weighted):
    data, (formula, *ways) = load(name), MODELS[name]
    ours, theirs = {"cov_type": errors}, {"cov_type": errors}
    if errors == "HAC":
        ours["lags"], theirs["cov_kwds"] = 4, {"maxlags": 4}
    elif "way" in errors:
        ways = ways[: 1 + (errors == "two ways")]
        ours = {"cov_type": "cluster", "clusters": ways}
        theirs = {
            "cov_type": "cluster",
            "cov_kwds": {"groups": np.column_stack([data[way].factorize()[0] for way in ways])},
        }
    model = smf.wls(formula, data, weights=data["w"]) if weighted else smf.ols(formula, data)
    return data, numeric.ols(formula, data, weights="w" if weighted else None, **ours), model.fit(**theirs)


def agree(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-8)


@pytest.mark.filterwarnings("ignore:Clustering in two ways", "ignore:invalid value")
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("errors", ERRORS)
@pytest.mark.parametrize("name", MODELS)
def test_every_figure(name, errors, weighted):
    data, fit, peer = both_fits(name, errors, weighted)
    names = fit.names
    assert sorted(names) == sorted(peer.params.index)
    expected = {"params": peer.params, "stderr": peer.bse, "t": peer.tvalues, "p": peer.pvalues}
    expected |= dict(zip(("lower", "upper"), peer.conf_int().T.iloc, strict=False))
    for column, values in fit.to_frame().items():
        agree(values, expected[column][names])
    agree(fit.cov, peer.cov_params().loc[names, names])
    agree([fit.n, fit.rss, fit.r2, fit.adj_r2], [peer.nobs, peer.ssr, peer.rsquared, peer.rsquared_adj])
    agree([fit.aic, fit.bic], [peer.aic, peer.bic])
    if np.linalg.eigvalsh(peer.cov_params()).min() <= 0:  # two ways can give this, and then no test is valid
        assert errors == "two ways"
        return
    agree([fit.f, fit.f_p], [peer.fvalue, peer.f_pvalue])
    matrix = np.array([(peer.params.index == own) * 1.0 for own in names[-3:]])
    test = peer.f_test((np.array([matrix[0] - 2 * matrix[1], matrix[2]]), [0, 0.01]))
    found = fit.test(f"{names[-3]} = 2*{names[-2]}, {names[-1]} - 0.01 = 0")
    agree(found, [test.fvalue, test.pvalue, test.df_num, test.df_denom])
    prediction = peer.get_prediction(data[::9])
    agree(fit.predict(data[::9]), prediction.predicted_mean)
    agree(fit.predict_stderr(data[::9]), prediction.se_mean)
    agree(fit.predict_interval(data[::9], 0.1), prediction.conf_int(obs=True, alpha=0.1))


@pytest.mark.parametrize("name", MODELS)
def test_influence(name):
    data, fit, peer = both_fits(name, "nonrobust", False)
    agree(fit.residuals(data), peer.resid)
    agree(fit.leverage(data), peer.get_influence().hat_matrix_diag)
    agree(fit.loo_residuals(data), peer.get_influence().resid_press)


def test_the_default_number_of_lags():
    data, fit, peer = both_fits("macrodata", "nonrobust", False)
    expected = dict(
        zip(
            peer.params.index,
            sm.stats.sandwich_covariance.cov_hac(peer, use_correction=False).diagonal(),
            strict=True,
        )
    )
    agree(
        numeric.ols(MODELS["macrodata"][0], data, cov_type="HAC").stderr ** 2,
        [expected[own] for own in fit.names],
    )


@pytest.mark.parametrize(("effects", "lags"), [("era", 0), ("era", 4), ("firm", 4)])
def test_a_raw_interaction_is_held_to_exact_arithmetic(effects, lags):
    """Here statsmodels is no judge: it loses digits of `cov`, or a restriction of the F test."""
    formula, data = f"invest ~ value * capital + C({effects})", load("grunfeld")
    y, x = (
        np.array([rationals(row) for row in side.to_numpy(float)], object)
        for side in formulaic.model_matrix(formula, data)
    )
    influence = x @ np.array(fmpq_mat((x.T @ x).tolist()).inv().tolist(), object)
    params = influence.T @ y
    scores = influence * (y - x @ params)
    cov = scores.T @ scores
    for lag in range(1, lags + 1):
        cross = scores[lag:].T @ scores[:-lag]
        cov += (cross + cross.T) * (1 - fmpq(lag, lags + 1))
    slopes = fmpq_mat(params[1:].tolist())
    wald = (slopes.transpose() * fmpq_mat(cov[1:, 1:].tolist()).solve(slopes))[0, 0]
    fit = numeric.ols(formula, data, cov_type="HAC", lags=lags)
    np.testing.assert_allclose(fit.cov, cov.astype(float), rtol=1e-10)
    assert fit.f == pytest.approx(float(wald) / (len(params) - 1), rel=1e-10)
