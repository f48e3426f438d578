"""Robust errors and formulas, against statsmodels and pyfixest."""

import tracemalloc
from importlib.util import find_spec

import numpy as np
import pandas as pd
import statsmodels.api as sm

import numeric
from tests.bench.timing import compare, heading

ROWS, PREDICTORS, CLUSTERS, LAGS, LEVELS = 10**6, 5, 1000, 10, 10
FIRMS, YEARS = 500, 10


def peak_bytes(work):
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak


def robust_errors(x, y, keys):
    with_ones, peaks = sm.add_constant(x), {}
    for work, ours, theirs in (
        ("HC1", {"cov_type": "HC1"}, None),
        (f"{CLUSTERS:,} clusters", {"cov_type": "cluster", "clusters": keys}, {"groups": keys}),
        (f"Newey-West, {LAGS} lags", {"cov_type": "HAC", "lags": LAGS}, {"maxlags": LAGS}),
    ):

        def own(ours=ours):
            return numeric.fit(x, y, **ours).stderr

        def peer(ours=ours, theirs=theirs):
            return sm.OLS(y, with_ones).fit(cov_type=ours["cov_type"], cov_kwds=theirs).bse

        np.testing.assert_allclose(own(), peer(), rtol=1e-8)
        compare(work, own, {"statsmodels": peer})
        peaks[work] = peak_bytes(own)
    return peaks


def formula_with_a_category(x, y, keys):
    work = f"A formula with a category of {LEVELS} levels"
    if not find_spec("pyfixest"):
        print(f"| {work} | skipped: pyfixest is not installed |" + " |" * 4)
        return
    import pyfixest

    data = pd.DataFrame(x).add_prefix("x").assign(y=y, k=np.char.add("level ", (keys % LEVELS).astype(str)))
    numbers = "y ~ " + " + ".join(data.columns[:PREDICTORS])
    formula = f"{numbers} + C(k)"
    np.testing.assert_allclose(
        numeric.ols(formula, data).stderr, pyfixest.feols(formula, data, "iid").se(), rtol=1e-8
    )
    peers = {
        "pyfixest, with dummies": lambda: pyfixest.feols(formula, data, "iid").se(),
        "pyfixest, absorbing it": lambda: pyfixest.feols(f"{numbers} | k", data, "iid").se(),
    }
    compare(work, lambda: numeric.ols(formula, data).stderr, peers)


def fixed_effects_that_are_the_clusters(random):
    firm = np.arange(FIRMS * YEARS) // YEARS
    x = np.column_stack([random.standard_normal((len(firm), 2)), firm[:, None] == np.arange(1, FIRMS)])
    y, with_ones = x.sum(axis=1) + random.standard_normal(len(firm)), sm.add_constant(x)

    def own():
        return numeric.fit(x, y, cov_type="cluster", clusters=firm).stderr

    def peer():
        return sm.OLS(y, with_ones).fit(cov_type="cluster", cov_kwds={"groups": firm}).bse

    np.testing.assert_allclose(own(), peer(), rtol=1e-6)
    compare(f"Only {FIRMS} firms over {YEARS} years, as dummies and as clusters", own, {"statsmodels": peer})


if __name__ == "__main__":
    random = np.random.default_rng(0)
    x = random.standard_normal((ROWS, PREDICTORS))
    sample = x, x.sum(axis=1) + random.standard_normal(ROWS), random.integers(0, CLUSTERS, ROWS)
    heading(f"Inference, {ROWS:,} rows and {PREDICTORS} predictors")
    peaks = robust_errors(*sample)
    formula_with_a_category(*sample)
    fixed_effects_that_are_the_clusters(random)
    print(
        "\nPeak of NumPy's memory: "
        + "; ".join(f"{work} {peak / 1e3:,.0f} kB" for work, peak in peaks.items())
    )
