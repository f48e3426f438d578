"""Pictures of a fit: the data, the curve, its confidence band and the residuals."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure, FigureBase

from numeric.inputs.blocks import FLOAT64, Block, Kind
from numeric.inputs.data import Data, prepare
from numeric.results.estimate import Estimate
from numeric.results.per_row import predict_stderr

MAX_POINTS = 5000  # more rows than this are drawn as a density
_SLICE_ROWS = 2**20
_BINS = (260, 130)
_CURVE_POINTS = 300
_LARGEST = 1e300
_DAY = 86400  # matplotlib counts dates in days
DATA_COLOUR, FIT_COLOUR = "#1f6fb4", "#d9480f"
DENSITY = LinearSegmentedColormap.from_list("density", ["#9cc3e6", DATA_COLOUR, "#0b2545"])

# Each call yields all the rows again, in parts.
Batches = Callable[[], Iterable[Data]]


def require_single(fit: Estimate, data: Data) -> None:
    if math.prod(fit.shape + data.batch) != 1:
        raise ValueError("a plot shows one fit, but this is a batch; fit the member that you want on its own")


def plot_fit(fit: Estimate, data: Data) -> Figure:
    """Draw one fit. With several predictors, the horizontal axis shows the fitted value."""
    require_single(fit, data)
    starts = range(0, data.rows, _SLICE_ROWS)
    return plot_fits({"": (fit, lambda: (data.cut(np.s_[start : start + _SLICE_ROWS]) for start in starts))})


def plot_fits(fits: Mapping[str, tuple[Estimate, Batches]]) -> Figure:
    """Draw titled fits side by side. The rows are read in batches, twice, so any number of them fits."""
    columns = math.ceil(math.sqrt(len(fits)))
    rows = math.ceil(len(fits) / columns)
    size = (7.5, 6) if len(fits) == 1 else (5 * columns, 4.4 * rows)
    figure = Figure(figsize=size, layout="constrained")
    places = [figure] if len(fits) == 1 else figure.subfigures(rows, columns, squeeze=False).flat
    for place, (title, (fit, batches)) in zip(places, fits.items(), strict=False):
        _Picture(fit, batches).draw(place, title)
    keys = {
        label: key
        for axes in figure.axes
        for key, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure


class _Picture:
    """Each row becomes three coordinates: its horizontal place, its response and its residual."""

    def __init__(self, fit: Estimate, batches: Batches) -> None:
        self.fit, self.batches = fit, batches
        self.single = fit.design.predictors == 1
        dated = self.single and fit.design.formats[0].kind not in (Kind.NUMBER, Kind.DURATION)
        self.x_unit = _DAY if dated else 1
        self.count, self.low, self.high = 0, np.full(3, np.inf), np.full(3, -np.inf)
        self.points = np.empty((3, 0))
        self.intervals: list[np.ndarray] = []
        for data in batches():
            self._survey(data)
        if not self.count:
            raise ValueError("there is no complete row to plot")
        if np.abs([self.low, self.high]).max() > _LARGEST:
            raise ValueError(f"values beyond {_LARGEST:g} cannot be drawn; rescale them")

    def _survey(self, data: Data) -> None:
        points = self._coordinates(data)
        self.count += points.shape[1]
        self.low = np.minimum(self.low, points.min(axis=1, initial=np.inf))
        self.high = np.maximum(self.high, points.max(axis=1, initial=-np.inf))
        if self.count <= MAX_POINTS:
            self.points = np.hstack([self.points, points])
        if not self.single:
            self.intervals.append(self._interval(data.cut(np.s_[:: data.rows // MAX_POINTS + 1])))

    def _coordinates(self, data: Data) -> np.ndarray:
        response, residual = data.y[0].floats().ravel(), self.fit.residuals(data).ravel()
        across = data.x[0].floats().ravel() / self.x_unit if self.single else response - residual
        points = np.stack([across, response, residual])
        complete = np.isfinite(points).all(axis=0)
        return points if complete.all() else points[:, complete]

    def _interval(self, data: Data) -> np.ndarray:
        """The fitted value and the two ends of its 95% confidence interval."""
        fitted = -self.fit.residuals(data._replace(y=[Block(np.zeros((data.rows, 1)), FLOAT64)])).ravel()
        half: Any = np.nan
        if self.fit.model.statistics:
            half = (self.fit.critical_t(0.05) * predict_stderr(self.fit, data)).ravel()
        return np.stack([fitted, fitted - half, fitted + half])

    def draw(self, figure: FigureBase, title: str) -> None:
        top, bottom = figure.subplots(2, sharex=True, height_ratios=[5, 2])
        if self.count <= MAX_POINTS:
            size = float(np.clip(250 / math.sqrt(self.count), 3, 24))
            for axes, values in zip((top, bottom), self.points[1:], strict=True):
                axes.scatter(
                    self.points[0], values, size, DATA_COLOUR, alpha=0.7, linewidths=0, zorder=2, label="data"
                )
        else:
            self._draw_density(figure, top, bottom)
        self._draw_fit(top)
        bottom.axhline(0, color=FIT_COLOUR, linewidth=1)
        self._label(top, bottom, title)

    def _draw_density(self, figure: FigureBase, top: Axes, bottom: Axes) -> None:
        """Count every row, so that one outlier among millions still shows."""
        span = np.where(self.high > self.low, self.high - self.low, np.maximum(np.abs(self.high), 1))
        low, high = self.low - 0.03 * span, self.high + 0.03 * span
        across, up = _BINS[0], np.array([_BINS[1], _BINS[1] * 2 // 5])
        counts = [np.zeros(across * bins, dtype=np.int64) for bins in up]
        for data in self.batches():
            shares = (self._coordinates(data) - low[:, None]) / (high - low)[:, None]
            column = np.minimum(shares[0] * across, across - 1).astype(np.intp)
            for total, share, bins in zip(counts, shares[1:], up, strict=True):
                row = np.minimum(share * bins, bins - 1).astype(np.intp)
                total += np.bincount(row * across + column, minlength=total.size)
        norm = LogNorm(1, max(10, *(total.max() for total in counts)))
        for k, (axes, total) in enumerate(zip((top, bottom), counts, strict=True), 1):
            extent = (low[0], high[0], low[k], high[k])
            cells = total.reshape(-1, across)
            image = axes.imshow(
                cells, DENSITY, norm, aspect="auto", interpolation="nearest", origin="lower", extent=extent
            )
        figure.colorbar(image, ax=[top, bottom], label="rows per cell", aspect=40)

    def _draw_fit(self, axes: Axes) -> None:
        across = np.linspace(self.low[0], self.high[0], _CURVE_POINTS)
        if self.single:
            curve, low, high = self._interval(prepare(across * self.x_unit, across))
        else:
            curve, (low, high) = across, _widest(np.hstack(self.intervals), across)
        if np.isfinite(low).any():
            axes.fill_between(
                across, low, high, color=FIT_COLOUR, alpha=0.2, linewidth=0, label="95% confidence"
            )
        axes.plot(across, curve, color=FIT_COLOUR, label="fit")

    def _label(self, top: Axes, bottom: Axes, title: str) -> None:
        (x_name, *_), (y_name,) = self.fit.design.names or ["x"], self.fit.design.response_names or ["y"]
        top.set_ylabel(y_name, parse_math=False)
        bottom.set_ylabel("residual")
        bottom.set_xlabel(x_name if self.single else f"fitted {y_name}", parse_math=False)
        if self.x_unit == _DAY:
            locator = dates.AutoDateLocator()
            bottom.xaxis.set_major_locator(locator)
            bottom.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        facts = [title, f"{self.count:,} rows"]
        if self.fit.model.statistics and math.isfinite(r2 := self.fit.solution.r2.item()):
            facts.append(f"R² = {r2:.4g}")
        top.set_title(",  ".join(filter(None, facts)), loc="left", parse_math=False)
        for axes in (top, bottom):
            axes.spines[["top", "right"]].set_visible(False)


def _widest(intervals: np.ndarray, across: np.ndarray) -> np.ndarray:
    """A band around the diagonal. Rows with much the same fitted value differ in their intervals."""
    fitted, _, high = intervals[:, np.isfinite(intervals).all(axis=0)]
    if not fitted.size:
        return np.full((2, across.size), np.nan)
    order = np.argsort(fitted)
    edges = np.unique(np.searchsorted(fitted[order], np.linspace(fitted.min(), fitted.max(), 25)))
    half = np.interp(across, fitted[order][edges], np.maximum.reduceat((high - fitted)[order], edges))
    return np.stack([across - half, across + half])
