"""The exact solve for many small members, compiled: Gauss-Jordan elimination without fractions.

Every entry is kept as the true entry times the determinant of the columns eliminated so far, which makes it
a binary fraction. Afterwards a response's row holds its parameters and its RSS, and the block of x holds
minus the inverse Gram matrix. What floats cannot then settle is left to the last rung.
"""

from typing import Any, NamedTuple

from numeric.backends.cpu.compiler import kernel, routine
from numeric.backends.cpu.exact.long_numbers import (
    FIRST,
    LENGTH,
    REACH,
    assign,
    copy,
    cross,
    divide,
    normalise,
    ratio,
)
from numeric.backends.cpu.memory import address, allocate, doubles, integers, pairs, release, row_of
from numeric.backends.cpu.solving import allowance, rounds_to_high
from numeric.core.arithmetic import MOST_CANCELLATION, sqrt
from numeric.core.layout import COUNT, DECIDED, EXACT, RANK, RESULT_HEADER, SUSPECT, record_places
from numeric.generated.steps import eliminate, merge, product
from numeric.solve.bounds import NAN
from numeric.solve.substitution import unshift

# The long numbers that precede the entries in the workspace. The last three hold nothing for long.
ZERO, ONE, UNIT_SQUARED, DETERMINANT, FIRST_DETERMINANT, TEMPORARY, SPARE, SPARE_TOO = range(8)
WORKSPACE_HEADER = 8
MOST_DIGITS = 1300  # in a row of k minors; for longer ones, the solve in long numbers is quicker
LEAST_RSS_SHARE = 2.0**-50  # of the objective under ridge, from which the penalty is subtracted in pairs


class Workspace(NamedTuple):
    start: int  # the address of the first long number
    size: int  # of each of those before the entries, in bytes
    room: int  # the digits of an entry. There are many entries, and they are far shorter
    k: int
    degree: int
    ridge: float
    row: Any  # pairs, for the coefficients of one curve
    tolerance: Any  # this and the next two hold a float for each slot before k
    square: Any  # of the column as given
    kept: Any  # 1 or 0


@routine
def _number(space: Workspace, index: int) -> Any:
    return integers(space.start + index * space.size)


@routine
def _cell(space: Workspace, row: int, column: int) -> Any:
    index = row * (space.k + 2) + column
    return integers(space.start + WORKSPACE_HEADER * space.size + index * 8 * (FIRST + space.room))


@routine
def _entry(space: Workspace, a: int, b: int) -> Any:
    return _cell(space, max(a, b), min(a, b, space.k))


@routine
def _first_square(space: Workspace, slot: int) -> Any:
    """A slot's square before any predictor is eliminated: for a response, its total sum of squares."""
    return _cell(space, slot, space.k + 1)


@routine
def _load(space: Workspace, slots: int, bins: Any, digits: Any, scales: Any, ridge: float) -> None:
    k, zero, spare, spare_too = (
        space.k,
        _number(space, ZERO),
        _number(space, SPARE),
        _number(space, SPARE_TOO),
    )
    place = 0
    for r in range(slots):
        for column in range(min(r, k) + 1):
            c = r if column == k else column
            entry, length = _entry(space, r, c), digits[len(digits) - slots + r] + digits[c]
            for index in range(length):
                entry[FIRST + index] = bins[place + index]
            normalise(entry, 0, length)
            place += length
            assign(spare, scales[len(digits) - slots + r], 0.0)
            cross(spare_too, entry, spare, zero, zero)
            assign(spare, scales[c], 0.0)
            cross(entry, spare_too, spare, zero, zero)
        square = _entry(space, r, r)
        if ridge and 0 < r < k:
            assign(spare, -ridge, 0.0)
            cross(spare_too, square, _number(space, ONE), spare, _number(space, UNIT_SQUARED))
            copy(square, spare_too, 1)
        copy(_first_square(space, r), square, 1)


@routine
def _eliminate(space: Workspace, slots: int, slot: int) -> bool:
    """Return False if an entry outgrows its room."""
    k, determinant, temporary = space.k, _number(space, DETERMINANT), _number(space, TEMPORARY)
    pivot = _entry(space, slot, slot)
    for r in range(slots):
        for column in range(min(r, k) + 1):
            c = r if column == k else column
            if r != slot and c != slot:
                entry = _entry(space, r, c)
                cross(temporary, pivot, entry, _entry(space, r, slot), _entry(space, c, slot))
                if temporary[LENGTH] - determinant[LENGTH] + 4 > space.room:  # with the quotient's carries
                    return False
                divide(entry, temporary, determinant)
    copy(temporary, pivot, 1)
    copy(pivot, determinant, -1)
    copy(determinant, temporary, 1)
    return True


