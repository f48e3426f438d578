"""The ladder: try the quickest method first, and stop where the bounds decide everything.

Each method is a rung. Later rungs are imported when they are reached, since most fits never need them.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from numeric.core.layout import EXACT, Record, result_size
from numeric.core.model import Model
from numeric.core.progress import with_progress
from numeric.inputs.design import Design
from numeric.solve.aliasing import tolerances
from numeric.solve.solution import Deferred, ExactCurves, Solution, is_open, records, unpack

if TYPE_CHECKING:
    from numeric.solve.exact.moments import ExactMoments

WIDE = 12  # past this many slots, rationals take longer than a few more passes, or than long numbers
INTEGER_SLOTS = 64  # up to here, the compiled exact solve is worth trying
INTEGER_DEGREE = 5  # higher powers mostly cancel too much for the compiled exact solve
INTEGER_FITS = 8  # for fewer, the rational solver is quick enough and needs no compiling


class Source:
    """Some members to fit, and the moments of each. A rung that a source cannot serve does nothing.

    A source must give exact moments for every member that it leaves undecided.
    """

    def __init__(self, design: Design, model: Model, members: int, responses: int = 1) -> None:
        self.design, self.model, self.k = design, model, model.slots(design.predictors)
        self.size = members, result_size(self.k, model.statistics, responses)
        self.results: Any = None  # one row per member, laid out as numeric.core.layout says
        self.curves: ExactCurves = {}
        self.deferred: Callable[[], Deferred] | None = None  # that of the Solution

    @property
    def can_refine(self) -> bool:
        """Whether residuals can be exact. Powers and fractions of a second are no floats."""
        return self.model.is_plain and not self.design.has_fine_times

    @property
    def can_use_integers(self) -> bool:
        """Whether the compiled exact solve serves this model."""
        if self.model.degree > 1:
            return self.model.degree <= INTEGER_DEGREE and not self.design.has_fine_times
        return self.k <= INTEGER_SLOTS

    def first_pass(self) -> bool:
        """Solve from moments in pairs. Return True if that is known to have decided everything."""
        self.results = np.zeros(self.size)
        self.records().status[:] = EXACT
        return False

    def second_pass(self) -> None:
        """Fit the residuals of the first answer, which settles perfect fits and most true zeros."""

    def confirm_suspects(self) -> None:
        """Check, by another pass, that the columns left out on suspicion are aliased."""

    def solve_in_integers(self) -> None:
        """Settle ties and zeros of many small members by a compiled exact solve."""

    def hand_over(self) -> None:
        """Let the undecided members climb in a source that suits them better."""

    def exact_moments(self, member: int) -> "ExactMoments":
        raise NotImplementedError

    def records(self) -> Record:
        return records(self.results, self.k, self.model.statistics)

    def undecided(self) -> Any:
        """The indices of the members that need a further rung."""
        return np.flatnonzero(is_open(self.results, self.k, self.model.statistics))

    def put(self, members: Any, results: Any, curves: ExactCurves) -> None:
        """Store decided results. `curves` counts its members along `members`."""
        self.results[members], self.deferred = results, None
        self.curves |= {(int(members[place]), response): curve for (place, response), curve in curves.items()}

    def solution(self, shape: tuple[int, ...]) -> Solution:
        """The results as a batch of this shape, if each member has one response."""
        exact = {member: curve for (member, _), curve in self.curves.items()} if self.curves else {}
        solution = unpack(self.results.reshape(*shape, self.size[1]), self.k, self.model, exact)
        return solution._replace(deferred=self.deferred) if self.deferred else solution


Climber = TypeVar("Climber", bound=Source)


def climb(source: Climber) -> Climber:
    """Leave a correctly rounded result for every member in the source, and return it."""
    return source if source.first_pass() else climb_on(source)


def climb_on(source: Climber) -> Climber:
    """The rungs after the first."""
    if source.can_refine:
        source.second_pass()
        if source.k > WIDE:
            source.confirm_suspects()
    if source.can_use_integers:
        source.solve_in_integers()
    source.hand_over()
    for member in with_progress(source.undecided().tolist(), "Solving exactly"):
        source.put([member], *_from_exact_moments(source, source.exact_moments(member)))
    return source


def _from_exact_moments(source: Source, moments: "ExactMoments") -> tuple[np.ndarray, ExactCurves]:
    from numeric.solve.exact.reference import solve_rationally
    from numeric.solve.long.solver import solve_in_long_numbers

    given = moments, source.model, tolerances(source.design.formats, source.model)
    is_wide = source.k > WIDE and source.model.degree == 1
    return (solve_in_long_numbers(*given) if is_wide else None) or solve_rationally(*given)
