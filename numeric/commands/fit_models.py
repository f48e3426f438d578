"""How `numeric fit` fits the rows of a table: at once, group by group, or as a stream."""

import re
from argparse import Namespace
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

import numeric
from numeric.core.model import Model
from numeric.inputs.data import Data, prepare
from numeric.inputs.files.source import Request
from numeric.inputs.files.table import GROUP, Table
from numeric.results.fit import Fit
from numeric.results.robust.options import make_robust
from numeric.streams.second_pass import SecondPass
from numeric.streams.totals import add_parts, chunk_totals

Frames = Iterator[pl.DataFrame]


def make_request(arguments: Namespace) -> Request:
    given = {name: getattr(arguments, name) for name in Request._fields if hasattr(arguments, name)}
    if arguments.formula is None:
        return Request(**given)
    if arguments.x or arguments.degree > 1 or not arguments.intercept:
        raise ValueError("--formula is the whole model. Leave out --x, --degree and --no-intercept")
    from numeric.api.formulas.expressions import category_name
    from numeric.api.formulas.terms import Terms

    if not (names := (terms := Terms(arguments.formula, [])).columns()):
        raise ValueError("the formula names no column")
    has_dot = Terms(arguments.formula, ["\n"]).columns() != names  # a dot takes in any other name
    categories = list(filter(None, map(category_name, terms.trees.values())))
    return Request(**given)._replace(y=names[0], terms=names, categories=categories, dot=has_dot)


def error_options(arguments: Namespace) -> dict[str, Any]:
    """Checked before the file is read. --clusters and --lags imply their kind of error."""
    implied = "cluster" if arguments.clusters else "nonrobust" if arguments.lags is None else "HAC"
    options = {"cov_type": arguments.cov_type or implied, "lags": arguments.lags}
    if len(arguments.clusters) > 2:
        raise ValueError("give --clusters once, or twice to cluster in two ways")
    try:
        make_robust(Model(), clusters=arguments.clusters or None, **options)
    except ValueError as error:
        raise ValueError(
            re.sub(r"\b(cov_type|(?<!needs )clusters|lags)(?:='(\w+)')?", _as_option, str(error))
        ) from None
    return options


def _as_option(found: re.Match[str]) -> str:
    return f"--{found[1].replace('_', '-')} {found[2] or ''}".rstrip()


class Fitter:
    def __init__(self, table: Table, arguments: Namespace, errors: dict[str, Any]) -> None:
        self.table, self.formula, self.errors = table, arguments.formula, errors
        self.model = {"intercept": arguments.intercept, "degree": arguments.degree}

    def groups(self, rows: pl.DataFrame) -> Iterator[tuple[Any, pl.DataFrame]]:
        """Each label with its rows. Without groups, the one label is None."""
        for (label,), part in rows.group_by(GROUP) if self.table.by else [((None,), rows)]:
            yield label, part

    def whole(self, rows: pl.DataFrame) -> Fit:
        x, y, weights, clusters = self._roles(rows)
        if self.formula is None:
            return numeric.fit(x, y, weights=weights, clusters=clusters, **self.model, **self.errors)
        return numeric.ols(self.formula, self._named(rows), weights=weights, clusters=clusters, **self.errors)

    def grouped(self, rows: pl.DataFrame) -> Fit:
        assert self.table.by
        (x, y, weights, clusters), labels = self._roles(rows), rows[GROUP].alias(self.table.by.name)
        return numeric.grouped(x, y, labels, weights=weights, clusters=clusters, **self.model, **self.errors)

    def stream(self, frames: Frames, again: Callable[[], Frames]) -> dict[Any, Fit]:
        """Robust errors read the file `again`."""
        model, totals = Model(**self.model), dict[Any, Any]()
        for key, part in (own for rows in frames for own in self.groups(rows)):
            totals[key] = add_parts(totals.get(key), chunk_totals(*self._roles(part)[:3], model))
        estimates = {key: own.estimate(model) for key, own in totals.items()}
        robust = make_robust(model, clusters=self.table.clusters or None, **self.errors)
        passes = {key: SecondPass(estimates[key], own, robust) for key, own in totals.items() if robust}
        while scores := dict.fromkeys(key for key, own in passes.items() if own.is_open):
            for key, part in (own for rows in again() for own in self.groups(rows) if own[0] in scores):
                scores[key] = add_parts(scores[key], passes[key].scores(*self._roles(part)))
            for key, own in scores.items():
                passes[key].take(own)
        for key, estimate in estimates.items():
            estimate.sandwich = passes[key].sandwich if robust else None
            estimate.report_losses()
        return {key: Fit(estimate) for key, estimate in estimates.items()}

    def data(self, fit: Fit, rows: pl.DataFrame) -> Data:
        """The rows as the columns of their fit."""
        return prepare(*self._roles(rows)[:2]) if self.formula is None else fit._rows(self._named(rows), None)

    def _roles(
        self, rows: pl.DataFrame
    ) -> tuple[pl.DataFrame, pl.Series, pl.Series | None, list[pl.Series] | None]:
        table = self.table
        x = pl.DataFrame([rows[column.name] for column in table.x])
        weights = rows[table.weights.name] if table.weights else None
        return x, rows[table.y.name], weights, [rows[key] for key in table.clusters] or None

    def _named(self, rows: pl.DataFrame) -> dict[str, pl.Series]:
        """The columns as the formula spells them, which may differ from the file in case and spacing."""
        typed = {name: rows[column.name] for name, column in self.table.terms.items()}
        return typed | {
            own.name: rows[own.name] for own in self.table.x if own not in self.table.terms.values()
        }
