"""Least squares as a projection, for any number of columns."""

from derive.algebra import column, equal, eye, hstack, independent, inv, named, nonnegative, total
from derive.forms import lines
from derive.forms.matrices import INVERSE, gram, moments
from derive.forms.notation import FULL_RANK, FULL_RANK_WITH_ONES, Y_VARIES, X, dy, mean_y, one, s_yy, y
from derive.theorems.common import DESIGN, PREDICTORS, beta, fit, residual, rival, squared
from derive.theorems.theorem import Condition, Step, Theorem, given

ORTHOGONAL = Theorem(
    name="orthogonal-residuals",
    title="The residuals are orthogonal to the columns",
    statement="The normal equations have a solution, and they say that no column can explain what is left "
    "of y.",
    conditions=given(FULL_RANK),
    steps=[
        Step(independent(gram), "If Gv = 0 then ‖Xv‖² = vᵀGv = 0, so Xv = 0, and so v = 0."),
        Step(equal(gram @ beta, moments), "So the normal equations can be solved."),
        Step(equal(X.T @ residual, moments - gram @ beta), "Multiply the residual by Xᵀ."),
    ],
    claims=[equal(X.T @ residual, 0)],
    example=DESIGN,
    forms=("normal",),
)

_gap = named("h", X @ (beta - rival))
_excess = squared(y - X @ rival) - squared(residual)
_PYTHAGORAS = [
    Step(equal(y - X @ rival, residual + _gap), "Add and subtract the fitted values."),
    Step(equal(residual.T @ _gap, 0), "The residual is orthogonal to every combination of the columns."),
    Step(equal(_excess, squared(_gap)), "Expand the square. The cross term is zero, and a square is left."),
]
MINIMUM = Theorem(
    name="minimum",
    title="The solution is the minimum",
    statement="No coefficients c have a smaller sum of squared errors than the solution of the normal "
    "equations.",
    conditions=given(FULL_RANK),
    steps=_PYTHAGORAS,
    claims=[nonnegative(_excess)],
    example=DESIGN,
    forms=("normal",),
)

UNIQUE = Theorem(
    name="unique",
    title="The minimum is unique at full rank",
    statement="Coefficients that fit as well as the solution are the solution.",
    conditions=[
        *given(FULL_RANK),
        Condition(equal(squared(y - X @ rival), squared(residual)), "c has the least sum of squared errors"),
    ],
    steps=[
        *_PYTHAGORAS,
        Step(equal(squared(_gap), 0), "The two sums of squared errors are equal."),
        Step(equal(_gap, 0), "Only the zero vector has length zero."),
    ],
    claims=[equal(rival, beta)],
    example=DESIGN | {y: [3, 7, 9, 17]},
    forms=("normal",),
)

BY_INVERSE = Theorem(
    name="inverse",
    title="Inverting and solving agree",
    statement="Multiplying by the inverse of XᵀX gives what solving the normal equations does.",
    conditions=given(FULL_RANK),
    steps=[
        Step(independent(gram), "Independent columns make XᵀX invertible. A column of ones does not."),
        Step(equal(gram @ INVERSE.solution, moments), "G cancels its inverse, so the normal equations hold."),
    ],
    claims=[equal(INVERSE.solution, beta)],
    example=DESIGN,
    forms=("inverse", "normal"),
)

EXACT_FIT = Theorem(
    name="exact-fit",
    title="A zero residual identifies the solution",
    statement="Coefficients that reproduce y exactly are the least-squares solution.",
    conditions=[*given(FULL_RANK), Condition(equal(X @ rival, y), "c reproduces y")],
    steps=[Step(equal(gram @ rival, moments), "Multiply by Xᵀ: c solves the normal equations.")],
    claims=[equal(rival, beta)],
    example=DESIGN | {y: [2, 8, 10, 16]},
    forms=("normal",),
)

_hat, _v = named("H", X @ inv(gram) @ X.T), column("v")
_leverage = _v.T @ _hat @ _v
HAT_MATRIX = Theorem(
    name="hat-matrix",
    title="The hat matrix is a projection",
    statement="H takes y to its fitted values. It is symmetric, does nothing more when applied twice, and "
    "leaves the columns of X alone. With v a unit vector, each leverage lies between 0 and 1.",
    conditions=given(FULL_RANK),
    steps=[
        Step(equal(inv(gram).T, inv(gram)), "The inverse of a symmetric matrix is symmetric."),
        Step(
            equal(_hat @ _hat, X @ inv(gram) @ gram @ inv(gram) @ X.T),
            "XᵀX appears in the middle, and cancels.",
        ),
        Step(equal(_leverage, squared(_hat @ _v)), "So H = HᵀH, which makes this a squared length."),
        Step(equal(squared(_v) - _leverage, squared((eye("n") - _hat) @ _v)), "The same holds of I - H."),
    ],
    claims=[
        equal(_hat @ y, X @ beta),
        equal(_hat.T, _hat),
        equal(_hat @ _hat, _hat),
        equal(_hat @ X, X),
        nonnegative(_leverage),
        nonnegative(squared(_v) - _leverage),
    ],
    example=DESIGN | {_v: [1, 0, 0, 0]},
    forms=("normal",),
)

_design = named("D", hstack(one, X))
_fitted = named("fitted", _design @ fit(_design), r"\hat{y}")
_error = named("e", y - _fitted)
ZERO_SUM = Theorem(
    name="residuals-sum-to-zero",
    title="With an intercept, the residuals sum to zero",
    statement="The residuals sum to zero, so the fitted values have the mean of y.",
    conditions=given(FULL_RANK_WITH_ONES),
    steps=[
        Step(equal(_design.T @ _error, 0), "The residual is orthogonal to every column."),
        Step(equal(one.T @ _error, 0), "The first of those columns is all ones."),
    ],
    claims=[equal(total(_error), 0), equal(total(_fitted), total(y))],
    example=PREDICTORS,
    forms=("normal",),
)

_explained = named("explained", total((_fitted - mean_y) ** 2), r"\mathrm{ESS}")
_r_squared = named("R²", lines.R_SQUARED(y, _fitted)[0], "R^2")
SUM_OF_SQUARES = Theorem(
    name="sum-of-squares",
    title="The sum of squares splits",
    statement="With an intercept, the variation of y is the explained part plus the residual part. "
    "So R² is the explained share, and lies between 0 and 1.",
    conditions=given(FULL_RANK_WITH_ONES, Y_VARIES),
    steps=[
        Step(equal(dy, (_fitted - mean_y) + _error), "Add and subtract the fitted values."),
        Step(equal(total(_error * _fitted), 0), "The residual is orthogonal to the fitted values."),
        Step(equal(total(_error), 0), "It also sums to zero, so the cross term vanishes when we square."),
    ],
    claims=[
        equal(s_yy, _explained + total(_error**2)),
        equal(_r_squared, _explained / s_yy),
        nonnegative(_r_squared),
        nonnegative(1 - _r_squared),
    ],
    example=PREDICTORS,
    forms=("normal",),
)

THEOREMS = (ORTHOGONAL, MINIMUM, UNIQUE, BY_INVERSE, EXACT_FIT, HAT_MATRIX, ZERO_SUM, SUM_OF_SQUARES)
