"""An audit's table as a picture."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from numeric.audit.digits import FULL_MARKS, to_tenths
from numeric.audit.report import Report, Result

_SWEEPS = {
    "offset": "offset, in spreads of x",
    "collinearity": "condition number",
    "scale": "scale",
    "size": "rows",
}


def plot_report(report: Report) -> Figure:
    """A panel for each thing that was varied, and one for the named cases."""
    sweeps = [axis for axis in _SWEEPS if any(result.case.axis == axis for result in report.results)]
    figure = Figure(figsize=(2.6 * len(sweeps) + 3.6, 3.6), layout="constrained")
    *panels, named = figure.subplots(1, len(sweeps) + 1, sharey=True, width_ratios=[1] * len(sweeps) + [1.4])
    for index, (dtype, needed) in enumerate(report.needed.items()):
        colour = f"C{index}"
        results = [result for result in report.results if result.dtype == dtype]
        for panel, axis in zip(panels, sweeps, strict=True):
            points = [(r.case.level, r.score.digits) for r in results if r.case.axis == axis]
            panel.semilogx(*zip(*points, strict=True), "o-", color=colour, label=dtype, clip_on=False)
            panel.set_xlabel(_SWEEPS[axis])
        _bars(named, [r for r in results if r.case.level is None], index, len(report.needed))
        for panel in (*panels, named):
            panel.axhline(needed, color=colour, linestyle=":", label=f"{dtype} fails below")
            panel.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="correct digits", ylim=(0, FULL_MARKS + 1), yticks=range(0, 17, 4))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle(f"Correct digits of {report.name}", parse_math=False)
    return figure


def _bars(panel: Axes, results: list[Result], index: int, count: int) -> None:
    places = np.arange(len(results))
    heights = [to_tenths(result.score.digits) for result in results]
    bars = panel.bar(
        places + 0.8 * (index - (count - 1) / 2) / count, heights, 0.8 / count, color=f"C{index}"
    )
    panel.bar_label(bars, fmt="%.1f", fontsize="small")
    panel.set_xticks(places, [result.case.label.replace(" ", "\n") for result in results], fontsize="small")
