import json
import os
from pathlib import Path

import pytest

SOLVERS = """
import os

def line(x, y):
    print("noise that must not reach the JSON")
    slope = (x @ y - x.sum() * y.mean()) / (x @ x - x.sum() * x.mean())
    return slope, y.mean() - slope * x.mean()

def hangs(x, y):
    while True:
        pass

def dies(x, y):
    os._exit(7)
"""


@pytest.fixture
def audit(run):
    Path("solvers.py").write_text(SOLVERS)
    return lambda target, *options: run("audit", target, "--is", "slope,intercept", *options)


def test_the_gate_the_json_and_the_plot(audit):
    result = audit("solvers.py:line", "--min-digits", 10, "--dtype", "float64", "--json", "--plot", "a.svg")
    report = json.loads(result.out)
    fails = {case["case"]: case["fails"] for case in report["cases"]}
    assert (result.status, report["passed"], fails["benign data"], fails["Unix timestamps"]) == (1, 0, 0, 1)
    assert len(report["smallest"]["x"]) == 3
    assert sorted(os.listdir()) == ["a.svg", "solvers.py"]


@pytest.mark.parametrize(
    ("target", "status", "message"),
    [
        ("solvers.py:hangs", 1, "hung on 50 rows"),
        ("solvers.py:dies", 1, "status 7"),
        ("solvers.py:lien", 2, "Did you mean 'line'"),
        ("absent.py:line", 2, "no file absent.py"),
    ],
)
def test_what_cannot_be_audited_is_reported(audit, target, status, message):
    result = audit(target, "--timeout", 0.3 if "hangs" in target else 20)
    assert result.status == status
    assert message in result.err
