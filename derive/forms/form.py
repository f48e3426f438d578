"""What a formula is, and what makes one a form of the least-squares solution."""

from dataclasses import dataclass
from typing import Literal

from derive.algebra import Expr, Fact, Operand, number, substitute


@dataclass(frozen=True)
class Formula:
    """A function stated once. Theorems call it on expressions, and code is generated from it."""

    name: str
    summary: str
    inputs: dict[str, Expr]
    outputs: tuple[Expr, ...]

    def __call__(self, *arguments: Operand) -> tuple[Expr, ...]:
        given = dict(zip(self.inputs.values(), map(number, arguments), strict=True))
        return tuple(substitute(output, given) for output in self.outputs)


@dataclass(frozen=True)
class Form:
    """One way to compute the parameters.

    `takes` says what `solution` is written in: "line" is the columns x and y; "predictors" is X and y, with
    an intercept implied; "design" is X and y, with X used as given. A form with `steps` is a loop over them,
    and its `solution` is what that loop arrives at.
    """

    name: str
    title: str
    takes: Literal["line", "predictors", "design"]
    solution: Expr
    conditions: tuple[Fact, ...]
    fragile: str
    error_bound: Expr
    steps: tuple[Formula, ...] = ()
