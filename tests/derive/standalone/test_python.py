import numpy as np
import pytest
import torch
from hypothesis import given, settings

from derive.forms import all_forms
from numeric.testing import exact_fit, make_dataset
from tests.derive.standalone import problems
from tests.derive.standalone.engines import assert_fits, digits, python_fit, text

pytestmark = pytest.mark.parametrize("target", ["torch", "numpy"])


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


@pytest.mark.parametrize("predictors", [None, 1])
def test_a_line_over_unix_seconds_keeps_11_digits(target, predictors):
    (x, y), fit = problems.unix_seconds(), on_arrays(target, predictors=predictors)
    assert min(digits(fit(given, y), exact_fit(x, y).params) for given in (x, x[:, None])) >= 11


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
