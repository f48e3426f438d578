"""NumPy's solvers, factorisations and polynomials."""

from functools import partial
from typing import Any

from derive.reader.arrays import linalg, products, shapes
from derive.reader.arrays.array import Array, known
from derive.reader.arrays.operations import add, multiply, power, subtract, sum_along
from derive.reader.arrays.values import Deferred
from derive.reader.entries import branches
from derive.reader.entries.sizes import length
from derive.reader.errors import Raised
from derive.reader.libraries import common
from derive.reader.libraries.for_numpy import NUMPY, convert
from derive.reader.python.sequences import iterate


def qr(a: Array, mode: str = "reduced") -> Any:
    return linalg.qr(a, complete=False)[1] if mode == "r" else common.LINALG["qr"](a, mode)


def lstsq(a: Array, b: Array, rcond: Any = None) -> tuple[Any, ...]:
    if a.ndim != 2:
        raise Raised("the matrix must have two axes", "LinAlgError")
    a, b = shapes.copy(a), shapes.copy(b)
    solution = common.least_squares(a, b, rcond)

    def squares() -> Array:
        rows, cols = map(length, a.axes)
        has_spare_rows = branches.decide(">", rows, cols, wording=("is empty", "is not empty"))
        if not has_spare_rows or linalg.rank(a).item() != cols:
            return convert([]).cast(solution.dtype)
        return shapes.at_least(sum_along(power(subtract(b, products.matmul(a, solution)), 2), 0), 1)

    rank, values = Deferred(partial(linalg.rank, a)), Deferred(partial(linalg.singular_values, a))
    return shapes.copy(solution), Deferred(squares), rank, values


def polyfit(x: Array, y: Array, deg: Any, *, increasing: bool = False) -> Array:
    return common.least_squares(common.powers(x, known(deg) + 1, increasing), y)


def polyval(a: Array, x: Array) -> Array:
    value = common.filled_like(0, x)
    for coefficient in iterate(a):
        value = add(multiply(value, x), coefficient)
    return value


NUMPY.functions(
    "numpy.linalg",
    **common.LINALG | {"qr": qr},
    solve=linalg.solve,
    lstsq=lstsq,
    pinv=lambda a, rcond=None: linalg.pseudo_inverse(a, rcond),
)
NUMPY.functions("numpy.polynomial.polynomial", polyfit=lambda x, y, deg: polyfit(x, y, deg, increasing=True))
NUMPY.functions(
    "numpy",
    polyfit=lambda x, y, deg: polyfit(x, y, deg),
    polyval=polyval,
    poly1d=lambda a: NUMPY.model(lambda x: polyval(a, x)),
)
