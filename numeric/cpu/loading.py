"""Copy rows of any dtype and stride into planes: aligned float64 columns that stay in the cache.

A block is (address of plane 0, bytes between planes, bytes from a plane to its low parts). A value that
float64 cannot hold is a pair, with its low part there; the block is then called wide.
"""

from typing import Any

from numeric.arithmetic import where
from numeric.cpu.compiler import routine
from numeric.cpu.copying import copy_column
from numeric.cpu.lanes import LANES, any_lane, lane_sum, larger, spread
from numeric.cpu.memory import address, doubles, integers, vectors
from numeric.cpu.transposing import transpose_runs
from numeric.layout import (
    ADDRESS,
    COLUMN_STRIDE,
    COLUMNS,
    DEGREE,
    DROP,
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
    W_OFFSET,
    X_OFFSET,
    Y_OFFSET,
)

BLOCK_ROWS = 512
STRIP_ROWS = 64  # row-major input is read in strips, so that its cache lines serve every column
INFINITY, NAN = float("inf"), float("nan")
_FLOAT64, _FLOAT32, _FIRST_WIDE_KIND = map(KINDS.index, ("float64", "float32", "int64"))


@routine
def longest(members: Any) -> int:
    rows = 0
    for index in range(len(members)):
        rows = max(rows, members[index, STOP] - members[index, START])
    return rows


