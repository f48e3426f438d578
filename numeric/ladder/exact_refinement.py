"""Run the solver in pairs on exact moments, and refine against them.

For a wide fit that is far quicker than a rational solve. The residual of the normal equations is exact, so
each round leaves an error in proportion to its own correction.
"""

from functools import cached_property

import numpy as np
from flint import fmpq, fmpq_mat

from numeric.arithmetic import UNIT
from numeric.backends.cpu.solving import solve_singly
from numeric.core.layout import DECIDED, EXACT, NOISE, REFINE, ROW_EXTRAS, SHIFT, SPREAD, SUSPECT, result_size
from numeric.core.model import Model
from numeric.ladder.suspects import confirmed
from numeric.solve.exact.moments import ExactMoments
from numeric.solve.exact.rounding import as_pair, rational, rounded, rounded_root
from numeric.solve.solution import records

ROUNDS = 3


def refine_exactly(moments: ExactMoments, model: Model, tolerances: np.ndarray) -> np.ndarray | None:
    """Return the result of a model of degree 1, or None if the bounds do not decide it."""
    k, squares = moments.k, [row[-1] for row in moments.rows]
    if not moments.count or not all(2.0**-400 < rounded(square) < 2.0**600 for square in squares if square):
        return None
    system = _System(moments, model, tolerances)
    result = np.empty(result_size(k, model.statistics, len(squares) - k))
    system.solve(result, refining=False)
    own = records(result, k, model.statistics)
    r2_unknown = np.flatnonzero(own.status == EXACT).tolist()
    for attempt in range(ROUNDS + 1):
        if (own.status == DECIDED).all():
            break
        if attempt == ROUNDS or not np.isfinite(own.curve).all() or (attempt and EXACT in own.status):
            return None
        own.status[:] = REFINE
        system.refine(own.curve, result)

    for response in r2_unknown if model.statistics else ():
        total = rounded(moments.total_squares(k + response, model.intercept))
        if not 8 * own.rss[response] < 7 * total:  # a small R² would cancel
            return None
        own.r2[response] = 1 - own.rss[response] / total
    if result[SUSPECT] and not model.ridge:
        norms = np.array([rounded_root(square) for square in squares[:k]])
        if confirmed(system.evidence, norms, tolerances, system.residual_norms):
            result[SUSPECT] = 0.0
    return None if result[SUSPECT] else result


class _System:
    """The shifted moments as pairs, in the layout that the solver reads."""

    def __init__(self, moments: ExactMoments, model: Model, tolerances: np.ndarray) -> None:
        self.moments, self.model, self.tolerances = moments, model, tolerances
        k, slots, weight = moments.k, len(moments.rows), moments.product(0, 0)
        sums = [moments.product(slot, 0) for slot in range(slots)]
        # Shifting costs three products an entry, so it is kept for columns that are mostly their mean.
        offset = [
            model.intercept and slot > 0 and 16 * total**2 > 15 * weight * moments.rows[slot][-1]
            for slot, total in enumerate(sums)
        ]
        self.shifts = shifts = [
            rational(rounded(total / weight) * wanted) for total, wanted in zip(sums, offset, strict=True)
        ]
        rests = [total - shift * weight for total, shift in zip(sums, shifts, strict=True)]
        self.buffer = np.zeros((1, 2 + 2 * slots * (k + ROW_EXTRAS)))
        self.buffer[0, :2] = moments.count, 4 * UNIT**2
        for r, row in enumerate(moments.rows):
            entries = [
                entry - shifts[r] * sums[c] - shifts[c] * rests[r] if offset[r] or offset[c] else entry
                for c, entry in zip((*range(min(r, k)), r), row, strict=True)
            ]
            self._store(r, entries, rounded(shifts[r]))
        self.evidence = np.zeros((1, k * k))

    def _store(self, slot: int, entries: list[fmpq], shift: float) -> None:
        k = self.moments.k
        row = self.buffer[0, 2:].reshape(-1, k + ROW_EXTRAS, 2)[slot]
        row[: len(entries)] = [as_pair(entry) for entry in entries]
        # No product was formed in floats, so of the largest magnitude only zero matters.
        row[k + SHIFT, 0], row[k + SPREAD, 1], row[k + NOISE, 1] = shift, bool(entries[-1]), 1.0

    @cached_property
    def gram(self) -> fmpq_mat:
        return self.moments.matrix(range(self.moments.k), range(self.moments.k))

    def solve(self, result: np.ndarray, refining: bool) -> None:
        responses = len(self.moments.rows) - self.moments.k
        solve_singly(
            self.buffer, result[None], self.evidence, self.tolerances, responses, tuple(self.model), refining
        )

    def refine(self, curves: np.ndarray, result: np.ndarray) -> None:
        """Replace each response by its residual from a curve, with ridge as added rows, and solve again."""
        k, ridge = self.moments.k, rational(self.model.ridge)
        for slot, curve in enumerate(curves.tolist(), k):
            params = [rational(high) + rational(low) for high, low in zip(curve[:k], curve[k:], strict=True)]
            *cross, square = self.moments.rows[slot]
            fitted = (self.gram * fmpq_mat(k, 1, params)).entries()
            rests = [cross[c] - fitted[c] - (ridge * params[c] if c else 0) for c in range(k)]
            square -= sum(params[c] * (cross[c] + rests[c]) for c in range(k))
            self._store(slot, [*(rests[c] - self.shifts[c] * rests[0] for c in range(k)), square], 0.0)
        self.solve(result, refining=True)

    def residual_norms(self, _: np.ndarray, directions: np.ndarray) -> np.ndarray:
        vectors = [fmpq_mat(len(row), 1, list(map(rational, row))) for row in directions.tolist()]
        squares = [(vector.transpose() * (self.gram * vector))[0, 0] for vector in vectors]
        return np.array([max(rounded_root(square), 2.0**-1000) if square else 0.0 for square in squares])
