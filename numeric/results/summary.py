"""A fit in words and a table, for a terminal and for a notebook."""

import math

import numpy as np

from numeric.results import hypotheses
from numeric.results.estimate import Estimate
from numeric.results.rendering import Grid, render

SHOWN_MEMBERS = 10
EQUATION_TERMS = 8


def summarise(fit: Estimate) -> str:
    title, table, notes = _batch(fit) if fit.shape else _single(fit)
    if fit.model.ridge:
        notes.append(f"Ridge penalty {fit.model.ridge:g}: standard errors are not defined.")
    elif fit.sandwich:
        notes.append(
            f"Standard errors: {fit.sandwich.description()}. p-values are from the normal distribution."
        )
    elif fit.model.statistics:
        notes.append("Standard errors: classical, for independent errors of equal variance.")
    if fit.form:
        notes.append(
            f"Computed by the {fit.form} form in floating point: not correctly rounded, with no error bound."
        )
    else:
        notes.append("Each parameter is the exact solution, rounded once to float64.")
    return render(Grid(table[0], [table[1:]], notes, title))


def _number(value: float, digits: int) -> str:
    return "-" if math.isnan(value) else f"{value:.{digits}g}"


def _equation(fit: Estimate) -> str:
    names = [""] * fit.model.intercept + [f"·{name}" for name in fit.names[fit.model.intercept :]]
    terms = [
        (value, name)
        for value, name in zip(fit.params().tolist(), names, strict=True)
        if not math.isnan(value)
    ]
    text = "".join(
        f" {'-' if value < 0 else '+'} {abs(value):.6g}{name}" for value, name in terms[:EQUATION_TERMS]
    )
    text = ("-" + text[3:] if text.startswith(" -") else text[3:]) or "0"
    (response,) = fit.design.response_names or ["y"]
    return f"{response} = {text}{' + …' * (len(terms) > EQUATION_TERMS)}"


def _single(fit: Estimate) -> tuple[str, list[list[str]], list[str]]:
    columns = {"estimate": (fit.params(), 10)}
    facts = [f"n = {fit.n():,}", f"rank = {fit.rank()}"]
    if fit.model.statistics:
        (low, high), r2 = fit.conf_int(0.05).T, fit.solution.r2
        columns |= {
            "std error": (fit.stderr(), 4),
            "z" if fit.sandwich else "t": (fit.t(), 4),
            "p": (fit.p(), 3),
        }
        columns |= {"2.5%": (low, 6), "97.5%": (high, 6)}
        explained = "undefined" if math.isnan(r2) else f"{r2:.6g}"
        facts += [
            f"R² = {explained}{'' if fit.model.intercept else ' (uncentred)'}",
            f"RSS = {fit.solution.rss:.6g}",
        ]
    table = [["", *columns]]
    table += [
        [name, *(_number(values[index], digits) for values, digits in columns.values())]
        for index, name in enumerate(fit.names)
    ]
    notes = [", ".join(facts)]
    if fit.model.statistics and fit.freedom() > 0:
        notes.append(_measures(fit))
    if fit.rank() < len(fit.names):
        aliased = ", ".join(name for name, lost in zip(fit.names, fit.aliased(), strict=True) if lost)
        notes.append(f"Aliased with earlier columns, and left out: {aliased}.")
    return (fit.design.expansion and fit.design.expansion.title) or _equation(fit), table, notes


def _measures(fit: Estimate) -> str:
    measures = [f"Adjusted R² = {_number(float(hypotheses.adj_r2(fit)), 6)}"]
    if not math.isnan(f := hypotheses.f(fit)):
        p = hypotheses.f_tail(fit, f, fit.rank() - fit.model.intercept)
        measures.append(f"F = {f:.6g} (p = {p:.3g})")
    if hypotheses.has_likelihood(fit):
        measures += [f"AIC = {hypotheses.aic(fit):.2f}", f"BIC = {hypotheses.bic(fit):.2f}"]
    return ", ".join(measures)


def _batch(fit: Estimate) -> tuple[str, list[list[str]], list[str]]:
    total, statistics = math.prod(fit.shape), fit.model.statistics
    table = [["", *fit.names, "n", *["R²"] * statistics]]
    titles = fit.design.response_names if fit.shape == (len(fit.design.response_names or ()),) else None
    places = np.arange(min(fit.shape[-1], SHOWN_MEMBERS))
    if fit.axis:
        places, titles = fit.axis.shown(SHOWN_MEMBERS)
    params, counts = fit.params(), fit.n()
    for flat in range(min(total, SHOWN_MEMBERS)):
        *member, place = np.unravel_index(flat, fit.shape)
        index, title = (*member, places[place]), titles[place] if titles else str(place)
        cells = [*(_number(value, 6) for value in params[index]), f"{counts[index]:,}"]
        cells += [_number(fit.solution.r2[index], 4)] if statistics else []
        table.append([", ".join([*map(str, member), title]), *cells])
    notes = [f"The first {SHOWN_MEMBERS} are shown."] * (total > SHOWN_MEMBERS)
    return f"{total:,} fits, in a batch of shape {fit.shape}", table, notes
