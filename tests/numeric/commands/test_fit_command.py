import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from numeric.testing import exact_fit, make_dataset

SALES = "day,shop,price,sales\n2024-01-01,a,1,3.5\n2024-01-02,b,2,NA\n2024-01-03,a,4,8\n2024-01-05,b,5,11\n"


@pytest.mark.parametrize(
    ("name", "options", "params"),
    [
        ("stackloss.csv", "--y STACKLOSS", [-39.9196744201, 0.715640200485, 1.29528612439, -0.152122519149]),
        ("winequality-red.csv", "--y quality --x alcohol", [1.87497488700, 0.360841765335]),
        ("GLB.Ts+dSST.csv", "--y J-D --x Year", [-15.0625778095, 0.00775115729341]),
    ],
)
def test_public_files(run, shared, name, options, params):
    result = run("fit", shared / "files" / name, *options.split(), "--json")
    assert json.loads(result.out)["params"] == pytest.approx(params, rel=1e-11)


@pytest.mark.parametrize(
    ("arguments", "params"),
    [
        ("r_rownames.csv --y Y --x X", [1 / 3, 2]),
        ("rule.dat --y Y --x X", [1 / 3, 2]),
        ("prose.dat --y Y --x X", [1 / 3, 2]),
        ("two_tables.csv --y Y --x X --rows 3", [1 / 3, 2]),
        ("provisional.txt --y Y --x X --ignore-flags", [1 / 3, 2]),
        ("flags.tsv --y Y --x X --ignore-flags --missing drop", [1 / 3, 2]),
        ("yfinance.csv --y Close --x Date", [-39443.666666666664, 2.3148148148148147e-05]),
        ("trailing_flag.txt --y column_2 --x column_1", [-235.625, 0.125]),
    ],
)
def test_published_layouts(run, arguments, params):
    name, *options = arguments.split()
    result = run("fit", Path(__file__).parents[1] / "files" / "samples" / name, *options, "--json")
    assert json.loads(result.out)["params"] == params


@pytest.mark.parametrize("name", ["Norris", "Longley", "Filip", "Pontius", "NoInt2", "Wampler1"])
def test_nist_files_are_read_as_published(run, shared, name):
    path = shared / "nist" / f"{name}.dat"
    rows = np.loadtxt(path, skiprows=60)
    result = run("fit", path, "--y", "y", "--json")
    assert json.loads(result.out)["params"] == exact_fit(rows[:, 1:], rows[:, 0]).params.tolist()


LARGE = np.array([0, 1, 2, 5]) + 2**60
SMALL = np.array([0.1, 0.2, 0.4, 0.7], dtype=np.float32)
NANOSECONDS = np.array([1, 2, 3, 7]) + 1_711_846_800 * 10**9  # as the clocks go forward in Berlin
ZONED = pl.Series(NANOSECONDS).cast(pl.Datetime("ns", "Europe/Berlin"))


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("column", "exact", "gap"),
    [
        (pl.Series(LARGE), LARGE, None),
        (pl.Series(LARGE), LARGE, ""),
        (pl.Series(LARGE), LARGE, "NaN"),
        (pl.Series(LARGE.astype(np.uint64) * 9), LARGE.astype(np.uint64) * 9, None),
        (pl.Series(SMALL), SMALL, None),
        (ZONED, NANOSECONDS.astype("M8[ns]"), None),
        (ZONED, NANOSECONDS.astype("M8[ns]"), "NaT"),
        (pl.Series([1, 2, 3, 7]).cast(pl.Time), np.array([1, 2, 3, 7], "m8[ns]"), None),
    ],
)
def test_each_column_keeps_its_dtype_and_its_gaps(run, monkeypatch, column, exact, gap, streamed):
    if streamed:
        monkeypatch.setattr("numeric.inputs.files.text.BLOCK_CHARACTERS", 20)
        monkeypatch.setattr("numeric.inputs.files.parquet.CHUNK_ROWS", 2)
        monkeypatch.setattr("numeric.commands.fit.BATCH_CELLS", 2)
    table = pl.DataFrame({"x": column[[0, 1, None, 2, 3]], "y": [2.5, 4, 1, 6.5, 9]})
    table.write_parquet("data") if gap is None else table.write_csv("data", null_value=gap)
    fit = json.loads(run("fit", "data", "--y", "y", "--missing", "drop", "--json").out)
    assert (fit["params"], fit["dropped"]) == (exact_fit(exact, [2.5, 4, 6.5, 9]).params.tolist(), 1)


def test_a_large_integer_is_not_rounded_to_suit_its_neighbour(run):
    pl.DataFrame({"a": LARGE, "b": SMALL, "y": LARGE - 2**60}).write_parquet("data")
    assert json.loads(run("fit", "data", "--y", "y", "--json").out)["params"] == [-(2.0**60), 1, 0]


