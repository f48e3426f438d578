from datetime import datetime

import polars as pl
import pytest

from numeric.inputs.files.source import FileError


def table(x, y=None, separator="\t"):
    rows = zip(x, y or range(len(x)), strict=True)
    return f"x{separator}y\n" + "".join(f"{a}{separator}{b}\n" for a, b in rows)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "1,200", "7"], [1234.5, 1200, 7]),
        (["1.234,5", "1.200", "7"], [1234.5, 1200, 7]),
        (["1,234,567", "1,200"], [1234567, 1200]),
        (["1 234 567 890,5", "1\u00a0200"], [1234567890.5, 1200]),
        (["1'234.5", "12,34,567.5"], [1234.5, 1234567.5]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1,5 €", "-2 €"], [1.5, -2]),
        (["1.5D+03", "2-", "+.5"], [1500, -2, 0.5]),
        (["1760000000000000001", "1760000000000000002"], [1760000000000000001, 1760000000000000002]),
        (["0.1000000000000000055511151231257827", "5e-324"], [0.1, 5e-324]),
        (["TRUE", "false"], [1, 0]),
    ],
)
def test_numbers(read, cells, values):
    assert read(table(cells), x="x").columns["x"] == values


@pytest.mark.parametrize(
    "text",
    [
        table(["1,234", "2,345"]),
        table(['"1,234"', "987"], ["0.5", "1.5"], ","),
        table(["1.234", "2.345"], separator=";"),
        table(["1.234", "2.345"], ["0,5", "1,5"]),
        table(["1.234", "2.345", "3,45"]),
    ],
)
def test_a_mark_that_reads_either_way_is_not_guessed(read, text):
    with pytest.raises(FileError, match=r"line 2.*ambiguous.*1234.*--decimal"):
        read(text)


def test_a_doubtful_mark_is_settled_by_the_option_or_by_other_columns(read):
    doubtful = ["1,234", "2,345"]
    assert read(table(doubtful), decimal="point").columns["x"] == [1234, 2345]
    assert read(table(doubtful), decimal="comma").columns["x"] == [1.234, 2.345]
    assert read(table(doubtful, ["0,5", "1"], ";")).columns["x"] == [1.234, 2.345]
    assert read(table(doubtful, ["1,000.5", "1"])).columns["x"] == [1234, 2345]


@pytest.mark.parametrize("cells", [["1.5", "2.5", "3,5"], ["1 kg", "2 kg", "3 g"], ["1", "2", "3 4"]])
def test_the_odd_one_out_is_reported(read, cells):
    with pytest.raises(FileError, match=f"line 4, column 'x': '{cells[2]}'"):
        read(table(cells))


@pytest.mark.parametrize(
    "style",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d %b %Y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%Y-%m-%dT%H:%M:%SZ",
        "%m/%d/%Y %I:%M %p",
        "%d-%m-%Y %H:%M",
    ],
)
def test_dates(read, style):
    dates = [datetime(2024, 2, 1), datetime(2024, 3, 25)]
    assert read(table([date.strftime(style) for date in dates])).columns["x"] == dates


def test_zones_and_nanoseconds(read):
    cells = ["1970-01-01T02:00:00+02:00", "1970-01-01 00:00:01.000000001", "1970-01-02"]
    assert read(table(cells)).frame["x"].cast(pl.Int64).to_list() == [0, 10**9 + 1, 86400 * 10**9]


def test_day_and_month_are_not_guessed(read):
    text = table(["01/01/2024", "01/02/2024"])
    with pytest.raises(FileError, match=r"line 3.*'01/02/2024' is ambiguous.*--dates day-first"):
        read(text)
    assert read(text, dates="day-first").columns["x"][1] == datetime(2024, 2, 1)
    assert read(text, dates="month-first").columns["x"][1] == datetime(2024, 1, 2)


@pytest.mark.usefixtures("small_blocks")
def test_a_late_date_settles_the_order(read):
    assert read(table(["01/02/2024"] * 20 + ["01/13/2024"])).columns["x"][0] == datetime(2024, 1, 2)


def test_a_format_of_the_users_own(read):
    assert read(table(["20240131"]), dates="%Y%m%d").columns["x"] == [datetime(2024, 1, 31)]


@pytest.mark.parametrize("cells", [["2024-01-30", "2024-02-30"], ["1/31/24", "1/31/55"]])
def test_an_impossible_date_or_an_unclear_century_is_reported(read, cells):
    with pytest.raises(FileError, match=r"line 3.*not a date like the others"):
        read(table(cells))


def test_times_of_day_need_their_format(read):
    with pytest.raises(FileError, match="--dates %H:%M"):
        read(table(["06:00", "12:30"]), x=["x"])
    assert read(table(["06:00", "12:30"]), dates="%H:%M").frame["x"].dt.epoch("s").to_list() == [21600, 45000]
