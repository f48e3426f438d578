"""From the text of a claim and its conditions to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import flint

from derive import algebra
from derive.algebra import Expr, Fact, is_applied
from derive.algebra.balls import BITS, Balls
from derive.algebra.printing import text
from derive.language.domain import depends_on_data, domain
from derive.prover import Proof, Undecided, entails
from derive.prover.consistency import CONTRADICTION, datasets, why_not_met
from derive.statements.hints import from_roots, hints
from derive.statements.refuting import counterexample
from derive.statements.relations import Names, read_relations

MAX_CONDITIONS = 10


@dataclass(frozen=True, repr=False)
class Answer:
    """True only if proved. In a counterexample, numbers are exact text such as "7/5", unless marked ≈."""

    verdict: Literal["proved", "refuted", "undecided"]
    claim: str
    conditions: list[str]
    extra_conditions: list[str] = field(default_factory=list)
    counterexample: dict[str, Any] | None = None
    reason: str | None = None
    certificate_steps: int | None = None

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    def __repr__(self) -> str:
        details = [f"where {condition}" for condition in self.conditions]
        details += [f"extra condition: {condition}" for condition in self.extra_conditions]
        details += [
            f"{name} = {value}".replace("'", "") for name, value in (self.counterexample or {}).items()
        ]
        scope = ", for all sizes" if self else ""
        return "\n  ".join([f"{self.verdict}: {self.claim}{scope}", *details, *filter(None, [self.reason])])


def decide(
    claim: str, given: Sequence[str] = (), constants: Names = (), matrices: Names = (), definite: Names = ()
) -> Answer:
    """Raises ValueError if the text cannot be read, or the conditions contradict each other."""
    if len(given) > MAX_CONDITIONS:
        raise ValueError(f"there are more than {MAX_CONDITIONS} conditions")
    (claims, *assumed), declared = read_relations([claim, *given], constants, matrices, definite)
    conditions = [*declared, *(fact for chain in assumed for relation in chain for fact in relation.facts)]
    stated: dict[str, Any] = {"claim": claim, "conditions": [*map(text, declared), *given]}
    if reason := why_not_met(conditions):
        if reason == CONTRADICTION:
            raise ValueError(reason)
        return Answer("undecided", **stated, reason=reason)
    if example := counterexample(claims, conditions):
        return Answer("refuted", **stated, counterexample=example)
    facts = [fact for relation in claims for fact in relation.facts]
    terms = [fact.term for fact in facts]
    result = _proof(facts, conditions)
    if isinstance(result, Undecided):
        return Answer("undecided", **stated, reason=f"no counterexample was found, and {result.reason}")
    extra = [*domain(*filter(is_applied, algebra.symbols(*terms))), *result.extra_conditions]
    extra = [fact for fact in dict.fromkeys(extra) if depends_on_data(fact)]
    if not _has_a_value(terms, conditions, extra):
        reason = "no data was found that meets the conditions, and on which the claim has a value"
        return Answer("undecided", **stated, reason=reason)
    return Answer(
        "proved", **stated, extra_conditions=list(map(text, extra)), certificate_steps=len(result.certificate)
    )


def _proof(claims: list[Fact], conditions: list[Fact]) -> Proof | Undecided:
    """Only what the claims need in order to have a value is assumed, and nothing that a hint needs."""
    terms = [fact.term for fact in claims]
    has_value = entails([algebra.equal(e, e) for e in terms], conditions, lemmas=list(from_roots(terms)))
    if not isinstance(has_value, Proof):
        return has_value
    known = [*conditions, *has_value.extra_conditions]
    attempts = (entails(claims, known, lemmas=lemmas, assume=False) for lemmas in hints(claims, conditions))
    first = next(attempts)
    result = first or next(filter(None, attempts), first)
    return (
        replace(result, extra_conditions=has_value.extra_conditions) if isinstance(result, Proof) else result
    )


def _has_a_value(terms: list[Expr], conditions: list[Fact], extra: list[Fact]) -> bool:
    """Whether some data meets the extra conditions too. Otherwise the claim is true of nothing."""
    if not any(map(is_applied, algebra.symbols(*terms))):
        return not extra or why_not_met([*conditions, *extra]) is None
    sized = [e for e in algebra.every_part(*terms) if e.op == "size"]
    for evaluator in datasets(conditions, [*algebra.variables(*terms), *sized]):
        with flint.ctx.workprec(BITS):
            balls = Balls.beside(evaluator, terms)
            if all(balls.holds(fact).all() for fact in domain(*terms)):
                return True
    return False
