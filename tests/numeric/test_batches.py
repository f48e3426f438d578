import warnings

import numpy as np
import pandas as pd
import pytest

import numeric
from numeric.backends.cpu.exact.batches import solve_rows_in_integers
from numeric.backends.cpu.exact.sums import in_digits
from numeric.backends.cpu.table import Table
from numeric.core.model import Model
from numeric.inputs.data import prepare
from numeric.ladder import batches, shared
from numeric.ladder.climb import Source
from numeric.ladder.rows import Rows
from numeric.results.estimate import Estimate
from tests.numeric.agreement import assert_exact

RANDOM = np.random.default_rng(6)


@pytest.mark.parametrize("degree", [1, 3])
@pytest.mark.parametrize(
    ("x_batch", "y_batch", "w_batch"),
    [
        ((3,), (3,), None),
        ((), (5,), None),
        ((2, 1), (2, 5), ()),
        ((1, 3), (4, 1), None),
        ((3,), (), (2, 1)),
        ((), (2, 3), (3,)),
    ],
)
def test_leading_dimensions_broadcast(x_batch, y_batch, w_batch, degree, monkeypatch):
    monkeypatch.setattr(shared, "RESPONSE_VALUES", 1)  # several chunks of responses
    x, y = 100 + RANDOM.random((*x_batch, 9, 1)), RANDOM.random((*y_batch, 9))
    weights = None if w_batch is None else RANDOM.random((*w_batch, 9))
    fit = numeric.fit(x, y, weights=weights, degree=degree)
    shape = np.broadcast_shapes(x_batch, y_batch, w_batch or ())
    assert fit.cov.shape == (*shape, degree + 1, degree + 1)
    for index in np.ndindex(shape):
        own_x, own_y = np.broadcast_to(x, (*shape, 9, 1))[index], np.broadcast_to(y, (*shape, 9))[index]
        own_weights = None if weights is None else np.broadcast_to(weights, (*shape, 9))[index]
        exact = assert_exact(fit, own_x, own_y, index, weights=own_weights, degree=degree)
        np.testing.assert_allclose(fit.predict(x)[index], exact.predict(own_x), rtol=1e-13)
        np.testing.assert_allclose(fit.cov[index], exact.cov, rtol=1e-9)


def test_a_shared_x_is_factorised_once_and_again_for_the_few_that_climb(monkeypatch):
    sizes = []
    monkeypatch.setattr(
        batches,
        "Rows",
        lambda table, members: sizes.append((len(members), table.responses)) or Rows(table, members),
    )
    x, y = RANDOM.random((30, 6)), RANDOM.random((100, 30))
    y[7], y[8], y[40] = 2 * x[:, 1], 0.25, x[:, 3]
    for given in (x, np.broadcast_to(x, (100, 30, 6))):
        fit = numeric.fit(given, y)
        for index in (0, 7, 8, 40, 99):
            assert_exact(fit, x, y[index], index)
    assert sizes == [(1, 100), (1, 2)] * 2


@pytest.mark.parametrize(("scale", "expected"), [(1.0, []), (1e100, [64])])
def test_short_narrow_fits_share_their_x_only_if_it_needs_an_exact_solve(scale, expected, monkeypatch):
    responses = []
    monkeypatch.setattr(
        batches, "Rows", lambda table, members: responses.append(table.responses) or Rows(table, members)
    )
    x, y = scale * RANDOM.random((9, 2)), RANDOM.random((64, 9))
    assert_exact(numeric.fit(x, y), x, y[63], 63)
    assert responses == expected


def test_responses_that_are_put_off_return_to_their_places(monkeypatch):
    monkeypatch.setattr(shared, "RESPONSE_VALUES", 1)
    monkeypatch.setattr(shared, "thread_count", lambda *work: 3)
    x, y = 50 + RANDOM.random((2, 12, 1)), RANDOM.random((25, 2, 12))
    y[3, 1], y[17, 0], y[20, 1] = 2 * x[1, :, 0], y[17, 0] * 1e-300, x[1, :, 0] ** 2
    fit = numeric.fit(x, y, degree=2)
    assert list(fit._estimate.stored.exact) == [2 * 17]
    for index in np.ndindex(25, 2):
        exact = assert_exact(fit, x[index[1]], y[index], index, degree=2)
        np.testing.assert_allclose(fit.predict(x)[index], exact.predict(x[index[1]]), rtol=1e-13)


