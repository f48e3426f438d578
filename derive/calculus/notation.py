"""The names of one derivation: what each SymPy symbol means, and the steps that define the new ones."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

import sympy

from derive.algebra import UNIT, Dim, Expr, eye, matrix, named, number, size, substitute, zeros
from derive.algebra.symbolic import from_sympy


class Stage(IntEnum):
    """The parts of a derivation, in order."""

    COLUMNS, MEANS, SUMS, ELIMINATION, SOLUTION = range(5)


class Step(NamedTuple):
    """`name` is a new symbol, and `value` is written in the data and the names of earlier steps."""

    name: Expr
    value: Expr
    stage: Stage


class Notation:
    """`taken` holds the names that a new step must not be given."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.steps: list[Step] = []
        self.meanings: dict[sympy.Basic, Expr] = {}
        self._taken = set(taken)
        self._symbols: dict[Expr, sympy.Basic] = {}
        self._defined: dict[Expr, Expr] = {}

    def symbol(self, e: Expr, name: str | None = None, as_matrix: bool = False) -> sympy.Expr:
        """The SymPy symbol that stands for `e`."""
        if e not in self._symbols:
            # SymPy sorts by name, and a name that starts with ~ comes last.
            name = name or (e.data[0] if e.op in ("symbol", "named", "size") else f"~{len(self._symbols):03}")
            new = sympy.MatrixSymbol(name, *map(self.length, e.shape)) if as_matrix else sympy.Symbol(name)
            self._symbols[e], self.meanings[new] = new, e
        return self._symbols[e]

    def length(self, dim: Dim) -> sympy.Expr:
        if dim == UNIT:
            return sympy.S.One
        self.meanings[symbol := sympy.Symbol(str(dim[0]), integer=True, positive=True)] = size(dim)
        return symbol

    def expression(self, result: sympy.Basic) -> Expr:
        for special in result.atoms(sympy.Identity, sympy.ZeroMatrix):
            rows, cols = (UNIT if side == 1 else self.meanings[side].data for side in special.shape)
            value = eye(rows) if special.is_Identity else zeros(rows, cols)
            self.meanings[special] = number(1 if special.is_Identity else 0) if value.is_scalar else value
        return from_sympy(result, self.meanings)

    def unused(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def define(
        self, name: str, value: Expr, stage: Stage, latex: str | None = None, as_matrix: bool = False
    ) -> sympy.Expr:
        """A symbol for `value`: that of the step which already has it, or else that of a new step."""
        if value not in self._defined:
            unused = self.unused(name)
            self._defined[value] = named(
                unused, matrix(unused, *value.shape), latex if unused == name else None
            )
            self.steps.append(Step(self._defined[value], value, stage))
        return self.symbol(self._defined[value], as_matrix=as_matrix)

    def settle(self, unknown: Expr, value: Expr) -> Expr:
        """Record the solution for an unknown. It prints as the unknown, and is a symbol of its own."""
        name = named(unknown.data[0], matrix(f"best {unknown.data[0]}", *unknown.shape))
        self.steps.append(Step(name, value, Stage.SOLUTION))
        return name

    def spelled_out(self, e: Expr) -> Expr:
        """`e` with each step's formula in the place of its name."""
        defined: dict[Expr, Expr] = {}
        for name, value, _ in self.steps:
            defined[name] = substitute(value, defined)
        return substitute(e, defined)

    def inlined(self, e: Expr) -> Expr:
        """`e` with each step's name carrying its definition, as a form's names do."""
        defined: dict[Expr, Expr] = {}
        for name, value, _ in self.steps:
            defined[name] = named(name.data[0], substitute(value, defined), name.data[1])
        return substitute(e, defined)
