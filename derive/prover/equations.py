"""Shows that an expression is zero: by expanding it if possible, and otherwise by completion."""

from derive.algebra import UNIT, Expr, Fact, eye, hstack, inv, vstack, zeros
from derive.checker.polynomials import Poly
from derive.checker.terms import definition
from derive.prover import simplify
from derive.prover.completion import EFFORT_LIMIT, Completion, Remainder
from derive.prover.order import FACTORS, Order
from derive.prover.search import Search, sides_of
from derive.prover.view import View

BRIEF_EFFORT = 15_000  # for whole matrices, when their blocks may be needed after all


def show_zero(search: Search, e: Expr) -> bool:
    fact, nothing = Fact("zero", e), zeros(*e.shape)
    if search.algebra(fact, nothing, search.view(split=False)):
        return True
    for kind, term in search.premises:
        is_square = kind == "zero" and term.is_scalar and e.cols == UNIT
        if is_square and search.algebra(Fact("zero", e.T @ e), term, search.view(split=False)):
            return search.step("squares", fact, nothing)
    if _by_solving(search, e):
        return True
    stacked = any(len(node.rows) > 1 for node in search.reach([e, *(term for _, term in search.premises)]))
    if _by_completion(search, e, split=False, effort=BRIEF_EFFORT if stacked else EFFORT_LIMIT):
        return True
    view = search.simplified(e)
    if not stacked and not search.simplifications:
        return False
    return search.algebra(fact, nothing, view) or _by_completion(search, e, split=True)


def _by_solving(search: Search, e: Expr) -> bool:
    """a = G⁻¹m, where Ga = m is known."""
    if (sides := sides_of(e)) and sides[1].op == "matmul" and sides[1].args[0].op == "inv":
        a, (undo, m) = sides[0], sides[1].args
        g = undo.args[0]
        witness = undo @ (g @ a - m) - (undo @ g - eye(g.cols)) @ a
        return search.holds(Fact("zero", witness)) and search.step("algebra", Fact("zero", e), witness)
    return False


def _completion(search: Search, goal: Expr, view: View) -> Completion | None:
    stated = [term for kind, term in search.premises if kind == "zero"]
    terms = search.reach([goal, *stated], dict(view.ring.rewrites))
    helpers = simplify.plain_inverses(*(e for e in terms if e.args))
    if stated or any(e.op == "pinv" for e in terms):  # these let an independent matrix cancel
        cancelling = [*search.matrices(), *(e for e in terms if e.op in ("qr_r", "cholesky"))]
        helpers += [inv(a if a.rows == a.cols else a.T @ a) for a in cancelling]
    terms += [helper.core for helper in helpers if search.admit(helper)]
    defined = [term.core for e in terms for kind, term in definition(e)[1] if kind == "zero"]
    equations = list(dict.fromkeys(stated + defined))
    if not equations:
        return None
    # Rules carry over to the next goal, unless this one fails and leaves them half finished.
    units = search.scalars("independent")
    completion = search.completions.pop(view, None)
    if completion is None or completion.order.nonzero != Order(view, units).nonzero:
        completion = Completion(view, units)
    completion.assume(equations)
    return completion


def _by_completion(search: Search, e: Expr, split: bool, effort: int = EFFORT_LIMIT) -> bool:
    completion = _completion(search, e, search.view(split, simplified=split))
    blocks = completion and completion.reduce(e, lambda poly: not poly, effort)
    return bool(completion and blocks and _conclude(search, completion, e, blocks))


def without_factors(search: Search, e: Expr) -> Expr | None:
    """The same matrix, written with the inverse of a Gram matrix in place of its factors."""
    view = search.view(split=False)

    def is_plain(poly: Poly) -> bool:
        return not simplify.shows(FACTORS, view.expression(poly, e.shape).core)

    completion = _completion(search, e, view)
    if not completion or not (blocks := completion.reduce(e, is_plain)):
        return None
    [[left]] = blocks
    plain = view.coefficient(1, left.scale) * view.expression(left.poly, e.shape)
    return plain if _conclude(search, completion, e - plain, blocks) else None


def _conclude(search: Search, completion: Completion, e: Expr, blocks: list[list[Remainder]]) -> bool:
    def record(term: Expr, witness: Expr) -> None:
        search.algebra(Fact("zero", term), witness, completion.view)

    search.completions[completion.view] = completion
    parts = [[completion.witness(b.multiples, b.shape, record) for b in row] for row in blocks]
    witness = parts[0][0] if parts[0][0].shape == e.shape else vstack(*(hstack(*row) for row in parts))
    return search.algebra(Fact("zero", e), witness, completion.view)
