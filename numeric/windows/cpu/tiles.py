"""Read eight tiles of rows side by side, one in each lane of a vector, and add their rows to sums.

A tile is a range of rows at which windows end: its tail. Its head is the same range one window earlier.
Once loaded, a row of either is one pair of vectors for each slot.
"""

from typing import Any

from numeric.arithmetic import where
from numeric.cpu.columns import subtract_curve
from numeric.cpu.compiler import routine
from numeric.cpu.lanes import LANES, lane_sum, spread
from numeric.cpu.loading import load_block, plane_pitch, screen_block
from numeric.cpu.memory import address, allocate, doubles, integers, prefetch, vector_pairs
from numeric.cpu.transposing import transpose
from numeric.generated.steps import quotient
from numeric.layout import (
    ADDRESS,
    COLUMNS,
    DEGREE,
    DROP,
    INTERCEPT,
    KIND,
    KINDS,
    MEMBER_SIZE,
    ROW_STRIDE,
    SLOT,
    SLOTS,
    SOURCE_SIZE,
    SOURCES,
    START,
    STOP,
    TABLE_HEADER,
    TICKS,
    W_OFFSET,
    WEIGHTED,
    X_OFFSET,
    Y_OFFSET,
)
from numeric.windows.cpu import sums, unrolling

# A tile is a member of numeric.layout, whose STOP may lie past the last row. Then come the index of its first
# window, the number of its windows, and the row that gives its shifts, or -1 to choose one for each block.
PLACE, LENGTH, ANCHOR, TILE_SIZE = range(MEMBER_SIZE, MEMBER_SIZE + 4)
PAIR_BYTES = 16 * LANES
_FIRST_WIDE_KIND = KINDS.index("int64")

# A reader is a tuple of these. LOWS says whether a value may need its low part.
TABLE, SIZES, BLOCK, HEADS, TAILS, VALUES, SHIFTS, SECONDS_PER_TICK, ROOM, LOWS, UNROLLED, RIDGED = range(12)

routine(sums.add_row)


@routine
def open_reader(layout: Any, room: int, unrolled: bool, ridge: float, refining: bool) -> tuple[int, Any]:
    """Return a handle for `release`, and a reader for tiles of at most `room` rows."""
    table = integers(address(layout))
    k, pitch, timed, lows = table[SLOTS], plane_pitch(room), False, refining
    low, line = (k + 1) * pitch, (k + 1) * PAIR_BYTES
    side = (room + LANES) * line
    handle, start = allocate(3 * line + 2 * side + 2 * low * LANES)
    values, shift, tick = vector_pairs(start), vector_pairs(start + line), vector_pairs(start + 2 * line)
    for source in range(TABLE_HEADER, TABLE_HEADER + table[SOURCES] * SOURCE_SIZE, SOURCE_SIZE):
        timed, lows = timed | (table[source + TICKS] > 1), lows | (table[source + KIND] >= _FIRST_WIDE_KIND)
        for slot in range(table[source + SLOT], table[source + SLOT] + table[source + COLUMNS]):
            tick[slot] = quotient((1.0, 0.0), (float(max(table[source + TICKS], 1)), 0.0))
    sizes, heads = (k, table[DEGREE], table[WEIGHTED] != 0, timed), start + 3 * line
    block = heads + 2 * side, pitch, low
    return handle, (
        table,
        sizes,
        block,
        heads,
        heads + side,
        values,
        shift,
        tick,
        room,
        lows,
        unrolled,
        ridge > 0,
    )


@routine
def _load_lane(reader: Any, lane: int, tile: Any, first: int, rows: int, curve: int, checked: bool) -> float:
    """Load one lane's rows, and give the rest of its room no weight. `curve` is an address, or 0."""
    table, (planes, pitch, low) = reader[TABLE], reader[BLOCK]
    block = planes + 2 * low * lane, pitch, low
    k, count, noise = table[SLOTS], (rows + LANES - 1) // LANES, 0.0
    if rows > 0:
        wide = load_block(table, tile, first, 1, rows, block, curve != 0)
        if not checked or table[WEIGHTED] or table[DROP]:
            noise = 0.0 * screen_block(table, k + 1, count, block)
        if curve:
            noise += subtract_curve(block[0] + k * pitch, doubles(curve), k, count, block, wide)
    for row in range(rows, reader[ROOM]):
        doubles(block[0])[row] = 0.0
    return noise


