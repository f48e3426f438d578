"""Decide whether a Triton kernel may run. On first use each must agree with the portable path on its card."""

import functools
import importlib.util
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from numeric.backends.torch import gram as moments
from numeric.backends.torch import solving
from numeric.backends.torch.operands import describe
from numeric.backends.torch.table import DeviceTable

# Beyond these many slots, a lane's numbers are far more than its registers, and compiling takes long.
MOMENT_SLOTS, SOLVER_SLOTS = 10, 6
TRIAL_MEMBERS, TRIAL_ROWS = 3, 203  # neither fills whole lanes, and each member is split among several

_verdicts: dict[Any, bool] = {}


class KernelWarning(RuntimeWarning):
    """A Triton kernel failed its self-check. The portable path serves instead, with the same results."""


@functools.cache
def has_triton(device: torch.device) -> bool:
    return device.type == "cuda" and not torch.version.hip and importlib.util.find_spec("triton") is not None


def moments_kernel(table: DeviceTable) -> Callable[..., tuple[Tensor, float]] | None:
    if table.k > MOMENT_SLOTS or not has_triton(table.device):
        return None
    from numeric.backends.triton import kernels

    return _checked(kernels.sum_rows, kernels.moments_shape(table), table, _sums_agree)


def solver_kernel(table: DeviceTable) -> Callable[..., Tensor] | None:
    if table.k > SOLVER_SLOTS or not has_triton(table.device):
        return None
    from numeric.backends.triton import kernels

    return _checked(kernels.solve_on_device, kernels.solver_shape(table), table, _results_agree)


def _checked(kernel: Any, shape: Any, table: DeviceTable, agrees: Callable[[Any, DeviceTable], bool]) -> Any:
    if (key := (table.device, shape)) not in _verdicts:
        try:
            fault = None if agrees(kernel, _trial(table)) else "disagrees with the portable path"
        except Exception as error:  # the compiler, the driver and the launcher each raise their own kinds
            fault = f"could not run ({type(error).__name__}: {error})"
        _verdicts[key] = fault is None
        if fault:
            message = f"A Triton kernel {fault} on {table.device}. The slower torch code is used instead."
            warnings.warn(message, KernelWarning, stacklevel=2)
    return kernel if _verdicts[key] else None


def _trial(table: DeviceTable) -> DeviceTable:
    """A small table for the same kernels, with full mantissas, a shifted column, and rows to leave out."""
    generator, inputs = torch.Generator().manual_seed(0), []
    for index, source in enumerate(table.sources):
        size = TRIAL_MEMBERS, TRIAL_ROWS, source.shape[-1]
        values = torch.rand(size, generator=generator, dtype=torch.float64, device="cpu")
        values[1] -= 0.5 * (index < 2)
        values[:, 0] = 0.0  # so that no column is shifted by chance
        values[0, :, 0] += 20.0
        values[2, 1 + index :: 7] = torch.nan if table.model.drop and source.is_floating_point() else 0.0
        inputs.append(
            (values * (2.0**50 if source.dtype == torch.int64 else 5.0)).to(source.dtype).to(table.device)
        )
    return DeviceTable(describe(inputs[0], *(values[..., 0] for values in inputs[1:])), table.model)


def _sums_agree(sum_rows: Any, trial: DeviceTable) -> bool:
    shifts, slots = moments.choose_shifts(trial, members := trial.members()), trial.k + 1
    (found, error), (expected, allowed) = (
        run(trial, members, shifts) for run in (sum_rows, moments.sum_rows)
    )
    gap = ((found[0] - expected[0]) + (found[1] - expected[1])).abs()
    r, c = torch.tril_indices(slots, slots, device=trial.device)
    norms = expected[0, slots:][r == c].sqrt()
    limits = torch.cat([2.0**-40 * expected[0, :slots], (error + allowed) * norms[r] * norms[c]])
    return bool((gap <= limits).all())


def _results_agree(solve: Any, trial: DeviceTable) -> bool:
    shifts = moments.choose_shifts(trial, members := trial.members())
    given = moments.lay_out(trial, *moments.sum_rows(trial, members, shifts), shifts)
    return torch.allclose(solve(trial, given), solving.solve_on_host(trial, given), 0.0, 0.0, equal_nan=True)
