"""A model's generated C, JavaScript and torch, run against `numeric.fit` of the same columns."""

import subprocess
from functools import cache

import numpy as np
import pytest
import torch

import derive
import numeric
from tests.derive.models.catalogue import MODELS
from tests.derive.standalone.drivers import need
from tests.derive.standalone.engines import python_fit
from tests.derive.standalone.test_own_models import CALLERS

# For each model: its inputs in the order of the calls, from two columns and a response; and its fit.
FITS = {
    "sensor calibration": (
        lambda u, v, y: (u, y),
        lambda V, T: numeric.fit(np.column_stack([V, V**2, V**3]), T).params,
    ),
    "plane": (
        lambda u, v, y: (u, v, y),
        lambda x, y, z: numeric.fit(np.column_stack([x, y]), z).params[[1, 2, 0]],
    ),
    "circle": (
        lambda u, v, y: (u, v),
        lambda x, y: numeric.fit(np.column_stack([2 * x, 2 * y]), x**2 + y**2).params[[1, 2, 0]],
    ),
    "sinusoid": (
        lambda u, v, y: (u, y, 1.5),
        lambda t, y, w: numeric.fit(np.column_stack([np.sin(w * t), np.cos(w * t)]), y).params,
    ),
    "chi-square": (
        lambda u, v, y: (u, y, 1 + v**2),
        lambda x, y, sigma: numeric.fit(x, y, weights=(1 / sigma) ** 2).params,
    ),
}
# A platform may round a power or a sine the other way, which nearly collinear columns magnify.
TOLERANCES = {"random": 1e-11, "collinear": 1e-6}


def dataset(kind):
    """When collinear, the first column is nearly constant, and the second nearly the first."""
    u, v, y = np.random.default_rng(0).normal(size=(3, 30))
    return (u, v, y) if kind == "random" else (3 + u / 50, 3 + u / 50 + v * 1e-5, y)


@cache
def solution(name):
    return derive.solve(*MODELS[name][:3])


@pytest.mark.parametrize("name", FITS)
@pytest.mark.parametrize("target", ["c", "js", "torch"])
def test_generated_code_agrees_with_numeric_fit(target, name, tmp_path):
    source, (inputs_from, fit) = solution(name).code(target), FITS[name]
    for kind, tolerance in TOLERANCES.items():
        inputs = inputs_from(*dataset(kind))
        if target == "torch":
            got = python_fit(source)(*(torch.tensor(value, dtype=torch.float64) for value in inputs))
        else:
            got = run(target, source, np.column_stack(np.broadcast_arrays(*inputs)), tmp_path)
        np.testing.assert_allclose(got, fit(*inputs), rtol=tolerance, err_msg=kind)


def run(target, source, rows, folder):
    _, caller, update = CALLERS[target]
    path = folder / {"c": "fit.c", "js": "fit.mjs"}[target]
    calls = "\n".join(update.format(", ".join(map(repr, row))) for row in rows.tolist())
    path.write_text(source + caller.format(calls, ""))
    if target == "c":
        subprocess.run([need("gcc"), path, "-lm", "-o", folder / "fit"], check=True)
    printed = subprocess.check_output([folder / "fit"] if target == "c" else [need("node"), path])
    return list(map(float, printed.split()))
