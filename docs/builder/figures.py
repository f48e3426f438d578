"""The pictures of the lessons. Each docstring is its caption."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

import numeric
from docs.builder import atlas
from docs.builder.solvers import OURS
from numeric.examples import prices
from numeric.testing import make_dataset

DATA, FIT, GAP, QUIET = "#1f6fb4", "#d9480f", "#2b8a3e", "#868e96"
FIGURES: dict[str, Callable[[], Figure]] = {}


def _listed(draw: Callable[[], Figure]) -> Callable[[], Figure]:
    FIGURES[draw.__name__] = draw
    return draw


def _panels(count: int = 1, shared: bool = False) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(6, 3.3), layout="constrained")
    panels = list(figure.subplots(1, count, squeeze=False, sharex=shared, sharey=shared)[0])
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _draw_gaps(axes: Axes, curve: Callable[[np.ndarray], np.ndarray], label: str) -> None:
    """The prices, a curve, and the vertical gaps between them."""
    x, y = prices()
    smooth = np.linspace(x[0], x[-1], 100)
    axes.vlines(x, curve(x), y, color=GAP, linewidth=1, label="residual")
    axes.plot(smooth, curve(smooth), color=FIT, linewidth=2, label=label)
    axes.scatter(x, y, 22, DATA, zorder=3, label="price")
    axes.set(xlabel="trading day", ylabel="price, dollars", xticks=x[::5])
    axes.label_outer()


@_listed
def line() -> Figure:
    """The least-squares line makes the squares of the green gaps as small in total as they can be."""
    figure, (axes,) = _panels()
    x, y = prices()
    _draw_gaps(axes, numeric.fit(x, y).predict, "line")
    axes.scatter(x.mean(), y.mean(), 70, "black", marker="+", zorder=4, label="the two means")
    axes.legend(frameon=False, loc="lower right")
    return figure


@_listed
def bowl() -> Figure:
    """Contours of the sum of squares. Each point here stands for a line, and one point is lowest."""
    figure, (axes,) = _panels()
    x, y = prices()
    fit = numeric.fit(x, y)
    a, b = np.meshgrid(
        *(np.linspace(p - 4 * s, p + 4 * s, 80) for p, s in zip(fit.params, fit.stderr, strict=True))
    )
    squares = ((y - a[..., None] - b[..., None] * x) ** 2).sum(axis=-1)
    levels = np.round(fit.rss * np.array([1.1, 1.4, 2, 3, 5, 8]), -2)
    axes.clabel(axes.contour(a, b, squares, levels, colors=DATA, linewidths=1), fontsize="small")
    axes.scatter(fit.intercept, fit.coef[0], 30, FIT)
    axes.annotate(f"{fit.rss:.0f}", tuple(fit.params), (5, -9), textcoords="offset points", color=FIT)
    axes.set(xlabel="intercept a", ylabel="slope b")
    return figure


@_listed
def quadrants() -> Figure:
    """Each price spans a rectangle with the means. Blue areas add to the covariance; orange ones subtract."""
    figure, (axes,) = _panels()
    x, y = prices()
    for day, price in zip(x, y, strict=True):
        colour = DATA if (day - x.mean()) * (price - y.mean()) > 0 else FIT
        axes.fill_between([x.mean(), day], y.mean(), price, color=colour, alpha=0.12, linewidth=0)
        axes.scatter(day, price, 22, colour, zorder=3)
    axes.axvline(x.mean(), color=QUIET, linewidth=1)
    axes.axhline(y.mean(), color=QUIET, linewidth=1)
    axes.set(xlabel="trading day", ylabel="price, dollars", xticks=x[::5])
    return figure


@_listed
def projection() -> Figure:
    """A sketch in three dimensions. The fit is the point of the plane that lies straight below y."""
    figure, (axes,) = _panels()
    view = np.array([[1, 0], [0.55, 0.42], [0, 1]])  # from space to the page

    def arrow(
        start: np.ndarray, end: np.ndarray, colour: str, label: str, nudge: tuple[int, int], at: float = 1
    ) -> None:
        style = {"arrowstyle": "-|>", "color": colour, "linewidth": 2, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", end @ view, start @ view, arrowprops=style)
        place = (start + at * (end - start)) @ view
        axes.annotate(label, place, nudge, textcoords="offset points", color=colour, fontsize="large")

    origin, (across, away, up) = np.zeros(3), np.eye(3)
    y = np.array([3, 1.4, 2.2])
    fitted = y * [1, 1, 0]
    corners = np.array([[-0.7, -1, 0], [5.2, -1, 0], [5.2, 2.8, 0], [-0.7, 2.8, 0]])
    axes.add_patch(Polygon(corners @ view, color=QUIET, alpha=0.18, linewidth=0))
    axes.annotate("every possible Xc", np.array([3.2, -0.75, 0]) @ view, color="#495057")
    arrow(origin, 1.9 * across - 0.3 * away, "#495057", "ones", (4, -5))
    arrow(origin, 2.3 * away - 0.5 * across, "#495057", "x", (5, -5))
    arrow(origin, y, DATA, "y", (-14, 4), at=0.75)
    arrow(origin, fitted, FIT, "fitted values Xβ", (6, -8))
    arrow(fitted, y, GAP, "residual e", (7, 0), at=0.6)
    back = -0.25 * fitted / np.linalg.norm(fitted)
    axes.plot(*((fitted + np.array([back, back + 0.22 * up, 0.22 * up])) @ view).T, color=GAP, linewidth=1)
    axes.set(aspect="equal", ylim=(-0.5, 2.9))
    axes.set_axis_off()
    return figure


@_listed
def quadratic() -> Figure:
    """The quadratic, with its 95% confidence band and its residuals, as `fit.plot(x, y)` draws it."""
    figure = numeric.fit(*prices(), degree=2).plot(*prices())
    figure.set_size_inches(6, 4.6)
    return figure


@_listed
def variation() -> Figure:
    """R² is the share of the squared gaps on the left that has gone on the right."""
    figure, (left, right) = _panels(2, shared=True)
    x, y = prices()
    fit = numeric.fit(x, y)
    _draw_gaps(left, lambda days: np.full_like(days, y.mean()), "mean")
    _draw_gaps(right, fit.predict, "line")
    left.set_title(f"About the mean: {((y - y.mean()) ** 2).sum():.0f}", fontsize="medium")
    right.set_title(f"About the line: {fit.rss:.0f}", fontsize="medium")
    return figure


@_listed
def orthogonalised() -> Figure:
    """Over these days x and x² rise together. What is left of each, after the columns before it, does not."""
    figure, (left, right) = _panels(2)
    x, _ = prices()
    design = np.vander(x, 3, increasing=True)
    q, r = np.linalg.qr(design)
    for axes, columns in ((left, design / np.linalg.norm(design, axis=0)), (right, q * np.sign(np.diag(r)))):
        for column, colour, label in zip(columns.T, (QUIET, DATA, FIT), ("1", "x", "x²"), strict=True):
            axes.plot(x, column, ".-", color=colour, label=label)
        axes.set(xlabel="trading day", xticks=x[::5], ylim=(-0.45, 0.55))
    left.set_title("Columns of X, at length 1", fontsize="medium")
    right.set_title("Columns of Q", fontsize="medium")
    left.legend(frameon=False, ncols=3, loc="lower center")
    return figure


@_listed
def trade_off() -> Figure:
    """One simulated fit for each draw of the noise. Nearly equal predictors fix only the slopes' sum."""
    figure, panels = _panels(2, shared=True)
    first, other = make_dataset(50, 2).x.T
    noise = np.random.default_rng(0).standard_normal((300, len(first)))
    for axes, correlation in zip(panels, (0, 0.99), strict=True):
        x = np.column_stack([first, correlation * first + np.sqrt(1 - correlation**2) * other])
        slopes = numeric.fit(x, x.sum(axis=1) + noise).coef
        axes.scatter(slopes[:, 0], slopes[:, 1], 8, DATA, alpha=0.5, linewidths=0)
        axes.scatter(1, 1, 60, FIT, marker="+")
        axes.set(xlabel="first slope", aspect="equal")
        axes.set_title(f"Correlation {correlation}", fontsize="medium")
    panels[0].set_ylabel("second slope")
    return figure


@_listed
def digits() -> Figure:
    """Correct digits of a line in float64, as x moves away from zero."""
    figure, (axes,) = _panels()
    powers = range(13)
    colours = {"numeric.fit": GAP, "covariance": DATA, "welford": QUIET, "summation": FIT}
    for solver in (solver for solver in OURS if solver.name in colours):
        found = atlas.digits(solver, "float64", powers)[:, 0]
        axes.semilogx([10.0**p for p in powers], found, ".-", color=colours[solver.name], label=solver.name)
    axes.set(xlabel="offset: the mean of x over its spread", ylabel="correct digits", yticks=range(0, 17, 4))
    axes.legend(frameon=False, loc="lower left")
    return figure
