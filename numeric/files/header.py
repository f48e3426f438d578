"""Find the header among titles and comments: it is the row that names the columns asked for."""

import re
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from numeric.files.names import canonical, unknown_column
from numeric.files.source import FileError

SEARCHED_ROWS = 1000
_NUMBER = re.compile(r"[-+−(]?[$€£]?\.?\d[\d.,]*([eEdD][-+]?\d+)?[)%]?")
_POSITIONAL = re.compile(r"column_\d+")


class Row(NamedTuple):
    """The cells of a row, and the number of the line on which it ends."""

    line: int
    cells: list[str]


class Header(NamedTuple):
    """The way of reading the file that shows the table, its names, and the line after which data starts."""

    reading: str
    names: list[str]
    line: int
    body: list[Row]

    def notes(self, place: str) -> list[str]:
        return [f"The rows are read from {place} {self.line + 1} on."] * (self.line > 1)


def find_header(readings: Mapping[str, list[Row]], wanted: Sequence[str]) -> Header:
    """`readings` are the first rows as each separator splits them, or as each sheet holds them."""
    readings = {name: _filled(rows) for name, rows in readings.items()}
    keys = [canonical(name) for name in wanted]
    found = [header for name, rows in readings.items() if (header := _named(name, rows, keys))]
    if found:
        return max(found, key=lambda header: _merit(header, keys)[:3])
    reading = max(readings, key=lambda name: _tabular(readings[name]))
    rows = readings[reading]
    if _POSITIONAL.fullmatch(keys[0]):
        return _unnamed(reading, rows)
    raise _not_found(wanted[0], rows)


def _filled(rows: list[Row]) -> list[Row]:
    stripped = (Row(line, [cell.strip() for cell in cells]) for line, cells in rows)
    return [row for row in stripped if any(row.cells)]


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _is_data(row: Row) -> bool:
    return not row.cells[0].startswith("#") and any(map(_is_number, row.cells))


def _words(cells: Sequence[str]) -> int:
    return sum(bool(cell) and not _is_number(cell) for cell in cells)


def _named(reading: str, rows: list[Row], keys: list[str]) -> Header | None:
    """The best row that names the response. A title or a comment may name it too."""
    best: Header | None = None
    column = numbers_seen = 0
    for index, (line, cells) in enumerate(rows):
        if best and column < len(cells) and _is_number(cells[column]):
            numbers_seen += 1
            if numbers_seen > 1 or _is_number(keys[0]):
                break
        names = _uncommented(cells, reading, keys)
        spellings = [canonical(name) for name in names]
        if keys[0] in spellings and len(names) > 1 and _words(names):
            header = Header(reading, names, line, rows[index + 1 :])
            if best and numbers_seen and names == best.names:
                break
            if best is None or _merit(header, keys) >= _merit(best, keys):
                best, column = header, spellings.index(keys[0])
    return best


def _uncommented(cells: list[str], reading: str, keys: list[str]) -> list[str]:
    """NumPy and gnuplot write the header as a comment."""
    first = cells[0]
    if not first.startswith("#") or canonical(first) in keys:
        return cells
    if first == "#":
        return cells[1:] if reading == " " else cells
    return [first.lstrip("# "), *cells[1:]]


def _merit(header: Header, keys: list[str]) -> tuple[bool, int, bool, int]:
    widths = [len(row.cells) for row in header.body[:50] if _is_data(row)]
    usual = statistics.mode(widths) if widths else 0
    named = len(set(keys) & set(map(canonical, header.names)))
    return usual > 1, named, usual == len(header.names), _words(header.names)


def _tabular(rows: list[Row]) -> tuple[int, int]:
    """Many numbers in few cells: the wrong separator glues numbers together or cuts them up."""
    cells = [cell for row in rows[-50:] if len(row.cells) > 1 for cell in row.cells]
    return sum(map(_is_number, cells)), -len(cells)


def _unnamed(reading: str, rows: list[Row]) -> Header:
    body = [row for row in rows if _is_data(row) and len(row.cells) > 1]
    if not body:
        raise FileError("no row has numbers in it")
    width = statistics.mode(len(row.cells) for row in body)
    return Header(reading, [f"column_{j + 1}" for j in range(width)], body[0].line - 1, body)


def _not_found(name: str, rows: list[Row]) -> FileError:
    if not any(len(row.cells) > 1 for row in rows):
        return FileError(
            "found no table of two or more columns, separated by commas, semicolons, tabs, bars or spaces"
        )
    labels = [row.cells for row in rows if not row.cells[0].startswith("#") and not _is_data(row)]
    labels = labels or [_uncommented(row.cells, " ", []) for row in rows if not _is_data(row)]
    first = rows[0].cells
    if _words(first) > _words(rows[-1].cells):
        labels.append(first)  # a header in which some names are numbers, such as years
    if not labels or max(map(_words, labels)) < 2:
        return FileError(
            f"there is no column {name!r}, and no header. Without one the columns are called "
            "column_1, column_2 and so on: try --y column_2"
        )
    return unknown_column(name, max(reversed(labels), key=_words))
