"""The ladder for windows. Each rung settles what it can, at a cost that does not grow with the window."""

import numpy as np

from numeric.cpu import threads
from numeric.cpu.passes import thread_count
from numeric.cpu.table import Table
from numeric.inputs.data import check_values
from numeric.ladder import can_refine, can_sweep, solve_members
from numeric.layout import START, STOP
from numeric.solution import Solution
from numeric.windows.cpu.outputs import Outputs
from numeric.windows.cpu.tiling import Tiling, is_plain_line
from numeric.windows.ranges import window_members

FEW_WINDOWS = 16  # fewer are not worth the exact lines' compiling, or their pass over the rows
# Past so many rows, reading a window takes longer than solving it exactly: compiled, and in rationals.
LONG_COMPILED, LONG_RATIONAL = 2**9, 2**16
CHUNK_PRODUCTS = 2**18
REREAD_ROWS = 256  # per window, at most, for the rows that a chunk shares with the one before


def solve_windows(table: Table, window: int, min_rows: int) -> Solution:
    """Fit the window that ends at each row. `window` must not exceed the number of rows."""
    outputs, tiling = Outputs(table), Tiling(table, window, min_rows)
    if not tiling.sweep(outputs):
        check_values(table.whole, table.model.drop)
        raise RuntimeError("The input changed while it was being read. Fit a copy.")
    if outputs.states.any():
        if can_refine(table):
            tiling.refine(outputs)
        if is_plain_line(table) and table.data.y[0].format.ticks <= 1:
            settle_lines(table, window, outputs)
        settle_rest(table, window, outputs)
    return outputs.solution()


def settle_lines(table: Table, window: int, outputs: Outputs) -> None:
    if len(windows := outputs.open_windows()) < FEW_WINDOWS:
        return
    from numeric.windows.cpu.lines import solve_lines

    members, routes = table.members(), outputs.routes()
    settings = table.data.rows, window, float(table.data.x[0].format.ticks or 1), table.model.statistics
    workers = thread_count(table, 32 * len(windows))
    threads.run(
        lambda part: solve_lines(table.layout, members, part, settings, routes, outputs.tallies),
        np.array_split(windows, workers),
        workers,
    )


def settle_rest(table: Table, window: int, outputs: Outputs) -> None:
    windows = outputs.open_windows()
    members = window_members(table, windows, window)
    is_long = members[:, STOP] - members[:, START] > (LONG_COMPILED if can_sweep(table) else LONG_RATIONAL)
    step = max(CHUNK_PRODUCTS // table.k**2, 1)
    for chunk in _chunks(np.flatnonzero(~is_long), step):
        outputs.put(windows[chunk], *solve_members(table, members[chunk]))
    if len(long := np.flatnonzero(is_long)):
        from numeric.windows.cpu.running import solve_overlapping

        series = np.split(long, np.flatnonzero(np.diff(windows[long] // table.data.rows)) + 1)
        threads.run(
            lambda chunk: outputs.put(windows[chunk], *solve_overlapping(table, members[chunk])),
            [chunk for own in series for chunk in _chunks(own, max(step // 16, window // REREAD_ROWS))],
            thread_count(table, 0, 40 * len(long)),
        )


def _chunks(indices: np.ndarray, step: int) -> list[np.ndarray]:
    return [indices[first : first + step] for first in range(0, len(indices), step)]
