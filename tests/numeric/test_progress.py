import io
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from flint import fmpq_mat

import numeric
from numeric.backends.cpu import threads
from numeric.backends.cpu.compiler import kernel
from numeric.core import progress
from numeric.solve.exact.apart import solve_apart
from numeric.testing import make_dataset


@pytest.mark.parametrize("terminal", [True, False])
def test_slow_work_shows_a_bar_on_a_terminal_only(monkeypatch, capsys, terminal):
    monkeypatch.setattr(progress, "PATIENCE", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    assert list(progress.with_progress(range(2, 9, 3), "Working")) == [2, 5, 8]
    assert ("Working" in capsys.readouterr().err) == terminal


@pytest.mark.parametrize("terminal", [True, False])
def test_compiling_is_announced_on_a_terminal_only_and_wiped(monkeypatch, capsys, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setattr("numeric.backends.cpu.compiler._Cache.load_overload", lambda *_: None)
    assert kernel(lambda number: number + 1)(1) == 2
    shown = capsys.readouterr().err.split("\r")
    assert (
        (shown[0].startswith("Compiling") and shown[1] == " " * len(shown[0])) if terminal else shown == [""]
    )


def test_stderr_may_be_absent_closed_or_a_mere_writer(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", -1)
    (closed := io.StringIO()).close()
    for stream in (None, closed, SimpleNamespace(write=len)):
        with monkeypatch.context() as patch, progress.announced("Working"):
            patch.setattr(sys, "stderr", stream)
            assert list(progress.with_progress(range(2), "Working")) == [0, 1]


@pytest.mark.parametrize("workers", [1, 2])
def test_tasks_show_one_bar_however_they_nest(monkeypatch, capsys, workers):
    monkeypatch.setattr(progress, "PATIENCE", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")

    def task(count):
        time.sleep(0.01)  # so that the caller gets some
        return sum(progress.with_progress(range(count), "Part"))

    assert threads.run(task, range(5), workers) == [0, 0, 1, 3, 6]
    shown = capsys.readouterr().err
    assert "Fitting" in shown and "Part" not in shown


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_exact_solve_leaves_the_process_on_a_terminal(monkeypatch, capsys, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert solve_apart([[2, 1], [1, 2]], [[10**5000], [0]]) * 3 == fmpq_mat([[2 * 10**5000], [-(10**5000)]])
    assert ("Solving exactly" in capsys.readouterr().err) == terminal


@pytest.mark.parametrize(
    "options",
    [
        {"cov_type": "HC3"},
        {"cov_type": "HAC", "lags": 40},
        {"cov_type": "cluster", "clusters": np.arange(300) % 7},
    ],
)
def test_a_long_robust_pass_goes_in_rounds_with_the_same_errors(monkeypatch, capsys, options):
    x, y = make_dataset(300, 3)
    whole = numeric.fit(x, y, **options).stderr
    monkeypatch.setattr("numeric.results.robust.in_memory.ROUND_WORK", 400)
    monkeypatch.setattr(progress, "PATIENCE", -1)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    np.testing.assert_allclose(numeric.fit(x, y, **options).stderr, whole, 1e-13)
    assert "Summing scores" in capsys.readouterr().err


def test_an_interrupted_robust_pass_takes_its_bar_down(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("numeric.results.robust.in_memory.score_rows", interrupt)
    monkeypatch.setattr(progress, "PATIENCE", -1)
    monkeypatch.setattr(terminal := sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    with pytest.raises(KeyboardInterrupt) as kept:  # a prompt keeps the traceback too, and so its frames
        numeric.fit(*make_dataset(30, 1), cov_type="HC1")
    assert kept.tb and sys.stderr is terminal
