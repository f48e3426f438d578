"""Inverses and factorisations of the last two axes: exact on a dataset, and else left to the algebra."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from derive import algebra
from derive.algebra import UNIT, Expr
from derive.reader.arrays import blocks, elimination, operations, shapes
from derive.reader.arrays.array import Array, full, mismatch, wrap
from derive.reader.arrays.products import matmul
from derive.reader.entries import scalars
from derive.reader.entries.cells import Cell
from derive.reader.entries.exact import NOT_FINITE, Undefined
from derive.reader.entries.sizes import is_fixed, length
from derive.reader.errors import Raised, Unsupported
from derive.reader.run import current

LARGEST_CUTOFF = Fraction(1, 10**5)
REST = "rest"  # the size n - p of the columns that a complete factor has beyond a thin one


def _operand(a: Array, square: bool = False) -> np.ndarray | Expr:
    if a.ndim < 2:
        raise Raised("a matrix is needed, but the array has fewer than two axes", "LinAlgError")
    if square and a.axes[-1] != a.axes[-2]:
        raise mismatch("the matrix is not square", *a.axes[-2:])
    if "16" in a.dtype or (a.library == "torch" and not a.is_float):
        raise Unsupported(f"linear algebra in {a.dtype} is not read")
    if not blocks.is_one_matrix(a) or any(isinstance(cell, Undefined) for cell in a.store.flat):
        raise Unsupported("only one finite matrix at a time, outside loops over rows, is factorised")
    return a.cells.reshape(a.store.shape[-2:]) if a.is_exact else blocks.to_matrix(a)


def _result(a: Array, matrix: np.ndarray | Expr) -> Array:
    if isinstance(matrix, Expr):
        return blocks.from_matrix(matrix, a.axes[:-2], a.library).cast(operations.float_type(a))
    axes = (*a.axes[:-2], *(UNIT * size for size in matrix.shape))
    return a.like(matrix.reshape(a.store.shape[:-2] + matrix.shape), axes, operations.float_type(a))


def _apply(
    a: Array, on_numbers: Callable[..., np.ndarray], on_symbols: Callable[[Expr], Expr], square: bool
) -> Array:
    matrix = _operand(a, square)
    if isinstance(matrix, Expr):
        current().origins.setdefault(matrix.core, f"the matrix in {current().here()} is not singular")
    result = _result(a, on_symbols(matrix) if isinstance(matrix, Expr) else on_numbers(matrix))
    if isinstance(matrix, Expr):  # a failure raises, even if the result is never used
        current().values.setdefault(on_symbols(matrix), f"{current().here()} has a value")
    return result


def _per_matrix(a: Array, cell: Cell, dtype: str) -> Array:
    return full(a.axes[:-2], cell, dtype, a.library)


def square(a: Array) -> Array:
    if a.ndim != 2 or a.axes[0] != a.axes[1]:
        raise Unsupported("only a square matrix is read here")
    return a


def inverse(a: Array) -> Array:
    return _apply(a, elimination.inverse, algebra.inv, square=True)


def pseudo_inverse(a: Array, *cutoffs: Array | int | None) -> Array:
    """The default cutoff for small singular values belongs to rounding. A chosen one is a condition."""
    for cutoff in (cutoff for cutoff in cutoffs if cutoff is not None):
        if isinstance(limit := wrap(cutoff).item(), Fraction) and limit > LARGEST_CUTOFF:
            raise Unsupported("a cutoff this large drops real singular values")
        if not isinstance(limit, Fraction) or limit > 0:
            current().assume("meets no singular value under its cutoff")
    return _apply(a, elimination.pseudo_inverse, algebra.pinv, square=False)


def triangle(a: Array, lower: bool) -> Array:
    def on_numbers(matrix: np.ndarray) -> np.ndarray:
        return (np.tril(matrix) if lower else np.triu(matrix)) * scalars.ONE

    return _apply(a, on_numbers, algebra.tril if lower else algebra.triu, square=not a.is_exact).cast(a.dtype)


def cholesky(a: Array, upper: bool = False) -> Array:
    factor = _apply(shapes.swap(a) if upper else a, elimination.cholesky, algebra.cholesky, square=True)
    return shapes.swap(factor) if upper else factor


def times(matrix: Array, b: Array, is_vector: bool) -> Array:
    return shapes.squeeze(matmul(matrix, shapes.expand(b, -1)), [-1]) if is_vector else matmul(matrix, b)


def require_symmetric(a: Array) -> None:
    """For a routine that reads one triangle and takes the other on trust."""
    matrix = _operand(a, square=True)
    if isinstance(matrix, Expr):
        current().claims.append(algebra.equal(matrix, matrix.T))
    elif not all(map(scalars.is_zero, (matrix - matrix.T).flat)):
        raise Unsupported("the matrix is not symmetric, as this routine assumes")


def solve(a: Array, b: Array) -> Array:
    return matmul(inverse(a), b)


def solve_with_cholesky(factor: Array, b: Array, lower: bool) -> Array:
    low = triangle(factor, True) if lower else shapes.swap(triangle(factor, False))
    return solve(shapes.swap(low), solve(low, b))


def _completed(thin: Array) -> Array:
    """The orthogonal matrix that begins with these columns. Nothing is assumed of the others."""
    rows, cols = thin.axes[-2:]
    if rows == cols:
        return thin
    if is_fixed(rows, cols):
        rest = full((*thin.axes[:-1], UNIT * (len(rows) - len(cols))), NOT_FINITE)
    else:
        rest = blocks.from_matrix(
            algebra.matrix(f"rest_{next(current().labels)}", rows, REST), thin.axes[:-2]
        )
    return shapes.join([thin, rest], -1)


def _require_tall(a: Array) -> None:
    rows, cols = a.axes[-2:]
    if rows != cols and not (len(rows) > len(cols) if is_fixed(rows, cols) else rows == ("n",)):
        raise Unsupported("factors of a matrix with more columns than rows are not read")


def qr(a: Array, complete: bool) -> tuple[Array, Array]:
    matrix = _operand(a)
    _require_tall(a)
    q, r = (
        _result(a, f) for f in (algebra.qr(matrix) if isinstance(matrix, Expr) else elimination.qr(matrix))
    )
    if not complete or a.axes[-1] == a.axes[-2]:
        return q, r
    q = _completed(q)
    return q, shapes.join(
        [r, full((*a.axes[:-2], q.axes[-1][len(a.axes[-1]) :], a.axes[-1]), scalars.ZERO)], -2
    )


def svd(a: Array, complete: bool) -> tuple[Array, Array, Array]:
    """U, s and Vᵀ."""
    matrix = _operand(a)
    _require_tall(a)
    u, _, v = algebra.svd(matrix) if isinstance(matrix, Expr) else elimination.svd(matrix)
    return (
        _completed(_result(a, u)) if complete else _result(a, u),
        singular_values(a),
        shapes.swap(_result(a, v)),
    )


def eigen(a: Array) -> tuple[Array, Array]:
    """Of a positive definite matrix. In a proof the order of the eigenvalues is left open."""
    try:
        _, s, vh = svd(shapes.swap(cholesky(a)), complete=False)
    except Raised:
        raise Unsupported("eigenvalues are read for positive definite matrices only") from None
    ascending = [..., slice(None, None, -1 if a.is_exact else None)]
    return shapes.get(operations.power(s, 2), ascending), shapes.get(shapes.swap(vh), ascending)


def singular_values(a: Array) -> Array:
    matrix = _operand(a)
    _require_tall(a)
    values = algebra.svd(matrix)[1].T if isinstance(matrix, Expr) else elimination.spectrum(matrix)[0][None]
    return shapes.squeeze(_result(a, values), [-2])


def determinant(a: Array) -> Array:
    matrix = _operand(a, square=True)
    if not isinstance(matrix, Expr):
        return _per_matrix(a, elimination.determinant(matrix), operations.float_type(a))
    if matrix.rows == (1, 1):
        (p, q), (r, s) = a.cells.reshape(2, 2)
        return _per_matrix(a, p * s - q * r, operations.float_type(a))
    return _per_matrix(a, scalars.named_unknown(("det",), matrix), operations.float_type(a))


def rank(a: Array) -> Array:
    matrix = _operand(a)
    if not isinstance(matrix, Expr):
        return _per_matrix(a, Fraction(len(elimination.echelon(matrix)[1])), "int64")
    current().claims.append(algebra.independent(matrix))
    return _per_matrix(a, length(matrix.cols), "int64")


def condition_number(a: Array) -> Array:
    matrix = _operand(a)
    if isinstance(matrix, Expr):
        return _per_matrix(
            a, scalars.absolute(scalars.named_unknown(("cond",), matrix)), operations.float_type(a)
        )
    s, _ = elimination.spectrum(matrix)
    return _per_matrix(a, s[0] / s[-1], operations.float_type(a))
