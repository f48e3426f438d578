"""The sources for rows on a device. Results stay there, and only what is undecided travels to the host."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from numeric.backends.cpu.solving import NO_EVIDENCE, solve_singly
from numeric.backends.torch import table as tables
from numeric.backends.torch.operands import copied, describe
from numeric.backends.torch.table import DeviceTable, Members
from numeric.backends.triton import guard, passes
from numeric.core.layout import COUNT, DECIDED, EXACT, REFINE, STOP, SUSPECT, moment_row, result_size
from numeric.ladder.batches import LAPACK_SLOTS, solve_batch
from numeric.ladder.climb import Source, climb
from numeric.ladder.rows import Rows
from numeric.ladder.wide import PAIR_SLOTS, WideMembers, WideRows
from numeric.ladder.windows import Windows
from numeric.solve.solution import Solution, is_open, records

if TYPE_CHECKING:
    from numeric.solve.exact.moments import ExactMoments

MANY_MEMBERS = 128  # a lane is far slower than a CPU core, so for fewer the moments go to the CPU's solver
TALL_ROWS = 2**15  # from here on, an undecided member's rows stay and its exact moments travel
EXACT_SLOTS = 256  # beyond this, those moments are more than the rows
LONGEST_WINDOW = 4096  # each window is summed afresh, whereas the CPU's cost does not grow with its length
SPARE_ROWS = 2**20  # how many more rows than the table has are worth copying for undecided windows


class DeviceRows(Source):
    """Each member is a range of rows. If they are `ragged`, those of like length are summed together."""

    def __init__(self, table: DeviceTable, members: Members, ragged: bool = False) -> None:
        super().__init__(table.data.design, table.model, len(members.numbers))
        self.table, self.members, self.ragged = table, members, ragged
        self.results = torch.empty(self.size[::-1], dtype=torch.float64, device=table.device).T

    def first_pass(self) -> bool:
        members, outcomes = self.table.by_shared_x(self.members), []
        for alike in members.by_length() if self.ragged else [members]:
            outcomes += [self._fit(chunk, refining=False) for chunk in alike.chunks(self.k)]
        if all(outcomes) or not len(self.undecided()):
            return True
        if not (self.records().status < EXACT).all():  # as for a value that is not allowed
            self.table.check_values()
        return False

    def second_pass(self) -> None:
        wanted = (self.records().status[:, 0] == REFINE) & (self.results[:, SUSPECT] == 0)
        for alike in self.members.take(wanted & (self.results[:, COUNT] > 0)).by_length():
            if alike.longest <= tables.CHUNK_VALUES:  # the residuals are stored
                for chunk in alike.chunks(self.k, alike.longest):
                    self._fit(chunk, refining=True)

    def _fit(self, members: Members, refining: bool) -> bool:
        """Return True if these members are known to be decided."""
        (count, responses), k = members.numbers.shape, self.k
        # The CPU factorises once for all responses, and the device once for each.
        stays = count * (k + 3 * responses) >= MANY_MEMBERS * (k + 3)
        if _is_trusted(self.table, responses, stays, refining):
            return _fit_in_pairs(self.table, members, self.results, stays, refining)
        self.results[members.numbers.flatten()] = torch.nan  # which is undecided
        return False

    def hand_over(self) -> None:
        """Copy the rows of undecided members to the host, unless their exact moments are less to copy."""
        for alike in self.members.take(self.undecided()).by_length():
            if alike.longest >= TALL_ROWS and self.k <= EXACT_SLOTS:
                continue
            for chunk in alike.chunks(self.k, alike.longest * self.k):
                copy = self.table.host_table(chunk)
                ranges = copy.members()
                ranges[:, STOP] = chunk.lengths().tolist()
                # Not `rows_source`, whose single wide fit would leave its standard errors for later.
                solved = climb((Rows if self.k <= LAPACK_SLOTS else WideMembers)(copy, ranges))
                self.put(chunk.numbers[:, 0], solved.results, solved.curves)

    def exact_moments(self, member: int) -> "ExactMoments":
        from numeric.backends.torch.exact import exact_moments

        place, span = divmod(member, len(self.members.starts))
        rows = slice(int(self.members.starts[span]), int(self.members.stops[span]))
        return exact_moments(self.table, np.unravel_index(place, self.table.data.batch), rows)

    def undecided(self) -> Tensor:
        return is_open(self.results, self.k, self.model.statistics).nonzero()[:, 0]

    def put(self, members: Any, results: Any, curves: Any) -> None:
        super().put(members, copied(results, self.table.device), curves)


class DeviceWindows(DeviceRows):
    """Each member is the window that ends at one row. One with under `min_rows` usable rows is empty."""

    def __init__(self, table: DeviceTable, window: int, min_rows: int) -> None:
        stops = torch.arange(1, table.data.rows + 1, device=table.device)
        super().__init__(table, table.members((stops - window).clamp(min=0), stops, window))
        self.min_rows, self.is_served = min_rows, True

    def first_pass(self) -> bool:
        super().first_pass()
        nothing, empty = np.zeros((1, 2 * moment_row(self.k, self.k + 1))), np.zeros((1, self.size[1]))
        unpenalised = tuple(self.model._replace(ridge=0.0))  # ridge alone would give zeros
        solve_singly(nothing, empty, NO_EVIDENCE, self.table.tolerances, 1, unpenalised, False)
        counts = self.results[:, COUNT]
        self.results[counts < self.min_rows] = copied(empty, self.table.device)
        # The host's exact kernels slide, and copying each of very many windows would take longer.
        rows = self.members.take(self.undecided()).lengths().sum()
        self.is_served = bool(rows <= 8 * self.size[0] + SPARE_ROWS and not counts.isnan().any())
        return not self.is_served


class WideDeviceRows(WideRows):
    """One wide fit. The device sums its rows and its residuals, and LAPACK solves on the host."""

    table: Any

    def moments_of(self, chosen: np.ndarray | None = None, curves: np.ndarray | None = None) -> np.ndarray:
        given = None if curves is None else copied(curves[0], self.table.device)
        return _on_host(passes.sum_moments(self.table, self.table.members(), given))


def solve_whole(table: Any) -> Solution:
    batch, k = table.data.batch, table.k
    suits_kernels = table.data.rows > k and guard.has_triton(table.device)
    if k > LAPACK_SLOTS and math.prod(batch) == 1 and suits_kernels and _is_trusted(table, 1, False, False):
        wide = WideDeviceRows(table, np.zeros(1))
        can_refine = not wide.first_pass() and wide.factor and np.isfinite(wide.records().curve).all()
        if can_refine and _is_trusted(table, 1, False, True):
            wide.second_pass()
        if not len(wide.undecided()):
            return wide.solution(batch)
        suits_kernels = not wide.factor and not wide.results[0, SUSPECT]  # then they can refine in pairs
    if k > (PAIR_SLOTS if suits_kernels else EXACT_SLOTS):
        return solve_batch(table.on_host())
    return climb(DeviceRows(table, table.members())).solution(batch)


def solve_windows(table: DeviceTable, window: int, min_rows: int) -> Solution:
    shape = *table.data.batch, table.data.rows
    if window <= LONGEST_WINDOW and guard.has_triton(table.device):
        table.check_values()  # a window that is left empty would hide a bad value
        source = DeviceWindows(table, window, min_rows)
        if climb(source).is_served:
            return source.solution(shape)
    return climb(Windows(table.on_host(), window, min_rows)).solution(shape)


def _on_host(moments: Tensor) -> np.ndarray:
    return moments.contiguous().flatten(1).numpy(force=True)


def _fit_in_pairs(table: DeviceTable, members: Members, results: Tensor, stays: bool, refining: bool) -> bool:
    """Write the members' results. Return True if they are known to be decided."""
    (count, responses), k, statistics = members.numbers.shape, table.k, table.model.statistics
    priors = results[members.numbers[:, 0]] if refining else None
    curves = records(priors, k, statistics).curve[:, 0] if refining else None
    moments = passes.sum_moments(table, members, curves)
    if stays:
        passes.solve(table, moments, members.numbers, results, refining)
        return False
    solved = np.zeros((count, result_size(k, statistics, responses))) if priors is None else _on_host(priors)
    settings = table.tolerances, responses, tuple(table.model), refining
    decided = solve_singly(_on_host(moments), solved, NO_EVIDENCE, *settings)
    shared, own = np.split(solved, [result_size(k, statistics, 0)], axis=1)
    each = np.hstack((shared.repeat(responses, axis=0), own.reshape(count * responses, -1)))
    results[members.numbers.flatten()] = copied(each, table.device)
    return decided


