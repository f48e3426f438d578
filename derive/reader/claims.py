"""Other ways to put a claim, which the prover finds easier. That each implies the original is trusted."""

import re
from collections import Counter
from typing import Any

from derive import algebra
from derive.algebra import Expr, Fact
from derive.algebra.printing import text
from derive.forms.notation import n
from derive.reader.entries.cells import positions
from derive.reader.run import current


def equality(result: Expr, expected: Expr) -> list[Fact]:
    """Two roots are equal if their squares are."""
    try:
        right, left = _square(expected).core, _square(result).core
    except ValueError:
        return [algebra.equal(result, expected)]
    # The checker cannot see into the diagonal of a matrix. But if M = c·G, then M∘I = c·(G∘I).
    claims, replacements = [], {}
    for wanted in filter(_is_diagonal, algebra.walk(right)):
        for found in filter(_is_diagonal, algebra.walk(left)):
            if found.shape == wanted.shape:
                factor, matrix = _factored(found.args[0])
                claims.append(algebra.equal(matrix, wanted.args[0]))
                replacements[found] = factor * wanted
    return [*claims, algebra.equal(algebra.substitute(left, replacements), right)]


def _square(e: Expr, is_factor: bool = False) -> Expr:
    if e.op == "sqrt":
        if is_factor:  # a lone root has a value, since its square is the true one
            current().values[e * 1] = "each square root has a value"
        return e.args[0]
    if e.op in ("mul", "div", "transpose", "vstack", "hstack") or e is algebra.number(1):
        return Expr(e.op, *(_square(a, is_factor or e.op in ("mul", "div")) for a in e.args), data=e.data)
    raise ValueError("it may be negative")


def _is_diagonal(e: Expr) -> bool:
    return e.op == "hadamard" and e.args[1] is algebra.eye(e.rows).core


def _factored(e: Expr) -> tuple[Expr, Expr]:
    """A number and a matrix whose product is `e`."""
    if e.op == "scale":
        factor, matrix = _factored(e.args[1])
        return e.args[0] * factor, matrix
    if e.op in ("transpose", "block"):
        factor, matrix = _factored(e.args[0])
        return factor, Expr(e.op, matrix, data=e.data)
    return algebra.number(1), e


def with_rows(facts: list[Fact], count: int) -> list[Fact]:
    """The facts for n = `count`, with a symbol for each entry of a column; or as they are, given a matrix."""
    rebuilt: dict[Expr, Expr] = {}
    spellings: Counter[str] = Counter()
    for e in algebra.walk(*(fact.term.core for fact in facts)):
        if e.op == "ones":
            rebuilt[e] = algebra.ones(count) if e.rows == ("n",) else e
        elif e.op == "symbol" and e.shape == (("n",), algebra.UNIT):
            # No other symbol is spelled so: x0 could be a constant, and log names many columns.
            label = text(e) + "′" * spellings[text(e)]  # the text of a long formula is cut short
            spellings[text(e)] += 1
            entries: list[Any] = [algebra.scalar(f"{label}[{i}]") for i in range(count)]
            if row := re.fullmatch(r"unit_n\[(-?\d)\]", e.data[0]):
                entries = [int(i == int(row[1]) % count) for i in range(count)]
            rebuilt[e] = algebra.vstack(*(range(count) if e is positions("n") else entries))
        elif "n" in e.rows + e.cols and e.op in ("symbol", "block"):
            return facts
        else:
            rebuilt[e] = Expr(e.op, *(rebuilt[arg] for arg in e.args), data=e.data)
    return [fact._replace(term=rebuilt[fact.term.core]) for fact in facts]


def at_full_rank(e: Expr) -> Expr:
    """`e` with each pseudo-inverse written as (AᵀA)⁻¹Aᵀ, which it is wherever that has a value."""
    while node := next((node for node in algebra.walk(e) if node.op == "pinv"), None):
        (a,) = node.args
        e = algebra.substitute(e, {node: algebra.inv(a.T @ a) @ a.T})
    return e


def facts_of_positions(results: list[Expr]) -> list[Fact]:
    """The sums of 0, 1, ..., n - 1 and of their squares, for code that knows them by heart."""
    counter = positions("n")
    if counter not in algebra.symbols(*results):
        return []
    sums = n * (n - 1) / 2, n * (n - 1) * (2 * n - 1) / 6
    return [algebra.equal(algebra.total(counter**k), value) for k, value in enumerate(sums, start=1)]
