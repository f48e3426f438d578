"""The functions of one entry that are not sums or products, for exact and symbolic entries alike."""

import operator
from collections.abc import Callable
from fractions import Fraction

from derive import algebra
from derive.reader.entries import exact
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
    indices,
)
from derive.reader.entries.exact import NAN, NOT_FINITE, Undefined
from derive.reader.errors import OverBudget, Unsupported
from derive.reader.run import current

MAX_BITS = 4000
MAX_EXPONENT = 64
ROUNDINGS = ("floor", "ceil", "trunc", "round")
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
    if isinstance(cell, Symbolic) and not current().loops and len(free := indices(cell)) <= 2:
        value = expression(cell, *free)
        current().claims.append(algebra.equal(value, value))


def root(cell: Cell) -> Cell:
    if is_symbolic(cell):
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


def involves_rounding(e: algebra.Expr) -> bool:
    """Then an equation may well hold on ordinary data."""
    rounded = (v for (function, _), v in current().unknowns.items() if function[0] in ROUNDINGS)
    return not set(algebra.symbols(e)).isdisjoint(rounded)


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
