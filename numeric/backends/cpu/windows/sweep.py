"""Fit every window from sums in pairs that never subtract a row.

The rows are cut into blocks of one window's length. A window is then a suffix of one block and a prefix of
the next, and both kinds of sum are built by adding rows. docs/error-analysis.md gives the error analysis.
"""

from typing import Any, NamedTuple

from numeric.backends.cpu.compiler import kernel, routine
from numeric.backends.cpu.lanes import LANES, lane_sum, spread
from numeric.backends.cpu.memory import (
    address,
    allocate,
    doubles,
    integers,
    prefetch,
    release,
    scattered,
    scattered_pairs,
    vector_pairs,
    vectors,
)
from numeric.backends.cpu.solving import open_scratch, solve
from numeric.backends.cpu.transposing import transpose
from numeric.backends.cpu.windows import unrolling
from numeric.backends.cpu.windows.bases import add_sums
from numeric.backends.cpu.windows.delivery import deliver_floats, deliver_tallies
from numeric.backends.cpu.windows.outputs import SOURCE, STATE, TARGET
from numeric.backends.cpu.windows.sums import complete
from numeric.backends.cpu.windows.tiles import (
    ANCHOR,
    LENGTH,
    PAIR_BYTES,
    PLACE,
    Reader,
    add_rows,
    choose_shifts,
    load_tiles,
    open_reader,
    prefetch_row,
)
from numeric.core.arithmetic import where
from numeric.core.layout import COUNT, DECIDED, EXACT, REFINE, SUSPECT, moment_row, record_places
from numeric.generated.steps import product
from numeric.solve.workspace import Scratch, Task

routine(complete)
_MARKS_BYTES = 4 * 64 * LANES


class Solver(NamedTuple):
    task: Task
    scratch: Scratch
    moments: Any  # of the window in hand
    seconds: Any  # the shifts, with times in seconds
    epsilon: Any  # the relative error of the sums
    pitch: int  # bytes from one row's sums, or result, to the next


@routine
def _solve_rows(
    reader: Reader, solver: Solver, rows: int, suffix: int, prefix: int, result: int, prior: Any
) -> None:
    """Solve from successive suffix and prefix sums, into successive results."""
    moments, seconds, epsilon, pitch = solver.moments, solver.seconds, solver.epsilon, solver.pitch
    k, statistics, refining = solver.task.k, solver.task.statistics, solver.task.refining
    record = record_places(k, statistics, 0)
    for step in range(0, rows * pitch, pitch):
        left, right, own = vector_pairs(suffix + step), vector_pairs(prefix + step), vectors(result + step)
        if refining:
            own[record.status] = REFINE
            for place in range(2 * k):
                own[record.curve + place] = prior[place]
        arguments = left, right, seconds, epsilon, solver.scratch.tolerance[1], own
        if not reader.unrolled:
            add_sums(left, right, moments, reader.sizes)
            complete(moments, seconds, epsilon, reader.sizes)
            solve(moments, own, vectors(0), solver.scratch, solver.task)
        elif statistics and refining:
            unrolling.refine_line_statistics(arguments)
        elif statistics:
            unrolling.solve_line_statistics(arguments)
        elif refining:
            unrolling.refine_line(arguments)
        else:
            unrolling.solve_line(arguments)
        for slot in range(k if refining else 0):  # the curve's own window may have kept more columns
            parameter = own[record.params + slot]
            own[SUSPECT] = where((parameter == parameter) | (prior[slot] == 0.0), own[SUSPECT], 1.0)


