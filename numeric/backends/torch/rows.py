"""From loaded values to rows of the design. This runs on tensors and is traced into the Triton kernels."""

import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from numeric.core.arithmetic import Number, Pair, sqrt, where
from numeric.core.model import Model
from numeric.core.tracing import ABSENT
from numeric.generated.steps import merge, merge_tracked, product, quotient

Sum = tuple[Number, ...]  # high, low, and the slack: what adding has lost so far
SMALLEST_WEIGHT = 2.0**-600  # below this, the root's low part may underflow


class Row(NamedTuple):
    count: Number  # 1 or 0, or NaN for a row that only the exact rung can judge
    sizes: list[Number]  # the magnitude of each shifted column after slot 0
    columns: list[Pair]  # slot 0 and the shifted columns, each times the root of the weight


def kept(condition: Number, pair: Pair) -> Pair:
    return where(condition, pair[0], 0.0), ABSENT if pair[1] is ABSENT else where(condition, pair[1], 0.0)


def screen(
    values: list[Number], weight: Number, inside: Number, drop: bool, across: Callable[[Number], Number]
) -> tuple[Number, Number]:
    """Whether a row counts, and whether it is not allowed. `across` joins the columns of one value."""
    values = values if weight is None else [*values, weight]
    missing = reduce(operator.or_, (across(value != value) for value in values))
    faulty = reduce(operator.or_, (across(abs(value) == math.inf) for value in values))
    used, faulty = inside & ~missing, faulty if drop else faulty | missing
    if weight is not None:
        used, faulty = used & (weight > 0.0), faulty | (weight < 0.0)
    return used, faulty & inside


def _shifted(value: Pair, shift: Number, paired: bool) -> Pair:
    if paired or value[1] is not ABSENT:
        return merge(value, (-shift, ABSENT))
    # Within half the shift, the difference is exact (Sterbenz). A value further out goes to the exact rung.
    difference = value[0] - shift
    return where(
        abs(difference) < where(shift == 0.0, math.inf, 0.5 * abs(shift)), difference, math.nan
    ), ABSENT


def _root(weight: Pair) -> Pair:
    """One step of Heron's method doubles the digits."""
    guess = sqrt(weight[0]), ABSENT
    high, low = merge(guess, quotient(weight, guess))
    return 0.5 * high, 0.5 * low


def design_row(
    values: list[Pair],
    shifts: list[Number],
    weight: Pair | None,
    inside: Number,
    model: Model,
    across: Callable[[Number], Number] = lambda flag: flag,
) -> Row:
    """`values` are the predictors, then the response. A NaN that is not screened shows in the sums."""
    used, count = inside, where(inside, 1.0, 0.0)
    if weight or model.drop:
        used, faulty = screen([high for high, _ in values], weight and weight[0], inside, model.drop, across)
        if weight:
            faulty = faulty | (used & (weight[0] < SMALLEST_WEIGHT))
        count = where(faulty, math.nan, where(used, 1.0, 0.0))
    columns = [
        kept(used, _shifted(value, shift, model.degree > 1))
        for value, shift in zip(values, shifts, strict=True)
    ]
    for power in range(1, model.degree):
        columns.insert(power, product(columns[power - 1], columns[0]))
    sizes = [abs(high) for high, _ in columns]
    if not weight:
        return Row(count, sizes, [(count, ABSENT), *columns])
    root = kept(used, _root(weight))
    return Row(count, sizes, [root, *(product(column, root) for column in columns)])


def normalised(total: Sum) -> Sum:
    return *merge((total[0], ABSENT), (total[1], ABSENT)), total[2]


def combine(left: Sum, right: Sum) -> Sum:
    """left + right, within 16 u² of the terms' magnitudes and within the slack."""
    return normalised(merge_tracked((left[0], left[1], left[2] + right[2]), (right[0], right[1])))
