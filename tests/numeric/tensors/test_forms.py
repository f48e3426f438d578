from importlib import import_module

import numpy as np
import polars as pl
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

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


def test_a_form_runs_alone(monkeypatch):
    monkeypatch.setattr("numeric.ladder.climb.Source.__init__", None)  # no exact fit can start
    x = normal(20)
    assert numeric.fit(x, 2 * x, form="qr").coef == pytest.approx(2)


class Float32Device(TorchDispatchMode):
    """Makes the meta device compute, and refuse float64 as Apple's MPS does."""

    class Values(torch.Tensor):
        __torch_function__ = torch._C._disabled_torch_function_impl
        __torch_dispatch__ = classmethod(lambda *_: NotImplemented)

        def __new__(cls, held):
            if held.dtype == torch.float64:
                raise TypeError("this device has no float64")
            made = cls._make_wrapper_subclass(cls, held.shape, held.stride(), dtype=held.dtype, device="meta")
            made.held = held
            return made

        def numpy(self, force=False):
            return self.held.numpy(force=force)

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        options = dict(options or {})
        there = options["device"].type == "meta" if options.get("device") else self.Values in types
        if options.get("device"):
            options["device"] = torch.device("cpu")
        result = function(*tree_map_only(self.Values, lambda own: own.held, arguments), **options)
        return tree_map_only(torch.Tensor, self.Values, result) if there else result


@pytest.mark.parametrize("y", [np.arange(6.0) ** 2, [0, 1, 4, 9, 16, 25], np.arange(6, dtype="f4") ** 2])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int32])
def test_a_device_without_float64(monkeypatch, dtype, y):
    monkeypatch.setattr("numeric.backends.torch.operands._with_float64", lambda _: torch.device("cpu"))
    x = torch.arange(6, dtype=dtype)
    expected = numeric.fit(x, y, form="covariance").params
    with Float32Device():
        found = numeric.fit(x.to("meta"), y, form="covariance").params
    assert torch.equal(found, expected)
