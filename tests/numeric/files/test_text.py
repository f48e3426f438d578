import gzip

import pytest

from numeric.inputs.files.source import FileError

CLEAN = {"x": [1, 2, 3], "y": [2.5, -4.0, 7.25]}
SAVED_AS = {
    "clean": "x,y\n1,2.5\n2,-4\n3,7.25\n",
    "bom and crlf": "\ufeffx,y\r\n1,2.5\r\n2,-4\r\n3,7.25",
    "cr": "x,y\r1,2.5\r2,-4\r3,7.25\r",
    "tabs": "x\ty\n1\t2.5\n2\t-4\n3\t7.25\n",
    "decimal comma": "x;y\n1;2,5\n2;-4\n3;7,25\n",
    "quoted decimal comma": 'x,y\n1,"2,5"\n2,-4\n3,"7,25"\n',
    "aligned": "  x      y\n  1    2.5\n\n  2\t-4  \n  3   7.25\n",
    "spaces and decimal comma": "x y\n1 2,5\n2 -4\n3 7,25\n",
    "savetxt": "# x y\n1 2.5e+00\n2 -4.0e+00\n3 7.25e+00\n",
    "comment names y": "# y against x here\nx y\n1 2.5\n# run 2 starts\n2 -4\n3 7.25\nthe very end\n",
    "write.table": '"x" "y"\n"1" 1 2.5\n"2" 2 -4\n"3" 3 7.25\n',
    "pandas index": ",x,y\n0,1,2.5\n1,2,-4\n2,3,7.25\n",
    "titles": 'Trial 7, "north\nResponse,y\n\nx,y\n1,2.5\n2,-4\n3,7.25\n\nSource: the lab\n',
    "comments": "# a, b, c\nx,y\n# d, e, f\n1,2.5\n#9,9\n2,-4\n#odd\n3,7.25\n",
    "empty rows": "x,y\n\n1,2.5\n   \n2,-4\n,\n3,7.25\n,\n\n",
    "padding": 'x , y \n 1, "2.5"\n2 , -4 \n3, 7.25\n',
    "trailing separators": "x,y\n1,2.5,\n2,-4,\n3,7.25,\n",
    "sep line": "sep=;\nx;y;\n1;2.5;\n2;-4;\n3;7.25;\n",
    "units": "x,y\nm,kg\n1,2.5\n2,-4\n3,7.25\n",
    "totals": "who,x,y\na,1,2.5\nb,2,-4\nc,3,7.25\nTotal,6,5.75\n",
    "colours": "who,x,y\n#ff0000,1,2.5\n#00ff00,2,-4\n#0000ff,3,7.25\n",
    "awkward text": 'x,note,y\n1,"two\n# lines, a;b",2.5\n2,5" pipe,-4\n3,a|b;c,7.25\n',
    "markdown": "| x | y |\n|---|---|\n| 1 | 2.5 |\n| 2 | -4 |\n| 3 | 7.25 |\n",
    "fenced": "```\nwho,x,y\na,1,2.5\nb,2,-4\nc,3,7.25\nSource: us\n```\n",
    "money": "x,y\n1,$2.50\n2,($4.00)\n3,$7.25\n",
    "typography": "x,y\n1,2.5 kg\n2,−4 kg\n3,7.25 kg\n",
    "percent": "x,y\n1,250%\n2,-400%\n3,725%\n",
}


@pytest.mark.parametrize("style", SAVED_AS)
def test_every_way_of_saving_gives_the_same_rows(read, style):
    assert read(SAVED_AS[style], drop=style == "markdown").columns == CLEAN


@pytest.mark.parametrize("style", SAVED_AS)
def test_block_boundaries_change_nothing(read, style, monkeypatch):
    monkeypatch.setattr("numeric.inputs.files.text.BLOCK_CHARACTERS", 22)
    assert read(SAVED_AS[style], drop=style == "markdown").columns == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2\n2,abc\n3,4\n", "line 3, column 'y': 'abc' is not a number.*--na='abc'"),
        ("x,y\nabc,2\n2,3\n3,4\n", "line 2, column 'x': 'abc' is not a number"),
        ('t\nx,n,y\n1,"a\nb",2\n\n2,c,\n', "line 6, column 'y': the value is missing.*--missing drop"),
        ("x,y\n1,2\n#N/A,3\n4,5\n", "line 3, column 'x': the value is missing"),
        ("x,y\n1,2\n2,1e999\n", "line 3.*is infinite"),
        ("x,y,n\n1,2,a\n2,1,234,b\n", "line 3 has 4 values, but the table has 3"),
        ("x y z\n1 2 3\n2   4\n5 6 7\n", "line 3 has 2 values"),
        ('x,y\n1,2\n2,"3\n4,5\n', "line 3 has a quote"),
        ("x,y\n1,2\nx,y\n4,5\n", "line 3.*repeats the header"),
        ("x,y,y\n1,2,3\n", "columns 2 and 3 are each called 'y'"),
        ("x,x,y\n1,2,3\n", "columns 1 and 2 are each called 'x'"),
        ("1,2\n3,4\n", "no header.*--y column_2"),
        ("x,y\n", "no rows"),
        ("", "empty"),
        ("y\n1\n2\n", "two or more columns"),
        ("x,y\n1,2é\n".encode("cp1252"), "--encoding cp1252"),
        ("x,y\n1,2\n".encode("utf-16"), "--encoding utf-16"),
        ("x,y\n1,2\n".encode("utf-16-le"), "--encoding utf-16"),
        (b"PAR1 cut short", "Parquet file is damaged"),
        (b"PK\x03\x04 cut short", "not a workbook"),
    ],
)
def test_a_fault_is_named(read, text, message):
    with pytest.raises(FileError, match=message):
        read(text)


