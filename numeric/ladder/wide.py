"""The sources for fits of hundreds of columns or more, whose factorisation in pairs would take too long."""

from collections.abc import Callable
from functools import partial

import numpy as np

from numeric.backends.cpu.blas_gram import rough_moments, suits_blas
from numeric.backends.cpu.normal_equations import subtract_gram
from numeric.backends.cpu.passes import column_products, member_moments
from numeric.backends.cpu.solving import solve_singly
from numeric.backends.cpu.table import Table
from numeric.backends.cpu.threads import Outcome, blas_on_one_thread
from numeric.core.layout import COUNT, DECIDED, EXACT, RANK, Record
from numeric.core.progress import with_progress
from numeric.ladder.climb import Source, climb
from numeric.ladder.rows import Rows
from numeric.ladder.suspects import confirmed
from numeric.solve.certified import CertifiedFactor, MomentRows, Prior
from numeric.solve.inverse_factor import inverse_factor
from numeric.solve.solution import Deferred, packed_factor, unpack

PAIR_SLOTS = 1024  # up to here, the solver in pairs is worth trying on a design that LAPACK cannot serve
MOST_SUSPECTS = 128  # the evidence for more takes longer than that solver
ONE_THREAD_SLOTS = 1024  # up to here, LAPACK's threads save less time than their spinning costs
BLAS_SLOTS = 128  # a pass over one response's residuals takes as long as BLAS saves on this many columns


class WideRows(Rows):
    """One member of degree 1. Where LAPACK's factor cannot be certified, it acts as `Rows`."""

    def __init__(self, table: Table, member: np.ndarray) -> None:
        super().__init__(table, member)
        self.factor: CertifiedFactor | None = None

    def moments_of(self, chosen: np.ndarray | None = None, curves: np.ndarray | None = None) -> np.ndarray:
        """Those of the table, or else of the chosen responses' residuals from their curves."""
        table = self.table
        if chosen is not None:  # the products of x with itself are known, so only the residuals' are summed
            responses = [table.data.y[0].view(np.s_[..., index : index + 1]) for index in chosen]
            table = Table(table.data._replace(y=responses), self.model, first_product=self.k)
        return member_moments(table, self.members, curves)

    def first_pass(self) -> bool:
        Source.first_pass(self)
        k, table = self.k, self.table
        # Standard errors need the moments in pairs. Parameters can get their digits from the residuals.
        is_quicker = isinstance(table, Table) and k > BLAS_SLOTS * (2 + table.responses)
        if (
            not self.model.statistics
            and is_quicker
            and suits_blas(table, self.members)
            and self._start(self._factor_of(rough_moments(table)))
        ):
            for _ in range(2):  # only a curve that is already right shows a perfect fit
                if len(self.undecided()):
                    self.second_pass()
            if not len(self.undecided()):
                return True
        factor = self._factor_of(self.moments_of())
        if self._start(factor if factor.floor else self._without_aliased(factor)):
            return not len(self.undecided())
        if k > PAIR_SLOTS:
            return False
        self.evidence[0] = np.zeros(k * k)
        settings = table.tolerances, table.responses, tuple(self.model), False
        return solve_singly(factor.moments, self.results, self.evidence[0][None], *settings)

    def _factor_of(self, moments: np.ndarray, left_out: np.ndarray | None = None) -> CertifiedFactor:
        tolerances = self.table.tolerances
        return _linear_algebra(self.k, lambda: CertifiedFactor(moments, self.model, tolerances, left_out))

    def _without_aliased(self, failed: CertifiedFactor) -> CertifiedFactor:
        """The factor of the other columns, if the rows confirm that some are aliased. Else the failed one."""
        if not (super().can_refine and isinstance(self.table, Table)):
            return failed
        moments, suspects = failed.moments, _linear_algebra(self.k, failed.suspects)
        if self.k <= PAIR_SLOTS and len(suspects) > MOST_SUSPECTS:
            return failed
        if not len(suspects) or not (factor := self._factor_of(moments, suspects)).floor:
            return failed
        evidence = _linear_algebra(self.k, lambda: factor.evidence(suspects, partial(subtract_gram, moments)))
        return factor if confirmed(self.table, self.members[0], moments, suspects, evidence) else failed

    def _start(self, factor: CertifiedFactor) -> bool:
        """Solve with this factor of the moments, if it is certified."""
        moments, self.factor = factor.moments, factor if factor.floor else None
        self.records().status[:] = EXACT
        if self.factor:
            self.results[0, COUNT], self.results[0, RANK] = moments[0, 0], factor.kept.sum()
            if self.model.statistics:
                self.deferred = partial(_standard_errors, moments, factor.ridges, factor.kept, factor.floor)
            self._solve(factor, np.arange(self.table.responses))
        return bool(self.factor)

    @property
    def can_refine(self) -> bool:
        return not self.design.has_fine_times if self.factor else super().can_refine

    def second_pass(self) -> None:
        if (factor := self.factor) is None:
            return super().second_pass()
        k, own = self.k, self.records()
        chosen = np.flatnonzero((own.status[0] != DECIDED) & np.isfinite(own.curve[0]).all(axis=1))
        moments = self.moments_of(chosen, own.curve[:, chosen].copy())
        if np.array_equal(MomentRows.of(moments, k, np.s_[:k]).shift, factor.columns.shift):
            self._solve(factor, chosen, MomentRows.of(moments, k, np.s_[k:]))
        return None

    def _solve(
        self, factor: CertifiedFactor, chosen: np.ndarray, residuals: MomentRows | None = None
    ) -> None:
        """Fit some responses, or their residuals from the curves that the results hold."""
        k, own = self.k, self.records()
        responses = MomentRows.of(factor.moments, k, k + chosen)
        part = Record._make(field[0, chosen] for field in own)
        prior = residuals and Prior((part.curve[:, :k], part.curve[:, k:]), responses)
        subtract = partial(subtract_gram, factor.moments)
        fits = _linear_algebra(k, lambda: factor.solve(residuals or responses, subtract, prior))
        with np.errstate(all="ignore"):
            factor.write(fits, responses, factor.moments[0, 0], part)
        for name in ("status", "rss", "r2", "params", "curve"):
            getattr(own, name)[0, chosen] = getattr(part, name)


