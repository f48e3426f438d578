"""The numbers behind a Fit, as NumPy arrays over the slots of numeric.layout."""

from typing import Any, NamedTuple

import numpy as np

from numeric.layout import COUNT, CURVE, R2, RANK, RECORD_HEADER, RESULT_HEADER, RSS, STDERR, record_start
from numeric.model import Model


class Solution(NamedTuple):
    """Leading dimensions are the batch. `count`, `rank`, `shift` and `root` need only broadcast to it."""

    params: np.ndarray  # (..., k), NaN where aliased
    curve: np.ndarray  # (..., 2k): the unrounded solution as high and low parts, in powers of x - centre
    count: np.ndarray  # type: ignore[assignment]  # hides tuple.count
    rank: np.ndarray
    centre: np.ndarray | None  # (..., 2): a pair; None for degree 1, where the curve is not shifted
    exact: dict[int, list[Any]]  # by flat index: rational parameters, where the curve cannot stand for them
    # The rest is None without statistics.
    rss: np.ndarray | None = None
    r2: np.ndarray | None = None
    stderr: np.ndarray | None = None  # (..., k)
    shift: np.ndarray | None = None  # (..., 2k): high and low parts of what was subtracted from each slot
    root: np.ndarray | None = None  # (..., k*k): rootᵀ root is the inverse Gram matrix of the shifted columns


def unpack(
    header: np.ndarray, record: np.ndarray, k: int, degree: int, exact: dict[int, list[Any]]
) -> Solution:
    """View the start of each result, and each record, as a Solution."""
    curve, stderr, root = RECORD_HEADER + CURVE * k, RECORD_HEADER + STDERR * k, RESULT_HEADER + 2 * k
    centre = header[..., RESULT_HEADER + 1 : root : k] if degree > 1 else None
    basics = (
        record[..., RECORD_HEADER:curve],
        record[..., curve:stderr],
        header[..., COUNT],
        header[..., RANK],
    )
    if record.shape[-1] == stderr:
        return Solution(*basics, centre, exact)
    statistics = record[..., RSS], record[..., R2], record[..., stderr:]
    return Solution(*basics, centre, exact, *statistics, header[..., RESULT_HEADER:root], header[..., root:])


def from_results(results: Any, k: int, model: Model, exact: dict[int, list[Any]]) -> Solution:
    """View results of one response each, as arrays or tensors with the batch's shape in front."""
    start = record_start(k, model.statistics, 0)
    return unpack(results[..., :start], results[..., start:], k, model.degree, exact)


def shift_basis(coefficients: Any, shifts: Any, degree: int) -> Any:
    """Rewrite a function's coefficients, in place, for columns from which `shifts` were subtracted."""
    for sweep in range(degree):
        for column in range(len(coefficients) - 1, sweep, -1):
            target, centre = (column - 1, shifts[1]) if degree > 1 else (0, shifts[column])
            coefficients[target] += centre * coefficients[column]
    return coefficients
