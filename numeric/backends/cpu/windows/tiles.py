"""Read eight tiles of rows side by side, one in each lane of a vector, and add their rows to sums.

A tile stands for the windows that end in one range of rows. As the window slides through that range, the
rows of the range enter it: they are the tile's tail. The rows one window earlier leave it: its head.
Once loaded, a row of either is one pair of vectors for each slot.
"""

from typing import Any, NamedTuple

from numeric.backends.cpu.columns import subtract_curve
from numeric.backends.cpu.compiler import routine
from numeric.backends.cpu.lanes import LANES, lane_sum, spread
from numeric.backends.cpu.loading import (
    Planes,
    load_block,
    origin,
    plane_pitch,
    read_entry,
    read_header,
    screen_block,
)
from numeric.backends.cpu.memory import address, allocate, doubles, prefetch, row_of, vector_pairs
from numeric.backends.cpu.transposing import transpose
from numeric.backends.cpu.windows import sums, unrolling
from numeric.backends.cpu.windows.sums import Sizes
from numeric.core.arithmetic import where
from numeric.core.layout import FIRST_PAIRED_STORAGE, MEMBER_SIZE, START, STOP, Header
from numeric.generated.steps import quotient

# A tile is laid out as a member whose STOP may lie past the last row. Then come the index of its first
# window, the number of its windows, and the row that gives its shifts, or -1 to choose one for each block.
PLACE, LENGTH, ANCHOR, TILE_SIZE = range(MEMBER_SIZE, MEMBER_SIZE + 4)
PAIR_BYTES = 16 * LANES


class Reader(NamedTuple):
    table: Header
    sizes: Sizes
    block: Planes  # of lane 0; those of the other lanes follow
    heads: int  # the address of the loaded heads
    tails: int
    shifted: Any  # working memory for one row
    shifts: Any
    seconds_per_tick: Any
    room: int  # the most rows in a tile
    has_lows: bool  # whether a value may need its low part
    unrolled: bool  # whether the model is a plain line, which has code without loops
    ridged: bool


routine(sums.add_row)


@routine
def open_reader(layout: Any, room: int, unrolled: bool, ridge: float, refining: bool) -> tuple[int, Reader]:
    """Return a handle for `release`, and a reader for tiles of at most `room` rows."""
    table = read_header(layout)
    k, pitch, timed, lows = table.k, plane_pitch(room), False, refining
    low, line = (k + 1) * pitch, (k + 1) * PAIR_BYTES
    side = (room + LANES) * line
    handle, start = allocate(3 * line + 2 * side + 2 * low * LANES)
    values, shift, tick = vector_pairs(start), vector_pairs(start + line), vector_pairs(start + 2 * line)
    for number in range(table.blocks):
        entry = read_entry(table, number)
        timed, lows = (timed | (entry.ticks > 1), lows | (entry.storage >= FIRST_PAIRED_STORAGE))
        for slot in range(entry.slot, entry.slot + entry.columns):
            tick[slot] = quotient((1.0, 0.0), (float(max(entry.ticks, 1)), 0.0))
    sizes, heads = Sizes(k, table.degree, table.weighted != 0, timed), start + 3 * line
    block = Planes(heads + 2 * side, pitch, low)
    return handle, Reader(
        table, sizes, block, heads, heads + side, values, shift, tick, room, lows, unrolled, ridge > 0
    )


@routine
def _load_lane(
    reader: Reader, lane: int, tile: Any, first: int, rows: int, curve: int, checked: bool
) -> float:
    """Load one lane's rows, and give the rest of its room no weight. `curve` is an address, or 0."""
    table, (planes, pitch, low) = reader.table, reader.block
    block = Planes(planes + 2 * low * lane, pitch, low)
    k, count, noise = table.k, (rows + LANES - 1) // LANES, 0.0
    if rows > 0:
        paired = load_block(table, tile, first, 1, rows, block, curve != 0)
        if not checked or table.weighted or table.drop:
            noise = 0.0 * screen_block(table, k + 1, count, block)
        if curve:
            noise += subtract_curve(block.start + k * pitch, doubles(curve), k, count, block, paired)
    for row in range(rows, reader.room):
        doubles(block.start)[row] = 0.0
    return noise


