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
        monkeypatch.setattr("numeric.files.text.BLOCK_CHARACTERS", 4000)
        monkeypatch.setattr("numeric.files.parquet.CHUNK_ROWS", 50)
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
    monkeypatch.setattr("numeric.files.text.BLOCK_CHARACTERS", 20)
    monkeypatch.setattr("numeric.commands.fit.BATCH_CELLS", 4)
    x, y = [*range(20), 0.1], [*range(21, 0, -1)]
    Path("a.csv").write_text(
        "x,y\n" + "".join(f"{a},{b}\n" for a, b in zip(x, y, strict=True)) + "5,NA\n" * 20
    )
    result = run("fit", "a.csv", "--y", "y", "--missing", "drop", "--json")
    assert json.loads(result.out)["params"] == exact_fit(x, y).params.tolist()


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
