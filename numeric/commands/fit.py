"""`numeric fit`."""

import sys
import warnings
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import numeric
from numeric.commands.fit_report import as_document, as_text, group_title, warn_of_codes
from numeric.commands.output import print_json, progress_bar, save_figure
from numeric.inputs.data import Data, prepare
from numeric.inputs.files.formats import open_source
from numeric.inputs.files.names import listing
from numeric.inputs.files.source import FileError, Request
from numeric.inputs.files.table import GROUP, Table
from numeric.results.fit import Fit

Batches = Iterator[tuple[pl.DataFrame, bool]]  # rows, and whether they are the last
BATCH_CELLS = 2**21  # a file with more values than this is streamed
LARGE_BATCH_CELLS = 2**25  # streaming is slower with groups or many predictors, so it starts later
MANY_PREDICTORS = 32
FEW_GROUPS = 12  # each of so many gets a summary and a picture of its own
_FIELDS = ("params", "bound", "stderr", "t", "p", "aliased", "r2", "rss", "n", "rank")
_SHOWN_WARNINGS = 5


def run(arguments: Namespace) -> bool:
    request = Request(*(getattr(arguments, name) for name in Request._fields))
    try:
        with open_source(arguments.file, request) as source:
            _fit_and_report(Table(source, request), arguments)
    except FileError as error:
        raise FileError(f"{'standard input' if arguments.file == '-' else arguments.file}: {error}") from None
    return True


def _fit_and_report(table: Table, arguments: Namespace) -> None:
    if arguments.degree > 1 and len(table.x) > 1:
        names = listing([column.name for column in table.x])
        raise FileError(f"--degree needs one predictor, so choose one of {names} with --x")
    cells = LARGE_BATCH_CELLS if table.by or len(table.x) > MANY_PREDICTORS else BATCH_CELLS
    model = {"intercept": arguments.intercept, "degree": arguments.degree}
    with warnings.catch_warnings(record=True, action="always") as caught, progress_bar("Reading") as advance:
        fits, fields = _fit(table, _screened(table, table.batches(cells, advance)), model)
    messages = list(dict.fromkeys(str(warning.message) for warning in caught))
    for message in messages[:_SHOWN_WARNINGS]:
        print(f"numeric: warning: {message}", file=sys.stderr)
    if arguments.json:
        print_json(as_document(table, fields))
    else:
        print(as_text(table, fits, fields))
    if arguments.plot:
        _plot(table, fits, arguments.plot)


def _screened(table: Table, batches: Batches) -> Batches:
    for rows, is_last in batches:
        for column in (*table.x, table.y):
            warn_of_codes(rows[column.name])
        yield rows, is_last


def _fit(table: Table, batches: Batches, model: dict[str, Any]) -> tuple[dict[Any, Fit], dict[str, Any]]:
    """The fit of each group if they are few, and the numbers of all. Without groups the one key is None."""
    first, is_whole = next(batches)
    if is_whole and table.by and first[GROUP].n_unique() > FEW_GROUPS:
        x, y, weights = _roles(table, first)
        fit = numeric.grouped(x, y, first[GROUP].alias(table.by.name), weights=weights, **model)
        labels = fit.groups.tolist()
        order = _order(labels)
        fields = {name: getattr(fit, name)[order] for name in _FIELDS}
        return {}, {"groups": [labels[k] for k in order], "names": fit.names, **fields}
    if is_whole:
        fits = {key: numeric.fit(x, y, weights=w, **model) for key, x, y, w in _groups(table, first)}
    else:
        fits = _stream(table, chain([first], (rows for rows, _ in batches)), model)
    if None in fits:
        return fits, {name: getattr(fits[None], name) for name in ("names", *_FIELDS)}
    labels = list(fits)
    fits = {labels[k]: fits[labels[k]] for k in _order(labels)}
    fields = {name: np.array([getattr(fit, name) for fit in fits.values()]) for name in _FIELDS}
    few = fits if len(fits) <= FEW_GROUPS else {}
    return few, {"groups": list(fits), "names": fits[labels[0]].names, **fields}


def _roles(table: Table, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series, pl.Series | None]:
    x = pl.DataFrame([rows[column.name] for column in table.x])
    return x, rows[table.y.name], rows[table.weights.name] if table.weights else None


def _groups(table: Table, rows: pl.DataFrame) -> Iterator[tuple[Any, Any, Any, Any]]:
    """Each label with its x, y and weights. Without groups, the one label is None."""
    for (label,), part in rows.group_by(GROUP) if table.by else [((None,), rows)]:
        yield label, *_roles(table, part)


def _stream(table: Table, batches: Iterator[pl.DataFrame], model: dict[str, Any]) -> dict[Any, Fit]:
    totals: dict[Any, numeric.Accumulator] = defaultdict(partial(numeric.Accumulator, **model))
    for rows in batches:
        for key, x, y, weights in _groups(table, rows):
            totals[key].update(x, y, weights)
    return {key: accumulator.fit() for key, accumulator in totals.items()}


def _order(labels: list[Any]) -> list[int]:
    """Labels from a text file are text, but 9 comes before 10 if all of them are numbers."""
    try:
        keys: list[Any] = [(float(label), label) for label in labels]
    except (TypeError, ValueError):
        keys = labels
    return sorted(range(len(keys)), key=keys.__getitem__)


def _plot(table: Table, fits: dict[Any, Fit], path: Path) -> None:
    if not fits:
        raise ValueError(f"--plot draws at most {FEW_GROUPS} groups")
    from numeric.results.plot import plot_fits

    def rows_of(key: Any) -> Iterator[Data]:
        for rows, _ in table.batches(BATCH_CELLS, advance):
            yield from (prepare(x, y) for label, x, y, _ in _groups(table, rows) if label == key)

    with progress_bar("Drawing") as advance, warnings.catch_warnings(action="ignore"):  # all were shown
        figure = plot_fits(
            {group_title(table, key): (fit._estimate, partial(rows_of, key)) for key, fit in fits.items()}
        )
        save_figure(figure, path)
