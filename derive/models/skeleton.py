"""Hides each part of an objective that has no unknown in it, such as sin(w·t), behind a symbol.

The derivation and its proof then hold for any values of these symbols, and so for those of the hidden parts.
Their cost does not grow with how involved the parts are.
"""

from collections.abc import Sequence

from derive.algebra import UNIT, Expr, is_applied, matrix, number, substitute, variables, walk
from derive.language.reading import rational

MAX_TERMS = 1000  # of the objective, multiplied out


class Skeleton:
    def __init__(self, objective: Expr, unknowns: Sequence[Expr]) -> None:
        self.hidden: dict[Expr, Expr] = {}  # each new symbol, and what it stands for
        self._moving = {e for e in walk(objective) if not set(unknowns).isdisjoint(variables(e))}
        self.has_matrices = any(not u.is_scalar for u in unknowns) or any(
            UNIT not in part.shape for e in self._moving for part in (e, *e.args)
        )
        self.objective = self._reduced(objective)
        if _terms(self.objective) > MAX_TERMS:
            raise ValueError(f"multiplied out, the objective has more than {MAX_TERMS:,} terms")

    def shown(self, e: Expr) -> Expr:
        """`e` with the hidden parts put back."""
        return substitute(e, self.hidden)

    def _reduced(self, e: Expr) -> Expr:
        if (value := rational(e)) is not None:
            return number(value)
        if not self._stays_open(e):
            return self._symbol(e)
        args = list(map(self._reduced, e.args[:1]))
        args += [
            self._symbol(a) if e.op == "div" and not is_count(a) else self._reduced(a) for a in e.args[1:]
        ]
        return Expr(e.op, *args, data=e.data)

    def _stays_open(self, e: Expr) -> bool:
        """Factors such as 1/(2n) stay in view, so that they cancel. So do sums and products of matrices."""
        if e in self._moving or e.op in ("size", "eye", "transpose"):
            return True
        if e.op in ("mul", "div") and any(map(is_count, e.args)):
            return True
        is_linear = e.op in ("add", "sub", "neg", "matmul") or (
            e.op == "mul" and any(a.is_scalar for a in e.args)
        )
        return self.has_matrices and is_linear and not e.is_scalar

    def _symbol(self, e: Expr) -> Expr:
        if e.op == "symbol" and not is_applied(e):
            return e
        if e.rows == UNIT and not e.is_scalar:
            return self._symbol(e.T).T
        symbol = next((symbol for symbol, part in self.hidden.items() if part is e), None)
        symbol = symbol or matrix(f"~part{len(self.hidden):03}", *e.shape)
        self.hidden[symbol] = e
        return symbol


def is_count(e: Expr) -> bool:
    """Whether `e` is a product or quotient of sizes and of numbers other than zero."""
    if (value := rational(e)) is not None:
        return value != 0
    return e.op == "size" or (e.op in ("mul", "div") and all(map(is_count, e.args)))


def _terms(root: Expr) -> int:
    terms: dict[Expr, int] = {}
    for e in walk(root):
        first, second, *_ = (*(terms[a] for a in e.args), 1, 1)
        is_sum = e.op in ("add", "sub")
        terms[e] = first + second if is_sum else first ** abs(e.data) if e.op == "pow" else first * second
    return terms[root]
