"""Small changes to correct code. Whatever the verdict on a mutant, running it must bear that out."""

import ast
import random
import re
import runpy

import numpy as np
import pytest

from derive.reader.check import check
from numeric.testing import exact_fit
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


def least_squares(x, y, returns, claim, x_counts_rows):
    x = np.arange(len(y), dtype=float) if x_counts_rows else x
    degree = re.search(r"degree (\d)", claim)
    fit = exact_fit(x, y, intercept="coefficients" not in returns, degree=int(degree[1]) if degree else 1)
    values = {"intercept": fit.params[0], "slope": fit.params[-1], "r2": fit.r2}
    values["r"] = np.sign(values["slope"]) * np.sqrt(fit.r2)
    return np.hstack([values.get(name, fit.params) for name in returns.split(",")])


def hold_mutant_to_its_verdict(seed, folder):
    generator = random.Random(seed)
    path, name, returns, _ = generator.choice(
        [case.values for case in CASES if case.values[-1] == "proved" and "_" not in case.values[2]]
    )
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
        assert example.got != example.expected
    elif verdict:
        data = np.random.default_rng(seed).normal(3, 2, size=(50, 5))
        x, y = data[:, 1:] if "(n, p)" in verdict.inputs else data[:, 1], data[:, 0]
        expected = least_squares(x, y, returns, verdict.claim, "x is 0, 1" in verdict.inputs)
        np.testing.assert_allclose(really_returns(function, verdict.inputs, x, y), expected, rtol=1e-6)
    return verdict.status


@pytest.mark.parametrize("seed", range(MUTANTS))
def test_no_mutant_gets_a_wrong_verdict(seed, tmp_path):
    hold_mutant_to_its_verdict(seed, tmp_path)
