"""Looks for exact data that meets some conditions, and failing that for a proof that none can."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from random import Random

import flint
import numpy as np

from derive.algebra import UNIT, Expr, Fact, is_applied, number, samples, symbols, walk
from derive.algebra.balls import BITS, Balls, can_enclose
from derive.algebra.exact import Array, Evaluator, Undefined
from derive.prover.entailment import entails

TRIALS = 240
MOST_ROWS_OF_MATRICES = 8  # beyond what their columns need; exact products and inverses are slow
MOST_REPAIRED = 36  # entries of one symbol
CONTRADICTION = "the conditions contradict each other, so anything would follow from them"
Data = dict[Expr, Array]


def why_not_met(conditions: Sequence[Fact]) -> str | None:
    """None if some data meets them all."""
    if any(map(is_applied, symbols(*(fact.term for fact in conditions)))):
        return "a condition uses a function, such as log, whose values cannot be checked exactly"
    if not conditions or next(datasets(conditions), None):
        return None
    absurdities = [(Fact("zero", number(1)), conditions)]
    for fact in conditions:
        absurdities += [(opposite, [c for c in conditions if c != fact]) for opposite in _opposites(fact)]
    if any(entails(absurd, others, assume=False) for absurd, others in absurdities):
        return CONTRADICTION
    return "no data was found that meets all the conditions, so they may contradict each other"


def _opposites(fact: Fact) -> list[Fact]:
    """Facts that each rule this one out."""
    kind, term = fact
    if kind == "zero":
        return [Fact("independent", term)]
    if not term.is_scalar:
        return [Fact("zero", term)] * (kind != "nonnegative")
    opposite = {"independent": "zero", "nonnegative": "definite", "definite": "nonnegative"}[kind]
    return [Fact(opposite, -term)]


def datasets(conditions: Sequence[Fact], others: Sequence[Expr] = ()) -> Iterator[Evaluator]:
    """Small datasets that meet the conditions, plainest first. They give values to the `others` too."""
    terms = [*(fact.term for fact in conditions), *others]
    unknowns, kinds = symbols(*terms), samples.kinds(terms)
    parts = list(walk(*(term.core for term in terms)))
    names = sorted({part for e in parts for part in e.rows + e.cols if isinstance(part, str)})
    widths = [name for name in names if any(name in e.cols and name not in e.rows for e in unknowns)]
    widest = max((len(e.cols) for e in parts), default=1)
    counts = [
        int(e.data) for e in parts if e.op == "number" and e.data.denominator == 1 and 5 < e.data <= 100
    ]
    has_matrices = any(UNIT not in e.shape for e in walk(*terms))
    for trial in range(TRIALS):
        random = Random(trial)
        sizes = {name: random.choice([2, 2, 1, 3]) if name in widths else 0 for name in names}
        tall = widest * max([1, *sizes.values()]) + 2
        heights = (
            [3] if trial < 4 and tall == 3 else [tall, tall, 1, 2, 3, 4, 5, *(k + trial % 2 for k in counts)]
        )
        sizes = {name: size or random.choice(heights) for name, size in sizes.items()}
        shared = [samples.whole, samples.small, samples.half][trial % 3]
        length = Evaluator({}, sizes).length
        if has_matrices and max(sizes.values(), default=0) > max(tall, MOST_ROWS_OF_MATRICES):
            continue
        data = {}
        for e in unknowns:
            draw = shared if trial < TRIALS // 2 else random.choice([*kinds, samples.small])
            data[e] = np.array([[draw(random) for _ in range(length(e.cols))] for _ in range(length(e.rows))])
        with suppress(Undefined):
            data = _adjusted(data, sizes, conditions, random)
            if all(_is_met(fact, Evaluator(data, sizes)) for fact in conditions):
                yield Evaluator(data, sizes)


def _is_met(fact: Fact, evaluator: Evaluator) -> bool:
    """A rounded root cannot show that an equation holds, and shows a sign only if a ball confirms it."""
    if not (holds := evaluator.holds(fact)) or evaluator.exact:
        return holds
    if fact.kind == "zero" or not can_enclose(fact.term):
        return fact.kind != "zero"
    with flint.ctx.workprec(BITS):
        return bool(Balls.beside(evaluator, [fact.term]).holds(fact).all())


def _adjusted(data: Data, sizes: dict[str, int], conditions: Sequence[Fact], random: Random) -> Data:
    """Random numbers never make a matrix definite, or meet an equation, without some help."""
    for kind, term in conditions:
        if kind == "definite" and term in data and not term.is_scalar:
            data[term] = data[term].T @ data[term] + np.eye(len(data[term]), dtype=int)
    equations: list[Expr] = []
    for term in (term for kind, term in conditions if kind == "zero"):
        equations.append(term)
        candidates = [e for e in symbols(term) if data[e].size <= MOST_REPAIRED]
        random.shuffle(candidates)
        if Evaluator(data, sizes)(term).any():
            data = next(filter(None, (_repaired(data, sizes, equations, e) for e in candidates)), data)
            if Evaluator(data, sizes)(term).any() and random.random() < 0.5:  # as for a spread of zero
                data |= {
                    e: np.full(data[e].shape, data[e].flat[0] * random.randint(0, 1)) for e in candidates[:1]
                }
    return data


def _repaired(data: Data, sizes: dict[str, int], equations: list[Expr], symbol: Expr) -> Data | None:
    """Change one symbol so that the equations hold. That is exact if they are linear in it."""

    def errors(value: Array) -> Array:
        evaluator = Evaluator(data | {symbol: value}, sizes)
        return np.concatenate([evaluator(term).ravel() for term in equations])

    start = data[symbol]
    before, steps = errors(start), np.eye(start.size, dtype=int).astype(object).reshape(-1, *start.shape)
    slopes = np.column_stack([errors(start + step) - before for step in steps])
    reduced, pivots = Evaluator({}).echelon(np.column_stack([slopes, -before]))
    if start.size in pivots:
        return None
    value = start + sum((steps[j] * row[-1] for j, row in zip(pivots, reduced, strict=True)), Fraction(0))
    return None if errors(value).any() else data | {symbol: value}
