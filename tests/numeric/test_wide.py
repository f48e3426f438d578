"""Fits with more columns than the small exact solvers take."""

import itertools
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import threadpoolctl
import torch
from flint import fmpq_mat

import numeric
from numeric.backends.cpu import threads
from numeric.ladder.wide import WideRows
from numeric.solve.exact import lifting
from numeric.solve.exact.lifting import solve_by_lifting
from numeric.solve.long import solver as long_solver
from numeric.testing import exact_fit, make_dataset
from tests.numeric.agreement import assert_exact

pytestmark = pytest.mark.filterwarnings("ignore::numeric.AliasedWarning")


def wide(kind):
    random = np.random.default_rng(3)
    x, y = make_dataset(60, 26, dtype="float32", seed=3)
    if kind == "combination":
        x[:, 9] = np.float32(0.3) * x[:, 2] + np.float32(0.7) * x[:, 5]
    elif kind == "dummies":
        x = np.column_stack(
            (np.eye(4, dtype=int)[random.integers(0, 4, 60)], random.integers(-9, 9, (60, 22)))
        )
    elif kind == "thirds":  # aliased, with a coefficient that no float holds
        x = random.integers(-9, 9, (60, 26))
        x[:, 3] = 3 * x[:, 20]
    elif kind == "offset":
        x = x + 1.7e9 * (np.arange(26) % 5 == 0)
    elif kind == "collinear":
        x = x[:, :1] + 1e-9 * x.astype(float)
    elif kind == "tiny":
        x = x.astype(float) * 2.0**-700
    elif kind == "short":
        x, y = x[:15], y[:15]
    return x, 2 * x[:, 4] if kind == "perfect" else y


KINDS = ["plain", "combination", "dummies", "thirds", "offset", "collinear", "tiny", "short", "perfect"]


@pytest.mark.parametrize("kind", KINDS)
def test_from_rows_and_from_exact_moments(kind):
    x, y = wide(kind)
    exact = assert_exact(numeric.fit(x, y), x, y)
    np.testing.assert_array_equal(numeric.fit(x, y, statistics=False).params, exact.params)
    fit = numeric.Accumulator().update(x, y).fit()
    np.testing.assert_array_equal(fit.params, exact.params)
    np.testing.assert_allclose(fit.stderr, exact.stderr, rtol=1e-10)


@pytest.mark.parametrize(
    "options", [{}, {"intercept": False}, {"ridge": 0.3}, {"weights": np.arange(60) % 4}]
)
@pytest.mark.parametrize("kind", KINDS)
def test_the_sources_of_far_wider_fits(kind, options, monkeypatch):
    monkeypatch.setattr("numeric.ladder.batches.LAPACK_SLOTS", 4)
    x, y = wide(kind)
    x, y = (x[:4, :18], y[:4]) if kind == "short" else (x[:, :12], y)
    options = {name: value[: len(y)] if name == "weights" else value for name, value in options.items()}
    responses = np.stack((y, x[:, 1], np.full(len(y), 0.7), y[::-1]))
    single, fit = (
        numeric.fit(x, y, **options),
        pickle.loads(pickle.dumps(numeric.fit(x, responses, **options))),
    )
    for index, response in enumerate(responses):
        assert_exact(fit, x, response, index, **options)
    exact = assert_exact(single, x, y, **options)
    np.testing.assert_allclose(single.residuals(x, y), exact.residuals(x, y), 1e-12, 1e-13)
    if kind in ("plain", "offset"):
        scale = np.outer(exact.stderr, exact.stderr)
        np.testing.assert_allclose(single.cov / scale, exact.cov / scale, 0, 1e-12)


@pytest.mark.parametrize("options", [{}, {"intercept": False}, {"ridge": 0.3}])
@pytest.mark.parametrize("kind", [*KINDS, "standardised", "frame"])
def test_without_statistics_blas_sums_the_products(kind, options, monkeypatch):
    monkeypatch.setattr("numeric.ladder.batches.LAPACK_SLOTS", 4)
    monkeypatch.setattr("numeric.ladder.wide.BLAS_SLOTS", 1)
    monkeypatch.setattr("numeric.backends.cpu.blas_gram.CHUNK_VALUES", 300)
    x, y = wide(kind)
    x = given = x[:, :12]
    if kind == "standardised":
        x = given = np.asfortranarray(x - x.mean(axis=0, dtype=float))
        y = y - y.mean(dtype=float)
    elif kind == "frame":
        given = pd.DataFrame(x).astype({3: float})
    pair_passes, moments_of = [], WideRows.moments_of
    monkeypatch.setattr(
        WideRows, "moments_of", lambda *own: pair_passes.append(len(own) == 1) or moments_of(*own)
    )
    fit = numeric.fit(given, y, statistics=False, **options)
    np.testing.assert_array_equal(fit.params, exact_fit(x, y, **options).params)
    if kind in ("plain", "standardised", "frame"):
        assert pair_passes == [False]


