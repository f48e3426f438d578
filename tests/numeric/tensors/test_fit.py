"""Tensors through `fit`: what comes back, and its gradients."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck

import numeric
from numeric.testing import exact_fit
from tests.numeric.agreement import assert_exact
from tests.numeric.tensors.support import normal


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.bfloat16, torch.int64, torch.uint8])
def test_tensors_give_float64_tensors(backend, dtype):
    x, y = (20 * normal(15, 2)).abs().to(dtype), normal(15)
    fit = numeric.fit(x, y.tolist())
    assert_exact(fit, x, y)
    results = (
        fit.params,
        fit.intercept,
        fit.coef,
        fit.cov,
        fit.p,
        fit.conf_int(),
        fit.predict(x[0]),
        fit.residuals(x, y),
    )
    assert all(result.dtype == torch.float64 and not result.requires_grad for result in results)
    assert torch.equal(pickle.loads(pickle.dumps(fit)).params, fit.params) and "n = 15" in fit.summary()


def test_neither_the_input_nor_a_result_can_change_the_fit(backend):
    x, y = normal(9).requires_grad_(), normal(9)
    expected = torch.autograd.grad(numeric.fit(x, y).predict([2.0]), x)
    fit = numeric.fit(x, y)
    before = fit.predict([2.0]).item()
    y.zero_(), fit.params.detach().zero_()
    assert fit.predict([2.0]).item() == before
    torch.testing.assert_close(torch.autograd.grad(fit.predict([2.0]), x), expected)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"intercept": False},
        {"ridge": 0.5},
        {"degree": 3},
        {"degree": 2, "ridge": 2.0},
        {"form": "qr", "ridge": 0.5},
    ],
    ids=str,
)
def test_first_and_second_derivatives(options):
    def results(x, y, weights, new):
        fit = numeric.fit(x, y, weights=weights, **options)
        return fit.params, fit.predict(new), fit.residuals(x, y), fit.rss, fit.r2

    p = 1 if "degree" in options else 2
    inputs = [
        v.requires_grad_() for v in (30 + normal(9, p), normal(2, 9), normal(9).exp(), 30 + normal(3, p))
    ]
    assert gradcheck(results, inputs, fast_mode=True) and gradgradcheck(results, inputs, fast_mode=True)


@pytest.mark.parametrize("degree", [1, 3])
def test_gradients_are_accurate_on_timestamps(backend, degree):
    """Against exact difference quotients, over steps that are exact in float64."""
    x, y = 1.7e9 + (3600 * normal(12)).round(), (1e9 + 100 * normal(12)).round()
    inputs, new, step = [x, y, torch.ones(12, dtype=torch.float64)], [1.7e9 + 500], 2.0**-20

    def exactly(index, change):
        moved = [
            value + change * (place == index) * (torch.arange(12) == 4) for place, value in enumerate(inputs)
        ]
        fit = exact_fit(moved[0], moved[1], weights=moved[2], degree=degree)
        return np.array([*fit.exact_params, *fit.exact_predict(new), fit.exact_rss])

    leaves = [value.clone().requires_grad_() for value in inputs]
    fit = numeric.fit(*leaves[:2], weights=leaves[2], degree=degree)
    results = [*fit.params, *fit.predict(new), fit.rss]
    found = [
        [part[4] for part in torch.autograd.grad(result, leaves, retain_graph=True)] for result in results
    ]
    expected = [(exactly(index, step) - exactly(index, -step)) / Fraction(2 * step) for index in range(3)]
    np.testing.assert_allclose(np.array(found).T, np.array(expected, float), rtol=1e-9)


def test_dropped_rows_and_aliased_columns_get_zero(backend):
    x, y = normal(10, 2), normal(10)
    messy_x, messy_y = torch.cat([x, x[:, :1]], 1), y.clone()
    messy_x[8, 2] = messy_y[9] = torch.nan

    def gradients(x, y):
        leaves = x.clone().requires_grad_(), y.clone().requires_grad_()
        fit = numeric.fit(*leaves, missing="drop")
        return torch.autograd.grad(fit.params.square().nansum() + fit.r2 + fit.predict(x[:3]).sum(), leaves)

    with pytest.warns(numeric.AliasedWarning):
        found = gradients(messy_x, messy_y)
    clean_x, clean_y = gradients(x[:8], y[:8])
    pad = torch.nn.functional.pad
    torch.testing.assert_close(found, (pad(clean_x, (0, 1, 0, 2)), pad(clean_y, (0, 2))))


def test_a_weight_of_zero_has_its_one_sided_gradient():
    x, y, weights = normal(6), normal(6), torch.tensor([0.0, 1, 1, 1, 1, 1], dtype=torch.float64)
    nudged = weights + 1e-8 * (weights == 0)
    (found,) = torch.autograd.grad(numeric.fit(x, y, weights=weights.requires_grad_()).coef, weights)
    expected = (numeric.fit(x, y, weights=nudged).coef - numeric.fit(x, y, weights=weights).coef) / 1e-8
    assert found[0].item() == pytest.approx(expected.item(), rel=1e-5)


def test_gradients_need_no_statistics_and_reach_new_rows(backend):
    x, y = np.arange(5).astype("datetime64[D]"), normal(5).requires_grad_()
    fit = numeric.fit(x, y, statistics=False)
    torch.testing.assert_close(torch.autograd.grad(fit.predict(x).sum(), y)[0], torch.ones_like(y))
    assert not hasattr(fit, "rss")
    fit, new = numeric.fit(normal(5), normal(5)), normal(3).requires_grad_()
    torch.testing.assert_close(torch.autograd.grad(fit.predict(new).sum(), new)[0], fit.coef.expand(3))


def test_nothing_is_detached_silently(backend):
    x, y = normal(8).requires_grad_(), normal(8)
    fit = numeric.fit(x, y)
    with torch.no_grad():
        first_seen = fit.params, fit.stderr
    assert first_seen[0].requires_grad
    for result in (first_seen[1], fit.cov, fit.t, fit.p, fit.conf_int(), fit.predict_stderr(x.detach())):
        with pytest.raises(RuntimeError, match="has no gradient"):
            result.sum().backward()
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="jvp"):
        numeric.fit(forward_ad.make_dual(y, y), y)


@pytest.mark.parametrize("form", [None, "qr"])
def test_torch_func_reaches_through(backend, form):
    x, y = normal(8, 2), normal(8)
    found = torch.func.jacrev(lambda y: numeric.fit(x, y, intercept=False, form=form).predict(torch.eye(2)))(
        y
    )
    torch.testing.assert_close(found, torch.linalg.pinv(x))


def test_a_meta_tensor_is_refused():
    with pytest.raises(ValueError, match="holds no values"):
        numeric.fit(torch.empty(4, device="meta"), normal(4))


def test_a_compiled_function_may_call_fit():
    def loss(x, y):
        fit = numeric.fit(2 * x, y)
        return fit.predict(x).square().sum() + fit.params.sum()

    x, y = normal(8, 2).requires_grad_(), normal(8)
    found, expected = torch.compile(loss, backend="eager")(x, y), loss(x, y)
    torch.testing.assert_close(*((value, *torch.autograd.grad(value, x)) for value in (found, expected)))
