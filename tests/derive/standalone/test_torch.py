import numpy as np
import pytest
import torch

from numeric.testing import make_dataset
from tests.derive.standalone import problems
from tests.derive.standalone.engines import python_fit, text


@pytest.mark.parametrize(
    "options",
    [{}, {"degree": 2}, {"intercept": False}, {"form": "welford"}, {"form": "gram-schmidt"}],
    ids=problems.label,
)
def test_torch_code_is_differentiable_and_compiles_as_one_graph(options):
    fit = python_fit(text("torch", **options))
    x, y = (torch.tensor(part, requires_grad=True) for part in make_dataset(7))
    compiled = torch.compile(fit, fullgraph=True, backend="eager")
    for given in (x, x[:, 0].detach().requires_grad_()):
        assert torch.autograd.gradcheck(fit, (given, y))
        torch.testing.assert_close(compiled(given, y), fit(given, y))
    assert fit(x.float(), y.float()).dtype == torch.float32


@pytest.mark.parametrize("options", [{"stderr": True, "degree": 2}, {"ridge": True}], ids=problems.label)
def test_so_does_code_with_weights(options):
    fit = python_fit(text("torch", weights=True, **options))
    data = [torch.tensor(part, requires_grad=True) for part in (*make_dataset(7), np.arange(1.0, 8))]
    data += [0.5] * ("ridge" in options)
    assert torch.autograd.gradcheck(fit, data)
    torch.testing.assert_close(torch.compile(fit, fullgraph=True, backend="eager")(*data), fit(*data))
