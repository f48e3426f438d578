"""Files that a released `derive code` wrote. They are never regenerated."""

from pathlib import Path

import pytest

import derive


@pytest.mark.parametrize("name", ["line.c", "drift.h", "curve.py", "solver.py", "trend.sql"])
def test_a_released_solver_still_verifies(name):
    verdict = derive.verify(Path(__file__).with_name(name))
    assert verdict, verdict
