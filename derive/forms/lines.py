"""The straight line y = intercept + slope·x, in each of its usual spellings."""

from derive.algebra import Expr, column, mean, named, scalar, size, sqrt, total, vstack
from derive.calculus import solving, sums
from derive.forms import accuracy, welford
from derive.forms.form import Form, Formula
from derive.forms.notation import (
    X_VARIES,
    dx,
    dy,
    mean_x,
    mean_y,
    n,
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

RAW_SUMS = (
    "It subtracts two nearly equal sums when x is far from zero, and loses twice as many digits as the "
    "values of x have in common. On Unix seconds few digits are left in float64, and none in float32."
)
CENTRED = (
    "It needs two passes over the data. The intercept is a difference of large numbers when x is far from "
    "zero, so predict from the means."
)


def line(slope: Expr, intercept: Expr | None = None, means: tuple[Expr, Expr] = (mean_x, mean_y)) -> Expr:
    """The parameters, intercept first. Unless an intercept is given, the line passes through the means."""
    slope = named("slope", slope, "b_1")
    return vstack(
        named("intercept", means[1] - slope * means[0] if intercept is None else intercept, "b_0"), slope
    )


def _from_raw_sums(name: str, title: str, solution: Expr) -> Form:
    return Form(name, title, "line", solution, (X_VARIES,), RAW_SUMS, accuracy.GRAM_MATRIX)


def _from_centred_sums(name: str, title: str, slope: Expr) -> Form:
    return Form(name, title, "line", line(slope), (X_VARIES,), CENTRED, accuracy.TWO_PASSES)


def _derived(centre: bool) -> tuple[Expr, Expr]:
    """The slope and intercept that minimise the sum of squares, as SymPy finds them."""
    intercept, slope = scalar("intercept"), scalar("slope")
    squares = total((y - intercept - slope * x) ** 2)
    equations = sums.normal_equations(squares, [intercept, slope], centre=centre)
    best, inlined = solving.solve(equations).best, equations.notation.inlined
    return inlined(best[slope]).args[0], inlined(best[intercept]).args[0]


def _over(denominator: Expr, slope_numerator: Expr) -> Expr:
    denominator = named("denominator", denominator, "d")
    return line(slope_numerator / denominator, (mean_y * sum_xx - mean_x * sum_xy) / denominator)


SUMMATION = _from_raw_sums("summation", "The summation form", line(*_derived(centre=False)))
SUMMATION_DOT = _from_raw_sums(
    "summation-dot", "Dot products, a mean and a sum", _over(sum_xx - mean_x * sum_x, sum_xy - mean_y * sum_x)
)
SUMMATION_MEANS = _from_raw_sums(
    "summation-means", "Dot products and means", _over(sum_xx - n * mean_x**2, sum_xy - n * mean_x * mean_y)
)
SUMMATION_CORRECTED = _from_raw_sums(
    "summation-corrected",
    "Corrected sums, with the intercept from the means",
    line((sum_xy - sum_x * sum_y / n) / (sum_xx - sum_x**2 / n)),
)

COVARIANCE = _from_centred_sums("covariance", "The covariance form", _derived(centre=True)[0])
covariance = named("covariance", total(dx * dy / (n - 1)), r"\operatorname{cov}(x, y)")
variance = named("variance", total(dx**2 / (n - 1)), r"\operatorname{var}(x)")
SAMPLE_COVARIANCE = _from_centred_sums(
    "sample-covariance", "Sample covariance over sample variance", covariance / variance
)

_state = {name: scalar(name) for name in ("mean_x", "mean_y", "s_xx", "s_xy")}
FINISH = Formula(
    "finish",
    "The line from a state, intercept first.",
    _state,
    (line(_state["s_xy"] / _state["s_xx"], means=(_state["mean_x"], _state["mean_y"])),),
)


def state(xs: Expr, ys: Expr) -> tuple[Expr, ...]:
    """What Welford's recurrences keep for these rows."""
    centred = xs - mean(xs)
    return size(xs.rows), mean(xs), mean(ys), total(centred**2), total(centred * (ys - mean(ys)))


WELFORD = Form(
    "welford",
    "Welford's running means and centred sums",
    "line",
    COVARIANCE.solution,
    (X_VARIES,),
    "It needs one pass, but its means are rounded while the sums are built on them. So it loses about as "
    "many digits as the values of x have in common: half of what the raw sums lose.",
    accuracy.RUNNING_MEANS,
    (welford.merge(), FINISH),
)

correlation = named("r", s_xy / sqrt(s_xx * s_yy))
_fitted = column("fitted")
R_SQUARED = Formula(
    "r_squared",
    "The share of the variation of y about its mean that the fitted values explain.",
    {"y": y, "fitted": _fitted},
    (1 - named("rss", total((y - _fitted) ** 2), r"\mathrm{RSS}") / s_yy,),
)

FORMS = (
    SUMMATION,
    SUMMATION_DOT,
    SUMMATION_MEANS,
    SUMMATION_CORRECTED,
    COVARIANCE,
    SAMPLE_COVARIANCE,
    WELFORD,
)
