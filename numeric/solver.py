"""Solve from double-double moments, bound the error, and say whether that decides the rounding.

The code branches on sizes only, never on values, so one text serves floats, vector registers and tensors.
It has no augmented assignments, which would change a tensor under all its names.
docs/error-analysis.md derives every bound; the names here are the names there.
"""

from typing import Any

from numeric.arithmetic import UNIT, Number, Pair, keep, sqrt, where
from numeric.generated.steps import eliminate, merge, product, quotient
from numeric.layout import (
    COUNT,
    CURVE,
    CURVE_LOW,
    DECIDED,
    EXACT,
    NOISE,
    PARAMS,
    R2,
    RANK,
    RECORD_HEADER,
    REFINE,
    RESULT_HEADER,
    RSS,
    SHIFT,
    SPREAD,
    STATUS,
    STDERR,
    SUSPECT,
    moment_row,
    record_start,
)

NAN = float("nan")
STEP_ERROR = 32 * UNIT**2  # twice the relative error of any one generated step
# Inside this range nothing overflows, and what underflows is far below the bounds.
SMALLEST_NORM, LARGEST_NORM, LARGEST_VALUE = 2.0**-200, 2.0**200, 2.0**300
TOLERANCE = 2.0**-38  # for statistics, which are promised to 1e-10
ROUGH = 2.0**-12  # for the error bounds themselves


def rounds_to_high(value: Pair, error: Number) -> Number:
    """Whether every number within `error` of the pair rounds to its high part."""
    high, low = value
    return (high + (low + error) == high) & (high + (low - error) == high) & (high - high == 0.0)


def solve(moments: Any, result: Any, scratch: Any, roundoff: Any, model: Any, refining: bool) -> None:
    """Fill `result` from `moments`; numeric.layout describes both.

    `model` is (k, responses, degree, intercept, ridge, statistics). `scratch` holds k*k pairs, three lists
    of k + 1 pairs and four lists of k numbers. When `refining`, the responses are the residuals of the curves
    that `result` already holds.
    """
    k, responses, degree, _, _, _ = model
    epsilon = moments[0][1] + (k + 4 * degree + 4) * STEP_ERROR
    design = factorise(moments, result, scratch, roundoff, model, epsilon)
    for response in range(responses):
        solve_response(moments, result, scratch, model, epsilon, design, response, refining)


def project(moments: Any, scratch: Any, model: Any, epsilon: Number, slot: int) -> tuple[Any, ...]:
    """Add a row to L D Lᵀ, and leave in `row` the slot's coefficients on the kept slots before it."""
    k, _, _, _, ridge, _ = model
    factor, row, inverse, shift, norm, _, _, _ = scratch
    start, last, zero = moment_row(k, slot), min(slot, k), moments[0][0] * 0.0
    for column in range(last + 1):
        row[column] = moments[start + column]
    if 0 < slot < k and ridge > 0.0:
        row[last] = merge(row[last], (zero + ridge, zero))
    size, shift[last] = sqrt(row[last][0]), moments[start + k + SHIFT]
    sum_error, peak = moments[start + k + SPREAD]
    in_range = (size >= SMALLEST_NORM) & (size <= LARGEST_NORM) & (peak <= LARGEST_VALUE)
    in_range = in_range | ((size == 0.0) & (peak == 0.0))

    explained, mean_error = zero, zero
    for earlier in range(last):
        entry = row[earlier]
        row[earlier] = multiplier = product(entry, inverse[earlier])
        for column in range(earlier + 1, last):
            row[column] = eliminate(row[column], entry, factor[earlier * k + column])
        row[last] = eliminate(row[last], entry, multiplier)
        if slot < k:  # L is stored beside its transpose, so that both loops read it in order
            factor[slot * k + earlier] = factor[earlier * k + slot] = multiplier
        if earlier == 0:
            mean_error = sum_error * inverse[0][0] + epsilon * abs(multiplier[0])
        else:
            explained = explained + entry[0] * multiplier[0]

    terms = zero
    for later in range(last - 1, -1, -1):
        coefficient = row[later]
        for column in range(later):
            row[column] = eliminate(row[column], coefficient, factor[later * k + column])
        terms = terms + abs(coefficient[0]) * norm[later]
    return row[last], size, terms, explained, mean_error, in_range


