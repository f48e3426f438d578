"""The functions of one entry that are not sums or products, for exact and symbolic entries alike."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache

from derive import algebra
from derive.reader.entries import exact, functions
from derive.reader.entries.cells import (
    Cell,
    Comparison,
    Factor,
    Index,
    Symbolic,
    changes_by_row,
    entry,
    entrywise,
    expression,
    factors,
    indices,
)
from derive.reader.entries.exact import NAN, NOT_FINITE, Undefined
from derive.reader.errors import OverBudget, Unsupported
from derive.reader.run import current

MAX_BITS = 4000
MAX_EXPONENT = 64
MOST_ROWS = 10**12  # an overflow that needs more rows than this is not reported
ZERO, ONE = Fraction(0), Fraction(1)


def is_symbolic(*cells: Cell) -> bool:
    return any(isinstance(cell, Symbolic | Comparison) for cell in cells)


def is_zero(cell: Cell) -> bool:
    """Whether the entry is a number, and that number is 0."""
    return isinstance(cell, Fraction | exact.Surd) and exact.sign(cell) == 0


def bounded(cell: Cell) -> Cell:
    if isinstance(cell, Fraction) and max(abs(cell.numerator), cell.denominator).bit_length() > MAX_BITS:
        raise OverBudget(
            "the numbers grow too long to follow exactly, as in an iteration that only converges"
        )
    return cell


def divide(top: Cell, bottom: Cell) -> Cell:
    if is_zero(bottom):
        current().zero_divisor = current().zero_divisor or current().here()
        return NAN if is_zero(top) else NOT_FINITE
    if not is_symbolic(bottom):
        return top * (ONE / bottom)
    if len(free := indices(bottom)) <= 1:
        divisor = algebra.nonzero(expression(bottom, *free)).term.core
        current().origins.setdefault(divisor, f"no divisor is zero in {current().here()}")
    if len(indices(top, bottom)) <= 1 and isinstance(top, Symbolic) and len(top.terms) == 1:
        return entrywise(operator.truediv, top, bottom)
    return top * entrywise(lambda e: 1 / e, bottom)


def require_value(cell: Cell) -> None:
    """Make what `cell` needs in order to have a value a condition, even if the result does not use it."""
    if _is_settled(cell) and not changes_by_row(value := expression(cell, *indices(cell))):
        current().values.setdefault(value, f"{current().here()} has a value")


def _is_settled(cell: Cell) -> bool:
    """Whether it is one expression, and waits for no loop."""
    is_plain = all(isinstance(factor.source, algebra.Expr) for factor in factors(cell))
    return isinstance(cell, Symbolic) and is_plain and len(indices(cell)) <= 2


def require_fit(cell: Cell, dtype: str) -> None:
    """An entry of an array of fixed-width integers must not have wrapped around."""
    run, limit = current(), 2 ** (int(dtype.removeprefix("int")) - 1)
    if isinstance(cell, Fraction) and abs(cell) >= limit:
        raise Unsupported(f"{dtype} overflows")
    if _is_settled(cell) and (growth := _growth(expression(cell, *indices(cell)).core)) and all(growth):
        rows = math.floor(float(limit / growth[0]) ** (1 / growth[1]) * 0.999)
        rows -= rows % 10 ** (len(str(rows)) - 1)  # one digit is enough
        if rows < (run.overflow[0] if run.overflow else MOST_ROWS):
            run.overflow = rows, f"n ≤ {rows:,}, or else {dtype} may overflow in {run.here()}"


@lru_cache(maxsize=4096)
def _growth(e: algebra.Expr) -> tuple[Fraction, int] | None:
    """c and k such that no entry exceeds c·nᵏ in size, if `e` is made of positions and sizes alone."""
    if e.op == "symbol":
        return (
            (ONE, 1) if e.data[0].startswith(("index_", "k_")) else (ONE, 0) if "unit_" in e.data[0] else None
        )
    if e.op in ("number", "ones"):
        return abs(e.data) if e.op == "number" else ONE, 0
    parts = [growth for arg in e.args if (growth := _growth(arg))]
    if len(parts) < len(e.args):
        return None
    if e.op in ("plus", "vstack", "transpose", "diag", "block"):
        return sum((c for c, _ in parts), ZERO), max(k for _, k in parts)
    if e.op in ("scale", "hadamard", "matmul"):
        terms = e.args[0].cols if e.op == "matmul" and e.args[0].op != "diag" else algebra.UNIT
        return parts[0][0] * parts[1][0] * len(terms), parts[0][1] + parts[1][1] + (set(terms) != {1})
    return None


def root(cell: Cell) -> Cell:
    if is_symbolic(cell):
        if len(free := indices(cell)) <= 1:
            current().origins.setdefault(expression(cell, *free).core, f"{current().here()} has a value")
        return entrywise(algebra.sqrt, cell)
    return cell if isinstance(cell, Undefined) else exact.square_root(cell)


def is_root(cell: Cell) -> bool:
    """Whether a symbolic entry is a root or an absolute value, and so not negative."""
    return is_symbolic(cell) and expression(cell, *indices(cell)[:2]).op == "sqrt"


def _inside_absolute(cell: Cell) -> Cell | None:
    """a², if `cell` is |a|."""
    match cell.terms:
        case (
            ((Factor(algebra.Expr(op="sqrt", args=(algebra.Expr(op="pow", data=2) as square,)), free),), 1),
        ):
            return entry(square, *free)
    return None


def power(base: Cell, exponent: Cell) -> Cell:
    if not isinstance(exponent, Fraction) or exponent.denominator > 2:
        if current().functions:
            return functions.apply("pow", base, exponent)
        raise Unsupported("only constant whole and half powers are read")
    if abs(exponent) > (MAX_EXPONENT if not isinstance(base, Fraction) else MAX_BITS // 10):
        raise OverBudget("the exponent is too large")
    if exponent < 0:
        return divide(ONE, power(base, -exponent))
    if exponent.denominator == 2:
        return power(root(base), exponent * 2)
    if exponent <= 1:
        return base if exponent else ONE
    if exponent == 2 and isinstance(base, Symbolic) and (inner := _inside_absolute(base)):
        return inner
    if len(indices(base)) > 1 and exponent == 2:
        return base * base
    return entrywise(lambda e: e ** int(exponent), base) if is_symbolic(base) else base ** int(exponent)


def absolute(cell: Cell) -> Cell:
    if is_symbolic(cell):
        return unknown("abs", cell) if len(indices(cell)) > 1 else root(power(cell, Fraction(2)))
    return cell if isinstance(cell, Undefined) or exact.sign(cell) >= 0 else -cell


def _rounding(name: str, function: Callable[[Cell], int]) -> Callable[[Cell], Cell]:
    def apply(cell: Cell) -> Cell:
        if is_symbolic(cell):
            return unknown(name, cell)
        return cell if isinstance(cell, Undefined) else Fraction(function(cell))

    return apply


floor = _rounding("floor", exact.floor)
ceiling = _rounding("ceil", lambda x: -exact.floor(-x))
truncate = _rounding("trunc", lambda x: exact.sign(x) * exact.floor(absolute(x)))
nearest = _rounding("round", lambda x: round(x) if isinstance(x, Fraction) else exact.floor(x + ONE / 2))


def unknown(function: str, *arguments: Cell, over: tuple[Index, ...] = ()) -> Cell:
    """A function that the algebra lacks, as a free symbol: a proof must hold whatever its value.

    It consumes the indices in `over`, as a maximum does, and keeps the others.
    """
    free = indices(*arguments)
    if len(free) > 2:
        raise Unsupported("this depends on more indices than a matrix has")
    kept = [index for index in free if index not in over]
    consumed = tuple(index in over for index in free)
    return named_unknown((function, consumed), *(expression(a, *free) for a in arguments), along=tuple(kept))


def named_unknown(function: object, *arguments: algebra.Expr, along: tuple[Index, ...] = ()) -> Cell:
    """The same symbol for the same function of the same arguments, named after the source that made it."""
    run = current()
    if any(map(changes_by_row, arguments)):
        raise Unsupported("this function of a running value is not read")
    if (function, arguments) not in run.unknowns:
        name = f"`{run.place}`"
        name += "′" * sum(symbol.data[0].startswith(name) for symbol in run.unknowns.values())
        rows, cols, *_ = [*(index.size for index in along), 1, 1]
        run.unknowns[function, arguments] = algebra.matrix(name, rows, cols)
    return entry(run.unknowns[function, arguments], *along)
