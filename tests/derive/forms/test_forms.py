import dataclasses
from fractions import Fraction
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from derive.algebra.exact import Evaluator
from derive.codegen.arrays import NUMPY
from derive.codegen.modules import functions
from derive.forms import accuracy, all_forms, notation, steps, welford
from derive.program.formulas import lower
from numeric.generated import FORMS as GENERATED
from numeric.generated.gradients import gradients
from numeric.generated.r_squared import r_squared
from numeric.testing import datasets, exact_fit

FORMS = all_forms()
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
PRICES = [225.58, 228.8, 217.52, 230.93, 228.03, 232.63, 241.42, 246.5, 243.84, 249.08]
PRICES += [241.51, 242.15, 245.93, 246.58, 246.06, 242.0, 232.21, 236.54, 235.65, 242.16]


def torch_module(form):
    return import_module(GENERATED[form.name].module)


def numpy_fit(form, library=np):
    namespace = {"np": library}
    exec("\n".join(functions(form, NUMPY)), namespace)
    return namespace["fit"]


def shaped(form, x):
    return x[..., 0] if form.takes == "line" else x


def problems(form, **options):
    return datasets(predictors=1 if form.takes == "line" else st.integers(1, 4), **options)


def with_ones(x):
    return np.column_stack([np.ones(len(x)), x])


def fractions(array):
    return np.frompyfunc(Fraction, 1, 1)(array.astype(float))


@each_form
def test_the_twenty_prices(form):
    x, y, fit = torch.arange(20.0).double(), torch.tensor(PRICES, dtype=torch.float64), torch_module(form).fit
    assert fit(x, y).tolist() == pytest.approx([230.4090, 0.7734], abs=5e-5)
    assert numpy_fit(form)(x.numpy(), y.numpy()) == pytest.approx([230.4090, 0.7734], abs=5e-5)
    if form.takes != "line":
        assert fit(torch.stack([x, x**2], -1), y).tolist() == pytest.approx(
            [220.5210, 4.0694, -0.1735], abs=2e-4
        )


@each_form
@settings(max_examples=6)
@given(data=st.data())
def test_all_forms_are_equal_in_exact_arithmetic(form, data):
    x, y = data.draw(problems(form, rows=st.integers(6, 9), dtype="float32", scale=1.0))
    exact = exact_fit(x, y)
    assume(not exact.aliased.any())
    if form.steps:  # the loop itself, run on fractions
        library = SimpleNamespace(**vars(np) | {"ones_like": lambda a: fractions(np.ones(a.shape))})
        assert (
            numpy_fit(form, library)(shaped(form, fractions(x)), fractions(y)).tolist() == exact.exact_params
        )
        return
    columns = {notation.x: x[:, 0], notation.X: with_ones(x) if form.takes == "design" else x, notation.y: y}
    evaluator = Evaluator({symbol: fractions(value) for symbol, value in columns.items()})
    assert all(map(evaluator.is_zero, evaluator(form.solution)[:, 0] - exact.exact_params))


def condition_number(matrix):
    return np.linalg.norm(matrix) / np.linalg.svd(matrix, compute_uv=False)[-1]


def quantities(x, y, exact):
    """The value of each symbol of the error bounds, and the lengths of the columns."""
    roundoff, norm = float(np.finfo(x.dtype).eps) / 2, np.linalg.norm
    x, y = x.astype(float), y.astype(float)
    design, centred = with_ones(x), (x - x[0]) - (x - x[0]).mean(axis=0)
    lengths, spreads = norm(design, axis=0), norm(centred, axis=0)
    return lengths, {
        accuracy.u: roundoff,
        accuracy.rows: len(y),
        accuracy.width: len(lengths),
        accuracy.kappa: condition_number(design / lengths),
        accuracy.raw_kappa: min(condition_number(design), 1e100),
        accuracy.centred_kappa: condition_number(centred / spreads),
        accuracy.omega: max(lengths[1:] / spreads),
        accuracy.scale: norm(y) + norm(lengths * exact.params),
        accuracy.raw_scale: norm(y) + norm(design) * norm(exact.params),
        accuracy.centred_scale: norm(y - y.mean()) + norm(spreads * exact.params[1:]),
        accuracy.residual: exact.rss**0.5,
    }


