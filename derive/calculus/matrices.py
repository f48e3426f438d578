"""The normal equations of an objective in vectors and matrices, whose sizes stay symbols."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import sympy

from derive.algebra import UNIT, Expr, diag, number, ones, total, walk
from derive.algebra.symbolic import from_sympy
from derive.calculus.equations import NormalEquations
from derive.calculus.notation import Notation
from derive.calculus.products import Polynomial, half_derivatives, written


def normal_equations(
    objective: Expr, unknowns: Sequence[Expr], taken: Iterable[str] = (), symmetric: Collection[Expr] = ()
) -> NormalEquations:
    """An entry is a block: there is a row and a column of blocks for each unknown."""
    notation = Notation([*taken, *(e.data[0] for e in walk(objective) if e.op == "symbol")])
    reader = Reader(notation, unknowns, symmetric)
    symbols = list(map(reader.read, unknowns))
    halves = half_derivatives(reader.read(objective), symbols, reader.symmetric)
    return NormalEquations(
        notation=notation,
        unknowns=list(unknowns),
        derivatives=[2 * notation.expression(written(half, *u.shape)) for u, half in halves.items()],
        remaining=list(unknowns),
        rows=[_row(half, u.rows, symbols) for u, half in halves.items()],
    )


def _row(half: Polynomial, height: sympy.Expr, unknowns: list[sympy.MatrixExpr]) -> list[sympy.MatrixExpr]:
    """Each product in half a derivative ends in an unknown, or else belongs on the right side."""
    blocks = [{chain[:-1]: k for chain, k in half.items() if chain[-1:] == (u,)} for u in unknowns]
    right = {chain: -k for chain, k in half.items() if not set(chain[-1:]) & set(unknowns)}
    widths = [*(u.rows for u in unknowns), 1]
    return [written(block, height, width) for block, width in zip([*blocks, right], widths, strict=True)]


def with_factors(
    equations: NormalEquations, design: Expr, factors: Sequence[Expr], orthonormal: Collection[Expr]
) -> Expr:
    """G⁻¹g with the product of the factors in the place of the design, once all that can has cancelled."""
    notation, ((gram, moments),) = equations.notation, equations.rows
    symbols: Mapping[Expr, sympy.MatrixExpr] = {e: _as_matrix(notation, e) for e in (design, *factors)}
    product = sympy.MatMul(*(symbols[factor] for factor in factors))
    gram, moments = (side.subs(symbols[design], product).doit() for side in (gram, moments))
    columns = [_as_matrix(notation, e) for e in orthonormal]
    gram = gram.subs({q.T * q: sympy.Identity(q.cols) for q in columns if not q.is_square}).doit()
    solution = (gram.inverse() * moments).doit().subs({q.T.inverse(): q for q in columns if q.is_square})
    return from_sympy(solution.doit(), notation.meanings)


def _as_matrix(notation: Notation, e: Expr) -> sympy.MatrixExpr:
    return _as_matrix(notation, e.args[0]).T if e.op == "transpose" else notation.symbol(e, as_matrix=True)


class Reader:
    """Writes an expression for SymPy, which has no entrywise products: u·v becomes diag(u) v."""

    def __init__(self, notation: Notation, unknowns: Sequence[Expr], symmetric: Collection[Expr]) -> None:
        self.notation, self.unknowns = notation, set(unknowns)
        scalars = (unknown for unknown in unknowns if unknown.is_scalar)
        self.symmetric = {notation.symbol(e, as_matrix=True) for e in (*symmetric, *scalars)}

    def read(self, e: Expr) -> sympy.MatrixExpr:
        if self._is_fixed(e) and e.is_scalar:
            return self._scalar(e) * sympy.Identity(1)
        match e.op, e.args:
            case "eye", ():
                return sympy.Identity(self.notation.length(e.rows))
            case "symbol" | "ones", ():
                return self.notation.symbol(e, as_matrix=True)
            case "div", _ if _factors(e) == [e]:  # the reciprocal of each entry
                return self.notation.symbol(e, as_matrix=True)
            case "transpose", (a,):
                return self.read(a).T
            case "neg", (a,):
                return -self.read(a)
            case "add", (a, b):
                return self._spread(a, e) + self._spread(b, e)
            case "sub", (a, b):
                return self._spread(a, e) - self._spread(b, e)
            case "matmul", (Expr(op="mul", args=(factor, matrix)), b) if (
                factor.is_scalar and UNIT not in matrix.shape
            ):
                return self.read(factor * (matrix @ b))
            case "matmul", (a, b):
                return self.read(a) * self.read(b)
            case "sum", (a,):
                return self._total(_factors(a), ones(a.rows))
            case "mean", (a,):
                return self.read(total(a)) / self.notation.length(a.rows)
            case "mul" | "div" | "pow", _:
                return self._product(_factors(e))
        raise NotImplementedError(f"an unknown inside {e.op} cannot be differentiated here")

    def _is_fixed(self, e: Expr) -> bool:
        return self.unknowns.isdisjoint(walk(e))

    def _scalar(self, e: Expr) -> sympy.Expr:
        if e.op in ("mul", "div"):
            a, b = e.args
            if e.op == "div" and b.op == "symbol":  # to the checker, 1/b is a value of its own
                return self._scalar(a) * self.notation.symbol(1 / b)
            return self._scalar(a) * self._scalar(b) ** (1 if e.op == "mul" else -1)
        if e.op == "size":
            return self.notation.length(e.data)
        return sympy.Rational(e.data) if e.op == "number" else self.notation.symbol(e)

    def _spread(self, part: Expr, whole: Expr) -> sympy.MatrixExpr:
        """A scalar is added to every entry."""
        value = self.read(part)
        if part.rows != whole.rows:
            value = self.read(ones(whole.rows)) * value
        return value if part.cols == whole.cols else value * self.read(ones(whole.cols)).T

    def _diagonal(self, column: Expr) -> sympy.MatrixExpr:
        self.symmetric.add(symbol := self.notation.symbol(diag(column), as_matrix=True))
        return symbol

    def _product(self, factors: list[Expr]) -> sympy.MatrixExpr:
        """The product entry by entry. At most one factor is both a matrix or vector and not fixed."""
        wide = sorted((f for f in factors if not f.is_scalar), key=self._is_fixed)
        value = self.read(wide[0]) if wide else sympy.Identity(1)
        for factor in wide[1:]:
            if not self._is_fixed(factor) or UNIT not in factor.shape:
                raise NotImplementedError("write this product of vectors or matrices inside sum(), or with @")
            value = (
                self._diagonal(factor) * value if factor.cols == UNIT else value * self._diagonal(factor.T)
            )
        for factor in (f for f in factors if f.is_scalar):
            if self._is_fixed(factor):
                value = self._scalar(factor) * value
            elif 1 in value.shape:
                value = value * self.read(factor) if value.cols == 1 else self.read(factor).T * value
            else:
                raise NotImplementedError(
                    "an unknown number multiplies a matrix; write it first, as in a*X @ v"
                )
        return value

    def _total(self, factors: list[Expr], all_ones: Expr) -> sympy.MatrixExpr:
        """The sum of their product over the rows, where Σ(u·v) is uᵀv."""
        moving = [f for f in factors if not f.is_scalar and not self._is_fixed(f)]
        left, others = all_ones, list(factors)
        if moving:
            others.remove(left := moving[0])
        if len(moving) == 1 and left.op in ("add", "sub", "neg"):
            *first, last = (self._total(others + _factors(part), all_ones) for part in left.args)
            return sum(first, last if left.op == "add" else -last)
        return self.read(left).T * self._product(others + [all_ones] * all(f.is_scalar for f in others))


def _factors(e: Expr) -> list[Expr]:
    match e.op, e.args:
        case "mul", (a, b):
            return _factors(a) + _factors(b)
        case "div", (a, b) if a is not number(1):
            return [*_factors(a), 1 / b]
        case "pow", (a,) if e.data >= 0:
            return _factors(a) * e.data
    return [e]
