"""Weights and ridge."""

from derive.algebra import (
    column,
    definite,
    diag,
    equal,
    eye,
    independent,
    matrix,
    named,
    nonnegative,
    scalar,
    solve,
    sqrt,
    total,
    vstack,
    zeros,
)
from derive.forms.matrices import gram, moments
from derive.forms.notation import X, y
from derive.theorems.common import DESIGN, fit, rival, squared
from derive.theorems.theorem import Condition, Step, Theorem

w, ridge = column("w"), scalar("λ")
W, _scaled = named("W", diag(w)), named("Z", sqrt(w) * X)
_weighted = named("b", solve(X.T @ W @ X, X.T @ W @ y))
_weighted_excess = total(w * (y - X @ rival) ** 2) - total(w * (y - X @ _weighted) ** 2)
WEIGHTS = Theorem(
    name="weights",
    title="Weighted least squares",
    statement="Weighting the moments is the same as scaling each row by the root of its weight, and it "
    "minimises the weighted sum of squared errors.",
    conditions=[
        Condition(nonnegative(w), "no weight is negative"),
        Condition(independent(_scaled), "the columns are independent on the rows of positive weight"),
    ],
    steps=[
        Step(equal(X.T @ W @ X, _scaled.T @ _scaled), "Each row brings two roots of its weight."),
        Step(equal(X.T @ W @ (y - X @ _weighted), 0), "The weighted residual is orthogonal to the columns."),
        Step(equal(_weighted_excess, squared(_scaled @ (_weighted - rival))), "So the cross term is zero."),
    ],
    claims=[equal(_weighted, fit(_scaled, sqrt(w) * y)), nonnegative(_weighted_excess)],
    example=DESIGN | {w: [1, 4, 0, 1]},
    forms=("normal",),
)

_POSITIVE = Condition(definite(ridge), "the ridge is positive")
_padded = named("Z", vstack(X, sqrt(ridge) * eye("p")))
_shrunk = named("b", solve(gram + ridge * eye("p"), moments))
RIDGE_ROWS = Theorem(
    name="ridge-rows",
    title="Ridge as extra rows",
    statement="Adding λ to the diagonal of XᵀX is the same as adding a row √λ for each column, with y = 0. "
    "So ridge has one solution at any rank.",
    conditions=[_POSITIVE],
    steps=[
        Step(independent(_padded), "The extra rows alone make the columns independent."),
        Step(equal(gram + ridge * eye("p"), _padded.T @ _padded), "They add λ to each diagonal moment."),
        Step(equal(_padded.T @ vstack(y, zeros("p")), moments), "They add nothing on the right."),
    ],
    claims=[equal(_shrunk, fit(_padded, vstack(y, zeros("p"))))],
    example={X: [[1, 2], [2, 4], [3, 6]], y: [1, 2, 4], ridge: 4},
    forms=("normal",),
)

P, b = matrix("P", "q", "p"), column("b", "p")
_costs = [total(w * (y - X @ c) ** 2) + ridge * squared(P @ c) for c in (rival, b)]
_gap = named("d", b - rival)
RIDGE_MINIMUM = Theorem(
    name="ridge-minimum",
    title="Ridge minimises the penalised sum",
    statement="A solution of the penalised normal equations minimises Σw·e² + λ‖Pb‖². P picks the "
    "coefficients to penalise, so the intercept can be left free.",
    conditions=[
        Condition(nonnegative(w), "no weight is negative"),
        Condition(nonnegative(ridge), "the ridge is not negative"),
        Condition(
            equal((X.T @ W @ X + ridge * P.T @ P) @ b, X.T @ W @ y), "b solves the penalised normal equations"
        ),
    ],
    steps=[
        Step(
            equal(X.T @ W @ (y - X @ b), ridge * P.T @ P @ b),
            "The pull of the residuals balances the penalty.",
        ),
        Step(
            equal(_costs[0] - _costs[1], total(w * (X @ _gap) ** 2) + ridge * squared(P @ _gap)),
            "Expand both squares about b. The two cross terms cancel.",
        ),
    ],
    claims=[nonnegative(_costs[0] - _costs[1])],
    example=DESIGN | {w: [1, 1, 1, 1], P: [[0, 1]], ridge: 84, b: [3, "1/4"]},
)

THEOREMS = (WEIGHTS, RIDGE_ROWS, RIDGE_MINIMUM)