@pytest.mark.parametrize(
    "options",
    [
        {"degree": 2},
        {"degree": 3, "weights": np.arange(7) % 3 + 1},
        {"degree": 2, "intercept": False},
        {"ridge": 0.5},
        {"ridge": 3.0, "degree": 2},
    ],
)
def test_ties_and_zeros_of_polynomials_and_ridge_need_no_rationals(options, monkeypatch):
    x, y = 2020 + RANDOM.integers(0, 5, (12, 7, 1)), RANDOM.integers(0, 9, (12, 7))
    x[0] = 2020 + x[0] % 2  # too few values for the highest power
    with warnings.catch_warnings(action="ignore", category=numeric.AliasedWarning):
        expected = [
            numeric.Accumulator(**_model(options)).update(*own, options.get("weights")).fit()
            for own in zip(x, y, strict=True)
        ]
        monkeypatch.setattr(Rows, "first_pass", Source.first_pass)  # which decides nothing
        monkeypatch.setattr("numeric.solve.exact.reference.solve_rationally", None)
        fit = numeric.fit(x, y, **options)
    for index, own in enumerate(expected):
        exact = assert_exact(fit, x[index], y[index], index, **options)
        np.testing.assert_allclose(fit.predict(x + 0.5)[index], exact.predict(x[index] + 0.5), 1e-13, 1e-13)
        np.testing.assert_allclose(fit.predict_stderr(x)[index], own.predict_stderr(x[index]), 1e-11)
        np.testing.assert_allclose(fit.leverage(x, 1)[index], own.leverage(x[index], 1), 1e-11)


def _model(options):
    return {name: value for name, value in options.items() if name != "weights"}


def test_chunks_of_responses_keep_their_own_centres(monkeypatch):
    monkeypatch.setattr(shared, "RESPONSE_VALUES", 1)
    x, y = 50 + RANDOM.random(12) ** 3, RANDOM.random((14, 12))
    y[9] *= 1e-300  # only its chunk reaches the exact rung
    fit = numeric.fit(x, y, degree=2)
    for index in (0, 8, 9, 13):
        exact = assert_exact(fit, x, y[index], index, degree=2)
        np.testing.assert_allclose(fit.predict(x)[index], exact.predict(x), rtol=1e-13)


@pytest.mark.parametrize("dtype", ["float64", "float32", "datetime64[ms]"])
def test_each_response_drops_its_own_rows(dtype):
    x, y = RANDOM.random(10), RANDOM.integers(-99, 99, (3, 10)).astype(dtype)
    y[1, 4] = y[2, :2] = None
    fit = numeric.fit(x, y, missing="drop")
    for index in range(3):
        assert_exact(fit, x, y[index], index, missing="drop")
    assert fit.n.tolist() == [10, 9, 8]


@pytest.mark.parametrize("members", [4, 200])
def test_a_bad_member_spoils_no_other(members):
    x, y = RANDOM.random((members, 8, 2)), RANDOM.random((members, 8))
    x[0, :, 1], y[1], x[2] = 2 * x[0, :, 0], np.nan, x[2] * 1e300
    with pytest.warns(numeric.AliasedWarning, match=f"in 1 of {members} fits: 'x1'") as caught:
        fit = numeric.fit(x, y, missing="drop")
    assert len(caught) == 1
    for index in range(4):
        assert_exact(fit, x[index], y[index], index, missing="drop")
    assert np.isnan(fit.predict(x)).all(axis=1).tolist() == [index == 1 for index in range(members)]


def test_an_empty_member_has_no_fit_even_with_ridge():
    fit = numeric.fit([0, 1, 3], [[1, 2, 2], [np.nan] * 3], ridge=0.5, missing="drop")
    assert np.isnan(fit.params).tolist() == [[False, False], [True, True]]
    assert fit.rank.tolist() == [2, 0]


