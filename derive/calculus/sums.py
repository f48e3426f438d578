"""The normal equations of an objective in scalar unknowns and sums over rows.

SymPy differentiates under a sum over a symbolic n, but cannot solve what results. So each sum is expanded
by linearity until the unknowns stand outside it, and what is left inside gets a name.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import sympy

from derive.algebra import UNIT, Expr, named, total, walk
from derive.calculus.columns import Columns
from derive.calculus.equations import Intercept, NormalEquations, Residuals, Square
from derive.calculus.notation import Notation


class Total(sympy.Function):
    """Total(f, n) is the sum of f over n rows."""

    def _eval_derivative(self, unknown: sympy.Symbol) -> sympy.Expr:
        inner = self.args[0].diff(unknown)
        return Total(inner, self.args[1]) if inner else inner


class Residual(sympy.Function):
    """Its argument, which SymPy then leaves whole when it multiplies and differentiates."""

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return sympy.S.One


class Term(NamedTuple):
    """factor·Σ(weight·body) over `rows` rows, or just factor·body if that is None."""

    factor: sympy.Expr
    weight: sympy.Expr
    body: sympy.Expr
    rows: sympy.Expr | None

    @property
    def whole(self) -> sympy.Expr:
        return self.factor * (Total(self.weight * self.body, self.rows) if self.rows else self.body)

    @property
    def residual(self) -> sympy.Expr | None:
        """r, if the body is r²."""
        base, exponent = self.body.as_base_exp()
        return _unwrapped(base) if exponent == 2 else None


def normal_equations(
    objective: Expr, unknowns: Sequence[Expr], taken: Iterable[str] = (), centre: bool = True
) -> NormalEquations:
    """With `centre`, each sum of squares that has an intercept of its own is measured from its means."""
    names = [e.data[0] for e in walk(objective) if e.op in ("symbol", "size")]
    return Objective(Notation([*taken, *names]), unknowns).normal_equations(objective, centre)


def _unwrapped(e: sympy.Expr) -> sympy.Expr:
    return e.replace(Residual, lambda inner: inner)


class Objective:
    def __init__(self, notation: Notation, unknowns: Sequence[Expr]) -> None:
        self.notation = notation
        self.unknowns = list(map(notation.symbol, unknowns))
        self.columns = Columns(notation)

    def normal_equations(self, objective: Expr, centre: bool) -> NormalEquations:
        terms = list(self._terms(self._read(objective), sympy.S.One, None))
        derivatives = [self._shown(sympy.Add(*(t.whole.diff(u) for t in terms))) for u in self.unknowns]
        scale = _evidently_positive(next((term.factor for term in terms if term.rows), sympy.S.One))
        found = NormalEquations(
            notation=self.notation,
            unknowns=list(map(self.notation.expression, self.unknowns)),
            derivatives=derivatives,
            remaining=[],
            rows=[],
            scale=self.notation.expression(scale),
        )
        terms = [term._replace(factor=term.factor / scale) for term in terms]
        if all(term.residual is not None for term in terms):
            found.residuals = list(map(self._residuals, terms))
        remaining = list(self.unknowns)
        for k, term in enumerate(terms):
            if centre and (intercept := self._intercept_of(term, terms[:k] + terms[k + 1 :])):
                terms[k] = self._centred(term, intercept, found)
                remaining.remove(intercept)
        found.remaining = list(map(self.notation.expression, remaining))
        found.rows = self._rows(terms, remaining)
        return found

    def _rows(self, terms: list[Term], unknowns: list[sympy.Expr]) -> list[list[sympy.Expr]]:
        """Half the derivative by an unknown is its row of A times the unknowns, less its entry of r."""
        origin = dict.fromkeys(self.unknowns, sympy.S.Zero)
        rows: list[list[sympy.Expr]] = []
        for j, unknown in enumerate(unknowns):
            half = sympy.Add(*(term.whole.diff(unknown) / 2 for term in terms))
            later = [*(half.diff(other) for other in unknowns[j:]), -half.xreplace(origin)]
            rows.append([row[j] for row in rows] + [self._in_named_sums(entry) for entry in later])
        return rows

    # From an expression to SymPy

    def _read(self, e: Expr) -> sympy.Expr:
        if e.op == "symbol":
            return self.notation.symbol(e)
        if e.op == "div" and e.args[1].op == "symbol":  # to the checker, 1/a is a value of its own
            return self._read(e.args[0]) * self.notation.symbol(1 / e.args[1])
        match e.op, list(map(self._read, e.args)):
            case "number", []:
                return sympy.Rational(e.data)
            case "size", []:
                return self.notation.length(e.data)
            case "transpose", [a]:
                return a
            case "neg", [a]:
                return -a
            case "add", [a, b]:
                return a + b
            case "sub", [a, b]:
                return a - b
            case "div", [a, b]:
                return a / b
            case "pow", [a]:
                return self._wrapped(a) ** 2 if e.data == 2 else a**e.data
            case "mul" | "matmul", [a, b]:
                is_square = self._has_unknown(a) and self._has_unknown(b)
                product = self._wrapped(a) * self._wrapped(b) if is_square else a * b
                is_dot = e.op == "matmul" and e.args[0].cols != UNIT
                return self._total(product, e.args[1]) if is_dot else product
            case "sum", [a]:
                return self._total(a, e.args[0])
            case "mean", [a]:
                return self._total(a, e.args[0]) / self.notation.length(e.args[0].rows)
        raise NotImplementedError(f"an unknown inside {e.op} cannot be differentiated here")

    def _total(self, body: sympy.Expr, column: Expr) -> sympy.Expr:
        return Total(body.replace(Total, self._expanded), self.notation.length(column.rows))

    def _wrapped(self, linear: sympy.Expr) -> sympy.Expr:
        """factor·Residual(response - Σ unknown·column), with a name for each column that needs one."""
        linear = _unwrapped(linear).replace(Total, self._expanded)
        factor, rest = linear.as_independent(*self.unknowns, as_Add=False)
        if not rest.is_Add:
            return linear
        columns = {unknown: -rest.diff(unknown) for unknown in self.unknowns}
        response = rest.xreplace(dict.fromkeys(self.unknowns, sympy.S.Zero))
        leading = next(filter(None, (response, *columns.values())), response)
        sign = -1 if leading.could_extract_minus_sign() else 1
        fitted = sympy.Add(*(u * self.columns.named(sign * column) for u, column in columns.items()))
        response = self.columns.named(sign * response, "z")
        self.columns.responses |= self.columns.within(response) - self.columns.within(fitted)
        return sign * factor * Residual(response - fitted)

    def _terms(self, e: sympy.Expr, factor: sympy.Expr, rows: sympy.Expr | None) -> Iterator[Term]:
        """Multiply out whatever stands around the squares, and drop the terms without an unknown."""
        for part in filter(self._has_unknown, sympy.Add.make_args(e)):
            outer, body = part.as_independent(*self.unknowns, as_Add=False)
            if body.is_Add:
                yield from self._terms(body, factor * outer, rows)
            elif isinstance(body, Total):
                yield from self._terms(body.args[0], factor * outer, body.args[1])
            else:
                constant, weight = self.columns.split(self.columns.named(factor * outer, "w"))
                self.columns.weights |= self.columns.within(weight) - self.columns.within(body)
                yield Term(constant, weight, body, rows)

    # Back to expressions

    def _has_unknown(self, e: sympy.Expr) -> bool:
        return not e.free_symbols.isdisjoint(self.unknowns)

    def _in_named_sums(self, e: sympy.Expr) -> sympy.Expr:
        return sympy.expand(_unwrapped(e).replace(Total, self._expanded))

    def _expanded(self, body: sympy.Expr, rows: sympy.Expr) -> sympy.Expr:
        return self.columns.total(_unwrapped(body), rows)

    def _shown(self, derivative: sympy.Expr) -> Expr:
        """A derivative as a textbook writes it: scalars stand before each sum, and a residual is called e."""

        def outside(body: sympy.Expr, rows: sympy.Expr) -> sympy.Expr:
            factor, inner = self.columns.split(body)
            return factor * (rows if inner == 1 else Total(inner, rows))

        derivative, meanings = derivative.replace(Total, outside), self.notation.meanings
        for residual in sympy.ordered(derivative.atoms(Residual) - meanings.keys()):
            value = self.notation.expression(residual.args[0])
            meanings[residual] = value if value.is_scalar else named(self.notation.unused("e"), value)
        for summed in derivative.atoms(Total):
            meanings[summed] = total(self.notation.expression(summed.args[0]))
        return self.notation.expression(derivative)

    # Sums of squares

    def _residuals(self, term: Term) -> Residuals:
        residual, expression = term.residual, self.notation.expression
        assert residual is not None
        response = residual.xreplace(dict.fromkeys(self.unknowns, sympy.S.Zero))
        sign = 1 if residual.is_Add else -1  # a bare unknown is fitted to zero
        columns = tuple(expression(-sign * residual.diff(unknown)) for unknown in self.unknowns)
        return Residuals(
            expression(term.factor * term.weight),
            expression(response),
            columns,
            term.rows and expression(term.rows).data,
        )

    def _intercept_of(self, term: Term, others: list[Term]) -> sympy.Expr | None:
        """An unknown that adds the same to every row of this sum of squares, and occurs nowhere else."""
        if not term.rows or term.residual is None:
            return None
        own = (u for u in self.unknowns if not any(other.body.has(u) for other in others))
        return next((u for u in own if (slope := term.residual.diff(u)).is_Number and slope), None)

    def _centred(self, term: Term, intercept: sympy.Expr, found: NormalEquations) -> Term:
        """The derivative by the intercept is zero where the mean residual is. Solve that, and put it in."""
        residual, expression = term.residual, self.notation.expression
        assert residual is not None
        count = self._expanded(term.weight, term.rows)
        columns = [column for column in self.columns.labels if residual.has(column)]
        means = {column: self.columns.mean(column, term.weight, count) for column in columns}
        deviations = {column: self.columns.deviation(column, means[column]) for column in columns}
        slope = residual.diff(intercept)
        value = sympy.expand(intercept - residual.xreplace(means) / slope)
        square = Square(
            expression(intercept),
            expression(term.factor * slope**2) * expression(count),
            expression(value.xreplace(dict.fromkeys(self.unknowns, sympy.S.Zero))),
            {expression(u): expression(-value.diff(u)) for u in self.unknowns if value.has(u)},
        )
        found.intercepts.append(Intercept(square, expression(value)))
        found.positive += square.pivot.args
        centred = residual.xreplace(deviations) - residual.xreplace(dict.fromkeys(columns, sympy.S.Zero))
        return term._replace(body=Residual(sympy.expand(centred)) ** 2)


def _evidently_positive(factor: sympy.Expr) -> sympy.Expr:
    """The part of a product that is made of numbers and sizes, such as 1/(2n)."""
    constant, rest = factor.as_coeff_Mul()
    sizes = (part for part in sympy.Mul.make_args(rest) if part.is_positive)
    return abs(constant) * sympy.Mul(*sizes)
