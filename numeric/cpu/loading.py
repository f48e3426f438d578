"""Copy rows of any dtype and stride into planes: aligned float64 columns that stay in the cache.

A block is (address of plane 0, bytes between planes, bytes from a plane to its low parts). A value that
float64 cannot hold is a pair, with its low part there; the block is then called wide.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from numeric.arithmetic import where
from numeric.cpu.compiler import routine
from numeric.cpu.lanes import DOUBLE, INT32, INT64, LANES, Value, any_lane, lane_sum, larger, spread
from numeric.cpu.memory import address, builtin, doubles, integers, keep_rolled, vectors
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
_FLOATS = {"float64": DOUBLE, "float32": ir.FloatType(), "float16": ir.HalfType()}
_FIRST_WIDE_KIND = KINDS.index("int64")


def _stored_type(kind: str) -> Any:
    return _FLOATS.get(kind) or ir.IntType(int("".join(filter(str.isdigit, kind))))


def _convert(builder: Any, kind: str, stored: Any) -> list[Any]:
    """The exact value as one float64, or two."""

    def like(element: Any) -> Any:
        return ir.VectorType(element, LANES) if isinstance(stored.type, ir.VectorType) else element

    def constant(element: Any, value: Any) -> Any:
        return like(element)([value] * LANES if isinstance(stored.type, ir.VectorType) else value)

    if kind == "bfloat16":
        bits = builder.shl(builder.zext(stored, INT32), INT32(16))
        return [builder.fpext(builder.bitcast(bits, ir.FloatType()), DOUBLE)]
    if kind in _FLOATS:
        return [stored if kind == "float64" else builder.fpext(stored, like(DOUBLE))]
    to_float = builder.uitofp if kind.startswith("u") else builder.sitofp
    if not kind.endswith("64"):
        return [to_float(stored, DOUBLE)]
    masks = (constant(INT64, -(2**32)), constant(INT64, 2**32 - 1))
    upper, lower = (Value(builder, to_float(builder.and_(stored, mask), like(DOUBLE))) for mask in masks)
    high = upper + lower
    low = lower - (high - upper)
    if kind == "time64":
        not_a_time = builder.icmp_signed("==", stored, constant(INT64, -(2**63)))
        high = where(Value(builder, not_a_time), NAN, high)
    return [high.llvm, low.llvm]


def _copy(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    code, source, stride, rows, target, spacing, low = arguments

    def loop(kind: str, first: Any, stop: Any, lanes: int) -> None:
        stored = _stored_type(kind) if lanes == 1 else ir.VectorType(_stored_type(kind), lanes)
        with cgutils.for_range_slice(builder, first, stop, INT64(lanes)) as (row, _):
            place = builder.inttoptr(builder.add(source, builder.mul(row, stride)), stored.as_pointer())
            destination = builder.add(target, builder.mul(row, spacing))
            for part in _convert(builder, kind, builder.load(place, align=1)):
                builder.store(part, builder.inttoptr(destination, part.type.as_pointer()), align=8)
                destination = builder.add(destination, low)
            body = builder.block
        if lanes > 1 or kind not in ("float64", "float32"):
            keep_rolled(builder, body)

    done = builder.append_basic_block()
    switch = builder.switch(code, done)
    for index, kind in enumerate(KINDS):
        switch.add_case(INT64(index), case := builder.append_basic_block())
        builder.position_at_end(case)
        whole = INT64(0)
        if kind in ("float64", "float32", "int64", "time64"):
            contiguous = builder.icmp_signed("==", stride, INT64(4 if kind == "float32" else 8))
            contiguous = builder.and_(contiguous, builder.icmp_signed("==", spacing, INT64(8)))
            whole = builder.select(contiguous, builder.and_(rows, INT64(-LANES)), INT64(0))
            loop(kind, INT64(0), whole, LANES)
        loop(kind, whole, rows, 1)
        builder.branch(done)
    builder.position_at_end(done)
    return context.get_dummy_value()


copy_column = builtin(
    types.none, _copy
)  # (kind, source, stride, rows, target, spacing, offset of the low parts)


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
def _copy_rows(
    table: Any, member: Any, first: int, step: int, rows: int, block: Any, spacing: int, later: int
) -> None:
    """Copy rows to `spacing` bytes apart. Note in each spare line what to prefetch, `later` blocks on."""
    planes, pitch, low = block
    for source in range(TABLE_HEADER, TABLE_HEADER + table[SOURCES] * SOURCE_SIZE, SOURCE_SIZE):
        slot, kind, columns = table[source + SLOT], table[source + KIND], table[source + COLUMNS]
        down, across = table[source + ROW_STRIDE], table[source + COLUMN_STRIDE]
        role = W_OFFSET if slot == 0 else X_OFFSET if slot < table[SLOTS] else Y_OFFSET
        start = table[source + ADDRESS] + member[role] + first * down
        row_major = columns > 1 and abs(down) > abs(across)
        strip = STRIP_ROWS if row_major else rows
        for top in range(0, rows, strip):
            for column in range(columns):
                origin, plane = start + top * step * down + column * across, planes + (slot + column) * pitch
                copy_column(
                    kind, origin, step * down, min(strip, rows - top), plane + top * spacing, spacing, low
                )
        size, vector = (across if row_major else down), 64 // spacing
        for column in range(columns if later else 0):
            ahead = integers(planes + (slot + column + 1) * pitch - 64)
            if row_major or across == rows * down:  # the block is one stretch of memory
                ahead[0] = start + (later * columns + column * (LANES // vector)) * rows * size
            else:
                ahead[0] = start + column * across + later * rows * down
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
    _copy_rows(table, member, first, step, rows, block, 8, 1)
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
    for lane in range(LANES):
        member, length = integers(address(members) + (first + lane) * MEMBER_SIZE * 8), int(lengths[lane])
        if length:
            _copy_rows(
                table,
                member,
                member[START],
                1,
                length,
                (planes + 8 * lane, pitch, low),
                64,
                0 if lane else LANES,
            )
        _pad(block, length * LANES + lane, rows * LANES, LANES)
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
