"""Lemmas that lead the search to common inequalities. The checker proves each, so a bad hint only fails."""

from collections.abc import Iterator
from itertools import combinations, islice

import sympy

from derive.algebra import (
    UNIT,
    Expr,
    Fact,
    cholesky,
    equal,
    is_applied,
    mean,
    nonnegative,
    nonzero,
    number,
    ones,
    size,
    sqrt,
    symbols,
    symmetry,
    total,
    walk,
)
from derive.algebra.symbolic import from_sympy
from derive.language.sympy_values import FUNCTIONS, to_sympy
from derive.theorems.correlation import cauchy_schwarz

MOST_PAIRS = 3  # of columns
MOST_PARTS = 60  # of an inequality whose square is to be completed
MOST_VARIABLES = 8


def hints(claims: list[Fact], conditions: list[Fact]) -> Iterator[list[Fact]]:
    """Each list is one attempt, starting with no lemma."""
    yield []
    parts = list(walk(*(fact.term for fact in claims)))
    common = [*_from_conditions(conditions, parts), *_from_products(parts)]
    gaps = [term for kind, term in claims if kind == "nonnegative"]
    bounds = [term for kind, term in conditions if kind == "nonnegative"]
    if first := common + [lemma for gap in gaps for lemma in _by_squares(gap, bounds)]:
        yield first
    columns = [e for e in symbols(*gaps) if e.cols == UNIT != e.rows and e not in bounds]
    pairs = (pair for pair in combinations(columns, 2) if pair[0].rows == pair[1].rows)
    for u, v in islice(pairs, MOST_PAIRS):
        weighted = [(sqrt(w) * u, sqrt(w) * v) for w in bounds if w.op == "symbol" and w.shape == u.shape]
        for a, b in ((u - mean(u), v - mean(v)), (u, v), *weighted[:1]):
            yield common + [step.fact for step in cauchy_schwarz(a, b)]
            if any(e.op == "sqrt" for e in parts):  # a correlation is the cosine between two unit vectors
                a, b = (e / sqrt(total(e**2)) for e in (a, b))
                yield [*common, nonnegative(total((a - b) ** 2)), nonnegative(total((a + b) ** 2))]


def _from_conditions(conditions: list[Fact], parts: list[Expr]) -> Iterator[Fact]:
    for kind, term in conditions:
        squares = term.args[0] if term.op == "named" else term
        if (
            kind == "zero"
            and squares.op == "sum"
            and squares.args[0].op == "pow"
            and squares.args[0].data == 2
        ):
            yield equal(squares.args[0].args[0], 0)
        if kind == "definite" and not term.is_scalar:
            yield from symmetry(term)
            for form in (e for e in parts if e.op == "matmul" and e.is_scalar):
                if form.core is (form.args[1].T @ term @ form.args[1]).core:
                    length = cholesky(term).T @ form.args[1]
                    yield from (equal(form, length.T @ length), nonnegative(form))


def from_roots(terms: list[Expr]) -> Iterator[Fact]:
    """To divide by a root is to assume that what is under it is not zero."""
    for divisor in (e.args[1] for e in walk(*terms) if e.op == "div"):
        for root in divisor.args if divisor.op == "mul" else [divisor]:
            if root.op == "sqrt" and root.is_scalar:
                yield nonzero(1 / root.args[0])


def _from_products(parts: list[Expr]) -> Iterator[Fact]:
    """bᵀXᵀXb is the squared length of Xb."""
    for form in (e for e in parts if e.op == "matmul" and e.is_scalar):
        match form.args:
            case Expr(op="matmul", args=(Expr(op="matmul", args=left), matrix)), vector if left == (
                vector.T,
                matrix.T,
            ):
                yield from (equal(form, (matrix @ vector).T @ (matrix @ vector)), nonnegative(form))


def _by_squares(gap: Expr, bounds: list[Expr]) -> list[Fact]:
    """Write the gap as a sum of squares, perhaps on top of one of the bounds that are given."""
    alike = [bound for bound in bounds if bound.shape == gap.shape]
    for bound in (None, *alike, *(a + b for a, b in islice(combinations(alike, 2), MOST_PAIRS))):
        if (squares := _squares(gap if bound is None else gap - bound)) is not None:
            squares = squares if squares.shape == gap.shape else squares * ones(gap.rows)
            whole = squares if bound is None else bound + squares
            return [equal(gap, whole), nonnegative(gap)]
    return []


def _squares(gap: Expr) -> Expr | None:
    """For a quadratic with rational coefficients, or the sum of one over the rows, complete the squares."""
    parts = list(walk(gap))
    is_plain = all(UNIT in e.shape and not is_applied(e) and (e.op != "pow" or e.data == 2) for e in parts)
    known = {sympy.Symbol(e.data[0]): e for e in symbols(gap)}
    if not is_plain or len(parts) > MOST_PARTS or not 0 < len(known) <= MOST_VARIABLES:
        return None
    rest = to_sympy(gap, as_matrices=False)
    rows = next((e.args[0].rows for e in parts if e.op in ("sum", "mean")), None)
    if rows:
        rest = rest.replace(FUNCTIONS["mean"], lambda inner: FUNCTIONS["sum"](inner) / sympy.Symbol(rows[0]))
        rest = sympy.factor_terms(rest.replace(FUNCTIONS["sum"], lambda inner: inner * sympy.Symbol(rows[0])))
        has_count = rest.has(sympy.Symbol(rows[0]))
        rest = rest.subs(sympy.Symbol(rows[0]), 1)
    if rest.free_symbols - known.keys() or not rest.is_polynomial(*known):
        return None
    terms = []
    for variable in known:
        curvature = sympy.expand(rest.diff(variable, 2) / 2)
        if curvature.is_Rational and curvature > 0:
            base = sympy.expand(rest.diff(variable) / (2 * curvature))
            terms.append(from_sympy(curvature, known) * from_sympy(base, known) ** 2)
            rest = sympy.expand(rest - curvature * base**2)
    if not (rest.is_Rational and rest >= 0):
        return None
    squares = sum(terms, from_sympy(rest, known))
    if not rows:
        return squares
    return total(squares * ones(rows)) / (number(1) if has_count else size(rows))
