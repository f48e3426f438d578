"""The second pass of robust standard errors: sums of products of the rows' scores.

A row's score is its weighted residual times its columns, in a basis that makes those orthonormal. Its
influence is what it adds to the error of each parameter. Together they fill 2k planes. Both are linear in
the row, so a cluster's rows are summed first, and only that sum is brought into the basis.
"""

from typing import Any

from numeric.backends.cpu.columns import convert_times, raise_powers, shift_column, subtract_curve
from numeric.backends.cpu.compiler import kernel, routine
from numeric.backends.cpu.lanes import LANES, any_lane, lane_sum, spread
from numeric.backends.cpu.loading import (
    BLOCK_ROWS,
    Planes,
    load_block,
    longest,
    plane_pitch,
    read_header,
    screen_block,
)
from numeric.backends.cpu.memory import (
    address,
    allocate,
    doubles,
    integers,
    prefetch,
    release,
    row_of,
    vectors,
)
from numeric.backends.cpu.score_sums import add_rows, add_squares, add_to_clusters, close_windows, take_cells
from numeric.core.arithmetic import fma, sqrt, where
from numeric.core.layout import START, STOP, Header
from numeric.generated.steps import accumulate_biased_pairs, eliminate, merge, product

# A member's findings: the least 1 - leverage, its row, and then each shifted column's squared norm.
SLACK, SLACK_ROW, NORMS = range(3)


@kernel
def sum_scores(
    layout: Any,
    members: Any,
    basis: Any,
    lags: Any,
    leverage_roots: int,
    turned: bool,
    codes: Any,
    cells: Any,
    closing: bool,
    out: Any,
) -> None:
    """Fill `out` for each member. numeric.results.robust.scores describes its arrays, and `basis`.

    A residual is divided `leverage_roots` times by the root of 1 - leverage. Each row of `codes` numbers the
    clusters of one way, whose sums gather in `cells`. If `closing`, those are squared and cleared after each
    member. If `squares` has one part more than there are ways, that is for the rows or their windows.
    If `turned`, the influences take the place of the scores, so that all their products are summed.
    """
    table, (scales, shifts, curves, maps), (squares, findings, ends) = read_header(layout), basis, out
    k, ways, in_pairs, most_lags = table.k, len(codes), maps.shape[1] == 2, ends.shape[2]
    pitch = plane_pitch(longest(members) + most_lags)
    low, score_low, history_pitch = (k + 1) * pitch, (2 * k + 1) * pitch, 8 * most_lags
    size = 2 * (low + score_low) + (2 * k + 1) * history_pitch + 2 * pitch
    handle, planes = allocate(size + 2 * k * pitch * closing)
    block, scores, paired = Planes(planes, pitch, low), Planes(planes + 2 * low, pitch, score_low), False
    history = Planes(scores.start + 2 * score_low, history_pitch, 0)
    weights, sums = scores.start + 2 * k * pitch, Planes(planes + size, pitch, k * pitch)
    for index in range(len(members)):
        member, found = row_of(members, index), doubles(_row(findings, index))
        whitening, map_low = _row(maps, index), maps.strides[1] * in_pairs
        row_squares = doubles(_row(squares, index) + ways * squares.strides[1])
        found[SLACK] = 1.0
        for first in range(member[START], member[STOP], BLOCK_ROWS):
            length = min(BLOCK_ROWS, member[STOP] - first)
            count = (length + LANES - 1) // LANES
            paired = load_block(table, member, first, 1, length, block, paired)
            used = int(screen_block(table, k + 1, count, block)) if table.weighted or table.drop else length
            paired = _shift_columns(table, count, block, paired, _row(shifts, index))
            if in_pairs:  # the curve's second pair shows in a nearly perfect fit with very uneven weights
                for part in range(_row(curves, index), _row(curves, index + 1), 16 * k):
                    subtract_curve(planes + k * pitch, doubles(part), k, count, block, paired)
            else:
                _subtract_roughly(k, count, block, doubles(_row(curves, index)))
            _set_weights_aside(k, count, block, weights, score_low, found)
            _weigh_residuals(k, count, block, weights, score_low, scales[index])
            if ways:
                _scale(k, count, block, block, scores, True)
            for way in range(ways):
                add_to_clusters(k, length, scores, codes, way, first, cells)
            if squares.shape[1] > ways:
                _transform(scores, block, whitening, map_low, k, count)
                if leverage_roots:
                    _inflate_residuals(k, count, block, scores, leverage_roots, found, first)
                _scale(k, count, block, scores, scores, in_pairs)
                _find_influences(k, count, scores, whitening, map_low, turned)
                add_rows(k, length, used, scores, lags[index], history, ends, row_squares)
            for vector in range(count):
                vectors(planes + k * pitch + low)[vector] = 0.0
        if lags[index]:
            close_windows(k, scores, lags[index], history, ends, row_squares)
        if closing:  # so many rows can have reached only the first so many cells
            stop = min(member[STOP] - member[START], cells.shape[1])
            _square_cells(cells, 0, stop, sums, scores, whitening, map_low, turned, _row(squares, index))
    release(handle)


