"""Small changes to correct code. Whatever the verdict on a mutant, running it must bear that out."""

import ast
import random
import runpy

import numpy as np
import pytest

from derive.reader.check import check
from tests.derive.reader.running import really_returns
from tests.derive.reader.test_corpus import CASES

MUTANTS = 24
SWAPS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.MatMult: ast.Mult,
    ast.Pow: ast.Mult,
}
SIBLINGS = {
    "sum": "mean",
    "mean": "sum",
    "var": "std",
    "std": "var",
    "T": "real",
    "ones": "zeros",
    "copy": "ravel",
}


def mutate(function, generator):
    """Change one operator, constant, name or attribute."""
    names = sorted(
        {
            node.id
            for node in ast.walk(function)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        }
        | {arg.arg for arg in function.args.args}
    )
    edits = []
    for node in (node for statement in function.body for node in ast.walk(statement)):
        match node:
            case ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in SWAPS:
                edits.append((node, "op", SWAPS[type(op)]()))
            case ast.Constant(bool(value)):
                edits.append((node, "value", not value))
            case ast.Constant(int(value)):
                edits.append((node, "value", value + generator.choice((-1, 1))))
            case ast.Name(name, ast.Load()) if name in names:
                edits.append((node, "id", generator.choice(names)))
            case ast.Attribute(attr=name) if name in SIBLINGS:
                edits.append((node, "attr", SIBLINGS[name]))
    setattr(*generator.choice(edits))


def hold_mutant_to_its_verdict(seed, folder):
    generator = random.Random(seed)
    path, name, returns, _ = generator.choice([case.values for case in CASES if case.values[-1] == "proved"])
    tree = ast.parse(path.read_text())
    mutate(next(node for node in tree.body if getattr(node, "name", None) == name), generator)
    (mutant := folder / "mutant.py").write_text(ast.unparse(tree))
    try:
        verdict = check(f"{mutant}:{name}", returns)
    except ValueError:
        return "refused"
    function = runpy.run_path(str(mutant))[name]
    if example := verdict.counterexample:
        real, got = (
            really_returns(function, verdict.inputs, example.x, example.y),
            np.array(example.got, float),
        )
        np.testing.assert_allclose(real[np.isfinite(got)], got[np.isfinite(got)], rtol=1e-8, atol=1e-9)
    elif verdict:
        data = np.random.default_rng(seed).normal(3, 2, size=(50, 5))
        x, y = data[:, 1:] if "(n, p)" in verdict.inputs else data[:, 1], data[:, 0]
        original = really_returns(runpy.run_path(str(path))[name], verdict.inputs, x, y)
        np.testing.assert_allclose(really_returns(function, verdict.inputs, x, y), original, rtol=1e-6)
    return verdict.status


@pytest.mark.parametrize("seed", range(MUTANTS))
def test_no_mutant_gets_a_wrong_verdict(seed, tmp_path):
    hold_mutant_to_its_verdict(seed, tmp_path)
