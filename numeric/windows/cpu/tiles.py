"""Read eight tiles of rows side by side, one in each lane of a vector, and add their rows to sums.

A tile is a range of rows at which windows end: its tail. Its head is the same range one window earlier.
Each lane has a block of planes (see numeric.cpu.loading) for its head, then one for its tail.
"""

from typing import Any

from numeric.arithmetic import where
from numeric.cpu.columns import subtract_curve
from numeric.cpu.compiler import routine
from numeric.cpu.lanes import LANES, lane_sum, spread
from numeric.cpu.loading import load_block, plane_pitch, screen_block
from numeric.cpu.memory import address, allocate, doubles, integers, scattered, vector_pairs
from numeric.generated.steps import quotient
from numeric.layout import (
    COLUMNS,
    DEGREE,
    DROP,
    INTERCEPT,
    MEMBER_SIZE,
    SLOT,
    SLOTS,
    SOURCE_SIZE,
    SOURCES,
    START,
    STOP,
    TABLE_HEADER,
    TICKS,
    WEIGHTED,
)
from numeric.windows.cpu import sums, unrolling

# A tile is a member of numeric.layout, whose STOP may lie past the last row as long as its head does not.
# Then come the index of its first window, the number of its windows, and the row that gives its shifts, or -1 to choose one for each block.
PLACE, LENGTH, ANCHOR, TILE_SIZE = range(MEMBER_SIZE, MEMBER_SIZE + 4)
PAIR_BYTES = 16 * LANES

# A reader is a tuple of these.
TABLE, SIZES, HEADS, TAILS, VALUES, SHIFTS, SECONDS_PER_TICK, ROOM, UNROLLED, RIDGED = range(10)

routine(sums.add_row)


@routine
def open_reader(layout: Any, room: int, unrolled: bool, ridge: float) -> tuple[int, Any]:
    """Return a handle for `release`, and a reader for tiles of at most `room` rows."""
    table = integers(address(layout))
    k, pitch, timed = table[SLOTS], plane_pitch(room), False
    low, line = (k + 1) * pitch, (k + 1) * PAIR_BYTES
    handle, start = allocate(3 * line + 4 * low * LANES)
    values, shift, tick = vector_pairs(start), vector_pairs(start + line), vector_pairs(start + 2 * line)
    for source in range(TABLE_HEADER, TABLE_HEADER + table[SOURCES] * SOURCE_SIZE, SOURCE_SIZE):
        timed |= table[source + TICKS] > 1
        for slot in range(table[source + SLOT], table[source + SLOT] + table[source + COLUMNS]):
            tick[slot] = quotient((1.0, 0.0), (float(max(table[source + TICKS], 1)), 0.0))
    sizes = k, table[DEGREE], table[WEIGHTED] != 0, timed
    heads, tails = (start + 3 * line, pitch, low), (start + 3 * line + 2 * low, pitch, low)
    return handle, (table, sizes, heads, tails, values, shift, tick, room, unrolled, ridge > 0.0)


@routine
def _load(reader: Any, block: Any, lane: int, tile: Any, first: int, rows: int, curve: int) -> Any:
    """Load one lane's rows, and give the rest of its room no weight. `curve` is an address, or 0."""
    table, (planes, pitch, low) = reader[TABLE], block
    own = planes + 4 * low * lane, pitch, low
    k, count, wide, noise = table[SLOTS], (rows + LANES - 1) // LANES, False, 0.0
    if rows > 0:
        wide = load_block(table, tile, first, 1, rows, own, curve != 0)
        noise = 0.0 * screen_block(table, k + 1, count, own)
        if curve:
            noise += subtract_curve(own[0] + k * pitch, doubles(curve), k, count, own, wide)
    for row in range(rows, reader[ROOM]):
        doubles(own[0])[row] = 0.0
    return wide or curve != 0, noise


@routine
def load_tiles(reader: Any, tiles: Any, first: int, window: int, curves: Any, noises: Any) -> bool:
    """Load eight tiles, as residuals if there are `curves`, and return whether low parts are in use.

    Each lane's bound on the error of a residual is added to `noises`: NaN if a value is not allowed.
    """
    wide = False
    for stage in range(0 if tiles[first, ANCHOR] >= 0 else 1, 3):
        for lane in range(LANES):
            index = first + lane
            tile = integers(address(tiles) + index * tiles.strides[0])
            curve = address(curves) + index * curves.strides[0] if len(curves) else 0
            block, start, rows = reader[TAILS], tile[START], tile[LENGTH]
            if stage == 0:
                start, rows, curve = tile[ANCHOR], 1, 0
            elif stage == 1:
                block, start = reader[HEADS], tile[START] - window
                rows = tile[STOP] - tile[START] if start >= 0 else 0
            own_wide, noise = _load(reader, block, lane, tile, start, rows, curve)
            wide, noises[lane] = wide | own_wide, noises[lane] + noise
        if stage == 0:
            choose_shifts(reader, 0, 1, True, len(curves) > 0)
    return wide


@routine
def _read(reader: Any, block: Any, row: int, wide: bool) -> None:
    planes, pitch, low = block
    for slot in range(3 if reader[UNROLLED] else reader[SIZES][0] + 1):
        plane = planes + slot * pitch
        lower = scattered(plane + low, 4 * low)[row] if wide else spread(0.0)
        reader[VALUES][slot] = scattered(plane, 4 * low)[row], lower


@routine
def choose_shifts(reader: Any, top: int, length: int, wide: bool, refining: bool) -> None:
    """Take the first usable row of a block's tail, or else the last of its head.

    No window of the block loses that row, so a row that has left a window never gives its shifts.
    """
    table, values, shift = reader[TABLE], reader[VALUES], reader[SHIFTS]
    if not table[INTERCEPT]:
        return
    wanted = spread(0.0) == 0.0
    for step in range(2 * length if table[WEIGHTED] or table[DROP] else 1):
        block, row = (reader[TAILS], step) if step < length else (reader[HEADS], 2 * length - 1 - step)
        _read(reader, block, top + row, wide)
        # Ridge penalises the powers of x as given, and a residual is small already.
        for slot in range(1 + (reader[RIDGED] and table[DEGREE] > 1), table[SLOTS] + 1 - refining):
            (high, low), (kept_high, kept_low) = values[slot], shift[slot]
            shift[slot] = where(wanted, high, kept_high), where(wanted, low, kept_low)
        wanted = wanted & ~(values[0][0] > 0.0)
        if lane_sum(where(wanted, 1.0, 0.0)) == 0.0:
            break


@routine
def add_row(reader: Any, block: Any, row: int, wide: bool, before: Any, after: Any) -> None:
    _read(reader, block, row, wide)
    values, shift, tick = reader[VALUES], reader[SHIFTS], reader[SECONDS_PER_TICK]
    if not reader[UNROLLED]:
        sums.add_row(before, after, values, shift, tick, reader[SIZES])
    elif reader[SIZES][3]:
        unrolling.add_timed_line_row(before, after, values, shift, tick)
    else:
        unrolling.add_line_row(before, after, values, shift, tick)
