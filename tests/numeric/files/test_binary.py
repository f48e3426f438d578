import gzip
import io
import random
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from numeric.inputs.files.source import FileError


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


@pytest.mark.parametrize("epoch_1904", [False, True])
@pytest.mark.parametrize(
    ("style", "seconds"),
    [
        ("[h]:mm:ss", [21600, 129600.125, 70 * 86400]),
        ("[h]:mm", [400 * 86400, 500 * 86400, 600 * 86400]),
        ("h:mm", [0, 43200, 90000]),
        ("h:mm", [43200, 129600, 216000]),
        ('d "days" h:mm', [129600, 216000, 6069600]),
        ("mm:ss.0", [61.5, 75, 3599]),
    ],
)
def test_durations_and_times_of_day_count_from_zero(read, tmp_path, style, seconds, epoch_1904):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"date_1904": epoch_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(1, 1, ["x", "y"])
        sheet.write_column(
            2, 1, ["n/a", *(s / 86400 for s in seconds)], book.add_format({"num_format": style})
        )
        sheet.write_column(2, 2, [1, 2, 3, 4])
    assert (read(tmp_path / "a.xlsx", drop=True).frame["x"].dt.epoch("ms") / 1000).to_list() == seconds


def test_old_dates_stay_dates(read, tmp_path):
    days = [datetime(1900, 3, 1), datetime(1901, 1, 1)]
    path = workbook(tmp_path / "a.xlsx", data=[["x", "y"], *([day, 1] for day in days)])
    assert read(path).columns["x"] == days


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([7, 2, 9]),
        pd.Index([7.5, 2, 9], name="id"),
        pd.RangeIndex(1990, 2005, 5, name="id"),
        pd.MultiIndex.from_arrays([[7, 2, 9], [1, 1, 2]], names=["id", None]),
        pd.DatetimeIndex(["2024-01-01", "2024-01-02", "2024-01-04"], name="id"),
    ],
)
def test_the_index_that_pandas_saves_is_a_predictor_only_if_asked_for(read, tmp_path, index):
    path, columns = tmp_path / "a.parquet", {"x": [1, 2, 3], "y": [2.5, 4, 6.5]}
    pd.DataFrame(columns, index).to_parquet(path)
    result = read(path)
    assert (result.columns, set(result.table.left_out.values())) == (columns, {"index"})
    if "id" in index.names:
        assert read(path, x=["id"], rows=2).columns["id"] == index.get_level_values("id")[:2].tolist()


def stata(version):
    pd.DataFrame({"x": [1.5, 2], "y": [2, 3]}).to_stata(file := io.BytesIO(), version=version)
    return file.getvalue()


BINARIES = {
    "Stata 10": stata(114),
    "Stata 14": stata(118),
    "SPSS": b"$FL2@(#) SPSS DATA FILE".ljust(64) + b"\2\0\0\0" * 5 + b"04 Jan 24".ljust(90),
    "SAS": bytes(12) + b"\xc2\xea\x81\x60" + bytes(68) + b"SAS FILE" + bytes(900),
    "HDF5": b"\x89HDF\r\n\x1a\n" + bytes(5) + b"\x08\x08\0\4\0\x10" + b"\xff" * 8,
    "compressed": random.Random(0).randbytes(3000),
}


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
@pytest.mark.parametrize("kind", BINARIES)
def test_a_binary_file_is_not_offered_an_encoding(read, kind, encoding):
    with pytest.raises(FileError, match="binary file") as error:
        read(BINARIES[kind], encoding=encoding)
    assert "--encoding" not in str(error.value)


def test_archives(read):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", "x,y\n1,2\n")
    with pytest.raises(FileError, match="zip archive, unpack it"):
        read(file.getvalue())
    with pytest.raises(FileError, match="binary file"):
        read(gzip.compress(BINARIES["Stata 14"]), name="a.dta.gz")
