"""A basis in pairs of floats, from the exact moments of a fit."""

import numpy as np
from flint import fmpq

from numeric.core.model import Model
from numeric.generated.steps import quotient
from numeric.ladder.climb import WIDE
from numeric.results.prediction import shifted_curves
from numeric.results.robust.bases import Basis, scaled_basis
from numeric.solve.exact.moments import ExactMoments
from numeric.solve.exact.projections import factorise, project
from numeric.solve.exact.reference import mean_shifts
from numeric.solve.exact.rounding import as_pair, rational, rounded
from numeric.solve.long.solver import precise_solution
from numeric.solve.solution import Solution, shift_basis

LEAST_LENGTH = 2.0**-1030  # a shorter column of the inverse factor has lost digits to underflow
# The inverse factor of the columns as given and of the shifted ones, each (2, k, k), and the parameters.
Factors = tuple[np.ndarray, np.ndarray, list[fmpq]]


def basis_in_pairs(moments: ExactMoments, solution: Solution, model: Model) -> Basis:
    """For a solution of one member, which gives the slots that were left out and the classical errors."""
    shifts = [rational(rounded(mean)) for mean in mean_shifts(moments, model)]  # a float subtracts exactly
    kept = np.flatnonzero(~np.isnan(solution.params[0])).tolist()
    found = _in_long_numbers(moments, kept, shifts) if len(kept) > WIDE and model.degree == 1 else None
    root, whitening, params = found or _in_rationals(moments, kept, shifts, model.degree)
    lengths = np.hypot.reduce(root[0], axis=0)
    fractions, exponents = np.frexp(np.where(lengths, lengths, 1.0))
    readout = np.stack(quotient(tuple(np.ldexp(root, -exponents)), (fractions, 0.0))).mT
    curve = shift_basis(params, shifts, model.degree)
    # Products with the leading floats are subtracted exactly, and what is left is then far smaller.
    leading = [rational(rounded(value)) if abs(value) < 2**1000 else value for value in curve]
    rest = [value - own for value, own in zip(curve, leading, strict=True)]
    maps = np.concatenate((whitening, readout), axis=1)[None].copy()
    deviations = np.fmax.reduce(solution.stderr / lengths, axis=1)  # from the RSS, it could be out of range
    deviations[(lengths[kept] < LEAST_LENGTH).any()] = np.nan
    curves = np.hstack((_row(leading), _row(rest)))
    return scaled_basis(deviations, _row(shifts), curves, maps)


def _pairs(values: list[fmpq]) -> np.ndarray:
    return np.transpose([as_pair(value) if value else (0.0, 0.0) for value in values])


def _row(values: list[fmpq]) -> np.ndarray:
    """(1, 2k): the high parts, and then the low ones."""
    return _pairs(values).reshape(1, -1)


def _in_long_numbers(moments: ExactMoments, kept: list[int], shifts: list[fmpq]) -> Factors | None:
    if not (found := precise_solution(moments, kept)):
        return None
    k, params = moments.k, np.full(moments.k, fmpq(0))
    root = np.zeros((2, k, k))
    root[:, np.c_[kept], kept], params[kept] = found
    whitening = root.copy()
    if any(shifts):  # About the means, no later row involves the intercept. From there, little cancels.
        steps = [shifts[at] - moments.product(at, 0) / moments.product(0, 0) for at in range(1, k)]
        whitening[:, 1:, 0] = 0.0
        whitening[:, :, 0] = shifted_curves(np.hstack([*whitening]), _row([fmpq(0), *steps]))[:, ::k].T
    return root, whitening, params.tolist()


def _in_rationals(moments: ExactMoments, kept: list[int], shifts: list[fmpq], degree: int) -> Factors:
    root, whitening = np.zeros((2, 2, moments.k, moments.k))
    for slot, (row, square) in factorise(moments, kept, np.zeros(moments.k)).items():
        scale = fmpq((square.p * square.q << 256).isqrt(), square.p << 128)  # 1 / √square
        row[slot] = fmpq(-1)
        row = [value * scale for value in row]
        root[:, slot] = _pairs(row)
        whitening[:, slot] = _pairs(shift_basis(row, shifts, degree))
    return root, whitening, project(moments, kept, [moments.k])[0].coefficients
