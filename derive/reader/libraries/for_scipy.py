"""SciPy's dense linear algebra, and its two functions for a line."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from derive.reader.arrays import linalg, moments, operations, shapes
from derive.reader.arrays.array import Array
from derive.reader.arrays.values import Deferred, Lost
from derive.reader.errors import Unsupported
from derive.reader.libraries import common, for_numpy, for_numpy_linalg
from derive.reader.libraries.registry import Library
from derive.reader.python.objects import Record

NOT_READ = Lost("this statistic is not read")


@dataclass(frozen=True)
class Factors:
    """What `cho_factor` and `lu_factor` pack into one array. Only their own solvers unpack it."""

    matrix: Array


def solve(a: Array, b: Array, lower: bool = False, *, assume_a: str | None = None) -> Array:
    if assume_a in ("pos", "positive definite"):
        return linalg.solve_with_cholesky(linalg.cholesky(a, upper=not lower), b, lower)
    if assume_a in ("sym", "symmetric"):
        linalg.require_symmetric(a)
    elif assume_a not in (None, "gen", "general"):
        raise Unsupported("this value of assume_a is not read")
    return linalg.solve(a, b)


def solve_triangular(a: Array, b: Array, trans: Any = 0, lower: bool = False) -> Array:
    triangle = linalg.triangle(a, lower)
    return linalg.solve(
        triangle if {0: True, "N": True, 1: False, "T": False}[trans] else shapes.swap(triangle), b
    )


def cho_solve(factor: Any, b: Array) -> Array:
    matrix, lower = factor
    return linalg.solve_with_cholesky(
        matrix.matrix if isinstance(matrix, Factors) else for_numpy.convert(matrix), b, lower
    )


def lstsq(a: Array, b: Array, cond: Any = None, *, lapack_driver: str | None = None) -> tuple[Any, ...]:
    if lapack_driver not in (None, "gelsd", "gelsy", "gelss"):
        raise Unsupported("this driver is not read")
    solution, _, rank, values = for_numpy_linalg.lstsq(a, b, cond)
    return solution, NOT_READ, rank, None if lapack_driver == "gelsy" else values


def linregress(x: Array, y: Array) -> Record:
    x, y = x.cast("float64"), y.cast("float64")
    slope, intercept = moments.line(x, y)
    r, stderr = moments.correlation(x, y), Deferred(partial(_slope_error, x, y))
    result = Record(slope=slope, intercept=intercept, rvalue=r, pvalue=NOT_READ, stderr=stderr)
    result.extras = {"intercept_stderr": Deferred(partial(_intercept_error, x, y))}
    return result


def _intercept_error(x: Array, y: Array) -> Array:
    return operations.multiply(_slope_error(x, y), operations.sqrt(operations.mean(operations.power(x, 2))))


def _slope_error(x: Array, y: Array) -> Array:
    ratio = operations.divide(moments.covariance(y, y), moments.covariance(x, x))
    unexplained = operations.subtract(ratio, operations.power(moments.line(x, y)[0], 2))
    return operations.sqrt(operations.divide(unexplained, operations.subtract(operations.count_along(x), 2)))


SCIPY = Library("numpy", for_numpy.convert, immaterial=frozenset({"check_finite"}))
SCIPY.functions(
    "scipy.linalg",
    inv=linalg.inverse,
    det=lambda a: linalg.determinant(a.cast("float64")),
    norm=common.norm,
    pinv=lambda a: linalg.pseudo_inverse(a),
    solve=solve,
    solve_triangular=solve_triangular,
    cholesky=lambda a, lower=False: linalg.cholesky(a, upper=not lower),
    cho_factor=lambda a, lower=False: (Factors(linalg.cholesky(a, upper=not lower)), lower),
    cho_solve=cho_solve,
    lu_factor=lambda a: (Factors(shapes.copy(a)), NOT_READ),
    lu_solve=lambda factors, b: linalg.solve(factors[0].matrix, b),
    qr=lambda a, *, mode="full": linalg.qr(a, complete={"full": True, "economic": False}[mode]),
    svd=lambda a, full_matrices=True: linalg.svd(a, full_matrices),
    lstsq=lstsq,
)
SCIPY.functions(
    "scipy.stats",
    linregress=linregress,
    pearsonr=lambda x, y: Record(
        statistic=linregress(x, y)[2].cast(operations.common_type(x, y)[0]), pvalue=NOT_READ
    ),
    zscore=lambda a, axis=0, ddof=0: operations.divide(
        moments.centred(a, axis), for_numpy.deviation(a, axis, ddof=ddof, keepdims=True)
    ),
)
