"""Reads typed equations and inequalities as facts. This is trusted: it decides what is claimed."""

import ast
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from derive import algebra
from derive.algebra import UNIT, Expr, Fact, is_applied, nonnegative, nonzero
from derive.language import syntax
from derive.language.reading import Vocabulary, read

ABBREVIATIONS = {
    "xbar": "mean(x)",
    "ybar": "mean(y)",
    "Sxx": "sum((x - mean(x))^2)",
    "Sxy": "sum((x - mean(x))*(y - mean(y)))",
    "Syy": "sum((y - mean(y))^2)",
}
RELATIONS = (ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)
Names = str | Sequence[str]


class Relation(NamedTuple):
    left: Expr
    right: Expr
    facts: list[Fact]


def read_relations(
    texts: list[str], constants: Names, matrices: Names, definite: Names
) -> tuple[list[list[Relation]], list[Fact]]:
    """The relations in each text, and the facts that `definite` declares."""
    chains = []
    for typed in texts:
        tree = syntax.parse(typed)
        if not (isinstance(tree, ast.Compare) and all(isinstance(op, RELATIONS) for op in tree.ops)):
            raise ValueError(f"{typed[:80]!r} states nothing: it needs one of = != < <= > >=")
        chains.append(tree)
    scalars, square = syntax.name_list(constants, "--const"), syntax.name_list(definite, "--definite")
    used = syntax.names_in(*chains)
    if unused := [
        name for name in (*scalars, *square, *syntax.name_list(matrices, "--matrix")) if name not in used
    ]:
        raise ValueError(f"{unused[0]} is declared, but the statement does not use it")
    wide = [*syntax.name_list(matrices, "--matrix"), *["X"] * ("X" in used)]
    vocabulary = Vocabulary(
        scalars=scalars,
        matrices=wide,
        square=square,
        same_rows=["x", "y", "X"] if wide or square else ["x", "y", *used],
        abbreviations={
            name: syntax.parse(value) for name, value in ABBREVIATIONS.items() if name not in (*wide, *square)
        },
    )
    sides = read(
        [[tree.left, *tree.comparators] for tree in chains],
        vocabulary,
        [name for name in used if name != "n" or name in scalars],
    )
    relations = [
        [_relation(op, *map(_with_roots, pair)) for op, pair in zip(tree.ops, pairwise(values), strict=True)]
        for tree, values in zip(chains, sides, strict=True)
    ]
    symbols = algebra.variables(*(side for values in sides for side in values))
    return relations, [algebra.definite(e) for e in symbols if e.data[0] in square]


def _with_roots(e: Expr) -> Expr:
    """|a| as the root of a², which the checker knows."""
    while found := [part for part in algebra.symbols(e) if is_applied(part) and part.data[0] == "abs"]:
        e = algebra.substitute(e, {part: algebra.sqrt(algebra.operands(part)[0] ** 2) for part in found})
    return e


def _relation(op: ast.cmpop, left: Expr, right: Expr) -> Relation:
    """Between columns, it holds in every row."""
    high, low = (right, left) if isinstance(op, ast.Lt | ast.LtE) else (left, right)
    gap = high if low is algebra.number(0) else high - low
    if isinstance(op, ast.Eq):
        return Relation(left, right, [Fact("zero", gap)])
    if UNIT not in gap.shape:
        raise ValueError("between matrices only = is read. For definiteness, compare v.T @ W @ v with 0")
    gap = gap if gap.cols == UNIT else gap.T
    signs = [nonnegative(gap)] * (not isinstance(op, ast.NotEq))
    return Relation(left, right, signs + [nonzero(gap)] * isinstance(op, ast.NotEq | ast.Lt | ast.Gt))
