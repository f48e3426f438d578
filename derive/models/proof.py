"""Writes the certificate that a derivation's steps give the one minimum of the objective Q.

Each step is a symbol, with its formula as a condition, so no elimination is ever multiplied out. With θ any
values of the unknowns and θ̂ those that the steps give, the certificate completes the square:

    Q(θ) - Q(θ̂) = Σ gapₖ(θ)ᵀ·pivotₖ·gapₖ(θ)

No term is negative, so θ̂ is a minimum. If they add to zero then each gap is zero, and so θ = θ̂.
The certificate is written down, not searched for. The checker decides whether it is right.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from derive import checker
from derive.algebra import (
    Expr,
    Fact,
    block,
    cholesky,
    definite,
    equal,
    eye,
    inv,
    matrix,
    nonnegative,
    number,
    ones,
    substitute,
    symbols,
    total,
    vstack,
    zeros,
)
from derive.calculus.equations import NormalEquations, Square
from derive.calculus.notation import Stage
from derive.calculus.solving import Solved
from derive.checker.rules import Rewrites
from derive.language.domain import domain

Values = Mapping[Expr, Expr]


class Statement(NamedTuple):
    """What the checker is given. The conditions and claims are made from the objective and the steps."""

    conditions: list[Fact]
    claims: list[Fact]
    certificate: checker.Certificate


def statements(
    objective: Expr, equations: NormalEquations, solved: Solved, symmetric: Sequence[Expr]
) -> Iterator[Statement]:
    """That the derivatives are right and the solution is a minimum; and that no other values do as well."""
    unknowns, best = equations.unknowns, solved.best
    _require_a_program(objective, equations, best)
    # A matrix is symmetric exactly if it is the mean of some matrix and that one's transpose.
    halves = {e: matrix(f"half of {e.data[0]}", *e.shape) for e in symmetric}
    symmetries = {e: (half + half.T) / 2 for e, half in halves.items()}
    conditions = [
        *domain(objective),
        *map(definite, solved.positive),
        *(equal(e, value) for e, value in symmetries.items()),
        *(equal(name, value) for name, value, _ in equations.notation.steps),
    ]
    excess = objective - substitute(objective, best)
    # For a quadratic, a central difference is the derivative exactly.
    nudges = {u: matrix(f"nudge of {u.data[0]}", *u.shape) for u in unknowns}
    above, below = ({u: u + sign * nudge for u, nudge in nudges.items()} for sign in (1, -1))
    slope = _sum([nudge.T @ d for nudge, d in zip(nudges.values(), equations.derivatives, strict=True)])
    derivatives = equal(substitute(objective, above) - substitute(objective, below), 2 * slope)

    writer = Writer(equations, solved, symmetries)
    for fact in conditions:
        writer.add("given", fact, number(0))
    squares = writer.complete_the_square(excess)
    shared = tuple(writer.steps)
    writer.add("algebra", nonnegative(excess), squares + (excess - squares))
    writer.zero(derivatives.term, [], writer.sums)
    yield Statement(conditions, [nonnegative(excess), derivatives], tuple(writer.steps))

    writer.steps = list(shared)
    writer.add("given", Fact("zero", excess), number(0))
    writer.show_unique(excess, squares)
    same = [equal(u, best[u]) for u in unknowns]
    yield Statement([*conditions, Fact("zero", excess)], same, tuple(writer.steps))


def same_as_squares(objective: Expr, equations: NormalEquations) -> Statement:
    """That the objective is its weighted residuals, up to a positive factor and a term without unknowns."""
    squares = []
    for weight, response, columns, rows in equations.residuals:
        fitted = sum((u * column for u, column in zip(equations.unknowns, columns, strict=True)), number(0))
        square = weight * (response - fitted) ** 2
        squares.append(total(square * ones(rows)) if rows else square)
    return _same_but_for_a_constant(objective, equations, equations.notation.spelled_out(_sum(squares)))


def same_as_quadratic(objective: Expr, equations: NormalEquations, rows: list[list[Expr]]) -> Statement:
    """Likewise, that it is θᵀAθ - 2rᵀθ for these rows of [A, r]."""
    theta = [*equations.unknowns, number(-2)]
    terms = [
        u * entry * v
        for u, row in zip(theta, rows, strict=False)
        for entry, v in zip(row, theta, strict=True)
    ]
    return _same_but_for_a_constant(objective, equations, _sum(terms))


def _same_but_for_a_constant(objective: Expr, equations: NormalEquations, other: Expr) -> Statement:
    gap = objective - equations.scale * other
    claim = equal(gap, substitute(gap, dict.fromkeys(equations.unknowns, number(0))))
    given = [checker.Step("given", fact, number(0)) for fact in domain(objective)]
    return Statement(domain(objective), [claim], (*given, checker.Step("algebra", claim, number(0))))


def _require_a_program(objective: Expr, equations: NormalEquations, best: Values) -> None:
    """Each step must define a new name from the data and earlier steps. Then its condition asks nothing."""
    known = set(symbols(objective)) - set(equations.unknowns)
    for name, value, _ in equations.notation.steps:
        if name.core in known or name.core in equations.unknowns or not known.issuperset(symbols(value)):
            raise checker.Rejected(f"the step {name} does not follow from the data and earlier steps")
        known.add(name.core)
    if not known.issuperset(best[unknown].core for unknown in equations.unknowns):
        raise checker.Rejected("no step defines one of the unknowns")


def _sum(terms: Sequence[Expr]) -> Expr:
    return Expr("plus", *terms) if terms else number(0)


def _root(square: Square) -> Expr:
    """R, with RᵀR the pivot."""
    return cholesky(square.pivot).T


def _rebuilt(square: Square) -> Expr:
    """RᵀR less the pivot, which the checker knows to be zero."""
    lower = cholesky(square.pivot)
    return lower @ lower.T - square.pivot


class Writer:
    """A method that proves a fact returns its term, for use in the witnesses of later steps."""

    def __init__(self, equations: NormalEquations, solved: Solved, symmetries: Values) -> None:
        self.equations, self.solved = equations, solved
        self.steps: list[checker.Step] = []
        self.definitions = {name: name - value for name, value, _ in equations.notation.steps}
        self.squares = [*(square for square, _ in equations.intercepts), *solved.squares]
        self.any = {unknown: unknown for unknown in equations.unknowns}
        early = (Stage.COLUMNS, Stage.MEANS, Stage.SUMS)
        steps = equations.notation.steps
        self.sums: Rewrites = (*symmetries.items(), *((n, v) for n, v, stage in steps if stage in early))
        is_closed = solved.reduced is None
        self.closed_form: Rewrites = tuple(
            (n, v) for n, v, stage in steps if is_closed and stage not in early
        )

    def add(self, rule: str, claim: Fact, witness: Expr, rewrites: Rewrites = ()) -> None:
        self.steps.append(checker.Step(rule, claim, witness, rewrites))

    def zero(self, term: Expr, zero_terms: Sequence[Expr], rewrites: Rewrites = ()) -> Expr:
        """`term` is zero, because it multiplies out to the same as these terms, which are."""
        self.add("algebra", Fact("zero", term), _sum([zeros(*term.shape), *zero_terms]), rewrites)
        return term

    def _defect(self, name: Expr, value: Expr) -> Expr:
        """name - value, which is zero: either a step says so, or the two are the same."""
        return zeros(*name.shape) if name is value else self.definitions[name]

    def complete_the_square(self, excess: Expr) -> Expr:
        """Prove that the excess is the sum of squares that is returned."""
        scale, best = self.equations.scale, self.solved.best
        entries = self.equations.entries()
        upper = {(j, k): row[k] for j, row in enumerate(entries) for k in range(j, len(row))}
        intercepts = [square for square, _ in self.equations.intercepts]

        def form(values: Values, table: Mapping[tuple[int, int], Expr], middles: Sequence[Expr]) -> Expr:
            """θᵀAθ - 2rᵀθ from the upper triangle of [A, r], plus each intercept's gap·middle·gap."""
            theta = [*(values[u] for u in self.equations.remaining), number(-1)]
            terms = [
                (1 if j == k else 2) * (theta[j].T @ (entry @ theta[k])) for (j, k), entry in table.items()
            ]
            gaps = [square.gap(values) for square in intercepts]
            return _sum(terms + [gap * gap * middle for gap, middle in zip(gaps, middles, strict=True)])

        def change(table: Mapping[tuple[int, int], Expr], middles: Sequence[Expr]) -> Expr:
            return scale * (form(self.any, table, middles) - form(best, table, middles))

        in_sums = self.zero(excess - change(upper, [square.pivot for square in intercepts]), [], self.sums)
        factored = self._factor(upper)
        for square in self.squares:
            self.zero(square.gap(best), [self.definitions[best[square.unknown]]], self.closed_form)
        squares = scale * self._sum_of_squares(self.any)
        at_best = scale * self._sum_of_squares(best)
        self.zero(excess - squares, [in_sums, -change(factored, list(map(_rebuilt, intercepts))), -at_best])
        return squares

    def _lengths(self, values: Values) -> list[Expr]:
        return [_root(square) @ square.gap(values) for square in self.squares]

    def _sum_of_squares(self, values: Values) -> Expr:
        return _sum([length.T @ length for length in self._lengths(values)])

    def _factor(self, upper: Mapping[tuple[int, int], Expr]) -> dict[tuple[int, int], Expr]:
        """Prove, entry by entry, that LᵀDL - [A, r] is zero. L holds the multipliers, and D the pivots."""
        squares, reduced = self.solved.squares, self.solved.reduced
        rows = [
            dict(enumerate([eye(square.pivot.rows), *square.multipliers.values(), square.offset], start=j))
            for j, square in enumerate(squares)
        ]
        scaled = {(j, k): _root(squares[j]).T @ (_root(squares[j]) @ rows[j][k]) for j, k in upper}
        known = {(j, k): _rebuilt(squares[j]) @ rows[j][k] for j, k in upper}
        for j, k in upper if reduced else ():  # a row of DL is a row of the eliminated system
            assert reduced
            pivot, entry, multiplier = squares[j].pivot, reduced[j][k][0], rows[j][k]
            undone = (pivot @ inv(pivot) - eye(pivot.rows)) @ entry
            defined = self.definitions.get(multiplier) if multiplier is not entry else None
            reasons = [] if j == k else [undone] if defined is None else [undone, pivot @ defined]
            known[j, k] = self.zero(scaled[j, k] - entry, [known[j, k], *reasons])
        found = {}
        for j, k in upper:
            product = _sum([rows[i][j].T @ scaled[i, k] for i in range(j + 1)])
            reasons = [rows[i][j].T @ known[i, k] for i in range(j + 1)]
            reasons += [self._defect(*reduced[j][k])] if reduced else []
            found[j, k] = self.zero(product - upper[j, k], reasons, self.closed_form)
        return found

    def show_unique(self, excess: Expr, squares: Expr) -> None:
        """With the excess zero, so is each gap. From the last gap up, each settles one more unknown."""
        best, stacked = self.solved.best, vstack(*self._lengths(self.any))
        total = self.zero(
            self._sum_of_squares(self.any), [(excess - (excess - squares)) / self.equations.scale]
        )
        self.zero(stacked.T @ stacked, [total])
        self.add("squares", Fact("zero", stacked), number(0))
        for k, square in reversed(list(enumerate(self.squares))):
            undo, gap = inv(_root(square)), square.gap(self.any)
            self.zero(gap, [undo @ block(stacked, k), -((undo @ _root(square) - eye(gap.rows)) @ gap)])
            later = [-(multiplier @ (u - best[u])) for u, multiplier in square.multipliers.items()]
            self.zero(square.unknown - best[square.unknown], [gap, -square.gap(best), *later])
