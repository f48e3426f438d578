"""Guesses from random data. A guess only picks what to assume openly, or what to try to prove."""

import random
from collections.abc import Iterator
from fractions import Fraction

from derive import algebra
from derive.algebra import Expr
from derive.algebra.exact import Evaluator, Undefined
from derive.reader.entries.cells import Cell, expression, indices
from derive.reader.entries.exact import sign
from derive.reader.run import current


def sampled_signs(e: Expr, samples: int = 10) -> Iterator[int]:
    """The signs of the entries of `e`, on data of several scales."""
    generator, unknowns = random.Random(0), algebra.symbols(e)
    names = {part for node in algebra.walk(e.core) for part in node.rows + node.cols if isinstance(part, str)}
    sizes = {name: 4 + len(unknowns) if name == "n" else 2 for name in names}
    length = Evaluator({}, sizes).length
    for sample in range(samples):
        current().step()
        data = {}
        for symbol in unknowns:
            scale = Fraction(1000) ** generator.randint(-1, 1) if sample > 1 else 1
            rows, cols = map(length, symbol.shape)
            data[symbol] = [[scale * generator.randint(-99, 99) for _ in range(cols)] for _ in range(rows)]
        evaluator = Evaluator(data, sizes)
        try:
            yield from (0 if evaluator.is_zero(value) else sign(value) for value in evaluator(e).flat)
        except Undefined:
            continue


def vanishes(cell: Cell) -> bool:
    """Whether the entry seems to be zero for all data."""
    signs = sampled_signs(expression(cell, *indices(cell)), samples=4)
    return next(signs, None) == 0 and not any(signs)
