"""The `rolling` function."""

from numbers import Integral
from typing import Any

import numpy as np

from numeric.cpu.table import Table
from numeric.inputs.data import prepare
from numeric.model import make_model
from numeric.windows.cpu.ladder import solve_windows
from numeric.windows.cpu.outputs import lacks_rank
from numeric.windows.devices import like_inputs
from numeric.windows.fits import LabelledFit, pandas_columns, pandas_index, prepare_rows

MAX_PREDICTORS, MAX_ROWS = 200, 2**31 - 1


class RollingFit(LabelledFit):
    """One fit per row, on the last axis of the batch: that of the window which ends at the row."""

    index: Any  # the row labels, if pandas went in

    def places(self, rows: int) -> np.ndarray:
        if rows != self.shape[-1]:
            raise ValueError(
                f"Each row is served by its own window's fit, so x needs {self.shape[-1]} rows, "
                f"but has {rows}. To forecast one step ahead, pass x moved up by one row."
            )
        return np.arange(rows)

    def labels(self) -> Any:
        return [("row", np.arange(self.shape[-1]))] if self.index is None else self.index

    def summary(self) -> str:
        """The latest windows, newest first."""
        return self.summarise_as(np.s_[::-1], [f"row {row}" for row in reversed(range(self.shape[-1]))])


def rolling(
    x: Any,
    y: Any,
    window: int | None,
    *,
    min_rows: int | None = None,
    intercept: bool = True,
    degree: int = 1,
    weights: Any = None,
    ridge: float = 0.0,
    missing: str = "raise",
    statistics: bool = True,
) -> RollingFit:
    """Fit the window that ends at each row, with the bits that `numeric.fit` gives for its rows.

    Args:
        window: How many positions a window spans, usable or not. None expands it from the first row.
        min_rows: A window with fewer usable rows is all NaN. The default is `window` or, when expanding,
            the number of parameters.

    The other arguments are those of `numeric.fit`.
    """
    model = make_model(intercept, degree, ridge, missing, statistics)
    window, min_rows = _row_count(window, "window"), _row_count(min_rows, "min_rows")
    if window and min_rows and min_rows > window:
        raise ValueError(
            f"min_rows={min_rows} exceeds window={window}, so no window could be fitted. Lower it."
        )
    data, on_device = prepare_rows(x, y, weights, model)
    if data.predictors > MAX_PREDICTORS:
        raise ValueError(
            f"x has {data.predictors:,} predictors and the limit of rolling is {MAX_PREDICTORS}. "
            "Rows go on the second-last axis and predictors on the last: is x transposed?"
        )
    if data.rows > MAX_ROWS:
        raise ValueError(
            f"x has {data.rows:,} rows and the limit of rolling is {MAX_ROWS:,}. Fit it in parts."
        )
    parameters = model.slots(data.predictors) - (not model.intercept)
    sizes = min(window or data.rows, data.rows), min(min_rows or window or parameters, data.rows + 1)
    solution = None
    if on_device is not None:
        from numeric.tensors.device import ranges

        solution = ranges.solve_windows(on_device, *sizes)
    if solution is None:  # also where the device has found many long windows that need an exact solve
        solution = solve_windows(Table(data if on_device is None else prepare(x, y, weights), model), *sizes)
    result = RollingFit(solution, model, data.names, data.response_names)
    result.index, result.response_labels = pandas_index(y, x), pandas_columns(y)
    if lacks_rank(solution.count, solution.rank, parameters):  # the report's own test is slower
        result.report_losses()
    return like_inputs(result, x, y, weights)


def _row_count(value: Any, name: str) -> int | None:
    if value is None:
        return None
    if isinstance(value, bool | np.timedelta64) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number of rows or None, not {value!r}.")
    if int(value) < 1:
        raise ValueError(f"{name} must be at least 1, not {value}.")
    return int(value)