@routine
def _rounded(space: Workspace, numerator: Any) -> tuple[float, float]:
    """The numerator over the determinant, with its high part correctly rounded or NaN."""
    determinant, spare, difference = (
        _number(space, DETERMINANT),
        _number(space, SPARE),
        _number(space, TEMPORARY),
    )
    high, low = ratio(numerator, determinant)
    if rounds_to_high((high, low), abs(high) * 2.0**-96) or high != high:
        return high, low
    # Then it is next to a tie, and `low` next to a power of two. Cut to one bit, it names the tie.
    half = low * 2.0**52 + low - low * 2.0**52
    assign(spare, high, half)
    cross(difference, numerator, _number(space, ONE), spare, determinant)
    tie = high + half
    return tie if difference[LENGTH] == 0 else NAN, high - tie + half


@routine
def _most_cancellation(space: Workspace) -> float:
    """Powers are centred in pairs, which takes some of the room."""
    return MOST_CANCELLATION * (1.0 if space.degree == 1 else 2.0**-20)


@routine
def _choose_columns(space: Workspace, slots: int, result: Any, intercept: bool, statistics: bool) -> bool:
    """Eliminate each column that is not aliased. Return False if floats cannot tell, or it takes long."""
    k, determinant, unit = (
        space.k,
        _number(space, DETERMINANT),
        ratio(_number(space, UNIT_SQUARED), _number(space, ONE))[0],
    )
    tolerance, square, kept = space.tolerance, space.square, space.kept
    for slot in range(k):
        square[slot], kept[slot] = ratio(_first_square(space, slot), _number(space, ONE))[0], 0.0
        residual = ratio(_entry(space, slot, slot), determinant)[0]
        threshold, terms = allowance(tolerance[slot], 1.0, square[slot]), 0.0
        for column in range(slot):
            coefficient = ratio(_entry(space, slot, column), determinant)[0] if kept[column] else 0.0
            threshold += allowance(tolerance[column], coefficient, square[column]) if coefficient else 0.0
            terms += coefficient * coefficient * square[column] if coefficient else 0.0
        if not abs(residual - threshold) > threshold * 2.0**-40 and residual != 0.0:
            return False
        is_kept = residual > threshold and (intercept or slot > 0)
        if statistics:
            if is_kept and not terms <= _most_cancellation(space) * residual:
                return False
            _write_factor_row(space, slot, result, sqrt(unit / residual) if is_kept else 0.0)
        if is_kept:
            if k * determinant[LENGTH] > MOST_DIGITS or not _eliminate(space, slots, slot):
                return False
            kept[slot], result[RANK] = 1.0, result[RANK] + 1.0
        if slot == 0:
            for column in range(k):
                mean = ratio(_entry(space, column, 0), determinant) if column and kept[0] else (0.0, 0.0)
                if space.degree > 1:  # powers share one shift, which is a float
                    mean = mean[0] if column == 1 else 0.0, 0.0
                result[RESULT_HEADER + column], result[RESULT_HEADER + k + column] = mean
            for response in range(k, slots):
                copy(_first_square(space, response), _entry(space, response, response), 1)
            copy(_number(space, FIRST_DETERMINANT), determinant, 1)
    return True


@routine
def _write_factor_row(space: Workspace, slot: int, result: Any, scale: float) -> None:
    """The slot's row of the inverse factor, for the shifted columns."""
    k, root, row = space.k, RESULT_HEADER + 2 * space.k, space.row
    for column in range(slot):
        row[column] = 0.0, 0.0
        # About the means, no later row involves the intercept.
        if scale and space.kept[column] and (column or space.degree > 1):
            row[column] = product(
                ratio(_entry(space, slot, column), _number(space, DETERMINANT)), (scale, 0.0)
            )
    row[slot] = -scale, 0.0
    _centre_powers(space, slot, result)
    result[root + slot * k + slot] = -scale
    for column in range(slot):
        result[root + slot * k + column], result[root + column * k + slot] = row[column]


@routine
def _centre_powers(space: Workspace, top: int, result: Any) -> None:
    """Rewrite a polynomial in `row` for powers of the shifted x. Other curves stay as they are."""
    if space.degree > 1:
        unshift(space.row, top, space.degree, ((0.0, 0.0), (-result[RESULT_HEADER + 1], 0.0)))


