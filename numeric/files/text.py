"""Delimited text, read a block at a time."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from numeric.files.header import SEARCHED_ROWS, Header, Row, find_header
from numeric.files.source import Chunk, FileError, ReadOptions, Source

BLOCK_CHARACTERS = 2**22
MAX_LINE_CHARACTERS = 2**24
_SAMPLE_CHARACTERS = 2**19
_SEPARATORS = "\t;,| "
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_OTHER_ENCODING = "Name its encoding, such as --encoding cp1252 (Windows) or --encoding utf-16"


def read_text(path: Path, wanted: Sequence[str], options: ReadOptions) -> Source:
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    with _decoded(path, options.encoding, options.skip) as (text, _):
        sample = _block(text, _SAMPLE_CHARACTERS)
    if "\0" in sample[:2] or sample.count("\0") > len(sample) // 3:
        raise FileError(f"this is not {options.encoding} text. {_OTHER_ENCODING}")
    lines = sample.split("\n", SEARCHED_ROWS)[:SEARCHED_ROWS]
    readings = {separator: _first_rows(lines, separator, options.skip) for separator in _SEPARATORS}
    header = find_header(readings, wanted)
    names = _names(header)
    body = _Body(path, options.encoding, header.line, header.reading, len(names))
    return Source(names, body.chunks, "line", header.reading, notes=header.notes("line"))


def _names(header: Header) -> list[str]:
    """R and pandas leave the row labels out of a space-separated header."""
    if header.reading != " " or {len(row.cells) for row in header.body} != {len(header.names) + 1}:
        return header.names
    labels = [row.cells[0] for row in header.body]
    labelled = len(set(labels)) == len(labels) and all(
        label.isdigit() or label[:1].isalpha() for label in labels
    )
    return ["", *header.names] if labelled else header.names


@contextmanager
def _decoded(path: Path, encoding: str, skip: int) -> Iterator[tuple[TextIO, Callable[[], float]]]:
    """The text after `skip` lines, and a function that gives the share of the file read so far."""
    size = path.stat().st_size
    decompress = _DECOMPRESSORS.get(path.suffix.lower(), lambda raw: raw)
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    try:
        with path.open("rb") as raw, io.TextIOWrapper(decompress(raw), codec) as text:
            for _ in islice(iter(lambda: _rest_of_line(text), ""), skip):
                pass
            yield text, lambda: raw.tell() / size
    except UnicodeError:
        raise FileError(f"this is not {encoding} text. {_OTHER_ENCODING}") from None
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise FileError(f"the compressed file is damaged: {error}") from None


def _rest_of_line(text: TextIO) -> str:
    rest = text.readline(MAX_LINE_CHARACTERS)
    if len(rest) == MAX_LINE_CHARACTERS:
        raise FileError(f"a line is longer than {MAX_LINE_CHARACTERS:,} characters, so this is not a table")
    return rest


def _block(text: TextIO, size: int) -> str:
    return text.read(size) + _rest_of_line(text)


def _single_spaced(lines: list[str]) -> list[str]:
    spaced = pl.Series(lines, dtype=pl.String).str.replace_all(r"[ \t]{2,}|\t", " ")
    return spaced.str.replace_all(r"(?m)^ | $", "").to_list()


def _first_rows(lines: list[str], separator: str, skipped: int) -> list[Row]:
    """A quote left open in a title must not swallow the header, so each line is first read alone."""
    lines = _single_spaced(lines) if separator == " " else lines
    rows, index = [], 0
    while index < len(lines):
        following = (line + "\n" for line in islice(lines, index, index + 10))
        reader = csv.reader(following, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
            index += reader.line_num
        except csv.Error:
            cells = next(csv.reader([lines[index]], delimiter=separator, skipinitialspace=True))
            index += 1
        rows.append(Row(skipped + index, cells))
    return rows


@dataclass(frozen=True)
class _Body:
    """The lines below the header. Polars splits a block in which each line is one full row; the standard
    library's reader, slower but able to name a line, splits any other."""

    path: Path
    encoding: str
    header_line: int
    separator: str
    width: int

    def chunks(self) -> Iterator[Chunk]:
        with _decoded(self.path, self.encoding, self.header_line) as (text, progress):
            done = self.header_line
            while block := _block(text, BLOCK_CHARACTERS + self.width * BLOCK_CHARACTERS // 256):
                if self.separator == " ":
                    (block,) = _single_spaced([block])
                count = block.count("\n") + (not block.endswith("\n"))
                cells = self._split_quickly(block, count)
                if cells is None:
                    cells, lines, count = self._split_carefully(chain(io.StringIO(block), text), count, done)
                else:
                    lines = pl.int_range(done + 1, done + count + 1, eager=True)
                done += count
                yield Chunk(cells, lines, progress())

    @property
    def _schema(self) -> dict[str, type[pl.String]]:
        return {str(j): pl.String for j in range(self.width)}

    def _split_quickly(self, block: str, count: int) -> pl.DataFrame | None:
        if '"' in block and block.count('"') % 2:
            return None
        with suppress(pl.exceptions.PolarsError):
            # All columns are read: Polars would not notice a row with too many cells otherwise.
            cells = pl.read_csv(
                block.encode(), has_header=False, separator=self.separator, schema=self._schema
            )
            short = self.separator == " " and cells[:, -1].null_count() > cells[:, 0].null_count()
            if cells.height == count and not short:
                return cells
        return None

    def _split_carefully(
        self, lines: Iterable[str], count: int, done: int
    ) -> tuple[pl.DataFrame, pl.Series, int]:
        """Read `count` lines, and any more that a quoted cell runs on to."""
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        rows, starts = [], []
        while reader.line_num < count:
            starts.append(done + reader.line_num + 1)
            try:
                cells = next(reader, [])
            except csv.Error as error:
                raise FileError(
                    f"line {starts[-1]:,} has a quote that is not closed properly ({error})"
                ) from None
            rows.append(cells if len(cells) == self.width else self._mended(cells, starts[-1]))
        return pl.DataFrame(rows, self._schema, orient="row"), pl.Series(starts), reader.line_num

    def _mended(self, cells: list[str], line: int) -> list[str]:
        """Give a row the header's width, unless that could put a value under the wrong name."""
        spaced = self.separator == " "
        if spaced and cells and not any(re.match(r"[-+.]?\d", cell) for cell in cells):
            cells = [" ".join(cells)]
        elif any(cell.strip() for cell in cells[self.width :]) or (spaced and cells):
            if not cells[0].lstrip().startswith("#"):
                raise self._wrong_width(len(cells), line)
            cells = [self.separator.join(cells)]
        return (cells + [""] * self.width)[: self.width]

    def _wrong_width(self, count: int, line: int) -> FileError:
        fix = "Put quotes around any value that contains the separator"
        if count < self.width:
            fix = "Between spaces, write NA for a gap, and put quotes around a name that has a space"
        return FileError(f"line {line:,} has {count} values, but the table has {self.width} columns. {fix}")
