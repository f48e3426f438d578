"""The inverse Cholesky factor of exact moments, and their solution, to far more bits than a pair holds.

Exact rationals would grow with the number of columns. These are integers that count units of 2^-bits.
"""

import math

import numpy as np
from flint import fmpq, fmpz_mat

from numeric.solve.exact.moments import ExactMoments

FIRST_BITS = 384
GOOD_BITS = 256  # that must be left after the condition number has taken its share


def long_solution(moments: ExactMoments, kept: list[int]) -> tuple[list[list[fmpq]], list[fmpq]]:
    """Return the k rows that make the columns orthonormal, and the parameters. `kept` must have full rank."""
    k, slots, bits = moments.k, [*kept, moments.k], FIRST_BITS
    squares = (moments.product(slot, slot) for slot in slots)
    scales = [
        fmpq(2) ** ((own.q.bit_length() - own.p.bit_length()) // 2) for own in squares
    ]  # to norms near 1
    gram = np.array(moments.matrix(slots, slots).tolist(), object) * [[a * b for a in scales] for b in scales]
    while True:
        units = np.array([[int((entry * 2**bits).floor()) for entry in row] for row in gram], object)
        factor = _inverse_factor(units[:-1, :-1], bits) if kept else units[:0, :0]
        if factor is not None and 2 * np.abs(factor).max(initial=0).bit_length() <= 3 * bits - GOOD_BITS:
            break
        bits *= 2
    solution, unit = factor.T @ (factor @ units[:-1, -1] >> bits) >> bits, fmpq(1, 2**bits)
    root, params = [[fmpq(0)] * k for _ in range(k)], [fmpq(0)] * k
    for column, slot in enumerate(kept):
        scale = scales[column] * unit
        params[slot] = solution[column] * scale / scales[-1]
        for row in range(column, len(kept)):
            root[kept[row]][slot] = factor[row, column] * scale
    return root, params


def _inverse_factor(gram: np.ndarray, bits: int) -> np.ndarray | None:
    """The lower triangular T with T gram Tᵀ = I, by halves. None if the bits are too few to find a pivot."""
    if len(gram) == 1:
        return np.array([[math.isqrt(2 ** (3 * bits) // gram[0, 0])]], object) if gram[0, 0] > 0 else None
    half = len(gram) // 2
    if (first := _inverse_factor(gram[:half, :half], bits)) is None:
        return None
    cross = _product(gram[half:, :half], first.T, bits)
    if (second := _inverse_factor(gram[half:, half:] - _product(cross, cross.T, bits), bits)) is None:
        return None
    corner = -_product(second, _product(cross, first, bits), bits)
    return np.block([[first, np.zeros(corner.T.shape, object)], [corner, second]])


def _product(left: np.ndarray, right: np.ndarray, bits: int) -> np.ndarray:
    entries = (fmpz_mat(left.tolist()) * fmpz_mat(right.tolist())).entries()
    return np.array([int(entry) >> bits for entry in entries], object).reshape(len(left), -1)
