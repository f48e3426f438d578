"""One entry of an array whose sizes are symbols, such as x[i] or X[i, j]·X[i, k].

An entry with up to two free indices is one expression of the algebra, a column or a matrix. Only an entry
with more, or one inside a loop that is still being solved, stays a sum of products until an index is summed.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, NamedTuple

from derive import algebra
from derive.algebra import UNIT, Expr
from derive.reader.entries.exact import Surd
from derive.reader.errors import OverBudget, Unsupported
from derive.reader.run import current

MAX_TERMS = 200
ENTRYWISE = ("add", "sub", "mul", "div", "neg", "pow", "sqrt")
Cell = Any  # a Fraction, a Surd, an Undefined, a Symbolic, or a Comparison


class Index(NamedTuple):
    """Runs over a named size. The labels -1, -2, ... are an array's axes; positive ones belong to loops."""

    label: int
    size: str


class Row(NamedTuple):
    """One fixed place along a size: at a known offset, or else the typical row of an induction."""

    offset: int | None
    size: str


class Carried:
    """Stands for what a variable holds when some turn of a loop begins."""


class Factor(NamedTuple):
    """`source` at `indices`. No source means 1 where the two indices are equal and 0 elsewhere."""

    source: Expr | Carried | None
    indices: tuple[Index, ...] = ()


Product = tuple[Factor, ...]


@dataclass(frozen=True)
class Symbolic:
    terms: tuple[tuple[Product, Fraction], ...]

    def __add__(self, other: Cell) -> Cell:
        return from_terms([*self.terms, *terms_of(other)])

    def __radd__(self, other: Cell) -> Cell:
        return from_terms([*terms_of(other), *self.terms])

    def __neg__(self) -> Cell:
        return from_terms((product, -weight) for product, weight in self.terms)

    def __sub__(self, other: Cell) -> Cell:
        return from_terms([*self.terms, *((product, -weight) for product, weight in terms_of(other))])

    def __rsub__(self, other: Cell) -> Cell:
        return from_terms([*terms_of(other), *((product, -weight) for product, weight in self.terms)])

    def __mul__(self, other: Cell) -> Cell:
        return from_terms((p + q, v * w) for p, v in self.terms for q, w in terms_of(other))

    __rmul__ = __mul__


@dataclass(frozen=True)
class Comparison:
    """`left sign right` at free indices. It gets a truth value where it is used."""

    sign: str
    left: Cell
    right: Cell


def entry(source: Expr | Carried | None, *indices: Index) -> Symbolic:
    return Symbolic((((Factor(source, indices),), Fraction(1)),))


def terms_of(cell: Cell) -> tuple[tuple[Product, Fraction], ...]:
    if isinstance(cell, Symbolic):
        return cell.terms
    if isinstance(cell, int | Fraction):
        return (((), Fraction(cell)),)
    if isinstance(cell, Comparison):
        raise Unsupported("arithmetic on the outcome of a test of each row is not read")
    return entry(constant_expression(cell)).terms


def constant_expression(cell: Cell) -> Expr:
    if isinstance(cell, Surd):
        root = algebra.sqrt(constant_expression(cell.root.square))
        return constant_expression(cell.a) + constant_expression(cell.b) * root
    if not isinstance(cell, int | Fraction):
        raise Unsupported("NaN or infinity takes part in the arithmetic")
    return algebra.number(cell)


def factors(cell: Cell) -> list[Factor]:
    if isinstance(cell, Comparison):
        return factors(cell.left) + factors(cell.right)
    return [factor for product, _ in cell.terms for factor in product] if isinstance(cell, Symbolic) else []


def indices(*cells: Cell) -> list[Index]:
    return sorted({index for cell in cells for factor in factors(cell) for index in factor.indices})


