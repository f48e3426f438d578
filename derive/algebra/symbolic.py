"""Reads a result of SymPy as an expression. SymPy derives; it is never trusted to check."""

from collections.abc import Mapping
from fractions import Fraction
from functools import reduce
from operator import mul

import sympy

from derive.algebra import Expr, number, solve


def from_sympy(result: sympy.Basic, known: Mapping[sympy.Basic, Expr]) -> Expr:
    """`known` gives the meaning of each symbol, and of any larger part that should keep a name.

    A matrix product is grouped from the right, and an inverse in it becomes a solve.
    """
    if result in known:
        return known[result]
    if isinstance(result, sympy.Rational):
        return number(Fraction(result.p, result.q))
    if isinstance(result, sympy.Transpose):
        return from_sympy(result.arg, known).T
    if isinstance(result, sympy.MatMul):
        value = from_sympy(result.args[-1], known)
        for factor in reversed(result.args[:-1]):
            if isinstance(factor, sympy.Inverse):
                value = solve(from_sympy(factor.arg, known), value)
            else:
                value = from_sympy(factor, known) @ value
        return value
    if isinstance(result, sympy.Add):
        first, *rest = sorted(result.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())
        value = from_sympy(first, known)
        for term in rest:
            negative = term.could_extract_minus_sign()
            value = value - from_sympy(-term, known) if negative else value + from_sympy(term, known)
        return value
    if isinstance(result, sympy.Mul):
        top, bottom = sympy.fraction(result)
        if bottom != 1:
            return from_sympy(top, known) / from_sympy(bottom, known)
        return reduce(mul, (from_sympy(factor, known) for factor in result.as_ordered_factors()))
    if isinstance(result, sympy.Pow) and result.exp.is_Integer:
        return from_sympy(result.base, known) ** int(result.exp)
    raise NotImplementedError(f"SymPy's {type(result).__name__} has no counterpart here")
