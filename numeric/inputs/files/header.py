"""Find the table in the first rows: its header is the nearest line above it that names the columns."""

import re
import statistics
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from numeric.inputs.files.names import (
    BY_POSITION,
    MISSING,
    POSITIONAL,
    canonical,
    is_value,
    is_word,
    unknown_column,
)
from numeric.inputs.files.source import FileError, Request, Source

SEARCHED_ROWS = 1000
_JUDGED_ROWS = 50


class Row(NamedTuple):
    """The number of the line on which a row ends, its stripped cells, and its line as written."""

    line: int
    cells: list[str]
    text: str = ""


@dataclass
class Header:
    """The way of reading the file that shows the table, its names, the row that has them, and the rest."""

    reading: str
    names: list[str]
    row: Row
    below: list[Row]
    skipped: tuple[int, ...] = ()  # the lines between the header and the data

    @property
    def end(self) -> int:
        return max((self.row.line, *self.skipped))

    def noted_in(self, source: Source) -> Source:
        if self.row.line > 1 or not self.row.cells:
            source.notes.append(f"The rows are read from {source.place} {self.end + 1} on.")
        source.record("Skipped below the header", self.skipped)
        return source


def find_header(readings: dict[str, list[Row]], request: Request) -> Header:
    """`readings` are the first rows as each separator splits them, or as each sheet holds them."""
    readings = {name: [row for row in rows if any(row.cells)] for name, rows in readings.items()}
    wanted = sorted(request.wanted, key=lambda name: bool(POSITIONAL.fullmatch(name)))
    keys = [canonical(name) for name in wanted]
    if found := [header for name, rows in readings.items() if (header := _nearest(name, rows, keys))]:
        header = max(found, key=lambda header: _merit(header, keys))
        _skip_to_data(header, keys)
        _place_extra_field(header, {canonical(name) for name in wanted if name != request.by})
        return header
    reading, rows = max(readings.items(), key=lambda item: _tabular(item[1]))
    if all(len(row.cells) < 2 for row in rows):
        raise FileError("found no two or more columns between commas, semicolons, tabs, bars or spaces")
    width = _usual_width(rows[::-1])
    start = next((i for i, row in enumerate(rows) if len(row.cells) == width and _is_data(row)), len(rows))
    if width and POSITIONAL.fullmatch(keys[0]):
        start -= len(list(takewhile(_is_data, reversed(rows[:start]))))
        names = [f"column_{j + 1}" for j in range(width)]
        return Header(reading, names, Row(rows[start].line - 1, []), rows[start:])
    above = [_names(row, reading, keys) for row in rows[: start + 1] if len(row.cells) > 1]
    names = max(reversed(above), key=lambda cells: (abs(len(cells) - width) < 2, _words(cells)), default=[])
    if _words(names) <= _words(rows[-1].cells) and (not start or _words(names) < 2):
        raise FileError(f"there is no column {wanted[0]!r}, and no header. Give {BY_POSITION}")
    raise unknown_column(wanted[0], names)


def _words(cells: list[str]) -> int:
    return sum(map(is_word, cells))


def _is_data(row: Row) -> bool:
    """A row with a value in it, unless it is a comment or numbers the columns as (1), (2), (3)."""
    numbering = row.cells[1:3] in (["(1)", "(2)"], ["(2)", "(3)"], ["(2)"])
    return any(map(is_value, row.cells)) and not numbering and not re.match(r"#(\s|#|$)", row.cells[0])


def _usual_width(rows: list[Row]) -> int:
    return statistics.mode([len(row.cells) for row in rows[:_JUDGED_ROWS] if _is_data(row)] or [0])


def _tabular(rows: list[Row]) -> tuple[int, int]:
    """Many numbers in few cells: the wrong separator glues numbers together or cuts them up."""
    cells = [cell for row in rows[-_JUDGED_ROWS:] if len(row.cells) > 1 for cell in row.cells]
    return sum(bool(re.fullmatch(r"\W{0,2}\d[\d.,]*([eEdD][-+]?\d+)?[)%]?", c)) for c in cells), -len(cells)


def _names(row: Row, reading: str, keys: list[str]) -> list[str]:
    """The cells without a leading mark: NumPy and gnuplot write #, and NIST writes Data:."""
    first, *rest = row.cells
    if canonical(first) in keys:
        return [first, *rest]
    is_mark = reading == " " and re.fullmatch(r"[#%]+|\w+:", first)
    return rest if is_mark else [first.lstrip("# ") or first, *rest]


def _merit(header: Header, keys: list[str]) -> tuple[bool, int, int]:
    width, named = _usual_width(header.below), set(keys) & set(map(canonical, header.names))
    return width > 1, len(named), -abs(width - len(header.names))