@pytest.mark.parametrize("statistics", [True, False])
def test_several_far_wider_fits(statistics, monkeypatch):
    monkeypatch.setattr("numeric.ladder.batches.LAPACK_SLOTS", 4)
    monkeypatch.setattr("numeric.ladder.wide.BLAS_SLOTS", 1)
    x, y = map(np.stack, zip(*map(wide, ("plain", "offset", "dummies", "perfect")), strict=True))
    x, keys = x[..., :7], np.repeat(range(4), 60)
    batch = numeric.fit(x, y, statistics=statistics)
    groups = numeric.grouped(np.concatenate(x), y.ravel(), keys, statistics=statistics)
    shared = numeric.fit(x, np.stack([y, y[:, ::-1]] * 3), statistics=statistics)
    for index in range(4):
        exact = exact_fit(x[index], y[index])
        for fit, place in ((batch, index), (groups, index), (shared, (4, index))):
            np.testing.assert_array_equal(fit.params[place], exact.params)
            if statistics:
                np.testing.assert_allclose(fit.stderr[place], exact.stderr, 1e-10)
    only = numeric.grouped(x[0], y[0], np.zeros(60, int), statistics=statistics)
    np.testing.assert_array_equal(only.params, batch.params[:1])
    if statistics:
        np.testing.assert_allclose(only.predict_stderr(x[0]), batch.predict_stderr(x[0])[0], 1e-10)


