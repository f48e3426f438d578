"""Recurrences such as Welford's. Guess what each variable holds after k rows, and leave the checker two
claims: that the first turn establishes it, and that a later turn keeps it."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

from derive import algebra
from derive.algebra import UNIT, Expr
from derive.reader.entries.cells import (
    Cell,
    Index,
    Row,
    entry,
    expression,
    indices,
    positions,
    relabel,
    total,
    typical_position,
)
from derive.reader.entries.samples import vanishes
from derive.reader.entries.scalars import ONE, divide
from derive.reader.errors import OverBudget, Unsupported
from derive.reader.loops.heap import Heap, Slot
from derive.reader.run import current

Summation = Callable[[Cell], Cell]  # the sum of a row's entry over the rows so far
Invariant = Callable[[Summation], Cell]


def induct(heap: Heap, index: Index, turn: Callable[[Row], None]) -> bool:
    """Leave the state as it is after the last turn, or return False."""
    try:
        _induct(heap, index, turn)
    except OverBudget:
        raise
    except Unsupported:
        return False
    finally:
        current().rows_read = None
    return True


def _induct(heap: Heap, index: Index, turn: Callable[[Row], None]) -> None:
    run = current()
    first, second, typical = (Row(offset, index.size) for offset in (0, 1, None))

    def at(row: Row, cell: Cell) -> Cell:
        return relabel(cell, {index.label: row})

    turn(first)
    heap.changed()
    turn(second)
    slots = heap.changed()
    after_two = {slot: slot.now() for slot in slots}
    run.rows_read = read = []
    turn(typical)
    run.rows_read = None
    columns = [e for e in dict.fromkeys(read) if e is not positions(index.size)]

    heap.restore()
    turn(first)
    invariants: dict[Slot, list[Invariant]] = {}
    for slot in slots:
        start, after_one, observed = slot.start(), slot.now(), after_two[slot]
        if start and after_one and observed:
            found = [
                next(
                    (
                        candidate
                        for candidate in _candidates(initial, one, axes, columns, index)
                        if vanishes(candidate(lambda cell: at(first, cell) + at(second, cell)) - two)
                    ),
                    None,
                )
                for (initial, axes), (one, _), (two, _) in zip(start, after_one, observed, strict=True)
            ]
            if all(found):
                invariants[slot] = list(filter(None, found))
    claims = _claims(invariants, partial(at, first))

    running = partial(_running_sum, {}, index)
    _set(heap, slots, invariants, running)
    turn(typical)
    if heap.grown_lists() or not set(heap.changed()) <= set(slots):
        raise Unsupported("a later turn changes more than the first two")
    claims += _claims(invariants, lambda cell: running(cell) + at(typical, cell))

    temporaries = heap.new_keys()
    _set(heap, slots, invariants, lambda cell: total(cell, index))
    for container, key in temporaries:
        container[key] = None  # the caller marks them as lost
    run.claims += claims
    run.conditions += (algebra.definite(typical_position(index.size)),)


def _candidates(
    initial: Cell, after_one: Cell, axes: tuple[Index, ...], columns: list[Expr], index: Index
) -> Iterator[Invariant]:
    def entries(*along: Index) -> list[Cell]:
        width = tuple(axis.size for axis in along) or UNIT
        return [entry(e, index, *along) for e in columns if e.cols == width]

    def comoment(u: Cell, v: Cell, over: Summation) -> Cell:
        return over(u * v) - divide(over(u) * over(v), over(ONE))

    yield lambda over: after_one
    yield lambda over: initial + over(ONE)
    for u in entries(*axes) if len(axes) < 2 else []:
        yield partial(lambda u, over: divide(over(u), over(ONE)), u)
        yield partial(lambda u, over: initial + over(u), u)
    for u, v in itertools.product(entries(*axes[:1]), entries(*axes[1:])):
        yield partial(lambda u, v, over: initial + comoment(u, v, over), u, v)
        yield partial(lambda u, v, over: initial + over(u * v), u, v)
        yield partial(lambda u, v, over: divide(comoment(u, v, over), over(ONE)), u, v)
        yield partial(lambda u, v, over: divide(over(u * v), over(ONE)), u, v)


def _running_sum(symbols: dict[Cell, Expr], index: Index, cell: Cell) -> Cell:
    """A free symbol for the sum of `cell` over the rows before the typical one."""
    if cell == ONE:
        return entry(typical_position(index.size))
    axes = [other for other in indices(cell) if other != index]
    key = relabel(cell, {axis.label: k - len(axes) for k, axis in enumerate(axes)})
    rows, cols, *_ = [*(axis.size for axis in axes), 1, 1]
    return entry(symbols.setdefault(key, algebra.matrix(f"running_{len(symbols)}", rows, cols)), *axes)


def _set(heap: Heap, slots: list[Slot], invariants: dict[Slot, list[Invariant]], over: Summation) -> None:
    heap.restore()
    for slot in slots:
        slot.fill([invariant(over) for invariant in invariants[slot]]) if slot in invariants else slot.lose()


def _claims(invariants: dict[Slot, list[Invariant]], over: Summation) -> list[algebra.Fact]:
    claims = []
    for slot, expected in invariants.items():
        if not (leaves := slot.now()):
            raise Unsupported("a variable changes its shape")
        for (cell, axes), invariant in zip(leaves, expected, strict=True):
            if not vanishes(gap := cell - invariant(over)):
                raise Unsupported("the guess does not hold")
            claims.append(algebra.Fact("zero", expression(gap, *axes)))
    return claims
