"""Several fits side by side, as journals print them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from numeric.results import hypotheses
from numeric.results.estimate import Estimate
from numeric.results.fit import Fit
from numeric.results.rendering import Grid, render

STAR_LEVELS = (0.1, 0.05, 0.01)


def table(
    fits: Fit | Iterable[Fit] | Mapping[Any, Fit],
    format: str = "text",
    *,
    digits: int = 4,
    stars: bool = True,
) -> str:
    """Set fits side by side: a row for each parameter, with its standard error below it in parentheses.

    Args:
        fits: Single fits. The keys of a mapping become the columns' titles.
        format: "text", "markdown", "latex" or "html". A notebook shows the first and the last as a table.
        digits: How many significant digits a number gets.
        stars: Whether to mark p-values below 0.1, 0.05 and 0.01.
    """
    if not isinstance(fits, Mapping):
        fits = {f"({number})": fit for number, fit in enumerate([fits] if isinstance(fits, Fit) else fits, 1)}
    if not fits or not all(isinstance(fit, Fit) and not fit.shape for fit in fits.values()):
        raise ValueError("table needs one or more single fits. For a batch, use fit.to_frame().")
    if digits not in range(1, 18):
        raise ValueError(f"digits must be from 1 to 17, not {digits!r}.")
    estimates = [fit._estimate for fit in fits.values()]
    columns = [_parameter_cells(estimate, digits, stars) for estimate in estimates]
    parameters = []
    for key in dict.fromkeys(key for column in columns for key in column):
        values, errors = zip(*(column.get(key, ("", "")) for column in columns), strict=True)
        parameters += [[key[0], *values], ["", *errors]]
    facts = [_facts(estimate, digits) for estimate in estimates]
    names = dict.fromkeys(name for own in facts for name in own)
    legend = ", ".join(f"{'*' * count} p < {level}" for count, level in enumerate(STAR_LEVELS, 1))
    notes = ["Standard errors in parentheses." + f" {legend}." * stars]
    sections = [parameters, [[name, *(own.get(name, "") for own in facts)] for name in names]]
    return render(Grid(["", *map(str, fits)], sections, notes), format)


def _parameter_cells(fit: Estimate, digits: int, stars: bool) -> dict[tuple[str, int], tuple[str, str]]:
    """By name, and by how often that name came before. All spellings of the intercept share a row."""
    names, blank = fit.names, [math.nan] * len(fit.names)
    if fit.model.intercept and names[0] == "intercept":
        names[0] = "Intercept"
    errors, chances = (fit.stderr(), fit.p()) if fit.model.statistics else (blank, blank)
    cells = {}
    for place, (name, value, error, p) in enumerate(zip(names, fit.params(), errors, chances, strict=True)):
        marks = "*" * sum(stars and p < level for level in STAR_LEVELS)
        below = "" if math.isnan(error) else f"({_figure(error, digits)})"
        cells[name, names[:place].count(name)] = _figure(value, digits) + marks, below
    return cells


def _facts(fit: Estimate, digits: int) -> dict[str, str]:
    facts = {"Response": (fit.design.response_names or ["y"])[0], "Observations": f"{fit.n():,}"}
    if fit.model.statistics:
        measures = {"R²": fit.solution.r2, "Adjusted R²": hypotheses.adj_r2(fit), "F": hypotheses.f(fit)}
        facts |= {name: _figure(float(value), digits) for name, value in measures.items()}
    if fit.model.statistics and not fit.model.ridge:
        facts["Standard errors"] = fit.sandwich.cov_type if fit.sandwich else "classical"
    if fit.sandwich and fit.sandwich.cov_type == "cluster":
        facts["Clusters"] = " and ".join(f"{count:,}" for count in fit.sandwich.clusters)
    if fit.sandwich and fit.sandwich.cov_type == "HAC":
        facts["Lags"] = str(fit.sandwich.lags)
    return facts


def _figure(value: float, digits: int) -> str:
    """Trailing zeros are kept, and a number below a billion is written out."""
    if math.isnan(value):
        return "-"
    text = f"{value:#.{digits}g}"
    return f"{value:.0f}" if "e+" in text and abs(value) < 1e9 else text.replace(".e", "e").removesuffix(".")
