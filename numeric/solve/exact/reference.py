"""The reference solver: from exact moments to a result, in rational arithmetic."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from numeric.core.layout import COUNT, DECIDED, RANK, RESULT_HEADER, result_size
from numeric.core.model import Model
from numeric.solve.exact.moments import ExactMoments
from numeric.solve.exact.projections import ExactProjection, factorise, project
from numeric.solve.exact.rounding import as_pair, rational, rounded, rounded_root
from numeric.solve.solution import ExactCurves, records, shift_basis


class Factor(NamedTuple):
    """What a result says of the columns of x."""

    kept: Collection[int]
    shifts: list[fmpq]
    root: Any  # k*k floats, the inverse factor of the shifted columns; empty without statistics
    variances: list[fmpq]  # the diagonal of the inverse Gram matrix; empty without statistics


def solve_rationally(
    moments: ExactMoments, model: Model, tolerances: np.ndarray
) -> tuple[np.ndarray, ExactCurves]:
    """Return one result in the layout of numeric.core.layout, and the curves that pairs cannot stand for."""
    k, penalised, shifts = moments.k, moments.with_ridge(model.ridge), mean_shifts(moments, model)
    kept = factorise(penalised, candidates(moments, model), tolerances)
    factor = Factor(kept, shifts, [], [])
    if model.statistics:
        factor = Factor(kept, shifts, _inverse_factor(kept, shifts, model.degree), _variances(kept, k))
    return write_result(moments, model, factor, project(penalised, list(kept), list(range(k, moments.slots))))


def candidates(moments: ExactMoments, model: Model) -> range:
    """The slots that may get a parameter."""
    return range(not model.intercept, moments.k if moments.count else 0)


def residual_squares(fit: ExactProjection, model: Model) -> fmpq:
    """The RSS of a response that was projected with ridge."""
    return fit.residual - (
        rational(model.ridge) * sum(own * own for own in fit.coefficients[1:]) if model.ridge else 0
    )


def write_result(
    moments: ExactMoments, model: Model, factor: Factor, fits: list[ExactProjection]
) -> tuple[np.ndarray, ExactCurves]:
    k, kept, shifts = moments.k, set(factor.kept), factor.shifts
    result, curves = np.zeros(result_size(k, model.statistics, len(fits))), {}
    result[COUNT], result[RANK] = moments.count, len(kept)
    start = np.concatenate((*zip(*map(as_pair, shifts), strict=True), factor.root))
    result[RESULT_HEADER:][: len(start)] = start
    own, freedom = records(result, k, model.statistics), 0 if model.ridge else moments.count - len(kept)
    for index, fit in enumerate(fits):
        params, rss = fit.coefficients, residual_squares(fit, model)
        total = moments.total_squares(k + index, model.intercept)
        own.status[index], own.rss[index] = DECIDED, rounded(rss) if moments.count else math.nan
        own.r2[index] = rounded(1 - rss / total) if total else math.nan
        own.params[index] = [
            rounded(value) + 0.0 if slot in kept else math.nan for slot, value in enumerate(params)
        ]
        curve = shift_basis(list(params), shifts, model.degree) if model.degree > 1 else params
        own.curve[index] = np.ravel(list(map(as_pair, curve)), "F")
        if not _pairs_suffice(moments, k + index, curve, shifts, model.degree):
            curves[0, index] = params
        own.stderr[index] = [
            rounded_root(rss / freedom * v) if freedom and v else math.nan for v in factor.variances
        ]
    return result[None], curves


def mean_shifts(moments: ExactMoments, model: Model) -> list[fmpq]:
    """Each predictor's mean, rounded to a pair. Powers share one shift, a float, which keeps them short."""
    shifts = [fmpq(0)] * moments.k
    if model.intercept and moments.count:
        for slot in range(1, 2 if model.degree > 1 else moments.k):
            high, low = as_pair(moments.product(slot, 0) / moments.product(0, 0))
            shifts[slot] = rational(high) + rational(low if model.degree == 1 else 0.0)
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