@routine
def plane_pitch(rows: int) -> int:
    """Room for a block and a spare line. An odd number of lines spreads the planes over the cache's sets."""
    return ((min(rows, BLOCK_ROWS) + LANES - 1) // LANES + 1 | 1) * 64


@routine
def peaks(plane: int, count: int) -> Any:
    """Each lane's largest magnitude among `count` vectors, passing over NaN."""
    largest, values = spread(0.0), vectors(plane)
    for index in range(count):
        largest = larger(abs(values[index]), largest)
    return largest


@routine
def _reset(table: Any, count: int, block: Any, wide: bool) -> None:
    planes, pitch, low = block
    for index in range(low // 64 if wide else 0):
        vectors(planes + low)[index] = 0.0
    for index in range(count):
        vectors(planes)[index] = 1.0
    for plane in range(planes + 2 * pitch, planes + (table[DEGREE] + 1) * pitch, pitch):
        for index in range(count):
            vectors(plane)[index] = 0.0


@routine
def _origin(table: Any, source: int, member: Any, row: int) -> int:
    slot = table[source + SLOT]
    role = W_OFFSET if slot == 0 else X_OFFSET if slot < table[SLOTS] else Y_OFFSET
    return table[source + ADDRESS] + member[role] + row * table[source + ROW_STRIDE]


@routine
def _float_size(table: Any, source: int) -> int:
    """The bytes of a float64 or float32. For other kinds, a size that no stride matches."""
    kind = table[source + KIND]
    return 8 if kind == _FLOAT64 else 4 if kind == _FLOAT32 else -(2**62)


@routine
def _note_ahead(table: Any, source: int, start: int, rows: int, block: Any, blocks: int) -> None:
    """Leave in each plane's spare line where to prefetch from, and the step, to cover the next `blocks`."""
    planes, pitch, _ = block
    columns, down, across = table[source + COLUMNS], table[source + ROW_STRIDE], table[source + COLUMN_STRIDE]
    row_major = columns > 1 and abs(down) > abs(across)
    size = across if row_major else down
    for column in range(columns):
        ahead = integers(planes + (table[source + SLOT] + column + 1) * pitch - 64)
        if row_major or across == rows * down:  # a block is one stretch of memory
            ahead[0] = start + (columns + column) * blocks * rows * size
        else:
            ahead[0] = start + column * across + blocks * rows * down
        ahead[1] = LANES * size


@routine
def _is_wide(table: Any, count: int, block: Any) -> bool:
    planes, pitch, low = block
    wide = False
    for source in range(TABLE_HEADER, TABLE_HEADER + table[SOURCES] * SOURCE_SIZE, SOURCE_SIZE):
        for column in range(table[source + COLUMNS] if table[source + KIND] >= _FIRST_WIDE_KIND else 0):
            wide |= any_lane(peaks(planes + (table[source + SLOT] + column) * pitch + low, count) > 0.0)
    return wide


@routine
def _pad(block: Any, start: int, stop: int, step: int) -> None:
    planes, pitch, low = block
    for plane in range(planes, planes + 2 * low if start < stop else 0, pitch):
        for place in range(start, stop, step):
            doubles(plane)[place] = 0.0


@routine
def load_block(table: Any, member: Any, first: int, step: int, rows: int, block: Any, wide: bool) -> bool:
    """Load every `step`th row from `first`, padded with zeros. Plane 0 gets the weights, or ones.

    `wide` says whether the low planes may hold something; the new state is returned.
    """
    count = (rows + LANES - 1) // LANES
    _reset(table, count, block, wide)
    planes, pitch, low = block
    for source in range(TABLE_HEADER, TABLE_HEADER + table[SOURCES] * SOURCE_SIZE, SOURCE_SIZE):
        start, target = _origin(table, source, member, first), planes + table[source + SLOT] * pitch
        columns, down, across = (
            table[source + COLUMNS],
            step * table[source + ROW_STRIDE],
            table[source + COLUMN_STRIDE],
        )
        strip = STRIP_ROWS if columns > 1 and abs(down) > abs(across) else max(rows, 1)
        tiled = columns & -LANES if across == _float_size(table, source) and rows % LANES == 0 else 0
        for top in range(0, rows if tiled else 0, LANES):
            transpose_runs(across, start + top * down, down, tiled, tiled, target + 8 * top, pitch)
        for top in range(0, rows, strip):
            for column in range(tiled, columns):
                origin, plane = start + top * down + column * across, target + column * pitch + 8 * top
                copy_column(table[source + KIND], origin, down, min(strip, rows - top), plane, 8, low)
        _note_ahead(table, source, start, rows, block, 1)
    _pad(block, rows, count * LANES, 1)
    return _is_wide(table, count, block)


@routine
def load_members(
    table: Any, members: Any, first: int, block: Any, lengths: Any, wide: bool
) -> tuple[int, bool]:
    """Load eight whole members, one to a lane. Return the longest's rows, and whether the block is wide."""
    planes, pitch, low = block
    rows = 0
    for lane in range(LANES):
        length = (
            members[first + lane, STOP] - members[first + lane, START] if first + lane < len(members) else 0
        )
        lengths[lane], rows = length, max(rows, length)
    _reset(table, rows, block, wide)
    group = address(members) + first * MEMBER_SIZE * 8
    for source in range(TABLE_HEADER, TABLE_HEADER + table[SOURCES] * SOURCE_SIZE, SOURCE_SIZE):
        columns, down, across = (
            table[source + COLUMNS],
            table[source + ROW_STRIDE],
            table[source + COLUMN_STRIDE],
        )
        target, size = planes + table[source + SLOT] * pitch, _float_size(table, source)
        start = _origin(table, source, integers(group), integers(group)[START])
        # Members of one length, evenly spaced and contiguous, are read eight values at a time.
        tiled, gap = rows & -LANES, 0
        for lane in range(LANES):
            member = integers(group + lane * MEMBER_SIZE * 8)
            offset = _origin(table, source, member, member[START]) - start if lengths[lane] else 0
            gap = offset if lane == 1 else gap
            tiled = tiled if lengths[lane] == rows and offset == lane * gap else 0
        if down == size:
            for column in range(columns):
                transpose_runs(size, start + column * across, gap, tiled, 1, target + column * pitch, 0)
        elif across == size and down == columns * size:
            transpose_runs(size, start, gap, tiled * columns, columns, target, pitch)
        else:
            tiled = 0
        for lane in range(LANES if tiled < rows else 0):
            member, rest = integers(group + lane * MEMBER_SIZE * 8), int(lengths[lane]) - tiled
            for column in range(columns if rest else 0):
                origin = _origin(table, source, member, member[START] + tiled) + column * across
                copy_column(
                    table[source + KIND],
                    origin,
                    down,
                    rest,
                    target + column * pitch + 64 * tiled + 8 * lane,
                    64,
                    low,
                )
        _note_ahead(table, source, start, rows, block, LANES)
    for lane in range(LANES):
        _pad(block, int(lengths[lane]) * LANES + lane, rows * LANES, LANES)
    return rows, _is_wide(table, rows, block)


@routine
def screen_lanes(table: Any, slots: int, count: int, block: Any) -> Any:
    """Zero the rows that do not count. Return how many do in each lane: NaN if a value is not allowed."""
    planes, pitch, low = block
    used = spread(0.0)
    for index in range(count):
        weight = vectors(planes)[index]
        missing, fault = weight != weight, weight < 0.0
        for slot in range(slots):
            value = vectors(planes + slot * pitch)[index]
            missing |= value != value
            fault |= abs(value) == INFINITY
        usable = (weight > 0.0) & ~missing
        used += where(fault if table[DROP] else fault | missing, NAN, where(usable, 1.0, 0.0))
        if any_lane(~usable):
            for plane in range(planes, planes + 2 * low, pitch):
                vectors(plane)[index] = where(usable, vectors(plane)[index], 0.0)
    return used


@routine
def screen_block(table: Any, slots: int, count: int, block: Any) -> float:
    return lane_sum(screen_lanes(table, slots, count, block))