@routine
def _write_record(space: Workspace, slot: int, result: Any, statistics: bool) -> None:
    k, determinant, one, zero = (
        space.k,
        _number(space, DETERMINANT),
        _number(space, ONE),
        _number(space, ZERO),
    )
    square, kept = space.square, space.kept
    record, squares = record_places(k, statistics, slot - k), _entry(space, slot, slot)
    unit, penalised = ratio(_number(space, UNIT_SQUARED), one), ratio(squares, determinant)
    freedom = 0.0 if space.ridge else result[COUNT] - result[RANK]
    check, largest_term, penalty = penalised[0], 0.0, (0.0, 0.0)
    for column in range(k):
        high, low = _rounded(space, _entry(space, slot, column)) if kept[column] else (0.0, 0.0)
        result[record.params + column] = high if kept[column] else NAN
        space.row[column] = high, low
        if column and space.ridge:
            penalty = eliminate(
                penalty, product((high, low), (-space.ridge, 0.0)), product((high, low), unit)
            )
        check, largest_term = (
            check + high + result[RESULT_HEADER + column],
            max(largest_term, high * high * square[column]),
        )
        if statistics:
            variance = -ratio(_entry(space, column, column), determinant)[0] if kept[column] else 0.0
            result[record.stderr + column] = (
                sqrt(penalised[0] * variance / freedom) if kept[column] and freedom else NAN
            )
            check += variance
    _centre_powers(space, k - 1, result)
    for column in range(k):
        result[record.curve + column], result[record.curve_low + column] = space.row[column]

    # The total sum of squares was noted when only the intercept had been eliminated.
    total, first_determinant = _first_square(space, slot), _number(space, FIRST_DETERMINANT)
    cross(_number(space, TEMPORARY), total, determinant, squares, first_determinant)
    cross(_number(space, SPARE), total, determinant, zero, zero)
    r2 = ratio(_number(space, TEMPORARY), _number(space, SPARE))[0]
    rss, total_squares = merge(penalised, (-penalty[0], -penalty[1]))[0], ratio(total, first_determinant)[0]
    result[record.r2] = r2 + penalty[0] / total_squares if penalty[0] else r2
    result[record.rss] = rss / unit[0] if result[COUNT] else NAN
    cancels = total[LENGTH] and not largest_term <= _most_cancellation(space) * total_squares
    settled = check == check and (r2 == r2 or total[LENGTH] == 0) and not cancels
    settled = settled and rss >= LEAST_RSS_SHARE * penalised[0]
    result[record.status] = DECIDED if settled else EXACT


@kernel
def eliminate_members(
    counts: Any, bins: Any, digits: Any, scales: Any, tolerances: Any, settings: Any, results: Any
) -> None:
    """Solve each member from its bins.

    A bin's weight is the product of two `scales`, which count `unit` to the second. No moment may need more
    than `span` digits.
    """
    responses, (intercept, degree, ridge, _, statistics), unit, span = settings
    k, slots = len(tolerances), len(tolerances) + responses
    # A minor has k + 1 moments as factors, and the product of two minors is the longest number.
    size, room = 16 * ((k + 2) * span + REACH), span + min((k + 1) * span, MOST_DIGITS // k)
    handle, start = allocate(32 * k + size * WORKSPACE_HEADER + 8 * (FIRST + room) * slots * (k + 2))
    row, square, kept = pairs(start), doubles(start + 16 * k), doubles(start + 24 * k)
    tolerance = doubles(address(tolerances))
    space = Workspace(start + 32 * k, size, room, k, degree, ridge, row, tolerance, square, kept)
    zero, one, spare = _number(space, ZERO), _number(space, ONE), _number(space, SPARE)
    assign(one, 1.0, 0.0)
    assign(spare, unit, 0.0)
    cross(_number(space, UNIT_SQUARED), spare, spare, zero, zero)
    for index in range(len(counts)):
        result = doubles(address(results) + index * results.strides[0])
        result[COUNT], result[RANK], result[SUSPECT] = counts[index], 0.0, 1.0
        _load(space, slots, row_of(bins, index), digits, scales, ridge if counts[index] else 0.0)
        copy(_number(space, DETERMINANT), one, 1)
        if _choose_columns(space, slots, result, intercept, statistics):
            result[SUSPECT] = 0.0
            for slot in range(k, slots):
                _write_record(space, slot, result, statistics)
    release(handle)
