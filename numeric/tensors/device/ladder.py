"""The ladder on a device: moments and a solve for everyone, then an exact answer for the undecided."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from numeric import ladder
from numeric.gpu import guard
from numeric.layout import DECIDED, STATUS, STOP, SUSPECT, record_start
from numeric.solution import Solution, from_results
from numeric.tensors.device.moments import choose_shifts, lay_out, sum_rows
from numeric.tensors.device.solving import solve_on_device, solve_on_host
from numeric.tensors.device.table import DeviceTable, Members

MANY_MEMBERS, FEW_SLOTS = 4096, 8  # when the solve runs on the device too
TALL_ROWS = 2**15  # from here on, an undecided member's rows stay and its exact moments travel
EXACT_SLOTS = 256  # beyond this, those moments are more than the rows

ExactCurves = dict[int, list[Any]]  # by member


def solve_members(table: DeviceTable, members: Members, shape: tuple[int, ...]) -> Solution:
    """The correctly rounded fits, as a Solution of tensors with this batch shape."""
    results = first_rung(table, members)
    return as_solution(table, results, settle(table, members, results), shape)


def first_rung(table: DeviceTable, members: Members) -> Tensor:
    """A result for each member in the layout of numeric.layout, decided or not."""
    parts = []
    for _, chunk in members.chunks(table.k**2):
        shifts = choose_shifts(table, chunk)
        parts.append(solve_sums(table, *sums_of(table, chunk, shifts), shifts))
    return parts[0] if len(parts) == 1 else torch.cat(parts)


def sums_of(table: DeviceTable, members: Members, shifts: Tensor) -> tuple[Tensor, float]:
    sums, error = (guard.moments_kernel(table) or sum_rows)(table, members, shifts)
    if not sums[0].sum().isfinite():
        table.check_values()
    return sums, error


def solve_sums(table: DeviceTable, sums: Tensor, error: float, shifts: Tensor) -> Tensor:
    moments = lay_out(table, sums, error, shifts)
    if len(shifts) < MANY_MEMBERS or table.k > FEW_SLOTS:
        return solve_on_host(table, moments).T
    return (guard.solver_kernel(table) or solve_on_device)(table, moments).T


def undecided(table: DeviceTable, results: Tensor) -> Tensor:
    status = results[:, record_start(table.k, table.model.statistics, 0) + STATUS]
    return ((status != DECIDED) | (results[:, SUSPECT] != 0)).nonzero()[:, 0]


def settle(table: DeviceTable, members: Members, results: Tensor) -> ExactCurves:
    """Replace the undecided results by exact ones."""
    curves: ExactCurves = {}
    open_places = undecided(table, results)
    for alike, group in members.take(open_places).by_length():
        for index, exact, own in _solve_exactly(table, group):
            places = open_places[alike[index]]
            results[places] = torch.from_numpy(exact).to(table.device)
            curves |= {int(places[member]): curve for member, curve in own.items()}
    return curves


def as_solution(table: DeviceTable, results: Tensor, curves: ExactCurves, shape: tuple[int, ...]) -> Solution:
    return from_results(results.reshape(*shape, -1), table.k, table.model, curves)


def _solve_exactly(table: DeviceTable, members: Members) -> Iterator[tuple[slice, np.ndarray, ExactCurves]]:
    if members.longest >= TALL_ROWS and table.k <= EXACT_SLOTS:
        from numeric.exact.solve import solve_exactly
        from numeric.tensors.device.exact import exact_moments

        for index, member in members.chunks():
            result, curves = solve_exactly(exact_moments(table, member), table.model, table.roundoffs())
            yield index, result[None], curves
        return
    for index, chunk in members.chunks(members.longest * table.k):
        copy = table.host_table(chunk)
        ranges = copy.members()
        ranges[:, STOP] = chunk.lengths.tolist()
        results, own = ladder.solve_members(copy, ranges)
        yield index, results, {member: curve for (member, _), curve in own.items()}


def to_host(solution: Solution) -> Solution:
    parts: list[Any] = [part.numpy(force=True) if isinstance(part, Tensor) else part for part in solution]
    return Solution(*parts)
