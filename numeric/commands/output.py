"""What the subcommands write: JSON, pictures and a progress bar."""

import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from derive.atomic import atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def print_json(document: dict[str, Any]) -> None:
    """Floats keep every digit. JSON has no NaN or infinity, so these are null."""
    fields = (
        f"  {json.dumps(key)}: {json.dumps(_plain(value), default=str)}" for key, value in document.items()
    )
    print("{\n" + ",\n".join(fields) + "\n}")


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def save_figure(figure: "Figure", path: Path) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=130)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share done. Only a terminal shows the bar, and it leaves no trace."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=1)
        yield lambda share: bar.update(task, completed=share)
