import dataclasses
import json
import subprocess
import sys

import pytest

from derive import theorems
from derive.cli import main
from derive.forms import all_forms


def test_prove_as_json(capsys):
    assert main(["prove", "qr", "welford", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [row["name"] for row in rows][:2] == ["qr", "welford-update"]
    assert {row["verdict"] for row in rows} == {"proved"}
    assert rows[0]["conditions"] == ["the columns of X are independent"]
    assert "QR" in rows[0]["statement"]


def test_a_failed_proof_exits_1_and_says_why(capsys, monkeypatch):
    library = {"qr": dataclasses.replace(theorems.all_theorems()["qr"], conditions=[])}
    monkeypatch.setattr(theorems, "all_theorems", lambda: library)
    assert main(["prove", "qr"]) == 1
    output = capsys.readouterr().out
    assert "undecided" in output and "may not exist" in output and "0 of 1 proved" in output


@pytest.mark.parametrize("command", ["prove", "show"])
def test_an_unknown_name_is_one_line_with_a_suggestion(command, capsys):
    assert main([command, "colesky"]) == 2
    expected = f"derive {command}: there is no theorem or form 'colesky'; did you mean cholesky?\n"
    assert capsys.readouterr() == ("", expected)


def test_show_lists_everything(capsys):
    assert main(["show"]) == 0
    listed = {line.split()[0] for line in capsys.readouterr().out.splitlines() if line.startswith(" ")}
    assert listed == {*all_forms(), *theorems.all_theorems()}


def test_show_prints_the_derivation(capsys):
    assert main(["show", "qr"]) == main(["show", "qr", "--latex"]) == 0
    output = capsys.readouterr().out
    assert "2. G = Rᵀ R\n       Put QR in the place of X" in output
    assert r"\[ G = R^{\top} R \tag*{2.} \]" in output


def test_help_imports_nothing_heavy():
    script = "import sys; from derive.cli import build_parser; build_parser(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "derive.commands.prove" in loaded.split()
    assert not {"sympy", "numpy", "torch"} & set(loaded.split())
