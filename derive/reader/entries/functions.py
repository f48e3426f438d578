"""log, exp, sin, cos and general powers. They are read only when code is checked against a model."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from functools import lru_cache, partial

import flint

from derive.algebra import Expr, applied, operands
from derive.algebra.balls import ENTRYWISE, ball
from derive.checker import TooLarge
from derive.checker.normal_form import Expander
from derive.reader.entries.cells import (
    Cell,
    Comparison,
    changes_by_row,
    entrywise,
    indices,
)
from derive.reader.entries.divisors import with_plain_divisors
from derive.reader.entries.exact import NOT_FINITE, Surd, Undefined
from derive.reader.errors import Unsupported
from derive.reader.run import current

PI = Fraction(repr(math.pi))  # code has only the float
BITS = 100
LARGEST = 2**200  # and its reciprocal the smallest, so that exact arithmetic on the results stays quick


@lru_cache(maxsize=4096)
def approximately(function: str, *arguments: Fraction, bits: int = BITS) -> Fraction | None:
    """The value to this many bits, or None if there is none of a usable size."""
    with flint.ctx.workprec(4 * BITS):
        value = ENTRYWISE[function](*map(ball, arguments))
    if value.is_zero():
        return Fraction(0)
    if not (value.is_finite() and abs(value) < LARGEST and abs(value) * LARGEST > 1):
        return None
    with flint.ctx.workprec(bits):
        mantissa, exponent = (+value).mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def apply(function: str, *cells: Cell) -> Cell:
    functions = current().functions
    if functions is None:
        raise Unsupported(f"{function} is read only within a function that is checked against a --model")
    if any(isinstance(cell, Comparison | Undefined) for cell in cells):
        raise Unsupported(f"{function} of a truth value, of NaN or of infinity is not read")
    return functions.apply(function, *cells)


@dataclass
class Approximate:
    """On a dataset. The values are rounded, so a result can then be only close to the truth."""

    truth: list[Fraction]
    was_used: bool = False

    def apply(self, function: str, *cells: Cell) -> Cell:
        self.was_used = True
        arguments = [_rounded(cell) for cell in cells]
        value = approximately(function, *arguments)
        if value is None and function not in ("log", "pow"):
            raise Unsupported(f"{function} has a value too large or too small to follow")
        return NOT_FINITE if value is None else value


def _rounded(cell: Cell) -> Fraction:
    if not isinstance(cell, Surd):
        return cell
    return _rounded(cell.a) + _rounded(cell.b) * (approximately("sqrt", _rounded(cell.root.square)) or 0)


@dataclass
class Uninterpreted:
    """On symbols. A value is a free symbol, the same for arguments that multiply out to the same."""

    known: list[Expr]  # those in the model, which its conditions give a value
    others: list[Expr] = field(default_factory=list)

    def apply(self, function: str, *cells: Cell) -> Cell:
        if len(indices(*cells)) > 1:
            raise Unsupported(f"{function} of a matrix of any size is not read")
        return entrywise(partial(self._symbol, function), *cells)

    def _symbol(self, function: str, *arguments: Expr) -> Expr:
        run = current()
        if any(map(changes_by_row, arguments)):
            raise Unsupported(f"{function} of a running value is not read")
        for argument in arguments:
            run.values.setdefault(argument, f"{run.here()} has a value")
        found = shared(function, arguments, self.known + self.others)
        if found not in self.known:
            self.others.append(found)
            run.assume("has a value")
        return found


def shared(function: str, arguments: tuple[Expr, ...], earlier: list[Expr]) -> Expr:
    """The earlier value of this function whose arguments are equal to these, or else a new one."""

    def are_equal(a: Expr, b: Expr) -> bool:
        try:
            return a.shape == b.shape and Expander(False, {}).is_zero(a - b)
        except (TooLarge, ZeroDivisionError):
            return False

    arguments = tuple(map(with_plain_divisors, arguments))
    same = (e for e in earlier if e.data[0] == function and all(map(are_equal, operands(e), arguments)))
    return next(same, applied(function, *arguments))
