"""One stage of a proof: claims are first tried on exact numbers, which may refute them, and then proved."""

import random
from collections.abc import Iterable, Sequence
from fractions import Fraction

import numpy as np

from derive.algebra import Expr, Fact, symbols
from derive.algebra.exact import Evaluator, Undefined
from derive.prover import entails
from derive.reader.errors import OverBudget, Stop

SAMPLE_ROWS = 5
MAX_BITS = 200_000


class Broken(Stop):
    """The text is known not to do what a solver must."""


class Sample(Evaluator):
    """Unrelated integers for every symbol, so that two formulas which agree here are likely the same."""

    def __init__(self, terms: Iterable[Expr], seed: int = 0) -> None:
        generator = random.Random(seed)
        sizes = {"n": SAMPLE_ROWS + seed, "m": 3, "q": 2}
        length = Evaluator({}, sizes).length
        data = {
            e: [[generator.randint(2, 10**6) for _ in range(length(e.cols))] for _ in range(length(e.rows))]
            for e in symbols(*terms)
        }
        super().__init__(data, sizes)

    def _apply(self, e: Expr, *args: np.ndarray) -> np.ndarray:
        result = super()._apply(e, *args)
        if sum(part.bit_length() for part in result.flat[0].as_integer_ratio()) > MAX_BITS:
            raise OverBudget("the arithmetic is of a far higher degree than least squares")
        return result

    def number(self, e: Expr) -> Fraction | None:
        try:
            return self(e).item()
        except Undefined:
            return None


def establish(claims: Sequence[tuple[Fact, str]], conditions: Sequence[Fact] = ()) -> None:
    """Return only if the checker has replayed a proof of every fact. Each comes with what it says, in words.

    The conditions may only say that something is not zero, as it is on a sample.
    """
    facts = [fact for fact, _ in claims]
    if not facts or entails(facts, conditions, assume=False):
        return
    sample = Sample(fact.term for fact in facts)
    for fact, words in claims:
        if not sample.holds(fact):
            raise Broken(f"it is false that {words}")
    words = next(
        (words for fact, words in claims if not entails(fact, conditions, assume=False)), claims[0][1]
    )
    raise Stop(f"no proof was found that {words}")
