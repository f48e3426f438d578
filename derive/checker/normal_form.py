"""Expands an expression into a grid of polynomials, one for each block of the matrix."""

from collections.abc import Mapping

from derive.checker.polynomials import Poly, Ring, add
from derive.checker.terms import UNIT, Dim, Expr

Grid = list[list[Poly]]


class Expander(Ring):
    """With `split`, each part of a dimension is a block; without, a stacked matrix stays one unknown.

    An operation with no expansion is an unknown that depends only on the expansions of its arguments.
    `rewrites` maps expressions to others that the caller knows to be equal.
    """

    def __init__(self, split: bool, rewrites: Mapping[Expr, Expr]) -> None:
        super().__init__()
        self.split, self.rewrites = split, rewrites
        self.sources: dict[int, Expr] = {}
        self._grids: dict[Expr, Grid] = {}

    def is_zero(self, e: Expr) -> bool:
        self.work = 0
        return not any(self.numerator(poly)[0] for row in self.expand(e.core) for poly in row)

    def blocks(self, dim: Dim) -> list[Dim]:
        return [(part,) for part in dim] if self.split else [dim]

    def expand(self, e: Expr) -> Grid:
        if e not in self._grids:
            self._grids[e] = self.expand(self.rewrites[e]) if e in self.rewrites else self._apply(e)
        return self._grids[e]

    def _apply(self, e: Expr) -> Grid:
        grids = list(map(self.expand, e.args))
        match e.op, grids:
            case "number", []:
                return [[add({((), ()): e.data.numerator if e.data.denominator == 1 else e.data})]]
            case "ones", []:
                return [[{((), self._ones(dim)): 1}] for dim in self.blocks(e.rows)]
            case "plus", _:
                return [
                    [add(*polys) for polys in zip(*rows, strict=True)] for rows in zip(*grids, strict=True)
                ]
            case "scale", [[[factor]], a]:
                return [[self.multiply(factor, poly) for poly in row] for row in a]
            case "matmul", [a, b]:
                return [[add(*map(self.multiply, row, col)) for col in zip(*b, strict=True)] for row in a]
            case "transpose", [a]:
                return [[self.transpose(poly) for poly in col] for col in zip(*a, strict=True)]
            case "diag", [a]:
                return [
                    [self.diagonal(a[i][0]) if i == j else {} for j in range(len(a))] for i in range(len(a))
                ]
            case "reciprocal" | "inv", [[[divisor]]] if e.is_scalar:
                return [[self.reciprocal(divisor)]]
            case "sqrt", [[[radicand]]] if e.is_scalar:
                root = self.atom("root", frozenset(radicand.items()))
                self.sources.setdefault(root, e)
                return [[{(((root, 1),), ()): 1}]]
            case "vstack", _ if self.split:
                return [row for grid in grids for row in grid]
            case "block", [a] if self.split:
                return [row[e.data[2] : e.data[3]] for row in a[e.data[0] : e.data[1]]]
        contents = tuple(frozenset(poly.items()) for grid in grids for row in grid for poly in row)
        whole = self.atom("unknown", e.op, e.data, tuple(a.shape for a in e.args), contents)
        self.sources.setdefault(whole, e)
        rows, cols = list(enumerate(self.blocks(e.rows))), list(enumerate(self.blocks(e.cols)))
        return [[self._unknown((whole, i, j), height, width) for j, width in cols] for i, height in rows]

    def _ones(self, dim: Dim) -> tuple[int, ...]:
        return () if dim == UNIT else (self.atom("ones", dim),)

    def _unknown(self, place: tuple[int, int, int], height: Dim, width: Dim) -> Poly:
        if height == width == UNIT:
            return {(((self.atom("scalar", *place), 1),), ()): 1}
        if UNIT not in (height, width):
            return {((), (self.atom("matrix", *place),)): 1}
        column: Poly = {((), (self.atom("diagonal", *place), *self._ones(height), *self._ones(width))): 1}
        return column if width == UNIT else self.transpose(column)
