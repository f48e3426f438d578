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
from derive.reader.entries.scalars import ONE, ZERO, divide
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
    turn(second)
    slots = heap.changed()
    after_two = {slot: slot.settled() for slot in slots}
    read: list[Expr] = []
    run.rows_read = read
    turn(typical)
    run.rows_read = None
    columns = [e for e in dict.fromkeys(read) if e is not positions(index.size)]

    def guess(after_one: Cell, after_two: Cell, axes: tuple[Index, ...]) -> Invariant | None:
        for shape in _candidates(axes, columns, index):
            offset = after_one - shape(partial(at, first))
            offset = ZERO if vanishes(offset) else offset
            if vanishes(offset + shape(lambda cell: at(first, cell) + at(second, cell)) - after_two):
                return partial(_shifted, shape, offset)
        return None

    heap.restore()
    turn(first)
    invariants: dict[Slot, list[Invariant]] = {}
    for slot in slots:
        after_one, observed = slot.settled(), after_two[slot]
        if after_one and observed:
            pairs = zip(after_one, observed, strict=True)
            found = [guess(one, two, axes) for (one, axes), (two, _) in pairs]
            if all(found):
                invariants[slot] = list(filter(None, found))
    claims = _claims(invariants, partial(at, first))

    running = partial(_running_sum, {}, index)
    _set(heap, slots, invariants, running)
    turn(typical)
    if heap.grown_lists() or not set(heap.changed()) <= set(slots) or not all(map(Slot.now, invariants)):
        raise Unsupported("a later turn changes more than the first two")
    claims += _claims(invariants, lambda cell: running(cell) + at(typical, cell))

    temporaries = heap.new_keys()
    _set(heap, slots, invariants, lambda cell: total(cell, index))
    for container, key in temporaries:
        container[key] = None  # the caller marks them as lost
    run.claims += claims
    run.conditions += (algebra.definite(typical_position(index.size)),)


def _shifted(shape: Invariant, offset: Cell, over: Summation) -> Cell:
    return offset + shape(over)


def _candidates(axes: tuple[Index, ...], columns: list[Expr], index: Index) -> Iterator[Invariant]:
    """Up to a constant: a count, or a sum or mean of the entries that were read, or of products of two."""

    def entries(*along: Index) -> list[Cell]:
        width = tuple(axis.size for axis in along) or UNIT
        return [entry(e, index, *along) for e in columns if e.cols == width]

    def plain(u: Cell, over: Summation) -> Cell:
        return over(u)

    def centred(u: Cell, v: Cell, over: Summation) -> Cell:
        return over(u * v) - divide(over(u) * over(v), over(ONE))

    def per_row(summed: Invariant, over: Summation) -> Cell:
        return divide(summed(over), over(ONE))

    sums = [partial(plain, u) for u in (entries(*axes) if len(axes) < 2 else [])]
    for u, v in itertools.product(entries(*axes[:1]), entries(*axes[1:])):
        sums += [partial(centred, u, v), partial(plain, u * v)]
    yield lambda over: ZERO
    yield partial(plain, ONE)
    yield from sums
    yield from (partial(per_row, summed) for summed in sums)


def _running_sum(symbols: dict[Cell, Expr], index: Index, cell: Cell) -> Cell:
    """A free symbol for the sum of `cell` over the rows before the typical one."""
    if cell == ONE:
        return entry(typical_position(index.size))
    axes = [other for other in indices(cell) if other != index]
    key = expression(cell, index, *axes) if len(axes) < 2 else cell  # whichever axis it lies along
    rows, cols, *_ = [*(axis.size for axis in axes), 1, 1]
    return entry(symbols.setdefault(key, algebra.matrix(f"running_{len(symbols)}", rows, cols)), *axes)


def _set(heap: Heap, slots: list[Slot], invariants: dict[Slot, list[Invariant]], over: Summation) -> None:
    heap.restore()
    for slot in slots:
        slot.fill([invariant(over) for invariant in invariants[slot]]) if slot in invariants else slot.lose()


def _claims(invariants: dict[Slot, list[Invariant]], over: Summation) -> list[algebra.Fact]:
    claims = []
    for slot, expected in invariants.items():
        if not (leaves := slot.settled()):
            raise Unsupported("a variable changes its shape")
        for (cell, axes), invariant in zip(leaves, expected, strict=True):
            if not vanishes(gap := cell - invariant(over)):
                raise Unsupported("the guess does not hold")
            claims.append(algebra.Fact("zero", expression(gap, *axes)))
    return claims
