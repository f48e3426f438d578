"""The normal equations of an objective, and the pieces of a completed square."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import sympy

from derive.algebra import Dim, Expr, number
from derive.calculus.notation import Notation


class Square(NamedTuple):
    """The term gapᵀ·pivot·gap, where gap = unknown - offset + Σ multiplier·other, over later unknowns."""

    unknown: Expr
    pivot: Expr
    offset: Expr
    multipliers: dict[Expr, Expr]

    def gap(self, values: Mapping[Expr, Expr]) -> Expr:
        later = (multiplier @ values[other] for other, multiplier in self.multipliers.items())
        return Expr("plus", values[self.unknown], -self.offset, *later)


class Intercept(NamedTuple):
    """An unknown that centring took out. `value` gives it from the others, which are still unknowns there."""

    square: Square
    value: Expr


class Residuals(NamedTuple):
    """The term weight·(response - Σ unknown·column)², with a column for each unknown of the objective."""

    weight: Expr
    response: Expr
    columns: tuple[Expr, ...]
    rows: Dim | None  # over which it is summed; a penalty has none


@dataclass(kw_only=True)
class NormalEquations:
    """The objective is scale·(θᵀAθ - 2rᵀθ + the intercepts' squares) plus a constant.

    θ holds the unknowns in `remaining`, and each of the `rows` is a row of A followed by its entry of r.
    """

    notation: Notation
    unknowns: list[Expr]
    derivatives: list[Expr]  # of the objective, by each unknown
    remaining: list[Expr]
    rows: list[list[sympy.Expr]]
    scale: Expr = field(default_factory=lambda: number(1))  # evidently positive
    intercepts: list[Intercept] = field(default_factory=list)
    positive: list[Expr] = field(default_factory=list)  # what centring needs to be above zero
    residuals: list[Residuals] = field(default_factory=list)  # if they are the whole objective, over scale

    def entries(self) -> list[list[Expr]]:
        return [list(map(self.notation.expression, row)) for row in self.rows]
