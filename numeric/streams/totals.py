"""All that an Accumulator knows of its rows. Totals never change; adding two gives a third."""

import functools
import math
import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from numeric.cpu.exact import exact_moments
from numeric.cpu.table import Table
from numeric.exact.moments import ExactMoments
from numeric.inputs.blocks import BFLOAT16, NULLABLE, Format, array_block
from numeric.inputs.data import prepare
from numeric.inputs.reading import library
from numeric.ladder import solve_moments
from numeric.layout import KINDS
from numeric.model import Model
from numeric.result import Fit
from numeric.solution import Solution
from numeric.windows.devices import table_on_device

TIME = "time"
DTYPES = frozenset({*KINDS, TIME}) - {KINDS[NULLABLE.kind]}


@dataclass(frozen=True)
class Totals:
    moments: list[ExactMoments]  # one per member of the batch, in C order
    batch: tuple[int, ...]
    dtypes: list[frozenset[str]]  # those that each column of x, and then y, has come in
    columns: list[str] | None
    responses: list[str] | None

    @property
    def predictors(self) -> int:
        return len(self.dtypes) - 1

    def fit(self, model: Model) -> Fit:
        # The aliasing rule sees each column as it would be had its chunks been concatenated.
        roundoffs = model.roundoffs([_common_format(dtypes).roundoff for dtypes in self.dtypes[:-1]])
        solutions = [solve_moments(own, model, roundoffs) for own in self.moments]
        return Fit(_stacked(solutions, self.batch), model, self.columns, self.responses)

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


def chunk_totals(x: Any, y: Any, weights: Any, model: Model, first_row: int = 0) -> Totals | None:
    """None for a chunk without rows, whose dtypes and shape are often an accident."""
    if "dask" in map(library, (x, y, weights)):
        raise TypeError("update takes rows that are in memory. Pass Dask collections to numeric.fit.")
    on_device = table_on_device(x, y, weights, model)
    data = prepare(x, y, weights) if on_device is None else on_device.data
    if not data.rows or 0 in data.batch:
        return None
    if on_device is None:
        table = Table(data, model)
        moments = [exact_moments(table, member, first_row) for member in table.members()]
    else:
        from numeric.tensors.device.exact import batch_moments

        moments = batch_moments(on_device, first_row)
    dtypes = [
        frozenset({_dtype(format)}) for values, format in data.x + data.y for _ in range(values.shape[-1])
    ]
    return Totals(moments, data.batch, dtypes, data.names, data.response_names)


def add_totals(*parts: Totals | None) -> Totals | None:
    given = [part for part in parts if part]
    return functools.reduce(operator.add, given) if given else None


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


def _stacked(solutions: list[Solution], batch: tuple[int, ...]) -> Solution:
    arrays: dict[str, Any] = {
        name: np.reshape([getattr(own, name) for own in solutions], batch + first.shape)
        for name, first in solutions[0]._asdict().items()
        if isinstance(first, np.ndarray)
    }
    exact = {member: own.exact[0] for member, own in enumerate(solutions) if own.exact}
    return solutions[0]._replace(exact=exact, **arrays)
