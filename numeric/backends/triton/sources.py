"""The text of the kernels. The templates supply loads, loops and stores; all arithmetic is traced.

Each lane works alone, so no kernel reduces across lanes or synchronises.
"""

import functools
import textwrap
from typing import Any, NamedTuple

import torch

from numeric.backends.torch.operands import split_integer
from numeric.backends.torch.rows import Sum, combine, design_row, normalised
from numeric.backends.torch.solving import solve_lists
from numeric.backends.triton.nodes import Node, Positive, render
from numeric.core.arithmetic import Pair, product_error
from numeric.core.layout import moment_row
from numeric.core.model import Model
from numeric.core.tracing import ABSENT
from numeric.generated.steps import merge_tracked, product

_LANE = "lane = tl.program_id(0).to(tl.int64) * LANES + tl.arange(0, LANES)"

_MOMENTS = """
def sum_moments(x, y, w, offsets, lengths, shifts, sums, members: tl.int64, parts: tl.int64,
                longest: tl.int64, x_row: tl.int64, y_row: tl.int64, w_row: tl.int64, x_column: tl.int64):
    # Each member has `parts` lanes, which take its rows in turn.
    {lane}
    lanes = members * parts
    live, member, part = lane < lanes, lane // parts, lane % parts
    length = tl.load(lengths + member, mask=live, other=0)
{before}
    first = parts * 0
    while first < longest:
{body}
        first += {unrolled} * parts
{after}
"""

_MERGE = """
def merge_parts(given, merged, entries: tl.int64, parts: tl.int64, groups: tl.int64):
    # From (3, entries, parts) to (3, entries, groups).
    {lane}
    lanes = entries * groups
    live, entry, group = lane < lanes, lane // groups, lane % groups
{before}
    first = parts * 0
    while first < parts:
        at, inside = given + entry * parts + first + group, live & (first + group < parts)
{body}
        first += groups
{after}
"""

# With a hundred tl.load and tl.store around one long computation, Triton's coalescing pass takes most of a
# minute, and finds nothing to do. These two say the same in PTX.
PLAIN_ACCESS = """
def load(pointer):
    address = pointer.to(tl.int64)
    return tl.inline_asm_elementwise("ld.global.f64 $0, [$1];", "=d,l", [address], tl.float64, True, 1)

def store(pointer, value):
    given = pointer.to(tl.int64), value.to(tl.int64, bitcast=True)
    tl.inline_asm_elementwise("st.global.b64 [$1], $2; mov.b32 $0, 0;", "=r,l,l", given, tl.int32, False, 1)
"""

_SOLVE = """
def solve_members(moments, ridge, results, lanes: tl.int64):
    {lane}
    lane = tl.minimum(lane, lanes - 1)  # spare lanes repeat the last member
{after}
"""


class Shape(NamedTuple):
    """All that the text of a moments kernel depends on."""

    dtypes: tuple[torch.dtype, ...]  # of x, y and perhaps the weights
    predictors: int
    degree: int
    drop: bool

    @property
    def slots(self) -> int:
        return 2 + self.predictors * self.degree

    @property
    def unrolled(self) -> int:
        """Rows per turn of the loop: loads in flight where registers allow."""
        return 8 if self.slots == 3 else 4 if self.slots <= 6 else 2


def _fill(template: str, body: list[str], **fields: Any) -> str:
    outer = {name: "\n".join(f"    {line}" for line in fields.pop(name, ())) for name in ("before", "after")}
    return template.format(lane=_LANE, body=textwrap.indent("\n".join(body), " " * 8), **outer, **fields)


def _load(address: str, mask: str) -> Node:
    return Node(f"tl.load({address}, mask={{}}, other=0)", Node(mask))


def _store(array: str, place: int) -> str:
    return f"tl.store({array} + {place} * lanes + lane, {{}}, mask=live)"


def _carry(names: list[Any], values: list[Any]) -> list[tuple[str, Any]]:
    return [(f"{name.template} = {{}}", value) for name, value in zip(names, values, strict=True)]


def _zeros(names: list[Node]) -> list[str]:
    return [f"{name.template} = tl.full([LANES], 0.0, tl.float64)" for name in names]


