"""Loops over a symbolic size: running sums, one write or append for each row, and else an induction.

The body is read once, at a typical index, with every variable that it changes replaced by a stand-in.
"""

from collections.abc import Callable, Iterable, Iterator
from operator import is_not
from typing import Any

from derive.reader.arrays.array import Array
from derive.reader.arrays.values import LOST, Each, arrays_in
from derive.reader.entries.cells import (
    Carried,
    Cell,
    Factor,
    Index,
    Row,
    entry,
    factors,
    from_terms,
    relabel,
    terms_of,
    total,
)
from derive.reader.errors import OverBudget, Unsupported
from derive.reader.loops.heap import Heap, Slot
from derive.reader.loops.induction import induct
from derive.reader.run import current

MAX_NESTING = 3


def repeat(each: Each, body: Callable[[Any], None], *roots: Any, skip_first: bool = False) -> None:
    """Have the effect of `body(value)` for each value in turn. It may change only what `roots` reach."""
    run, heap = current(), Heap(each, *roots)
    index = Index(next(run.labels), each.index.size)
    if len(run.loops) >= MAX_NESTING:
        raise Unsupported(f"more than {MAX_NESTING} loops over rows or columns are nested")

    def turn(place: Index | Row) -> None:
        if skip_first and place == Row(0, index.size):
            return
        run.loops.append(index.label)
        try:
            body(each.at(place))
        finally:
            run.loops.pop()

    try:
        if skip_first:
            raise Unsupported("a loop from the second row is read only where it keeps running sums or means")
        _accumulate(heap, index, turn)
    except OverBudget:
        raise
    except Unsupported:
        heap.restore()
        if run.loops or not induct(heap, index, turn):
            raise
    for container, key in heap.new_keys():
        container[key] = LOST


def collect(each: Each, produce: Callable[[Any], Iterable[Any]], *roots: Any) -> list[Any]:
    """A comprehension: what `produce(value)` yields for each value, as a run of the same length."""
    results: list[Any] = []
    repeat(each, lambda value: results.extend(produce(value)), results, *roots)
    return results


def collect_lazily(
    each: Each, produce: Callable[[Any], Iterable[Any]], reads: Callable[[], list[Any]], *roots: Any
) -> Iterator[Any]:
    """A generator takes turns with the code that consumes it, but is read all at once. That comes to the
    same only if what it `reads` is still unchanged when the consumer asks for more."""
    before = reads()
    heap = Heap(before)
    yield from collect(each, produce, *roots)
    if heap.changed() or heap.grown_lists() or heap.new_keys() or any(map(is_not, before, reads())):
        raise Unsupported("what an iterator reads is changed while it is consumed")


def _accumulate(heap: Heap, index: Index, turn: Callable[[Index], None]) -> None:
    stand_ins: dict[Slot, list[Cell]] = {}
    lists: dict[int, tuple[list[Any], list[Any]]] = {}
    while True:  # until a turn changes nothing that has not been given a stand-in
        turn(index)
        appended = {identity: now[1:] for identity, (now, _) in lists.items()}
        for now, then in lists.values():
            if now[:1] != [LOST]:
                raise Unsupported("the loop both appends to a list and changes it")
            now[:] = then
        new_slots = [slot for slot in heap.changed() if slot not in stand_ins]
        new_lists = {id(now): (now, then) for now, then in heap.grown_lists()}
        if not new_slots and not new_lists:
            break
        heap.restore()
        for slot in new_slots:
            stand_ins[slot] = [entry(Carried(), *indices) for _, indices in slot.start() or []]
        for slot, cells in stand_ins.items():
            slot.fill(cells) if cells else slot.lose()
        lists |= new_lists
        for now, _ in lists.values():
            now[:] = [LOST]

    carried = {factor.source for cells in stand_ins.values() for cell in cells for factor in factors(cell)}
    finals = {slot: _final_cells(slot, cells, index, carried) for slot, cells in stand_ins.items()}
    for slot, final in finals.items():
        slot.fill(final) if final else slot.lose()
    for identity, items in appended.items():
        cells = [cell for array in arrays_in(items) for cell in array.store.flat]
        if len(items) != 1 or isinstance(items[0], Each) or any(_mentions(cell, carried) for cell in cells):
            raise Unsupported("the loop does not append one independent item for each row")
        if _is_shared(items[0], heap):
            raise Unsupported("the loop appends the same list or array again and again")
        lists[identity][0].append(Each(index, items[0]))


def _is_shared(item: Any, heap: Heap) -> bool:
    """Whether a later turn could change what an earlier one appended."""
    stores = {id(slot.container) for slot in heap.slots}
    return id(item) in stores or (isinstance(item, Array) and item.ndim > 0 and id(item.store) in stores)


def _mentions(cell: Cell, carried: set[Any]) -> bool:
    return any(factor.source in carried for factor in factors(cell))


def _final_cells(slot: Slot, stand_ins: list[Cell], index: Index, carried: set[Any]) -> list[Cell] | None:
    """What the slot holds after the last turn, or None if each turn merely overwrites it."""
    start, now = slot.start(), slot.now()
    if not start or not now or not any(_mentions(cell, carried) for cell, _ in now):
        return None
    finals = []
    for stand_in, (first, _), (after, _) in zip(stand_ins, start, now, strict=True):
        change = _own_entry_resolved(after - stand_in, factors(stand_in)[0], first, index)
        if _mentions(change, carried):
            raise Unsupported("the loop is neither a running sum nor a recurrence that the reader knows")
        finals.append(first + total(change, index))
    if [cell for cell, _ in now] == stand_ins:
        raise Unsupported("the first turn of the loop differs from the others")
    return finals


def _own_entry_resolved(change: Cell, stand_in: Factor, first: Cell, index: Index) -> Cell:
    """If turn i changes only entry i, then that entry still has its first value when the turn reads it."""
    for position, axis in enumerate(stand_in.indices):
        if all(Factor(None, (axis, index)) in product for product, _ in terms_of(change)):
            resolved = from_terms([])
            for product, weight in terms_of(change):
                own = [f for f in product if f.source is stand_in.source and f.indices[position] == index]
                term = from_terms([(tuple(f for f in product if f not in own), weight)])
                for factor in own:
                    moves = {
                        old.label: new.label
                        for old, new in zip(stand_in.indices, factor.indices, strict=True)
                    }
                    term = term * relabel(first, moves)
                resolved = resolved + term
            return resolved
    return change