class WideMembers(Rows):
    """Several such fits, which climb one after the other. Their standard errors do not wait."""

    def first_pass(self) -> bool:
        Source.first_pass(self)
        for index in with_progress(range(len(self.members)), "Fitting"):
            one = climb(WideRows(self.table, self.members[index, None]))
            if one.deferred:
                waiting, own, shared = (
                    one.deferred(),
                    one.records(),
                    unpack(one.results, self.k, self.model, {}),
                )
                own.stderr[:] = np.sqrt(own.rss)[..., None] * waiting.stderr
                shared.shift[:], shared.factor[:] = waiting.shift, waiting.factor.ravel()
            self.put([index], one.results, one.curves)
        return True


def _linear_algebra(k: int, work: Callable[[], Outcome]) -> Outcome:
    with np.errstate(all="ignore"):
        return blas_on_one_thread(work) if k <= ONE_THREAD_SLOTS else work()


def _standard_errors(moments: np.ndarray, ridges: np.ndarray, kept: np.ndarray, floor: float) -> Deferred:
    k = len(kept)
    columns, freedom = MomentRows.of(moments, k, np.s_[:k]), moments[0, 0] - kept.sum()
    invert = partial(inverse_factor, columns, ridges, kept, floor, column_products)
    root, variances = _linear_algebra(k, invert)
    stderr = np.sqrt(variances / (freedom if freedom > 0 and not ridges.any() else np.nan))
    return Deferred(stderr, np.concatenate(columns.shift), packed_factor(*root))
