"""The source for sliding windows. Each rung has a cost that does not grow with the window's length."""

from collections.abc import Callable

import numpy as np

from numeric.backends.cpu import threads
from numeric.backends.cpu.passes import thread_count
from numeric.backends.cpu.table import Table
from numeric.backends.cpu.windows.outputs import Outputs
from numeric.backends.cpu.windows.tiling import Tiling, is_plain_line, window_members
from numeric.core.layout import START, STOP
from numeric.core.progress import with_progress
from numeric.ladder.climb import Source, climb
from numeric.ladder.rows import Rows
from numeric.solve.solution import Solution

FEW_WINDOWS = 16  # fewer are not worth the exact lines' compiling, or their pass over the rows
# Past so many rows, reading a window takes longer than solving it exactly: compiled, and in rationals.
LONG_COMPILED, LONG_RATIONAL = 2**9, 2**16
COMPILED_SLOTS = 24  # past this many, the compiled solve mostly gives up, unless the columns are dummies
CHUNK_PRODUCTS = 2**18
REREAD_ROWS = 256  # per window, at most, for the rows that a chunk shares with the one before


class Windows(Source):
    """Each member is the window that ends at one row. `window` must not exceed the number of rows."""

    def __init__(self, table: Table, window: int, min_rows: int) -> None:
        self.table, self.window = table, window
        self.outputs, self.tiling = Outputs(table), Tiling(table, window, min_rows)
        super().__init__(table.data.design, table.model, self.outputs.size)

    def first_pass(self) -> bool:
        if not self.tiling.sweep(self.outputs):
            self.table.refuse()
        return not self.outputs.states.max()  # which is several times quicker than any()

    def second_pass(self) -> None:
        self.tiling.refine(self.outputs)

    def solve_in_integers(self) -> None:
        table, outputs, design = self.table, self.outputs, self.design
        if (
            not is_plain_line(table)
            or design.response.ticks > 1
            or len(windows := self.undecided()) < FEW_WINDOWS
        ):
            return
        from numeric.backends.cpu.windows.lines import solve_lines

        members, routes, ticks = table.members(), outputs.routes(), float(design.formats[0].ticks or 1)
        settings = table.data.rows, self.window, ticks, table.tolerances.item(1), self.model.statistics
        workers = thread_count(table, 32 * len(windows))
        threads.run(
            lambda part: solve_lines(table.layout, members, part, settings, routes, outputs.tallies),
            np.array_split(windows, workers),
            workers,
        )

    def hand_over(self) -> None:
        """A short window is read again on its own. Long ones share running sums."""
        table, windows = self.table, self.undecided()
        members = window_members(table, windows, self.window)

        def settle(source: Callable[[Table, np.ndarray], Source], chunk: np.ndarray) -> None:
            solved = climb(source(table, members[chunk]))
            self.outputs.put(windows[chunk], solved.results, solved.curves)

        is_long = members[:, STOP] - members[:, START] > (
            LONG_COMPILED if self.can_use_integers and self.k <= COMPILED_SLOTS else LONG_RATIONAL
        )
        step = max(CHUNK_PRODUCTS // self.k**2, 1)
        for chunk in with_progress(_chunks(np.flatnonzero(~is_long), step), "Solving exactly"):
            settle(Rows, chunk)
        if len(long := np.flatnonzero(is_long)):
            from numeric.ladder.running import RunningSums

            series = np.split(long, np.flatnonzero(np.diff(windows[long] // table.data.rows)) + 1)
            chunks = [
                part for own in series for part in _chunks(own, max(step // 16, self.window // REREAD_ROWS))
            ]
            threads.run(
                lambda chunk: settle(RunningSums, chunk), chunks, thread_count(table, 0, 40 * len(long))
            )

    def undecided(self) -> np.ndarray:
        return np.flatnonzero(self.outputs.states != 0)

    def solution(self, shape: tuple[int, ...]) -> Solution:
        return self.outputs.solution(shape)


def _chunks(indices: np.ndarray, step: int) -> list[np.ndarray]:
    return [indices[first : first + step] for first in range(0, len(indices), step)]
