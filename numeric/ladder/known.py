"""The source for streams, which keep exact moments and no rows."""

from numeric.backends.cpu.exact.sums import in_digits
from numeric.core.model import Model
from numeric.core.progress import with_progress
from numeric.inputs.design import Design
from numeric.ladder.climb import INTEGER_FITS, Source
from numeric.solve.aliasing import tolerances
from numeric.solve.exact.moments import ExactMoments


class KnownMoments(Source):
    def __init__(self, moments: list[ExactMoments], design: Design, model: Model) -> None:
        super().__init__(design, model, len(moments))
        self.moments = moments

    def solve_in_integers(self) -> None:
        if len(self.moments) < INTEGER_FITS:
            return
        from numeric.backends.cpu.exact.batches import CHUNK_PRODUCTS, solve_sums_in_integers

        step, granted = max(1, CHUNK_PRODUCTS // self.k**2), tolerances(self.design.formats, self.model)
        for first in with_progress(range(0, len(self.moments), step), "Solving exactly"):
            if sums := in_digits(self.moments[first : first + step]):
                solve_sums_in_integers(sums, self.model, granted, self.results[first : first + step])

    def exact_moments(self, member: int) -> ExactMoments:
        return self.moments[member]
