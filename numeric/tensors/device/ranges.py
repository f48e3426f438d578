"""Groups and windows on a device. Each gives a Solution of NumPy arrays, with its fits on the last axis."""

import numpy as np
import torch
from torch import Tensor

from numeric.layout import COUNT, record_start
from numeric.solution import Solution
from numeric.tensors.device import ladder
from numeric.tensors.device.moments import STEP, choose_shifts
from numeric.tensors.device.rows import combine
from numeric.tensors.device.table import DeviceTable, Members

SHORT_WINDOW = 256  # up to here each window is summed afresh, and gets a shift of its own
SPARE_ROWS = 2**20  # how many more rows than the table has are worth copying for undecided windows


def solve_groups(table: DeviceTable, starts: np.ndarray, stops: np.ndarray) -> Solution:
    """Fit each range of rows, in each member of the batch."""
    members = table.members(*(torch.tensor(edges, device=table.device) for edges in (starts, stops)))
    size = len(members), record_start(table.k, table.model.statistics, 1)
    results = torch.empty(size, dtype=torch.float64, device=table.device)
    for places, alike in members.by_length():
        results[places] = ladder.first_rung(table, alike)
    curves = ladder.settle(table, members, results)
    return ladder.to_host(ladder.as_solution(table, results, curves, (*table.data.batch, len(starts))))


def solve_windows(table: DeviceTable, window: int, least: int) -> Solution | None:
    """Fit the window that ends at each row. One with fewer than `least` usable rows counts as empty.

    None means that so many long windows are undecided that the CPU's sliding exact kernel should serve.
    """
    stops = torch.arange(1, table.data.rows + 1, device=table.device)
    members = table.members((stops - window).clamp(min=0), stops)
    results = ladder.first_rung(table, members) if window <= SHORT_WINDOW else _slide(table, window, stops)
    unpenalised = DeviceTable(table.data, table.model._replace(ridge=0.0))  # ridge alone would give zeros
    empty = ladder.first_rung(unpenalised, Members(members.offsets[:, :1], stops[:1] * 0, 1))
    results[results[:, COUNT] < least] = empty
    if members.lengths[ladder.undecided(table, results)].sum() > 8 * len(members) + SPARE_ROWS:
        return None
    curves = ladder.settle(table, members, results)
    results[results[:, COUNT] < least] = empty  # for some windows, only the exact rung could count the rows
    return ladder.to_host(ladder.as_solution(table, results, curves, (*table.data.batch, len(stops))))


def _slide(table: DeviceTable, window: int, stops: Tensor) -> Tensor:
    """A window is the end of one block of rows and the start of the next, so no row is ever subtracted."""
    rows = len(stops)
    shifts = choose_shifts(table, table.members()).repeat_interleave(rows, 0)
    sums, error = ladder.sums_of(table, table.members(stops - 1, stops), shifts)
    blocks = torch.nn.functional.pad(sums.unflatten(-1, (-1, rows)), (0, -rows % window)).unflatten(
        -1, (-1, window)
    )
    sums, ends = _running(blocks), _running(blocks[..., :-1, :].flip(-1)).flip(-1)
    sums[..., 1:, :-1] = torch.stack(combine(tuple(sums[..., 1:, :-1]), tuple(ends[..., 1:])))
    error += (window.bit_length() + 1) * STEP
    return ladder.solve_sums(table, sums.flatten(-2)[..., :rows].flatten(-2), error, shifts)


def _running(terms: Tensor) -> Tensor:
    """Running sums along the last axis, each the root of a balanced tree."""
    sums, reach = terms.clone(), 1
    while reach < sums.shape[-1]:
        sums[..., reach:] = torch.stack(combine(tuple(sums[..., reach:]), tuple(sums[..., :-reach])))
        reach *= 2
    return sums
