"""The source for streams, which keep exact moments and no rows."""

from numeric.core.model import Model
from numeric.inputs.design import Design
from numeric.ladder.climb import Source
from numeric.solve.exact.moments import ExactMoments


class KnownMoments(Source):
    def __init__(self, moments: list[ExactMoments], design: Design, model: Model) -> None:
        super().__init__(design, model, len(moments))
        self.moments = moments

    def exact_moments(self, member: int) -> ExactMoments:
        return self.moments[member]
