"""Solve from moments in pairs, bound the error, and say whether that decides the rounding.

The solver and its parts branch on sizes only, never on values, so one text serves floats, vector registers
and tensors. They have no augmented assignments, which would change a tensor under all its names.
"""

from typing import Any

from numeric.core.arithmetic import Number, where
from numeric.core.layout import DECIDED, EXACT, REFINE, SPREAD, moment_row, record_places
from numeric.generated.steps import merge
from numeric.solve.bounds import ACCURACY, NAN, STEP_ERROR, bound_parameters, rounds_to_high
from numeric.solve.factor import factorise, project
from numeric.solve.statistics import write_statistics
from numeric.solve.substitution import back_substitute, unshift
from numeric.solve.workspace import Conditioning, Scratch, Task


def solve(moments: Any, result: Any, evidence: Any, scratch: Scratch, task: Task) -> None:
    """Fill `result` from `moments`; numeric.core.layout describes both.

    If the task keeps evidence, row r of that k by k buffer gets the combination that makes slot r a suspect.
    """
    epsilon = moments[0][1] + (task.k + 4 * task.degree + 4) * STEP_ERROR
    conditioning = factorise(moments, result, evidence, scratch, task, epsilon)
    for response in range(task.responses):
        solve_response(moments, result, scratch, task, epsilon, conditioning, response)


def solve_response(
    moments: Any,
    result: Any,
    scratch: Scratch,
    task: Task,
    epsilon: Number,
    conditioning: Conditioning,
    index: int,
) -> None:
    k, row, record = task.k, scratch.row, record_places(task.k, task.statistics, index)
    response = project(moments, scratch, task, epsilon, k + index)
    reach = response.size + back_substitute(scratch, k, k, moments[0][0] * 0.0)
    relative = bound_parameters(moments, scratch, task, epsilon, conditioning, k + index, response, reach)
    sound = conditioning.sound & response.in_range & (relative <= ACCURACY)
    if task.refining:
        sound = sound & (result[record.status] != EXACT)

    row[0] = merge(row[0], scratch.shift[k])
    if task.degree > 1:  # a polynomial's curve stays in powers of the shifted x, which cancel far less
        for column in range(k):
            result[record.curve + column], result[record.curve_low + column] = row[column]
    unshift(row, k - 1, task.degree, scratch.shift)

    decided = sound
    for column in range(k):
        value, error = row[column], scratch.error[column]
        if task.refining:
            prior = result[record.curve + column], result[record.curve_low + column]
            value = merge(value, prior)
            error = error + where(reach > 0.0, STEP_ERROR * abs(prior[0]), 0.0)
        # Under ridge a column of zeros is kept, and its parameter is exactly zero.
        error = where(moments[moment_row(k, column) + k + SPREAD][1] == 0.0, 0.0, 4.0 * error)
        decided = decided & rounds_to_high(value, error)
        parameter = where(scratch.inverse[column][0] > 0.0, value[0] + 0.0, NAN)
        result[record.params + column] = parameter
        row[column], scratch.error[column] = value, error

    if task.statistics:
        rss_known, r2_known = write_statistics(
            result, scratch, task, conditioning, record, response, relative, reach
        )
        decided, sound = decided & rss_known & r2_known, sound & r2_known
    result[record.status] = where(decided, DECIDED, where(sound, REFINE, EXACT))

    if task.degree == 1:
        # An undecided curve is the start of a refinement: the simplest one within the error.
        for column in range(k):
            (high, low), error = row[column], scratch.error[column]
            needs_low = (scratch.shift[column][0] != 0.0) | (column == 0)
            result[record.curve + column] = where(decided | (abs(high) > error), high, 0.0)
            result[record.curve_low + column] = where(decided | (needs_low & (abs(low) > error)), low, 0.0)
