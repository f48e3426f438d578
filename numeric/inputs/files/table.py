"""From a file's cells to the rows of a regression, with an account of everything left out."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import polars as pl

from numeric.inputs.files.asides import Totals, data_chunks, ending_above
from numeric.inputs.files.columns import Column, Kind
from numeric.inputs.files.names import position
from numeric.inputs.files.source import Chunk, FileError, Request, Source
from numeric.inputs.labels import listing

GROUP = ""  # the name of the group labels in a batch, which no column has


class Table:
    def __init__(self, source: Source, request: Request) -> None:
        self.source, self._drop, self._data_from = source, request.missing == "drop", request.data_from
        self._chunks = partial(data_chunks, source, request.rows)
        columns = [Column(source, j, request) for j in range(len(source.names))]
        named = {name: columns[position(name, source.names)] for name in request.wanted}
        self.y = named[request.y]
        self.weights, self.by = (None if n is None else named[n] for n in (request.weights, request.by))
        self.clusters = {
            f"\ncluster {way}": named[name] for way, name in enumerate(request.clusters)
        }  # by batch column
        self.terms = {name: named[name] for name in request.terms or ()}
        for name in request.categories:
            named[name].is_category = True
        by_default = request.dot if self.terms else not request.x
        self._judge(columns, [c for c in columns if c in named.values() or (by_default and not c.label)])
        free = [column for column in columns if column not in named.values()]
        self._unasked = self._default_predictors(free) if by_default else []
        categories = {column.name: column for column in self.terms.values() if column.kind is Kind.TEXT}
        self._labels = categories | self.clusters | ({GROUP: self.by} if self.by else {})
        in_terms = [
            c for c in dict.fromkeys(self.terms.values()) if c is not self.y and c.name not in categories
        ]
        self.x = [named[name] for name in request.x] + in_terms + self._unasked
        if len({self.y, *self.x}) <= len(self.x):
            raise FileError("a column is given twice as --x, or as both --y and --x")
        if self.y.name in categories:
            raise FileError(f"the response {self.y.name!r} holds text, where numbers are needed")
        if self.weights and self.weights.kind is Kind.DATES:
            raise FileError(f"{self.weights.name!r} holds dates, which cannot be weights")
        self._measured = list(dict.fromkeys(filter(None, (*self.x, self.y, self.weights))))
        seen = {column.evidence for column in columns if column.kind is Kind.NUMBERS}
        for column in self._measured:
            source.notes += column.settle(seen, self._chunks({}))
        unused = [c for c in free if c not in self.x and not (c.label and c.kind is Kind.EMPTY)]
        unnamed = "not in the formula" if self.terms else "not in --x"
        self.left_out = {c.name: c.label or c.kind if by_default else unnamed for c in unused}

    def _judge(self, columns: list[Column], needed: list[Column]) -> None:
        """Judge every column by the first chunk, and read on for needed ones that start late."""
        undecided = columns
        for chunk in self._chunks({}):
            for column in undecided:
                column.judge(chunk)
            if not (undecided := [column for column in needed if column.kind is Kind.EMPTY]):
                return
        if all(column.kind is Kind.EMPTY for column in columns):
            raise FileError("the table has a header but no rows")

    def _default_predictors(self, free: list[Column]) -> list[Column]:
        numeric = [column for column in free if column.kind is Kind.NUMBERS and not column.label]
        dated = [column for column in free if column.kind is Kind.DATES]
        if not numeric and len(dated) != 1:
            others = f" The others are {listing([column.name for column in free])}" if free else ""
            raise FileError(f"no other named column holds numbers, so name a predictor with --x.{others}")
        for name in (self.source.names[c.index] for c in numeric if c.name != self.source.names[c.index]):
            position(name, self.source.names)  # it is repeated, which this refuses
        return numeric or dated

    def batches(self, cells: int, advance: Callable[[float], None]) -> Iterator[tuple[pl.DataFrame, bool]]:
        """One pass over the file: rows of about so many cells at a time, and whether they are the last."""
        self.used = self.dropped = self.weightless = 0
        totals = Totals(self.source, judges_top=not self._data_from)
        pending: list[pl.DataFrame] = []
        plain = (column for column in self._measured if column not in self._labels.values())
        expected = {column.index: dtype for column in plain if (dtype := column.plain_dtype)}
        for chunk in _read_ahead(self._chunks(expected)):
            values = self._usable(chunk, totals)
            if values.height and sum(frame.height * frame.width for frame in pending) >= cells:
                yield _joined(pending), False
                pending = []
            pending.append(values)
            advance(chunk.progress)
        totals.confirm()
        if not self.used:
            raise FileError(f"no usable row: {self.dropped:,} lack a value, {self.weightless:,} weigh zero")
        yield _joined(pending), True

    def _usable(self, chunk: Chunk, totals: Totals) -> pl.DataFrame:
        """The complete rows of a chunk. Anything else in it is skipped on record, or is an error."""
        frame = pl.DataFrame({column.name: column.read(chunk) for column in self._measured})
        if self.source.typed_by_people:
            rows = totals.data_rows(chunk, frame)
            chunk, frame = Chunk(chunk.cells[rows], chunk.lines[rows], chunk.progress), frame[rows]
        columns = {column.name: column for column in self._measured} | self._labels
        frame = frame.with_columns(column.labels(chunk).alias(key) for key, column in self._labels.items())
        faults = [fault for key in columns if (fault := columns[key].fault(chunk, frame[key], self._drop))]
        for row, message in sorted(faults, key=lambda fault: fault[0])[:1]:
            if not any(frame[column.name][row] is not None for column in self._measured):
                message += ending_above(self.used + self.dropped + self.weightless + row)
            elif len(self._unasked) > 1:
                message += ". To do without a column, name the predictors with --x"
            raise FileError(message)
        used = complete = frame.drop_nulls()
        if self.weights:
            for row in (frame[self.weights.name].cast(pl.Float64) < 0).arg_true().head(1):
                raise FileError(f"{self.weights.locate(chunk, row)}: a weight cannot be negative")
            used = complete.filter(complete[self.weights.name].cast(pl.Float64) > 0)
        self.dropped += frame.height - complete.height
        self.weightless += complete.height - used.height
        self.used += used.height
        return used


def _joined(frames: list[pl.DataFrame]) -> pl.DataFrame:
    # Left to itself, concat would cut nanoseconds down to the microseconds of other chunks.
    fine = {name: dtype for f in frames for name, dtype in f.schema.items() if dtype == pl.Datetime("ns")}
    return pl.concat([frame.cast(pl.Schema(fine)) for frame in frames], how="vertical_relaxed")


def _read_ahead(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """Make the next chunk on another core while this one is used."""
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, chunks, None)
        while (chunk := coming.result()) is not None:
            coming = reader.submit(next, chunks, None)
            yield chunk