@routine
def _interleave(reader: Any, target: int, rows: int) -> None:
    (planes, pitch, low), slots = reader[BLOCK], reader[SIZES][0] + 1
    for slot in range(slots):
        for part in range(1 + reader[LOWS]):
            source, column = planes + slot * pitch + part * low, target + slot * PAIR_BYTES + part * 64
            for row in range(0, rows, LANES):
                transpose(source + 8 * row, 2 * low, column + row * slots * PAIR_BYTES, slots * PAIR_BYTES)


@routine
def load_tiles(reader: Any, tiles: Any, first: int, window: int, curves: Any, noises: Any) -> None:
    """Load eight tiles, as residuals if there are `curves`.

    Each lane's bound on the error of a residual is added to `noises`: NaN if a value is not allowed.
    """
    for stage in range(0 if tiles[first, ANCHOR] >= 0 else 1, 3):  # the anchor, the head, the tail
        for lane in range(LANES):
            tile = integers(address(tiles) + (first + lane) * tiles.strides[0])
            curve = address(curves) + (first + lane) * curves.strides[0] if len(curves) else 0
            start, rows = tile[START], tile[LENGTH]
            if stage == 0:
                start, rows = tile[ANCHOR], 1
            elif stage == 1:
                start, rows = start - window, tile[STOP] - start if start >= window else 0
            noises[lane] += _load_lane(reader, lane, tile, start, rows, curve, stage < 2)
        _interleave(reader, reader[HEADS] if stage == 1 else reader[TAILS], reader[ROOM] if stage else 1)
        if stage == 0:
            choose_shifts(reader, 0, 1, len(curves) > 0)


@routine
def prefetch_row(table: Any, tiles: Any, first: int, row: int) -> None:
    """Ask for one row of each of the eight tiles that come next."""
    for source in range(TABLE_HEADER, TABLE_HEADER + table[SOURCES] * SOURCE_SIZE, SOURCE_SIZE):
        slot = table[source + SLOT]
        role = W_OFFSET if slot == 0 else X_OFFSET if slot < table[SLOTS] else Y_OFFSET
        for tile in range(first + LANES, min(first + 2 * LANES, len(tiles))):
            start = table[source + ADDRESS] + tiles[tile, role]
            prefetch(start + (tiles[tile, START] + row) * table[source + ROW_STRIDE])


@routine
def choose_shifts(reader: Any, top: int, length: int, refining: bool) -> None:
    """Take the first usable row of a block's tail, or else the last of its head.

    No window of the block loses that row, so a row that has left a window never gives its shifts.
    """
    table, shift = reader[TABLE], reader[SHIFTS]
    if not table[INTERCEPT]:
        return
    wanted = spread(0.0) == 0.0
    for step in range(2 * length if table[WEIGHTED] or table[DROP] else 1):
        side, row = (reader[TAILS], step) if step < length else (reader[HEADS], 2 * length - 1 - step)
        values = vector_pairs(side + (top + row) * (table[SLOTS] + 1) * PAIR_BYTES)
        # Ridge penalises the powers of x as given, and a residual is small already.
        for slot in range(1 + (reader[RIDGED] and table[DEGREE] > 1), table[SLOTS] + 1 - refining):
            (high, low), (kept_high, kept_low) = values[slot], shift[slot]
            shift[slot] = where(wanted, high, kept_high), where(wanted, low, kept_low)
        wanted = wanted & ~(values[0][0] > 0.0)
        if lane_sum(where(wanted, 1.0, 0.0)) == 0.0:
            break


@routine
def add_rows(reader: Any, side: int, first: int, stop: int, before: int, after: int, step: int) -> None:
    """Add rows of HEADS or TAILS to the sums at `before`, backwards if `stop` is the smaller.

    The sums after each row go to `after`, which moves on by `step` bytes.
    """
    shift, tick, sizes = reader[SHIFTS], reader[SECONDS_PER_TICK], reader[SIZES]
    for row in range(first, stop, 1 if first < stop else -1):
        values = vector_pairs(side + row * (sizes[0] + 1) * PAIR_BYTES)
        old, new = vector_pairs(before), vector_pairs(after)
        if not reader[UNROLLED]:
            sums.add_row(old, new, values, reader[VALUES], shift, tick, sizes)
        elif reader[LOWS]:
            unrolling.add_wide_line_row(old, new, values, shift, tick)
        else:
            unrolling.add_line_row(old, new, values, shift, tick)
        before, after = after, after + step
