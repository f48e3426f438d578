"""The `grouped` function."""

import copy
from typing import Any

import numpy as np

from numeric.cpu.table import Table
from numeric.inputs.data import Data, check_labels, check_values, prepare
from numeric.inputs.reading import library
from numeric.ladder import solve_as_batch
from numeric.model import Model, make_model
from numeric.solution import Solution
from numeric.windows.cpu.sorting import row_order, sort_rows
from numeric.windows.devices import like_inputs
from numeric.windows.fits import LabelledFit, pandas_columns, pandas_index, prepare_rows
from numeric.windows.keys import MISSING, Keys, read_keys


class GroupedFit(LabelledFit):
    """One fit per group, on the last axis of the batch."""

    keys: Keys
    from_pandas: bool

    @property
    def groups(self) -> np.ndarray:
        """The key of each fit, sorted."""
        return self.keys.values()

    def on(self, groups: Any) -> "GroupedFit":
        """The same fits for new rows that have these keys, as in `fit.on(groups).predict(x)`."""
        given = read_keys(groups)
        places = {key: place for place, key in enumerate(self.groups)}
        if unknown := [key for key in given.values() if key not in places]:
            raise ValueError(f"There is no fit for the group {unknown[0]}. Leave its rows out.")
        known = np.array([*map(places.__getitem__, given.values()), MISSING])
        result = copy.copy(self)
        result.keys = self.keys._replace(codes=known[given.codes])
        return result

    def places(self, rows: int) -> np.ndarray:
        if rows != len(self.keys.codes):
            raise ValueError(
                f"Each row is served by its own group's fit, so x needs {len(self.keys.codes)} rows, but has "
                f"{rows}. For other rows, name their groups first: fit.on(groups).predict(x)."
            )
        return self.keys.codes

    def labels(self) -> Any:
        if not self.from_pandas:
            return list(zip(self.keys.names, self.keys.columns, strict=True))
        import pandas as pd

        if len(self.keys.columns) > 1:
            return pd.MultiIndex.from_arrays(self.keys.columns, names=self.keys.names)
        return pd.Index(self.keys.columns[0], name=self.keys.names[0], copy=True)

    def summary(self) -> str:
        return self.summarise_as(np.s_[:], [str(key) for key in self.groups])


def grouped(
    x: Any,
    y: Any,
    groups: Any,
    *,
    intercept: bool = True,
    degree: int = 1,
    weights: Any = None,
    ridge: float = 0.0,
    missing: str = "raise",
    statistics: bool = True,
) -> GroupedFit:
    """Fit each group of rows on its own, with the bits that `numeric.fit` gives for those rows.

    Args:
        groups: One key per row, in any order: numbers, text, categories or times. A data frame gives keys of
            several columns. A missing key is an error, or with missing="drop" leaves its row out.

    The other arguments are those of `numeric.fit`.
    """
    model = make_model(intercept, degree, ridge, missing, statistics)
    (data, on_device), keys = prepare_rows(x, y, weights, model), read_keys(groups)
    if library(groups) == "pandas":
        check_labels(groups, x, y)
    if _count_keyless(keys, data.rows, model.drop):  # no kernel will see those rows
        check_values(prepare(x, y, weights), model.drop)
    result = GroupedFit(_solve_groups(data, on_device, model, keys), model, data.names, data.response_names)
    result.keys, result.from_pandas = keys, pandas_index(x, y, groups) is not None
    result.response_labels = pandas_columns(y)
    result.report_losses()
    return like_inputs(result, x, y, weights)


def _count_keyless(keys: Keys, rows: int, drop: bool) -> int:
    if len(keys.codes) != rows:
        raise ValueError(f"x has {rows} rows, but groups has {len(keys.codes)}. Give each row one key.")
    if (keyless := rows - keys.counts.sum()) and not drop:
        row = keys.codes.argmin()
        raise ValueError(f"groups is missing at row {row}. Pass missing='drop' to leave such rows out.")
    if keyless == rows:
        raise ValueError("No row is usable: each has a missing key.")
    return keyless


def _solve_groups(data: Data, on_device: Any, model: Model, keys: Keys) -> Solution:
    edges = np.append(0, np.cumsum(keys.counts))
    if on_device is not None:
        from numeric.tensors.device.ranges import solve_groups

        return solve_groups(on_device.reordered(row_order(keys.codes, edges)), edges[:-1], edges[1:])
    table = Table(sort_rows(data, keys.codes, edges), model, data)
    return solve_as_batch(table, table.ranges(edges[:-1], edges[1:]), (*data.batch, len(keys.counts)))