def from_terms(terms: Iterable[tuple[Product, Fraction]]) -> Cell:
    """Terms of a loop's bookkeeping cancel. All others are kept as written, for the checker to simplify."""
    plain: list[tuple[Product, Fraction]] = []
    pending: dict[Product, Fraction] = {}
    constant = Fraction(0)
    for product, weight in terms:
        if not product:
            constant += weight
        elif all(isinstance(factor.source, Expr) for factor in product):
            plain.append((product, weight))
        else:
            pending[product] = pending.get(product, Fraction(0)) + weight
    rest = [(product, weight) for product, weight in pending.items() if weight]
    if not plain and not rest:
        return constant
    if len(plain) + len(rest) > MAX_TERMS:
        raise OverBudget("the expression has too many terms")
    return Symbolic((*rest, *_merged(plain + ([((), constant)] if constant else []))))


def _merged(terms: list[tuple[Product, Fraction]]) -> list[tuple[Product, Fraction]]:
    """As one expression, if there can be one. A matrix that is built of vectors alone, as x[i] - x[j] is,
    stays a sum of their products: the checker cannot see into the entrywise product of two matrices."""
    cell = Symbolic(tuple(terms))
    free = indices(cell)
    if len(free) == 2 and all(len(factor.indices) < 2 for factor in factors(cell)):
        return terms
    return list(entry(expression(cell, *free), *free).terms) if factors(cell) and len(free) <= 2 else terms


def flip(e: Expr) -> Expr:
    return e if e.is_scalar else e.args[0] if e.op == "transpose" else e.T


def expression(cell: Cell, rows: Index | None = None, cols: Index | None = None) -> Expr:
    """The scalar, column, row or matrix whose entry at the given indices is `cell`."""

    def oriented(factor: Factor) -> Expr:
        if isinstance(factor.source, Carried):
            raise Unsupported("a value that changes in the loop is used in more than a running sum")
        if not set(factor.indices) <= {rows, cols}:
            raise Unsupported("this depends on more indices than a matrix has")
        source = factor.source or algebra.eye(factor.indices[0].size)
        return flip(source) if factor.indices and factor.indices[0] != rows else source

    result: Expr | None = None
    for product, weight in terms_of(cell):
        parts = [oriented(factor) for factor in product]
        if abs(weight) != 1 or not parts:
            parts.insert(0, algebra.number(abs(weight)))
        term = reduce(operator.mul, parts)
        if result is None:
            result = -term if weight < 0 else term
        else:
            result = result - term if weight < 0 else result + term
    assert result is not None
    if cols and result.cols == UNIT:
        result = _times(result, algebra.ones(cols.size).T)
    return _times(algebra.ones(rows.size), result) if rows and result.rows == UNIT else result


def _times(left: Expr, right: Expr) -> Expr:
    one = algebra.number(1)
    return right if left is one else left if right is one else left @ right


def from_expression(e: Expr, rows: Index | None = None, cols: Index | None = None) -> Symbolic:
    return entry(e if rows else flip(e), *filter(None, (rows, cols)))


def entrywise(function: Callable[..., Expr], *cells: Cell) -> Symbolic:
    """Apply an operation of the algebra that does not distribute over sums, such as a root."""
    free = indices(*cells)
    if len(free) > 2:
        raise Unsupported("this depends on more indices than a matrix has")

    def operand(cell: Cell) -> Expr:
        own = indices(cell)
        return expression(cell, *(index if index in own else None for index in free))

    try:
        return entry(function(*map(operand, cells)), *free)
    except algebra.ShapeError:
        raise Unsupported("this entrywise operation on a matrix of any size is not read") from None


def positions(size: str) -> Expr:
    """The column 0, 1, 2, ...; the proofs hold for any column in its place."""
    return algebra.column(f"index_{size}", size)


def typical_position(size: str) -> Expr:
    return algebra.scalar(f"k_{size}")


def changes_by_row(e: Expr) -> bool:
    """Whether `e` belongs to the step of an induction, and so stands for a different value in each turn."""
    names = (symbol.data[0] for symbol in algebra.symbols(e))
    return any(name.startswith(("k_", "running_")) or name.endswith("[k]") for name in names)


