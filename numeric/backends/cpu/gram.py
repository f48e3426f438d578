"""The sums of products of all columns, to about 88 bits, in one pass over the rows.

With `curves`, the responses are their residuals. `extras` may be None if the model has no weights, dropped
rows, powers or fractions of a second.
"""

from typing import Any

from numeric.backends.cpu.blocks import add_block, choose_shifts, finish, sampling, screen
from numeric.backends.cpu.compiler import kernel
from numeric.backends.cpu.lanes import LANES, larger
from numeric.backends.cpu.line_blocks import LINE_DEPTH, LINE_ROWS, SPARE_BYTES, add_line_block
from numeric.backends.cpu.loading import (
    BLOCK_ROWS,
    OCTET_BYTES,
    Planes,
    load_block,
    load_members,
    longest,
    open_octet,
    plane_pitch,
    read_header,
    set_lane,
)
from numeric.backends.cpu.memory import (
    address,
    advanced,
    allocate,
    doubles,
    pairs,
    release,
    row_of,
    scattered,
    vector_pairs,
    vectors,
)
from numeric.core.layout import NOISE, SPREAD, START, STOP, moment_row
from numeric.generated.steps import merge, merge_tracked

SHORT_ROWS, SHORT_VALUES = 128, 512  # a member is short if it has at most so many of either
# High powers are so alike that every bit of their moments counts, and sums of few rows lose the fewest.
# Such blocks take twice as long, so a long member keeps the usual ones.
HIGH_DEGREE, SHALLOW_ROWS, MOST_SHALLOW_BLOCKS = 8, 64, 128


@kernel
def sum_moments(
    layout: Any, members: Any, out: Any, curves: Any, part: int, parts: int, ridged: bool, extras: Any
) -> None:
    """Write each member's moments to its row of `out`, over one of `parts` equal ranges of its rows."""
    table = read_header(layout)
    slots, most = table.slots, longest(members)
    is_line = extras is None and curves is None and table.k == 2 and table.blocks == 2 and slots == 3
    pitch = plane_pitch(most)
    size = 2 * (1 + table.weighted) * (slots + 1) * pitch
    spare = SPARE_BYTES if is_line and most >= LINE_ROWS else 0
    handle, start = allocate(spare + size + 16 * (slots + 1))
    planes = start + spare
    block, paired = Planes(planes, pitch, (slots + 1) * pitch), False
    norms, shifts = doubles(planes + size), doubles(planes + size + 8 * (slots + 1))
    for index in range(len(members)):
        member = row_of(members, index)
        moments = pairs(address(out) + index * out.shape[1] * 8)
        curve = doubles(0 if curves is None else address(curves) + index * curves.strides[0])
        for place in range(out.shape[1] // 2):
            moments[place] = 0.0, 0.0
        rows = member[STOP] - member[START]
        samples, step = sampling(table, rows)
        is_shallow = table.degree >= HIGH_DEGREE and rows <= SHALLOW_ROWS * MOST_SHALLOW_BLOCKS
        block_rows = SHALLOW_ROWS if is_shallow else BLOCK_ROWS
        one_block = 0 < rows <= block_rows and parts == 1
        if not one_block:  # every part must come to the same shifts
            paired = load_block(table, member, member[START], step, samples, block, paired)
            choose_shifts(table, samples, 1, block, shifts, ridged)
        first, stop = member[START] + rows * part // parts, member[START] + rows * (part + 1) // parts
        has_long_blocks, retry = is_line and rows >= LINE_ROWS, first
        while first < stop:
            if curves is None and has_long_blocks and retry <= first <= stop - LINE_ROWS:
                retry = first + LINE_ROWS
                if add_line_block(table, member, first, start, moments, shifts):
                    first = retry
                    continue
            length = min(block_rows, stop - first)
            count = (length + LANES - 1) // LANES
            paired = load_block(table, member, first, 1, length, block, paired)
            usable = screen(table, count, block, float(length), extras)
            if one_block:
                choose_shifts(table, samples, step, block, shifts, ridged)
            paired = add_block(
                table, moments, count, block, usable, paired, norms, shifts, curve, curves, extras
            )
            first += length
        depth = LINE_DEPTH if has_long_blocks else (min(rows, block_rows) + LANES - 1) // LANES
        finish(table, moments, shifts, depth, rows // (block_rows * parts) + parts + 1, curves, extras)
    release(handle)


@kernel
def sum_short_moments(layout: Any, members: Any, out: Any, curves: Any, ridged: bool, extras: Any) -> None:
    """The same for short members, one to a lane, which saves adding across lanes.

    `out` and `curves` hold a multiple of eight members. In `out`, each eight are interleaved, as vectors.
    """
    table = read_header(layout)
    k, slots = table.k, table.slots
    pitch, curve_size = (longest(members) + 1 | 1) * 64, 2 * k * (table.slots - k)
    size = 2 * (1 + table.weighted) * (slots + 1) * pitch
    handle, planes = allocate(size + OCTET_BYTES + 64 * (2 * slots + 2 + curve_size))
    block, paired, octet = Planes(planes, pitch, (slots + 1) * pitch), False, open_octet(planes + size)
    norms = vectors(planes + size + OCTET_BYTES)
    shifts, curve = advanced(norms, slots + 1), advanced(norms, 2 * slots + 2)
    for index in range(0, len(members), LANES):
        for lane in range(LANES):
            member = row_of(members, min(index + lane, len(members) - 1))
            set_lane(octet, lane, member, member[START], member[STOP] - member[START])
        rows, paired = load_members(table, octet, block, paired)
        usable = screen(table, rows, block, vectors(octet.lengths)[0], extras)
        samples, step = sampling(table, rows)
        choose_shifts(table, samples, step, block, shifts, ridged)
        if curves is not None:
            for place in range(curve_size):
                curve[place] = scattered(address(curves) + index * 8 * curve_size, 8 * curve_size)[place]
        moments = vector_pairs(address(out) + index * out.strides[0])
        for place in range(out.shape[1] // 2):
            moments[place] = 0.0, 0.0
        paired = add_block(table, moments, rows, block, usable, paired, norms, shifts, curve, curves, extras)
        finish(table, moments, shifts, rows, 1, curves, extras)
    release(handle)


@kernel
def merge_parts(parts: Any, k: int, slots: int, first_product: int) -> None:
    """Add the moments in each later row of `parts` to those in the first. All have the same shifts."""
    total = pairs(address(parts))
    for index in range(1, len(parts)):
        part = pairs(address(parts) + index * parts.strides[0])
        total[0] = total[0][0] + part[0][0], total[0][1]
        for slot in range(slots):
            start, square = moment_row(k, slot), min(slot, k)
            for place in range(start + (1 if slot >= first_product else max(square, 1)), start + square + 1):
                total[place] = merge(total[place], part[place])
            (error, peak), (more_error, other_peak) = total[start + k + SPREAD], part[start + k + SPREAD]
            high, low, error = merge_tracked(
                (total[start][0], total[start][1], error + more_error), part[start]
            )
            total[start], total[start + k + SPREAD] = (
                merge((high, 0.0), (low, 0.0)),
                (error, larger(peak, other_peak)),
            )
            total[start + k + NOISE] = larger(total[start + k + NOISE][0], part[start + k + NOISE][0]), 0.0
