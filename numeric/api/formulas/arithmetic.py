"""Arithmetic on columns. Integers and times stay exact while int64 holds them; the rest is float64."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from numeric.inputs.blocks import (
    BFLOAT16,
    FLOAT64,
    FORMATS,
    MISSING_INTEGER,
    NULLABLE,
    Block,
    Kind,
    gapped_block,
)

_LARGEST = 2.0**63 * (1 - 2.0**-40)  # a result whose estimate in floats is below this fits int64


def as_block(value: Any) -> Block:
    """A number becomes a block without an axis. A whole one is an integer, so that 1e9 rounds nothing."""
    if isinstance(value, Block):
        return value
    if not isinstance(value, int | float):
        raise TypeError(f"{value!r:.40} is no number, and no column of numbers")
    is_whole = abs(value) < 2**63 and value == int(value)
    array = np.array(int(value) if is_whole else float(value))
    return Block(array, FORMATS[array.dtype])


def gaps_of(block: Block) -> np.ndarray:
    if block.format.storage == NULLABLE.storage:
        return block.values == MISSING_INTEGER
    return np.isnan(block.floats()) if block.format.precision else np.zeros(block.values.shape, bool)


def calculate(operation: Callable[[Any, Any], Any], left: Block, right: Block) -> Block:
    if {left.format.kind, right.format.kind} == {Kind.NAIVE_TIME, Kind.ZONED_TIME}:
        raise TypeError("one column of times has a zone and the other has none. Set or remove the zone")
    floats = np.asarray(operation(left.floats(), right.floats()))
    if operation is operator.pow:  # NaN to the power of 0 is 1
        floats = np.where(gaps_of(left) | gaps_of(right), np.nan, floats)
    ticks = None if left.format.precision or right.format.precision else _exact_ticks(operation, left, right)
    if ticks is None or (np.abs(floats) * ticks >= _LARGEST).any():
        return Block(floats, FLOAT64)
    gaps = np.isnan(floats)
    integers = [np.where(gaps, 0, block.values).astype(np.int64) for block in (left, right)]
    if operation in (operator.add, operator.sub):  # an operand may wrap around, but the result is in range
        integers = [
            own * (ticks // (block.format.ticks or 1))
            for own, block in zip(integers, (left, right), strict=True)
        ]
    return Block(
        np.where(gaps, MISSING_INTEGER, operation(*integers)), NULLABLE._replace(ticks=ticks * (ticks > 1))
    )


def _exact_ticks(operation: Callable[[Any, Any], Any], left: Block, right: Block) -> int | None:
    """How many ticks of an exact result make 1, or None if the result is no whole number of ticks."""
    coarser, finer = sorted(block.format.ticks or 1 for block in (left, right))
    if operation in (operator.add, operator.sub) or (operation is operator.mul and coarser == 1):
        return finer
    if operation in (operator.floordiv, operator.mod) and finer == 1:
        return (
            1
            if right.values.all() and np.dtype(np.uint64) not in (left.values.dtype, right.values.dtype)
            else None
        )
    return 1 if operation is operator.pow and finer == 1 and (right.values >= 0).all() else None


def compare(relation: Callable[[Any, Any], Any], left: Block, right: Block) -> Block:
    difference = calculate(operator.sub, left, right).floats()
    return truth(relation(difference, 0), np.isnan(difference))


def truth(holds: np.ndarray, gaps: np.ndarray) -> Block:
    return Block(np.where(gaps, MISSING_INTEGER, np.asarray(holds, np.int64)), NULLABLE)


def interact(left: Block, right: Block) -> Block:
    """A product. A column times a dummy keeps its dtype, and so the precision that aliasing allows for."""
    for dummy, other in ((left, right), (right, left)):
        if dummy.values.dtype == bool:
            kept = dummy.values | gaps_of(other)
            return Block(np.where(kept, other.values, other.values.dtype.type(0)), other.format)
    return calculate(operator.mul, left, right)


def with_gaps(block: Block, gaps: np.ndarray) -> Block:
    if block.format.storage == NULLABLE.storage:
        return Block(np.where(gaps, MISSING_INTEGER, block.values), block.format)
    values = block.floats() if block.format == BFLOAT16 else block.values
    return gapped_block(np.broadcast_to(values, gaps.shape), gaps, "A column")
