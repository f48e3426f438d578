"""SymPy minimises the sum of squares. The forms take their formulas from here, and theorems check them."""

from functools import cache

import sympy as sp

i, n, p = sp.symbols("i n p", integer=True, positive=True)
x, y = sp.IndexedBase("x"), sp.IndexedBase("y")
intercept, slope = sp.symbols("intercept slope")
sum_x, sum_y, sum_xx, sum_xy = sp.symbols("sum_x sum_y sum_xx sum_xy")

X, Y, beta = sp.MatrixSymbol("X", n, p), sp.MatrixSymbol("y", n, 1), sp.MatrixSymbol("beta", p, 1)
Q, U = (sp.MatrixSymbol(name, n, p) for name in "QU")
R, L, S, V = (sp.MatrixSymbol(name, p, p) for name in "RLSV")


@cache
def line() -> tuple[sp.Expr, sp.Expr]:
    """The intercept and slope at which both derivatives of Σ(y - intercept - slope·x)² vanish."""
    squared_error = (y[i] - intercept - slope * x[i]) ** 2
    sums = {1: n, x[i]: sum_x, y[i]: sum_y, x[i] ** 2: sum_xx, x[i] * y[i]: sum_xy}
    equations = []
    for parameter in (intercept, slope):
        terms = sp.expand(squared_error.diff(parameter)).args
        split = (term.as_independent(x[i], y[i], as_Add=False) for term in terms)
        equations.append(sum(factor * sums[row_part] for factor, row_part in split))
    (solution,) = sp.linsolve(equations, intercept, slope)
    return tuple(map(sp.cancel, solution))


def centred_slope() -> sp.Expr:
    """The slope when x and y are measured from their means, so that each sums to zero."""
    return sp.cancel(line()[1].subs({sum_x: 0, sum_y: 0}))


@cache
def normal_equations() -> tuple[sp.MatrixExpr, sp.MatrixExpr]:
    """G and g such that the gradient of ‖y - Xβ‖² is 2(Gβ - g)."""
    residual = Y - X * beta
    half_gradient = (sp.Trace(residual.T * residual).diff(beta) / 2).expand().doit()
    moments = -half_gradient.subs(beta, sp.ZeroMatrix(p, 1)).doit()
    return (half_gradient + moments).doit().subs(beta, sp.Identity(p)).doit(), moments


def solution(design: sp.MatrixExpr = X) -> sp.MatrixExpr:
    """G⁻¹g, with a factorisation in the place of X. Q, U and V have orthonormal columns."""
    gram, moments = (side.subs(X, design).doit() for side in normal_equations())
    gram = gram.subs({Q.T * Q: sp.Identity(p), U.T * U: sp.Identity(p)}).doit()
    return (gram.inverse() * moments).doit().subs(V.T.inverse(), V).doit()


def cholesky_solution() -> sp.MatrixExpr:
    return (L * L.T).inverse() * normal_equations()[1]
