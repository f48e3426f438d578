"""Evaluates expressions, log and sin included, in ball arithmetic: each result encloses the true value.

A comparison of balls is true only if it is certain. Where an operation has no value, or none that a float
could hold, the entry is NaN. Work inside `flint.ctx.workprec(BITS)`.
"""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction

import numpy as np
from flint import arb, arb_mat, fmpq

from derive.algebra import Dim, Expr, Fact, every_part, is_applied, operands, variables
from derive.algebra.exact import Evaluator

Array = np.ndarray
NAN, LARGEST = arb("nan"), arb(1e300)
ENTRYWISE: dict[str, Callable[..., arb]] = {
    **{name: getattr(arb, name) for name in ("log", "exp", "sin", "cos", "sqrt")},
    **{name: getattr(operator, name) for name in ("add", "sub", "mul", "neg", "abs", "pow")},
    "div": operator.truediv,
}
OTHERS = ("symbol", "number", "size", "ones", "zeros", "eye", "named", "sum", "mean")
OF_MATRICES = ("transpose", "matmul", "diag", "inv", "solve", "pinv")
BITS = 3000  # enough for a pivot to survive among columns that span the range of floats


def can_enclose(e: Expr) -> bool:
    return all(part.op in (*ENTRYWISE, *OTHERS, *OF_MATRICES) for part in every_part(e))


def ball(value: Fraction | int) -> arb:
    return arb(fmpq(value.numerator, value.denominator))


class Balls:
    """`data` holds a matrix of fractions for each symbol. Results are 2-D arrays of balls."""

    def __init__(self, data: Mapping[Expr, Array], sizes: Mapping[Dim, int]) -> None:
        self.sizes = sizes
        self.values = {symbol: np.frompyfunc(ball, 1, 1)(value) for symbol, value in data.items()}

    @classmethod
    def beside(cls, evaluator: Evaluator, terms: Iterable[Expr]) -> "Balls":
        """On the same data as an exact evaluator."""
        sizes: dict[Dim, int] = {(name,): count for name, count in evaluator.sizes.items()}
        return cls({symbol: evaluator(symbol) for symbol in variables(*terms)}, sizes)

    def __call__(self, root: Expr) -> Array:
        for e in every_part(root, skip=self.values.__contains__):
            self.values[e] = self._apply(e, [self.values[a] for a in operands(e)])
        return self.values[root]

    def holds(self, fact: Fact) -> Array:
        """Whether it is certainly true: for each entry if it is about the entries of a column."""
        kind, term = fact
        is_entrywise = term.op == "diag" or term.is_scalar or kind == "nonnegative"
        value = self(term.args[0] if term.op == "diag" else term)
        if is_entrywise:
            return {"independent": operator.ne, "nonnegative": operator.ge, "definite": operator.gt}[kind](
                value, 0
            )
        if kind == "independent":
            return np.array([[arb_mat(value.tolist()).det() != 0]])
        leading = (arb_mat(value[:k, :k].tolist()).det() for k in range(1, len(value) + 1))
        return np.array([[all(minor > 0 for minor in leading)]])

    def refutes(self, fact: Fact) -> bool:
        """Whether an equation or a sign certainly fails in some entry."""
        value = self(fact.term)
        return fact.kind in ("zero", "nonnegative") and bool(
            (value != 0 if fact.kind == "zero" else value < 0).any()
        )

    def _apply(self, e: Expr, args: list[Array]) -> Array:
        rows, cols = (self.sizes.get(side, 1) for side in e.shape)
        match e.data[0] if is_applied(e) else e.op, args:
            case "number" | "size" | "pi", []:
                value = arb.pi() if is_applied(e) else ball(self.sizes[e.data] if e.op == "size" else e.data)
                return np.full((1, 1), value, dtype=object)
            case "ones" | "zeros" | "eye", []:
                entries = (
                    np.eye(rows, dtype=int) if e.op == "eye" else np.full((rows, cols), int(e.op == "ones"))
                )
                return np.frompyfunc(arb, 1, 1)(entries.astype(object))
            case "named", [a]:
                return a
            case "transpose", [a]:
                return a.T
            case "matmul", [a, b]:
                return a @ b
            case "diag", [a]:
                return np.eye(rows, dtype=int).astype(object) * a
            case "sum" | "mean", [a]:
                return a.sum(axis=0, keepdims=True) / (len(a) if e.op == "mean" else 1)
            case "inv", [a]:
                return _inverse(a)
            case "solve", [a, b]:
                return _inverse(a) @ b
            case "pinv", [a]:
                return _inverse(a.T @ a) @ a.T
            case "pow", [a]:  # FLINT's own power is NaN for a ball that holds zero
                power = _entrywise(lambda entry: math.prod([entry] * abs(e.data), start=arb(1)), a)
                return power if e.data >= 0 else _entrywise(lambda entry: 1 / entry, power)
            case function, _:
                return _entrywise(ENTRYWISE[function], *args)


def _entrywise(function: Callable[..., arb], *args: Array) -> Array:
    def bounded(*entries: arb) -> arb:
        value = function(*entries) if all(entry.is_finite() for entry in entries) else NAN
        return value if abs(value) < LARGEST else NAN

    with np.errstate(all="ignore"):
        return np.frompyfunc(bounded, len(args), 1)(*args)


def _inverse(a: Array) -> Array:
    return np.array(arb_mat(a.tolist()).inv(nonstop=True).tolist(), dtype=object)
