"""The reference solver: from exact moments to a result, in rational arithmetic."""

import math

import numpy as np
from flint import fmpq

from numeric.core.layout import DECIDED
from numeric.core.model import Model
from numeric.solve.exact.moments import ExactMoments
from numeric.solve.exact.projections import ExactProjection, factorise, project
from numeric.solve.exact.rounding import as_pair, rational, rounded, rounded_root
from numeric.solve.solution import shift_basis


def solve_rationally(
    moments: ExactMoments, model: Model, tolerances: np.ndarray
) -> tuple[np.ndarray, dict[int, list[fmpq]]]:
    """Return one result in the layout of numeric.core.layout.

    Also return, by response, the unrounded parameters where a pair of floats cannot stand for them.
    """
    k, ridge = moments.k, rational(model.ridge)
    penalised = with_ridge(moments, ridge)
    kept = factorise(penalised, range(not model.intercept, k if moments.count else 0), tolerances)
    shifts = mean_shifts(moments, model)
    result = [moments.count, len(kept), 0, *map(rounded, shifts), *[0.0] * k]
    if model.statistics:
        result += _inverse_factor(kept, shifts, model.degree)
        variances = _variances(kept, k)

    curves = {}
    responses = list(range(k, len(moments.rows)))
    for slot, (params, rss) in zip(responses, project(penalised, list(kept), responses), strict=True):
        rss -= ridge * sum(value * value for value in params[1:])
        total = moments.total_squares(slot, model.intercept)
        result += [
            DECIDED,
            rounded(rss) if moments.count else math.nan,
            rounded(1 - rss / total) if total else math.nan,
        ]
        result += [rounded(value) + 0.0 if index in kept else math.nan for index, value in enumerate(params)]
        curve = shift_basis(list(params), shifts, model.degree) if model.degree > 1 else params
        highs, lows = zip(*map(as_pair, curve), strict=True)
        result += highs + lows
        if not _pairs_suffice(moments, slot, curve, shifts, model.degree):
            curves[slot - k] = params
        if model.statistics:
            freedom = 0 if ridge else moments.count - len(kept)
            result += [rounded_root(rss / freedom * v) if freedom and v else math.nan for v in variances]
    return np.array(result, np.float64), curves


def with_ridge(moments: ExactMoments, ridge: fmpq) -> ExactMoments:
    rows = [
        [*row[:-1], row[-1] + ridge] if 0 < slot < moments.k else row for slot, row in enumerate(moments.rows)
    ]
    return ExactMoments(moments.count, moments.k, rows)


def mean_shifts(moments: ExactMoments, model: Model) -> list[fmpq]:
    """Each predictor's mean, rounded to float64. Higher powers follow from the first and have none."""
    shifts = [fmpq(0)] * moments.k
    if model.intercept and moments.count:
        for slot in range(1, 2 if model.degree > 1 else moments.k):
            shifts[slot] = rational(rounded(moments.product(slot, 0) / moments.product(0, 0)))
    return shifts


def _direction(slot: int, projection: ExactProjection) -> list[fmpq]:
    """Minus a row of L⁻¹: the combination of columns that gives this slot's residual."""
    return [fmpq(-1) if index == slot else value for index, value in enumerate(projection.coefficients)]


def _inverse_factor(kept: dict[int, ExactProjection], shifts: list[fmpq], degree: int) -> list[float]:
    k = len(shifts)
    factor = [0.0] * (k * k)
    for slot, projection in kept.items():
        row = shift_basis(_direction(slot, projection)[: slot + 1], shifts, degree)
        scale = rounded_root(1 / projection.residual)
        factor[slot * k : slot * k + slot + 1] = [rounded(value) * scale for value in row]
    return factor


def _variances(kept: dict[int, ExactProjection], k: int) -> list[fmpq]:
    """The diagonal of the inverse Gram matrix. Its terms are positive, so 64 bits of each are enough."""
    variances = [fmpq(0)] * k
    for slot, projection in kept.items():
        weight = _shortened(1 / projection.residual)
        for column, value in enumerate(_direction(slot, projection)):
            if value:
                variances[column] += _shortened(value) ** 2 * weight
    return variances


def _shortened(value: fmpq) -> fmpq:
    scale = fmpq(2) ** (64 + value.q.bit_length() - value.p.bit_length())
    return (value * scale).floor() / scale


def _pairs_suffice(
    moments: ExactMoments, slot: int, curve: list[fmpq], shifts: list[fmpq], degree: int
) -> bool:
    """Whether the curve is in range, and its terms cancel too little to spoil a prediction from pairs."""
    size = moments.product(slot, slot)
    for column, value in enumerate(curve):
        if not value:
            continue
        norm = moments.product(column, column)
        if degree > 1:
            power = shift_basis(
                [fmpq(int(index == column)) for index in range(column + 1)],
                [-shift for shift in shifts],
                degree,
            )
            norm = fmpq(0) + sum(
                a * b * moments.product(i, j) for i, a in enumerate(power) for j, b in enumerate(power)
            )
        magnitudes = (abs(number.p.bit_length() - number.q.bit_length()) for number in (value, norm, size))
        if max(magnitudes) > 800 or value * value * norm > size * 2**112:
            return False
    return True
