"""Copy rows of any dtype and stride into planes: aligned float64 columns that stay in the cache.

A block is (address of plane 0, bytes between planes, bytes from a plane to its low parts). A value that
float64 cannot hold is a pair, with its low part there; the block is then called wide.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from numeric.arithmetic import where
from numeric.cpu.compiler import routine
from numeric.cpu.lanes import DOUBLE, INT32, INT64, LANES, Value, lane_max, lane_sum, larger, spread
from numeric.cpu.memory import builtin, doubles, integers, keep_rolled, vectors
from numeric.layout import (
    ADDRESS,
    COLUMN_STRIDE,
    COLUMNS,
    DEGREE,
    DROP,
    KIND,
    KINDS,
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
INFINITY = float("inf")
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
        high = where(Value(builder, not_a_time), float("nan"), high)
    return [high.llvm, low.llvm]


def _copy(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    code, source, stride, rows, target, low = arguments

    def loop(kind: str, first: Any, stop: Any, lanes: int) -> None:
        stored = _stored_type(kind) if lanes == 1 else ir.VectorType(_stored_type(kind), lanes)
        with cgutils.for_range_slice(builder, first, stop, INT64(lanes)) as (row, _):
            place = builder.inttoptr(builder.add(source, builder.mul(row, stride)), stored.as_pointer())
            destination = builder.add(target, builder.mul(row, INT64(8)))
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
            whole = builder.select(contiguous, builder.and_(rows, INT64(-LANES)), INT64(0))
            loop(kind, INT64(0), whole, LANES)
        loop(kind, whole, rows, 1)
        builder.branch(done)
    builder.position_at_end(done)
    return context.get_dummy_value()


copy_column = builtin(types.none, _copy)  # (kind, source, stride, rows, target, offset of the low parts)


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
def peak(plane: int, count: int) -> float:
    """The largest magnitude among `count` vectors, passing over NaN."""
    largest, values = spread(0.0), vectors(plane)
    for index in range(count):
        largest = larger(abs(values[index]), largest)
    return lane_max(largest)


@routine
def load_block(table: Any, member: Any, first: int, step: int, rows: int, block: Any, wide: bool) -> bool:
    """Load every `step`th row from `first`, padded with zeros. Plane 0 gets the weights, or ones.

    `wide` says whether the low planes may hold something; the new state is returned.
    """
    planes, pitch, low = block
    count = (rows + LANES - 1) // LANES
    if wide:
        for index in range(low // 64):
            vectors(planes + low)[index] = 0.0
    wide = False
    for index in range(count):
        vectors(planes)[index] = 1.0
        for power in range(2, table[DEGREE] + 1):
            vectors(planes + power * pitch)[index] = 0.0
    for source in range(TABLE_HEADER, TABLE_HEADER + table[SOURCES] * SOURCE_SIZE, SOURCE_SIZE):
        slot, kind, columns = table[source + SLOT], table[source + KIND], table[source + COLUMNS]
        down, across = table[source + ROW_STRIDE], table[source + COLUMN_STRIDE]
        role = W_OFFSET if slot == 0 else X_OFFSET if slot < table[SLOTS] else Y_OFFSET
        start = table[source + ADDRESS] + member[role] + first * down
        strip = STRIP_ROWS if columns > 1 and abs(down) > abs(across) else rows
        for top in range(0, rows, strip):
            length = min(strip, rows - top)
            for column in range(columns):
                plane = planes + (slot + column) * pitch + top * 8
                copy_column(
                    kind, start + top * step * down + column * across, step * down, length, plane, low
                )
        for column in range(columns):
            # Where the next block lies, for whoever works on this one to prefetch.
            ahead = integers(planes + (slot + column + 1) * pitch - 64)
            ahead[0] = start + rows * down + column * across * (1 if strip == rows else rows)
            ahead[1] = LANES * (down if strip == rows else across)
        if kind >= _FIRST_WIDE_KIND:
            for column in range(slot, slot + columns):
                wide |= peak(planes + column * pitch + low, count) > 0.0
    if rows < count * LANES:
        for plane in range(planes, planes + 2 * low, pitch):
            for row in range(rows, count * LANES):
                doubles(plane)[row] = 0.0
    return wide


@routine
def screen_block(table: Any, slots: int, count: int, block: Any) -> float:
    """Zero the rows that do not count, and return how many do: NaN if a value is not allowed."""
    planes, pitch, low = block
    used, faults = spread(0.0), spread(0.0)
    for index in range(count):
        weight = vectors(planes)[index]
        missing, fault = weight != weight, weight < 0.0
        for slot in range(slots):
            value = vectors(planes + slot * pitch)[index]
            missing |= value != value
            fault |= abs(value) == INFINITY
        usable = (weight > 0.0) & ~missing
        faults += where(fault if table[DROP] else fault | missing, 1.0, 0.0)
        used += where(usable, 1.0, 0.0)
        if lane_sum(where(usable, 0.0, 1.0)) > 0.0:
            for plane in range(planes, planes + 2 * low, pitch):
                vectors(plane)[index] = where(usable, vectors(plane)[index], 0.0)
    return lane_sum(used) if lane_sum(faults) == 0.0 else INFINITY - INFINITY
