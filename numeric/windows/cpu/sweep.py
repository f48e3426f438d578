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
    release,
    scattered,
    scattered_pairs,
    vector_pairs,
    vectors,
)
from numeric.cpu.solving import read_roundoffs, solve
from numeric.generated.steps import product
from numeric.layout import (
    COUNT,
    CURVE,
    CURVE_LOW,
    DECIDED,
    INTERCEPT,
    PARAMS,
    RANK,
    RECORD_HEADER,
    REFINE,
    STATUS,
    SUSPECT,
    moment_row,
    record_start,
)
from numeric.solver import NAN
from numeric.windows.cpu import unrolling
from numeric.windows.cpu.bases import add_sums
from numeric.windows.cpu.outputs import HARD, ROUGH, SETTLED, SOURCE, STRIDE, TARGET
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
    add_row,
    choose_shifts,
    load_tiles,
    open_reader,
)

routine(complete)


@routine
def _open_solver(reader: Any, epsilon: float, ridge: float, statistics: bool) -> tuple[int, Any]:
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
    return handle, (vector_pairs(start + (k + 9) * line), scratch, roundoff, model, seconds, spread(epsilon))


@routine
def _solve(reader: Any, solver: Any, suffix: Any, prefix: Any, result: Any, refining: bool) -> None:
    moments, scratch, roundoff, model, seconds, epsilon = solver
    arguments = suffix, prefix, seconds, epsilon, roundoff[1], result
    if not reader[UNROLLED]:
        add_sums(suffix, prefix, moments, reader[SIZES])
        complete(moments, seconds, epsilon, reader[SIZES])
        solve(moments, result, scratch, roundoff, model, refining)
    elif model[5] and refining:
        unrolling.refine_line_statistics(arguments)
    elif model[5]:
        unrolling.solve_line_statistics(arguments)
    elif refining:
        unrolling.refine_line(arguments)
    else:
        unrolling.solve_line(arguments)


@routine
def _state(result: Any, record: int, k: int, prior: Any, refining: bool) -> Any:
    status = result[record + STATUS]
    state = where(status == DECIDED, float(SETTLED), where(status == REFINE, float(ROUGH), float(HARD)))
    sound = result[SUSPECT] == 0.0
    for slot in range(k if refining else 0):  # the curve came from another window, which may have kept more
        parameter = result[record + RECORD_HEADER + PARAMS * k + slot]
        sound = sound & ((parameter == parameter) | (prior[slot] == 0.0))
    return where(sound, state, float(HARD))


@routine
def _store(result: Any, short: Any, places: Any, routes: Any, lanes: int) -> None:
    """Send each lane's numbers to the window at its place. A short window has no rows and no numbers."""
    for route in range(len(routes)):
        source, target, stride = routes[route, SOURCE], routes[route, TARGET], routes[route, STRIDE]
        vectors(lanes)[0] = where(short, 0.0 if source <= RANK else NAN, result[source])
        for lane in range(LANES):
            doubles(target + places[lane] * stride)[0] = doubles(lanes)[lane]


@kernel
def sweep_tiles(
    layout: Any, tiles: Any, curves: Any, bases: Any, settings: Any, routes: Any, states: Any
) -> bool:
    """Fit the windows of a multiple of eight tiles. Return whether all values are allowed.

    With `curves`, one per tile, the residuals are fitted, and only ROUGH windows that this settles are stored.
    """
    room, window, unrolled, ridge, statistics, epsilon, min_rows = settings
    reader_handle, reader = open_reader(layout, room, unrolled, ridge)
    solver_handle, solver = _open_solver(reader, epsilon, ridge, statistics)
    k, length, refining, seconds = reader[SIZES][0], min(room, window), len(curves) > 0, solver[4]
    size, record = moment_row(k, k + 1), record_start(k, statistics, 0)
    pitch, curve = size * PAIR_BYTES + 64, record + RECORD_HEADER + CURVE * k
    handle, start = allocate((length + 4) * pitch)
    places, lanes, result = integers(start), start + 64, vectors(start + 128)
    empty, running, suffixes = vector_pairs(start + 2 * pitch), vector_pairs(start + 3 * pitch), start + 4 * pitch
    base, allowed = suffixes + (length - 1) * pitch, True
    for first in range(0, len(tiles), LANES):
        longest = 0
        for lane in range(LANES):
            longest = max(longest, tiles[first + lane, LENGTH])
        given = scattered_pairs(address(bases) + first * bases.strides[0], bases.strides[0])
        for place in range(size if len(bases) else 0):
            vector_pairs(base)[place] = given[place]
        if not len(bases):
            vectors(base)[1] = 0.0
        wide = load_tiles(reader, tiles, first, window, curves, doubles(base + 64))
        noise = lane_sum(vectors(base)[1])
        allowed &= noise == noise
        prior = scattered(address(curves) + first * curves.strides[0], curves.strides[0])

        for top in range(0, longest, length):
            if tiles[first, ANCHOR] < 0:
                choose_shifts(reader, top, length, wide, refining)
            for slot in range(1, k + 1):
                seconds[slot] = product(reader[SHIFTS][slot], reader[SECONDS_PER_TICK][slot])
            for row in range(length - 1, 0, -1):
                later = suffixes + row * pitch
                add_row(reader, reader[HEADS], top + row, wide, vector_pairs(later), vector_pairs(later - pitch))
            for row in range(top, min(top + length, longest)):
                add_row(reader, reader[TAILS], row, wide, running if row > top else empty, running)
                if refining:
                    result[record + STATUS] = REFINE
                    for place in range((CURVE_LOW + 1 - CURVE) * k):
                        result[curve + place] = prior[place]
                _solve(reader, solver, vector_pairs(suffixes + (row - top) * pitch), running, result, refining)
                short = result[COUNT] < min_rows
                vectors(lanes)[0] = where(short, float(SETTLED), _state(result, record, k, prior, refining))
                for lane in range(LANES):
                    place, state = tiles[first + lane, PLACE] + row, int(doubles(lanes)[lane])
                    if row >= tiles[first + lane, LENGTH] or (
                        refining and (state != SETTLED or states[place] != ROUGH)
                    ):
                        place = len(states) - 1
                    places[lane], states[place] = place, state
                _store(result, short, places, routes, lanes)
    release(handle)
    release(solver_handle)
    release(reader_handle)
    return allowed