@kernel
def square_cells(maps: Any, turned: bool, cells: Any, first: int, stop: int, squares: Any) -> None:
    """Square and clear this range of one member's cells."""
    k, pitch = maps.shape[3], plane_pitch(stop - first)
    handle, planes = allocate(6 * k * pitch)
    sums, scores = Planes(planes, pitch, k * pitch), Planes(planes + 2 * k * pitch, pitch, 2 * k * pitch)
    map_low = maps.strides[1] * (maps.shape[1] == 2)
    _square_cells(cells, first, stop, sums, scores, address(maps), map_low, turned, address(squares))
    release(handle)


@routine
def _square_cells(
    cells: Any,
    start: int,
    stop: int,
    sums: Planes,
    scores: Planes,
    maps: int,
    map_low: int,
    turned: bool,
    out: int,
) -> None:
    k = cells.shape[3] - 1
    for way in range(len(cells)):
        squares = doubles(out + 8 * way * (k * k + k + 1))
        for first in range(start, stop, BLOCK_ROWS):
            length = min(BLOCK_ROWS, stop - first)
            count = (length + LANES - 1) // LANES
            squares[k * k + k] += take_cells(k, _row(cells, way) + first * cells.strides[1], length, sums)
            _transform(scores, sums, maps, map_low, k, count)
            _find_influences(k, count, scores, maps, map_low, turned)
            add_squares(k, count, scores, squares)


@routine
def _row(array: Any, index: int) -> int:
    return address(array) + index * array.strides[0]


@routine
def _shift_columns(table: Header, count: int, block: Planes, paired: bool, shifts: int) -> bool:
    """Make the columns that the curves and the maps apply to."""
    (planes, pitch, low), k = block, table.k
    paired |= convert_times(table, count, block)
    for slot in range(1, 2 if table.degree > 1 else k):
        shift = doubles(shifts)[slot], doubles(shifts)[k + slot]
        if shift[0] != 0.0:
            paired |= shift_column(planes + slot * pitch, low, count, planes, shift)
    return paired | raise_powers(table, count, block)


@routine
def _subtract_roughly(k: int, count: int, block: Planes, curve: Any) -> None:
    """`subtract_curve` to about 96 bits of the terms, in a fifth of the operations."""
    planes, pitch, low = block
    response = planes + k * pitch
    for index in range(count):
        bias = abs(vectors(response)[index]) + abs(curve[0])
        for slot in range(1, k):
            bias = fma(abs(vectors(planes + slot * pitch)[index]), abs(curve[slot]), bias)
        total = accumulate_biased_pairs((4.0 * bias, spread(0.0)), (spread(-1.0), 0.0), (curve[0], curve[k]))
        for slot in range(1, k + 1):
            plane = planes + slot * pitch
            factor = (-curve[slot], -curve[k + slot]) if slot < k else (1.0, 0.0)
            total = accumulate_biased_pairs(
                total, (vectors(plane)[index], vectors(plane + low)[index]), factor
            )
            prefetch(integers(plane + pitch - 64)[0] + index * integers(plane + pitch - 64)[1])
        residual = merge((total[0] - 4.0 * bias, 0.0), (total[1], 0.0))
        vectors(response)[index], vectors(response + low)[index] = residual


@routine
def _set_weights_aside(k: int, count: int, block: Planes, weights: int, weights_low: int, found: Any) -> None:
    """Move the weights, so that plane 0 is the column of ones. Add to the columns' norms on the way."""
    planes, pitch, low = block
    for index in range(count):
        vectors(weights)[index] = vectors(planes)[index]
        vectors(weights + weights_low)[index] = vectors(planes + low)[index]
        vectors(planes)[index], vectors(planes + low)[index] = 1.0, 0.0
    for slot in range(k):
        total, values = spread(0.0), vectors(planes + slot * pitch)
        for index in range(count):
            total = fma(vectors(weights)[index] * values[index], values[index], total)
        found[NORMS + slot] += lane_sum(total)


