from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter

from numeric.files.source import FileError


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, 1):
                sheet.write_row(number, 1, row)
    return path


def test_a_sheet_keeps_every_digit(read, tmp_path):
    rows = [["A title"], [], ["day", "y"], [date(2024, 1, 2), 1 / 3], [], [date(2024, 1, 3), 1e-20]]
    path = workbook(tmp_path / "a.xlsx", notes=[["Read me"]], blank=[], data=rows)
    assert read(path).columns == {"day": [datetime(2024, 1, 2), datetime(2024, 1, 3)], "y": [1 / 3, 1e-20]}


def test_sheets_and_their_rows_are_named(read, tmp_path):
    good = [["x", "y"], [1, "2.5"], [2, 3]]
    path = workbook(tmp_path / "a.xlsx", good=good, bad=[*good, [3, "soon"]])
    assert read(path).columns == {"x": [1, 2], "y": [2.5, 3]}
    with pytest.raises(FileError, match="row 5, column 'y': 'soon'"):
        read(path, sheet="bad")
    with pytest.raises(FileError, match="sheets are 'good', 'bad'"):
        read(path, sheet="ugly")


def test_parquet_keeps_its_types(read, tmp_path):
    path = tmp_path / "a[1].parquet"
    columns = {
        "small": pl.Series([0.1, 0.2, float("nan")], dtype=pl.Float32),
        "price": [Decimal("0.1"), Decimal("1.234"), None],
        "day": [date(2024, 1, 1)] * 3,
        "list": [[1], [2], [3]],
        "y": [2**62 + 1, 2, 3],
    }
    pl.DataFrame(columns).write_parquet(path)
    result = read(path, drop=True)
    assert result.frame.dtypes == [pl.Float32, pl.Float64, pl.Int64]
    assert (result.columns["price"], result.columns["y"]) == ([0.1, 1.234], [2**62 + 1, 2])
    assert list(result.table.left_out) == ["day", "list"]
    with pytest.raises(FileError, match="row 3, column 'small': the value is missing"):
        read(path)
    with pytest.raises(FileError, match="'list' holds List"):
        read(path, x=["list"])
