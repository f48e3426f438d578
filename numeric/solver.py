"""Solve from double-double moments, bound the error, and say whether that decides the rounding.

The code branches on sizes only, never on values, so one text serves floats, vector registers and tensors.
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


def rounds_to_high(value: Pair, error: Number) -> Number:
    """Whether every number within `error` of the pair rounds to its high part."""
    high, low = value
    return (high + (low + error) == high) & (high + (low - error) == high) & (high - high == 0.0)


def solve(moments: Any, result: Any, scratch: Any, roundoff: Any, model: Any, refining: bool) -> None:
    """Fill `result` from `moments`; numeric.layout describes both.

    `scratch` holds k*k pairs, three lists of k + 1 pairs and four lists of k numbers. When `refining`, the
    responses are the residuals of the curves that `result` already holds.
    """
    k, responses, degree, intercept, ridge, statistics = model
    factor, row, inverse, shift, norm, drift, gain, variance = scratch
    count, epsilon = moments[0]
    epsilon = epsilon + (k + 4 * degree + 4) * STEP_ERROR
    zero = count - count
    nothing, one = (zero, zero), (zero + 1.0, zero)
    rank, amplification, suspect, shifted, conditioned = zero, zero, zero, zero, zero == 0.0

    for slot in range(k + responses):
        start, last = moment_row(k, slot), min(slot, k)
        for column in range(last + 1):
            row[column] = moments[start + column]
        if 0 < slot < k and ridge > 0.0:
            row[last] = merge(row[last], (zero + ridge, zero))
        size = sqrt(row[last][0])
        shift[last] = moments[start + k + SHIFT]
        sum_error, peak = moments[start + k + SPREAD]
        in_range = (size >= SMALLEST_NORM) & (size <= LARGEST_NORM) & (peak <= LARGEST_VALUE)
        in_range |= (size == 0.0) & (peak == 0.0)

        # One more row of L D Lᵀ. What is left of the diagonal is the squared residual of this column.
        explained, mean_error = zero, zero
        for earlier in range(last):
            entry = row[earlier]
            multiplier = product(entry, inverse[earlier])
            for column in range(earlier + 1, last):
                row[column] = eliminate(row[column], entry, factor[earlier * k + column])
            row[last] = eliminate(row[last], entry, multiplier)
            row[earlier] = multiplier
            if slot < k:
                factor[slot * k + earlier] = factor[earlier * k + slot] = multiplier
            if earlier == 0:
                mean_error = sum_error * inverse[0][0] + epsilon * abs(multiplier[0])
            else:
                explained += entry[0] * multiplier[0]
        pivot = row[last]

        # Back substitution turns the multipliers into the coefficients of the projection.
        reach = size
        for later in range(last - 1, -1, -1):
            coefficient = row[later]
            for column in range(later):
                row[column] = eliminate(row[column], coefficient, factor[later * k + column])
            reach += abs(coefficient[0]) * norm[later]

        record = record_start(k, statistics, slot - k)
        curve, curve_low = record + RECORD_HEADER + CURVE * k, record + RECORD_HEADER + CURVE_LOW * k
        doubted = zero > 0.0
        if slot < k:
            norm[slot], drift[slot], gain[slot], variance[slot] = size, mean_error, zero, zero
            rounding = 4.0 * roundoff[slot] * (size + abs(shift[slot][0]) * norm[0])
            possible = (size > 0.0) & ((rank < count) | (ridge > 0.0)) & (intercept or slot > 0)
            kept = possible & (pivot[0] > rounding * rounding + epsilon * reach * reach)
            doubted = possible & ~kept
            inverse[slot] = keep(kept, quotient(one, pivot))
            weight = inverse[slot][0]
            rank += where(kept, 1.0, 0.0)
            suspect += where(doubted, 1.0, 0.0)
            shifted += abs(shift[slot][0])
            amplification += reach * reach * weight
            conditioned &= in_range & (reach * reach * weight * epsilon * float(k) <= TOLERANCE)
            row[slot] = -one[0], zero
            result[RESULT_HEADER + slot], result[RESULT_HEADER + k + slot] = shift[slot]
            if statistics:
                for column in range(k):
                    root = row[column][0] * sqrt(weight) if column <= slot else zero
                    result[RESULT_HEADER + (2 + slot) * k + column] = root
        else:
            for column in range(1, k):
                mean_error += drift[column] * abs(row[column][0])
            row[0] = merge(row[0], shift[k])
            if degree > 1:
                for column in range(k):
                    result[curve + column], result[curve_low + column] = row[column]

        # Undo the shifts. For powers, that is Horner's rule once per degree.
        top = min(slot, k - 1)
        for sweep in range(degree):
            for column in range(top, sweep, -1):
                target, centre = (column - 1, shift[1]) if degree > 1 else (0, shift[column])
                row[target] = eliminate(row[target], centre, row[column])

        if slot < k:
            for column in range(slot + 1):
                magnitude = abs(row[column][0])
                variance[column] += magnitude * weight * magnitude
                if slot > 0:
                    gain[column] += magnitude * weight * reach
                if statistics:  # a suspect's row of the inverse factor is free to hold the evidence
                    place = RESULT_HEADER + (2 + slot) * k + column
                    result[place] = where(doubted, row[column][0], result[place])
            continue

        if slot == k:
            # No kept column is aliased if the rounding of all the data cannot reach a direction of theirs.
            blur = zero
            for column in range(k):
                rounding = 4.0 * roundoff[column] * (norm[column] + abs(shift[column][0]) * norm[0])
                blur += rounding * rounding * variance[column]
            conditioned &= (blur < 0.99) & (amplification * epsilon * float(k) <= TOLERANCE)
            result[COUNT], result[RANK], result[SUSPECT] = count, rank, suspect

        noise = moments[start + k + NOISE][0]
        relative = epsilon + where(noise > 0.0, 2.0 * noise * norm[0] / size, 0.0)
        perturbation = relative * reach
        leak = where(shifted > 0.0, 1.0, amplification * epsilon * float(k))
        mean_error += (leak * perturbation + noise * norm[0]) * sqrt(inverse[0][0])
        mean_error += STEP_ERROR * (k + degree) * abs(shift[k][0])
        sound = conditioned & in_range & (relative <= TOLERANCE)
        if refining:
            sound &= result[record + STATUS] != EXACT
        decided, penalty, penalty_error = sound, nothing, zero
        for column in range(k):
            value = row[column]
            error = perturbation * gain[column] + (mean_error if column == 0 else zero)
            if refining:
                prior = result[curve + column], result[curve_low + column]
                value = merge(value, prior)
                error += where(reach > 0.0, STEP_ERROR * abs(prior[0]), 0.0)
            # Under ridge a column of zeros is kept, and its parameter is exactly zero.
            error = where(moments[moment_row(k, column) + k + SPREAD][1] == 0.0, 0.0, 4.0 * error)
            decided &= rounds_to_high(value, error)
            result[record + RECORD_HEADER + PARAMS * k + column] = where(
                inverse[column][0] > 0.0, value[0] + 0.0, NAN
            )
            row[column], factor[column * k + column] = value, (error, zero)  # the diagonal of L is unused
            if column > 0 and ridge > 0.0:
                penalty = merge(penalty, product(product(value, (zero + ridge, zero)), value))
                penalty_error += ridge * error * (2.0 * abs(value[0]) + error)

        if statistics:
            rss = merge(pivot, (-penalty[0], -penalty[1]))[0]
            rss_error = 4.0 * perturbation * reach + penalty_error
            saturated = (rank == count) & (ridge == 0.0)
            decided &= saturated | (rss_error <= TOLERANCE * rss)
            rss = where(saturated | (rss < 0.0), 0.0, rss)
            result[record + RSS] = where(count > 0.0, rss, NAN)
            if not refining:
                explained += penalty[0]
                constant = rank == where(inverse[0][0] > 0.0, 1.0, 0.0)
                sound &= rss_error <= TOLERANCE * (explained + rss)
                sound &= constant | (2.0 * perturbation * sqrt(amplification) <= TOLERANCE * sqrt(explained))
                sound &= penalty_error <= TOLERANCE * explained
                result[record + R2] = explained / (explained + rss)
            deviation = where((rank < count) & (ridge == 0.0), sqrt(rss / (count - rank)), NAN)
            for column in range(k):
                stderr = where(inverse[column][0] > 0.0, deviation * sqrt(variance[column]), NAN)
                result[record + RECORD_HEADER + STDERR * k + column] = stderr
        decided &= sound
        result[record + STATUS] = where(decided, DECIDED, where(sound, REFINE, EXACT))

        if degree == 1:
            # An undecided curve is the start of a refinement: the simplest one within the error.
            for column in range(k):
                (high, low), error = row[column], factor[column * k + column][0]
                needs_low = (shift[column][0] != 0.0) | (column == 0)
                result[curve + column] = where(decided | (abs(high) > error), high, 0.0)
                result[curve_low + column] = where(decided | (needs_low & (abs(low) > error)), low, 0.0)
