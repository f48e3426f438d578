"""Proves replacements that turn roots, small inverses and matrix factors into plain algebra."""

from fractions import Fraction

import flint

from derive.algebra import Expr, equal, eye, independent, inv, nonnegative, number, sqrt, triu, walk
from derive.prover.determinants import adjugate, determinant, is_small
from derive.prover.order import FACTORS, has_factors
from derive.prover.search import Search
from derive.prover.signs import magnitude
from derive.prover.view import product


def replacement(search: Search, e: Expr) -> Expr | None:
    """Something simpler that the checker now knows to equal `e`."""
    if e.op == "sqrt" and e.is_scalar:
        return _split_root(search, e)
    if e.op == "inv" and not e.is_scalar and is_small(e.rows) and not has_factors(e):
        return _write_out_inverse(search, e)
    if e.op == "pinv" and search.establish(independent(e.args[0])):
        return _full_rank_pseudo_inverse(search, e)
    return None


def hides_arguments(e: Expr) -> bool:
    """Whether completion on whole matrices sees `e` as a single unknown."""
    return e.op in ("block", "vstack") or (e.op in ("sqrt", "reciprocal") and e.is_scalar)


def shows(ops: tuple[str, ...], e: Expr) -> bool:
    return any(part.op in ops for part in walk(e, skip=hides_arguments))


def is_factored_solution(e: Expr) -> bool:
    return shows(FACTORS, e) and shows(("inv", "reciprocal"), e)


def _split_root(search: Search, root: Expr) -> Expr | None:
    """√(c·f·g²) is √c·√f·|g|, so that roots with a common factor can cancel."""
    view = search.view(split=True, simplified=True)
    constant, powers = view.factors(root.args[0])
    whole = abs(constant.numerator) * constant.denominator
    if not 0 < whole < 2**128:
        return None
    powers = powers | {number(int(prime)).core: int(k) for prime, k in flint.fmpz(whole).factor()}
    parts = {}
    for factor, power in powers.items():
        base = magnitude(search, view, factor)
        if base is None and power % 2:
            return None
        parts[sqrt(factor**2 if base is None else base)] = power // 2 if base is None else power
    for part in parts:
        search.first_time(("simplified", part.core))
    split = product(Fraction(1, constant.denominator), parts)
    if root in walk(split.core):
        return None
    again = (root - split) + split
    proved = (
        search.algebra(nonnegative(again), root, view)
        and search.algebra(equal(again * again, split * split), number(0), view)
        and search.step("roots", equal(root, split), split)
    )
    return split if proved else None


def _write_out_inverse(search: Search, e: Expr) -> Expr | None:
    a = e.args[0]
    if not search.establish(independent(determinant(a))):
        return None
    written = adjugate(a) / determinant(a)
    witness = -((e @ a - eye(a.cols)) @ written)
    return written if search.algebra(equal(e, written), witness, search.view(split=True)) else None


def _full_rank_pseudo_inverse(search: Search, e: Expr) -> Expr | None:
    a = e.args[0]
    undo = inv(a.T @ a)
    normal_equations = (a @ e @ a - a).T - a.T @ ((a @ e).T - a @ e)
    witness = undo @ normal_equations - (undo @ (a.T @ a) - eye(a.cols)) @ e
    return undo @ a.T if search.step("algebra", equal(e, undo @ a.T), witness) else None


def plain_inverses(*terms: Expr) -> list[Expr]:
    """The inverses in which the factorisations in `terms` can be expressed."""
    factored = [(e.op, e.args[0]) for e in walk(*terms) if e.op in FACTORS]
    return list(dict.fromkeys(inv(a if op == "cholesky" else a.T @ a) for op, a in factored))


def is_triangular(search: Search, e: Expr) -> bool:
    """Prove triu(M) = M, where M is an upper triangular factor in any spelling."""
    factors = [m if m.op == "qr_r" else m.T for m in walk(e) if m.op in ("qr_r", "cholesky")]
    return any(search.step("algebra", equal(e, e.args[0]), triu(upper) - upper) for upper in factors)
