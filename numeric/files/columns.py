"""What each column holds, judged from a sample, and how its cells become values."""

from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

import polars as pl

from numeric.files import dates
from numeric.files.dates import Dates
from numeric.files.numbers import Evidence, Numbers, choose_notation, examine, stripped
from numeric.files.source import Chunk, FileError, ReadOptions, Source

_SAMPLE_CELLS = 2000
_MISSING = (
    r"(?i)^(|n/?a|n\.a\.?|[-+]?nan|nat|<na>|null|nil|none|missing|\\N|\.+|[-–—]+|\?+|\*+"
    r"|#(n/a|na|nv|div/0!|value!|ref!|num!|null!|name\?))$"
)
_TRUTH = {"true": 1, "false": 0}


class Kind(StrEnum):
    NUMBERS = "numbers"
    DATES = "dates"
    TRUTH = "true or false"
    TEXT = "text"
    EMPTY = "empty"


class Reading(NamedTuple):
    """Values, null where missing or unreadable, and the positions of the cells that are unreadable."""

    values: pl.Series
    strays: pl.Series


class Column:
    def __init__(self, source: Source, index: int, options: ReadOptions) -> None:
        self.name, self.index = source.names[index], index
        self._source, self._options = source, options
        self.evidence = Evidence(0)
        self.notation: Numbers | Dates = Numbers()
        self._date_formats: list[Dates] = []
        self._sentinels = _numbers_among(options.na)
        self.kind = Kind.EMPTY

    def judge(self, chunk: Chunk) -> None:
        self.kind = self._kind_of(self.cells(chunk))

    def cells(self, chunk: Chunk) -> pl.Series:
        cells = chunk.cells.to_series(self.index)
        # Through text, a decimal is rounded to float64 only once.
        return cells.cast(pl.String) if cells.dtype in (pl.Categorical, pl.Enum, pl.Decimal) else cells

    def is_missing(self, cells: pl.Series) -> pl.Series:
        """Which text cells are empty or spell a missing value."""
        cells = cells.str.strip_chars()
        return (cells.str.contains(_MISSING) | cells.is_in(list(self._options.na))).fill_null(True)

    def _kind_of(self, cells: pl.Series) -> Kind:
        if cells.dtype != pl.String:
            return _kind_of_typed(cells)
        cells = _sample(cells.drop_nulls(), self)
        if cells.is_empty():
            return Kind.EMPTY
        self.evidence = examine(cells)
        numeric = 2 * self.evidence.readable >= cells.len()
        if not numeric or "%" in (self._options.dates or ""):
            self._date_formats = dates.candidates(cells, self._options.dates)
        if self._date_formats:
            self.notation = self._date_formats[0]
            return Kind.DATES
        if numeric:
            return Kind.NUMBERS
        return Kind.TRUTH if cells.str.to_lowercase().is_in(list(_TRUTH)).all() else Kind.TEXT

    def settle(self, file_evidence: set[Evidence]) -> list[str]:
        """Fix the notation, given what all columns of numbers show. Returns notes for the user."""
        if self._date_formats:
            self.notation = self._settle_dates()
            ordered = self.notation.format.startswith(("%d/", "%d-%m", "%m/%d", "%m-"))
            return [f"The dates in {self.name} are read as {self.notation.format}."] * ordered
        self.notation = choose_notation(
            self.evidence, file_evidence, self._source.separator, self._options.decimal
        )
        if self.evidence.unit == "%":
            return [f"The percentages in {self.name} are read as fractions."]
        return [f"The values of {self.name} are in {self.evidence.unit}."] * bool(self.evidence.unit)

    def _settle_dates(self) -> Dates:
        settled = dates.settle(self._date_formats, map(self.cells, self._source.chunks({})))
        if settled:
            return settled
        one, other = self._date_formats[:2]
        for chunk in self._source.chunks({}):
            cells = self.cells(chunk)
            for row in (one.read(cells) != other.read(cells)).arg_true().head(1):
                raise FileError(
                    f"{self.locate(chunk, row)}: {cells[row]!r} is ambiguous, since no date in the column "
                    "shows whether the day or the month comes first. "
                    "Pass --dates day-first or --dates month-first"
                )
        raise AssertionError("the formats disagreed on no date")

    @property
    def plain_dtype(self) -> type[pl.DataType] | None:
        """The dtype that a CSV reader can give this column with no help."""
        notation = self.notation
        if self.kind is not Kind.NUMBERS or not isinstance(notation, Numbers) or notation.unit:
            return None
        return pl.Int64 if notation.whole else pl.Float64 if notation.decimal == "." else None

    def read(self, chunk: Chunk) -> Reading:
        cells = self.cells(chunk)
        values = self._values(cells)
        strays = pl.Series(dtype=pl.UInt32)
        if cells.dtype == pl.String:
            if self._options.na:
                values = values.set(self.is_missing(cells), None)
            if values.null_count() > cells.null_count():
                gaps = values.is_null().arg_true()
                strays = gaps.filter(~self.is_missing(cells.gather(gaps)))
        if self._sentinels and values.dtype.is_numeric():
            values = values.set(values.cast(pl.Float64).is_in(self._sentinels).fill_null(False), None)
        if values.dtype.is_float() and not values.is_finite().all():
            values = values.fill_nan(None)
            strays = strays.append(values.is_infinite().arg_true())
        return Reading(values, strays)

    def _values(self, cells: pl.Series) -> pl.Series:
        if cells.dtype != pl.String:
            if self.kind is Kind.TEXT:
                raise FileError(f"column {self.name!r} holds {cells.dtype}, not numbers or dates")
            return cells
        if self.kind is Kind.TRUTH:
            words = cells.str.strip_chars().str.to_lowercase()
            return words.replace_strict(_TRUTH, default=None, return_dtype=pl.Int64)
        return self.notation.read(cells)

    def locate(self, chunk: Chunk, row: int) -> str:
        return f"{self._source.place} {chunk.lines[row]}, column {self.name!r}"

    def describe_stray(self, chunk: Chunk, row: int) -> str:
        cell = str(self.cells(chunk)[row]).strip()
        return f"{self.locate(chunk, row)}: {cell[:60]!r} {self._fault(cell)}"

    def _fault(self, cell: str) -> str:
        if cell == self.name:
            return "repeats the header. Remove that row, or give each table its own file"
        as_missing = f"If it marks a missing value, pass --na={cell[:60]!r} --missing drop"
        if isinstance(self.notation, Dates):
            return f"is not a date like the others ({self.notation.format}). Correct it. {as_missing}"
        unit = self.notation.unit
        point, comma = (Numbers(mark, True, unit).read(pl.Series([cell]))[0] for mark in ".,")
        if point is not None and abs(point) == float("inf"):
            return f"is infinite. {as_missing}"
        if point is not None and comma is not None:
            return (
                f"is ambiguous: it is {point:g} with a decimal point and {comma:g} with a decimal comma. "
                "Pass --decimal point or --decimal comma"
            )
        if point is not None or comma is not None:
            return "has another decimal mark than the rest. Correct it, or pass --decimal point or comma"
        if self.kind is Kind.TEXT:
            return (
                "is not a number, and neither is most of the column. Use a column of text with --by, "
                "or describe dates with a format such as --dates '%d %b %Y'"
            )
        return f"is not a number. Correct it. {as_missing}"


def _sample(cells: pl.Series, column: Column) -> pl.Series:
    """Stripped cells from all over a chunk, none of them missing."""
    for spread in (cells.gather_every(cells.len() // _SAMPLE_CELLS + 1), cells):
        present = spread.filter(~column.is_missing(spread))
        if not present.is_empty():
            break
    return stripped(present.head(_SAMPLE_CELLS))


def _kind_of_typed(cells: pl.Series) -> Kind:
    if cells.dtype.is_numeric():
        return Kind.NUMBERS if cells.count() else Kind.EMPTY
    if cells.dtype in (pl.Date, pl.Datetime, pl.Duration):
        return Kind.DATES
    return Kind.TRUTH if cells.dtype == pl.Boolean else Kind.TEXT


def _numbers_among(words: tuple[str, ...]) -> list[float]:
    numbers = []
    for word in words:
        with suppress(ValueError):
            numbers.append(float(word))
    return numbers