def test_a_frame_holds_one_response_per_column():
    x, y = RANDOM.random(9), pd.DataFrame({"a": RANDOM.random(9), "b": RANDOM.integers(0, 9, 9)})
    fit = numeric.fit(x, y)
    for index, name in enumerate(y):
        assert_exact(fit, x, y[name].to_numpy(), index)
    assert fit.responses == ["a", "b"]
    assert fit.residuals(x, y).shape == (2, 9)


def test_an_empty_batch():
    assert numeric.fit(np.ones((0, 5, 2)), np.ones((0, 5))).params.shape == (0, 3)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(("rows", "predictors"), [(16, 3), (21, 9), (136, 9)])
def test_every_layout_of_a_batch_gives_the_same_bits(rows, predictors, dtype):
    x, y = RANDOM.random((67, rows, predictors)).astype(dtype), RANDOM.random((67, rows)).astype(dtype)
    fit = numeric.fit(x, y)
    for member in (9, 66):
        assert_exact(fit, x[member], y[member], member)
    padded = np.concatenate((x, x), axis=-1)[..., :predictors]
    for stored in (x.mT.copy().mT, np.asfortranarray(x), x[::-1].copy()[::-1], padded):
        np.testing.assert_array_equal(numeric.fit(stored, y).params, fit.params)


@pytest.mark.parametrize("options", [{}, {"degree": 2}, {"ridge": 0.3}, {"intercept": False}])
@pytest.mark.parametrize("dtype", ["float64", "float32", "int16", "timedelta64[ms]"])
def test_a_streamed_batch_needs_no_rationals(dtype, options, monkeypatch):
    monkeypatch.setattr("numeric.solve.exact.reference.solve_rationally", None)
    x = (999 * RANDOM.standard_normal((9, 8, 1))).astype(dtype)
    y, weights = RANDOM.standard_normal((9, 8)) * 2.0 ** np.arange(9)[:, None], RANDOM.integers(1, 9, 8) / 8
    accumulator = numeric.Accumulator(**options)
    for rows in (np.s_[:3], np.s_[3:]):
        accumulator.update(x[:, rows], y[:, rows], weights[rows])
    fit = accumulator.fit()
    for index in range(9):
        exact = assert_exact(fit, x[index], y[index], index, weights=weights, **options)
        np.testing.assert_allclose(fit.predict(x)[index], exact.predict(x[index]), 1e-13)


def test_a_streamed_batch_with_a_tiny_value_is_not_cut_into_digits():
    x, y = RANDOM.random((8, 8, 1)), RANDOM.random((8, 8))
    x[0, 0] = 1e-300
    accumulator = numeric.Accumulator(degree=2).update(x, y)
    assert in_digits(accumulator._totals.moments[1:])
    assert in_digits(accumulator._totals.moments) is None
    assert_exact(accumulator.fit(), x[0], y[0], 0, degree=2)


def test_the_compiled_solve_gives_up_on_long_entries_beside_a_short_determinant():
    x = np.eye(40) + np.triu(RANDOM.random((40, 40)), 1) / 8  # every leading minor is 1
    table = Table(prepare(x, RANDOM.random(40)), Model(intercept=False))
    Source.first_pass(source := Rows(table, table.members()))
    solve_rows_in_integers(table, source.members, source.results)
    assert len(source.undecided()) == 1


@pytest.mark.parametrize("is_dense", [False, True])
def test_the_compiled_solve_takes_many_dummies_and_gives_up_on_many_floats(is_dense):
    x = RANDOM.random((60, 30)) if is_dense else np.eye(30)[np.arange(60) % 30]
    table = Table(prepare(x, y := RANDOM.integers(0, 3, 60)), Model())
    Source.first_pass(source := Rows(table, table.members()))
    solve_rows_in_integers(table, source.members, source.results)
    assert len(source.undecided()) == is_dense
    if not is_dense:
        assert_exact(numeric.Fit(Estimate(source.solution(()), table.model, source.design)), x, y)
