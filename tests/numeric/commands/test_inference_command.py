import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import numeric

RANDOM = np.random.default_rng(0)
DATA = pl.DataFrame(
    {
        "y": RANDOM.uniform(1, 9, 90),
        "Unit price": 1.7e9 + RANDOM.uniform(1, 9, 90),
        "shop": np.resize(["north", "NA", "print(1)"], 90),
        "week": np.arange(90) // 10,
    }
)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("options", "errors"),
    [
        ("--cov-type HC3", {"cov_type": "HC3"}),
        ("--lags 4", {"cov_type": "HAC", "lags": 4}),
        ("--clusters week --clusters shop", {"cov_type": "cluster", "clusters": DATA["week", "shop"]}),
        (
            "--clusters week --by shop",
            {"cov_type": "cluster", "clusters": DATA["week"], "groups": DATA["shop"]},
        ),
    ],
)
def test_robust_errors_of_a_file(run, monkeypatch, streamed, options, errors):
    DATA.write_parquet("data.parquet")
    if streamed:
        monkeypatch.setattr("numeric.inputs.files.parquet.CHUNK_ROWS", 7)
        monkeypatch.setattr("numeric.commands.fit.BATCH_CELLS", 20)
        monkeypatch.setattr("numeric.commands.fit.LARGE_BATCH_CELLS", 20)
    found = json.loads(
        run("fit", "data.parquet", "--y", "y", "--x", "unit price", "--json", *options.split()).out
    )
    fit = (numeric.grouped if "groups" in errors else numeric.fit)(DATA["Unit price"], DATA["y"], **errors)
    assert (found["params"], found["cov_type"]) == (fit.params.tolist(), errors["cov_type"])
    for name in ("stderr", "f", "aic"):
        np.testing.assert_allclose(np.array(found[name], float), getattr(fit, name), rtol=1e-10)


@pytest.mark.parametrize("formula", ["log(y) ~ `unit price` * shop + C(week)", "y ~ . + shop"])
def test_a_formula_on_a_file(run, formula):
    DATA.write_csv("data.csv", separator=";", decimal_comma=True)
    result = run("fit", "data.csv", "--formula", formula, "--cov-type", "hc1", "--json", "--plot", "fit.svg")
    data = DATA.rename({"Unit price": "unit price"}) if "unit" in formula else DATA
    found, fit = json.loads(result.out), numeric.ols(formula, data, cov_type="HC1").to_frame()
    assert dict(zip(found["names"], found["params"], strict=True)) == dict(fit["term", "params"].rows())
    assert sorted(found["stderr"]) == pytest.approx(sorted(fit["stderr"]), rel=1e-10)
    assert Path("fit.svg").exists()


def test_a_missing_key_among_numbers_is_no_cluster(run):
    data = DATA.with_columns(pl.col("week").replace(3, None))
    data.write_csv("data.csv", null_value="NA")
    command = "fit", "data.csv", "--y", "y", "--clusters", "week", "--json"
    assert "line 32, column 'week': the value is missing ('NA')" in run(*command).err
    fit = numeric.ols("y ~ `Unit price`", data, cov_type="cluster", clusters="week", missing="drop")
    assert json.loads(run(*command, "--missing", "drop").out)["stderr"] == pytest.approx(fit.stderr, 1e-10)


def test_codes_that_are_mostly_numbers_can_be_a_category(run):
    data = DATA.with_columns(pl.col("week").cast(str).replace({"3": "2b", "1": None}))
    data.write_csv("data.csv", null_value="NA")
    found = json.loads(run("fit", "data.csv", "--formula", "y ~ C(week)", "--missing", "drop", "--json").out)
    assert found["params"] == numeric.ols("y ~ C(week)", data, missing="drop").params.tolist()


def test_a_row_of_totals_leaves_the_levels_numbers(run):
    Path("data.csv").write_text("month,y\n9,1\n10,2\n9,3\n10,8\nTotal,14\n")
    assert json.loads(run("fit", "data.csv", "--formula", "y ~ C(month)", "--json").out)["params"] == [2, 3]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--formula y~weak", "no column 'weak'. Did you mean 'week'"),
        ("--formula y~week --x shop", "Leave out --x"),
        ("--formula shop~week", "response 'shop' holds text"),
        ("--formula y~C(y//1) --by week", "different levels"),
        ("--y y --cov-type cluster", "Pass --clusters"),
        ("--y y --cov-type HC1 --lags 2", "Pass --cov-type HAC"),
        ("--y y --clusters shop --na north", "line 2, column 'shop': the value is missing"),
    ],
)
def test_bad_options_name_their_cause(run, options, cause):
    DATA.write_csv("data.csv")
    result = run("fit", "data.csv", *options.split())
    assert result.status == 2 and cause in result.err
