"""Fit every window from double-double sums that never subtract a row.

The rows are cut into blocks of one window's length. A window is then a suffix of one block and a prefix of
the next, and both kinds of sum are built by adding rows. docs/windows.md gives the error analysis.
"""

from typing import Any

from numeric.arithmetic import where
from numeric.cpu.compiler import kernel, routine
from numeric.cpu.lanes import LANES, lane_sum, spread
from numeric.cpu.memory import (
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
from numeric.cpu.solving import read_roundoffs, solve
from numeric.cpu.transposing import transpose
from numeric.generated.steps import product
from numeric.layout import (
    COUNT,
    CURVE,
    DECIDED,
    EXACT,
    INTERCEPT,
    PARAMS,
    RECORD_HEADER,
    REFINE,
    STATUS,
    SUSPECT,
    moment_row,
    record_start,
)
from numeric.windows.cpu import unrolling
from numeric.windows.cpu.bases import add_sums
from numeric.windows.cpu.delivery import deliver_floats, deliver_tallies
from numeric.windows.cpu.outputs import SOURCE, STATE, TALLIES, TARGET
from numeric.windows.cpu.sums import complete
from numeric.windows.cpu.tiles import (
    ANCHOR,
    HEADS,
    LENGTH,
    PAIR_BYTES,
    PLACE,
    SECONDS_PER_TICK,
    SHIFTS,
    SIZES,
    TABLE,
    TAILS,
    UNROLLED,
    add_rows,
    choose_shifts,
    load_tiles,
    open_reader,
    prefetch_row,
)

routine(complete)


@routine
def _open_solver(
    reader: Any, epsilon: float, ridge: float, statistics: bool, pitch: int, refining: bool
) -> tuple[int, Any]:
    table, (k, degree, _, _) = reader[TABLE], reader[SIZES]
    line = (k + 1) * PAIR_BYTES
    handle, start = allocate((2 * k + 15) * line)
    row, inverse, shift = vector_pairs(start), vector_pairs(start + line), vector_pairs(start + 2 * line)
    norm, drift = vectors(start + 3 * line), vectors(start + 4 * line)
    gain, variance = vectors(start + 5 * line), vectors(start + 6 * line)
    scratch = vector_pairs(start + 9 * line), row, inverse, shift, norm, drift, gain, variance
    roundoff, seconds = doubles(start + 7 * line), vector_pairs(start + 8 * line)
    read_roundoffs(table, roundoff, ridge)
    model = k, 1, degree, table[INTERCEPT] != 0, ridge, statistics
    moments = vector_pairs(start + (k + 9) * line)
    return handle, (moments, scratch, roundoff, model, seconds, spread(epsilon), pitch, refining)


@routine
def _solve_rows(
    reader: Any, solver: Any, rows: int, suffix: int, prefix: int, result: int, prior: Any
) -> None:
    """Solve from successive suffix and prefix sums, into successive results."""
    moments, scratch, roundoff, model, seconds, epsilon, pitch, refining = solver
    k, statistics = model[0], model[5]
    record = record_start(k, statistics, 0)
    for step in range(0, rows * pitch, pitch):
        left, right, own = vector_pairs(suffix + step), vector_pairs(prefix + step), vectors(result + step)
        if refining:
            own[record + STATUS] = REFINE
            for place in range(2 * k):
                own[record + RECORD_HEADER + CURVE * k + place] = prior[place]
        arguments = left, right, seconds, epsilon, roundoff[1], own
        if not reader[UNROLLED]:
            add_sums(left, right, moments, reader[SIZES])
            complete(moments, seconds, epsilon, reader[SIZES])
            solve(moments, own, scratch, roundoff, model, refining)
        elif statistics and refining:
            unrolling.refine_line_statistics(arguments)
        elif statistics:
            unrolling.solve_line_statistics(arguments)
        elif refining:
            unrolling.refine_line(arguments)
        else:
            unrolling.solve_line(arguments)
        for slot in range(k if refining else 0):  # the curve's own window may have kept more columns
            parameter = own[record + RECORD_HEADER + PARAMS * k + slot]
            own[SUSPECT] = where((parameter == parameter) | (prior[slot] == 0.0), own[SUSPECT], 1.0)


@routine
def _store_strip(
    solver: Any, results: int, marks: int, tiles: Any, first: int, top: int, outputs: Any
) -> None:
    """Store the eight results from row `top` of each tile. A short window has no rows and no numbers."""
    _, _, _, model, _, _, pitch, refining = solver
    routes, tallies, min_rows = outputs
    record, wanted, places = record_start(model[0], model[5], 0), marks + 64 * LANES, marks + 128 * LANES
    lengths = doubles(places + 64)
    for lane in range(LANES):
        integers(places)[lane], lengths[lane] = tiles[first + lane, PLACE] + top, tiles[first + lane, LENGTH]
    for row in range(LANES):
        result, remaining = vectors(results + row * pitch), vectors(places + 64)[0] - float(top + row)
        result[STATE] = state = where(result[SUSPECT] == 0.0, result[record + STATUS], EXACT)
        vectors(marks)[row] = where(result[COUNT] < min_rows, 1.0, 0.0)
        vectors(wanted)[row] = where((state != DECIDED) & refining, 0.0, remaining)
    transpose(wanted, 64, wanted, 64)
    for lane in range(LANES if refining else 0):
        own = doubles(wanted + 64 * lane)
        for row in range(LANES):
            if own[row] > 0.0 and tallies[STATE, integers(places)[lane] + row] != REFINE:
                own[row] = 0.0
    for tally in range(TALLIES):
        deliver_tallies(results + 64 * tally, pitch, marks, address(tallies) + tally * tallies.strides[0])
    for route in range(len(routes)):
        deliver_floats(results + 64 * routes[route, SOURCE], pitch, marks, routes[route, TARGET])
        for lane in range(LANES):
            prefetch(routes[route, TARGET] + 8 * (integers(places)[lane] + 2 * LANES))


@kernel
def sweep_tiles(layout: Any, tiles: Any, curves: Any, bases: Any, settings: Any, outputs: Any) -> bool:
    """Fit the windows of a multiple of eight tiles. Return whether all values are allowed.

    With `curves`, one per tile, the residuals are fitted, and only the windows that this decides are stored.
    """
    room, window, unrolled, ridge, statistics, epsilon = settings
    length, refining, allowed = min(room, window), len(curves) > 0, True
    reader_handle, reader = open_reader(layout, room, unrolled, ridge, refining)
    k = reader[SIZES][0]
    size = moment_row(k, k + 1)
    pitch = size * PAIR_BYTES + 64  # for sums, and also enough for a result
    solver_handle, solver = _open_solver(reader, epsilon, ridge, statistics, pitch, refining)
    handle, marks = allocate((length + 2 * LANES + 2) * pitch)
    empty, prefixes, results = marks + pitch, marks + 2 * pitch, marks + (LANES + 2) * pitch
    suffixes, seconds = results + LANES * pitch, solver[4]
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
                seconds[slot] = product(reader[SHIFTS][slot], reader[SECONDS_PER_TICK][slot])
            add_rows(reader, reader[HEADS], top + length - 1, top, base, base - pitch, -pitch)
            row, before, end = top, empty, min(top + length, longest)
            while row < end:
                stop, offset = min(row - row % LANES + LANES, end), row % LANES * pitch
                add_rows(reader, reader[TAILS], row, stop, before, prefixes + offset, pitch)
                suffix = suffixes + (row - top) * pitch
                _solve_rows(reader, solver, stop - row, suffix, prefixes + offset, results + offset, prior)
                if stop % LANES == 0 or stop == longest:
                    _store_strip(solver, results, marks, tiles, first, row - row % LANES, outputs)
                    prefetch_row(reader[TABLE], tiles, first, row)
                row, before = stop, prefixes + (stop - 1) % LANES * pitch
    release(handle)
    release(solver_handle)
    release(reader_handle)
    return allowed
