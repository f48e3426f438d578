"""A progress bar for work that turns out to take seconds."""

import sys
import threading
import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

Step = TypeVar("Step")
PATIENCE = 1.0  # seconds


def with_progress(steps: Sequence[Step], label: str) -> Iterator[Step]:
    """Yield the steps. Only a terminal shows the bar, and it leaves no trace."""
    deadline = time.monotonic() + PATIENCE
    for done, step in enumerate(steps):
        if time.monotonic() > deadline and _has_terminal():
            from rich.console import Console
            from rich.progress import track

            options = {
                "total": len(steps),
                "completed": done,
                "console": Console(stderr=True),
                "transient": True,
            }
            yield from track(steps[done:], label, **options)  # type: ignore[arg-type]
            return
        yield step


def _has_terminal() -> bool:
    return (
        sys.stderr is not None
        and sys.stderr.isatty()
        and threading.current_thread() is threading.main_thread()
    )