def relabel(cell: Cell, moves: Mapping[int, int | Row]) -> Cell:
    """Rename indices, or fix them at a row, all at once."""
    if isinstance(cell, Comparison):
        return Comparison(cell.sign, relabel(cell.left, moves), relabel(cell.right, moves))
    if not any(moves.get(index.label, index.label) != index.label for index in indices(cell)):
        return cell
    terms = []
    for product, weight in cell.terms:
        moved = [_moved(factor, moves) for factor in product]
        terms.append((tuple(factor for factor in moved if factor), weight))
    return from_terms(terms)


def _moved(factor: Factor, moves: Mapping[int, int | Row]) -> Factor | None:
    source, targets = factor.source, [moves.get(index.label, index.label) for index in factor.indices]
    pairs = list(zip(targets, factor.indices, strict=True))
    kept = tuple(Index(target, index.size) for target, index in pairs if isinstance(target, int))
    on_diagonal = len(kept) == 2 and kept[0] == kept[1]
    if source is None and on_diagonal:
        return None
    if len(kept) < len(pairs):
        if not isinstance(source, Expr):
            raise Unsupported("one fixed entry of an array is read while a loop changes the array")
        for position, target in enumerate(targets):
            if isinstance(target, Row):
                rows_read = current().rows_read
                if rows_read is not None and target.offset is None:
                    rows_read.append(flip(source) if position else source)
                source = flip(select(flip(source), target)) if position else select(source, target)
        return Factor(source if source.rows != UNIT else flip(source), kept)
    if isinstance(source, Expr) and on_diagonal:
        diagonal = (
            source.args[0] if source.op == "diag" else algebra.total(source * algebra.eye(source.rows)).T
        )
        return Factor(diagonal, kept[:1])
    return Factor(source, kept)


def select(e: Expr, row: Row) -> Expr:
    """One row of `e`. The unit vector that picks it is a free symbol: a proof holds for any vector there."""
    if e is positions(row.size) and row.offset != -1:
        return typical_position(row.size) if row.offset is None else algebra.number(row.offset)
    if e.op == "ones":
        return algebra.number(1)
    if e.op == "matmul":
        return select(e.args[0], row) @ e.args[1]
    if e.op == "transpose" and (inner := e.args[0]).op in ENTRYWISE and inner.op != "sqrt":
        return select(Expr(inner.op, *map(flip, inner.args), data=inner.data), row)
    if e.op in ENTRYWISE:
        return Expr(e.op, *(a if a.rows == UNIT else select(a, row) for a in e.args), data=e.data)
    place = "k" if row.offset is None else row.offset
    picked = algebra.column(f"unit_{row.size}[{place}]", row.size).T @ e
    return algebra.named(f"{e.data[0]}[{place}]", picked) if e.op == "symbol" else picked


def total(cell: Cell, index: Index) -> Cell:
    """The sum over one index."""
    return sum((_total(product, index) * weight for product, weight in terms_of(cell)), Fraction(0))


def _total(product: Product, index: Index) -> Cell:
    for position, factor in enumerate(product):
        if factor.source is None and index in factor.indices:
            other = next(other for other in factor.indices if other != index)
            rest = from_terms([(product[:position] + product[position + 1 :], Fraction(1))])
            return relabel(rest, {index.label: other.label})
    partners: dict[Index | None, Product] = {}
    for factor in product:
        if index in factor.indices:
            partner = next((other for other in factor.indices if other != index), None)
            partners[partner] = (*partners.get(partner, ()), factor)
    parts = {
        other: expression(Symbolic(((group, Fraction(1)),)), index, other)
        for other, group in partners.items()
    }
    weights = parts.pop(None, None)
    free = [other for other in parts if other]
    match list(parts.values()):
        case []:
            summed = algebra.total(weights) if weights else algebra.size(index.size)
        case [a]:
            summed = flip(a) @ weights if weights else algebra.total(a).T
        case [a, b]:
            summed = flip(a) @ (weights * b if weights else b)
        case _:
            raise Unsupported("a sum that leaves more than two indices is not read")
    rest = tuple(factor for factor in product if index not in factor.indices)
    return from_terms([((*rest, Factor(summed, tuple(free))), Fraction(1))])
