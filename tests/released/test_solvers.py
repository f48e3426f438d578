"""Files that a released `derive code` wrote. They are never regenerated."""

from pathlib import Path

import pytest

import derive

FILES = sorted(path for path in Path(__file__).parent.iterdir() if path.is_file())
SOLVERS = [path for path in FILES if path.suffix not in (".acc", ".json") and path != Path(__file__)]


@pytest.mark.parametrize("path", SOLVERS, ids=lambda path: path.name)
def test_a_released_solver_still_verifies(path):
    verdict = derive.verify(path)
    assert verdict, verdict
