"""All that an Accumulator knows of its rows. Totals never change; adding two gives a third."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from numeric.exact.moments import ExactMoments
from numeric.inputs.blocks import BFLOAT16, NULLABLE, Format, array_block
from numeric.inputs.data import Data
from numeric.layout import KINDS

TIME = "time"
DTYPES = frozenset({*KINDS, TIME}) - {KINDS[NULLABLE.kind]}


@dataclass(frozen=True)
class Totals:
    moments: list[ExactMoments]  # one per member of the batch, in C order
    batch: tuple[int, ...]
    dtypes: list[frozenset[str]]  # those that each column of x, and then y, has come in
    columns: list[str] | None
    responses: list[str] | None

    @classmethod
    def of(cls, data: Data, moments: list[ExactMoments]) -> "Totals":
        dtypes = [
            frozenset({_dtype(format)}) for values, format in data.x + data.y for _ in range(values.shape[-1])
        ]
        return cls(moments, data.batch, dtypes, data.names, data.response_names)

    @property
    def predictors(self) -> int:
        return len(self.dtypes) - 1

    def roundoffs(self) -> list[Fraction]:
        """Each column's unit roundoff, had its chunks been concatenated."""
        return [_common_format(dtypes).roundoff for dtypes in self.dtypes[:-1]]

    def __add__(self, other: "Totals") -> "Totals":
        if other.predictors != self.predictors:
            raise ValueError(
                f"The earlier rows have {self.predictors} predictors, but the new ones have "
                f"{other.predictors}. Pass the same columns each time."
            )
        if other.batch != self.batch:
            raise ValueError(
                f"The earlier rows make a batch of shape {self.batch}, but the new ones make "
                f"{other.batch}. Keep the leading dimensions the same."
            )
        if order := _order(self.columns, other.columns, "x"):
            other = other._with_columns(order)
        if order := _order(self.responses, other.responses, "y"):
            other = other._with_responses(order)
        columns, responses = self.columns or other.columns, self.responses or other.responses
        dtypes = [a | b for a, b in zip(self.dtypes, other.dtypes, strict=True)]
        for index, seen in enumerate(dtypes):
            if TIME in seen and len(seen) > 1:
                name = columns[index] if columns and index < self.predictors else index
                label = "y" if index == self.predictors else f"Column {name!r} of x"
                raise TypeError(f"{label} holds times in some rows and numbers in others. Convert one kind.")
        moments = [a + b for a, b in zip(self.moments, other.moments, strict=True)]
        return Totals(moments, self.batch, dtypes, columns, responses)

    def _with_columns(self, order: list[int]) -> "Totals":
        assert self.columns
        slots = [0, *(1 + index for index in order), 1 + self.predictors]
        moments = [
            replace(own, rows=[[own.product(a, b) for b in slots[: r + 1]] for r, a in enumerate(slots)])
            for own in self.moments
        ]
        dtypes = [self.dtypes[slot - 1] for slot in slots[1:]]
        return replace(self, moments=moments, dtypes=dtypes, columns=[self.columns[index] for index in order])

    def _with_responses(self, order: list[int]) -> "Totals":
        assert self.responses
        places = np.arange(math.prod(self.batch)).reshape(self.batch)[..., order]
        moments = [self.moments[place] for place in places.flat]
        return replace(self, moments=moments, responses=[self.responses[index] for index in order])


def _order(known: list[str] | None, given: list[str] | None, label: str) -> list[int] | None:
    """Where each known column is among the given ones, or None if nothing has to move."""
    if not known or not given or known == given:
        return None
    if sorted(known) != sorted(given) or len(set(known)) < len(known):
        raise ValueError(
            f"{label} had the columns {known} in the earlier rows, but has {given} in the new ones. "
            "Give them the same names, or pass arrays to match them by position."
        )
    places = {name: place for place, name in enumerate(given)}
    return [places[name] for name in known]


def _dtype(format: Format) -> str:
    return TIME if format.ticks else "int64" if format == NULLABLE else KINDS[format.kind]


def _common_format(dtypes: frozenset[str]) -> Format:
    if dtypes == {"bfloat16"}:
        return BFLOAT16
    stand_ins = {"bfloat16": "float32", TIME: "int64"}
    common = np.result_type(*sorted(stand_ins.get(dtype, dtype) for dtype in dtypes))
    return array_block(np.empty(0, common), "x").format
