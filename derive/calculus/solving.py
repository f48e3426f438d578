"""Solves normal equations in named steps: by Cramer's rule if they are few, and else by elimination."""

from dataclasses import dataclass, field

import sympy

from derive.algebra import Expr, number, substitute
from derive.calculus.equations import NormalEquations, Square
from derive.calculus.notation import Stage

MOST_IN_CLOSED_FORM = 3


@dataclass
class Solved:
    """The solution, and the objective as a sum of squares about it, which shows that it is the minimum.

    `squares` has one for each remaining unknown. After elimination, `reduced[j][k]` holds the entry in row j
    and column k ≥ j once the earlier unknowns are eliminated, as its name and its formula.
    """

    best: dict[Expr, Expr] = field(default_factory=dict)
    squares: list[Square] = field(default_factory=list)
    positive: list[Expr] = field(default_factory=list)  # the minimum is unique if all these are
    reduced: list[dict[int, tuple[Expr, Expr]]] | None = None


def solve(equations: NormalEquations) -> Solved:
    has_matrices = any(entry.is_Matrix for row in equations.rows for entry in row)
    is_small = len(equations.unknowns) <= MOST_IN_CLOSED_FORM and not has_matrices
    solved = _by_determinants(equations) if is_small else _by_elimination(equations)
    for square, value in equations.intercepts:
        solved.best[square.unknown] = equations.notation.settle(
            square.unknown, substitute(value, solved.best)
        )
    solved.positive = list(dict.fromkeys([*equations.positive, *solved.positive]))
    return solved


def _over(top: Expr, bottom: Expr) -> Expr:
    return top if bottom is number(1) else top / bottom


def _by_determinants(equations: NormalEquations) -> Solved:
    notation, unknowns, solved = equations.notation, equations.remaining, Solved()
    expression, count = notation.expression, len(unknowns)
    for j, row in enumerate(equations.rows):
        for k, entry in enumerate(row):
            if count > 1 and entry.is_Add:
                name = f"A_{j + 1}{k + 1}" if k < count else f"r_{j + 1}"
                row[k] = notation.define(name, expression(entry), Stage.SUMS)
    system = sympy.Matrix(equations.rows)

    def minor(columns: list[int]) -> Expr:
        return expression(sympy.expand(system.extract(list(range(len(columns))), columns).det("berkowitz")))

    leading = [minor(list(range(k + 1))) for k in range(count)]
    if count > 1 and leading[-1].args:
        leading[-1] = expression(notation.define("determinant", leading[-1], Stage.SOLUTION, r"\Delta"))
    for j, unknown in enumerate(unknowns):
        replaced = minor([count if k == j else k for k in range(count)])
        solved.best[unknown] = notation.settle(unknown, _over(replaced, leading[-1]))
        *multipliers, offset = (minor([*range(j), k]) / leading[j] for k in range(j + 1, count + 1))
        pivot = leading[j] / leading[j - 1] if j else leading[j]
        solved.squares.append(
            Square(unknown, pivot, offset, dict(zip(unknowns[j + 1 :], multipliers, strict=True)))
        )
    solved.positive = leading
    return solved


def _by_elimination(equations: NormalEquations) -> Solved:
    """Symmetric Gaussian elimination, which is A = LDLᵀ. An entry may be a scalar or a block."""
    notation, unknowns = equations.notation, equations.remaining
    expression, count, solved = notation.expression, len(unknowns), Solved()
    labels = [unknown.data[0] for unknown in unknowns]

    def step(name: str, value: sympy.Expr) -> sympy.Expr:
        if _is_zero(value) or value.is_Number or value.is_symbol:
            return value
        stage = Stage.ELIMINATION if count > 1 else Stage.SOLUTION
        return notation.define(name, expression(value), stage, as_matrix=value.is_Matrix)

    solved.reduced = []
    reduced: list[dict[int, sympy.Expr]] = []
    multipliers: list[dict[int, sympy.Expr]] = []
    for j, row in enumerate(equations.rows):
        names = {k: f"r_{labels[j]}_{labels[k]}" for k in range(j + 1, count)}
        names = {j: f"pivot_{labels[j]}", **names, count: f"r_{labels[j]}"} if count > 1 else {0: "G", 1: "g"}
        values = {k: _less(row[k], [(multipliers[i][j], reduced[i][k]) for i in range(j)]) for k in names}
        reduced.append({k: step(names[k], value) for k, value in values.items()})
        solved.reduced.append({k: (expression(reduced[j][k]), expression(values[k])) for k in names})
        ratios = {k: _quotient(reduced[j][k], reduced[j][j]) for k in range(j + 1, count + 1)}
        multipliers.append({k: step(f"l_{labels[j]}_{labels[k]}", ratios[k]) for k in range(j + 1, count)})
        later = {unknowns[k]: expression(value) for k, value in multipliers[j].items()}
        solved.squares.append(
            Square(unknowns[j], expression(reduced[j][j]), expression(ratios[count]), later)
        )
    for unknown, pivot, value, later in reversed(solved.squares):
        for other, multiplier in later.items():
            if multiplier.op != "zeros" and multiplier is not number(0):
                best = solved.best[other]
                value -= multiplier * best if best.is_scalar else multiplier @ best
        solved.best[unknown] = notation.settle(unknown, value)
        solved.positive.insert(0, pivot)
    return solved


def _is_zero(value: sympy.Expr) -> bool:
    return isinstance(value, sympy.ZeroMatrix) or value == 0


def _less(entry: sympy.Expr, pairs: list[tuple[sympy.Expr, sympy.Expr]]) -> sympy.Expr:
    """The entry less each aᵀb."""
    if not entry.is_Matrix:
        return entry - sympy.Add(*(a * b for a, b in pairs))
    terms = [sympy.MatMul(-1, sympy.Transpose(a), b) for a, b in pairs if not (_is_zero(a) or _is_zero(b))]
    return sympy.MatAdd(*[entry] * (not _is_zero(entry)), *terms) if terms else entry


def _quotient(entry: sympy.Expr, pivot: sympy.Expr) -> sympy.Expr:
    if _is_zero(entry):
        return entry
    return sympy.MatMul(sympy.Inverse(pivot), entry) if pivot.is_Matrix else entry / pivot
