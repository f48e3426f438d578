"""Functions in many idioms, each with the verdict that it deserves."""

import functools
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

from derive.reader.check import check
from tests.derive.reader.running import really_returns

LABEL = re.compile(r"^# (proved|refuted|undecided): (\S+)\n(?:@.*\n)*def (\w+)", re.MULTILINE)
CASES = [
    pytest.param(path, name, returns, status, id=f"{path.stem}.{name}")
    for path in sorted(Path(__file__).with_name("corpus").glob("*.py"))
    for status, returns, name in LABEL.findall(path.read_text())
]
functions_of = functools.cache(runpy.run_path)


@pytest.mark.parametrize(("path", "name", "returns", "status"), CASES)
def test_the_verdict_is_right(path, name, returns, status):
    verdict = check(f"{path}:{name}", returns)
    assert verdict.status == status, verdict
    if example := verdict.counterexample:
        real = really_returns(functions_of(str(path))[name], verdict.inputs, example.x, example.y)
        got = np.array(example.got, dtype=float)
        np.testing.assert_allclose(np.where(np.isfinite(real), real, np.nan), got, rtol=1e-10, atol=1e-12)
        assert example.got != example.expected


def test_the_corpus_is_large_and_a_third_of_it_is_wrong():
    statuses = [case.values[-1] for case in CASES]
    assert len(statuses) >= 40
    assert statuses.count("refuted") >= len(statuses) / 3
