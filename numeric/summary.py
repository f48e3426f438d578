"""A fit in words and a table, for a terminal and for a notebook."""

import html
import math
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from numeric.result import Fit

SHOWN_MEMBERS = 10
EQUATION_TERMS = 8


class Summary(str):
    """Text that also knows how a notebook should show it."""

    html: str

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


def summarise(fit: "Fit") -> Summary:
    from numeric.result import Fit

    plain = Fit(fit.solution, fit.model, fit.columns, fit.responses)  # NumPy, whatever went in
    title, table, notes = _batch(plain) if fit.shape else _single(plain)
    if fit.model.ridge:
        notes.append(f"Ridge penalty {fit.model.ridge:g}: standard errors are not defined.")
    if fit.form:
        notes.append(
            f"Computed by the {fit.form} form in floating point: not correctly rounded, with no error bound."
        )
    else:
        notes.append("Each parameter is the exact solution, rounded once to float64.")
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip() for row in table
    ]
    summary = Summary("\n".join([title, "", *lines, "", *notes]))
    head, *body = ([html.escape(cell) for cell in row] for row in table)
    rows = "".join(f"<tr><th>{row[0]}</th><td>{'</td><td>'.join(row[1:])}</td></tr>" for row in body)
    summary.html = (
        f"<p><code>{html.escape(title)}</code></p><table><thead><tr><th>{'</th><th>'.join(head)}</th></tr></thead>"
        f"<tbody>{rows}</tbody></table><p>{'<br>'.join(map(html.escape, notes))}</p>"
    )
    return summary


def _number(value: float, digits: int) -> str:
    return "-" if math.isnan(value) else f"{value:.{digits}g}"


def _equation(fit: "Fit") -> str:
    names = [""] * fit.model.intercept + [f"·{name}" for name in fit.names[fit.model.intercept :]]
    terms = [
        (value, name) for value, name in zip(fit.params.tolist(), names, strict=True) if not math.isnan(value)
    ]
    text = "".join(
        f" {'-' if value < 0 else '+'} {abs(value):.6g}{name}" for value, name in terms[:EQUATION_TERMS]
    )
    text = ("-" + text[3:] if text.startswith(" -") else text[3:]) or "0"
    return f"{fit.responses[0] if fit.responses else 'y'} = {text}{' + …' * (len(terms) > EQUATION_TERMS)}"


def _single(fit: "Fit") -> tuple[str, list[list[str]], list[str]]:
    columns = {"estimate": (fit.params, 10)}
    facts = [f"n = {fit.n:,}", f"rank = {fit.rank}"]
    if fit.model.statistics:
        low, high = fit.conf_int().T
        columns |= {
            "std error": (fit.stderr, 4),
            "t": (fit.t, 4),
            "p": (fit.p, 3),
            "2.5%": (low, 6),
            "97.5%": (high, 6),
        }
        r2 = "undefined" if math.isnan(fit.r2) else f"{fit.r2:.6g}"
        facts += [f"R² = {r2}{'' if fit.model.intercept else ' (uncentred)'}", f"RSS = {fit.rss:.6g}"]
    table = [["", *columns]]
    table += [
        [name, *(_number(values[index], digits) for values, digits in columns.values())]
        for index, name in enumerate(fit.names)
    ]
    notes = [", ".join(facts)]
    if fit.rank < len(fit.names):
        aliased = ", ".join(name for name, lost in zip(fit.names, fit.aliased, strict=True) if lost)
        notes.append(f"Aliased with earlier columns, and left out: {aliased}.")
    return _equation(fit), table, notes


def _batch(fit: "Fit") -> tuple[str, list[list[str]], list[str]]:
    total, statistics = math.prod(fit.shape), fit.model.statistics
    table = [["", *fit.names, "n", *["R²"] * statistics]]
    named = fit.responses if fit.responses and fit.shape == (len(fit.responses),) else None
    for flat in range(min(total, SHOWN_MEMBERS)):
        index = np.unravel_index(flat, fit.shape)
        label = named[flat] if named else ", ".join(map(str, index))
        cells = [_number(value, 6) for value in fit.params[index]]
        table.append(
            [label, *cells, f"{fit.n[index]:,}", *([_number(fit.r2[index], 4)] if statistics else [])]
        )
    notes = [f"The first {SHOWN_MEMBERS} are shown."] * (total > SHOWN_MEMBERS)
    return f"{total:,} fits, in a batch of shape {fit.shape}", table, notes
