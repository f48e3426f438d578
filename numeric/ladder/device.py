"""The sources for rows on a device. Results stay there, and only what is undecided travels to the host."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from numeric.backends.cpu.table import Table
from numeric.backends.torch.gram import STEP, choose_shifts, lay_out, sum_rows
from numeric.backends.torch.operands import on_host
from numeric.backends.torch.rows import combine
from numeric.backends.torch.solving import solve_on_device, solve_on_host
from numeric.backends.torch.table import DeviceTable, Members
from numeric.backends.triton import guard
from numeric.core.layout import COUNT, STOP
from numeric.ladder.climb import Source, climb
from numeric.ladder.rows import Rows
from numeric.ladder.windows import Windows
from numeric.solve.solution import ExactCurves, Solution, is_open

if TYPE_CHECKING:
    from numeric.solve.exact.moments import ExactMoments

MANY_MEMBERS, FEW_SLOTS = 4096, 8  # when the solve runs on the device too
TALL_ROWS = 2**15  # from here on, an undecided member's rows stay and its exact moments travel
EXACT_SLOTS = 256  # beyond this, those moments are more than the rows
SHORT_WINDOW = 256  # up to here each window is summed afresh, and gets a shift of its own
SPARE_ROWS = 2**20  # how many more rows than the table has are worth copying for undecided windows


class DeviceRows(Source):
    """Each member is a range of rows. If they are `ragged`, those of like length are summed together."""

    def __init__(self, table: DeviceTable, members: Members, ragged: bool = False) -> None:
        super().__init__(table.data.design, table.model, len(members))
        self.table, self.members, self.ragged = table, members, ragged
        self._open: Tensor | None = None  # remembered, since finding it waits for the device

    def first_pass(self) -> bool:
        if not self.ragged:
            self.results = _fit_in_pairs(self.table, self.members)
            return False
        self.results = torch.empty(self.size, dtype=torch.float64, device=self.table.device)
        for places, alike in self.members.by_length():
            self.results[places] = _fit_in_pairs(self.table, alike)
        return False

    def hand_over(self) -> None:
        """Copy the rows of undecided members to the host, unless their exact moments are less to copy."""
        undecided = self.undecided()
        for places, alike in self.members.take(undecided).by_length():
            if alike.longest >= TALL_ROWS and self.k <= EXACT_SLOTS:
                continue
            for index, chunk in alike.chunks(alike.longest * self.k):
                copy = self.table.host_table(chunk)
                ranges = copy.members()
                ranges[:, STOP] = chunk.lengths.tolist()
                solved = climb(Rows(copy, ranges))
                self.put(undecided[places[index]], solved.results, solved.curves)

    def exact_moments(self, member: int) -> "ExactMoments":
        from numeric.backends.torch.exact import exact_moments

        return exact_moments(self.table, self.members.take(np.s_[member : member + 1]))

    def undecided(self) -> Tensor:
        if self._open is None:
            self._open = is_open(self.results, self.k, self.model.statistics).nonzero()[:, 0]
        return self._open

    def put(self, members: Any, results: Any, curves: ExactCurves) -> None:
        super().put(members, torch.from_numpy(results).to(self.table.device), curves)
        self._open = None


class DeviceWindows(DeviceRows):
    """Each member is the window that ends at one row. One with under `min_rows` usable rows is empty."""

    def __init__(self, table: DeviceTable, window: int, min_rows: int) -> None:
        self.stops = torch.arange(1, table.data.rows + 1, device=table.device)
        super().__init__(table, table.members((self.stops - window).clamp(min=0), self.stops))
        self.window, self.min_rows = window, min_rows
        self.on_host: Windows | None = None
        unpenalised = DeviceTable(table.data, table.model._replace(ridge=0.0))  # ridge alone would give zeros
        self.empty = _fit_in_pairs(unpenalised, Members(self.members.offsets[:, :1], self.stops[:1] * 0, 1))

    def first_pass(self) -> bool:
        if self.window <= SHORT_WINDOW:
            self.results = _fit_in_pairs(self.table, self.members)
        else:
            self.results = _slide(self.table, self.window, self.stops)
        self._blank_short_windows()
        if self.members.lengths[self.undecided()].sum() > 8 * len(self.members) + SPARE_ROWS:
            # The host's exact kernels slide, and copying each of so many long windows would take longer.
            self.on_host = climb(
                Windows(Table(on_host(self.table.data), self.model), self.window, self.min_rows)
            )
        return self.on_host is not None

    def solution(self, shape: tuple[int, ...]) -> Solution:
        if self.on_host is not None:
            return self.on_host.solution(shape)
        self._blank_short_windows()  # for some windows, only the exact rung could count the rows
        return super().solution(shape)

    def _blank_short_windows(self) -> None:
        self.results[self.results[:, COUNT] < self.min_rows] = self.empty


def _fit_in_pairs(table: DeviceTable, members: Members) -> Tensor:
    """A result for each member, decided or not."""
    parts = []
    for _, chunk in members.chunks(table.k**2):
        shifts = choose_shifts(table, chunk)
        parts.append(_solve_sums(table, *_sums(table, chunk, shifts), shifts))
    return parts[0] if len(parts) == 1 else torch.cat(parts)


def _sums(table: DeviceTable, members: Members, shifts: Tensor) -> tuple[Tensor, float]:
    sums, error = (guard.moments_kernel(table) or sum_rows)(table, members, shifts)
    if not sums[0].sum().isfinite():
        table.check_values()
    return sums, error


def _solve_sums(table: DeviceTable, sums: Tensor, error: float, shifts: Tensor) -> Tensor:
    moments = lay_out(table, sums, error, shifts)
    if len(shifts) < MANY_MEMBERS or table.k > FEW_SLOTS:
        return solve_on_host(table, moments).T
    return (guard.solver_kernel(table) or solve_on_device)(table, moments).T


def _slide(table: DeviceTable, window: int, stops: Tensor) -> Tensor:
    """A window is the end of one block of rows and the start of the next, so no row is ever subtracted."""
    rows = len(stops)
    shifts = choose_shifts(table, table.members()).repeat_interleave(rows, 0)
    sums, error = _sums(table, table.members(stops - 1, stops), shifts)
    blocks = torch.nn.functional.pad(sums.unflatten(-1, (-1, rows)), (0, -rows % window)).unflatten(
        -1, (-1, window)
    )
    sums, ends = _running(blocks), _running(blocks[..., :-1, :].flip(-1)).flip(-1)
    sums[..., 1:, :-1] = torch.stack(combine(tuple(sums[..., 1:, :-1]), tuple(ends[..., 1:])))
    error += (window.bit_length() + 1) * STEP
    return _solve_sums(table, sums.flatten(-2)[..., :rows].flatten(-2), error, shifts)


def _running(terms: Tensor) -> Tensor:
    """Running sums along the last axis, each the root of a balanced tree."""
    sums, reach = terms.clone(), 1
    while reach < sums.shape[-1]:
        sums[..., reach:] = torch.stack(combine(tuple(sums[..., reach:]), tuple(sums[..., :-reach])))
        reach *= 2
    return sums
