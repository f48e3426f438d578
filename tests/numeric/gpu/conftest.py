import inspect

import numba
import numpy as np
import pytest
import torch

import numeric.backends.cpu.lanes  # noqa: F401  (it teaches Numba what fma is)
from numeric.backends.torch import table
from numeric.backends.triton import guard
from numeric.backends.triton.sources import PLAIN_ACCESS
from numeric.core.arithmetic import fma
from numeric.ladder import device as ladder


def use_fma(monkeypatch, interpreter, function):
    def create_fma(builder, a, b, c):
        return interpreter.TensorHandle(function(a.data, b.data, c.data), c.dtype.scalar)

    monkeypatch.setattr(interpreter.InterpreterBuilder, "create_fma", create_fma)


@pytest.fixture
def unfused_interpreter(monkeypatch):
    """CPU tensors go to the Triton kernels, in Triton's interpreter, with an fma that rounds twice."""
    interpreter = pytest.importorskip("triton.runtime.interpreter")
    from numeric.backends.triton import kernels

    def launch(source, lanes, *arguments):
        scope = kernels.define(
            source.replace(PLAIN_ACCESS, "load, store = (lambda *a: tl.load(*a)), (lambda *a: tl.store(*a))")
        )
        function = [value for value in scope.values() if inspect.isfunction(value)][-1]
        with np.errstate(all="ignore"):
            interpreter.GridExecutor(function, [], (-(-lanes // kernels.LANES),))(*arguments)

    torch.manual_seed(0)
    use_fma(monkeypatch, interpreter, lambda a, b, c: a * b + c)  # as in Triton 3.6; later ones fuse it
    monkeypatch.setattr(kernels, "launch", launch)
    monkeypatch.setattr(kernels, "busy_lanes", lambda device: 200)
    monkeypatch.setattr(kernels, "SHORTEST_RUN", 2)
    monkeypatch.setattr(kernels, "MERGED_PARTS", 7)
    monkeypatch.setattr(guard, "has_triton", lambda device: True)
    monkeypatch.setattr(guard, "_verdicts", {})
    monkeypatch.setattr(table, "HOST_DEVICES", set())
    monkeypatch.setattr(ladder, "MANY_MEMBERS", 1)
    return interpreter


@pytest.fixture(scope="session")
def fused():
    return numba.vectorize(["f8(f8, f8, f8)"])(lambda a, b, c: fma(a, b, c))


@pytest.fixture
def interpreter(unfused_interpreter, fused, monkeypatch):
    """The interpreter with the fma that a card has."""
    use_fma(monkeypatch, unfused_interpreter, fused)
