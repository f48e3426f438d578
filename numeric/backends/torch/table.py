"""Describe input that lies on a device, and read rows of it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from numeric.backends.cpu.table import Table
from numeric.backends.torch.operands import CPU, describe, on_host, result_device
from numeric.core.layout import STORAGES
from numeric.core.model import Model
from numeric.inputs.blocks import Block
from numeric.inputs.data import Data
from numeric.inputs.faults import check_values
from numeric.solve.aliasing import tolerances

CHUNK_VALUES = 2**24  # how many numbers a step works on, so that memory does not grow with the input
UNREADABLE = ("uint16", "uint32", "uint64", "time64")  # torch has few operations for these, or none
HOST_DEVICES = {CPU}  # where the compiled CPU kernels serve instead


@dataclass(frozen=True)
class Members:
    """Fits over ranges of rows."""

    offsets: Tensor  # (sources, members): each source's first element
    lengths: Tensor
    longest: int

    def __len__(self) -> int:
        return len(self.lengths)

    def take(self, index: Any) -> "Members":
        return Members(self.offsets[:, index], self.lengths[index], self.longest)

    def by_length(self) -> Iterator[tuple[Tensor, "Members"]]:
        """Members within a factor of two in length, and their places, so that padding wastes little."""
        classes = torch.frexp(self.lengths.double()).exponent
        for size in classes.unique().tolist():
            places = (classes == size).nonzero()[:, 0]
            lengths = self.lengths[places]
            yield places, Members(self.offsets[:, places], lengths, max(1, int(lengths.max())))

    def chunks(self, cost: int = CHUNK_VALUES) -> Iterator[tuple[slice, "Members"]]:
        """As many members at a time as fit a step, if each needs `cost` numbers. By default, one."""
        step = max(1, CHUNK_VALUES // cost)
        for first in range(0, len(self), step):
            yield slice(first, first + step), self.take(slice(first, first + step))


class DeviceTable:
    """`sources` are x, y and perhaps the weights, each as (*batch, rows, columns)."""

    def __init__(self, data: Data, model: Model) -> None:
        self.data, self.model, self.k = data, model, model.slots(data.design.predictors)
        blocks: list[Any] = data.x + data.y + data.weights
        self.sources: list[Tensor] = [values.detach().expand(*data.batch, -1, -1) for values, _ in blocks]
        self.device, self.weighted = self.sources[0].device, bool(data.weights)
        self.formats = [format for _, format in blocks]
        self.tolerances, self._checked = tolerances(data.design.formats, model), False

    def members(self, starts: Tensor | None = None, stops: Tensor | None = None) -> Members:
        """One member for each index of the batch, in C order, and within it for each range of rows."""
        longest = self.data.rows
        if starts is None or stops is None:
            starts = torch.zeros(1, dtype=torch.int64, device=self.device)
            stops = starts + longest
        else:
            longest = int((stops - starts).max())
        offsets = []
        for source in self.sources:
            offset = starts * source.stride(-2)
            for axis in reversed(range(len(self.data.batch))):
                steps = torch.arange(source.shape[axis], device=self.device) * source.stride(axis)
                offset = (steps[:, None] + offset).flatten()
            offsets.append(offset)
        return Members(torch.stack(offsets), (stops - starts).repeat(math.prod(self.data.batch)), longest)

    def ranges(self, starts: np.ndarray, stops: np.ndarray) -> Members:
        return self.members(*(torch.tensor(edges, device=self.device) for edges in (starts, stops)))

    def load(self, members: Members, rows: Tensor) -> tuple[list[Tensor], Tensor]:
        """Each source at `rows` of each member, and which of those rows the member has."""
        lengths, loaded = members.lengths[:, None], []
        within = torch.minimum(rows, lengths - 1).clamp(min=0)
        for source, offset in zip(self.sources, members.offsets, strict=True):
            last = sum(
                (size - 1) * step for size, step in zip(source.shape[:-1], source.stride(), strict=False)
            )
            by_offset = source.as_strided((last + 1, source.shape[-1]), (1, source.stride(-1)))
            loaded.append(by_offset[(offset[:, None] + within * source.stride(-2)).clamp(max=last)])
        return loaded, (rows < lengths)[..., None]

    def reordered(self, order: np.ndarray) -> "DeviceTable":
        """A copy with these rows. Values are checked first, so that an error names the original row."""
        self.check_values()
        index = torch.tensor(order, device=self.device)
        return DeviceTable(self.data.map(lambda values: values.index_select(-2, index)), self.model)

    def host_table(self, members: Members) -> Table:
        """A copy of the members' rows for the CPU kernels, each padded to the longest."""
        loaded: list[Any] = self.load(members, torch.arange(members.longest, device=self.device))[0]
        x, y, *weights = map(Block, loaded, self.formats)
        data = self.data._replace(x=[x], y=[y], weights=weights, rows=members.longest, batch=(len(members),))
        return Table(on_host(data), self.model)

    def check_values(self, first_row: int = 0) -> None:
        """Raise the error that names the first value that is not allowed, if there is one."""
        step = max(1, CHUNK_VALUES // (self.k * math.prod(self.data.batch)))
        for first in range(0, 0 if self._checked else self.data.rows, step):
            part = self.data.cut(np.s_[first : first + step])
            blocks: list[Any] = part.x + part.y + part.weights
            faults = [values.isinf() if self.model.drop else ~values.isfinite() for values, _ in blocks]
            faults += [values.double() < 0 for values, _ in blocks[2:]]
            if any(fault.any() for fault in faults):
                check_values(on_host(part), self.model.drop, first_row + first)
        self._checked = True


def can_stay(data: Data, device: torch.device) -> bool:
    """Whether torch can read the data on this device."""
    blocks = data.x + data.y + data.weights
    storable = all(STORAGES[format.storage] not in UNREADABLE for _, format in blocks)
    filled = data.rows * data.design.predictors * math.prod(data.batch) > 0
    return device not in HOST_DEVICES and len(data.x) == 1 and storable and filled


def to_device(data: Data, device: torch.device) -> Data:
    """The data as tensors on the device."""

    def move(values: Any) -> Tensor:
        tensor = values.detach() if isinstance(values, Tensor) else torch.from_numpy(np.array(values))
        return tensor.to(device).resolve_neg()

    return data.map(move)


def device_table(x: Any, y: Any, weights: Any, model: Model) -> DeviceTable | None:
    """The table of input that should stay on its device, or None if the CPU kernels are to read it."""
    device = result_device(x, y, weights)
    if device is None or device in HOST_DEVICES or not can_stay(data := describe(x, y, weights), device):
        return None
    return DeviceTable(to_device(data, device), model)
