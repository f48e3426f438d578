"""The `grouped` function."""

from typing import Any

from numeric.core.model import make_model
from numeric.inputs.frames import pandas_columns, row_labels
from numeric.inputs.labels import shared_index
from numeric.ladder.entry import open_members, solve_groups
from numeric.results.axes import GroupAxis
from numeric.results.estimate import Estimate
from numeric.results.fit import Fit, output_like
from numeric.results.keys import Keys, read_keys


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
) -> Fit:
    """Fit each group of rows on its own, with the bits that `numeric.fit` gives for those rows.

    Args:
        groups: One key per row, in any order: numbers, text, categories or times. A data frame gives keys of
            several columns. A missing key is an error, or with missing="drop" leaves its row out.

    The other arguments are those of `numeric.fit`.
    """
    model = make_model(intercept, degree, ridge, missing, statistics)
    table, keys = open_members(x, y, weights, model), read_keys(groups)
    _check_keys(keys, table.data.rows, model.drop)
    index = shared_index([table.data.labels, *row_labels(groups)])
    solution, axis = solve_groups(table, keys.codes, keys.counts), GroupAxis(keys, index, index is not None)
    estimate = Estimate(solution, model, table.data.design, axis=axis, response_labels=pandas_columns(y))
    estimate.report_losses()
    return Fit(estimate, output_like(x, y, weights))


def _check_keys(keys: Keys, rows: int, drop: bool) -> None:
    if len(keys.codes) != rows:
        raise ValueError(f"x has {rows} rows, but groups has {len(keys.codes)}. Give each row one key.")
    if (keyless := rows - keys.counts.sum()) and not drop:
        row = keys.codes.argmin()
        raise ValueError(f"groups is missing at row {row}. Pass missing='drop' to leave such rows out.")
    if keyless == rows:
        raise ValueError("No row is usable: each has a missing key.")
