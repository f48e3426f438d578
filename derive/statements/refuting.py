"""Looks for small exact data on which a claim fails."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import flint

from derive import algebra
from derive.algebra import UNIT, Expr, Fact, is_applied
from derive.algebra.balls import BITS, Balls, ball
from derive.algebra.exact import Array, Evaluator, Undefined
from derive.algebra.printing import text
from derive.prover.consistency import datasets
from derive.statements.relations import Relation

LONGEST_BITS = 2000


def counterexample(claims: list[Relation], conditions: list[Fact]) -> dict[str, Any] | None:
    """Data on which both sides have a value and the relation fails. One with rational sides is preferred."""
    terms = [side for relation in claims for side in relation[:2]]
    symbols = algebra.symbols(*terms, *(fact.term for fact in conditions))
    if any(map(is_applied, symbols)):
        return None
    found = None
    for evaluator in datasets(conditions, terms):
        for relation in claims:
            if sides := _failing_sides(evaluator, relation):
                sizes = {name: str(k) for name, k in evaluator.sizes.items() if isinstance(name, str)}
                example = sizes | {text(e): _written(e, evaluator(e), _exactly) for e in symbols} | sides
                if evaluator.exact:
                    return example
                found = found or example
    return found


def _failing_sides(evaluator: Evaluator, relation: Relation) -> dict[str, Any] | None:
    """The evaluator rounds an irrational root. Then only balls can show that the relation fails."""
    sides = {"left side": relation.left, "right side": relation.right}
    try:
        values = {name: evaluator(e) for name, e in sides.items()}
    except Undefined:
        return None
    if all(map(evaluator.holds, relation.facts)):
        return None
    if evaluator.exact:
        return {name: _written(e, values[name], _exactly) for name, e in sides.items()}
    with flint.ctx.workprec(BITS):
        balls = Balls.beside(evaluator, sides.values())
        if any(map(balls.refutes, relation.facts)):
            return {
                name: _written(e, balls(e), lambda entry: f"≈{float(entry):.15g}")
                for name, e in sides.items()
            }
    return None


def _exactly(value: Fraction) -> str:
    """Python refuses to print an integer of thousands of digits."""
    is_short = max(abs(value.numerator), value.denominator).bit_length() < LONGEST_BITS
    return str(value) if is_short else f"≈{ball(value).str(15, radius=False)}"


def _written(e: Expr, values: Array, write: Callable[[Any], str]) -> Any:
    rows = [list(map(write, row)) for row in values]
    return rows[0][0] if e.is_scalar else [row[0] for row in rows] if e.cols == UNIT else rows
