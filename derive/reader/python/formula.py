"""A typed formula: a Python expression in x, y and n, with the functions of a textbook."""

import ast
import keyword

from derive.reader.errors import BadInput
from derive.reader.python.files import parse
from derive.reader.python.objects import bound_names
from derive.reader.python.source import names_in

MAX_CHARACTERS = 10_000
SIGNS = str.maketrans({"^": "**", "×": "*", "·": "*", "−": "-", "²": "**2", "ᵀ": ".T"})
ABBREVIATIONS = {
    "X": "x",
    "Y": "y",
    "p": "x.shape[1]",
    "xbar": "np.mean(x)",
    "ybar": "np.mean(y)",
    "Sxx": "(x - x.mean()) @ (x - x.mean())",
    "Sxy": "(x - x.mean()) @ (y - y.mean())",
    "Syy": "(y - y.mean()) @ (y - y.mean())",
}
VOCABULARY = """
import math, numpy, numpy as np
from builtins import abs, float, len, range, sum, zip
from numpy import column_stack, diag, cos, dot, exp, eye, hstack, log, mean, ones, pi, sin, sqrt, vstack
from numpy.linalg import cholesky, inv, norm, pinv, qr, solve
from statistics import correlation as corr, covariance as cov, stdev as std, variance as var
"""


def as_module(formula: str, inputs: list[str]) -> ast.Module:
    """A module that defines the function `formula` of these inputs. The first is a column."""
    if len({name for name in inputs if name.isidentifier() and not keyword.iskeyword(name)}) < len(inputs):
        raise BadInput(
            "in a formula, the weights and the ridge each need a name of their own, such as w and lam"
        )
    if len(formula) > MAX_CHARACTERS:
        raise BadInput(
            f"the formula is longer than {MAX_CHARACTERS:,} characters; put it in a file, as a function"
        )
    body = parse(formula.translate(SIGNS).strip(), "the formula").body
    if not body or not all(isinstance(line, ast.Assign | ast.Expr) for line in body):
        raise BadInput(
            "a formula is an expression, after any number of assignments; for code, give file.py:function"
        )
    module = ast.parse(VOCABULARY)
    written = ast.Module(body, [])
    usable = {
        name: text for name, text in ABBREVIATIONS.items() if names_in(ast.parse(text)) <= {"np", *inputs}
    }
    usable["n"] = f"len({inputs[0]})"
    known = bound_names(module) | usable.keys() | {*inputs}
    own = {
        node.id
        for node in ast.walk(written)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    if unknown := names_in(written) - known - own:
        raise BadInput(f"the formula uses {min(unknown)}, which is none of: {', '.join(sorted(known))}")
    lines = [
        f"{name} = {usable[name]}" for name in sorted(names_in(written) & usable.keys() - own - {*inputs})
    ]
    (function,) = ast.parse(f"def formula({', '.join(inputs)}): {'; '.join([*lines, 'pass'])}").body
    assert isinstance(function, ast.FunctionDef)
    last = body[-1]
    assert isinstance(last, ast.Assign | ast.Expr)
    function.body += [*body[:-1], ast.copy_location(ast.Return(last.value), last)]
    module.body.append(function)
    return module
