"""Arrays to and from the block matrices of the algebra.

A matrix that was made whole, such as a factor of [1 X], is kept whole: its proofs are then far shorter.
"""

import operator
from collections.abc import Callable, Sequence

import numpy as np

from derive import algebra
from derive.algebra import UNIT, Expr
from derive.reader.arrays.array import Array, broadcast
from derive.reader.entries.cells import Symbolic, expression, factors, flip, from_expression
from derive.reader.entries.sizes import Axis, index_along, is_batch
from derive.reader.errors import Unsupported
from derive.reader.run import current

FACTORISATIONS = ("inv", "pinv", "cholesky", "qr", "svd", "triu")
ENTRYWISE = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def is_one_matrix(a: Array, rank: int = 2) -> bool:
    """Whether the last `rank` axes are all that there is, apart from a batch, and no loop's index is free."""
    split = max(a.ndim - rank, 0)
    return (
        all(axis == UNIT or (len(axis) == 1 and is_batch(axis[0])) for axis in a.axes[:split])
        and all(axis and not any(map(is_batch, axis)) for axis in a.axes[split:])
        and all(
            isinstance(factor.source, Expr | None) and all(index.label < 0 for index in factor.indices)
            for cell in a.cells.flat
            for factor in factors(cell)
        )
    )


def _grid(a: Array) -> list[list[Expr]]:
    rows, cols = (UNIT, UNIT, *a.axes)[-2:]
    cells = a.cells.reshape(len(rows), len(cols))
    return [
        [expression(cells[i, j], index_along(-2, row), index_along(-1, col)) for j, col in enumerate(cols)]
        for i, row in enumerate(rows)
    ]


def _whole(grid: list[list[Expr]]) -> Expr | None:
    """The matrix, if there is one, whose blocks these are."""
    wholes = current().wholes
    if known := wholes.get(tuple(map(tuple, grid))):
        return known
    if known := wholes.get(tuple(tuple(map(flip, column)) for column in zip(*grid, strict=True))):
        return flip(known)
    corner = next((e for e in (grid[0][0], flip(grid[0][0])) if e.op == "block"), None)
    if corner is None:
        return None
    source = corner.args[0]
    blocks = [[algebra.block(source, i, j) for j in range(len(source.cols))] for i in range(len(source.rows))]
    if grid == blocks:
        return source
    return flip(source) if grid == [list(map(flip, column)) for column in zip(*blocks, strict=True)] else None


def to_matrix(a: Array) -> Expr:
    """The last two axes as a matrix. As in broadcasting, one axis is a row."""
    grid = _grid(a)
    rows = [row[0] if len(row) == 1 else algebra.hstack(*row) for row in grid]
    return _whole(grid) or (rows[0] if len(rows) == 1 else algebra.vstack(*rows))


def from_matrix(e: Expr, leading: Sequence[Axis] = (), library: str = "python") -> Array:
    cells = np.empty((len(e.rows), len(e.cols)), dtype=object)
    for i, j in np.ndindex(cells.shape):
        part = algebra.block(e, i, j) if cells.size > 1 else e
        cells[i, j] = from_expression(part, index_along(-2, e.rows[i]), index_along(-1, e.cols[j]))
    return Array(cells.reshape((1,) * len(leading) + cells.shape), (*leading, *e.shape), library=library)


def from_column(e: Expr, leading: Sequence[Axis] = (), library: str = "python") -> Array:
    return _without_rows(from_matrix(flip(e), leading, library))


def from_unknown(like: Array) -> Array:
    """An array of this shape and type, of whose entries nothing is known."""
    unknown = algebra.matrix(f"unset_{next(current().labels)}", *(UNIT, UNIT, *like.axes)[-2:])
    if not is_one_matrix(like):
        raise Unsupported("an unset array of this shape is not read")
    return like.like(from_matrix(unknown).cells.reshape(like.store.shape))


def _without_rows(a: Array) -> Array:
    return a.like(a.cells[..., 0, :], a.axes[:-2] + a.axes[-1:])


def from_whole(e: Expr, axes: Sequence[Axis], rank: int, by_entries: Callable[[], Array]) -> Array:
    """The array whose last `rank` axes are `e`. Without a factorisation in `e`, its entries are spelled out,
    so that their signs are plain to see, and `e` is remembered for when the matrix is needed whole again."""
    if len(e.rows) * len(e.cols) == 1 or any(node.op.startswith(FACTORISATIONS) for node in algebra.walk(e)):
        result = from_matrix(e, axes[:-rank])
        return result if rank == 2 else _without_rows(result)
    result = by_entries()
    current().wholes[tuple(map(tuple, _grid(_last(result, rank))))] = e
    return result


def _last(a: Array, rank: int) -> Array:
    return a.like(a.cells.reshape(a.store.shape[-rank:]), a.axes[-rank:])


def entrywise_on_whole(sign: str, a: Array, b: Array, by_entries: Callable[[], Array]) -> Array | None:
    """`a sign b` as one expression, where an operand is a whole matrix of several blocks."""
    if sign not in ENTRYWISE or not any(
        x.store.size > 1 and isinstance(x.store.flat[0], Symbolic) for x in (a, b)
    ):
        return None
    rank = (
        1
        if any(any(map(is_batch, x.axes[-2])) for x in (a, b) if x.ndim > 1)
        else min(max(a.ndim, b.ndim), 2)
    )
    if not (is_one_matrix(a, rank) and is_one_matrix(b, rank)):
        return None
    axes = broadcast(a.axes, b.axes)
    a, b = _last(a, rank), _last(b, rank)
    if not any(x.store.size > 1 and _whole(_grid(x)) for x in (a, b)):
        return None
    left, right = to_matrix(a), to_matrix(b)
    if UNIT not in right.shape and (sign == "/" or (sign == "*" and UNIT not in left.shape)):
        return None
    return from_whole(ENTRYWISE[sign](left, right), axes, rank, by_entries)
