"""Guesses from random data. A guess only picks what to try to prove."""

import random
from fractions import Fraction

from derive import algebra
from derive.algebra.exact import Evaluator, Undefined
from derive.reader.entries.cells import Cell, expression, indices
from derive.reader.run import current


def vanishes(cell: Cell) -> bool:
    """Whether the entry seems to be zero for all data."""
    e = expression(cell, *indices(cell))
    generator, unknowns, has_value = random.Random(0), algebra.symbols(e), False
    names = {part for node in algebra.walk(e.core) for part in node.rows + node.cols if isinstance(part, str)}
    sizes = {name: 4 + len(unknowns) if name == "n" else 2 for name in names}
    length = Evaluator({}, sizes).length
    for sample in range(4):
        current().step()
        data = {}
        for symbol in unknowns:
            scale = Fraction(1000) ** generator.randint(-1, 1) if sample > 1 else 1
            rows, cols = map(length, symbol.shape)
            data[symbol] = [[scale * generator.randint(-99, 99) for _ in range(cols)] for _ in range(rows)]
        evaluator = Evaluator(data, sizes)
        try:
            if not all(map(evaluator.is_zero, evaluator(e).flat)):
                return False
        except Undefined:
            continue
        has_value = True
    return has_value