def unshift(row: Any, top: int, degree: int, shift: Any) -> None:
    """Rewrite coefficients for the columns as given. For powers, that is Horner's rule once per degree."""
    for sweep in range(degree):
        for column in range(top, sweep, -1):
            target, centre = (column - 1, shift[1]) if degree > 1 else (0, shift[column])
            row[target] = eliminate(row[target], centre, row[column])


def factorise(moments: Any, result: Any, scratch: Any, roundoff: Any, model: Any, epsilon: Number) -> Any:
    """Factorise the design, leaving out what seems aliased, and measure how it amplifies errors."""
    k, _, degree, intercept, ridge, statistics = model
    _, row, inverse, shift, norm, drift, gain, variance = scratch
    count = moments[0][0]
    rank = amplification = suspects = shifted = zero = count * 0.0
    conditioned = zero == 0.0
    for slot in range(k):
        pivot, size, terms, _, drift[slot], in_range = project(moments, scratch, model, epsilon, slot)
        reach = size + terms
        norm[slot], gain[slot], variance[slot] = size, zero, zero
        rounding = 4.0 * roundoff[slot] * (size + abs(shift[slot][0]) * norm[0])
        possible = (size > 0.0) & (count > (zero if ridge > 0.0 else rank)) & (intercept or slot > 0)
        kept = possible & (pivot[0] > rounding * rounding + epsilon * reach * reach)
        inverse[slot] = keep(kept, quotient((zero + 1.0, zero), pivot))
        weight, root = inverse[slot][0], RESULT_HEADER + (2 + slot) * k
        rank = rank + where(kept, 1.0, zero)
        suspects = suspects + where(possible & ~kept, 1.0, zero)
        shifted = shifted + abs(shift[slot][0])
        amplification = amplification + reach * reach * weight
        conditioned = conditioned & in_range
        result[RESULT_HEADER + slot], result[RESULT_HEADER + k + slot] = shift[slot]

        row[slot] = zero - 1.0, zero
        if statistics:
            scale = sqrt(weight)
            for column in range(k):
                result[root + column] = row[column][0] * scale if column <= slot else zero
        unshift(row, slot, degree, shift)
        for column in range(slot + 1):
            magnitude = abs(row[column][0])
            variance[column] = variance[column] + magnitude * weight * magnitude
            if slot > 0:
                gain[column] = gain[column] + magnitude * weight * reach
            if statistics:  # a suspect's row of the inverse factor is free to hold the evidence
                result[root + column] = where(possible & ~kept, row[column][0], result[root + column])

    # No kept column is aliased if the rounding of all the data cannot reach a direction of theirs.
    blur = zero
    for slot in range(k):
        rounding = 4.0 * roundoff[slot] * (norm[slot] + abs(shift[slot][0]) * norm[0])
        blur = blur + rounding * rounding * variance[slot]
    second_order = amplification * epsilon
    conditioned = (
        conditioned & (blur < 0.99) & (second_order <= (TOLERANCE if statistics and ridge == 0.0 else ROUGH))
    )
    result[COUNT], result[RANK], result[SUSPECT] = count, rank, suspects
    return rank, amplification, where(shifted > 0.0, 1.0, second_order), conditioned


