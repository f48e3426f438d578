"""Fits in which each row of the data has a fit of its own, and their labelled tables."""

import math
from typing import Any, NamedTuple

import numpy as np

from numeric.inputs.data import Data, prepare
from numeric.inputs.reading import library
from numeric.result import Fit


class Labels(NamedTuple):
    """What names the fits along the last axis of a batch."""

    index: Any  # a pandas Index if pandas objects went in, otherwise None
    columns: dict[str, Any]  # the labels as columns of a Polars table


def pandas_index(*inputs: Any) -> Any:
    """The row labels of the first pandas series or frame, or None."""
    labelled = (value for value in inputs if library(value) == "pandas" and hasattr(value, "iloc"))
    return next((value.index for value in labelled), None)


def prepare_rows(x: Any, y: Any, weights: Any) -> Data:
    if "dask" in map(library, (x, y, weights)):
        raise TypeError("Windows and groups need their rows in memory. Call .compute() first.")
    data = prepare(x, y, weights)
    if not data.rows or 0 in data.batch:
        raise ValueError("x and y have no rows. A fit needs at least one.")
    return data


def like_inputs(fit: Fit, *inputs: Any) -> Any:
    """Make a new fit give tensors if a tensor went in."""
    if "torch" not in map(library, inputs):
        return fit
    from numeric.tensors.results import as_tensors

    return as_tensors(fit, *inputs)


class LabelledFit(Fit):
    """A batch whose last axis runs over windows or groups."""

    labels: Labels

    def lacks_rank(self) -> bool:
        """Whether a fit that has rows has an aliased column. Short windows make the general test slow."""
        lacking = self.solution.rank < len(self.names)
        return bool(self.solution.count[lacking].any())

    def to_frame(self) -> Any:
        """The parameters, n and the statistics as a table: pandas if pandas went in, otherwise Polars.

        With several responses, a pandas table has one column per quantity and response, and a Polars table
        one row per response and fit.
        """
        fields = self._fields()
        batch, members = self.shape[:-1], math.prod(self.shape[:-1])
        named = self.responses is not None and batch == (len(self.responses),)
        level, keys = ("response", self.responses) if named else ("member", range(members))
        if self.labels.index is not None:
            import pandas as pd

            if not batch:
                return pd.DataFrame(fields, index=self.labels.index)
            columns = pd.Index(keys, name=level)
            tables = {
                name: pd.DataFrame(values.reshape(members, self.shape[-1]).T, self.labels.index, columns)
                for name, values in fields.items()
            }
            return pd.concat(tables, axis=1)

        import polars as pl

        member, place = np.indices((members, self.shape[-1])).reshape(2, -1)
        labels = {level: pl.Series(keys).gather(member)} if batch else {}
        for name, values in self.labels.columns.items():
            labels[_unused(name, labels)] = pl.Series(values).gather(place)
        labels = {_unused(name, fields): values for name, values in labels.items()}
        return pl.DataFrame(labels | {name: values.reshape(-1) for name, values in fields.items()})

    def _fields(self) -> dict[str, np.ndarray]:
        plain = Fit(self.solution, self.model)  # NumPy, whatever went in
        columns = [*zip(self.names, np.moveaxis(plain.params, -1, 0), strict=True), ("n", plain.n)]
        if self.model.statistics:
            names = (f"stderr_{name}" for name in self.names)
            columns += [*zip(names, np.moveaxis(plain.stderr, -1, 0), strict=True)]
            columns += [("r2", plain.r2), ("rss", plain.rss)]
        fields: dict[str, np.ndarray] = {}
        for name, values in columns:
            fields[_unused(name, fields)] = values
        return fields

    def owners_at(self, places: np.ndarray, batch: tuple[int, ...]) -> np.ndarray:
        """The flat index of the fit at each of `places` along the last axis, for new data of this batch."""
        own = self.shape[:-1]
        try:
            np.broadcast_shapes(own, batch)
        except ValueError as error:
            raise ValueError(f"The batch of x, {batch}, does not broadcast with the fit's, {own}.") from error
        return np.arange(math.prod(own)).reshape(*own, 1) * self.shape[-1] + places


def _unused(name: str, taken: dict[str, Any]) -> str:
    while name in taken:
        name += "_"
    return name
