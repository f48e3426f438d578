"""What each column holds, judged from a sample, and how its cells become values."""

import re
from collections.abc import Iterator
from enum import StrEnum

import polars as pl

from numeric.inputs.files.dates import Dates, best_of, candidates
from numeric.inputs.files.names import FLAGGED, MISSING, TOTAL, is_value
from numeric.inputs.files.numbers import Evidence, Numbers, choose_notation, examine, stripped
from numeric.inputs.files.source import Chunk, FileError, Request, Source

_SAMPLE_CELLS = 2000
_TRUTH = {"true": 1, "false": 0}


class Kind(StrEnum):
    NUMBERS = "numbers"
    DATES = "dates"
    TRUTH = "true or false"
    TEXT = "text"
    EMPTY = "empty"


class Column:
    kind = Kind.EMPTY
    evidence = Evidence(0)
    notation: Numbers | Dates = Numbers()
    is_category = False  # whether a formula has it in C()
    _mostly_numbers = False

    def __init__(self, source: Source, index: int, request: Request) -> None:
        self.index, self._source, self._request = index, source, request
        name = source.names[index]
        self.name = name if name and source.names.count(name) == 1 else f"column_{index + 1}"
        is_index = name in source.index or name.startswith("Unnamed: ")
        self.label = "no name" if not name else "index" if is_index else ""  # why it is no default predictor
        self._date_formats: list[Dates] = []

    def _cells(self, chunk: Chunk) -> pl.Series:
        cells = chunk.cells.to_series(self.index)
        # Through text, a decimal is rounded to float64 only once.
        return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum, pl.Decimal) else cells

    def _is_missing(self, cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String:
            return (cells.fill_nan(None) if cells.dtype.is_float() else cells).is_null()
        cells = cells.str.strip_chars()
        return (cells.str.contains(MISSING) | cells.is_in(list(self._request.na))).fill_null(True)

    def _unflagged(self, cells: pl.Series) -> pl.Series:
        return cells.str.replace(FLAGGED, "${1}") if self._request.ignore_flags else cells

    def judge(self, chunk: Chunk) -> None:
        cells = self._cells(chunk).drop_nulls()
        if cells.dtype == pl.String:
            for spread in (cells.gather_every(cells.len() // _SAMPLE_CELLS + 1), cells):
                if (sample := spread.filter(~self._is_missing(spread))).len():
                    self.kind = self._kind_of_text(self._unflagged(stripped(sample.head(_SAMPLE_CELLS))))
                    break
        elif cells.dtype.is_numeric():
            self.kind = Kind.NUMBERS if cells.len() else Kind.EMPTY
        else:
            is_truth = cells.dtype == pl.Boolean
            self.kind = Kind.DATES if cells.dtype.is_temporal() else Kind.TRUTH if is_truth else Kind.TEXT

    def _kind_of_text(self, sample: pl.Series) -> Kind:
        self.evidence = examine(sample)
        numeric = self._mostly_numbers = 2 * self.evidence.readable >= sample.len()
        if numeric and self.is_category:  # codes such as 12 and 12b are all labels, but a total's is no code
            numeric = self.evidence.readable >= sum(not TOTAL.match(cell) for cell in sample)
        if not numeric or "%" in (self._request.dates or ""):
            self._date_formats = candidates(sample, self._request.dates)
        if self._date_formats or numeric:
            return Kind.DATES if self._date_formats else Kind.NUMBERS
        return Kind.TRUTH if sample.str.to_lowercase().is_in(list(_TRUTH)).all() else Kind.TEXT

    def settle(self, file_evidence: set[Evidence], chunks: Iterator[Chunk]) -> list[str]:
        """Fix the notation, given what all columns of numbers show. Returns notes for the user."""
        if self._date_formats:
            self.notation = self._settle_dates(chunks)
            ordered = self.notation.format.startswith(("%d/", "%d-%m", "%m/%d", "%m-"))
            return [f"The dates in {self.name} are read as {self.notation.format}."] * ordered
        mark = {"point": ".", "comma": ","}.get(self._request.decimal or "")
        self.notation = choose_notation(self.evidence, file_evidence, self._source.separator, mark)
        if self.evidence.unit == "%":
            return [f"The percentages in {self.name} are read as fractions."]
        return [f"The values of {self.name} are in {self.evidence.unit}."] * bool(self.evidence.unit)

    def _settle_dates(self, chunks: Iterator[Chunk]) -> Dates:
        """Read on until some date fits only one format."""
        rivals, doubt = self._date_formats, None
        for chunk in chunks if len(rivals) > 1 else ():
            cells = self._cells(chunk)
            if len(rivals := best_of(rivals, cells.unique())) == 1:
                return rivals[0]
            for row in (rivals[0].read(cells) != rivals[1].read(cells)).arg_true().head(1):
                doubt = doubt or f"{self.locate(chunk, row)}: {cells[row]!r} is ambiguous"
        if doubt:
            fix = "Pass --dates day-first or --dates month-first"
            raise FileError(f"{doubt}, since no date in the column shows which number is the day. {fix}")
        return rivals[0]

    @property
    def plain_dtype(self) -> pl.DataType | None:
        """The dtype that a CSV reader can give this column, unless a repeated header would pass for data."""
        if self.kind is Kind.NUMBERS and not self.evidence.unit and not is_value(self.name):
            point = isinstance(self.notation, Numbers) and self.notation.decimal == "."
            return pl.Int64() if self.evidence.whole else pl.Float64() if point else None
        return None

    def read(self, chunk: Chunk) -> pl.Series:
        """Null where a cell is missing, unreadable or infinite."""
        values = self._parsed(cells := self._cells(chunk))
        if self._request.na:
            values = values.set(self._is_missing(cells) | self._is_code(values), None)
        if values.dtype.is_float() and not values.is_finite().all():
            values = values.set(~values.is_finite().fill_null(True), None)
        return values

    def _parsed(self, cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String:
            if self.kind is Kind.TEXT:
                raise FileError(f"column {self.name!r} holds {cells.dtype}, not numbers or dates")
            return cells.cast(pl.Duration("ns")) if cells.dtype == pl.Time else cells
        if self.kind is Kind.TRUTH:
            return stripped(cells).str.to_lowercase().replace_strict(_TRUTH, default=None)
        return self.notation.read(self._unflagged(cells))

    def _is_code(self, values: pl.Series) -> pl.Series | bool:
        """A number given to --na matches however it is written."""
        dtype = values.dtype if values.dtype.is_float() else pl.Float64
        codes = pl.Series(self._request.na, dtype=pl.String).cast(dtype, strict=False).implode()
        return values.dtype.is_numeric() and values.cast(dtype).is_in(codes).fill_null(False)

    def labels(self, chunk: Chunk) -> pl.Series:
        """Group labels. Among words NA and None may well be labels, so only '' and --na are missing."""
        cells = self._cells(chunk)
        if cells.dtype != pl.String:
            return cells.fill_nan(None) if cells.dtype.is_float() else cells
        labels = cells.str.strip_chars().str.normalize("NFC")
        if self._mostly_numbers or self.kind not in (Kind.TEXT, Kind.EMPTY):
            return labels.set(self._is_missing(labels), None)
        return labels.set(labels.is_in(["", *self._request.na]).fill_null(False), None)

    def locate(self, chunk: Chunk, row: int) -> str:
        return f"{self._source.place} {chunk.lines[row]}, column {self.name!r}"

    def fault(self, chunk: Chunk, values: pl.Series, drop: bool) -> tuple[int, str] | None:
        """The first row that has no value and may not be dropped, and why."""
        if not values.has_nulls():
            return None
        rows = values.is_null().arg_true()
        cells = self._cells(chunk).gather(rows)
        missing = self._is_missing(cells)
        if self._request.na and self.kind is Kind.NUMBERS:
            missing |= self._is_code(self._parsed(cells))
        for gap in (~missing).arg_true().head(1):
            cell, row = str(cells[gap]).strip(), rows[gap]
            return row, f"{self.locate(chunk, row)}: {cell[:60]!r} {self._why_unread(cell)}"
        shown = f" ({cell!r})" if (cell := str(cells[0] or "").strip()) else ""
        message = f"the value is missing{shown}. Pass --missing drop to leave out such rows"
        return None if drop else (rows[0], f"{self.locate(chunk, rows[0])}: {message}")

    def _why_unread(self, cell: str) -> str:
        as_missing = f"If it marks a missing value, pass --na={cell[:60]!r} --missing drop"
        if isinstance(self.notation, Dates):
            return f"is not a date like the others ({self.notation.format}). Correct it. {as_missing}"
        point, comma = (Numbers(mark, True, self.notation.unit).read(pl.Series([cell]))[0] for mark in ".,")
        if point is not None and abs(point) == float("inf"):
            return f"is infinite. {as_missing}"
        if point is not None and comma is not None:
            return f"is ambiguous: it is {point:g} with --decimal point and {comma:g} with --decimal comma"
        if point is not None or comma is not None:
            return "has another decimal mark than the rest. Correct it, or pass --decimal point or comma"
        if re.match(FLAGGED, cell):
            return "is a number with a flag or a unit. If that leaves its value as it is, pass --ignore-flags"
        if self.kind is Kind.TEXT:
            times = "Dates and times need their format, such as --dates '%d %b %Y' or --dates %H:%M"
            uses = "Text goes with --by or --formula"
            return f"is not a number, and neither is most of the column. {uses}. {times}"
        return f"is not a number. Correct it. {as_missing}"
