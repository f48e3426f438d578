"""All that an Accumulator knows of its rows. Totals never change; adding two gives a third."""

import functools
import math
import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from numeric.backends.cpu.exact.sums import exact_moments
from numeric.backends.cpu.table import Table
from numeric.core.layout import STORAGES
from numeric.core.model import Model
from numeric.inputs.blocks import BFLOAT16, FORMATS, NULLABLE, Format, Kind
from numeric.inputs.design import Design
from numeric.inputs.labels import Dimension, find_columns, shared_dimensions, shared_members
from numeric.ladder.climb import climb
from numeric.ladder.entry import find_table
from numeric.ladder.known import KnownMoments
from numeric.results.estimate import Estimate
from numeric.results.log_weights import sum_log_weights
from numeric.solve.exact.moments import ExactMoments

_TIMES = {
    "naive time": Kind.NAIVE_TIME,
    "zoned time": Kind.ZONED_TIME,
    "duration": Kind.DURATION,
    "time": Kind.TIME,
}
DTYPES = frozenset({*STORAGES, *_TIMES}) - {STORAGES[NULLABLE.storage]}


@dataclass(frozen=True)
class Totals:
    moments: list[ExactMoments]  # one per member of the batch, in C order
    batch: tuple[int, ...]
    dtypes: list[frozenset[str]]  # those that each column of x, and then y, has come in
    columns: list[str] | None
    responses: list[str] | None
    log_weights: np.ndarray | None  # as in an Estimate. A file does not keep them, nor whether there were any
    members: tuple[Any, ...] = ()  # this and the next are as in a Design. A file does not keep them
    dimensions: tuple[Dimension, ...] = ()

    @property
    def predictors(self) -> int:
        return len(self.dtypes) - 1

    @property
    def design(self) -> Design:
        """Each column as it would be had its chunks been concatenated."""
        *formats, response = map(_common_format, self.dtypes)
        return Design(
            tuple(formats), response, self.columns, self.responses, None, self.members, self.dimensions
        )

    def estimate(self, model: Model) -> Estimate:
        source = KnownMoments(self.moments, self.design, model)
        return Estimate(
            climb(source).solution(self.batch), model, source.design, log_weights=self.log_weights
        )

    def __add__(self, other: "Totals") -> "Totals":
        design = self.design
        design.check_predictors(other.predictors)
        if other.batch != self.batch:
            raise ValueError(
                f"The earlier rows make a batch of shape {self.batch}, but the new ones make "
                f"{other.batch}. Keep the leading dimensions the same."
            )
        if order := _order(self.columns, other.columns, "x"):
            other = other._with_columns(order)
        if order := _order(self.responses, other.responses, "y"):
            other = other._with_responses(order)
        seen = [self._joined_dtypes(other, column, design) for column in range(len(self.dtypes))]
        columns, responses = self.columns or other.columns, self.responses or other.responses
        moments = [a + b for a, b in zip(self.moments, other.moments, strict=True)]
        logs: Any = [own.log_weights for own in (self, other) if own.log_weights is not None]
        log_weights = np.asarray(sum(logs)) if logs else None
        dimensions = shared_dimensions([self.dimensions, other.dimensions])
        members = shared_members([self.members, other.members])
        return Totals(moments, self.batch, seen, columns, responses, log_weights, members, dimensions)

    def _joined_dtypes(self, other: "Totals", column: int, design: Design) -> frozenset[str]:
        own, theirs = self.dtypes[column], other.dtypes[column]
        if not (kind := _common_format(theirs).kind).agrees_with(_common_format(own).kind):
            for totals, kept in ((other, own), (self, theirs)):
                if not any(
                    member.count for member in totals.moments
                ):  # it may be all gaps, which have no kind
                    return kept
            design.check_kind(column, kind)
        return own | theirs

    def _with_columns(self, order: list[int]) -> "Totals":
        assert self.columns
        slots = [0, *(1 + index for index in order), 1 + self.predictors]
        moments = [own.reordered(slots) for own in self.moments]
        dtypes = [self.dtypes[slot - 1] for slot in slots[1:]]
        return replace(self, moments=moments, dtypes=dtypes, columns=[self.columns[index] for index in order])

    def _with_responses(self, order: list[int]) -> "Totals":
        assert self.responses
        places = np.arange(math.prod(self.batch)).reshape(self.batch)[..., order]
        moments = [self.moments[place] for place in places.flat]
        logs = None if self.log_weights is None else np.broadcast_to(self.log_weights, self.batch)[..., order]
        members = (*self.members[:-1], *(None if own is None else own[order] for own in self.members[-1:]))
        responses = [self.responses[at] for at in order]
        return replace(self, moments=moments, responses=responses, log_weights=logs, members=members)


def chunk_totals(x: Any, y: Any, weights: Any, model: Model, first_row: int = 0) -> Totals | None:
    """None for a chunk without rows, whose dtypes and shape are often an accident."""
    table = find_table(x, y, weights, model)
    if table is None or 0 in table.data.batch:
        return None
    if isinstance(table, Table):
        moments = [exact_moments(table, member, first_row) for member in table.members()]
    else:
        from numeric.backends.torch.exact import batch_moments

        moments = batch_moments(table, first_row)
    design = table.data.design
    dtypes = [frozenset({_dtype(format)}) for format in (*design.formats, design.response)]
    names, axes = (design.names, design.response_names), (design.members, design.dimensions)
    return Totals(moments, table.data.batch, dtypes, *names, sum_log_weights(table), *axes)


def add_parts(*parts: Any) -> Any:
    """The totals or the scores of some chunks together. Those of a chunk without rows are None."""
    given = [part for part in parts if part]
    return functools.reduce(operator.add, given) if given else None


def _order(known: list[str] | None, given: list[str] | None, label: str) -> list[int] | None:
    """Where each known column is among the given ones, or None if nothing has to move."""
    return None if not known or not given or known == given else list(find_columns(known, given, label))


def _dtype(format: Format) -> str:
    if format.kind is not Kind.NUMBER:
        return next(name for name, kind in _TIMES.items() if kind is format.kind)
    return "int64" if format == NULLABLE else STORAGES[format.storage]


@functools.cache
def _common_format(dtypes: frozenset[str]) -> Format:
    if dtypes == {"bfloat16"}:
        return BFLOAT16
    if kinds := [kind for name, kind in _TIMES.items() if name in dtypes]:  # the most specific comes first
        return NULLABLE._replace(ticks=1, kind=kinds[0])
    return FORMATS[np.result_type(*sorted("float32" if dtype == "bfloat16" else dtype for dtype in dtypes))]
