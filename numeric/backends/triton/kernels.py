"""Compile and launch the kernels. Each launcher does the job of its namesake in numeric.backends.torch."""

import functools
import hashlib
import inspect
import linecache
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from numeric.backends.torch.gram import STEP
from numeric.backends.torch.table import DeviceTable, Members
from numeric.backends.triton.sources import Shape, merge_source, moments_source, solver_source
from numeric.core.layout import result_size
from numeric.core.model import Model

LANES = 128
# Contracting a product and a sum into one instruction would destroy the error terms.
OPTIONS = {"num_warps": LANES // 32, "enable_fp_fusion": False}
SHORTEST_RUN, MERGED_PARTS = 64, 64  # rows that are worth a lane; sums that one lane adds up


def define(source: str) -> dict[str, Any]:
    """Run a kernel's text, so that Triton can read its functions back as if they were in a file."""
    name = f"<numeric-kernel-{hashlib.sha256(source.encode()).hexdigest()[:16]}>"
    linecache.cache[name] = len(source), None, source.splitlines(keepends=True), name
    scope = {"tl": tl, "LANES": tl.constexpr(LANES), "__name__": __name__}
    exec(compile(source, name, "exec"), scope)
    return scope


@functools.cache
def jitted(source: str) -> Any:
    """The text's last function, unspecialised: the binary that passed the self-check serves all sizes."""
    scope = define(source)
    for name in [name for name, value in scope.items() if inspect.isfunction(value)]:
        arguments = list(inspect.signature(scope[name]).parameters)
        scope[name] = triton.jit(
            scope[name], do_not_specialize=arguments, do_not_specialize_on_alignment=arguments
        )
    return scope[name]


def busy_lanes(device: torch.device) -> int:
    """Enough to fill the card. Twelve programs a multiprocessor make whole waves at most occupancies."""
    return torch.cuda.get_device_properties(device).multi_processor_count * 12 * LANES


def launch(source: str, lanes: int, *arguments: Any) -> None:
    with torch.cuda.device(arguments[0].device):
        jitted(source)[triton.cdiv(lanes, LANES),](*arguments, **OPTIONS)


def moments_shape(table: DeviceTable) -> Shape:
    dtypes = tuple(source.dtype for source in table.sources)
    return Shape(dtypes, table.data.design.predictors, table.model.degree, table.model.drop)


def solver_shape(table: DeviceTable) -> tuple[Model, tuple[float, ...]]:
    model = table.model._replace(ridge=float(table.model.ridge > 0), drop=False)
    return model, tuple(table.tolerances.tolist())


def sum_rows(table: DeviceTable, members: Members, shifts: Tensor) -> tuple[Tensor, float]:
    shape, count = moments_shape(table), len(members)
    parts = max(1, min(busy_lanes(table.device) // count, members.longest // SHORTEST_RUN))
    entries = shape.slots * (shape.slots + 3) // 2
    sums = shifts.new_empty(3, entries, count, parts)
    sources = (*table.sources, table.sources[1])[:3]  # without weights, w is never read
    arrays = (array.contiguous() for array in (members.offsets, members.lengths, shifts))
    strides = *(source.stride(-2) for source in sources), sources[0].stride(-1)
    launch(
        moments_source(shape), count * parts, *sources, *arrays, sums, count, parts, members.longest, *strides
    )
    # Between renormalisations a low part grows, so that a row loses up to 2 (unrolled + 2) u².
    steps = 2 * triton.cdiv(members.longest, parts) + 2
    while parts > 1:
        groups = triton.cdiv(parts, MERGED_PARTS)
        merged = shifts.new_empty(3, entries, count, groups)
        launch(merge_source(), entries * count * groups, sums, merged, entries * count, parts, groups)
        steps += triton.cdiv(parts, groups)
        sums, parts = merged, groups
    return sums[..., 0], steps * STEP


def solve_on_device(table: DeviceTable, moments: Tensor) -> Tensor:
    count = moments.shape[1]
    results = moments.new_empty(result_size(table.k, table.model.statistics, 1), count)
    ridge = moments.new_full((), table.model.ridge)  # as an argument it would be rounded to float32
    launch(solver_source(*solver_shape(table)), count, moments.contiguous(), ridge, results, count)
    return results
