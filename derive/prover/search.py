"""The search for a certificate. Every step is put to the checker as it is found, so none can be wrong."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager

from derive.algebra import UNIT, Expr, Fact, eye, hstack, inv, number, substitute, vstack, walk, zeros
from derive.checker import Rejected, Step, TooLarge
from derive.checker.polynomials import Poly
from derive.checker.rules import Ledger, Rewrites
from derive.checker.terms import definition
from derive.prover import ranks, signs, simplify
from derive.prover.completion import EFFORT_LIMIT, Completion, Remainder
from derive.prover.order import FACTORS, Order
from derive.prover.view import View

ATTEMPT_LIMIT = 2000
BRIEF_EFFORT = 15_000  # for whole matrices, when their blocks may be needed after all


class Search:
    def __init__(self, conditions: Sequence[Fact], goals: Sequence[Fact]) -> None:
        self.statement = [fact.term for fact in (*conditions, *goals)]
        self.ledger = Ledger(conditions)
        self.steps: list[Step] = []
        self.premises: list[Fact] = []  # the conditions and lemmas so far
        self._substitutions: dict[Expr, Expr] = {}
        self._simplifications: dict[Expr, Expr] = {}
        self._views: dict[tuple[bool, Rewrites], View] = {}
        self._completions: dict[View, Completion] = {}
        self._seen: set[Hashable] = set()
        self._pending: set[Hashable] = set()
        self._attempts = 0

    def holds(self, fact: Fact) -> bool:
        return self.ledger.holds(*fact)

    def scalars(self, kind: str) -> list[Expr]:
        kinds = (kind, "definite")
        return [
            e for known, e in self.ledger.known if known in kinds and e.is_scalar and e.op != "reciprocal"
        ]

    def matrices(self) -> list[Expr]:
        return [e for kind, e in self.premises if kind == "independent" and not e.is_scalar]

    def first_time(self, key: Hashable) -> bool:
        fresh = key not in self._seen
        self._seen.add(key)
        return fresh

    @contextmanager
    def attempt(self, key: Hashable) -> Iterator[bool]:
        """Yields False if the same thing is being attempted further up, which would be circular."""
        self._attempts += 1
        if self._attempts > ATTEMPT_LIMIT + 20 * len(self.statement):
            raise TooLarge("the search ran out of steps")
        if key in self._pending:
            yield False
            return
        self._pending.add(key)
        try:
            yield True
        finally:
            self._pending.remove(key)

    def view(self, split: bool, simplified: bool = False) -> View:
        rewrites = tuple((self._substitutions | (self._simplifications if simplified else {})).items())
        if (split, rewrites) not in self._views:
            self._views[split, rewrites] = View(split, rewrites)
        return self._views[split, rewrites]

    def simplified(self, term: Expr) -> View:
        """The view in blocks, after proving what replacements there are for the parts of `term`."""
        parts = list(walk(term.core))
        outermost = {term.core, *(arg for e in parts if simplify.hides_arguments(e) for arg in e.args)}
        for e in parts:
            if not self.first_time(("simplified", e)):
                continue
            if e in self._substitutions:
                self.simplified(self._substitutions[e])
                continue
            is_solution = e in outermost and simplify.is_factored_solution(e)
            simpler = self.without_factors(e) if is_solution else simplify.replacement(self, e)
            if simpler is not None:
                self._simplifications[e] = simpler.core
                self.simplified(simpler)
        return self.view(split=True, simplified=True)

    def step(self, rule: str, claim: Fact, witness: Expr, rewrites: Rewrites = ()) -> bool:
        if Fact(claim.kind, claim.term.core) in self.ledger.known:
            return True
        if not (self.admit(claim.term) and self.admit(witness)):
            return False
        try:
            self.ledger.apply(step := Step(rule, claim, witness, rewrites))
        except Rejected:
            return False
        self.steps.append(step)
        return True

    def algebra(self, claim: Fact, witness: Expr, view: View) -> bool:
        return self.step("algebra", claim, witness, view.rewrites)

    def admit(self, term: Expr, otherwise: Callable[[Fact], bool] = lambda fact: False) -> bool:
        """Show that every operation in `term` has a value. `otherwise` may supply what cannot be shown."""
        for e in walk(term.core, skip=self.ledger.admitted.__contains__):
            if not all(self.establish(fact) or otherwise(fact) for fact in definition(e)[0]):
                return False
            self.ledger.admit(e)
        for e in walk(term.core, skip=lambda e: not self.first_time(("admitted", e))):
            if e.op == "triu" and simplify.is_triangular(self, e):
                self._substitutions[e] = e.args[0]
        return True

    def accept(self, fact: Fact) -> None:
        """Make an established fact available to the rest of the search."""
        term = fact.term
        if fact.kind == "zero" and (sides := _sides(term.core)):
            name, value = sides
            if name.op == "symbol" and name not in self._substitutions and name not in self._reach([value]):
                self._substitutions[name] = value
                return
        self.premises.append(Fact(fact.kind, term.core))

    def establish(self, fact: Fact) -> bool:
        if not self.admit(fact.term):
            return False
        if self.holds(fact):
            return True
        kind, e = fact = Fact(fact.kind, fact.term.core)
        with self.attempt(fact) as fresh:
            if not fresh:
                return False
            if kind == "zero":
                return self._show_zero(e)
            if self._by_equation(fact) or (kind == "independent" and ranks.from_parts(self, e)):
                return True
            if not e.is_scalar:
                if kind == "independent":
                    return ranks.show_independent(self, e)
                return kind == "definite" and ranks.show_gram(self, fact)
            if kind == "definite":
                return self.establish(Fact("independent", e)) and self.establish(Fact("nonnegative", e))
            return signs.show_nonzero(self, e) if kind == "independent" else signs.show_nonnegative(self, e)

    def _by_equation(self, fact: Fact) -> bool:
        """Carry the property over from something that is known to be equal."""
        kind, e = fact
        view = self.view(split=False)
        if (replaced := substitute(e, self._substitutions)) is not e and self.holds(Fact(kind, replaced)):
            return self.algebra(fact, replaced, view)
        for known, difference in self.premises:
            if known == "zero" and (sides := _sides(difference)) and sides[0] is e:
                other = sides[1]
                if self.establish(Fact(kind, other)) and self.algebra(fact, other + difference, view):
                    return True
        return False

    def _show_zero(self, e: Expr) -> bool:
        fact, nothing = Fact("zero", e), zeros(*e.shape)
        if self.algebra(fact, nothing, self.view(split=False)):
            return True
        for kind, term in self.premises:
            is_square = kind == "zero" and term.is_scalar and e.cols == UNIT
            if is_square and self.algebra(Fact("zero", e.T @ e), term, self.view(split=False)):
                return self.step("squares", fact, nothing)
        if self._by_solving(e):
            return True
        stacked = any(len(node.rows) > 1 for node in self._reach([e, *(term for _, term in self.premises)]))
        if self.by_completion(e, split=False, effort=BRIEF_EFFORT if stacked else EFFORT_LIMIT):
            return True
        view = self.simplified(e)
        if not stacked and not self._simplifications:
            return False
        return self.algebra(fact, nothing, view) or self.by_completion(e, split=True)

    def _by_solving(self, e: Expr) -> bool:
        """a = G⁻¹m, where Ga = m is known."""
        if (sides := _sides(e)) and sides[1].op == "matmul" and sides[1].args[0].op == "inv":
            a, (undo, m) = sides[0], sides[1].args
            g = undo.args[0]
            witness = undo @ (g @ a - m) - (undo @ g - eye(g.cols)) @ a
            return self.holds(Fact("zero", witness)) and self.step("algebra", Fact("zero", e), witness)
        return False

    def _reach(self, terms: Sequence[Expr], rewrites: dict[Expr, Expr] | None = None) -> list[Expr]:
        """The subexpressions of `terms`, with each rewritten one standing for its replacement."""
        rewrites = self._substitutions if rewrites is None else rewrites
        found: dict[Expr, None] = {}
        pending = [term.core for term in terms]
        while pending:
            if (e := pending.pop()) not in found:
                found[e] = None
                pending += [rewrites[e]] if e in rewrites else e.args
        return [e for e in found if e not in rewrites]

    def _completion(self, goal: Expr, view: View) -> Completion | None:
        stated = [term for kind, term in self.premises if kind == "zero"]
        terms = self._reach([goal, *stated], dict(view.ring.rewrites))
        helpers = simplify.plain_inverses(*(e for e in terms if e.args))
        if stated or any(e.op == "pinv" for e in terms):  # these let an independent matrix cancel
            cancelling = [*self.matrices(), *(e for e in terms if e.op in ("qr_r", "cholesky"))]
            helpers += [inv(a if a.rows == a.cols else a.T @ a) for a in cancelling]
        terms += [helper.core for helper in helpers if self.admit(helper)]
        defined = [term.core for e in terms for kind, term in definition(e)[1] if kind == "zero"]
        equations = list(dict.fromkeys(stated + defined))
        if not equations:
            return None
        # Rules carry over to the next goal, unless this one fails and leaves them half finished.
        units = self.scalars("independent")
        completion = self._completions.pop(view, None)
        if completion is None or completion.order.nonzero != Order(view, units).nonzero:
            completion = Completion(view, units)
        completion.assume(equations)
        return completion

    def by_completion(self, e: Expr, split: bool, effort: int = EFFORT_LIMIT) -> bool:
        completion = self._completion(e, self.view(split, simplified=split))
        blocks = completion and completion.reduce(e, lambda poly: not poly, effort)
        return bool(completion and blocks and self._conclude(completion, e, blocks))

    def without_factors(self, e: Expr) -> Expr | None:
        """The same matrix, written with the inverse of a Gram matrix in place of its factors."""
        view = self.view(split=False)

        def is_plain(poly: Poly) -> bool:
            return not simplify.shows(FACTORS, view.expression(poly, e.shape).core)

        completion = self._completion(e, view)
        if not completion or not (blocks := completion.reduce(e, is_plain)):
            return None
        [[left]] = blocks
        plain = view.coefficient(1, left.scale) * view.expression(left.poly, e.shape)
        return plain if self._conclude(completion, e - plain, blocks) else None

    def _conclude(self, completion: Completion, e: Expr, blocks: list[list[Remainder]]) -> bool:
        def record(term: Expr, witness: Expr) -> None:
            self.algebra(Fact("zero", term), witness, completion.view)

        self._completions[completion.view] = completion
        parts = [[completion.witness(b.multiples, b.shape, record) for b in row] for row in blocks]
        witness = parts[0][0] if parts[0][0].shape == e.shape else vstack(*(hstack(*row) for row in parts))
        return self.algebra(Fact("zero", e), witness, completion.view)

    def given(self, fact: Fact) -> bool:
        if accepted := self.step("given", fact, number(0)):
            self.accept(fact)
        return accepted


def _sides(e: Expr) -> tuple[Expr, Expr] | None:
    """a and b, if `e` is the core of a - b."""
    if e.op == "plus" and e.args[-1].op == "scale":
        a, b = e.args[0], e.args[-1].args[1]
        return (a, b) if (a - b).core is e else None
    return None
