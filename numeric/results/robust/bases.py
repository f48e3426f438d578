"""What the second pass needs to know of a fit, and how to take that from its solution in floats."""

from typing import NamedTuple

import numpy as np

from numeric.results.prediction import shifted_curves, unshifted_root
from numeric.solve.solution import Solution


class Basis(NamedTuple):
    """Each array has one row for each member."""

    scales: np.ndarray  # a power of two that brings the residuals near 1, so that their squares are in range
    shifts: np.ndarray  # (2k): high and low parts
    curves: np.ndarray  # (2k or 4k): the solution for the shifted columns, as the sum of one or two pairs
    # (1 or 2, 2k, k): high and any low parts. The first k rows make the shifted columns orthonormal.
    # The others, of length 1, turn orthonormal columns into influences.
    maps: np.ndarray
    deviations: np.ndarray  # of the scaled residuals: the classical estimate

    @property
    def in_pairs(self) -> bool:
        return self.maps.shape[1] == 2


def members_of(solution: Solution, chosen: np.ndarray) -> Solution:
    """The members with these flat indices, along one axis."""
    if not (shape := solution.params.shape[:-1]):
        return solution.map(lambda values: values[None])
    places = np.unravel_index(chosen, shape)
    return solution.map(lambda own: np.broadcast_to(own, shape + own.shape[len(shape) :])[places])


def basis_in_floats(solution: Solution, degree: int) -> Basis:
    """For a solution with one axis of members. A member that it cannot serve has a NaN deviation."""
    k = solution.params.shape[-1]
    shifts, curves = solution.shift.copy(), solution.curve.copy()
    deviations = np.sqrt(solution.rss / (solution.count - solution.rank))
    deviations[(solution.rss < 2.0**-900) & (solution.stderr > 0).any(axis=1)] = np.nan  # the RSS underflowed
    if solution.centre is not None:  # the curve is shifted already
        deviations[(solution.centre != shifts[:, 1::k]).any(axis=1)] = np.nan
    else:
        curves = shifted_curves(curves, shifts)
    readout = unshifted_root(solution, degree).mT
    lengths = np.linalg.norm(readout, axis=-1, keepdims=True)
    maps = np.concatenate((solution.root, readout / np.where(lengths, lengths, 1)), axis=1)
    return scaled_basis(deviations, shifts, curves, np.ascontiguousarray(maps[:, None]))


def scaled_basis(deviations: np.ndarray, *arrays: np.ndarray) -> Basis:
    fractions, exponents = np.frexp(deviations)
    return Basis._make((np.ldexp(1.0, -exponents), *arrays, fractions))
