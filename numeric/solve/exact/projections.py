"""Project each column on the kept columns before it, and so decide which are aliased."""

from typing import NamedTuple

import numpy as np
from flint import fmpq

from numeric.solve.aliasing import allowance
from numeric.solve.exact.long_floats import Whitener, long_floats
from numeric.solve.exact.moments import ExactMoments
from numeric.solve.exact.rounding import rational

EXACT_SLOTS = 24  # up to here, an exact solve for each column is quick


class ExactProjection(NamedTuple):
    coefficients: list[fmpq]  # one per slot before k, zero for those not projected on
    residual: fmpq  # its weighted sum of squares


def project(moments: ExactMoments, kept: list[int], slots: list[int]) -> list[ExactProjection]:
    """Solve the normal equations exactly, with one factorisation for all the slots."""
    cross = moments.matrix(kept, slots)
    solutions = moments.matrix(kept, kept).solve(cross) if kept else cross
    projections = []
    for index, slot in enumerate(slots):
        coefficients, residual = [fmpq(0)] * moments.k, moments.product(slot, slot)
        for row, column in enumerate(kept):
            coefficients[column] = solutions[row, index]
            residual -= coefficients[column] * cross[row, index]
        projections.append(ExactProjection(coefficients, residual))
    return projections


def alias_threshold(allowances: list[fmpq], slot: int, coefficients: list[fmpq]) -> fmpq:
    """A column is aliased if its squared residual is at most this. `allowances` are for coefficients of 1."""
    terms = zip(coefficients, allowances, strict=True)
    return sum((value * value * unit for value, unit in terms if value and unit), allowances[slot])


def factorise(moments: ExactMoments, slots: range, tolerances: np.ndarray) -> dict[int, ExactProjection]:
    """The projection of each slot that is kept. Which slots those are is exact; the values may be rounded."""
    allowances = [
        allowance(rational(own), 1, moments.product(slot, slot)) for slot, own in enumerate(tolerances)
    ]
    if len(slots) > EXACT_SLOTS:
        with long_floats():
            whitener = Whitener(moments)
            kept = _keep_columns(moments, slots, allowances, whitener)
            if whitener.is_accurate():
                return kept
    return _keep_columns(moments, slots, allowances, None)


def _keep_columns(
    moments: ExactMoments, slots: range, allowances: list[fmpq], whitener: Whitener | None
) -> dict[int, ExactProjection]:
    kept: dict[int, ExactProjection] = {}
    for slot in slots:
        projection = _clearly_kept(whitener, allowances, slot) if whitener else None
        if projection is None:
            (projection,) = project(moments, list(kept), [slot])
            if projection.residual <= alias_threshold(allowances, slot, projection.coefficients):
                continue
        kept[slot] = projection
        if whitener:
            whitener.append(slot, *projection)
    return kept


def _clearly_kept(whitener: Whitener, allowances: list[fmpq], slot: int) -> ExactProjection | None:
    coefficients, residual = whitener.estimate(slot)
    floor = whitener.moments.product(slot, slot) / 2**200
    clear = residual > max(floor, 2 * alias_threshold(allowances, slot, coefficients))
    return ExactProjection(coefficients, residual) if clear else None
