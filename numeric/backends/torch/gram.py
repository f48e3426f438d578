"""Moments in pairs, of many members, from torch's own matmul.

The columns of a block are cut into slices so short that the leading products are exact in float64. All
sums are kept as (3, entries, members): the high part, low part and slack of each entry. The entries are
the number of rows, the sum of magnitudes of each slot after 0, and the lower triangle of the Gram matrix.
"""

import torch
from torch import Tensor

from numeric.backends.torch import table as tables
from numeric.backends.torch.operands import split
from numeric.backends.torch.rows import Sum, combine, design_row
from numeric.backends.torch.table import DeviceTable, Members
from numeric.core.arithmetic import UNIT, Pair
from numeric.core.layout import ROW_EXTRAS, SHIFT, SPREAD
from numeric.core.tracing import ABSENT
from numeric.generated.steps import merge

BLOCK_ROWS = 1024
STEP = 16 * UNIT**2  # the relative error of one generated step


def choose_shifts(table: DeviceTable, members: Members) -> Tensor:
    """What to subtract from x and y, as (members, p + 1). Any choice is correct; a good one is fast."""
    model, p = table.model, table.data.design.predictors
    if not model.intercept:
        return torch.zeros(len(members), p + 1, dtype=torch.float64, device=table.device)
    samples = min(members.longest, 64 if members.longest > 256 or model.degree > 1 else 4)
    rows = torch.arange(samples, device=table.device) * (members.lengths[:, None] - 1) // max(samples - 1, 1)
    values = torch.cat([source.double() for source in table.load(members, rows)[0][:2]], -1)
    least, most = values.nan_to_num(torch.inf).amin(1), values.nan_to_num(-torch.inf).amax(1)
    spread = most - least
    shifts = torch.where((spread >= 0) & (spread < least.abs() / 16), least, 0.0)
    if model.degree > 1:
        shifts[:, 0] = 0.0 if model.ridge else ((least + most) / 2)[:, 0].nan_to_num(0.0)
    return shifts


def add_up(terms: Sum) -> Sum:
    """Add along axis 1, in pairs."""
    terms = tuple(torch.zeros_like(terms[0]) if part is ABSENT else part for part in terms)
    while half := terms[0].shape[1] // 2:
        left, right = (tuple(part[:, first : first + half] for part in terms) for first in (0, half))
        added = zip(combine(left, right), terms, strict=True)
        terms = tuple(torch.cat([new, old[:, -1:]], 1) if old.shape[1] % 2 else new for new, old in added)
    return tuple(part[:, 0] for part in terms)


def _spread_bits(rows: int) -> int:
    """The exponent of the first power of two that is at least √rows."""
    return ((rows - 1).bit_length() + 1) // 2


def _gram(high: Tensor, low: Tensor | int) -> Pair:
    """The Gram matrix of each block (..., rows, columns), within `_gram_error` of the columns' norms.

    A slice's norm is at most 2^26 units of its grid, so by Cauchy-Schwarz no partial sum of a product of two
    slices needs more than 53 bits, whatever the order of summation.
    """
    norm = high.square().sum(-2, keepdim=True).sqrt()
    bias = torch.where(norm > 0, norm / torch.frexp(norm).mantissa, 0.0) * (1.5 * 2.0**26)
    first = (high + bias) - bias
    rest = high - first
    bias = bias * 2.0 ** (_spread_bits(high.shape[-2]) - 27)
    second = (rest + bias) - bias
    cross, tail = first.mT @ second, first.mT @ (rest - second + low)
    rest = rest + low
    leading = merge((first.mT @ first, ABSENT), merge((cross, ABSENT), (cross.mT, ABSENT)))
    return merge(leading, (tail + tail.mT + rest.mT @ rest, ABSENT))


def _gram_error(rows: int) -> float:
    """The inexact products come to 8 (4^bits + 2) u of the norms, and summing loses (rows + 4) u of that."""
    return 8 * (4 ** _spread_bits(rows) + 2) * (rows + 4) * UNIT**2 + 4 * STEP


