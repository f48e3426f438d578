"""Shows that a scalar is not zero, or not negative, one irreducible factor at a time."""

from fractions import Fraction

from derive.algebra import (
    UNIT,
    Expr,
    Fact,
    block,
    eye,
    hstack,
    independent,
    mean,
    nonnegative,
    ones,
    size,
    total,
    walk,
)
from derive.prover.determinants import adjugate, is_small
from derive.prover.search import Search
from derive.prover.view import View, product


def show_nonzero(search: Search, e: Expr) -> bool:
    view = search.simplified(e)
    constant, powers = view.factors(e)
    return (
        constant != 0
        and all(_factor_is_nonzero(search, view, factor) for factor in powers)
        and search.algebra(independent(e), product(constant, powers), view)
    )


def _factor_is_nonzero(search: Search, view: View, factor: Expr) -> bool:
    if factor.op == "sqrt":
        return search.establish(independent(factor.args[0])) and search.holds(independent(factor))
    if search.holds(independent(factor)) or _divides_nonzero(search, view, factor):
        return True
    learn_bounds(search)
    return _divides_nonzero(search, view, factor) or _exceeds_bound(search, view, "independent", factor)


def _divides_nonzero(search: Search, view: View, factor: Expr) -> bool:
    for known in search.scalars("independent"):
        constant, powers = view.factors(known)
        if powers.get(factor, 0) > 0:
            rest = product(constant, powers | {factor: powers[factor] - 1})
            if search.algebra(independent(rest @ factor), known, view):
                return search.step("factor", independent(factor), rest)
    return False


def _exceeds_bound(search: Search, view: View, kind: str, e: Expr) -> bool:
    """Write `e` as something known to be nonnegative plus terms that plainly are."""
    for bound in search.scalars("nonnegative"):
        excess = view.grid(e - bound)[0][0]
        if all(c > 0 for c in excess.values()):
            witness = bound + view.expression(excess)
            if search.algebra(Fact(kind, e), witness, view):
                return True
    return False


def show_nonnegative(search: Search, e: Expr) -> bool:
    view = search.simplified(e)
    constant, powers = view.factors(e)
    witness = _signed_product(search, view, constant, powers)
    return witness is not None and search.algebra(nonnegative(e), witness, view)


def _signed_product(search: Search, view: View, constant: Fraction, powers: dict[Expr, int]) -> Expr | None:
    """The product, with each odd power turned so that its base is nonnegative."""
    turned = {}
    for factor, power in powers.items():
        base = magnitude(search, view, factor) if power % 2 else factor
        if base is None:
            return None
        turned[base] = power
    return product(abs(constant), turned)


def magnitude(search: Search, view: View, factor: Expr) -> Expr | None:
    """Whichever of an irreducible factor and its negative can be shown to be nonnegative."""
    choices = factor, -factor
    if known := [choice for choice in choices if search.holds(nonnegative(choice))]:
        return known[0]
    with search.attempt(("sign", factor)) as fresh:
        if not fresh:
            return None
        learn_bounds(search)
        for known_nonnegative in search.scalars("nonnegative"):
            constant, powers = view.factors(known_nonnegative)
            if powers.get(factor) == 1:
                rest = _signed_product(search, view, constant, powers | {factor: 0})
                for choice in choices:
                    if rest is not None and search.algebra(
                        nonnegative(choice), known_nonnegative / rest, view
                    ):
                        return choice
        return next(
            (choice for choice in choices if _exceeds_bound(search, view, "nonnegative", choice)), None
        )


def learn_bounds(search: Search) -> None:
    """Record the sums of squares, row counts and Gram determinants that signs usually come from."""
    with search.attempt("bounds") as fresh:
        if not fresh:
            return
        for e in walk(*(term.core for term in search.statement)):
            if e.op == "symbol" and e.cols == UNIT != e.rows and search.first_time(e):
                for squares in (total(e**2), total((e - mean(e)) ** 2)):
                    search.step("algebra", nonnegative(squares), squares)
                search.establish(independent(hstack(ones(e.rows), e)))
            elif e.op == "ones":
                _learn_rank(search, e)
            elif (
                e.is_scalar
                and e.op == "matmul"
                and e in search.ledger.admitted
                and search.holds(nonnegative(e))
            ):
                search.step("algebra", nonnegative(e), e)
        for kind, e in list(search.ledger.known):
            if kind == "independent" and e.rows != e.cols and not is_small(e.rows):
                _learn_rank(search, e)


def _learn_rank(search: Search, a: Expr) -> None:
    if not search.first_time(("rank", a)):
        return
    search.step("rank", nonnegative(size(a.rows) - size(a.cols)), a)
    if not is_small(a.cols) or a.op == "ones":
        return
    # With t the last column of the adjugate of a leading block of AᵀA, ‖At‖² is a product of two minors.
    for j in range(len(a.cols)):
        leading = block(eye(a.cols), cols=slice(j + 1))
        t = leading @ block(adjugate((a @ leading).T @ (a @ leading)), cols=j)
        last = block(eye(a.cols), j)
        if search.establish(independent(last @ t)) and search.step("factor", independent(t), last):
            squares = (a @ t).T @ (a @ t)
            search.step("algebra", independent(squares), squares)
            search.step("algebra", nonnegative(squares), squares)