def test_the_report_accounts_for_every_row_and_column(run):
    Path("a.csv").write_text(SALES)
    result = run("fit", "a.csv", "--y", "sales", "--missing", "drop", "--plot", "a.png")
    assert result.status == 0
    for text in ("sales =", "3 rows used, 1 dropped", "(dates): 'day'", "(text): 'shop'"):
        assert text in result.out
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_standard_input_dates_and_json(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SALES.encode())))
    result = run("fit", "-", "--y", "sales", "--x", "day", "--degree", 2, "--missing", "drop", "--json")
    days = np.array(["2024-01-01", "2024-01-03", "2024-01-05"], dtype="M8[D]")
    fit = json.loads(result.out)
    assert fit["params"] == exact_fit(days, [3.5, 8, 11], degree=2).params.tolist()
    assert (fit["stderr"], fit["n"], fit["dropped"]) == ([None] * 3, 3, 1)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("groups", [0, 3, 14])
def test_streamed_or_whole_each_group_is_exact(run, monkeypatch, suffix, streamed, groups):
    if streamed:
        monkeypatch.setattr("numeric.inputs.files.text.BLOCK_CHARACTERS", 4000)
        monkeypatch.setattr("numeric.inputs.files.parquet.CHUNK_ROWS", 50)
        monkeypatch.setattr("numeric.commands.fit.BATCH_CELLS", 100)
        monkeypatch.setattr("numeric.commands.fit.LARGE_BATCH_CELLS", 100)
    x, y = make_dataset(140, 2, offset=1e6)
    rows = np.arange(140)
    keys, weights = rows % (groups or 1), (rows % 5).astype(float)
    table = pl.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": y, "w": weights, "g": keys.astype(str)})
    by = ["--by", "g"]
    getattr(table, f"write_{suffix}")("data")
    result = run(
        "fit", "data", "--y", "y", "--x", "a", "--x", "b", "--weights", "w", "--json", *(by if groups else [])
    )
    exact = [exact_fit(x, y, weights=weights * (keys == k)).params.tolist() for k in range(groups or 1)]
    assert json.loads(result.out)["params"] == (exact if groups else exact[0])


@pytest.mark.parametrize(("groups", "text"), [(2, "g = 1\n"), (20, "y fitted for each g")])
def test_groups_as_text(run, groups, text):
    Path("a.csv").write_text("g,x,y\n" + "".join(f"{i % groups},{i},{i * i}\n" for i in range(60)))
    assert text in run("fit", "a.csv", "--y", "y", "--by", "g").out


def test_a_group_of_no_weight_spoils_nothing(run):
    Path("a.csv").write_text("g,x,y,w\na,1,2,0\nb,2,3,1\nb,3,5,1\n")
    result = run("fit", "a.csv", "--y", "y", "--by", "g", "--weights", "w")
    assert "2 rows used, 0 dropped, 1 with a weight of zero" in result.out


def test_a_streamed_column_may_turn_from_integers_to_decimals(run, monkeypatch):
    monkeypatch.setattr("numeric.inputs.files.text.BLOCK_CHARACTERS", 20)
    monkeypatch.setattr("numeric.commands.fit.BATCH_CELLS", 4)
    x, y = [*range(20), 0.1], [*range(21, 0, -1)]
    Path("a.csv").write_text(
        "x,y\n" + "".join(f"{a},{b}\n" for a, b in zip(x, y, strict=True)) + "5,NA\n" * 20
    )
    result = run("fit", "a.csv", "--y", "y", "--missing", "drop", "--json")
    assert json.loads(result.out)["params"] == exact_fit(x, y).params.tolist()


@pytest.mark.parametrize(
    ("number", "advice"), [(45296, "serial dates"), (20240105, "--dates %Y%m%d"), (-99.99, "--na=-99.99")]
)
def test_numbers_that_may_be_codes_get_a_warning(run, number, advice):
    Path("a.csv").write_text(f"date,y\n{number},1\n{number + 1},2\n")
    result = run("fit", "a.csv", "--y", "y")
    assert result.status == 0 and advice in result.err


def test_an_aliased_column_is_a_plain_warning(run):
    Path("a.csv").write_text("a,twice,y\n1,2,1\n2,4,3\n3,6,4\n")
    result = run("fit", "a.csv", "--y", "y", "--json")
    assert json.loads(result.out)["params"][2] is None
    assert result.err.startswith("numeric: warning:") and "twice" in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv --y y", "absent.csv: No such file"),
        (". --y y", "Is a directory"),
        ("a.csv --y sales", "a.csv: line 3, column 'sales': the value is missing ('NA')"),
        ("a.csv --y price --x shop", "'a' is not a number"),
        ("a.csv --y sales --x day --x price --degree 2", "--degree needs one predictor"),
    ],
)
def test_bad_input_is_one_line_and_status_2(run, arguments, message):
    Path("a.csv").write_text(SALES)
    result = run("fit", *arguments.split())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err


def test_ctrl_c_while_drawing_leaves_no_file(run, monkeypatch):
    def interrupted(figure, file, **options):
        file.write(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr("matplotlib.figure.Figure.savefig", interrupted)
    Path("a.csv").write_text(SALES)
    result = run("fit", "a.csv", "--y", "price", "--x", "day", "--plot", "a.png")
    assert (result.status, os.listdir()) == (130, ["a.csv"])


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [("--help", {"numpy", "polars", "torch"}), ("fit - --y y", {"torch", "matplotlib", "sympy", "pandas"})],
)
def test_nothing_needless_is_imported(arguments, absent):
    command = [sys.executable, "-X", "importtime", "-m", "numeric", *arguments.split()]
    done = subprocess.run(command, input="x,y\n1,2\n2,3\n4,4\n", capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & absent
