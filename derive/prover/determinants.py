"""Determinants and adjugates of the few matrices that are small enough to write out."""

from derive.algebra import Expr, block, hstack, number, vstack

LARGEST = 4


def is_small(dim: tuple) -> bool:
    return set(dim) == {1} and len(dim) <= LARGEST


def _minor(a: Expr, rows: list[int], cols: list[int]) -> Expr:
    if not rows:
        return number(1)
    terms = (
        (-1) ** k * block(a, rows[0], j) * _minor(a, rows[1:], cols[:k] + cols[k + 1 :])
        for k, j in enumerate(cols)
    )
    return Expr("plus", *terms)


def determinant(a: Expr) -> Expr:
    everything = list(range(len(a.rows)))
    return _minor(a, everything, everything)


def adjugate(a: Expr) -> Expr:
    indices = range(len(a.rows))
    but = [[k for k in indices if k != skipped] for skipped in indices]
    return vstack(*(hstack(*((-1) ** (i + j) * _minor(a, but[j], but[i]) for j in indices)) for i in indices))
