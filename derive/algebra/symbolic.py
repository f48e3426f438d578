"""Reads a result of SymPy as an expression. SymPy derives; it is never trusted to check."""

from collections.abc import Mapping
from fractions import Fraction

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
        return _matrix_product(result, known)
    if isinstance(result, sympy.Add):
        terms = result.args if result.is_Matrix else result.as_ordered_terms()
        first, *rest = sorted(terms, key=_is_negative)
        value = from_sympy(first, known)
        for term in rest:
            value = (
                value - from_sympy(_negated(term), known)
                if _is_negative(term)
                else value + from_sympy(term, known)
            )
        return value
    if isinstance(result, sympy.Mul):
        if _is_negative(result):
            return -from_sympy(-result, known)
        top, bottom = sympy.fraction(result)
        if bottom != 1:
            return from_sympy(top, known) / from_sympy(bottom, known)
        return _product([from_sympy(factor, known) for factor in result.as_ordered_factors()])
    if isinstance(result, sympy.Pow) and result.exp.is_Integer:
        base, exponent = from_sympy(result.base, known), int(result.exp)
        return 1 / base if exponent == -1 else base**exponent
    raise NotImplementedError(f"SymPy's {type(result).__name__} has no counterpart here")


def _negated(term: sympy.Expr) -> sympy.Expr:
    if not isinstance(term, sympy.MatMul):
        return -term
    coefficient, matrices = term.as_coeff_matrices()  # the operator would simplify the product, slowly
    return sympy.MatMul(-coefficient, *matrices)


def _is_negative(term: sympy.Expr) -> bool:
    factor = term.as_coeff_matrices()[0] if isinstance(term, sympy.MatMul) else term
    return not factor.is_Matrix and bool(factor.as_coeff_Mul()[0] < 0)


def _is_reciprocal(e: Expr) -> bool:
    return e.op == "div" and e.args[0] is number(1)


def _product(factors: list[Expr]) -> Expr:
    """Scalars come before columns, and a factor 1/a is written as a division."""
    value, *rest = sorted(factors, key=lambda e: (_is_reciprocal(e), not e.is_scalar))
    for factor in rest:
        value = value / factor.args[1] if _is_reciprocal(factor) else value * factor
    return value


def _matrix_product(result: sympy.MatMul, known: Mapping[sympy.Basic, Expr]) -> Expr:
    coefficient, matrices = result.as_coeff_matrices()
    value = from_sympy(matrices[-1], known)
    for factor in reversed(matrices[:-1]):
        if isinstance(factor, sympy.Inverse):
            value = solve(from_sympy(factor.arg, known), value)
        else:
            value = from_sympy(factor, known) @ value
    if coefficient in (1, -1):
        return value if coefficient == 1 else -value
    return from_sympy(coefficient, known) * value
