"""The RSS, R² and standard errors of a response that the solver in pairs has just solved."""

from typing import Any

from numeric.core.arithmetic import Number, sqrt, where
from numeric.core.layout import COUNT, Record
from numeric.generated.steps import eliminate, product
from numeric.solve.bounds import ACCURACY, NAN
from numeric.solve.workspace import Conditioning, Projection, Scratch, Task


def write_statistics(
    result: Any,
    scratch: Scratch,
    task: Task,
    conditioning: Conditioning,
    record: Record,
    response: Projection,
    relative: Number,
    reach: Number,
) -> tuple[Number, Number]:
    """Return whether the RSS, and whether R², are accurate enough. A refinement leaves R² as it is.

    `relative` is the error of the response's moments, and `scratch.row` holds its parameters.
    """
    k, ridge, inverse, rank, count = task.k, task.ridge, scratch.inverse, conditioning.rank, result[COUNT]
    pivot, explained, perturbation = response.pivot, response.explained, relative * reach
    zero = penalty_error = count * 0.0
    if ridge > 0.0:
        for column in range(1, k):
            value, error = scratch.row[column], scratch.error[column]
            pivot = eliminate(pivot, product(value, (zero + ridge, zero)), value)
            explained = explained + ridge * value[0] * value[0]
            penalty_error = penalty_error + ridge * error * (2.0 * abs(value[0]) + error)

    rss_error = 4.0 * perturbation * reach + penalty_error
    saturated = (rank == count) & (ridge == 0.0)
    rss = where(saturated | (pivot[0] < 0.0), 0.0, pivot[0])
    result[record.rss] = where(count > 0.0, rss, NAN)
    deviation = where((rank < count) & (ridge == 0.0), sqrt(rss / (count - rank)), NAN)
    for column in range(k):
        stderr = where(inverse[column][0] > 0.0, deviation * sqrt(scratch.variance[column]), NAN)
        result[record.stderr + column] = stderr

    r2_known = zero == 0.0
    if not task.refining:
        result[record.r2] = explained / (explained + rss)
        mean_only = rank == where(inverse[0][0] > 0.0, 1.0, zero)
        r2_known = mean_only | (
            2.0 * perturbation * sqrt(conditioning.amplification) <= ACCURACY * sqrt(explained)
        )
        r2_known = (
            r2_known & (rss_error <= ACCURACY * (explained + rss)) & (penalty_error <= ACCURACY * explained)
        )
    return saturated | (rss_error <= ACCURACY * rss), r2_known
