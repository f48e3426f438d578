"""Compile the kernels for real cards, which needs none, and read the PTX."""

import re
from collections import Counter

import pytest
import torch

from numeric.gpu.sources import Shape, merge_source, moments_source, solver_source
from numeric.model import Model

triton = pytest.importorskip("triton")

SOURCES = {
    "moments": lambda: moments_source(Shape((torch.float64, torch.float32), 1, 1, False)),
    "merge": merge_source,
    "solver": lambda: solver_source(2, Model(ridge=1.0), (0.0, 0.0)),
}
TYPES = {"offsets": "*i64", "lengths": "*i64", "y": "*fp32", "w": "*fp32"}


@pytest.fixture(autouse=True)
def fresh_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))


def instructions(source, capability, **overrides):
    """How often each float64 instruction occurs."""
    from numeric.gpu.kernels import OPTIONS, jitted

    kernel = jitted(source)
    signature = {own.name: "i64" if own.annotation else TYPES.get(own.name, "*fp64") for own in kernel.params}
    target = triton.backends.compiler.GPUTarget("cuda", capability, 32)
    compiled = triton.compile(triton.compiler.ASTSource(kernel, signature), target, OPTIONS | overrides)
    assert compiled.asm["cubin"] and f".target sm_{capability}" in compiled.asm["ptx"]
    return Counter(
        re.findall(r"^\s*((?:add|sub|mul|fma|div|sqrt|rcp)[a-z.]*)\.f64", compiled.asm["ptx"], re.MULTILINE)
    )


def is_uncontracted(source, found):
    """Only the written fma are there, and each operation names its rounding, so ptxas may not fuse it."""
    return found["fma.rn"] == source.count("tl.fma") and all(name.endswith(".rn") for name in found)


@pytest.mark.parametrize("capability", [80, 90])
@pytest.mark.parametrize("name", SOURCES)
def test_the_compensation_survives_compilation(name, capability):
    found = instructions(source := SOURCES[name](), capability)
    assert is_uncontracted(source, found)
    # Every TwoSum is still there. The compiler may only share a repeated sum, or double by adding.
    written = len(re.findall(r"^\s+v\d+ = \w+ [-+] \w+$", source, re.MULTILINE))
    assert found["add.rn"] + found["sub.rn"] == pytest.approx(written, rel=0.03)


def test_tritons_default_would_contract():
    source = SOURCES["solver"]()
    assert not is_uncontracted(source, instructions(source, 90, enable_fp_fusion=True))
