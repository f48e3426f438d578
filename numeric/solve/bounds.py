"""The error bounds of the solver in pairs. docs/error-analysis.md derives them, under the same names.

A column's reach is its own norm plus those of the terms that its projection subtracts from it. An error of
epsilon in the moments, relative to the columns' norms, acts like epsilon times the reach in the column.
"""

from typing import Any

from numeric.core.arithmetic import UNIT, Number, Pair, sqrt, where
from numeric.core.layout import NOISE, moment_row
from numeric.solve.aliasing import allowance
from numeric.solve.workspace import Conditioning, Projection, Scratch, Task

NAN = float("nan")
STEP_ERROR = 32 * UNIT**2  # twice the relative error of any one generated step
# Inside this range nothing overflows, and what underflows is far below the bounds.
SMALLEST_NORM, LARGEST_NORM, LARGEST_VALUE = 2.0**-200, 2.0**200, 2.0**300
ACCURACY = 2.0**-38  # of the statistics, which are promised to 1e-10
ROUGH = 2.0**-12  # the accuracy that the error bounds themselves need


def rounds_to_high(value: Pair, error: Number) -> Number:
    """Whether every number within `error` of the pair rounds to its high part."""
    high, low = value
    return (high + (low + error) == high) & (high + (low - error) == high) & (high - high == 0.0)


def is_in_range(size: Number, peak: Number) -> Number:
    """Whether the bounds hold for a column of this norm and largest magnitude."""
    ordinary = (size >= SMALLEST_NORM) & (size <= LARGEST_NORM) & (peak <= LARGEST_VALUE)
    return ordinary | ((size == 0.0) & (peak == 0.0))


def slot_allowance(scratch: Scratch, slot: int, square: Number) -> Number:
    """The aliasing rule's allowance for a slot, times `square`. The shift can only add to its norm."""
    norm_as_given = scratch.norm[slot] + abs(scratch.shift[slot][0]) * scratch.norm[0]
    return allowance(scratch.tolerance[slot], norm_as_given, square)


def judge_columns(
    scratch: Scratch, task: Task, epsilon: Number, rank: Number, amplification: Number, in_range: Number
) -> Conditioning:
    """Sum up a finished factorisation."""
    blur = shifted = rank * 0.0
    for slot in range(task.k):
        # No kept column is aliased if the rounding of all the data cannot reach a direction of theirs.
        blur = blur + slot_allowance(scratch, slot, scratch.variance[slot])
        shifted = shifted + abs(scratch.shift[slot][0])
    second_order = amplification * epsilon
    needed = ACCURACY if task.statistics and task.ridge == 0.0 else ROUGH
    sound = in_range & (blur < 0.99) & (second_order <= needed)
    return Conditioning(rank, amplification, where(shifted > 0.0, 1.0, second_order), sound)


def bound_parameters(
    moments: Any,
    scratch: Scratch,
    task: Task,
    epsilon: Number,
    conditioning: Conditioning,
    slot: int,
    response: Projection,
    reach: Number,
) -> Number:
    """Fill `scratch.error` for the response in `scratch.row`. Return the relative error of its moments."""
    k, size, root_weight = task.k, response.size, scratch.norm[0]
    noise = moments[moment_row(k, slot) + k + NOISE][0]
    relative = epsilon + where(noise > 0.0, 2.0 * noise * root_weight / size, 0.0)
    perturbation = relative * reach
    leaked = conditioning.leak * perturbation + noise * root_weight
    mean_error = response.mean_error + leaked * sqrt(scratch.inverse[0][0])
    mean_error = mean_error + STEP_ERROR * (k + task.degree) * abs(scratch.shift[k][0])
    for column in range(1, k):
        mean_error = mean_error + scratch.mean_error[column] * abs(scratch.row[column][0])
    for column in range(k):
        own = mean_error if column == 0 else mean_error * 0.0
        scratch.error[column] = perturbation * scratch.gain[column] + own
    return relative
