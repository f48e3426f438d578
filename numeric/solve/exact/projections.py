"""Project each column on the kept columns before it, and so decide which are aliased."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from flint import fmpq

from numeric.solve.aliasing import allowance
from numeric.solve.exact.moments import ExactMoments
from numeric.solve.exact.rounding import rational

FLINT_SLOTS = 256  # past this many, FLINT's solve takes long, and Ctrl-C cannot stop it


class ExactProjection(NamedTuple):
    coefficients: list[fmpq]  # one per slot before k, zero for those not projected on
    residual: fmpq  # its weighted sum of squares


def project(moments: ExactMoments, kept: list[int], slots: list[int]) -> list[ExactProjection]:
    """Solve the normal equations exactly, with one factorisation for all the slots."""
    cross = moments.matrix(kept, slots)
    if len(kept) > FLINT_SLOTS:
        from numeric.solve.exact.apart import solve_apart
        from numeric.solve.exact.lifting import solve_by_lifting

        gram, targets = (moments.integers(np.c_[kept], np.array(own)) for own in (kept, slots))
        if (solutions := solve_by_lifting(gram, targets)) is None:
            solutions = solve_apart(gram.tolist(), targets.tolist())
    else:
        solutions = moments.matrix(kept, kept).solve(cross) if kept else cross
    projections = []
    for index, slot in enumerate(slots):
        coefficients, residual = [fmpq(0)] * moments.k, moments.product(slot, slot)
        for row, column in enumerate(kept):
            coefficients[column] = solutions[row, index]
            residual -= coefficients[column] * cross[row, index]
        projections.append(ExactProjection(coefficients, residual))
    return projections


def factorise(
    moments: ExactMoments, slots: Iterable[int], tolerances: np.ndarray
) -> dict[int, ExactProjection]:
    """The projection of each slot that is not aliased."""
    granted, kept = list(map(rational, tolerances)), dict[int, ExactProjection]()
    for slot in slots:
        (own,) = project(moments, list(kept), [slot])
        terms = [(slot, fmpq(1)), *((column, own.coefficients[column]) for column in kept)]
        allowed = (allowance(granted[c], value, moments.product(c, c)) for c, value in terms if granted[c])
        if own.residual > sum(allowed):
            kept[slot] = own
    return kept