def error_over_bound(form, x, y):
    """None where the bound says nothing."""
    exact = exact_fit(x, y)
    if exact.aliased.any():
        return None
    with np.errstate(divide="ignore"):
        lengths, values = quantities(x, y, exact)
    bound = Evaluator(values)(form.error_bound).item()
    if bound > values[accuracy.scale] / 100:
        return None
    params = torch_module(form).fit(torch.tensor(shaped(form, x)), torch.tensor(y)).numpy()
    assert params.dtype == x.dtype
    return np.linalg.norm(lengths * (fractions(params) - exact.exact_params).astype(float)) / float(bound)


@each_form
def test_each_form_keeps_its_own_bound_and_the_bound_matters(form):
    ratios = []

    @settings(max_examples=80)
    @given(problems(form, scale=st.sampled_from([1.0, 1e-3, 1e3])))
    def within_bound(problem):
        ratios.append(error_over_bound(form, *problem))
        assert ratios[-1] is None or ratios[-1] <= 1

    within_bound()
    applicable = [ratio for ratio in ratios if ratio is not None]
    assert len(applicable) >= len(ratios) / 3
    assert sum(ratio > 1e-3 for ratio in applicable) >= len(applicable) / 4


def test_a_fragile_form_breaks_the_bound_of_a_stable_one():
    x = 1e6 + np.arange(20.0)[:, None] / 7
    y = 3 * x[:, 0] + 1
    for fragile, stable in (("summation", "covariance"), ("normal", "qr")):
        misdescribed = dataclasses.replace(FORMS[fragile], error_bound=FORMS[stable].error_bound)
        assert error_over_bound(misdescribed, x, y) > 10


@each_form
def test_batches_broadcast_and_gradients_flow(form):
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(2, 1, 5, 1 if form.takes == "line" else 2, dtype=torch.float64, generator=generator)
    y = torch.randn(3, 5, dtype=torch.float64, generator=generator)
    fit = torch_module(form).fit
    expected = [[exact_fit(predictors, response).params for response in y] for predictors in x[:, 0]]
    np.testing.assert_allclose(fit(shaped(form, x), y), expected, rtol=1e-10)
    assert torch.autograd.gradcheck(fit, (shaped(form, x[0]).requires_grad_(), y[0].requires_grad_()))
    assert fit(shaped(form, x).to("meta"), y.to("meta")).is_meta
    if form.takes == "design":
        expected = exact_fit(x[0, 0], y[0], intercept=False).params
        np.testing.assert_allclose(torch_module(form).coefficients(x[0, 0], y[0]), expected, rtol=1e-10)


def test_generated_r_squared():
    x, y = torch.arange(20.0).double(), torch.tensor(PRICES, dtype=torch.float64)
    exact = exact_fit(x, y)
    assert r_squared(y, exact.params[0] + exact.params[1] * x).item() == pytest.approx(exact.r2, rel=1e-12)


def test_generated_gradients_match_autograd_for_several_right_hand_sides():
    generator = torch.Generator().manual_seed(0)
    a, b, upstream = (torch.randn(*shape, generator=generator).double() for shape in ((6, 3), (6, 2), (3, 2)))
    inputs = [value.requires_grad_() for value in (a, b, torch.tensor([[0.5]]).double())]
    penalised = a.T @ a + inputs[2] * torch.eye(3)
    solution = torch.linalg.solve(penalised, a.T @ b)
    expected = torch.autograd.grad(solution, inputs, upstream)
    torch.testing.assert_close(gradients(a, b, solution, torch.linalg.solve(penalised, upstream)), expected)


def test_scalar_programs_run_on_any_numbers():
    assert lower(steps.ELIMINATE).run(7, 2, 3) == (1,)
    one = (Fraction(1), Fraction(1), Fraction(2), 0, 0)
    two = lower(welford.update()).run(*one, 3, 8)
    assert two == lower(welford.merge()).run(*one, 1, 3, 8, 0, 0) == (2, 2, 5, 2, 6)
    assert lower(welford.downdate()).run(*two, 3, 8) == one
