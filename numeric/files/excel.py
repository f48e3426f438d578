"""Workbooks: xlsx, xlsm, xlsb, xls and ods. A sheet is read whole."""

from collections.abc import Sequence
from pathlib import Path

import fastexcel
import polars as pl

from numeric.files.header import SEARCHED_ROWS, Row, find_header
from numeric.files.names import listing
from numeric.files.source import Chunk, FileError, ReadOptions, Source


def read_excel(path: Path, wanted: Sequence[str], options: ReadOptions) -> Source:
    try:
        return _read(fastexcel.read_excel(path.read_bytes()), wanted, options)
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise FileError(f"this is not a workbook that can be read ({reason})") from None


def _read(book: fastexcel.ExcelReader, wanted: Sequence[str], options: ReadOptions) -> Source:
    if options.sheet is not None and options.sheet not in book.sheet_names:
        raise FileError(f"there is no sheet {options.sheet!r}. The sheets are {listing(book.sheet_names)}")
    sheets = {name: _load(book, name, "string") for name in book.sheet_names if options.sheet in (None, name)}
    header = find_header({name: _first_rows(cells, options.skip) for name, cells in sheets.items()}, wanted)
    text, numbers = sheets[header.reading], _load(book, header.reading, "float")
    cells = pl.DataFrame(list(map(_with_every_digit, text, numbers)))[header.line :]
    chunk = Chunk(cells, pl.int_range(header.line + 1, text.height + 1, eager=True), 1.0)
    notes = [f"Read sheet {header.reading!r}; --sheet chooses another."] if len(sheets) > 1 else []
    return Source(header.names, lambda expected: iter([chunk]), notes=notes + header.notes("row"))


def _load(book: fastexcel.ExcelReader, sheet: str, dtype: fastexcel.DType) -> pl.DataFrame:
    return book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _first_rows(cells: pl.DataFrame, skip: int) -> list[Row]:
    rows = cells.slice(skip, SEARCHED_ROWS).fill_null("").iter_rows()
    return [Row(number, list(row)) for number, row in enumerate(rows, skip + 1)]


def _with_every_digit(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """fastexcel keeps nine decimals when it turns a number into text."""
    shortened = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(shortened, text)
