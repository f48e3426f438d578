"""Residuals from the unrounded solution, summed from exact products."""

import torch
from torch import Tensor

from numeric.backends.torch import table as tables
from numeric.backends.torch.operands import split
from numeric.core.arithmetic import Pair
from numeric.core.tracing import ABSENT
from numeric.generated.steps import accumulate_tracked, merge, merge_tracked, product
from numeric.inputs.data import Data


def _subtract(x: Tensor, y: Tensor, curve: Tensor, centre: Tensor | None) -> Tensor:
    k = curve.shape[-1] // 2
    columns: list[Pair] = [(torch.ones_like(curve[..., 0]), ABSENT), *map(split, x.unbind(-1))]
    if centre is not None:
        columns[1] = merge(columns[1], (-centre[..., 0], -centre[..., 1]))
        for _ in range(2, k):
            columns.append(product(columns[-1], columns[1]))
    total = (*split(y), 0.0, 0.0)
    for slot, column in enumerate(columns):
        for value in column[: 1 + (column[1] is not ABSENT)]:
            for part in (curve[..., slot], curve[..., k + slot]):  # an aliased column may hold anything
                total = accumulate_tracked(total, torch.where(part == 0, 0.0, value), -part)
    high, low, _ = merge_tracked((total[0], 0.0, 0.0), total[1:3])
    return high + low


def residuals_on_device(data: Data, curve: Tensor, centre: Tensor | None) -> Tensor | None:
    """y minus the curve as (*batch, rows), or None if a product was too large to be split."""
    x, y = data.x[0].values, data.y[0].values
    assert isinstance(x, Tensor) and isinstance(y, Tensor)
    out = curve.new_empty(*torch.broadcast_shapes(data.batch, curve.shape[:-1]), data.rows)
    step = max(1, tables.CHUNK_VALUES * data.rows // (out.numel() * (curve.shape[-1] + 16) + 1))
    for first in range(0, data.rows, step):
        rows, targets = x[..., first : first + step, :], y[..., first : first + step, 0]
        part = _subtract(rows, targets, curve[..., None, :], None if centre is None else centre[..., None, :])
        if (part.isnan() & ~rows.isnan().any(-1) & ~targets.isnan()).any():
            return None
        out[..., first : first + step] = part
    return out
