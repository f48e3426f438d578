"""Both commands, with output in an encoding that lacks their symbols, as in a Windows pipe."""

import json
import os
import subprocess
import sys


def output(*command):
    settings = os.environ | {"PYTHONIOENCODING": "cp1252"}
    return subprocess.check_output([sys.executable, "-m", *command], env=settings)


def test_text_is_escaped():
    assert r"\u1d40" in output("derive.cli", "show", "qr").decode("cp1252")


def test_json_and_source_code_keep_every_character(tmp_path):
    assert '"Δt²"' in output("derive.cli", "code", "--target", "sql", "--x", "Δt²").decode("utf-8")
    (path := tmp_path / "a.csv").write_text("Δt,y\n0,1\n1,3\n", "utf-8")
    assert json.loads(output("numeric", "fit", path, "--y", "y", "--json"))["names"][1] == "Δt"
