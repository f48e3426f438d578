"""Axes and positions on them. An axis is a run of parts, each one entry or a named size, as in (1, "p")."""

from collections import Counter
from fractions import Fraction
from typing import Any

from derive import algebra
from derive.algebra import Dim, Expr
from derive.reader.entries.cells import Cell, Index, Row, Symbolic, entry, positions, typical_position
from derive.reader.errors import OverBudget, Raised, Unsupported
from derive.reader.run import current

Axis = Dim
Linear = dict[Any, Fraction]  # the weights of 1, of named sizes, and of a loop's Index or Row
MAX_ENTRIES = 10_000


def is_batch(part: int | str) -> bool:
    """Along a size named "batch...", an array holds one typical member, and members must never meet."""
    return isinstance(part, str) and part.startswith("batch")


def is_fixed(*axes: Axis) -> bool:
    return not any(isinstance(part, str) for axis in axes for part in axis)


def index_along(label: int, part: int | str) -> Index | None:
    if is_batch(part):
        raise Unsupported("this mixes the members of a batch")
    return Index(label, part) if isinstance(part, str) else None


def length(axis: Axis) -> Cell:
    return sum((entry(algebra.size(part)) for part in axis if isinstance(part, str)), Fraction(axis.count(1)))


def linear(cell: Cell) -> Linear | None:
    """`cell` as a weighted sum of sizes and loop positions, if it is one."""
    if isinstance(cell, int | Fraction):
        return {1: Fraction(cell)} if cell else {}
    if isinstance(cell, Symbolic) and len(cell.terms) == 1:
        match cell.terms[0]:
            case ((Expr() as source, free),), 1 if len(free) <= 1:
                return _linear(source, free)
    return None


def _linear(e: Expr, free: tuple[Index, ...]) -> Linear | None:
    if e.op == "number":
        return linear(e.data)
    if e.op == "size":
        return _weights(e.data)
    if e.op == "symbol":
        size = e.data[0].partition("_")[2]
        if free and e is positions(free[0].size):
            return {free[0]: Fraction(1)}
        return {Row(None, size): Fraction(1)} if e is typical_position(size) else None
    if e.op not in ("add", "sub", "neg", "mul"):
        return None
    match e.op, [_linear(arg, free) for arg in e.args]:
        case "add" | "sub", [dict(a), dict(b)]:
            return _combine(a, b, 1 if e.op == "add" else -1)
        case "neg", [dict(a)]:
            return _combine({}, a, -1)
        case "mul", [dict(a), dict(b)] if a.keys() <= {1}:
            return _combine({}, b, a.get(1, 0))
    return None


def _weights(axis: Axis) -> Linear:
    return {part: Fraction(count) for part, count in Counter(axis).items()}


def _combine(a: Linear, b: Linear, weight: Fraction | int) -> Linear:
    summed = {atom: a.get(atom, Fraction(0)) + weight * b.get(atom, 0) for atom in (*a, *b)}
    return {atom: value for atom, value in summed.items() if value}


def axis_of(count: Cell) -> Axis:
    """A new axis with `count` entries."""
    form = linear(count)
    if form is None or any(w < 0 or w.denominator > 1 or isinstance(atom, tuple) for atom, w in form.items()):
        raise Unsupported("a length that covers only some of the rows or columns is not read for every size")
    if sum(form.values()) > MAX_ENTRIES:
        raise OverBudget(f"arrays and loops of more than {MAX_ENTRIES} entries are not read")
    units = (1,) * int(form.pop(1, 0))
    named = tuple(name for name, weight in form.items() for _ in range(int(weight)))
    current().layout_mattered |= bool(units and named)
    return units + named if current().ones_first else named + units


def _from_start(axis: Axis, offset: Cell) -> Linear:
    form = linear(offset)
    if form is None:
        raise Unsupported("this index is not read for every size")
    return _combine(form, _weights(axis), 1) if form and max(form.values()) < 0 else form


def locate(axis: Axis, offset: Cell) -> tuple[int, Index | Row | None]:
    """The part of the axis where `offset` lies, and the place within that part."""
    if is_fixed(axis) and isinstance(offset, int | Fraction):
        if not -len(axis) <= offset < len(axis):
            raise Raised("the index is out of range", "IndexError")
        return int(offset) % len(axis), None
    form = _from_start(axis, offset)
    within = [_combine(form, _weights(axis[:k]), -1) for k in range(len(axis))]
    for k, (part, rest) in enumerate(zip(axis, within, strict=True)):
        if not isinstance(part, str):
            if not rest:
                return k, None
        elif not is_batch(part):
            match list(rest.items()):
                case [(Index(_, size) | Row(_, size) as place, 1)] if size == part:
                    return k, place
            if not rest or (rest == {1: 1} and part == "n"):
                return k, Row(len(rest), part)
            if rest == {part: 1, 1: -1}:
                return k, Row(-1, part)
    raise Unsupported("this index is not read for every size")


def span(axis: Axis, start: Cell, stop: Cell, step: Cell) -> slice:
    """A slice of entries as a slice of parts."""
    if is_fixed(axis) and all(isinstance(bound, int | Fraction | None) for bound in (start, stop, step)):
        return slice(*(None if bound is None else int(bound) for bound in (start, stop, step)))
    edges = [_weights(axis[:k]) for k in range(len(axis) + 1)]
    bounds = [None if bound is None else _from_start(axis, bound) for bound in (start, stop)]
    if step not in (None, 1) or any(bound is not None and bound not in edges for bound in bounds):
        raise Unsupported("a slice that takes only some of the rows or columns is not read for every size")
    return slice(*(None if bound is None else edges.index(bound) for bound in bounds))
