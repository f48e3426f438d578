import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings

from derive.forms import all_forms
from derive.standalone import code
from numeric.testing import exact_fit, make_dataset
from tests.derive.standalone import problems
from tests.derive.standalone.engines import assert_fits, digits, python_fit, text

pytestmark = pytest.mark.parametrize("target", ["torch", "numpy"])
CONVERT = {"torch": torch.tensor, "numpy": np.asarray}


def on_arrays(target, **options):
    fit = python_fit(text(target, **options))
    return fit if target == "numpy" else lambda x, y: fit(torch.tensor(x), torch.tensor(y)).numpy()


@pytest.mark.parametrize(
    "options", [*problems.MODELS, *({"form": f} for f in all_forms())], ids=problems.label
)
def test_every_form_agrees_with_exact_arithmetic(target, options):
    fit = on_arrays(target, **options)

    @settings(max_examples=5)
    @given(problems.data_for(options))
    def check(data):
        assert_fits(fit(*data), exact_fit(*data, intercept=options.get("intercept", True)), *data, 1e-10)

    check()


@pytest.mark.parametrize(
    "options",
    [{}, {"predictors": 1}, {"degree": 3}, {"stderr": True}, {"weights": True, "stderr": True, "degree": 2}],
    ids=problems.label,
)
@pytest.mark.parametrize("offsets", [(1.7e9, 0), (1e12, 0), (1e14, 1e13)], ids=str)
def test_an_offset_in_x_or_y_costs_no_digits(target, options, offsets):
    u, noise = np.random.default_rng(0).normal(size=(2, 200))
    x, y, fit = offsets[0] + u, offsets[1] + 3 * u + u**2 + u**3 + noise, python_fit(text(target, **options))
    weights = [1 + noise**2] if "weights" in options else []
    exact = exact_fit(x, y, degree=options.get("degree", 1), weights=weights[0] if weights else None)
    expected = np.array([exact.params, exact.stderr]) if "stderr" in options else exact.params
    for xs in (x, x[:, None]):
        assert digits(fit(*map(CONVERT[target], (xs, y, *weights))), expected) >= 13


def test_the_intercept_keeps_its_digits_over_many_rows(target):
    steps = np.arange(100_000) % 1024
    x = np.column_stack([1.7e9 + 0.1 + steps / 1024, steps % 3])
    assert digits(on_arrays(target)(x, steps + x[:, 1])[0], -1024 * x[0, 0]) >= 14


def test_a_ridge_quadratic_in_unix_seconds(target):
    x, y = problems.unix_seconds()
    fit = python_fit(text(target, degree=2, ridge=True))(*map(CONVERT[target], (x, y)), 0.5)
    assert digits(fit, exact_fit(x, y, degree=2, ridge=0.5).params) >= 7


def test_longley_keeps_10_digits(target, shared):
    x, y = problems.nist(shared, "Longley")
    assert digits(on_arrays(target)(x, y), exact_fit(x, y).params) >= 10


def test_a_cubic_in_years(target):
    x, y = problems.cubic_in_years()
    assert digits(on_arrays(target, degree=3)(x, y), exact_fit(x, y, degree=3).params) >= 10


@pytest.mark.parametrize(
    "options",
    [{}, {"predictors": 1}, {"degree": 2}, {"intercept": False}, {"form": "normal", "degree": 2}],
    ids=problems.label,
)
def test_batches_broadcast_and_wrong_shapes_are_refused(target, options):
    fit, members = on_arrays(target, **options), [make_dataset(9, seed=seed) for seed in range(6)]
    x, y = (np.stack(parts) for parts in zip(*members, strict=True))
    each = np.stack([fit(*member) for member in members])
    np.testing.assert_allclose(fit(x.reshape(2, 3, 9, 1), y.reshape(2, 3, 9)), each.reshape(2, 3, -1))
    np.testing.assert_allclose(fit(x[0], y)[0], each[0])
    with pytest.raises(ValueError, match="same n"):
        fit(x[0, :, 0], y[0, :, None])