def _pair(value: Node, dtype: torch.dtype) -> Pair:
    def to_float(number: Node) -> Node:
        return Node("{}.to(tl.float32).to(tl.float64)" if dtype.itemsize < 4 else "{}.to(tl.float64)", number)

    return split_integer(value, to_float) if dtype == torch.int64 else (to_float(value), ABSENT)


def _term(a: Pair, b: Pair) -> Pair:
    if a[1] is ABSENT and b[1] is ABSENT:  # exact as it stands, so not worth renormalising
        return (rounded := a[0] * b[0]), product_error(a[0], b[0], rounded)
    return product(a, b)


def _terms(shape: Shape, turn: int) -> list[Sum]:
    """What one row adds to each entry of the sums. The length says how: plainly, as a pair, or with slack."""
    row = f"(first + {turn} * parts + part)"
    inside, (x, y, *weights) = f"{row} < length", shape.dtypes
    values = [_pair(_load(f"x + {row} * x_row + {j} * x_column", inside), x) for j in range(shape.predictors)]
    values.append(_pair(_load(f"y + {row} * y_row", inside), y))
    weight = _pair(_load(f"w + {row} * w_row", inside), weights[0]) if weights else None
    shifts = [Node(f"shift{j}") for j in range(len(values))]
    model = Model(degree=shape.degree, drop=shape.drop)
    count, sizes, columns = design_row(values, shifts, weight, Node(f"({inside})"), model)
    terms: list[Sum] = [(size,) for size in (count, *sizes)]
    for r, column in enumerate(columns):
        terms.append(_term(column, columns[0]) if weight else (*column, ABSENT) if r else (count,))
        terms += [_term(column, other) for other in columns[1 : r + 1]]
    return terms


def _add(total: Sum, term: Sum) -> Sum:
    return (
        (total[0] + term[0],)
        if len(term) == 1
        else merge_tracked((*total, ABSENT)[:3], term[:2])[: len(term)]
    )


@functools.cache
def moments_source(shape: Shape) -> str:
    rows = [_terms(shape, turn) for turn in range(shape.unrolled)]
    state = [
        tuple(Node(f"{part}{entry}") for part in ("high", "low", "slack")[: len(term)])
        for entry, term in enumerate(rows[0])
    ]
    totals: list[Sum] = list(state)
    for terms in rows:
        totals = list(map(_add, totals, terms))
    totals = [total if len(total) == 1 else normalised((*total, ABSENT))[: len(total)] for total in totals]
    names = [name for entry in state for name in entry]
    before = [
        f"{source} += tl.load(offsets + {index} * members + member, mask=live, other=0)"
        for index, source in enumerate("xyw"[: len(shape.dtypes)])
    ]
    before += [
        f"shift{j} = tl.load(shifts + member * {shape.predictors + 1} + {j}, mask=live, other=0)"
        for j in range(shape.predictors + 1)
    ]
    stores = [
        (_store("sums", part * len(state) + place), (*entry, 0.0, 0.0)[part])
        for part in range(3)
        for place, entry in enumerate(state)
    ]
    return _fill(
        _MOMENTS,
        render(_carry(names, [part for total in totals for part in total])),
        before=before + _zeros(names),
        after=render(stores),
        unrolled=shape.unrolled,
    )


@functools.cache
def merge_source() -> str:
    state = [Node(part) for part in ("high", "low", "slack")]
    total = combine(
        tuple(state), tuple(_load(f"at + {part} * entries * parts", "inside") for part in range(3))
    )
    stores = [(_store("merged", part), value) for part, value in enumerate(state)]
    return _fill(_MERGE, render(_carry(state, list(total))), before=_zeros(state), after=render(stores))


@functools.cache
def solver_source(model: Model, tolerances: tuple[float, ...]) -> str:
    k = len(tolerances)
    places = range(2 * moment_row(k, k + 1))
    moments = [Node("load(moments + {} * lanes + lane)", place) for place in places]
    results = solve_lists(moments, model, Positive("tl.load(ridge)") if model.ridge else 0.0, tolerances)
    stores = (
        (f"store(results + {place} * lanes + lane, {{}})", value) for place, value in enumerate(results)
    )
    return PLAIN_ACCESS + _fill(_SOLVE, [], after=render(stores))
