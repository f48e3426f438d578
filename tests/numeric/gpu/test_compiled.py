"""Compile the kernels for real cards, which needs none, and read the PTX."""

import re
from collections import Counter
from types import SimpleNamespace

import pytest
import torch

from numeric.backends.torch.gram import choose_shifts, lay_out
from tests.numeric.tensors.support import normal, tables

triton = pytest.importorskip("triton")
kernels = pytest.importorskip("numeric.backends.triton.kernels")


@pytest.fixture
def launches(monkeypatch, tmp_path):
    """The text and the arguments of each kernel that a tall line with ridge launches."""
    found = {}
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(kernels, "busy_lanes", lambda device: 2)
    monkeypatch.setattr(kernels, "launch", lambda source, _, *arguments: found.update({source: arguments}))
    table, _ = tables(normal(500), normal(500).to(torch.bfloat16), {"ridge": 1.0})
    shifts = choose_shifts(table, members := table.members())
    kernels.solve_on_device(table, lay_out(table, *kernels.sum_rows(table, members, shifts), shifts))
    return dict(zip(("moments", "merge", "solver"), found.items(), strict=True))


def instructions(source, arguments, capability, **overrides):
    """How often each float64 instruction occurs, when Triton believes that it has such a card."""
    card = SimpleNamespace(
        get_current_device=lambda: capability,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: triton.backends.compiler.GPUTarget("cuda", capability, 32),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(triton.runtime.driver, "_active", card)
        compiled = kernels.jitted.__wrapped__(source).warmup(
            *arguments, grid=(1,), **kernels.OPTIONS | overrides
        )
    ptx = compiled.asm["ptx"]
    assert compiled.asm["cubin"] and f".target sm_{capability}" in ptx
    return Counter(re.findall(r"^\s*((?:add|sub|mul|fma|div|sqrt|rcp)[a-z.]*)\.f64", ptx, re.MULTILINE))


def is_uncontracted(source, found):
    """Only the written fma are there, and each operation names its rounding, so ptxas may not fuse it."""
    return found["fma.rn"] == source.count("tl.fma") and all(name.endswith(".rn") for name in found)


@pytest.mark.parametrize("capability", [80, 90])
@pytest.mark.parametrize("name", ["moments", "merge", "solver"])
def test_the_compensation_survives_compilation(launches, name, capability):
    source, arguments = launches[name]
    found = instructions(source, arguments, capability)
    assert is_uncontracted(source, found)
    # Every TwoSum is still there. The compiler may only share a repeated sum, or double by adding.
    written = len(re.findall(r"^\s+v\d+ = \w+ [-+] \w+$", source, re.MULTILINE))
    assert found["add.rn"] + found["sub.rn"] == pytest.approx(written, rel=0.03)


def test_tritons_default_would_contract(launches):
    source, arguments = launches["solver"]
    assert not is_uncontracted(source, instructions(source, arguments, 90, enable_fp_fusion=True))
