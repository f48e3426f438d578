"""Robust standard errors against exact arithmetic, through every door."""

import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import numeric
from numeric import testing
from numeric.results.robust import in_memory, precise_basis, scores
from tests.numeric.inference.oracle import exact_stderr

pytestmark = pytest.mark.filterwarnings("ignore::numeric.AliasedWarning", "ignore:Clustering in two ways")
KINDS = ["HC0", "HC1", "HC2", "HC3", "HAC", "one way", "two ways"]


def options_for(kind, rows, seed=0):
    random = np.random.default_rng(seed)
    if "way" in kind:
        ways = [random.integers(0, random.integers(3, 9), rows) for _ in range(1 + (kind == "two ways"))]
        return {"cov_type": "cluster", "clusters": ways}
    return {"cov_type": kind} | ({"lags": int(random.integers(1, 12))} if kind == "HAC" else {})


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=0)


def check(x, y, **options):
    if (expected := exact_stderr(x, y, **options)) is None:
        with pytest.raises(ValueError, match=r"leverage of 1|one cluster"):
            numeric.fit(x, y, **options)
    else:
        assert_close(numeric.fit(x, y, **options).stderr, expected)


@pytest.mark.parametrize("kind", KINDS)
@given(st.data(), testing.datasets(), st.booleans(), st.integers(0, 1000))
def test_offset_and_nearly_collinear_data(kind, data, dataset, intercept, seed):
    rows = len(dataset.y)
    weights = data.draw(st.none() | testing.weights(rows).filter(np.any))
    check(*dataset, weights=weights, intercept=intercept, **options_for(kind, rows, seed))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("degree", [1, 3])
@pytest.mark.parametrize("unit", ["datetime64[ns]", "datetime64[s]", "int64", "float64"])
def test_timestamps(kind, degree, unit):
    random = np.random.default_rng(1)
    ticks = 1_760_000_000 * (10**9 if unit in ("datetime64[ns]", "int64") else 1) + random.integers(
        0, 9999, 30
    )
    check(ticks.astype(unit), random.standard_normal(30), degree=degree, **options_for(kind, 30))


def test_a_polynomial_whose_powers_cancel_hundreds_of_bits():
    x, y = 1_760_000_000 + np.arange(30), np.random.default_rng(0).standard_normal(30)
    fit = numeric.fit(da.from_array(x, 11), y, degree=9, cov_type="HC3")
    assert_close(fit.stderr, exact_stderr(x, y, "HC3", degree=9))


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_residuals_whose_squares_are_out_of_range(scale):
    x, y = testing.make_dataset(20, 2)
    check(x, y * scale, cov_type="HC3")


@pytest.mark.parametrize("kind", ["HC1", "one way"])
@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_columns_whose_squares_are_out_of_range(kind, scale):
    x, y = testing.make_dataset(20, 2)
    check(x * scale, y, intercept=False, **options_for(kind, 20))


@pytest.mark.parametrize("scale", [1e-280, 1e280])
def test_columns_whose_weighted_norms_are_out_of_range_give_no_errors_of_zero(scale):
    x, y = testing.make_dataset(20, 2)
    with pytest.warns(UserWarning, match="told from rounding"):
        fit = numeric.fit(x * scale, y, weights=np.full(20, scale**0.5), cov_type="HC1")
    assert np.isnan(fit.stderr[1:]).all()


@pytest.mark.parametrize("cov_type", ["HC1", "HC3"])
@pytest.mark.parametrize("seed", [0, 1, 2])  # 1 and 2 lose digits if subtracting the mean rounds a column
def test_a_nearly_perfect_fit_with_very_uneven_weights(cov_type, seed):
    x, y = testing.make_dataset(12, 2, residual=0.0, seed=seed)
    check(x, y, cov_type=cov_type, weights=np.array([1e15, 1e14, 1e16] + [1.0] * 9))


@pytest.mark.parametrize("kind", ["HC1", "HAC", "one way"])
@pytest.mark.parametrize("heavy", [1e24, 1e30])
def test_a_nearly_perfect_fit_with_weights_beyond_the_reach_of_pairs(kind, heavy):
    x, y = testing.make_dataset(12, 2, residual=0.0)
    options = options_for(kind, 12) | {"weights": np.array([heavy, heavy / 7, heavy * 3] + [1.0] * 9)}
    expected = exact_stderr(x, y, **options)
    for rows in (x, np.array([x, x]), da.from_array(x, (5, -1))):
        assert_close(numeric.fit(rows, y, **options).stderr.reshape(-1, 3)[-1], expected)


