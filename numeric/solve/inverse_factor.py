"""The inverse factor of a certified Gram matrix: LAPACK's, checked in pairs and corrected by Newton's method.

With A the Gram matrix and W upper triangular, the aim is WᵀAW = I. docs/error-analysis.md gives the bounds.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.linalg import blas, lapack

from numeric.core.arithmetic import Pair
from numeric.core.progress import with_progress
from numeric.generated.steps import merge
from numeric.solve.bounds import ACCURACY
from numeric.solve.certified import MomentRows

Products = Callable[[np.ndarray, np.ndarray], np.ndarray]  # aᵀb, summed in pairs and then rounded
NEGLIGIBLE = ACCURACY / 8
ROUNDS, PANELS, NARROWEST_PANEL = 8, 12, 128


def inverse_factor(
    columns: MomentRows, ridges: np.ndarray, kept: np.ndarray, floor: float, products: Products
) -> tuple[Pair, np.ndarray]:
    """Return Wᵀ, and the diagonal of the inverse Gram matrix of the columns before their shifts."""
    diagonal = merge(columns.square, (ridges, 0.0))
    # Powers of two, which change no digit, bring the diagonal between 1 and 4. Then `floor` still holds.
    scales = np.where(kept, np.ldexp(1.0, (2 - np.frexp(diagonal[0])[1]) // 2), 0.0)
    gram, low = (_symmetric(*parts, scales) for parts in zip(columns.products, diagonal, strict=True))
    gram[~kept, ~kept] = 1.0
    inverse = _solved(gram, low, floor, products)
    for part in inverse:
        part *= scales[:, None]

    variances = np.einsum("ij,ij->i", inverse[0], inverse[0])
    if (shifts := columns.shift)[0].any():  # the intercept is that of the shifted columns, less these
        readout = np.append(1.0, -shifts[0][1:])
        level = products(inverse[0] / np.where(kept, scales, 1.0)[:, None], (readout * scales)[:, None])
        level = level[:, 0] + readout @ inverse[1] - shifts[1] @ inverse[0]
        variances[0] = level @ level
    return (inverse[0].T, inverse[1].T), np.where(kept, variances, np.nan)


def _norm(matrix: np.ndarray) -> float:
    """Frobenius's. NumPy's own function would wake the threads of a second BLAS, which then spin."""
    return np.einsum("ij,ij->", matrix, matrix) ** 0.5


def _symmetric(lower: np.ndarray, diagonal: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """The whole scaled matrix, stored by columns."""
    matrix = np.tril(lower, -1)
    matrix *= scales
    matrix *= scales[:, None]
    matrix = matrix + matrix.T
    np.fill_diagonal(matrix, diagonal * scales * scales)
    return matrix.T


def _solved(gram: np.ndarray, low: np.ndarray, floor: float, products: Products) -> Pair:
    inverse = lapack.dtrtri(lapack.dpotrf(gram)[0], overwrite_c=True)[0]
    for _ in range(ROUNDS):
        # The upper triangle of WᵀAW needs only that of AW, which is nearly diagonal. So nothing cancels here.
        near_zero = _upper_product(gram, low, inverse, products)
        excess = inverse.diagonal() * near_zero.diagonal() - 1.0
        np.fill_diagonal(near_zero, 0.0)
        if 2 * _norm(near_zero) / floor**0.5 + np.abs(excess).max() <= NEGLIGIBLE:
            return inverse, np.zeros(inverse.shape, order="F")
        step = np.triu(blas.dtrmm(1.0, inverse, near_zero, trans_a=True, overwrite_b=True))
        np.fill_diagonal(step, (step.diagonal() + excess) / 2)
        inverse, rest = merge((inverse, 0.0), (blas.dtrmm(-1.0, inverse, step), 0.0))
        if 8 * _norm(step) ** 2 <= NEGLIGIBLE:
            # Only high parts are stored for the diagonal, so each column is scaled to need no more.
            return inverse, rest - inverse * (rest.diagonal() / inverse.diagonal())
    raise ArithmeticError("LAPACK's factor is further off than its rounding allows. Check that library.")


def _upper_product(gram: np.ndarray, low: np.ndarray, inverse: np.ndarray, products: Products) -> np.ndarray:
    """The upper triangle of AW. Panels of columns skip the zeros of W, and let Ctrl-C in."""
    k = len(gram)
    edges = np.linspace(0, k, 2 + min(PANELS - 1, k // NARROWEST_PANEL), dtype=int)
    panels, product = list(pairwise(edges.tolist())), np.zeros((k, k), order="F")
    for start, stop in with_progress(panels, "Standard errors"):
        product[:stop, start:stop] = products(inverse[:stop, start:stop], gram[:stop, :stop]).T
    for start, stop in panels:  # apart, since BLAS keeps the cores busy for a while after each call
        own = product[:stop, start:stop]
        own += blas.dgemm(1.0, low[:stop, :stop], inverse[:stop, start:stop])
        own[start:] = np.triu(own[start:])
    return product
