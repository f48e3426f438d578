"""Delimited text, read a block at a time."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import polars as pl

from numeric.files.header import SEARCHED_ROWS, Header, Row, find_header
from numeric.files.source import Chunk, Expected, FileError, ReadOptions, Source

BLOCK_CHARACTERS = 2**23
MAX_LINE_CHARACTERS = 2**24
_SAMPLE_CHARACTERS = 2**19
_PIECE_CHARACTERS = 2**16  # decoding is several times quicker in pieces that fit the cache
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
    """Whole lines, of about `size` characters."""
    pieces = [text.read(min(_PIECE_CHARACTERS, size - done)) for done in range(0, size, _PIECE_CHARACTERS)]
    return "".join([*pieces, _rest_of_line(text)])


def _line_count(block: str) -> int:
    return block.count("\n") + (not block.endswith("\n"))


def _single_spaced(lines: list[str]) -> list[str]:
    spaced = pl.Series(lines, dtype=pl.String).str.replace_all(r"[ \t]{2,}|\t", " ")
    return spaced.str.replace_all(r"(?m)^ | $", "").to_list()


def _first_rows(lines: list[str], separator: str, skipped: int) -> list[Row]:
    """A quote left open in a title must not swallow the header, so each line is first read alone."""
    lines = _single_spaced(lines) if separator == " " else lines
    rows, index = [], 0
    while index < len(lines):
        following = (line + "\n" for line in lines[index : index + 10])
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

    def chunks(self, expected: Expected) -> Iterator[Chunk]:
        blocks, done = self._blocks(), self.header_line
        for block, progress in blocks:
            cells = self._split_quickly(block, expected)
            if cells is None:
                cells, lines, done = self._split_carefully(chain([block], (text for text, _ in blocks)), done)
            else:
                lines = pl.int_range(done + 1, done + cells.height + 1, eager=True)
                done += cells.height
            yield Chunk(cells, lines, progress)

    def _blocks(self) -> Iterator[tuple[str, float]]:
        with _decoded(self.path, self.encoding, self.header_line) as (text, progress):
            while block := _block(text, BLOCK_CHARACTERS + self.width * BLOCK_CHARACTERS // 512):
                yield _single_spaced([block])[0] if self.separator == " " else block, progress()

    def _schema(self, expected: Expected) -> dict[str, type[pl.DataType]]:
        return {str(j): expected.get(j, pl.String) for j in range(self.width)}

    def _split_quickly(self, block: str, expected: Expected) -> pl.DataFrame | None:
        quoted = '"' in block
        if quoted and block.count('"') % 2:
            return None
        # All columns are read: Polars would not notice a row with too many cells otherwise.
        split = partial(pl.read_csv, block.encode(), has_header=False, separator=self.separator)
        for dtypes in (expected, {}) if expected else ({},):
            with suppress(pl.exceptions.PolarsError):
                cells = split(schema=self._schema(dtypes))
                short = self.separator == " " and cells[:, -1].null_count() > cells[:, 0].null_count()
                return None if short or (quoted and cells.height != _line_count(block)) else cells
        return None

    def _split_carefully(self, blocks: Iterator[str], done: int) -> tuple[pl.DataFrame, pl.Series, int]:
        """Read one block, and the next too if a quoted cell runs on. Also gives the last line read."""
        count = 0

        def lines() -> Iterator[str]:
            nonlocal count
            for block in blocks:
                count += _line_count(block)
                yield from io.StringIO(block)

        reader = csv.reader(lines(), delimiter=self.separator, skipinitialspace=True, strict=True)
        rows: list[list[str]] = []
        starts = []
        while not rows or reader.line_num < count:
            starts.append(done + reader.line_num + 1)
            try:
                cells = next(reader, [])
            except csv.Error as error:
                raise FileError(
                    f"line {starts[-1]:,} has a quote that is not closed properly ({error})"
                ) from None
            rows.append(cells if len(cells) == self.width else self._mended(cells, starts[-1]))
        return pl.DataFrame(rows, self._schema({}), orient="row"), pl.Series(starts), done + reader.line_num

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
