"""Run the sums and the solver for a straight line as code without loops, by tracing them with k = 2.

Many operands are then known zeros and ones, which LLVM may not fold: 0·x is not 0 for an infinite x. Here
that is sound, since the solver decides nothing unless every column is finite and in range.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from numeric import arithmetic, solver
from numeric.cpu.lanes import INT64, VECTOR, Value, repeated, traced
from numeric.layout import NOISE, moment_row
from numeric.windows.cpu import sums


class Term:
    """A Value, or a constant that is known while tracing."""

    def __init__(self, value: Any) -> None:
        self.value: Any = value.value if isinstance(value, Term) else value

    def equals(self, constant: float) -> bool:
        return not isinstance(self.value, Value) and self.value == constant

    def __add__(self, other: Any) -> "Term":
        other = Term(other)
        return other if self.equals(0) else self if other.equals(0) else _apply(operator.add, self, other)

    def __sub__(self, other: Any) -> "Term":
        other = Term(other)
        if self.value is other.value:
            return Term(0.0)
        return -other if self.equals(0) else self if other.equals(0) else _apply(operator.sub, self, other)

    def __mul__(self, other: Any) -> "Term":
        other = Term(other)
        if self.equals(0) or other.equals(1):
            return self
        return other if other.equals(0) or self.equals(1) else _apply(operator.mul, self, other)

    def __and__(self, other: Any) -> "Term":
        other = Term(other)
        if self.equals(False) or other.equals(True):
            return self
        return other if other.equals(False) or self.equals(True) else _apply(operator.and_, self, other)

    def __or__(self, other: Any) -> "Term":
        return ~(~self & ~Term(other))

    def __invert__(self) -> "Term":
        return _apply(operator.invert, self)

    def __bool__(self) -> bool:
        raise TypeError("traced code may branch on sizes only")

    __radd__, __rmul__ = __add__, __mul__


def _apply(function: Callable[..., Any], *operands: Any) -> Term:
    values = [Term(operand).value for operand in operands]
    if any(isinstance(value, Value) for value in values):
        return Term(function(*values))
    return Term(function(*map(np.asarray, values)).item())


for _name in ("truediv", "lt", "le", "gt", "ge", "eq", "ne", "neg", "abs"):
    _operator = getattr(operator, _name)
    setattr(Term, f"__{_name}__", lambda *operands, function=_operator: _apply(function, *operands))


@arithmetic.where.register
def _where(condition: Term, chosen: Any, otherwise: Any) -> Term:
    if not isinstance(condition.value, Value):
        return Term(chosen if condition.value else otherwise)
    if Term(chosen).equals(0) and Term(otherwise).equals(0):
        return Term(0.0)
    return _apply(arithmetic.where, condition, chosen, otherwise)


@arithmetic.product_error.register
def _product_error(a: Term, b: Term, product: Term) -> Term:
    if any(factor.equals(constant) for factor in (a, b) for constant in (0, 1, -1)):
        return Term(0.0)
    return _apply(arithmetic.product_error, a, b, product)


arithmetic.sqrt.register(Term, lambda term: _apply(arithmetic.sqrt, term))


class Memory:
    """The vectors, or pairs of them, that a view from numeric.cpu.memory points to."""

    def __init__(self, view: tuple[Value, Value], parts: int = 2) -> None:
        self.builder, self.parts = view[0].builder, parts
        self.start = self.builder.inttoptr(view[0].llvm, VECTOR.llvm.as_pointer())

    def _places(self, index: int) -> list[Any]:
        return [
            self.builder.gep(self.start, [INT64(index * self.parts + part)]) for part in range(self.parts)
        ]

    def __getitem__(self, index: int) -> Any:
        terms = [
            Term(Value(self.builder, self.builder.load(place, align=8))) for place in self._places(index)
        ]
        return tuple(terms) if self.parts > 1 else terms[0]

    def __setitem__(self, index: int, item: Any) -> None:
        for place, part in zip(self._places(index), item if self.parts > 1 else [item], strict=True):
            value = Term(part).value
            llvm = value.llvm if isinstance(value, Value) else VECTOR.llvm.element(value)
            self.builder.store(repeated(self.builder, llvm), place, align=8)


def _row_adder(wide: bool) -> Any:
    def add_line_row(before: Any, after: Any, row: Any, shift: Any, tick: Any) -> Value:
        values, shifts = (
            [pair if wide else (pair[0], Term(0.0)) for pair in map(Memory(view).__getitem__, range(3))]
            for view in (row, shift)
        )
        sums.add_row(Memory(before), Memory(after), values, {}, shifts, Memory(tick), (2, 1, False, wide))
        return before[0]  # a traced function has to return something

    return traced(add_line_row)


def _line_solver(statistics: bool, refining: bool) -> Any:
    def solve_line(arguments: Any) -> Value:
        left, right, shift, epsilon, roundoff, result = arguments
        sizes = 2, 1, False, False
        moments: dict[int, Any] = {}
        sums.add_sums(Memory(left), Memory(right), moments, sizes)
        sums.complete(moments, Memory(shift), Term(epsilon), sizes)
        if not refining:
            moments[moment_row(2, 2) + 2 + NOISE] = Term(0.0), Term(0.0)
        scratch: list[dict[int, Any]] = [{} for _ in range(8)]
        model = 2, 1, 1, True, 0.0, statistics
        solver.solve(moments, Memory(result, 1), scratch, [Term(0.0), Term(roundoff)], model, refining)
        return left[0]

    return traced(solve_line)


add_line_row, add_wide_line_row = _row_adder(False), _row_adder(True)
solve_line, refine_line = _line_solver(False, False), _line_solver(False, True)
solve_line_statistics, refine_line_statistics = _line_solver(True, False), _line_solver(True, True)
