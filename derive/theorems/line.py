"""The straight line."""

from derive.algebra import (
    Expr,
    equal,
    hstack,
    mean,
    named,
    nonnegative,
    nonzero,
    scalar,
    sqrt,
    substitute,
    total,
    vstack,
)
from derive.forms import Form, lines, matrices
from derive.forms.notation import (
    X_VARIES,
    Y_VARIES,
    X,
    dx,
    dy,
    mean_x,
    mean_y,
    n,
    one,
    s_xx,
    s_xy,
    s_yy,
    sum_x,
    sum_xx,
    sum_xy,
    sum_y,
    x,
    y,
)
from derive.theorems.common import LINE, fit
from derive.theorems.theorem import Condition, Step, Theorem, given, spelled_out

params = lines.COVARIANCE.solution
intercept, slope = params.args
error = named("e", y - intercept - slope * x)
r = lines.correlation
a, b, c, d = map(scalar, "abcd")


def written(form: Form) -> Expr:
    return spelled_out(form.solution, "slope", "intercept", "denominator")


LINE_RESIDUALS = Theorem(
    name="line-residuals",
    title="The residuals of a line",
    statement="The residuals sum to zero and are orthogonal to x, so the line passes through the means.",
    conditions=given(X_VARIES),
    steps=[
        Step(equal(error, dy - slope * dx), "Put in the intercept, and measure x and y from their means."),
        Step(equal(total(dx), 0), "Deviations from a mean sum to zero. The same holds for y."),
        Step(equal(total(dx * error), s_xy - slope * s_xx), "Multiply by the deviations of x and sum."),
        Step(equal(s_xy - slope * s_xx, 0), "That is the definition of the slope."),
    ],
    claims=[equal(total(error), 0), equal(total(x * error), 0), equal(intercept + slope * mean_x, mean_y)],
    example=LINE,
    forms=("covariance",),
)

_gap = named("h", (intercept - a) + (slope - b) * x)
LINE_MINIMUM = Theorem(
    name="line-minimum",
    title="No other line does better",
    statement="Any line a + b·x has a sum of squared errors at least as large as that of the covariance "
    "form.",
    conditions=given(X_VARIES),
    steps=[
        Step(
            equal(y - a - b * x, error + _gap),
            "The other line's error is ours plus the gap between the lines.",
        ),
        Step(equal(total(error * _gap), 0), "Our residuals sum to zero and are orthogonal to x."),
        Step(
            equal(total((y - a - b * x) ** 2) - total(error**2), total(_gap**2)),
            "Expand the square. The cross term is zero, and a sum of squares is left.",
        ),
    ],
    claims=[nonnegative(total((y - a - b * x) ** 2) - total(error**2))],
    example=LINE | {a: 1, b: 1},
    forms=("covariance",),
)

SUMMATION = Theorem(
    name="summation-covariance",
    title="The summation form is the covariance form",
    statement="Raw sums and centred sums give the same slope and intercept.",
    conditions=given(X_VARIES),
    steps=[
        Step(
            equal(s_xy, sum_xy - mean_x * sum_y - mean_y * sum_x + n * mean_x * mean_y), "Expand the product."
        ),
        Step(equal(n * s_xy, n * sum_xy - sum_x * sum_y), "A mean is a sum over n, so two terms cancel."),
        Step(equal(n * s_xx, n * sum_xx - sum_x**2), "Likewise, with x in the place of y."),
        Step(equal(written(lines.SUMMATION).args[1], slope), "Divide the one by the other, and n cancels."),
    ],
    claims=[equal(written(lines.SUMMATION), params)],
    example=LINE,
    forms=("summation", "covariance"),
)

_SPELLINGS = lines.SUMMATION_DOT, lines.SUMMATION_MEANS, lines.SUMMATION_CORRECTED
SPELLINGS = Theorem(
    name="summation-spellings",
    title="Three more spellings of the summation form",
    statement="Whether the correction is written with means, with sums or with one of each, the line is the "
    "same.",
    conditions=given(X_VARIES),
    steps=[
        Step(equal(mean_y * sum_x, n * mean_x * mean_y), "A sum is n times a mean."),
        Step(equal(mean_y * sum_x, sum_x * sum_y / n), "A mean is a sum over n. So the numerators agree."),
        Step(equal(sum_xx - mean_x * sum_x, s_xx), "So do the denominators, and none is zero."),
        Step(
            equal(mean_y * sum_xx - mean_x * sum_xy, mean_y * s_xx - mean_x * s_xy),
            "The corrections cancel in the intercept's numerator, which leaves the line through the means.",
        ),
    ],
    claims=[equal(written(form), written(lines.SUMMATION)) for form in _SPELLINGS],
    example=LINE,
    forms=("summation", *(form.name for form in _SPELLINGS)),
)

SAMPLE_COVARIANCE = Theorem(
    name="sample-covariance",
    title="The divisor n - 1 cancels",
    statement="The sample covariance over the sample variance is the slope.",
    conditions=given(X_VARIES),
    steps=[
        Step(nonzero(n - 1), "A single row would make x constant."),
        Step(equal(lines.covariance, s_xy / (n - 1)), "Take the divisor out of the sum."),
        Step(
            equal(lines.variance, s_xx / (n - 1)), "Likewise. It cancels only if both use the same divisor."
        ),
    ],
    claims=[equal(written(lines.SAMPLE_COVARIANCE), params)],
    example=LINE,
    forms=("sample-covariance", "covariance"),
)