@routine
def _interleave(reader: Reader, target: int, rows: int) -> None:
    (planes, pitch, low), slots = reader.block, reader.sizes.k + 1
    for slot in range(slots):
        for part in range(1 + reader.has_lows):
            source, column = planes + slot * pitch + part * low, target + slot * PAIR_BYTES + part * 64
            for row in range(0, rows, LANES):
                transpose(source + 8 * row, 2 * low, column + row * slots * PAIR_BYTES, slots * PAIR_BYTES)


@routine
def load_tiles(reader: Reader, tiles: Any, first: int, window: int, curves: Any, noises: Any) -> None:
    """Load eight tiles, as residuals if there are `curves`.

    Each lane's bound on the error of a residual is added to `noises`: NaN if a value is not allowed.
    """
    for stage in range(0 if tiles[first, ANCHOR] >= 0 else 1, 3):  # the anchor, the head, the tail
        for lane in range(LANES):
            tile = row_of(tiles, first + lane)
            curve = address(curves) + (first + lane) * curves.strides[0] if len(curves) else 0
            start, rows = tile[START], tile[LENGTH]
            if stage == 0:
                start, rows = tile[ANCHOR], 1
            elif stage == 1:
                start, rows = start - window, tile[STOP] - start if start >= window else 0
            noises[lane] += _load_lane(reader, lane, tile, start, rows, curve, stage < 2)
        _interleave(reader, reader.heads if stage == 1 else reader.tails, reader.room if stage else 1)
        if stage == 0:
            choose_shifts(reader, 0, 1, len(curves) > 0)


@routine
def prefetch_row(table: Header, tiles: Any, first: int, row: int) -> None:
    """Ask for one row of each of the eight tiles that come next."""
    for number in range(table.blocks):
        entry = read_entry(table, number)
        for tile in range(first + LANES, min(first + 2 * LANES, len(tiles))):
            prefetch(origin(table, entry, row_of(tiles, tile), tiles[tile, START] + row))


@routine
def choose_shifts(reader: Reader, top: int, length: int, refining: bool) -> None:
    """Take the first usable row of a block's tail, or else the last of its head.

    No window of the block loses that row, so a row that has left a window never gives its shifts.
    """
    table, shift = reader.table, reader.shifts
    if not table.intercept:
        return
    wanted = spread(0.0) == 0.0
    for step in range(2 * length if table.weighted or table.drop else 1):
        side, row = (reader.tails, step) if step < length else (reader.heads, 2 * length - 1 - step)
        values = vector_pairs(side + (top + row) * (table.k + 1) * PAIR_BYTES)
        # Ridge penalises the powers of x as given, and a residual is small already.
        for slot in range(1 + (reader.ridged and table.degree > 1), table.k + 1 - refining):
            (high, low), (kept_high, kept_low) = values[slot], shift[slot]
            shift[slot] = where(wanted, high, kept_high), where(wanted, low, kept_low)
        wanted = wanted & ~(values[0][0] > 0.0)
        if lane_sum(where(wanted, 1.0, 0.0)) == 0.0:
            break


@routine
def add_rows(reader: Reader, side: int, first: int, stop: int, before: int, after: int, step: int) -> None:
    """Add rows of the heads or the tails to the sums at `before`, backwards if `stop` is the smaller.

    The sums after each row go to `after`, which moves on by `step` bytes.
    """
    shift, tick, sizes = reader.shifts, reader.seconds_per_tick, reader.sizes
    for row in range(first, stop, 1 if first < stop else -1):
        values = vector_pairs(side + row * (sizes.k + 1) * PAIR_BYTES)
        old, new = vector_pairs(before), vector_pairs(after)
        if not reader.unrolled:
            sums.add_row(old, new, values, reader.shifted, shift, tick, sizes)
        elif reader.has_lows:
            unrolling.add_paired_line_row(old, new, values, shift, tick)
        else:
            unrolling.add_line_row(old, new, values, shift, tick)
        before, after = after, after + step
