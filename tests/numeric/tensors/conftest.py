import warnings

import pytest
import torch

from numeric.backends.torch import table
from numeric.backends.triton.guard import KernelWarning


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=["kernels", "portable"])
def backend(request, monkeypatch):
    """CPU tensors go to the CPU kernels, or are treated as those of any other device."""
    if request.param == "portable":
        monkeypatch.setattr(table, "HOST_DEVICES", set())


@pytest.fixture(params=["portable", "cuda"])
def device(request, monkeypatch):
    """Where a test of the device path puts its tensors. On a card, a failed self-check fails the test."""
    if request.param == "portable":
        monkeypatch.setattr(table, "HOST_DEVICES", set())
        yield "cpu"
        return
    if not torch.cuda.is_available():
        pytest.skip("there is no CUDA device")
    with warnings.catch_warnings(action="error", category=KernelWarning):
        yield "cuda"
