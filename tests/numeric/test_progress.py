import sys

import pytest

from numeric.core import progress


@pytest.mark.parametrize("terminal", [True, False])
def test_slow_work_shows_a_bar_on_a_terminal_only(monkeypatch, capsys, terminal):
    monkeypatch.setattr(progress, "PATIENCE", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    assert list(progress.with_progress(range(2, 9, 3), "Working")) == [2, 5, 8]
    assert ("Working" in capsys.readouterr().err) == terminal