def test_a_misspelt_column_gets_a_suggestion(read):
    for y, x in (("reveune", ()), ("revenue", ["revnue"])):
        with pytest.raises(FileError, match=r"Did you mean 'revenue'.*'unit price', 'revenue'"):
            read("Sales in 2024\nunit price;revenue\n1,5;2\n2,5;3\n", y, x)


def test_names_match_whatever_their_case_but_an_exact_name_wins(read):
    assert read("X,Preis É\n1,2\n", "preis e\u0301", "x").columns == {"X": [1], "Preis É": [2]}
    assert read("Y,y\n1,2\n").columns == {"Y": [1], "y": [2]}


@pytest.mark.parametrize("text", ["a title\n1,5;2\n3;4,5\n", "1,5 2,0\n3,0 4,5\n", "1.5, 2\n3, 4.5\n"])
def test_a_file_without_a_header(read, text):
    assert read(text, "column_2").columns == {"column_1": [1.5, 3], "column_2": [2, 4.5]}


def test_years_as_names(read):
    assert read("who,2019,2020\na,1,2020\nb,3,4\n", "2020").columns == {"2019": [1, 3], "2020": [2020, 4]}


def test_missing_values_are_counted_and_other_columns_listed(read):
    gaps = "".join(
        f"9,{word},a,\n" for word in ("", "NA", "n/a", "NaN", "***", "#DIV/0!", ".", "-999.0", "x")
    )
    result = read(f"x,y,who,void\n1,2,,\n{gaps}3,4,b,\n", drop=True, na=("-999", "x"))
    assert result.columns == {"x": [1, 3], "y": [2, 4]}
    assert (result.table.dropped, result.table.left_out) == (9, {"who": "text", "void": "empty"})


def test_skip_encoding_and_compression(read):
    text = "y,y\n1,2\n3,4\n" + SAVED_AS["clean"]
    assert (
        read(gzip.compress(text.encode("utf-16")), name="a.csv.gz", skip=3, encoding="utf-16").columns
        == CLEAN
    )
    with pytest.raises(FileError, match="damaged"):
        read(gzip.compress(text.encode())[:-9], name="a.csv.gz")


@pytest.mark.usefixtures("small_blocks")
def test_later_blocks_may_differ_from_the_first(read):
    text = "x,late,y\n" + "1,,2\n" * 30 + "2.5,7,3\n"
    assert read(text, drop=True).columns == {"x": [2.5], "late": [7], "y": [3]}
    with pytest.raises(FileError, match="line 33, column 'y'"):
        read(text + "1,1,oops\n", drop=True)


def test_a_firm_called_total_is_data(read):
    result = read("who,x,y\nBP,1,2\nShell,2,4\nTotal,7,3\n")
    assert result.columns["x"] == [1, 2, 7]
    assert result.notes == ["Kept as data, since the totals do not add up: line 4."]


@pytest.mark.parametrize("size", range(1, 12))
def test_line_numbers_hold_wherever_a_block_ends(read, monkeypatch, size):
    monkeypatch.setattr("numeric.inputs.files.text.BLOCK_CHARACTERS", size)
    with pytest.raises(FileError, match="line 11, column 'y'"):
        read('x,y,n\n1,2,a\n\n\n3,4,"b\n\nc"\n\n5,6,d\n\n7,oops,e\n')


def test_group_labels_are_kept_as_written(read):
    assert read("g,x,y\nNA,1,2\n EU,2,3\n,3,4\n", by="g", drop=True).columns["g"] == ["NA", "EU"]
    assert read("g,x,y\nNA,1,2\n 01,2,3\n1,3,4\n", by="g", drop=True).columns["g"] == ["01", "1"]
