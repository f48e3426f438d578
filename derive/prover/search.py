"""The search for a certificate. Every step is put to the checker as it is found, so none can be wrong."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager

from derive.algebra import Expr, Fact, number, substitute, walk
from derive.checker import Rejected, Step, TooLarge
from derive.checker.rules import Ledger, Rewrites
from derive.checker.terms import definition
from derive.prover import equations, ranks, signs, simplify
from derive.prover.completion import Completion
from derive.prover.view import View

ATTEMPT_LIMIT = 2000


class Search:
    def __init__(self, conditions: Sequence[Fact], goals: Sequence[Fact]) -> None:
        self.statement = [fact.term for fact in (*conditions, *goals)]
        self.ledger = Ledger(conditions)
        self.steps: list[Step] = []
        self.premises: list[Fact] = []  # the conditions and lemmas so far
        self._substitutions: dict[Expr, Expr] = {}
        self.simplifications: dict[Expr, Expr] = {}
        self._views: dict[tuple[bool, Rewrites], View] = {}
        self.completions: dict[View, Completion] = {}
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
        rewrites = tuple((self._substitutions | (self.simplifications if simplified else {})).items())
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
            simpler = equations.without_factors(self, e) if is_solution else simplify.replacement(self, e)
            if simpler is not None:
                self.simplifications[e] = simpler.core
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
        if fact.kind == "zero" and (sides := equations.sides_of(term.core)):
            name, value = sides
            if name.op == "symbol" and name not in self._substitutions and name not in self.reach([value]):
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
                return equations.show_zero(self, e)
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
            if known == "zero" and (sides := equations.sides_of(difference)) and sides[0] is e:
                other = sides[1]
                if self.establish(Fact(kind, other)) and self.algebra(fact, other + difference, view):
                    return True
        return False

    def reach(self, terms: Sequence[Expr], rewrites: dict[Expr, Expr] | None = None) -> list[Expr]:
        """The subexpressions of `terms`, with each rewritten one standing for its replacement."""
        rewrites = self._substitutions if rewrites is None else rewrites
        found: dict[Expr, None] = {}
        pending = [term.core for term in terms]
        while pending:
            if (e := pending.pop()) not in found:
                found[e] = None
                pending += [rewrites[e]] if e in rewrites else e.args
        return [e for e in found if e not in rewrites]

    def given(self, fact: Fact) -> bool:
        if accepted := self.step("given", fact, number(0)):
            self.accept(fact)
        return accepted
