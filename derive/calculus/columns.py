"""Gives names to the columns of a derivation, to their means and deviations, and to their sums."""

from functools import reduce
from operator import mul

import sympy

from derive.algebra import mean, total
from derive.algebra.printing import latex
from derive.calculus.notation import Notation, Stage


class Columns:
    """A column is a SymPy symbol that stands for its entry in any one row."""

    def __init__(self, notation: Notation) -> None:
        self.notation = notation
        self.labels: dict[sympy.Expr, str] = {}  # what each is called within the name of a sum
        self.deviations: set[sympy.Expr] = set()
        # In a sum, the weights are written first and the responses last.
        self.weights: set[sympy.Expr] = set()
        self.responses: set[sympy.Expr] = set()

    def within(self, e: sympy.Expr) -> set[sympy.Expr]:
        return {symbol for symbol in e.free_symbols if not self.notation.meanings[symbol].is_scalar}

    def split(self, product: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        """The factors that are the same in every row, and the others."""
        columns = self.within(product)
        return product.as_independent(*columns, as_Add=False) if columns else (product, sympy.S.One)

    def named(self, product: sympy.Expr, name: str | None = None) -> sympy.Expr:
        """The same, as a scalar times one column. If that needs a name it gets this one, or u1, u2, ..."""
        constant, column = self.split(product)
        if column == 1:
            return product
        if not (column.is_Symbol and column.name.isidentifier()):
            number = 1 + sum(label[0] == "u" and label[1:2].isdigit() for label in self.labels.values())
            name, typeset = (name, None) if name else (f"u{number}", f"u_{{{number}}}")
            column = self.notation.define(name, self.notation.expression(column), Stage.COLUMNS, typeset)
        self.labels.setdefault(column, column.name)
        return constant * column

    def total(self, body: sympy.Expr, rows: sympy.Expr) -> sympy.Expr:
        """The sum of `body` over the rows, in named sums. A sum is linear: Σ(a·x + b) = a·Σx + b·n."""
        parts = map(self.split, sympy.Add.make_args(sympy.expand(body)))
        return sympy.Add(*(factor * (rows if inner == 1 else self._sum(inner)) for factor, inner in parts))

    def _sum(self, product: sympy.Expr) -> sympy.Expr:
        expression = self.notation.expression
        powers = {self.named(c): int(k) for c, k in sorted(product.as_powers_dict().items(), key=str)}
        order = list(self.labels)
        columns = sorted(powers, key=lambda c: (c not in self.weights, c in self.responses, order.index(c)))
        value = total(reduce(mul, (expression(column ** powers[column]) for column in columns)))
        centred = [column for column in columns if column in self.deviations]
        labels = [self.labels[column] for column in centred or columns for _ in range(powers[column])]
        typeset = [latex(expression(sympy.Symbol(label))) for label in labels]
        gap, comma = ("", "") if all(len(label) == 1 for label in labels) else ("_", ",")
        prefix, sign = ("s", "S") if centred else ("sum", r"\Sigma")
        index = comma.join(typeset) if "".join(labels).isascii() else ",".join(typeset)
        return self.notation.define(f"{prefix}_{gap.join(labels)}", value, Stage.SUMS, f"{sign}_{{{index}}}")

    def mean(self, column: sympy.Expr, weight: sympy.Expr, total_weight: sympy.Expr) -> sympy.Expr:
        values, weights, divisor = map(self.notation.expression, (column, weight, total_weight))
        value = mean(values) if weight == 1 else total(weights * values) / divisor
        return self.notation.define(f"mean_{column}", value, Stage.MEANS, rf"\bar{{{latex(values)}}}")

    def deviation(self, column: sympy.Expr, centre: sympy.Expr) -> sympy.Expr:
        values = self.notation.expression(column)
        name = f"d{column}" if len(column.name) <= 2 else f"d_{column}"
        value = values - self.notation.expression(centre)
        deviation = self.notation.define(name, value, Stage.MEANS, rf"\tilde{{{latex(values)}}}")
        self.labels[deviation] = column.name
        self.deviations.add(deviation)
        if column in self.responses:
            self.responses.add(deviation)
        return deviation
