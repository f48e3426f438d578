"""Looks for small exact data on which a claim fails."""

from typing import Any

from derive import algebra
from derive.algebra import UNIT, Expr, Fact, is_applied
from derive.algebra.exact import Evaluator, Undefined
from derive.algebra.printing import text
from derive.prover.consistency import datasets
from derive.statements.relations import Relation


def counterexample(claims: list[Relation], conditions: list[Fact]) -> dict[str, Any] | None:
    """Data on which both sides have a value and the relation fails. One with rational sides is preferred."""
    terms = [side for relation in claims for side in relation[:2]]
    symbols = algebra.symbols(*terms, *(fact.term for fact in conditions))
    if any(map(is_applied, symbols)):
        return None
    found = None
    for evaluator in datasets(conditions, terms):
        for left, right, facts in claims:
            try:
                sides = {"left side": left, "right side": right}
                values = {name: _written(evaluator, e) for name, e in sides.items()}
            except Undefined:
                continue
            if not all(map(evaluator.holds, facts)) and (evaluator.exact or _fails_clearly(evaluator, facts)):
                data = {text(e): _written(evaluator, e) for e in symbols}
                sizes = {name: str(k) for name, k in evaluator.sizes.items() if isinstance(name, str)}
                if evaluator.exact:
                    return sizes | data | values
                found = found or sizes | data | values
    return found


def _fails_clearly(evaluator: Evaluator, facts: list[Fact]) -> bool:
    """Roots carry about 100 digits, which cannot show that two sides are equal."""
    gaps = [
        evaluator(term)
        for kind, term in facts
        if kind != "independent" and not evaluator.holds(Fact(kind, term))
    ]
    return any(abs(entry) > 1e-20 for gap in gaps for entry in gap.flat)


def _written(evaluator: Evaluator, e: Expr) -> Any:
    value = evaluator(e)
    is_rounded = not evaluator.exact and any(part.op == "sqrt" for part in algebra.walk(e))
    rows = [[f"≈{float(entry):.15g}" if is_rounded else str(entry) for entry in row] for row in value]
    return rows[0][0] if e.is_scalar else [row[0] for row in rows] if e.cols == UNIT else rows
