"""The kernels' own text in Triton's interpreter, against the exact oracle."""

import numpy as np
import pytest
import torch

import numeric
from numeric.backends.triton import guard
from numeric.ladder import device as ladder
from numeric.testing import exact_fit
from tests.numeric.agreement import assert_exact
from tests.numeric.tensors.support import FEATURES, assert_same_as_cpu, assert_within_bounds, normal

pytestmark = pytest.mark.filterwarnings("error::numeric.backends.triton.guard.KernelWarning")


@pytest.fixture
def kernels_alone(interpreter, monkeypatch):
    """Neither the self-check nor a later rung can hide a fault."""
    monkeypatch.setattr(guard, "_checked", lambda kernel, *_: kernel)
    monkeypatch.setattr(
        ladder.DeviceRows, "put", lambda *_: pytest.fail("the kernels left a member undecided")
    )


@pytest.mark.parametrize("name", [name for name in FEATURES if name != "batch"])
def test_the_kernels_round_correctly(kernels_alone, name):
    x, y, options = FEATURES[name](150)
    assert_exact(numeric.fit(x, y, **options), x, y, **options)


@pytest.mark.parametrize("name", ["timestamps", "cubic"])
def test_moments_keep_their_bounds(kernels_alone, name):
    from numeric.backends.triton.kernels import sum_rows

    assert_within_bounds(sum_rows, *FEATURES[name](2000))


def test_a_strided_batch_and_ragged_groups(kernels_alone):
    x, y = normal(2, 9, 70).permute(2, 1, 0), normal(2, 1, 9)
    fit = numeric.fit(x, y)
    for response, member in ((0, 0), (1, 69)):
        assert_exact(fit, x[member], y[response, 0], (response, member))
    assert_same_as_cpu("cpu", numeric.grouped, normal(20), normal(20), [0] * 5 + [1] * 7 + [2] * 8)


def test_sound_kernels_pass_the_self_check_and_refuse_bad_values(interpreter):
    x, y = normal(30), normal(30)
    assert_exact(numeric.fit(x, y), x, y)
    assert list(guard._verdicts.values()) == [True, True]
    x[17] = torch.nan
    with pytest.raises(ValueError, match="row 17"):
        numeric.fit(x, y)


def test_the_self_check_catches_an_fma_that_is_not_fused(unfused_interpreter):
    x, y = normal(30), normal(30)
    with pytest.warns(guard.KernelWarning, match="disagrees") as caught:
        fit = numeric.fit(x, y)
    assert len(caught) == 2
    np.testing.assert_array_equal(fit.params, exact_fit(x, y).params)


def test_a_kernel_that_cannot_run_is_passed_over(unfused_interpreter, monkeypatch):
    monkeypatch.setattr("numeric.backends.triton.kernels.launch", lambda *_: 1 / 0)
    x, y = normal(30), normal(30)
    with pytest.warns(guard.KernelWarning, match="could not run"):
        assert_exact(numeric.fit(x, y), x, y)
