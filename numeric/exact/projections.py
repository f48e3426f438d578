"""Project each column on the kept columns before it, and so decide which are aliased."""

from fractions import Fraction
from typing import NamedTuple

from flint import fmpq

from numeric.exact.moments import ExactMoments
from numeric.exact.rounding import rational


class Projection(NamedTuple):
    coefficients: list[fmpq]  # one per slot before k, zero for those not projected on
    residual: fmpq  # its weighted sum of squares


def project(moments: ExactMoments, kept: list[int], slots: list[int]) -> list[Projection]:
    """Solve the normal equations exactly, with one factorisation for all the slots."""
    cross = moments.matrix(kept, slots)
    solutions = moments.matrix(kept, kept).solve(cross) if kept else cross
    projections = []
    for index, slot in enumerate(slots):
        coefficients, residual = [fmpq(0)] * moments.k, moments.product(slot, slot)
        for row, column in enumerate(kept):
            coefficients[column] = solutions[row, index]
            residual -= coefficients[column] * cross[row, index]
        projections.append(Projection(coefficients, residual))
    return projections


def alias_threshold(allowances: list[fmpq], slot: int, coefficients: list[fmpq]) -> fmpq:
    """A column is aliased if its squared residual is at most this."""
    terms = zip(coefficients, allowances, strict=True)
    return sum(
        (value * value * allowance for value, allowance in terms if value and allowance), allowances[slot]
    )


def rounding_allowances(moments: ExactMoments, roundoffs: list[Fraction]) -> list[fmpq]:
    """16 u² ‖x‖² for each slot before k."""
    return [16 * rational(unit) ** 2 * moments.product(slot, slot) for slot, unit in enumerate(roundoffs)]


def factorise(moments: ExactMoments, slots: range, roundoffs: list[Fraction]) -> dict[int, Projection]:
    """The projection of each slot that is kept."""
    allowances = rounding_allowances(moments, roundoffs)
    kept: dict[int, Projection] = {}
    for slot in slots:
        (projection,) = project(moments, list(kept), [slot])
        if projection.residual > alias_threshold(allowances, slot, projection.coefficients):
            kept[slot] = projection
    return kept