@pytest.mark.parametrize(("firms", "years"), [(4, 6), (70, 3), (3, 20_000)])
def test_a_variance_that_is_exactly_zero_is_reported_as_zero(firms, years):
    firm = np.arange(firms * years) // years
    x, y = firm[:, None] == np.arange(1, firms), np.sort(np.random.default_rng(0).lognormal(0, 3, len(firm)))
    for rows in (x, da.from_array(x, (len(x) // 3 - 1, -1))):
        assert not numeric.fit(rows, y, cov_type="cluster", clusters=firm).stderr.any()


def test_a_variance_of_zero_survives_long_runs_of_equal_rows():
    group, place = np.divmod(np.arange(60_002), 30_001)
    assert not numeric.fit(
        group, place < 9000 + 8000 * group, cov_type="cluster", clusters=group
    ).stderr.any()


@pytest.mark.parametrize(("weight", "size"), [(1e100, 1), (1e50, 1), (1, 1e50)])
def test_a_variance_that_is_lost_to_rounding_is_not_reported_as_zero(weight, size):
    group = np.arange(9) % 3
    x, y = group[:, None] == [1, 2], np.random.default_rng(0).integers(1, 99, 9)
    y, options = y * np.where(group == 1, size, 1.0), {"weights": np.where(group == 1, weight, 1.0)}
    expected = exact_stderr(x, y, "HC0", **options)
    for rows in (x, da.from_array(x, (5, -1))):
        with pytest.warns(UserWarning, match="told from rounding"):
            fit = numeric.fit(rows, y, cov_type="HC0", **options)
        assert_close(np.where(np.isnan(fit.stderr), expected, fit.stderr), expected)
        assert np.isnan(fit.f)


def test_wide_fixed_effects_that_are_the_clusters_need_no_exact_solve(monkeypatch):
    monkeypatch.setattr(precise_basis, "_in_rationals", None)
    firm, year = np.divmod(np.arange(210), 3)
    x = np.column_stack([(firm % 2) * (year == 2), firm[:, None] == np.arange(1, 70)])
    check(x, np.random.default_rng(0).integers(0, 100, 210) / 7, cov_type="cluster", clusters=[firm])


@pytest.mark.parametrize(("between", "in_floats"), [(1e-3, True), (1e-11, False)])
def test_fixed_effects_that_are_the_clusters_need_pairs_only_if_their_errors_vanish(
    between, in_floats, monkeypatch
):
    firm, (x, y) = np.arange(120) // 3, np.random.default_rng(0).standard_normal((2, 120))
    x = x - (1 - between) * x.reshape(40, 3).mean(axis=1)[firm]
    if in_floats:
        monkeypatch.setattr(precise_basis, "basis_in_pairs", None)
    check(np.column_stack([x, firm[:, None] == np.arange(1, 40)]), y, cov_type="cluster", clusters=[firm])


@pytest.mark.parametrize("cov_type", ["HC1", "cluster"])
def test_a_wide_fit_keeps_errors_that_are_far_below_the_classical_ones(cov_type):
    firm, year = np.divmod(np.arange(210), 3)
    x, noise = firm[:, None] == np.arange(1, 70), np.random.default_rng(0).integers(-99, 99, 210)
    clusters = {"clusters": [year]} if cov_type == "cluster" else {}
    check(x, 1 + noise * np.where(firm < 2, 2.0**-50, 1), cov_type=cov_type, **clusters)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_the_basis_from_long_numbers(intercept, seed, monkeypatch):
    x, y = testing.make_dataset(20, 4, offset=1e3**seed, condition=1e10 / 1e3**seed, residual=seed % 2)
    x, weights = x[:, [0, 1, 1, 2, 3]] * [1, 1e90, 1e90, 1e-90, 1], 10.0 ** (np.arange(20) % 3 * 2 * seed)
    monkeypatch.setattr(precise_basis, "WIDE", 0)
    monkeypatch.setattr(precise_basis, "_in_rationals", None)
    options = {"weights": weights, "intercept": intercept}
    fit = numeric.fit(da.from_array(x), y, cov_type="HC3", **options)
    assert_close(fit.stderr, exact_stderr(x, y, "HC3", **options))


@pytest.mark.parametrize("offset", [0, 1e9])
def test_many_clusters_are_squared_in_parts(offset, monkeypatch):
    (x, y), keys = testing.make_dataset(1100, 1, offset=offset), np.arange(1100) % 531
    expected = exact_stderr(x, y, "cluster", clusters=[keys])
    assert_close(numeric.fit(np.array([x] * 5), y, cov_type="cluster", clusters=keys).stderr[-1], expected)
    monkeypatch.setattr(scores, "SQUARING_WORK", 1)
    for rows in (x, da.from_array(x)):
        assert_close(numeric.fit(rows, y, cov_type="cluster", clusters=keys).stderr, expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("condition", [1, 1e9])
def test_blocks_threads_and_partitions_join(kind, condition, monkeypatch):
    x, y = testing.make_dataset(1300, 1 + (condition > 1), offset=1e3, condition=condition)
    weights = np.random.default_rng(0).integers(0, 4, 1300) / 2
    options = options_for(kind, 1300) | {"weights": weights}
    expected = exact_stderr(x, y, **options)
    assert_close(numeric.fit(x, y, **options).stderr, expected)
    chunked = da.from_array(x, ((3, 0, 700, 2, 595), -1))
    assert_close(numeric.fit(chunked, y, **options).stderr, expected)
    monkeypatch.setattr(in_memory, "thread_count", lambda *_: 3)
    assert_close(numeric.fit(x, y, **options).stderr, expected)


@pytest.mark.parametrize("lags", [0, 7, 8, 39, 600])
def test_any_number_of_lags(lags):
    x, y = testing.make_dataset(40, 2)
    check(x, y, cov_type="HAC", lags=lags)
    chunked = numeric.fit(da.from_array(x, (3, -1)), y, cov_type="HAC", lags=lags)
    assert_close(chunked.stderr, exact_stderr(x, y, "HAC", lags=lags))


@pytest.mark.parametrize("kind", KINDS)
def test_each_member_of_a_batch_and_each_group(kind):
    sets = [
        testing.make_dataset(25, 2, condition=10.0**seed, offset=1e4, seed=seed) for seed in range(0, 12, 3)
    ]
    (x, y), options = map(np.array, zip(*sets, strict=True)), options_for(kind, 25)
    expected = [exact_stderr(*own, **options) for own in sets]
    assert_close(numeric.fit(x, y, **options).stderr, expected)
    assert_close(numeric.fit(x[0], y, **options).stderr, [exact_stderr(x[0], own, **options) for own in y])
    if "clusters" in options:
        options["clusters"] = [way.repeat(4) for way in options["clusters"]]
    interleaved = x.transpose(1, 0, 2).reshape(100, 2), y.T.ravel(), np.arange(100) % 4
    assert_close(numeric.grouped(*interleaved, **options).stderr, expected)


def test_a_panel_and_nested_clusters():
    (x, y), (firm, year) = testing.make_dataset(40, 2), np.divmod(np.arange(40), 5)
    for ways in ([firm, year], [firm, firm // 2], [firm // 2, firm], [firm, firm]):
        check(x, y, cov_type="cluster", clusters=ways)
    expected = exact_stderr(x, y, "cluster", clusters=[firm, year])
    frame = pd.DataFrame({"firm": firm.astype(str), "year": year})
    for clusters in (
        frame,
        np.column_stack([firm, year]),
        frame.to_numpy().tolist(),
        dd.from_pandas(frame, 3),
    ):
        assert_close(numeric.fit(x, y, cov_type="cluster", clusters=clusters).stderr, expected)


@pytest.mark.parametrize("kind", ["HC3", "HAC", "one way"])
@pytest.mark.parametrize("weights", [None, np.arange(1.0, 31)])
def test_dropped_rows_count_for_nothing(kind, weights):
    (x, y), options = testing.make_dataset(30, 2), options_for(kind, 30)
    usable = np.where(np.isin(np.arange(30), [4, 9]), 0, 1 if weights is None else weights)
    expected = exact_stderr(x, y, weights=usable, **options)
    x[4, 1] = np.nan
    if "clusters" in options:
        options["clusters"] = np.where(np.arange(30) == 9, np.nan, options["clusters"][0])
    else:
        y[9] = np.nan
    for rows in (x, da.from_array(x, (7, -1))):
        assert_close(numeric.fit(rows, y, weights=weights, missing="drop", **options).stderr, expected)


def test_tensors_keep_their_gradients():
    x, y = testing.make_dataset(20, 2)
    tracked = torch.tensor(y, requires_grad=True)
    fit = numeric.fit(torch.tensor(x), tracked, cov_type="HC2")
    assert_close(fit.stderr.detach(), exact_stderr(x, y, "HC2"))
    fit.intercept.backward()
    assert tracked.grad.sum().item() == pytest.approx(1)
    assert fit.predict_interval(torch.tensor(x)).shape == (20, 2)


def test_a_member_without_errors_spoils_no_other():
    x, y = testing.make_dataset(12, 1)
    clusters = np.where(np.arange(12) < 6, 0, np.arange(12) % 3)
    with pytest.warns(UserWarning, match="NaN in 1 of 2 fits. All rows are in one cluster"):
        fit = numeric.grouped(x, y, np.arange(12) // 6, cov_type="cluster", clusters=clusters)
    assert_close(fit.stderr, [[np.nan] * 2, exact_stderr(x[6:], y[6:], "cluster", clusters=[clusters[6:]])])


@pytest.mark.parametrize("options", [{"cov_type": "HC3"}, {"cov_type": "HAC", "lags": 5}])
def test_the_second_pass_keeps_nothing_for_each_row(options):
    x, y = np.random.default_rng(0).standard_normal((2, 400_000))
    numeric.fit(x, y, **options)
    tracemalloc.start()
    numeric.fit(x, y, **options)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(y) / 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"cov_type": "cluster", "clusters": ["a"] * 5}, "one cluster"),
        ({"cov_type": "cluster", "clusters": ["a", "b", None, "a", "b"]}, "clusters is missing at row 2"),
        ({"cov_type": "cluster", "clusters": [1, 2, 1]}, "x has 5 rows, but clusters has 3"),
        ({"cov_type": "cluster", "clusters": np.ones((5, 3))}, "clusters has 3 columns"),
        ({"cov_type": "cluster"}, "needs clusters"),
        ({"clusters": [1, 1, 2, 2, 3]}, "Pass cov_type='cluster'"),
        ({"cov_type": "HAC", "lags": -1}, "lags must not be negative"),
        ({"cov_type": "HC1", "lags": 2}, "Pass cov_type='HAC'"),
        ({"cov_type": "HC3"}, "Row 3 has a leverage of 1"),
        ({"cov_type": "HC4"}, "must be one of"),
        ({"cov_type": "HC1", "ridge": 1}, "ridge has no standard errors"),
        ({"cov_type": "HC1", "form": "qr"}, "classical errors only"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        numeric.fit([0, 0, 0, 1, 0], [1, 2, 4, 3, 7], **options)


def test_groups_and_clusters_must_label_their_rows_alike():
    (x, y), groups = testing.make_dataset(12, 1), pd.Series(np.arange(12) // 6)
    with pytest.raises(ValueError, match="different row labels"):
        numeric.grouped(x, y, groups, cov_type="cluster", clusters=pd.Series(np.arange(12) % 3)[::-1])


def test_doors_without_a_second_pass_refuse():
    with pytest.raises(ValueError, match="an Accumulator keeps none"):
        numeric.Accumulator(cov_type="HC1")
    with pytest.raises(ValueError, match="each window would need a pass"):
        numeric.rolling([1, 2, 3], [1, 2, 4], 3, cov_type="HAC", lags=1)
    shuffled = dd.from_pandas(pd.DataFrame({"x": [3, 1, 2, 5], "y": [1, 2, 4, 3]}), 2).shuffle("x")
    with pytest.raises(ValueError, match="order of the rows"):
        numeric.fit(shuffled["x"], shuffled["y"], cov_type="HAC")