@routine
def _transform(target: Planes, source: Planes, matrix: int, matrix_low: int, k: int, count: int) -> None:
    """Multiply k planes by a k by k matrix: in pairs if it has low parts, `matrix_low` bytes on."""
    for row in range(k):
        highs, lows = doubles(matrix + 8 * k * row), doubles(matrix + matrix_low + 8 * k * row)
        first, stop, plane = 0, k, target.start + row * target.pitch
        while first < stop and highs[first] == 0.0:
            first += 1
        while first < stop and highs[stop - 1] == 0.0:
            stop -= 1
        sums, sum_lows = vectors(plane), vectors(plane + target.low)
        for index in range(count if matrix_low else 0):
            sums[index], sum_lows[index] = 0.0, 0.0
        for column in range(first, stop if matrix_low else 0):
            own, factor = source.start + column * source.pitch, (-highs[column], -lows[column])
            for index in range(count):
                value = vectors(own)[index], vectors(own + source.low)[index]
                sums[index], sum_lows[index] = eliminate((sums[index], sum_lows[index]), factor, value)
        for index in range(0, 0 if matrix_low else count, 2):  # an odd one out lands in the spare line
            even = odd = spread(0.0)
            for column in range(first, stop):
                values = vectors(source.start + column * source.pitch)
                even, odd = (
                    fma(values[index], highs[column], even),
                    fma(values[index + 1], highs[column], odd),
                )
            vectors(plane)[index], vectors(plane)[index + 1] = even, odd


@routine
def _find_influences(k: int, count: int, scores: Planes, maps: int, map_low: int, turned: bool) -> None:
    influences = Planes(scores.start + k * scores.pitch, scores.pitch, scores.low)
    _transform(influences, scores, maps + 8 * k * k, 0 if turned else map_low, k, count)  # axes are floats
    for plane in range(scores.start, influences.start if turned else 0, scores.pitch):
        for index in range(count):
            vectors(plane)[index] = vectors(plane + k * scores.pitch)[index]


@routine
def _weigh_residuals(k: int, count: int, block: Planes, weights: int, weights_low: int, scale: float) -> None:
    """`scale` is a power of two."""
    residuals = block.start + k * block.pitch
    high, low = vectors(residuals), vectors(residuals + block.low)
    for index in range(count):
        weight = vectors(weights)[index], vectors(weights + weights_low)[index]
        high[index], low[index] = product((high[index] * scale, low[index] * scale), weight)


@routine
def _inflate_residuals(
    k: int, count: int, block: Planes, scores: Planes, roots: int, found: Any, first_row: int
) -> None:
    """Divide by 1 - leverage or by its root, and note the row that has the least."""
    residuals, weights = vectors(block.start + k * block.pitch), scores.start + 2 * k * scores.pitch
    slacks = scores.start + k * scores.pitch  # the influences are not there yet
    for index in range(count):
        rest = spread(1.0), spread(0.0)
        weight = vectors(weights)[index], vectors(weights + scores.low)[index]
        for plane in range(scores.start, slacks, scores.pitch):
            value = vectors(plane)[index], vectors(plane + scores.low)[index]
            rest = eliminate(rest, product(weight, value), value)
        vectors(slacks)[index] = slack = where(weight[0] > 0.0, rest[0], 1.0)
        residuals[index] = residuals[index] / (slack if roots == 2 else sqrt(slack))
        vectors(block.start + k * block.pitch + block.low)[index] = 0.0
        for row in range(LANES * index, LANES * (index + 1) if any_lane(slack < found[SLACK]) else 0):
            if doubles(slacks)[row] < found[SLACK]:
                found[SLACK], found[SLACK_ROW] = doubles(slacks)[row], first_row + row


@routine
def _scale(k: int, count: int, block: Planes, source: Planes, target: Planes, in_pairs: bool) -> None:
    """Multiply k planes by the block's residuals."""
    high, low = vectors(block.start + k * block.pitch), vectors(block.start + k * block.pitch + block.low)
    for offset in range(0, k * block.pitch, block.pitch):
        values, lows = vectors(source.start + offset), vectors(source.start + offset + source.low)
        out, out_lows = vectors(target.start + offset), vectors(target.start + offset + target.low)
        for index in range(count if in_pairs else 0):
            out[index], out_lows[index] = product((values[index], lows[index]), (high[index], low[index]))
        for index in range(0 if in_pairs else count):
            out[index] = values[index] * high[index]
