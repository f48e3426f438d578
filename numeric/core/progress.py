"""Signs of life on a terminal, for work that turns out to take seconds."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TypeVar

Step = TypeVar("Step")
PATIENCE = 1.0  # seconds
_showing = threading.Lock()


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share done. A terminal shows the bar after a while, until the end."""
    deadline = time.monotonic() + PATIENCE
    update: Callable[..., None] | None = None

    def advance(share: float) -> None:
        nonlocal update
        if update is None and time.monotonic() > deadline and _may_show_bar():
            update = shown.enter_context(_bar(label))
        if update:
            update(completed=share)

    with ExitStack() as shown:
        yield advance


def _may_show_bar() -> bool:
    """Not for a part of some work whose own bar is there already."""
    return threading.current_thread() is threading.main_thread() and not _showing.locked() and has_terminal()


@contextmanager
def _bar(label: str) -> Iterator[Callable[..., None]]:
    from rich.console import Console
    from rich.progress import Progress

    with _showing, Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield partial(bar.update, bar.add_task(label, total=1))


def with_progress(steps: Sequence[Step], label: str) -> Iterator[Step]:
    """Yield the steps, with a bar once they have taken a while."""
    with progress_bar(label) as advance:
        for place, step in enumerate(steps):
            advance(place / len(steps))
            yield step


@contextmanager
def announced(label: str) -> Iterator[None]:
    """Show the label during work that has no steps to count."""
    if is_shown := has_terminal() and not _showing.locked():
        print(label, end="\r", file=sys.stderr, flush=True)
    try:
        yield
    finally:
        if is_shown:
            print(" " * len(label), end="\r", file=sys.stderr, flush=True)


def has_terminal() -> bool:
    try:
        return sys.stderr.isatty()
    except (AttributeError, ValueError):  # it may be None, a logger that only writes, or closed
        return False
