"""What every file format provides: column names, and the cells below them in chunks."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

LISTED_LINES = 5


class FileError(ValueError):
    """The file cannot be read as asked. The message names the cause and the fix."""


class EndOfTable(FileError):
    """A line that is no row of the table, which may end above it."""


class Request(NamedTuple):
    """The columns of a fit and how to read them, named as the options of `numeric fit` are."""

    y: str
    x: Iterable[str] = ()
    weights: str | None = None
    by: str | None = None
    missing: str = "raise"
    skip: int = 0
    data_from: int | None = None
    rows: int | None = None
    na: Iterable[str] = ()
    ignore_flags: bool = False
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: str | None = None
    dates: str | None = None
    clusters: Iterable[str] = ()
    terms: Iterable[str] | None = None  # the columns in a formula. Those of text are read as categories
    categories: Iterable[str] = ()  # those of them that stand in C()
    dot: bool = False  # whether the formula also asks for the default predictors

    @property
    def wanted(self) -> list[str]:
        names = self.y, *self.x, *(self.terms or ()), self.weights, self.by, *self.clusters
        return [name for name in names if name is not None]


class Row(NamedTuple):
    """The number of the line on which a row ends, its stripped cells, and its line as written."""

    line: int
    cells: list[str]
    text: str = ""


class Chunk(NamedTuple):
    """Consecutive rows: one column of `cells` per name, where each row is, and the share read so far."""

    cells: pl.DataFrame
    lines: pl.Series
    progress: float

    def where(self, keep: pl.Series) -> "Chunk":
        return Chunk(self.cells.filter(keep), self.lines.filter(keep), self.progress)


@dataclass
class Source:
    """A table. Each call of `chunks` starts again at its first row. It is told the dtypes that some columns
    should have, and may hold them so where a chunk bears that out, which is quicker than text."""

    names: list[str]
    chunks: Callable[[dict[int, pl.DataType]], Iterator[Chunk]]
    place: str = "row"
    separator: str = ""
    typed_by_people: bool = True  # so titles and totals may stand among the rows
    index: list[str] = field(default_factory=list)  # the columns that pandas saved as row labels
    notes: list[str] = field(default_factory=list)
    lines: dict[str, list[int]] = field(default_factory=dict)  # the first few, by what was done with them

    def record(self, what: str, lines: Iterable[int]) -> None:
        if some := {*self.lines.get(what, ()), *lines}:
            self.lines[what] = sorted(some)[: LISTED_LINES + 1]