def test_integers_never_wrap_around(target):
    x, y = np.array([4, 5, 7]) * 10**9, np.array([1.0, 2, 4])
    if target == "numpy":
        np.testing.assert_allclose(on_arrays(target, form="summation")(x.tolist(), y), [-3, 1e-9])
    else:
        with pytest.raises(TypeError, match="floating point"):
            on_arrays(target, form="summation")(x, y)


def with_everything(target, **options):
    fit = python_fit(code(target=target, **options))

    def call(*arrays, **keywords):
        result = fit(*map(CONVERT[target], arrays), **keywords)
        return np.array([part.tolist() for part in result] if isinstance(result, tuple) else result.tolist())

    return call


SHAPES = [{}, {"degree": 3}, {"intercept": False}, {"predictors": 1}]


@pytest.mark.parametrize("options", SHAPES, ids=problems.label)
def test_weights_ridge_and_standard_errors(target, options):
    x, y = make_dataset(20, 1 if options.keys() - {"intercept"} else 3, offset=3)
    weights = np.arange(20.0) % 3
    model = {name: value for name, value in options.items() if name != "predictors"}
    exact, fit = (
        exact_fit(x, y, weights=weights, **model),
        with_everything(target, weights=True, stderr=True, **options),
    )
    np.testing.assert_allclose(fit(x, y, weights), [exact.params, exact.stderr], rtol=1e-9)
    batch = fit(x, np.stack([y, y]), np.stack([weights, -weights]))
    np.testing.assert_allclose(batch[:, 0], [exact.params, exact.stderr], rtol=1e-9)
    assert np.isnan(batch[:, 1]).all()
    count = len(exact.params)
    assert np.isnan(with_everything(target, stderr=True, **options)(x[:count], y[:count])[1]).all()

    fit = with_everything(target, weights=True, ridge=True, **options)
    shrunk = exact_fit(x[:3], y[:3], weights=weights[:3], ridge=0.5, **model).params
    np.testing.assert_allclose(
        fit(np.stack([x[:3]] * 2), y[:3], weights[:3], ridge=0.5), [shrunk] * 2, rtol=1e-9
    )
    with pytest.raises(ValueError, match="negative"):
        fit(x, y, weights, ridge=-1)


@pytest.mark.parametrize("rows", [30, 100_000])
def test_dependent_columns_give_nan_for_their_member_of_a_batch_alone(target, rows):
    (a, b, c), y = np.random.default_rng(0).normal(size=(3, rows)), np.arange(rows) % 5.0
    late, later = 1.7e9 + a, 1.7e9 + b
    dependent = [
        (a, b, 0.3 * a + 0.7 * b),
        (late, later, late - later),
        (a, b, 0 * a + 0.1),
        (a, 0 * a, b),
        (a, a, b),
    ]
    x = np.stack(
        [np.column_stack(columns) for columns in [(late, later, c), (a, a + 1e-9 * b, c), *dependent]]
    )
    params = on_arrays(target)(x, y)
    assert np.isfinite(params[:2]).all() and np.isnan(params[2:]).all()
    assert np.isnan(on_arrays(target, intercept=False)(x[[2, 5, 6]], y)).all()
    assert np.isnan(on_arrays(target, degree=2)(np.sign(a) + 0.1, y)).all()
    lines = on_arrays(target, predictors=1)(np.column_stack([late, 0 * a + 0.1, 0 * a]).T, y)
    assert np.isfinite(lines[0]).all() and np.isnan(lines[1:]).all()


def test_dates_are_refused(target):
    fit, days = python_fit(text(target)), np.arange("2024-01-01", "2024-01-04", dtype="datetime64[D]")
    y = torch.ones(3) if target == "torch" else np.ones(3)
    for x in (days, days - days[0], days.tolist(), pd.Series(days), pd.Series(days).dt.tz_localize("UTC")):
        with pytest.raises(TypeError):
            fit(x, y)
