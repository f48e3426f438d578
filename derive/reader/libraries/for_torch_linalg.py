"""torch's products, solvers and factorisations."""

from typing import Any

from derive.reader.arrays import linalg, operations, products, shapes
from derive.reader.arrays.array import Array
from derive.reader.arrays.values import Lost
from derive.reader.errors import Raised, Unsupported
from derive.reader.libraries import common
from derive.reader.libraries.for_torch import TORCH
from derive.reader.libraries.registry import (
    Model,
)
from derive.reader.python.objects import Record


def _product(*ranks: int, function: Model = products.matmul) -> Model:
    def product(a: Array, b: Array) -> Array:
        if (a.ndim, b.ndim) != ranks:
            raise Raised(f"this product needs {ranks[0]} and {ranks[1]} axes")
        return function(a, b)

    return product


def _matrix(b: Array) -> Array:
    if b.ndim < 2:
        raise Raised("the right-hand side needs at least two axes")
    return b


def _is_vector(a: Array, b: Array) -> bool:
    return b.ndim == 1 or b.axes == a.axes[:-1]


def solve(a: Array, b: Array) -> Array:
    return linalg.times(linalg.inverse(a), b, _is_vector(a, b))


def solve_triangular(a: Array, b: Array, *, upper: bool) -> Array:
    return linalg.solve(linalg.triangle(a, not upper), _matrix(b))


def lstsq(a: Array, b: Array, rcond: Any = None, *, driver: str | None = None) -> Record:
    solution = linalg.times(linalg.pseudo_inverse(a, rcond), b, _is_vector(a, b))
    unread = Lost("what torch returns here depends on the driver")
    return Record(solution=solution, residuals=unread, rank=unread, singular_values=unread)


def svd(a: Array, some: bool = True) -> Record:
    """The older call, which gives V and not Vᵀ."""
    u, s, vh = linalg.svd(a, complete=not some)
    return Record(U=u, S=s, V=shapes.swap(vh))


def cholesky_with_status(a: Array, *, upper: bool = False) -> Record:
    try:
        return Record(L=linalg.cholesky(a, upper), info=common.filled(a.axes[:-2], 0, "int32", "torch"))
    except Raised as error:
        raise Unsupported(error.reason) from None


TORCH.functions(
    "torch.linalg",
    **common.LINALG,
    solve=solve,
    solve_triangular=solve_triangular,
    lstsq=lstsq,
    cholesky_ex=cholesky_with_status,
    pinv=lambda a, *, rcond=None, rtol=None: linalg.pseudo_inverse(a, rcond, rtol),
    vander=lambda x, *, columns=None: common.powers(x, columns, increasing=True),
)
TORCH.both(
    matmul=products.matmul,
    dot=_product(1, 1),
    vdot=_product(1, 1),
    inner=_product(1, 1),
    mv=_product(2, 1),
    mm=_product(2, 2),
    bmm=_product(3, 3),
    outer=_product(1, 1, function=products.outer),
    inverse=linalg.inverse,
    pinverse=lambda a: linalg.pseudo_inverse(a),
    det=linalg.determinant,
    qr=lambda a, some=True: common.LINALG["qr"](a, "reduced" if some else "complete"),
    cholesky_solve=lambda b, a, upper=False: linalg.solve_with_cholesky(a, _matrix(b), not upper),
    cholesky_inverse=lambda a, upper=False: linalg.solve_with_cholesky(
        a, products.identity(a.axes[-1], a.dtype, "torch"), not upper
    ),
    triu=lambda a: linalg.triangle(a, lower=False),
    tril=lambda a: linalg.triangle(a, lower=True),
    diag=lambda a: shapes.copy(common.diag(a)),
    diag_embed=lambda a: products.diagonal_matrix(a),
    diagonal=lambda a, *, dim1=0, dim2=1: products.diagonal(shapes.moved_last(a, dim1, dim2)),
    trace=lambda a: operations.sum_along(products.diagonal(a)),
    svd=svd,
)