@routine
def _store_strip(
    solver: Solver, results: int, marks: int, tiles: Any, first: int, top: int, outputs: Any
) -> None:
    """Store the eight results from row `top` of each tile. A short window has no rows and no numbers."""
    pitch, refining, (routes, tallies, min_rows) = solver.pitch, solver.task.refining, outputs
    record = record_places(solver.task.k, solver.task.statistics, 0)
    wanted, places, states = marks + 64 * LANES, marks + 128 * LANES, marks + 192 * LANES
    lengths = doubles(places + 64)
    for lane in range(LANES):
        integers(places)[lane], lengths[lane] = tiles[first + lane, PLACE] + top, tiles[first + lane, LENGTH]
    for row in range(LANES):
        result, remaining = vectors(results + row * pitch), vectors(places + 64)[0] - float(top + row)
        vectors(states)[row] = state = where(result[SUSPECT] == 0.0, result[record.status], EXACT)
        vectors(marks)[row] = where(result[COUNT] < min_rows, 1.0, 0.0)
        vectors(wanted)[row] = where((state != DECIDED) & refining, 0.0, remaining)
    transpose(wanted, 64, wanted, 64)
    for lane in range(LANES if refining else 0):
        own = doubles(wanted + 64 * lane)
        for row in range(LANES):
            if own[row] > 0.0 and tallies[STATE, integers(places)[lane] + row] != REFINE:
                own[row] = 0.0
    for tally in range(STATE):  # the count and the rank
        deliver_tallies(results + 64 * tally, pitch, marks, address(tallies) + tally * tallies.strides[0])
    deliver_tallies(states, 64, marks, address(tallies) + STATE * tallies.strides[0])
    for route in range(len(routes)):
        deliver_floats(results + 64 * routes[route, SOURCE], pitch, marks, routes[route, TARGET])
        for lane in range(LANES):
            prefetch(routes[route, TARGET] + 8 * (integers(places)[lane] + 2 * LANES))


@kernel
def sweep_tiles(
    layout: Any, tolerances: Any, tiles: Any, curves: Any, bases: Any, settings: Any, outputs: Any
) -> bool:
    """Fit the windows of a multiple of eight tiles. Return whether all values are allowed.

    With `curves`, one per tile, the residuals are fitted, and only the windows that this decides are stored.
    """
    room, window, unrolled, ridge, statistics, epsilon = settings
    length, refining, allowed = min(room, window), len(curves) > 0, True
    reader_handle, reader = open_reader(layout, room, unrolled, ridge, refining)
    k = reader.sizes.k
    size = moment_row(k, k + 1)
    pitch = size * PAIR_BYTES + 64  # for sums, and also enough for a result
    task = Task(k, 1, reader.sizes.degree, reader.table.intercept != 0, ridge, statistics, refining, False)
    solver_handle, scratch = open_scratch(tolerances, LANES, vectors(0), vector_pairs(0))
    handle, marks = allocate(_MARKS_BYTES + (length + 2 * LANES + 3) * pitch)
    start = marks + _MARKS_BYTES
    moments, seconds, empty = vector_pairs(start), vector_pairs(start + pitch), start + 2 * pitch
    prefixes, results, suffixes = empty + pitch, empty + (LANES + 1) * pitch, empty + (2 * LANES + 1) * pitch
    solver = Solver(task, scratch, moments, seconds, spread(epsilon), pitch)
    base = suffixes + (length - 1) * pitch
    # Sums and results wait in rings of eight rows, so that eight results can be stored at once.
    for first in range(0, len(tiles), LANES):
        longest = 0
        for lane in range(LANES):
            longest = max(longest, tiles[first + lane, LENGTH])
        given = scattered_pairs(address(bases) + first * bases.strides[0], bases.strides[0])
        vector_pairs(base)[0] = 0.0, 0.0
        for place in range(size if len(bases) else 0):
            vector_pairs(base)[place] = given[place]
        load_tiles(reader, tiles, first, window, curves, doubles(base + 64))  # beside the count
        noise = lane_sum(vectors(base)[1])
        allowed &= noise == noise
        prior = scattered(address(curves) + first * curves.strides[0], curves.strides[0])

        for top in range(0, longest, length):
            if tiles[first, ANCHOR] < 0:
                choose_shifts(reader, top, length, refining)
            for slot in range(1, k + 1):
                seconds[slot] = product(reader.shifts[slot], reader.seconds_per_tick[slot])
            add_rows(reader, reader.heads, top + length - 1, top, base, base - pitch, -pitch)
            row, before, end = top, empty, min(top + length, longest)
            while row < end:
                stop, offset = min(row - row % LANES + LANES, end), row % LANES * pitch
                add_rows(reader, reader.tails, row, stop, before, prefixes + offset, pitch)
                suffix = suffixes + (row - top) * pitch
                _solve_rows(reader, solver, stop - row, suffix, prefixes + offset, results + offset, prior)
                if stop % LANES == 0 or stop == longest:
                    _store_strip(solver, results, marks, tiles, first, row - row % LANES, outputs)
                    prefetch_row(reader.table, tiles, first, row)
                row, before = stop, prefixes + (stop - 1) % LANES * pitch
    release(handle)
    release(solver_handle)
    release(reader_handle)
    return allowed
