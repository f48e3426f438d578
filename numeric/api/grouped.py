"""The `grouped` function."""

from typing import Any

from numeric.api.estimation import estimate_rows, read_errors
from numeric.core.model import make_model
from numeric.inputs.frames import pandas_columns, row_labels
from numeric.inputs.labels import shared_index
from numeric.ladder.entry import open_members
from numeric.results.axes import GroupAxis
from numeric.results.fit import Fit, output_like
from numeric.results.keys import Keys, read_keys
from numeric.results.robust.options import make_robust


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
    cov_type: str = "nonrobust",
    clusters: Any = None,
    lags: int | None = None,
) -> Fit:
    """Fit each group of rows on its own, with the bits that `numeric.fit` gives for those rows.

    Args:
        groups: One key per row, in any order: numbers, text, categories or times. A data frame gives keys of
            several columns. A missing key is an error, or with missing="drop" leaves its row out.

    The other arguments are those of `numeric.fit`.
    """
    model = make_model(intercept, degree, ridge, missing, statistics)
    robust = make_robust(model, cov_type, clusters, lags)
    errors, weights = read_errors(robust, clusters, weights, model) if robust else (None, weights)
    table, keys = open_members(x, y, weights, model), read_keys(groups)
    _check_keys(keys, table.data.rows, model.drop)
    index = shared_index([table.data.labels, *row_labels(groups)])
    if errors and errors.clusters:
        errors.clusters.check_rows(table.data.rows, index)
    estimate = estimate_rows(table, errors, keys)
    estimate.axis, estimate.response_labels = GroupAxis(keys, index, index is not None), pandas_columns(y)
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