_sd_x, _sd_y = named("sd_x", sqrt(s_xx / (n - 1)), "s_x"), named("sd_y", sqrt(s_yy / (n - 1)), "s_y")
SLOPE_CORRELATION = Theorem(
    name="slope-correlation",
    title="The slope is the correlation, rescaled",
    statement="The slope is r times the ratio of the standard deviations of y and x.",
    conditions=given(X_VARIES, Y_VARIES),
    steps=[
        Step(equal(_sd_y / _sd_x, sqrt(s_yy) / sqrt(s_xx)), "The divisor n - 1 cancels."),
        Step(
            equal(r, s_xy / (sqrt(s_xx) * sqrt(s_yy))),
            "Both sums of squares are positive, so the root splits.",
        ),
    ],
    claims=[equal(r * _sd_y / _sd_x, slope)],
    example=LINE,
    forms=("covariance",),
)

(_r_squared,) = lines.R_SQUARED(y, intercept + slope * x)
R_SQUARED = Theorem(
    name="r-squared-correlation",
    title="R² is r² for a line",
    statement="The share of variation that the line explains is the squared correlation, which is at most 1.",
    conditions=given(X_VARIES, Y_VARIES),
    steps=[
        Step(
            equal(total(error**2), s_yy - 2 * slope * s_xy + slope**2 * s_xx),
            "Centre the residuals and square.",
        ),
        Step(equal(total(error**2), s_yy - s_xy**2 / s_xx), "Put in the slope."),
        Step(equal(1 - r**2, total(error**2) / s_yy), "Divide by the variation of y."),
    ],
    claims=[equal(_r_squared, r**2), nonnegative(1 - r**2)],
    example=LINE,
    forms=("covariance",),
)

_u, _v = named("u", a * x + b), named("v", c * y + d)
_moved = substitute(spelled_out(params), {x: _u, y: _v})
SHIFT_AND_SCALE = Theorem(
    name="line-units",
    title="Shifting and scaling a line",
    statement="A shift of x or y leaves the slope alone, and a change of scale multiplies it by the ratio.",
    conditions=[*given(X_VARIES), Condition(nonzero(a), "x is not scaled by zero")],
    steps=[
        Step(equal(_u - mean(_u), a * dx), "The shift moves the mean too, so it leaves the deviations."),
        Step(equal(_v - mean(_v), c * dy), "Likewise for y."),
        Step(
            equal(total((a * dx) * (c * dy)) / total((a * dx) ** 2), c / a * slope),
            "The scales leave the sums.",
        ),
    ],
    claims=[equal(_moved, vstack(c * intercept + d - c / a * slope * b, c / a * slope))],
    example=LINE | {a: 2, b: 10, c: 3, d: -1},
    forms=("covariance",),
)

_through_origin = named("slope", sum_xy / sum_xx, "b_1")
_origin_excess = total((y - b * x) ** 2) - total((y - _through_origin * x) ** 2)
THROUGH_THE_ORIGIN = Theorem(
    name="through-the-origin",
    title="The line through the origin",
    statement="With no intercept nothing is centred: the best slope is Σxy over Σx².",
    conditions=[Condition(nonzero(sum_xx), "x is not all zero")],
    steps=[
        Step(
            equal(total((y - b * x) ** 2), total(y**2) - 2 * b * sum_xy + b**2 * sum_xx), "Expand the square."
        ),
        Step(equal(_origin_excess, (b - _through_origin) ** 2 * sum_xx), "Complete the square in b."),
    ],
    claims=[equal(fit(x), _through_origin), nonnegative(_origin_excess)],
    example=LINE | {b: 1},
    forms=("normal",),
)

_design = named("X", hstack(one, x))
_ON_A_DESIGN = matrices.NORMAL, matrices.INVERSE
LINE_AS_MATRIX = Theorem(
    name="line-as-matrix",
    title="The matrix form gives the line",
    statement="With X = [1, x], the normal equations give the intercept and slope of the scalar forms.",
    conditions=given(X_VARIES),
    steps=[
        Step(
            equal(_design.T @ _design, vstack(hstack(n, sum_x), hstack(sum_x, sum_xx))),
            "Each entry is a sum.",
        ),
        Step(equal(_design.T @ y, vstack(sum_y, sum_xy)), "So is each entry on the right."),
        Step(nonzero(n * sum_xx - sum_x**2), "The determinant is n times the variation of x."),
        Step(equal(_design.T @ _design @ params, _design.T @ y), "These rows say that Σe = 0 and Σxe = 0."),
    ],
    claims=[equal(substitute(form.solution, {X: _design}), params) for form in _ON_A_DESIGN],
    example=LINE,
    forms=("covariance", *(form.name for form in _ON_A_DESIGN)),
)

THEOREMS = (
    LINE_RESIDUALS,
    LINE_MINIMUM,
    SUMMATION,
    SPELLINGS,
    SAMPLE_COVARIANCE,
    SLOPE_CORRELATION,
    R_SQUARED,
    SHIFT_AND_SCALE,
    THROUGH_THE_ORIGIN,
    LINE_AS_MATRIX,
)
