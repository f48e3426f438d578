"""NumPy's solvers, factorisations and polynomials."""

from functools import partial
from typing import Any

from derive.reader.arrays import linalg, products, shapes
from derive.reader.arrays.array import Array, known
from derive.reader.arrays.operations import add, multiply, power, subtract, sum_along
from derive.reader.arrays.values import Deferred
from derive.reader.entries import branches
from derive.reader.entries.sizes import length
from derive.reader.errors import Raised, Unsupported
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


def polyfit(x: Array, y: Array, deg: Any, *, w: Any = None, increasing: bool = False) -> Array:
    """`w` multiplies each row, so it is the root of a weight."""
    design = common.powers(x, known(deg) + 1, increasing).cast(x.dtype if increasing else "float64")
    if w is not None:
        if y.axes != (w := convert(w)).axes:
            raise Unsupported("weights of another shape than y are not read")
        design, y = multiply(design, shapes.expand(w, -1)), multiply(y, w)
    return common.least_squares(design, y)


def polyval(a: Array, x: Array) -> Array:
    value = common.filled_like(0, x)
    for coefficient in iterate(a):
        value = add(multiply(value, x), coefficient)
    return value


def polynomial(a: Array) -> Any:
    if a.ndim != 1:
        raise Raised("a polynomial's coefficients have one axis")
    return NUMPY.model(lambda x: polyval(a, x), "numpy.poly1d().polyval")


NUMPY.functions(
    "numpy.linalg",
    **common.LINALG | {"qr": qr},
    solve=linalg.solve,
    lstsq=lstsq,
    pinv=lambda a, rcond=None: linalg.pseudo_inverse(a, rcond),
)
NUMPY.functions("numpy.polynomial.polynomial", polyfit=partial(polyfit, increasing=True))
NUMPY.functions(
    "numpy",
    polyfit=polyfit,
    polyval=polyval,
    poly1d=polynomial,
)
