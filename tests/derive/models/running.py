"""Runs formulas on fractions, by Python's own evaluation. It shares nothing with the reader of models."""

import ast
import math
from fractions import Fraction

import numpy as np
import sympy

as_fractions = np.frompyfunc(lambda value: Fraction(str(value)), 1, 1)


def _rounded(function):
    """Any fixed function will do, since the steps are right for any values of the columns."""
    return np.frompyfunc(lambda *values: Fraction(function(*values)), function.__code__.co_argcount, 1)


def _inverse(a):
    return as_fractions(np.array(sympy.Matrix(a.tolist()).inv().tolist(), dtype=object))


def _mean(u):
    return u.sum() / Fraction(len(u))


class _Norm(list):
    def __pow__(self, two):
        return sum(entry**two for entry in self)


log = _rounded(lambda v: math.log(v))
_power = _rounded(lambda a, k: a**k)
FUNCTIONS = {
    "sum": sum,
    "mean": _mean,
    "len": lambda u: Fraction(len(u)),
    "var": lambda u: sum((u - _mean(u)) ** 2) / (len(u) - 1),
    "abs": abs,
    "max": np.maximum,
    "log": log,
    "ln": log,
    "log10": lambda u: log(u) / log(10),
    "exp": _rounded(lambda v: math.exp(v)),
    "sin": _rounded(lambda v: math.sin(v)),
    "cos": _rounded(lambda v: math.cos(v)),
    "sqrt": _rounded(lambda v: math.sqrt(v)),
    "inv": _inverse,
    "solve": lambda a, b: _inverse(a) @ b,
    "norm": _Norm,
    "ones": lambda n: as_fractions(np.ones(int(n), int)),
    "eye": lambda n: as_fractions(np.eye(int(n), dtype=int)),
    "diag": np.diag,
    "column_stack": np.column_stack,
    "Fraction": Fraction,
    "power": lambda a, k: a**k if isinstance(a, _Norm) else _power(a, k),
}


class _Exactly(ast.NodeTransformer):
    def visit_Constant(self, node):
        return ast.Call(ast.Name("Fraction"), [ast.Constant(repr(node.value))], [])

    def visit_Subscript(self, node):
        return node

    def visit_BinOp(self, node):
        self.generic_visit(node)
        return (
            ast.Call(ast.Name("power"), [node.left, node.right], []) if isinstance(node.op, ast.Pow) else node
        )


def value(formula, names):
    tree = _Exactly().visit(ast.parse(formula.replace("^", "**").replace("²", "**2")))
    return eval(ast.unparse(tree), FUNCTIONS | {"__builtins__": {}}, names)


def run_steps(steps, data):
    names = dict(data)
    for name, formula in steps:
        assert name not in names, f"the step {name} overwrites a name"
        names[name] = value(formula, names)
    return names


def objective(model, names):
    left, is_equation, right = model.partition("=")
    return (
        sum((value(left, names) - value(right.strip(), names)) ** 2) if is_equation else value(model, names)
    )
