"""From a file's cells to the rows of a regression, with an account of everything left out."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from numeric.files.asides import Asides, plain_comments
from numeric.files.columns import Column, Kind, Reading
from numeric.files.dates import disguise
from numeric.files.names import listing, position
from numeric.files.source import Chunk, FileError, ReadOptions, Source

_NANOSECONDS = pl.Datetime("ns")


@dataclass(frozen=True)
class Selection:
    """The columns of a fit, by name. With no `x`, all other numeric columns are predictors."""

    y: str
    x: tuple[str, ...] = ()
    weights: str | None = None
    by: str | None = None

    @property
    def wanted(self) -> list[str]:
        return [name for name in (self.y, *self.x, self.weights, self.by) if name is not None]


class Rows(NamedTuple):
    """Complete rows, ready to fit."""

    x: pl.DataFrame
    y: pl.Series
    weights: pl.Series | None
    groups: pl.Series | None

    def by_group(self) -> Iterator[tuple[Any, "Rows"]]:
        """Each label with its rows. Without groups, the one label is None."""
        if self.groups is None:
            yield None, self
            return
        members = self.groups.to_frame("label").with_row_index().group_by("label").agg("index")
        for label, rows in zip(members["label"], members["index"], strict=True):
            weights = None if self.weights is None else self.weights[rows]
            yield label, Rows(self.x[rows], self.y[rows], weights, None)


class Table:
    def __init__(self, source: Source, selection: Selection, options: ReadOptions, drop: bool) -> None:
        self._source, self._options, self._drop = source, options, drop
        self._columns = [Column(source, j, options) for j in range(len(source.names))]
        wanted = [self._named(name) for name in selection.wanted]
        self._judge(wanted if selection.x else [column for column in self._columns if column.name])
        self.y = self._named(selection.y)
        self.weights = None if selection.weights is None else self._named(selection.weights)
        self.by = None if selection.by is None else self._named(selection.by)
        self._unasked = [] if selection.x else self._default_predictors()
        self.x = [self._named(name) for name in selection.x] or self._unasked
        self._check_roles()
        self._measured = list(dict.fromkeys(filter(None, (*self.x, self.y, self.weights))))
        seen = {column.evidence for column in self._columns if column.kind is Kind.NUMBERS}
        self._notes = source.notes + [note for column in self._measured for note in column.settle(seen)]
        self.left_out = {
            column.name or f"column {column.index + 1}": self._why_unused(column)
            for column in self._columns
            if column not in (*self._measured, self.by) and (column.name or column.kind is not Kind.EMPTY)
        }
        self._restart()

    def _restart(self) -> None:
        self.used = self.dropped = self.weightless = 0
        self._asides = Asides(self._columns[0], self._source.place)

    def _judge(self, needed: list[Column]) -> None:
        """Judge every column by the first chunk, and read on for needed ones that start late."""
        undecided = self._columns
        for chunk in self._source.chunks({}):
            if self._source.typed_by_people:
                chunk = chunk.where(~plain_comments(chunk))
            for column in undecided:
                column.judge(chunk)
            undecided = [column for column in needed if column.kind is Kind.EMPTY]
            if not undecided:
                return
        if all(column.kind is Kind.EMPTY for column in self._columns):
            raise FileError("the table has a header but no rows")

    def _named(self, name: str) -> Column:
        return self._columns[position(name, self._source.names)]

    def _default_predictors(self) -> list[Column]:
        free = [c for c in self._columns if c.name and c not in (self.y, self.weights, self.by)]
        numeric = [column for column in free if column.kind is Kind.NUMBERS]
        dated = [column for column in free if column.kind is Kind.DATES]
        if not numeric and len(dated) != 1:
            others = f" The others are {listing([column.name for column in free])}" if free else ""
            raise FileError(f"no other column holds numbers, so name a predictor with --x.{others}")
        return [self._named(column.name) for column in numeric or dated]  # this refuses a repeated name

    def _why_unused(self, column: Column) -> str:
        if not self._unasked:
            return "not in --x"
        return column.kind if column.name else "no name"

    def _check_roles(self) -> None:
        if self.y in self.x:
            raise FileError(f"{self.y.name!r} is given as both --y and --x")
        if len(set(self.x)) < len(self.x):
            raise FileError("a column is given twice as --x")
        if self.weights and self.weights.kind is Kind.DATES:
            raise FileError(f"{self.weights.name!r} holds dates, which cannot be weights")

    @property
    def notes(self) -> list[str]:
        """How the file was read, where that was a judgement."""
        return self._notes + self._asides.notes()

    def batches(self, cells: int, on_progress: Callable[[float], None]) -> Iterator[tuple[Rows, bool]]:
        """One pass over the file: rows of about so many cells at a time, and whether they are the last."""
        self._restart()
        pending: list[pl.DataFrame] = []
        expected = {c.index: c.plain_dtype for c in self._measured if c.plain_dtype and c is not self.by}
        for chunk in _read_ahead(self._source.chunks(expected)):
            values = self._values(chunk)
            if values.height and sum(frame.height * frame.width for frame in pending) >= cells:
                yield self._joined(pending), False
                pending = []
            pending.append(values)
            on_progress(chunk.progress)
        if not self.used:
            raise FileError(
                f"no row is usable: {self.dropped:,} lack a value, {self.weightless:,} have a weight of zero"
            )
        yield self._joined(pending), True

    def _joined(self, frames: list[pl.DataFrame]) -> Rows:
        # Left to itself, concat would cut nanoseconds down to the microseconds of other chunks.
        fine = {name for frame in frames for name, dtype in frame.schema.items() if dtype == _NANOSECONDS}
        frames = [frame.with_columns(pl.col(name).cast(_NANOSECONDS) for name in fine) for frame in frames]
        frame = pl.concat(frames, how="vertical_relaxed")

        def values(column: Column) -> pl.Series:
            return frame[str(column.index)].alias(column.name)

        x = pl.DataFrame([values(column) for column in self.x])
        groups = frame["by"].alias(self.by.name) if self.by else None
        return Rows(x, values(self.y), values(self.weights) if self.weights else None, groups)

    def _values(self, chunk: Chunk) -> pl.DataFrame:
        """The complete rows of a chunk. Anything else in it is skipped on record, or is an error."""
        read = self._read(chunk)
        if self._source.typed_by_people:
            aside = self._asides.find(chunk, read)
            if aside.any():
                chunk = chunk.where(~aside)
                read = self._read(chunk)
        strays = [(int(rows.sort()[0]), column) for column, (_, rows) in read.items() if rows.len()]
        if strays:
            row, column = min(strays, key=lambda stray: stray[0])
            raise FileError(column.describe_stray(chunk, row) + self._way_around(column))
        frame = pl.DataFrame({str(column.index): values for column, (values, _) in read.items()})
        if self.by:
            frame = frame.with_columns(by=self._keys(self.by, chunk))
        if self.weights:
            for row in (read[self.weights].values.cast(pl.Float64) < 0).arg_true().head(1):
                raise FileError(f"{self.weights.locate(chunk, row)}: a weight cannot be negative")
        for column in self.x if not self.used else ():
            if column.kind is Kind.NUMBERS and (doubt := disguise(column.name, read[column].values)):
                warnings.warn(doubt, stacklevel=1)
        complete = frame.drop_nulls()
        if complete.height < frame.height and not self._drop:
            raise self._missing_error(chunk, frame)
        used = (
            complete.filter(pl.col(str(self.weights.index)).cast(pl.Float64) > 0)
            if self.weights
            else complete
        )
        self.dropped += frame.height - complete.height
        self.weightless += complete.height - used.height
        self.used += used.height
        return used

    def _read(self, chunk: Chunk) -> dict[Column, Reading]:
        return {column: column.read(chunk) for column in self._measured}

    def _keys(self, column: Column, chunk: Chunk) -> pl.Series:
        """Group labels. NA and None may well be labels, so only an empty cell or --na is missing."""
        cells = column.cells(chunk)
        if cells.dtype != pl.String:
            return cells.fill_nan(None) if cells.dtype.is_float() else cells
        labels = cells.str.strip_chars().str.normalize("NFC")
        return labels.set(labels.is_in(["", *self._options.na]).fill_null(False), None)

    def _missing_error(self, chunk: Chunk, frame: pl.DataFrame) -> FileError:
        row = frame.select(pl.any_horizontal(pl.all().is_null())).to_series().arg_true()[0]
        column = [*self._measured, self.by][frame.row(row).index(None)]
        assert column is not None
        cell = str(column.cells(chunk)[row] or "").strip()
        shown = f" ({cell!r})" if cell else ""
        return FileError(
            f"{column.locate(chunk, row)}: the value is missing{shown}. "
            f"Pass --missing drop to leave out such rows{self._way_around(column)}"
        )

    def _way_around(self, column: Column) -> str:
        optional = column in self._unasked and len(self._unasked) > 1
        return ". To do without the column, name the predictors with --x" * optional


def _read_ahead(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Make the next chunk on another core while this one is used."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, chunks, None)
        while (chunk := coming.result()) is not None:
            coming = reader.submit(next, chunks, None)
            yield chunk