def solve_response(
    moments: Any,
    result: Any,
    scratch: Any,
    model: Any,
    epsilon: Number,
    design: Any,
    response: int,
    refining: bool,
) -> None:
    k, _, degree, _, _, statistics = model
    factor, row, inverse, shift, norm, drift, gain, _ = scratch
    _, _, leak, conditioned = design
    record = record_start(k, statistics, response)
    curve, curve_low = record + RECORD_HEADER + CURVE * k, record + RECORD_HEADER + CURVE_LOW * k
    pivot, size, terms, explained, mean_error, in_range = project(
        moments, scratch, model, epsilon, k + response
    )

    noise, from_exact = moments[moment_row(k, k + response) + k + NOISE]
    relative = epsilon + where(noise > 0.0, 2.0 * noise * norm[0] / size, 0.0)
    reach = size + terms
    perturbation = relative * where(
        from_exact > 0.0, 2.0 * terms + where(size > 0.0, SMALLEST_NORM, size), reach
    )
    mean_error = mean_error + (leak * perturbation + noise * norm[0]) * sqrt(inverse[0][0])
    mean_error = mean_error + STEP_ERROR * (k + degree) * abs(shift[k][0])
    for column in range(1, k):
        mean_error = mean_error + drift[column] * abs(row[column][0])
    sound = conditioned & in_range & (relative <= TOLERANCE)
    if refining:
        sound = sound & (result[record + STATUS] != EXACT)

    row[0] = merge(row[0], shift[k])
    if degree > 1:
        for column in range(k):
            result[curve + column], result[curve_low + column] = row[column]
    unshift(row, k - 1, degree, shift)

    decided = sound
    for column in range(k):
        value = row[column]
        error = perturbation * gain[column] + (mean_error if column == 0 else mean_error * 0.0)
        if refining:
            prior = result[curve + column], result[curve_low + column]
            value = merge(value, prior)
            error = error + where(reach > 0.0, STEP_ERROR * abs(prior[0]), 0.0)
        # Under ridge a column of zeros is kept, and its parameter is exactly zero.
        error = where(moments[moment_row(k, column) + k + SPREAD][1] == 0.0, 0.0, 4.0 * error)
        decided = decided & rounds_to_high(value, error)
        parameter = where(inverse[column][0] > 0.0, value[0] + 0.0, NAN)
        result[record + RECORD_HEADER + PARAMS * k + column] = parameter
        row[column], factor[column * k + column] = value, (error, error)  # the diagonal of L is unused

    if statistics:
        squares = pivot, explained, relative * reach, reach
        rss_known, r2_known = write_statistics(result, scratch, model, design, record, squares, refining)
        decided, sound = decided & rss_known & r2_known, sound & r2_known
    result[record + STATUS] = where(decided, DECIDED, where(sound, REFINE, EXACT))

    if degree == 1:
        # An undecided curve is the start of a refinement: the simplest one within the error.
        for column in range(k):
            (high, low), error = row[column], factor[column * k + column][0]
            needs_low = (shift[column][0] != 0.0) | (column == 0)
            result[curve + column] = where(decided | (abs(high) > error), high, 0.0)
            result[curve_low + column] = where(decided | (needs_low & (abs(low) > error)), low, 0.0)


def write_statistics(
    result: Any, scratch: Any, model: Any, design: Any, record: int, squares: Any, refining: bool
) -> tuple[Number, Number]:
    """Return whether the RSS, and whether R², are within the tolerance. A refinement leaves R² as it is."""
    k, _, _, _, ridge, _ = model
    factor, row, inverse, _, _, _, _, variance = scratch
    rank, amplification, _, _ = design
    pivot, explained, perturbation, reach = squares
    count = result[COUNT]
    zero = penalty_error = count * 0.0
    if ridge > 0.0:
        for column in range(1, k):
            value, error = row[column], factor[column * k + column][0]
            pivot = eliminate(pivot, product(value, (zero + ridge, zero)), value)
            explained = explained + ridge * value[0] * value[0]
            penalty_error = penalty_error + ridge * error * (2.0 * abs(value[0]) + error)

    rss_error = 4.0 * perturbation * reach + penalty_error
    saturated = (rank == count) & (ridge == 0.0)
    rss = where(saturated | (pivot[0] < 0.0), 0.0, pivot[0])
    result[record + RSS] = where(count > 0.0, rss, NAN)
    deviation = where((rank < count) & (ridge == 0.0), sqrt(rss / (count - rank)), NAN)
    for column in range(k):
        stderr = where(inverse[column][0] > 0.0, deviation * sqrt(variance[column]), NAN)
        result[record + RECORD_HEADER + STDERR * k + column] = stderr

    r2_known = zero == 0.0
    if not refining:
        result[record + R2] = explained / (explained + rss)
        mean_only = rank == where(inverse[0][0] > 0.0, 1.0, zero)
        r2_known = mean_only | (2.0 * perturbation * sqrt(amplification) <= TOLERANCE * sqrt(explained))
        r2_known = (
            r2_known & (rss_error <= TOLERANCE * (explained + rss)) & (penalty_error <= TOLERANCE * explained)
        )
    return saturated | (rss_error <= TOLERANCE * rss), r2_known
