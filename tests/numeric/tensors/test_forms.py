from importlib import import_module

import numpy as np
import polars as pl
import pytest
import torch

import numeric
from numeric.generated import FORMS
from tests.numeric.tensors.support import normal, with_gaps

DESIGN_FORMS = [name for name, entry in FORMS.items() if entry.takes == "design"]


def assert_like_default(form, x, y, **options):
    found, expected = numeric.fit(x, y, form=form, **options), numeric.fit(x, y, **options)
    for name in ("params", "n", "rank", "rss", "r2", "stderr", "cov"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), 1e-9, 1e-12, err_msg=name)
    np.testing.assert_allclose(found.predict(x), expected.predict(x), 1e-9)
    return found


@pytest.mark.parametrize("form", FORMS)
def test_a_form_is_its_generated_code_in_the_inputs_dtype(form):
    x, y = (10 + normal(2, 30, 1)).float(), normal(2, 30).float()
    expected = import_module(FORMS[form].module).fit(x[..., 0] if FORMS[form].takes == "line" else x, y)
    fit = numeric.fit(x, y, form=form)
    torch.testing.assert_close(fit.params, expected.double(), rtol=0, atol=0, equal_nan=True)
    assert not torch.equal(fit.params, numeric.fit(x, y).params)
    assert fit.bound.isinf().all() and f"the {form} form" in fit.summary()


@pytest.mark.parametrize("form", FORMS)
def test_every_form_takes_frames_lists_and_gaps(form):
    frame = pl.DataFrame({"day": [1, 2, 3, None, 5, 7]})
    fit = assert_like_default(form, frame, [2.0, 1.0, 4.5, 3.0, None, 8.0], missing="drop")
    assert isinstance(fit.params, np.ndarray) and fit.names == ["intercept", "day"]


@pytest.mark.parametrize("form", DESIGN_FORMS)
def test_matrix_forms_take_every_option(form):
    assert_like_default(form, normal(20), normal(3, 20), degree=3, weights=normal(20).clamp(min=0))
    assert_like_default(form, with_gaps(normal(2, 20, 3)), normal(20), missing="drop", ridge=0.7)
    assert_like_default(form, normal(20, 2), normal(20), intercept=False)


@pytest.mark.parametrize(
    ("form", "x", "options", "words"),
    [
        ("newton", normal(6), {}, "no form 'newton'.*summation, .*qr"),
        ("summation", normal(6, 2), {}, "cannot take 2 predictors.*normal"),
        ("covariance", normal(6), {"degree": 2}, "cannot take degree=2"),
        ("centred", normal(6), {"intercept": False}, "cannot take intercept=False"),
        ("welford", normal(6), {"weights": [1] * 6}, "cannot take weights"),
        ("summation", normal(6), {"ridge": 1.0}, "cannot take ridge"),
        ("summation", normal(2, 6, 1), {"missing": "drop"}, "in a batch"),
        ("normal", torch.ones(6), {}, "singular matrix"),
        ("qr", normal(6).half(), {}, "float16"),
        ("qr", normal(6, 8), {}, "as many rows"),
        ("qr", torch.tensor([1, 2, torch.nan, 4, 5, 6]), {}, "missing .* row 2"),
    ],
)
def test_what_a_form_cannot_do_is_named(form, x, options, words):
    with pytest.raises(ValueError, match=words):
        numeric.fit(x, normal(6).to(x.dtype), form=form, **options)
