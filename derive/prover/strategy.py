"""Chooses the tactic for each goal."""

from collections.abc import Callable

from derive.algebra import Expr, Fact, substitute, walk
from derive.checker.terms import definition
from derive.prover import equations, ranks, signs, simplify
from derive.prover.search import Search, sides_of
from derive.prover.view import View


class Strategy(Search):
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
            if known == "zero" and (sides := sides_of(difference)) and sides[0] is e:
                other = sides[1]
                if self.establish(Fact(kind, other)) and self.algebra(fact, other + difference, view):
                    return True
        return False

    def admit(self, term: Expr, otherwise: Callable[[Fact], bool] = lambda fact: False) -> bool:
        for e in walk(term.core, skip=self.ledger.admitted.__contains__):
            if not all(self.establish(fact) or otherwise(fact) for fact in definition(e)[0]):
                return False
            self.ledger.admit(e)
        for e in walk(term.core, skip=lambda e: not self.first_time(("admitted", e))):
            if e.op == "triu" and simplify.is_triangular(self, e):
                self._substitutions[e] = e.args[0]
        return True

    def simplified(self, term: Expr) -> View:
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
