"""Matrix expressions multiplied out, and the product rule on them.

SymPy can differentiate a trace and multiply out the result, but takes many seconds over a dozen unknowns.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import product

import sympy

Chain = tuple[sympy.MatrixExpr, ...]  # a product of symbols and their transposes; () is the identity
Polynomial = dict[Chain, sympy.Expr]  # each chain with its scalar coefficient


def multiplied_out(e: sympy.MatrixExpr) -> Iterator[tuple[Chain, sympy.Expr]]:
    if isinstance(e, sympy.MatAdd):
        for term in e.args:
            yield from multiplied_out(term)
    elif isinstance(e, sympy.MatMul | sympy.MatPow):
        coefficient, factors = e.as_coeff_matrices() if e.is_MatMul else (1, [e.base] * e.exp)
        for choice in product(*map(multiplied_out, factors)):
            chains, coefficients = zip(*choice, strict=True)
            yield sum(chains, ()), sympy.Mul(coefficient, *coefficients)
    elif not isinstance(e, sympy.ZeroMatrix):
        yield () if e.is_Identity else (e,), sympy.S.One


def written(polynomial: Polynomial, rows: sympy.Expr, cols: sympy.Expr) -> sympy.MatrixExpr:
    terms = [
        chain[0]
        if k == 1 and len(chain) == 1
        else sympy.MatMul(*[k] * (k != 1), *chain or [sympy.Identity(rows)])
        for chain, k in polynomial.items()
        if k != 0
    ]
    return sympy.MatAdd(*terms) if len(terms) > 1 else terms[0] if terms else sympy.ZeroMatrix(rows, cols)


def half_derivatives(
    objective: sympy.MatrixExpr, unknowns: list[sympy.MatrixExpr], symmetric: Collection[sympy.MatrixExpr]
) -> dict[sympy.MatrixExpr, Polynomial]:
    """For each unknown, half the derivative of a 1×1 quadratic. An unknown in it is last in its chain."""

    def plain(chain: Chain) -> Chain:
        return tuple(f.arg if isinstance(f, sympy.Transpose) and f.arg in symmetric else f for f in chain)

    def turned(chain: Chain) -> Chain:
        return plain(
            tuple(f.arg if isinstance(f, sympy.Transpose) else sympy.Transpose(f) for f in chain[::-1])
        )

    halves: dict[sympy.MatrixExpr, Polynomial] = {unknown: defaultdict(int) for unknown in unknowns}
    for chain, coefficient in multiplied_out(objective):
        # The chain is a product of 1×1 pieces, which commute and equal their transposes.
        ends = [k + 1 for k, factor in enumerate(chain) if factor.cols == 1]
        pieces = [plain(chain[start:stop]) for start, stop in zip([0, *ends], ends, strict=False)]
        pieces = [turned(piece) if turned(piece)[-1] in halves else piece for piece in pieces]
        for k, piece in enumerate(pieces):
            others = sorted(pieces[:k] + pieces[k + 1 :], key=lambda other: other[-1] in halves)
            for way in [piece] if len(piece) == 1 else [piece, turned(piece)]:
                if way[-1] in halves:  # the derivative of A·u is Aᵀ
                    halves[way[-1]][sum(others, turned(way[:-1]))] += coefficient / 2
    return halves
