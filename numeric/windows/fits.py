"""Fits in which each row of the data has a fit of its own, and their labelled tables."""

import math
from typing import Any

import numpy as np

from numeric.inputs.data import Data, prepare
from numeric.inputs.reading import library
from numeric.model import Model
from numeric.result import Fit, member_indices
from numeric.solution import Solution
from numeric.windows.devices import table_on_device


def pandas_index(*inputs: Any) -> Any:
    """The row labels of the first pandas series or frame, or None."""
    labelled = (value for value in inputs if library(value) == "pandas" and hasattr(value, "iloc"))
    return next((value.index for value in labelled), None)


def pandas_columns(value: Any) -> list[Any] | None:
    return list(value.columns) if library(value) == "pandas" and hasattr(type(value), "columns") else None


def prepare_rows(x: Any, y: Any, weights: Any, model: Model) -> tuple[Data, Any]:
    """The aligned input, and its table if it is to stay on a device."""
    if "dask" in map(library, (x, y, weights)):
        raise TypeError("Windows and groups need their rows in memory. Call .compute() first.")
    on_device = table_on_device(x, y, weights, model)
    data = prepare(x, y, weights) if on_device is None else on_device.data
    if not data.rows or 0 in data.batch:
        raise ValueError("x and y have no rows. A fit needs at least one.")
    return data, on_device


class LabelledFit(Fit):
    """A batch whose last axis runs over windows or groups."""

    response_labels: Any = None  # the columns of a pandas y, which need not be text

    def places(self, rows: int) -> np.ndarray:
        """For each row of the data, where its fit lies on the last axis: -1 if it has none."""
        raise NotImplementedError

    def labels(self) -> Any:
        """What names the fits along the last axis: a pandas Index, or else (name, column) pairs."""
        raise NotImplementedError

    def export(self, values: np.ndarray) -> Any:
        return values.copy(order="K")  # a parameter's values may lie side by side, and turning them is slow

    def owners(self, data: Data) -> np.ndarray:
        return member_indices(self.shape[:-1], data) * self.shape[-1] + self.places(data.rows).clip(0)

    def _residuals(self, data: Data) -> np.ndarray:
        return np.where(self.places(data.rows) < 0, np.nan, super()._residuals(data))

    def predict_stderr(self, x: Any) -> Any:
        data, index = self._new_rows(x, None)
        places = self.places(data.rows)
        errors = _OneRowEach(self._selected(places), self.model).predict_stderr(data)
        return self.export(np.where(places < 0, np.nan, errors)[index])

    def _selected(self, places: Any) -> Solution:
        index = (*[slice(None)] * (len(self.shape) - 1), places)
        fields = (own[index] if isinstance(own, np.ndarray) else own for own in self.solution)
        return Solution._make(fields)

    def summarise_as(self, places: slice, names: list[str]) -> str:
        return Fit(self._selected(places), self.model, self.columns, names).summary()

    def to_frame(self) -> Any:
        """The parameters, n and the statistics as a table: pandas if pandas went in, otherwise Polars.

        With several responses, a pandas table has one column per quantity and response, and a Polars table
        one row per response and fit.
        """
        fields, labels = self._fields(), self.labels()
        batch, members = self.shape[:-1], math.prod(self.shape[:-1])
        named = self.responses is not None and batch == (len(self.responses),)
        level, keys = ("response", self.responses) if named else ("member", range(members))
        if library(labels) == "pandas":
            import pandas as pd

            if not batch:
                return pd.DataFrame(fields, index=labels)
            columns = pd.Index(
                self.response_labels if named and self.response_labels else keys,
                name=level,
                tupleize_cols=False,
            )
            tables = {
                name: pd.DataFrame(values.reshape(members, -1).T, labels, columns)
                for name, values in fields.items()
            }
            return pd.concat(tables, axis=1)

        import polars as pl

        member, place = np.indices((members, self.shape[-1])).reshape(2, -1)
        leading = {_unused(level, fields): pl.Series(keys).gather(member)} if batch else {}
        for name, values in labels:
            column = pl.Series(values.tolist() if str(values.dtype) == "object" else values, strict=False)
            leading[_unused(name, leading | fields)] = column.gather(place)
        return pl.DataFrame(leading | {name: values.reshape(-1) for name, values in fields.items()})

    def _fields(self) -> dict[str, np.ndarray]:
        plain = LabelledFit(self.solution, self.model)  # NumPy, whatever went in
        columns = [*zip(self.names, np.moveaxis(plain.params, -1, 0), strict=True), ("n", plain.n)]
        if self.model.statistics:
            names = (f"stderr_{name}" for name in self.names)
            columns += [*zip(names, np.moveaxis(plain.stderr, -1, 0), strict=True)]
            columns += [("r2", plain.r2), ("rss", plain.rss)]
        fields: dict[str, np.ndarray] = {}
        for name, values in columns:
            fields[_unused(name, fields)] = values
        return fields


class _OneRowEach(Fit):
    """A batch that takes prepared data, and gives each of its rows to one member."""

    def _new_rows(self, x: Any, y: Any) -> tuple[Data, Any]:
        return x._replace(x=[block.view(np.s_[..., None, :]) for block in x.x]), np.s_[..., 0]


def _unused(name: str, taken: dict[str, Any]) -> str:
    while name in taken:
        name += "_"
    return name
