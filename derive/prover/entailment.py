"""Proves that claims follow from conditions."""

from collections.abc import Sequence
from dataclasses import dataclass

from derive.algebra import UNIT, Expr, Fact, diag, walk
from derive.algebra.exact import random_dataset
from derive.algebra.printing import latex, text
from derive.checker import Certificate, Rejected, TooLarge, replay
from derive.prover.strategy import Strategy

TRIAL_DATASETS = 8


@dataclass(frozen=True, repr=False)
class Proof:
    """The claims hold wherever the conditions and the extra conditions do."""

    certificate: Certificate
    extra_conditions: tuple[Fact, ...]
    claims: tuple[Fact, ...]
    conditions: tuple[Fact, ...]

    def __repr__(self) -> str:
        lines = [f"proved for all sizes, by a certificate of {len(self.certificate)} steps:"]
        return "\n  ".join(lines + [f"{label} {text(fact)}".strip() for label, fact in self._lines()])

    def _repr_latex_(self) -> str:
        rows = [rf"\text{{{label or 'proved:'}}} \quad & {latex(fact)}" for label, fact in self._lines()]
        return r"$$\begin{aligned} " + r" \\ ".join(rows) + r" \end{aligned}$$"

    def _lines(self) -> list[tuple[str, Fact]]:
        groups = {"": self.claims, "where": self.conditions, "extra condition:": self.extra_conditions}
        return [(label, fact) for label, facts in groups.items() for fact in facts]


@dataclass(frozen=True, repr=False)
class Undecided:
    """No proof was found. The claims may still be true."""

    reason: str

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"undecided: {self.reason}"


def entails(
    claims: Fact | Sequence[Fact],
    conditions: Sequence[Fact] = (),
    *,
    lemmas: Sequence[Fact] = (),
    assume: bool = True,
) -> Proof | Undecided:
    """Prove the lemmas in order and then the claims, for all sizes and all data that meet the conditions.

    With `assume`, what a division, inverse or root needs may become an extra condition, provided that some
    dataset with more rows than columns meets all the extra conditions together. The conditions themselves
    are taken as they come, so this suits a case that may never arise, such as a path through a program.
    """
    goals = [*lemmas, *([claims] if isinstance(claims, Fact) else claims)]
    search = Strategy(conditions, goals)
    extra: list[Fact] = []

    def assume_it(fact: Fact) -> bool:
        fact = fact._replace(term=fact.term.core)
        if not assume or not _can_hold(conditions, [*extra, fact]):
            return False
        extra.append(fact)
        search.ledger.conditions.add(fact)
        return search.given(fact)

    try:
        for condition in [fact for fact in conditions if not search.given(fact)]:
            if not (search.admit(condition.term, assume_it) and search.given(condition)):
                return Undecided(f"the condition {text(condition)} may have no value")
        for goal in goals:
            if not search.admit(goal.term, assume_it):
                return Undecided("a divisor, inverse, root or factorisation may not exist")
            if not search.establish(goal):
                return Undecided(f"no proof was found of {text(goal)}")
            search.accept(goal)
    except (TooLarge, ZeroDivisionError) as error:
        return Undecided(str(error))
    except RecursionError:
        return Undecided("the expression is nested too deeply")
    certificate, needed = tuple(search.steps), _as_written(extra, search.statement)
    try:
        replay([*conditions, *needed], goals, certificate)
    except Rejected as error:
        return Undecided(f"the checker rejected the certificate: {error}")
    return Proof(certificate, needed, tuple(goals[len(lemmas) :]), tuple(conditions))


def _can_hold(conditions: Sequence[Fact], extra: list[Fact]) -> bool:
    """Random data never meets an equation, so conditions that include one are left out of the trial."""
    facts = extra if any(fact.kind == "zero" for fact in conditions) else [*conditions, *extra]
    terms = [fact.term for fact in facts]
    rows = 4 + 2 * max(len(e.cols) for e in walk(*terms))
    datasets = (random_dataset(terms, seed, rows) for seed in range(TRIAL_DATASETS))
    return any(all(map(dataset.holds, facts)) for dataset in datasets)


def _as_written(facts: list[Fact], terms: list[Expr]) -> tuple[Fact, ...]:
    """Restore the statement's own spelling of each term."""
    spelling = {e.core: e for e in walk(*terms)}
    spelling |= {diag(e).core: diag(e) for e in spelling.values() if e.cols == UNIT}
    return tuple(Fact(kind, spelling.get(term, term)) for kind, term in facts)