def redundant(kind):
    random = np.random.default_rng(5)
    x, y = make_dataset(90, 8, offset=1e6 * (kind == "offset"), seed=5)
    groups = random.integers(0, 6, 90)
    if kind == "nested":
        x = np.column_stack((np.eye(6)[groups], x[:, 0], np.eye(3)[groups // 2], x[:6, 1][groups], x[:, 2]))
    else:
        x[:, 2], x[:, 5] = x[:, 0], 0.3 * x[:, 1] + 0.7 * x[:, 4]
    return x, y


@pytest.mark.parametrize("options", [{}, {"intercept": False}, {"weights": np.arange(90) % 4}])
@pytest.mark.parametrize("kind", ["copies", "offset", "nested"])
def test_lapack_alone_serves_a_wide_design_with_redundant_columns(kind, options, monkeypatch):
    monkeypatch.setattr("numeric.ladder.batches.LAPACK_SLOTS", 4)
    monkeypatch.setattr("numeric.backends.cpu.passes.THREAD_WORK", 1)
    x, y = redundant(kind)
    fit = numeric.fit(x, y, **options)
    assert fit._estimate.stored.deferred or (kind == "offset" and "intercept" in options)
    exact = assert_exact(fit, x, y, **options)
    np.testing.assert_allclose(fit.predict(x), exact.predict(x), 1e-13)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("roundoffs", [2, 12, 40, 1e6])
def test_a_wide_suspect_that_one_row_sets_apart_is_judged_by_the_rule(roundoffs, count, monkeypatch):
    monkeypatch.setattr("numeric.ladder.batches.LAPACK_SLOTS", 4)
    monkeypatch.setattr("numeric.backends.cpu.passes.THREAD_WORK", 1)
    monkeypatch.setattr(threads, "thread_limit", lambda: count)
    x, y = redundant("copies")
    x[-1, 2] += roundoffs * 2.0**-53 * np.linalg.norm(x[:, 2])
    fit = numeric.fit(x, y)
    assert fit.aliased[3] == (roundoffs == 2)
    assert_exact(fit, x, y)


@pytest.mark.parametrize("closeness", [1.0, 1e-2, 1e-4, 2e-6])
def test_standard_errors_that_waited_are_accurate_however_far_off_lapack_is(closeness, monkeypatch):
    monkeypatch.setattr("numeric.ladder.batches.LAPACK_SLOTS", 4)
    monkeypatch.setattr("numeric.solve.inverse_factor.NARROWEST_PANEL", 3)
    x, y = make_dataset(40, 8, seed=1)
    x = (x[:, :1] + closeness * x + 1e3) * np.logspace(-9, 9, 8)
    fit = numeric.fit(x, y)
    assert fit._estimate.stored.deferred
    np.testing.assert_allclose(fit.stderr, exact_fit(x, y).stderr, 1e-12)


def test_a_huge_column_that_is_left_out_does_not_touch_the_standard_errors(monkeypatch):
    monkeypatch.setattr("numeric.ladder.batches.LAPACK_SLOTS", 4)
    x, y = make_dataset(40, 6, offset=1e3)
    x[:, 2] = 1e200
    assert_exact(numeric.fit(x, y), x, y)


def test_a_residual_that_underflows_is_not_taken_for_zero_beside_one_that_is_large():
    x = np.random.default_rng(0).integers(-99, 99, (40, 2)) * 2.0**-100
    y = x[:, 0] / 2
    x[25, 0], y[25], y[20] = 5e-324, 0.0, 2.0**-100
    expected = [exact_fit(x[stop - 10 : stop], y[stop - 10 : stop]).params for stop in range(10, 41)]
    np.testing.assert_array_equal(numeric.rolling(x, y, 10).params[9:], expected)


def blas_threads():
    return {library.num_threads for library in threads._lapack_libraries()}


def test_ctrl_c_at_any_point_gives_blas_its_threads_back(monkeypatch):
    monkeypatch.setattr(threading, "enumerate", lambda: [threading.current_thread()])

    def interrupt(*_):
        if next(lines) == last:
            raise KeyboardInterrupt
        return interrupt

    with threadpoolctl.threadpool_limits(2, "blas"):
        before, tracer = blas_threads(), sys.gettrace()
        for last in itertools.count():  # noqa: B007
            lines = itertools.count()
            try:
                sys.settrace(interrupt)
                assert threads.blas_on_one_thread(blas_threads) == {1}
                break
            except KeyboardInterrupt:
                assert blas_threads() == before and not threads._limits_set_aside
            finally:
                sys.settrace(tracer)
        assert last > 20 and blas_threads() == before


def test_blas_keeps_its_threads_if_another_thread_could_save_the_setting_or_fork():
    with threadpoolctl.threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as pool:
        before = blas_threads()
        assert pool.submit(threads.blas_on_one_thread, blas_threads).result() == before
        assert threads.blas_on_one_thread(blas_threads) == before


def test_a_wide_fit_decides_a_parameter_that_is_nearly_a_tie(monkeypatch):
    """Among thousands of parameters, one is often this near. Exact moments would then take a minute."""
    monkeypatch.setattr("numeric.ladder.rows.Rows.exact_moments", None)
    random = np.random.default_rng(5)
    half, slopes = random.integers(-50, 50, (400, 200)), random.integers(1, 99, 200).astype(float)
    noise = random.integers(-999, 999, 400)  # added to one copy of each row and taken from the other
    x, y = np.vstack((half, half)), np.concatenate((half @ slopes + noise, half @ slopes - noise)) + 3
    alone = np.zeros((800, 1))  # a column with rows of its own, whose parameter is the mean of their y
    x = np.block([[x, alone], [np.zeros((4, 200)), np.ones((4, 1))]])
    fit = numeric.fit(x, np.append(y - 3, [4.0, 2.0**-51, 2.0**-70, 0.0]), intercept=False)
    np.testing.assert_array_equal(fit.params, [*slopes, 1 + 2.0**-52])


@pytest.mark.parametrize(
    ("name", "value", "missing", "complaint"),
    [
        ("x", np.nan, "raise", "x is missing"),
        ("y", np.nan, "raise", "y is missing"),
        ("weights", np.nan, "raise", "weights is missing"),
        ("x", np.inf, "drop", "x is infinite"),
        ("y", np.inf, "drop", "y is infinite"),
        ("weights", -1.0, "drop", "weights is negative"),
    ],
)
@pytest.mark.parametrize("rows", [3, 60])
def test_a_far_wider_fit_refuses_a_bad_value(name, value, missing, complaint, rows, monkeypatch):
    monkeypatch.setattr("numeric.ladder.batches.LAPACK_SLOTS", 4)
    x, y = make_dataset(rows, 26)
    given = {"x": x, "y": y, "weights": np.ones(rows)}
    given[name].reshape(rows, -1)[2, -1] = value
    with pytest.raises(ValueError, match=f"{complaint} .* at row 2"):
        numeric.fit(**given, missing=missing)


def test_a_penalty_that_underflows_is_not_taken_for_zero(monkeypatch):
    monkeypatch.setattr("numeric.ladder.batches.LAPACK_SLOTS", 4)
    x = np.random.default_rng(0).integers(-9, 9, (20, 5)) * 2.0**-100
    y = x[:, 2] * 2.0**-90
    assert assert_exact(numeric.fit(x, y, ridge=1e-300), x, y, ridge=1e-300).params.all()


def test_a_waiting_fit_keeps_one_gram_matrix_however_many_threads_summed_it(monkeypatch):
    monkeypatch.setattr("numeric.ladder.batches.LAPACK_SLOTS", 4)
    monkeypatch.setattr("numeric.backends.cpu.passes.thread_count", lambda *_: 3)
    moments = numeric.fit(*wide("plain"))._estimate.stored.deferred.args[0]
    assert len(moments) == 1 and moments.base is None


def test_long_numbers_form_no_products_between_responses(monkeypatch):
    counts, cut = [], long_solver.from_integers
    monkeypatch.setattr(
        long_solver, "from_integers", lambda *given: counts.append(given[0].size) or cut(*given)
    )
    x, _ = wide("tiny")
    y = np.random.default_rng(0).standard_normal((52, 60))
    fit = numeric.fit(x, y)
    assert sum(counts) <= 27 * (27 + 52) + 52
    for index in (0, 51):  # in different panels
        assert_exact(fit, x, y[index], index)


def test_a_well_conditioned_wide_fit_waits_with_its_standard_errors():
    x, y = (torch.tensor(own, requires_grad=True) for own in make_dataset(500, 200))
    fit = numeric.fit(x.detach().numpy(), y.detach().numpy())
    assert (
        fit.params.shape == fit.aliased.shape
        and fit.rss > 0
        and len(fit.predict(x.detach().numpy())) == fit.n
    )
    assert fit._estimate.stored.deferred and "solution" not in vars(fit._estimate)
    from_moments = numeric.Accumulator().update(x.detach(), y.detach()).fit()
    np.testing.assert_array_equal(fit.params, from_moments.params)
    np.testing.assert_allclose(fit.stderr, from_moments.stderr, 1e-10)
    (gradient,) = torch.autograd.grad(numeric.fit(x, y).predict(x.detach()).sum(), y)
    np.testing.assert_allclose(gradient, 1.0, 1e-9)


def test_only_the_response_with_a_true_zero_is_solved_exactly(monkeypatch):
    solved, project = [], long_solver.project
    monkeypatch.setattr(long_solver, "project", lambda *given: solved.append(given[2]) or project(*given))
    x = np.eye(30)[np.repeat(np.arange(30), 3)][:, 1:]
    tied = np.repeat(np.arange(30.0), 3)
    tied[6:9] = 0.0  # a true zero
    y = np.stack((np.arange(90.0) ** 2, tied))
    y *= 2.0**-300  # beyond the range of the solver in pairs
    fit = numeric.fit(x, y)
    assert solved == [[31]]
    for index in range(2):
        assert_exact(fit, x, y[index], index)


@pytest.mark.parametrize("kind", ["levels", "covariate", "scaled", "long answer", "near singular", "huge"])
def test_lifting_gives_the_exact_solution_or_none(kind):
    random = np.random.default_rng(6)
    x = np.eye(40, dtype=int)[np.append(range(40), random.integers(0, 40, 400))].astype(object)
    dense = random.integers(-(2**60), 2**60, x.shape).astype(object)
    x = {
        "covariate": np.c_[x, dense[:, 0]],
        "scaled": x << np.arange(0, 80, 2).astype(object),
        "long answer": dense,
        "near singular": np.c_[dense[:, 0], dense[:, 0] + x[:, 0]],
        "huge": np.c_[x, dense[:, 0] << 600],
    }.get(kind, x)
    gram, targets = 12 * x.T @ x, x.T @ np.c_[dense[:, 1:3] ** 2 // 7, 3 * x[:, 1], 0 * x[:, 0]]
    solution = solve_by_lifting(gram, targets)
    if kind in ("levels", "covariate", "scaled"):
        assert solution == fmpq_mat(gram.tolist()).solve(fmpq_mat(targets.tolist()))
    else:
        assert solution is None


def test_lifting_keeps_an_answer_that_floats_hold_and_gives_up_when_they_overflow():
    solution = solve_by_lifting(np.diag([1, 2**30]).astype(object), np.ones((2, 1), object))
    assert solution == fmpq_mat([[2**30], [1]]) / 2**30
    gram = np.array([[1, 1, 0], [1, 2, 99], [0, 99, 9802]], object)
    assert solve_by_lifting(gram, np.array([[1], [-1], [1]], object) << 1022) is None


def test_lifting_forms_no_common_denominator_of_many_wrong_guesses(monkeypatch):
    guesses, guess = [], lifting._fractions
    monkeypatch.setattr(lifting, "_fractions", lambda *given: guesses.append(given) or guess(*given))
    x = np.random.default_rng(0).integers(-(2**60), 2**60, (60, 50)).astype(object)
    assert solve_by_lifting(x[:, :40].T @ x[:, :40], x[:, :40].T @ x[:, 40:]) is None
    assert len(guesses) == len(lifting.PRECISIONS)


def test_ties_among_many_levels_are_lifted(monkeypatch):
    monkeypatch.setattr("numeric.solve.exact.projections.FLINT_SLOTS", 4)
    x, y = np.eye(30)[np.repeat(np.arange(30), 2)], make_dataset(60).y
    y[4:6] = y[-2:]  # a true zero
    assert_exact(numeric.fit(x, y), x, y)


@pytest.mark.parametrize("kind", KINDS)
def test_ordinary_wide_data_needs_no_rational_solve(kind, monkeypatch):
    monkeypatch.setattr("numeric.solve.exact.reference.solve_rationally", None)
    x, y = wide(kind)
    assert numeric.fit(x, y).n == len(y)


@pytest.mark.parametrize("limbs", range(2, 9))
def test_long_numbers_that_are_too_short_are_noticed(monkeypatch, limbs):
    monkeypatch.setattr("numeric.solve.long.solver.LIMBS", (limbs,))
    x, y = wide("collinear")
    assert_exact(numeric.fit(x, y), x, y)


def test_a_known_answer_with_hundreds_of_predictors():
    random = np.random.default_rng(4)
    half, slopes = random.integers(-50, 50, (400, 300)), random.integers(1, 99, 300) / 8
    noise = random.integers(-9, 9, 400)  # added to one copy of each row and taken from the other
    x, y = np.vstack((half, half)), np.concatenate((half @ slopes + noise, half @ slopes - noise)) + 3
    fit = numeric.fit(x, y)
    np.testing.assert_array_equal(fit.params, [3, *slopes])
    assert fit.rss == pytest.approx(2 * noise @ noise, rel=1e-10)


@pytest.mark.parametrize("ridge", [0.5, 1e-9])
def test_ridge_with_more_columns_than_rows(ridge, monkeypatch):
    monkeypatch.setattr("numeric.solve.exact.reference.solve_rationally", None)
    x, y = wide("short")
    x[:, 7] = 0
    assert_exact(numeric.fit(x, y, ridge=ridge), x, y, ridge=ridge)


def test_windows_of_a_year_of_dummies_need_no_rational_solve(monkeypatch):
    monkeypatch.setattr("numeric.solve.exact.reference.solve_rationally", None)
    monkeypatch.setattr("numeric.ladder.windows.LONG_COMPILED", 0)
    x, y = np.eye(12)[np.arange(60) % 12], make_dataset(60).y
    assert_exact(numeric.rolling(x, y, None), x[:50], y[:50], 49)


def test_highest_degree():
    x, y = make_dataset(40, 1, dtype="float32", offset=3.0, seed=5)
    exact = assert_exact(fit := numeric.fit(x, y, degree=20), x, y, degree=20)
    np.testing.assert_allclose(fit.predict(x), exact.predict(x), rtol=1e-13)


def test_gradients_with_far_more_columns_than_rows():
    x, y = (torch.tensor(own, requires_grad=True) for own in make_dataset(300, 200))
    (gradient,) = torch.autograd.grad(numeric.fit(x[:9] + 100, y[:9]).predict(x[:9].detach() + 100)[4], y)
    np.testing.assert_allclose(gradient[:9], np.arange(9) == 4, atol=1e-9)
