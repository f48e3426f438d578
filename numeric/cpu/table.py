"""Describe the input to the kernels, by the addresses and strides of numeric.layout."""

from fractions import Fraction

import numpy as np

from numeric.inputs.data import Data
from numeric.layout import MEMBER_SIZE, START, STOP, W_OFFSET, X_OFFSET, Y_OFFSET
from numeric.model import Model


class Table:
    """The layout that kernels read. It keeps the data alive, since the layout holds bare addresses."""

    __slots__ = ("data", "extras", "k", "layout", "model", "responses", "whole")

    def __init__(self, data: Data, model: Model, whole: Data | None = None) -> None:
        self.whole = whole or data  # the input as the user gave it, for messages
        self.data, self.model, self.k = data, model, model.slots(data.predictors)
        sources: list[int] = []
        timed = False
        for slot, blocks in ((0, data.weights), (1, data.x), (self.k, data.y)):
            for values, (kind, ticks, precision) in blocks:
                columns, strides = values.shape[-1], values.strides
                sources += (
                    values.ctypes.data,
                    kind,
                    columns,
                    strides[-2],
                    strides[-1],
                    slot,
                    ticks,
                    precision,
                )
                slot += columns
                timed |= ticks > 1
        self.responses = slot - self.k
        count = len(data.weights) + len(data.x) + len(data.y)
        header = self.k, model.degree, self.responses, model.intercept, len(data.weights), model.drop, count
        self.layout = np.array((*header, *sources), np.int64)
        # None compiles a smaller kernel, which shortens the first call of a plain fit.
        self.extras = True if timed or data.weights or model.drop or model.degree > 1 else None

    def members(self) -> np.ndarray:
        """One member for each index of the batch, in C order, over all rows."""
        data = self.data
        if not data.batch:
            return np.array(((0, 0, 0, 0, data.rows),), np.int64)
        members = np.zeros((*data.batch, MEMBER_SIZE), np.int64)
        members[..., STOP] = data.rows
        for role, blocks in ((W_OFFSET, data.weights), (X_OFFSET, data.x), (Y_OFFSET, data.y)):
            for values, _ in blocks[:1]:
                for axis in range(-3, -values.ndim - 1, -1):
                    offsets = np.arange(values.shape[axis]) * values.strides[axis]
                    members[..., role] += offsets.reshape(-1, *[1] * (-3 - axis))
        return members.reshape(-1, MEMBER_SIZE)

    def ranges(self, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """One member for each index of the batch, in C order, and within it for each range of rows."""
        members = np.repeat(self.members()[:, None], len(starts), axis=1)
        members[..., START], members[..., STOP] = starts, stops
        return members.reshape(-1, MEMBER_SIZE)

    def roundoffs(self) -> list[Fraction]:
        """The unit roundoff of each slot before k."""
        return self.model.roundoffs(
            [format.roundoff for values, format in self.data.x for _ in range(values.shape[-1])]
        )
