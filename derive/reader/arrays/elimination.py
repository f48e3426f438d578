"""Linear algebra on small matrices of exact numbers, with LAPACK's choices where a result is not unique."""

from fractions import Fraction

import numpy as np

from derive.reader.entries.exact import Exact, Undefined, sign, square_root
from derive.reader.errors import Raised, Unsupported
from derive.reader.run import current

Matrix = np.ndarray


def _identity(size: int) -> Matrix:
    return np.eye(size, dtype=int).astype(object) * Fraction(1)


def _root(square: Exact) -> Exact:
    root = square_root(square)
    assert not isinstance(root, Undefined)
    return root


def echelon(a: Matrix) -> tuple[Matrix, list[int], Exact]:
    """The nonzero rows of the reduced echelon form, the pivot columns, and the pivots' signed product."""
    a = a.copy()
    pivots: list[int] = []
    scale: Exact = Fraction(1)
    for j in range(a.shape[1]):
        current().step(a.size)
        top = len(pivots)
        i = next((i for i in range(top, len(a)) if sign(a[i, j])), None)
        if i is not None:
            a[[top, i]] = a[[i, top]]
            scale = scale * a[top, j] * (1 if i == top else -1)
            pivot_row = a[top] / a[top, j]
            a -= np.outer(a[:, j], pivot_row)
            a[top] = pivot_row
            pivots.append(j)
    return a[: len(pivots)], pivots, scale


def determinant(a: Matrix) -> Exact:
    _, pivots, scale = echelon(a)
    return scale if len(pivots) == len(a) else Fraction(0)


def inverse(a: Matrix) -> Matrix:
    reduced, pivots, _ = echelon(np.hstack([a, _identity(len(a))]))
    if any(pivot >= len(a) for pivot in pivots):
        raise Raised("the matrix is singular", "LinAlgError")
    return reduced[:, len(a) :]


def pseudo_inverse(a: Matrix) -> Matrix:
    right, pivots, _ = echelon(a)
    left = a[:, pivots]
    return right.T @ inverse(right @ right.T) @ inverse(left.T @ left) @ left.T if pivots else a.T


def cholesky(a: Matrix) -> Matrix:
    """Reads the lower triangle only."""
    factor = a * 0
    for j in range(len(a)):
        column = a[j:, j] - factor[j:] @ factor[j]
        if sign(column[0]) <= 0:
            raise Raised("the matrix is not positive definite", "LinAlgError")
        factor[j:, j] = column / _root(column[0])
    return factor


def qr(a: Matrix) -> tuple[Matrix, Matrix]:
    """The thin factors, with the signs that Householder reflections give them."""
    if len(echelon(a)[1]) < a.shape[1]:
        raise Unsupported("the QR factors of dependent columns are not unique")
    r = cholesky(a.T @ a).T
    q = a @ inverse(r)
    rest = q.astype(float)  # eliminating in Q retraces the pivots that the reflections meet
    for j, pivot_row in enumerate(rest[: len(r)]):
        pivot = pivot_row[j]
        if (j and abs(pivot) < 1e-9) or (abs(pivot) > 1 - 1e-9 and j < len(a) - 1):
            raise Unsupported("rounding decides the signs of these QR factors")
        flip = (-1 if pivot >= 0 else 1) * (1 if j < len(a) - 1 else -1)  # a last row is not reflected
        q[:, j], r[j] = q[:, j] * flip, r[j] * flip
        if j < len(a) - 1:
            rest[j + 1 :] -= np.outer(rest[j + 1 :, j] / (pivot - flip), pivot_row)
    return q, r


def spectrum(a: Matrix) -> tuple[Matrix, Matrix]:
    """The singular values, largest first, and the right singular vectors, with the signs that NumPy picks."""
    gram, rounded = a.T @ a, np.linalg.svd(a.astype(float))[2].T
    v = _by_one_rotation(gram)
    if v is None:
        v = np.frompyfunc(lambda entry: Fraction(entry).limit_denominator(100), 1, 1)(rounded)
    squares = v.T @ gram @ v
    if any(map(sign, [*(v.T @ v - _identity(len(v))).flat, *np.triu(squares, 1).flat])):
        raise Unsupported("the singular values of this matrix have no exact form that the reader finds")
    ranks = [sum(sign(other - square) > 0 for other in squares.diagonal()) for square in squares.diagonal()]
    if len(set(ranks)) < len(ranks) or not all(map(sign, squares.diagonal())):
        raise Unsupported("the singular vectors of this matrix are not unique")
    order = np.argsort(ranks)
    agreement = (v[:, order].astype(float) * rounded).sum(axis=0)
    values = np.array([_root(squares[j, j]) for j in order], dtype=object)
    return values, v[:, order] * np.where(agreement < 0, -1, 1).astype(object)


def _by_one_rotation(gram: Matrix) -> Matrix | None:
    v = _identity(len(gram))
    coupled = [(i, j) for i in range(len(v)) for j in range(i) if sign(gram[i, j])]
    for i, j in coupled[:1]:
        half = (gram[i, i] - gram[j, j]) / 2
        tangent = (_root(half * half + gram[i, j] ** 2) - half) / gram[i, j]
        cosine = 1 / _root(1 + tangent * tangent)
        v[i, i], v[j, i], v[i, j], v[j, j] = cosine, cosine * tangent, -cosine * tangent, cosine
    return v if len(coupled) <= 1 else None


def svd(a: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """The thin U, s and V. Libraries may differ in the signs of the vectors, so each sign forks the run."""
    (s, v), run = spectrum(a), current()
    for j in range(len(s)):
        v[:, j] *= -1 if run.fork("picks the other sign") else 1
    return a @ v / s, s, v
