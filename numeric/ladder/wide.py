"""The source for one fit of hundreds of columns or more, whose factorisation in pairs would take too long."""

from functools import partial

import numpy as np

from numeric.backends.cpu.normal_equations import subtract_gram
from numeric.backends.cpu.passes import member_moments
from numeric.backends.cpu.solving import NO_EVIDENCE, solve_singly
from numeric.backends.cpu.table import Table
from numeric.core.arithmetic import Pair
from numeric.core.layout import COUNT, DECIDED, RANK, Record, moment_row, result_size
from numeric.core.model import Model
from numeric.ladder.climb import Source
from numeric.ladder.rows import Rows
from numeric.solve.certified import CertifiedFactor, MomentRows
from numeric.solve.solution import Solution, unpack

PAIR_SLOTS = 1024  # up to here, the solver in pairs is worth trying on a design that LAPACK cannot serve


class WideRows(Rows):
    """A table of one member and degree 1. Where LAPACK's factor cannot be certified, it acts as `Rows`."""

    def __init__(self, table: Table) -> None:
        super().__init__(table, table.members())
        self.factor: CertifiedFactor | None = None

    def first_pass(self) -> bool:
        Source.first_pass(self)
        k, model, self.moments = self.k, self.model, member_moments(self.table, self.members)
        with np.errstate(all="ignore"):
            if (factor := CertifiedFactor(self.moments, model, self.table.tolerances)).floor:
                self.factor, responses = factor, MomentRows.of(self.moments, k, np.s_[k:])
                self.totals = factor.total_squares(responses)
                self.results[0, COUNT], self.results[0, RANK] = self.moments[0, 0], factor.kept.sum()
                if model.statistics:
                    self.deferred = partial(_standard_errors, self.moments, self.table.tolerances, model)
                self._solve(factor, np.arange(self.table.responses), responses, None)
                return not len(self.undecided())
        if k > PAIR_SLOTS:
            return False
        self.evidence[0] = np.zeros(k * k)
        settings = self.table.tolerances, self.table.responses, tuple(model), False
        return solve_singly(self.moments, self.results, self.evidence[0][None], *settings)

    @property
    def can_refine(self) -> bool:
        return not self.design.has_fine_times if self.factor else super().can_refine

    def second_pass(self) -> None:
        if (factor := self.factor) is None:
            return super().second_pass()
        k, data, own = self.k, self.table.data, self.records()
        chosen = np.flatnonzero((own.status[0] != DECIDED) & np.isfinite(own.curve[0]).all(axis=1))
        responses = [data.y[0].view(np.s_[..., index : index + 1]) for index in chosen]
        # The products of x with itself are known, so only those of the residuals are summed.
        table = Table(data._replace(y=responses), self.model, first_product=k)
        curves = own.curve[:, chosen].copy()
        moments = member_moments(table, table.members(), curves)
        if np.array_equal(MomentRows.of(moments, k, np.s_[:k]).shift, factor.columns.shift):
            with np.errstate(all="ignore"):
                self._solve(
                    factor, chosen, MomentRows.of(moments, k, np.s_[k:]), (curves[0, :, :k], curves[0, :, k:])
                )
        return None

    def _solve(
        self, factor: CertifiedFactor, chosen: np.ndarray, responses: MomentRows, prior: Pair | None
    ) -> None:
        fits, own = factor.solve(responses, partial(subtract_gram, self.moments), prior), self.records()
        (high, low), error = self.totals
        part = Record._make(field[0, chosen] for field in own)
        factor.write(fits, ((high[chosen], low[chosen]), error[chosen]), self.moments[0, 0], part)
        for name in ("status", "rss", "r2", "params", "curve"):
            getattr(own, name)[0, chosen] = getattr(part, name)


def _standard_errors(moments: np.ndarray, tolerances: np.ndarray, model: Model) -> Solution:
    """The shifts, the inverse factor, and the standard errors that an RSS of 1 would give."""
    k = len(tolerances)
    own = np.zeros((1, 2 * moment_row(k, k + 1)))  # x, and a response that is orthogonal to it
    own[:, : 2 * moment_row(k, k)] = moments[:, : 2 * moment_row(k, k)]
    own[0, 2 * (moment_row(k, k) + k)] = 1.0
    result = np.empty((1, result_size(k, True, 1)))
    solve_singly(own, result, NO_EVIDENCE, tolerances, 1, tuple(model), False)
    return unpack(result[0], k, model, {})
