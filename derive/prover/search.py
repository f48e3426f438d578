"""The state of a search. Every step is put to the checker as it is found, so none can be wrong."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager

from derive.algebra import Expr, Fact, number
from derive.checker import Rejected, Step, TooLarge
from derive.checker.rules import Ledger, Rewrites
from derive.prover.completion import Completion
from derive.prover.view import View

ATTEMPT_LIMIT = 2000


class Search(ABC):
    """What a tactic works on. It hands its subgoals to the abstract methods, which `Strategy` supplies."""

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

    @abstractmethod
    def establish(self, fact: Fact) -> bool:
        """Try to bring the checker to know the fact."""

    @abstractmethod
    def admit(self, term: Expr, otherwise: Callable[[Fact], bool] = lambda fact: False) -> bool:
        """Show that every operation in `term` has a value. `otherwise` may supply what cannot be shown."""

    @abstractmethod
    def simplified(self, term: Expr) -> View:
        """The view in blocks, after proving what replacements there are for the parts of `term`."""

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

    def accept(self, fact: Fact) -> None:
        """Make an established fact available to the rest of the search."""
        term = fact.term
        if fact.kind == "zero" and (sides := sides_of(term.core)):
            name, value = sides
            if name.op == "symbol" and name not in self._substitutions and name not in self.reach([value]):
                self._substitutions[name] = value
                return
        self.premises.append(Fact(fact.kind, term.core))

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


def sides_of(e: Expr) -> tuple[Expr, Expr] | None:
    """a and b, if `e` is the core of a - b."""
    if e.op == "plus" and e.args[-1].op == "scale":
        a, b = e.args[0], e.args[-1].args[1]
        return (a, b) if (a - b).core is e else None
    return None
