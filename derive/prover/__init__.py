"""Finds certificates. Nothing here is trusted: the checker replays each `Proof` before it is returned.

`entails` proves that claims follow from conditions. `prove` also insists that some data meets the conditions,
since anything follows from conditions that contradict each other.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from derive.algebra import Fact
from derive.algebra.exact import Dataset, Evaluator
from derive.prover.consistency import why_not_met
from derive.prover.entailment import Proof, Undecided, entails

__all__ = ["Proof", "Undecided", "entails", "prove"]


def prove(
    claims: Fact | Sequence[Fact],
    conditions: Sequence[Fact] = (),
    *,
    lemmas: Sequence[Fact] = (),
    assume: bool = True,
    example: Dataset | None = None,
) -> Proof | Undecided:
    """Prove the lemmas in order and then the claims, for all sizes and all data that meet the conditions.

    With `assume`, what a division, inverse or root needs may become an extra condition. Some data must meet
    all the conditions together. It is searched for, unless `example` gives a value for each of their symbols.
    """
    claims, conditions, lemmas = map(_facts, (claims, conditions, lemmas))
    result = entails(claims, conditions, lemmas=lemmas, assume=assume)
    needed = [*conditions, *(result.extra_conditions if isinstance(result, Proof) else ())]
    if example is None:
        return Undecided(reason) if (reason := why_not_met(needed)) else result
    evaluator = Evaluator(example)
    failed = next((fact for fact in needed if not evaluator.holds(fact)), None)
    return result if failed is None else Undecided(f"the example does not meet the condition {failed}")


def _facts(given: object) -> list[Fact]:
    items: list[Any] = (
        list(given) if isinstance(given, Iterable) and not isinstance(given, Fact | str) else [given]
    )
    for item in items:
        if isinstance(item, bool):
            raise TypeError(
                "a == b only asks whether two expressions are written alike. State an equation as equal(a, "
                "b), and a != b as nonzero(a - b), both from derive.algebra"
            )
        if not isinstance(item, Fact):
            raise TypeError(
                "a claim or condition is a fact, such as equal(a, b) or nonnegative(a), not "
                f"{type(item).__name__}"
            )
    return items