def _is_trusted(table: DeviceTable, responses: int, stays: bool, refining: bool) -> bool:
    """Whether this pass's kernels may run. A small table with the same plan tries them."""
    plan, (x, y, *weights) = passes.plan_of(table, responses, refining), table.sources
    columns, count = (table.k - 1, responses) if plan.k else (2 * plan.size - 1, 1)

    def run_trial(seed: int) -> DeviceRows:
        degree, ridge = columns if plan.powers else 1, float(table.model.ridge > 0)
        given = [guard.trial_values(x, columns // degree, seed, shifted=not plan.powers)]
        given += [guard.trial_values(y, count, seed + 1).transpose(0, -1 if count > 1 else 0)[..., 0]]
        given += [guard.trial_values(own, 1, seed + 2)[..., 0] for own in weights]
        trial = DeviceTable(describe(*given), table.model._replace(degree=degree, ridge=ridge))
        source = DeviceRows(trial, trial.members())
        _fit_in_pairs(trial, members := trial.by_shared_x(source.members), source.results, stays, False)
        if refining:
            source.records().curve.mul_(1 + 2.0**-20)
            _fit_in_pairs(trial, members, source.results, stays, True)
        return source

    def agrees() -> bool:
        """The first trial that is decided counts. Bools may give a true zero, which no first pass decides."""
        for source in map(run_trial, (0, 3, 6)):
            if (source.records().status == DECIDED).all():  # suspects may remain, as for powers of a bool
                found = source.solution(source.table.data.batch).map(lambda own: own.numpy(force=True))
                return guard.is_same(found, solve_batch(source.table.on_host()))
        return False

    kind = plan, tuple(own.dtype for own in table.sources), x.ndim, stays, table.model.statistics, refining
    return guard.is_trusted(table.device, kind, agrees)
