"""Rows that people type among the data: blank ones, comments, a row of units and a row of totals."""

import math
import re
from collections import defaultdict

import polars as pl

from numeric.files.columns import Column, Kind, Reading
from numeric.files.source import Chunk

_TOTAL = re.compile(r"\s*((grand |sub)?totals?|sum|summe|gesamt|somme|totale|totaal|average|mean)\b", re.I)
_STARTS_A_NUMBER = r"^\s*[-+.]?\d"
_NOT_A_LABEL = r"^\W+$|:\s|(\S+\s+){4}"  # a rule, "Source: ..." or a sentence
_LISTED_LINES = 5


def plain_comments(chunk: Chunk) -> pl.Series:
    """Rows that start with # and a space. Others that start with # may hold an id or a colour."""
    return chunk.cells.to_series().str.contains(r"^\s*#([\s#]|$)").fill_null(False)


class Asides:
    """Follows one pass over a file, and keeps a record of the rows that it sets aside."""

    def __init__(self, first_column: Column, place: str) -> None:
        self._first_column, self._place = first_column, place
        self._lines: dict[str, list[int]] = defaultdict(list)
        self._sums: dict[Column, float] = defaultdict(float)
        self._rows = 0

    def notes(self) -> list[str]:
        return [
            f"{what}: {self._place}{'s' * (len(lines) > 1)} "
            + ", ".join(map(str, lines[:_LISTED_LINES]))
            + (" and more." if len(lines) > _LISTED_LINES else ".")
            for what, lines in self._lines.items()
        ]

    def find(self, chunk: Chunk, read: dict[Column, Reading]) -> pl.Series:
        """Which rows of the chunk are not data."""
        aside = pl.repeat(False, chunk.cells.height, eager=True)
        first = chunk.cells.to_series()
        suspect = first.str.starts_with("#").fill_null(False) if first.dtype == pl.String else aside.clone()
        for reading in read.values():
            suspect |= reading.values.is_null()
        if suspect.any():
            aside.scatter(suspect.arg_true(), self._blank_or_comment(chunk.where(suspect)))
        if aside.all():
            return aside
        data = (~aside).arg_true()
        if not self._rows and _holds_units(chunk, read, data[0]):
            self._record("Skipped units", chunk.lines.gather(data[0]))
            aside[data[0]] = True
        self._add_up(read, ~aside)
        if label := _total_label(chunk, data[-1]):
            aside[data[-1]] = adds_up = self._adds_up(read, data[-1], label)
            what = "Skipped totals" if adds_up else "Kept as data, since the totals do not add up"
            self._record(what, chunk.lines.gather(data[-1]))
        return aside

    def _record(self, what: str, lines: pl.Series) -> None:
        if lines.len():
            self._lines[what] = [*self._lines[what], *lines.head(_LISTED_LINES + 1)][: _LISTED_LINES + 1]

    def _blank_or_comment(self, chunk: Chunk) -> pl.Series:
        chunk = chunk._replace(cells=chunk.cells.cast(pl.String))
        empty = chunk.cells.select(pl.all().fill_null("").str.strip_chars() == "")
        alone = empty[:, 1:].select(pl.all_horizontal(pl.all())).to_series()
        first = chunk.cells.to_series().fill_null("")
        present, hashed = ~self._first_column.is_missing(first), first.str.starts_with("#")
        comment = plain_comments(chunk) | (alone & present & (hashed | first.str.contains(_NOT_A_LABEL)))
        if self._first_column.kind is not Kind.TEXT:
            stray = pl.repeat(False, first.len(), eager=True)
            stray.scatter(self._first_column.read(chunk).strays, True)
            comment |= stray & (hashed | (alone & ~first.str.contains(_STARTS_A_NUMBER)))
        self._record("Skipped comments", chunk.lines.filter(comment))
        return comment | (alone & empty.to_series())

    def _add_up(self, read: dict[Column, Reading], kept: pl.Series) -> None:
        self._rows += int(kept.sum())
        for column, reading in read.items():
            if column.kind is Kind.NUMBERS:
                self._sums[column] += float(reading.values.cast(pl.Float64).filter(kept).sum())

    def _adds_up(self, read: dict[Column, Reading], row: int, label: str) -> bool:
        """A label is not enough, for Total may be a name: some value must be its column's sum or mean too."""
        count = max(1, self._rows - 1) if re.search("average|mean", label, re.I) else 1
        pairs = ((read[column].values[row], total) for column, total in self._sums.items())
        return any(
            value and math.isclose(value * count, total - value, rel_tol=0.01) for value, total in pairs
        )


def _total_label(chunk: Chunk, row: int) -> str | None:
    """A label that other rows share is a category, not a total."""
    labels = (
        cells[row]
        for cells in chunk.cells.select(pl.col(pl.String))
        if _TOTAL.match(cells[row] or "") and cells.is_unique()[row]
    )
    return next(labels, None)


def _holds_units(chunk: Chunk, read: dict[Column, Reading], row: int) -> bool:
    return (
        all(reading.values[row] is None for reading in read.values())
        and any(row in reading.strays for reading in read.values())
        and not any(re.fullmatch(r"\s*[-+(]?\W?\d[^/]*", str(cell)) for cell in chunk.cells.row(row))
    )
