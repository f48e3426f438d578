"""Try the double-double solver on exact moments. For a wide fit it is far quicker than a rational solve."""

from fractions import Fraction

import numpy as np

from numeric.arithmetic import UNIT
from numeric.cpu.solving import solve_singly
from numeric.exact.moments import ExactMoments
from numeric.exact.rounding import as_pair, rational, rounded
from numeric.layout import COLUMNS, PRECISION, ROW_EXTRAS, SHIFT, SLOT, SOURCE_SIZE, SPREAD, record_start
from numeric.model import Model


def solve_rounded(moments: ExactMoments, model: Model, roundoffs: list[Fraction]) -> np.ndarray | None:
    """Return the result of a model of degree 1, or None if the bounds do not decide it."""
    k, slots, weight = moments.k, len(moments.rows), moments.product(0, 0)
    sums = [moments.product(slot, 0) for slot in range(slots)]
    means = [rounded(total / weight) if model.intercept and weight else 0.0 for total in sums]
    if not np.isfinite(means).all():
        return None
    # Shifting costs three products an entry, so it is kept for columns that are mostly their mean.
    offset = [
        slot and 16 * total**2 > 15 * weight * moments.rows[slot][-1] for slot, total in enumerate(sums)
    ]
    shifts = [rational(mean if wanted else 0.0) for mean, wanted in zip(means, offset, strict=True)]
    rests = [total - shift * weight for total, shift in zip(sums, shifts, strict=True)]

    rows = np.zeros((slots, k + ROW_EXTRAS, 2))
    for r, row in enumerate(moments.rows):
        entries = [
            entry - shifts[r] * sums[c] - shifts[c] * rests[r] if offset[r] or offset[c] else entry
            for c, entry in zip((*range(min(r, k)), r), row, strict=True)
        ]
        rows[r, : len(entries)] = [as_pair(entry) for entry in entries]
        rows[r, k + SHIFT, 0] = rounded(shifts[r])
        rows[r, k + SPREAD, 1] = bool(entries[-1])  # no product was formed in floats, so only zero matters
    buffer = np.concatenate(((moments.count, 4 * UNIT**2), rows.ravel()))[None]

    sources = np.zeros((k, SOURCE_SIZE), np.int64)
    sources[:, SLOT], sources[:, COLUMNS] = range(k), 1
    sources[:, PRECISION] = [roundoff.denominator.bit_length() - 1 for roundoff in roundoffs]
    layout = np.concatenate(((k, 1, slots - k, model.intercept, 0, 0, k), sources.ravel()))
    result = np.empty((1, record_start(k, model.statistics, slots - k)))
    return result[0] if solve_singly(layout, buffer, result, model.ridge, model.statistics, False) else None