def _chunk_sums(table: DeviceTable, members: Members, shifts: Tensor, rows: Tensor, block: int) -> Sum:
    (x, y, *weights), inside = table.load(members, rows)
    row = design_row(
        [split(x), split(y)],
        [shifts[:, None, :-1], shifts[:, None, -1:]],
        split(weights[0]) if weights else None,
        inside,
        table.model,
        lambda flags: flags.any(-1, keepdim=True),
    )
    high = torch.cat([high for high, _ in row.columns], -1)
    low: Tensor | int = ABSENT
    if any(part is not ABSENT for _, part in row.columns):
        low = torch.cat([torch.zeros_like(h) if l is ABSENT else l for h, l in row.columns], -1)
    blocks = (part if isinstance(part, int) else part.unflatten(1, (-1, block)) for part in (high, low))
    r, c = torch.tril_indices(table.k + 1, table.k + 1, device=table.device)
    products = add_up((*(part[..., r, c] for part in _gram(*blocks)), ABSENT))  # type: ignore[arg-type]
    if not table.weighted:  # the mean of a centred column is all cancellation, so its sum must be exact
        for part, exact in zip(products, add_up((high, low, ABSENT)), strict=True):
            part[:, c == 0] = exact
    sizes = torch.cat([row.count.sum(1), *(size.sum(1) for size in row.sizes)], -1)
    blank = torch.zeros_like(sizes)
    return tuple(torch.cat(parts, -1).T for parts in zip((sizes, blank, blank), products, strict=True))


def sum_rows(table: DeviceTable, members: Members, shifts: Tensor) -> tuple[Tensor, float]:
    """The sums of all members, and the error of a product relative to the norms of its columns."""
    block, slots = min(members.longest, BLOCK_ROWS), table.k + 1
    cost = 4 * slots * (block + slots)  # of one block, whose slices and their products exist side by side
    blocks = -(-members.longest // block)
    step = block * min(blocks, max(1, tables.CHUNK_VALUES // cost))
    chunks = []
    for index, chunk in members.chunks(cost * step // block):
        total = None
        for first in range(0, members.longest, step):
            rows = torch.arange(first, min(first + step, blocks * block), device=table.device)
            sums = _chunk_sums(table, chunk, shifts[index], rows, block)
            total = sums if total is None else combine(total, sums)
        chunks.append(torch.stack(total or ()))
    depth = -(-members.longest // step) + step.bit_length() + 1
    return torch.cat(chunks, -1), _gram_error(block) + depth * STEP


def lay_out(table: DeviceTable, sums: Tensor, error: float, shifts: Tensor) -> Tensor:
    """The moments of numeric.core.layout, as (numbers, members)."""
    k, slots, p = table.k, table.k + 1, table.data.design.predictors
    moments = sums.new_zeros(1 + slots * (k + ROW_EXTRAS), 2, sums.shape[-1])
    rows = moments[1:].unflatten(0, (slots, k + ROW_EXTRAS))
    r, c = torch.tril_indices(slots, slots, device=table.device)
    rows[r, c] = sums[:2, slots:].transpose(0, 1)
    error += 8 * STEP * table.weighted  # the roots of the weights, and the products with them
    moments[0, 0], moments[0, 1] = sums[0, 0], error
    rows[1 : 1 + p, k + SHIFT, 0], rows[k, k + SHIFT, 0] = shifts.T[:p], shifts.T[p]
    slot = torch.arange(slots, device=table.device)
    sum_error = 2.0 * sums[2, slots + slot * (slot + 1) // 2]
    if table.weighted or table.model.degree > 1:
        norms = rows[slot, slot, 0].sqrt()
        sum_error += (error + table.model.degree * STEP) * norms[0] * norms
    rows[:, k + SPREAD, 0], rows[:, k + SPREAD, 1] = sum_error, sums[0, :slots]
    return moments.flatten(0, 1)
