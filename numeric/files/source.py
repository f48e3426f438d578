"""What every file format provides: column names, and the cells below them in chunks."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

Expected = Mapping[int, type[pl.DataType]]


class FileError(ValueError):
    """The file cannot be read as asked. The message names the cause and the fix."""


@dataclass(frozen=True)
class ReadOptions:
    skip: int = 0
    na: tuple[str, ...] = ()
    encoding: str = "utf-8"
    sheet: str | None = None
    decimal: str | None = None
    dates: str | None = None


class Chunk(NamedTuple):
    """Consecutive rows: one column of `cells` per name, where each row is, and the share read so far."""

    cells: pl.DataFrame
    lines: pl.Series
    progress: float

    def where(self, keep: pl.Series) -> "Chunk":
        return Chunk(self.cells.filter(keep), self.lines.filter(keep), self.progress)


@dataclass
class Source:
    """A table. Each call of `chunks` starts again at its first row.

    `chunks` is told the dtypes that some columns are expected to have. Where a chunk bears that out it may
    hold them so, which is quicker than going through text.
    """

    names: list[str]
    chunks: Callable[[Expected], Iterator[Chunk]]
    place: str = "row"
    separator: str | None = None
    # People type titles, units and totals among the rows of text files and sheets, but not of Parquet.
    typed_by_people: bool = True
    notes: list[str] = field(default_factory=list)
