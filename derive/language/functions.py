"""The functions that typed text may call. Most are spelled out in a few, which every target has."""

import operator
from collections.abc import Callable
from functools import partial

from derive.algebra import Expr, applied, mean, number, size, sqrt, total

exp, log, sin, cos, magnitude = (partial(applied, name) for name in ("exp", "log", "sin", "cos", "abs"))


def _extreme(a: Expr, b: Expr, sign: Callable[[Expr, Expr], Expr]) -> Expr:
    if number(0) in (a, b):
        other = b if a is number(0) else a
        return sign(other, magnitude(other)) / 2
    return sign(a + b, magnitude(a - b)) / 2


def _spread(u: Expr, v: Expr) -> Expr:
    return total((u - mean(u)) ** 2 if u is v else (u - mean(u)) * (v - mean(v)))


def _covariance(u: Expr, v: Expr) -> Expr:
    return _spread(u, v) / (size(u.rows) - 1)


# These take scalars or columns, and act on each entry.
ENTRYWISE: dict[str, Callable[..., Expr]] = {
    "sqrt": sqrt,
    "abs": magnitude,
    "exp": exp,
    "log": log,
    "sin": sin,
    "cos": cos,
    "ln": log,
    "log2": lambda a: log(a) / log(number(2)),
    "log10": lambda a: log(a) / log(number(10)),
    "tan": lambda a: sin(a) / cos(a),
    "sinh": lambda a: (exp(a) - exp(-a)) / 2,
    "cosh": lambda a: (exp(a) + exp(-a)) / 2,
    "tanh": lambda a: 1 - 2 / (exp(2 * a) + 1),
    "max": lambda a, b: _extreme(a, b, operator.add),
    "min": lambda a, b: _extreme(a, b, operator.sub),
}

# These take columns, and give a scalar.
OVER_ROWS: dict[str, Callable[..., Expr]] = {
    "sum": total,
    "mean": mean,
    "len": lambda u: size(u.rows),
    "norm": lambda u: sqrt(total(u**2)),
    "var": lambda u: _covariance(u, u),
    "std": lambda u: sqrt(_covariance(u, u)),
    "dot": lambda u, v: total(u * v),
    "cov": _covariance,
    "corr": lambda u, v: _spread(u, v) / (sqrt(_spread(u, u)) * sqrt(_spread(v, v))),
}

OF_MATRICES = ("inv", "solve", "pinv", "diag", "eye")
OF_TWO = ("max", "min", "dot", "cov", "corr", "solve")
ARITY = {name: 2 if name in OF_TWO else 1 for name in (*ENTRYWISE, *OVER_ROWS, *OF_MATRICES)}