def _nearest(reading: str, rows: list[Row], keys: list[str]) -> Header | None:
    """Titles and prose may name the columns too, so the search goes on until two rows of data follow."""
    best, merit, column, records = None, (0, False), 0, 0
    for index, row in enumerate(rows):
        extra = len(row.cells) - len(best.names) if best else -1
        is_record = extra in (0, 1) and any(map(is_value, row.cells[column : column + extra + 1]))
        names = _names(row, reading, keys)
        spellings = [canonical(name) for name in names]
        if keys[0] in spellings and len(names) > 1 and (_words(names) or not names[0]):
            header = Header(reading, names, row, rows[index + 1 :])
            rival = len(set(keys) & set(spellings)), _usual_width(header.below) - len(names) in (0, 1)
            if best and records and names == best.names:
                break
            if rival[0] > merit[0] or (rival >= merit and records < 2 and not is_record):
                best, merit, column, records = header, rival, spellings.index(keys[0]), 0
                continue
        records += is_record
        if records > 1 and merit[0] == len(set(keys)):
            break
    return best


def _levels(rows: list[list[str]], corner: str) -> int:
    """pandas writes more rows of names, maybe numbers, below an empty corner or above the index's name."""
    levels = list(takewhile(lambda cells: not is_value(cells[0]), rows))
    if not corner:
        levels = list(takewhile(lambda cells: not cells[0] or not any(cells[1:]), levels))
    return len(levels) if 0 < len(levels) < len(rows) and not (corner and any(levels[-1][1:])) else 0


def _skip_to_data(header: Header, keys: list[str]) -> None:
    """Pass over the lines between the header and the first row of data: units, rules, prose, more names."""
    rows, names, width = header.below, header.names, _usual_width(header.below)
    start = _levels([row.cells for row in rows[:5]], names[0])
    for index, row in enumerate(rows[start:], start):
        fits = len(row.cells) == width
        asked = [cell for name, cell in zip(names, row.cells, strict=False) if canonical(name) in keys]
        gaps = fits and not index and _words(row.cells) and all(re.match(MISSING, cell) for cell in asked)
        if gaps or (_is_data(row) and (fits or is_value(row.cells[0]) or is_value(row.cells[-1]))):
            start = index
            break
    header.skipped, header.below = tuple(row.line for row in rows[:start]), rows[start:]
    # A name that the header lacks may stand in a skipped line, as the name of pandas' index does.
    absent = set(keys) - set(map(canonical, names))
    for cells in (row.cells for row in rows[:start] if len(row.cells) in (1, len(names))):
        for j, cell in enumerate(cells):
            names[j] = cell if canonical(cell) in absent else names[j]


def _place_extra_field(header: Header, measured: set[str]) -> None:
    """Where all rows are longer than the header, the extra field is a row name or an unnamed last column."""
    names, rows = header.names, list(takewhile(_is_data, header.below[:_JUDGED_ROWS]))
    extra = min((len(row.cells) for row in rows), default=0) - len(names)
    filled = any(any(row.cells[len(names) - (not names[-1]) :]) for row in rows)
    if extra <= 0 or not ((apart := _names_stand_apart(header.row.text, rows)) or filled):
        return
    asked = [j for j, name in enumerate(names) if canonical(name) in measured]
    # Whether the columns asked for hold values if the names start at the first field, or at the second.
    first, second = (all(any(is_value(row.cells[j + k]) for row in rows) for j in asked) for k in (0, 1))
    unique = len({row.cells[0] for row in rows}) == len(rows)
    if extra == 1 and filled and (apart or (unique and second > first)):
        names.insert(0, "")
    elif extra == 1 and first > second and rows[0].cells[0] not in ("0", "1"):  # these may number the rows
        names.append("")
    else:
        raise FileError(
            f"line {header.row.line} has {len(names)} names, but the rows have {len(names) + extra} values: "
            f"the first may be a row name, or the last may lack a name. Add the name, or give {BY_POSITION}"
        )


def _names_stand_apart(header: str, rows: list[Row]) -> bool:
    """R quotes a row's name but not its numbers. A printed table has the name to the left of the header."""
    margin = len(header) - len(header.lstrip(" "))
    quoted = all(header[:1] == r.text[:1] == '"' and r.text.count('"') < 2 * len(r.cells) for r in rows)
    left = all(r.text[:margin].strip() == r.cells[0] != "" and len(r.text) == len(header) for r in rows)
    return quoted or left or (margin == 1 and rows[0].text.startswith("0 "))  # pandas, with spaces
