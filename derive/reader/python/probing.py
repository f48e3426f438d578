"""Finds the first usual way of calling a function that it accepts, by trying each on a small dataset."""

from dataclasses import replace

from derive.reader.entries.exact import Undefined
from derive.reader.errors import BadInput, OverBudget, Raised, Stop, Unsettled, Unsupported
from derive.reader.problem import OF_A_LINE, VECTORS
from derive.reader.python.readings import Openings, Reading
from derive.reader.trials import NoValue, evaluate, same_values

MAX_DEGREE = 6
USUAL_SHAPES = {"vector-x", "matrix-x", "vector-y"}


class WrongCount(Stop):
    """The code returns too many or too few numbers: its own fault, or else a slip in naming them."""

    def __init__(self, reading: Reading, got: int, wanted: int, rows: int) -> None:
        super().__init__(f"it returns {got} numbers, but {','.join(reading.names)} stands for {wanted}")
        self.reading, self.surplus = reading, got - wanted
        self.is_a_bug = got >= rows or not set(reading.problem.targets) <= {*OF_A_LINE, "r2", "rss"}


def sample(reading: Reading, deadline: float, width: int | None = None) -> bool | Stop:
    """Whether the code is right on one dataset. A second dataset may get past a guard."""
    problem = reading.problem
    datasets = problem.datasets(width or problem.widths[0])
    for data in (max(datasets, key=lambda data: len(data.y)), datasets[0]):
        got = evaluate(reading, problem, data, deadline)
        if isinstance(got, NoValue) or not isinstance(got, Raised):
            break
    if isinstance(got, OverBudget):
        raise got
    if isinstance(got, Stop) and not isinstance(got, NoValue):
        return got
    values, truth = got.values if isinstance(got, NoValue) else got, problem.true_values(data)
    if len(values) == len(truth):
        return same_values(values, [value for _, value in truth])
    gives_no_number = isinstance(got, NoValue) and all(isinstance(value, Undefined) for value in values)
    return (
        Raised("it returns NaN")
        if gives_no_number
        else WrongCount(reading, len(values), len(truth), len(data.y))
    )


def sample_any_width(reading: Reading, deadline: float) -> bool | Stop:
    """Singular values are exact for few matrices, so other numbers of columns are tried too."""
    outcome = sample(reading, deadline)
    if isinstance(outcome, Unsupported) and reading.problem.predictors == "p":
        others = (sample(reading, deadline, width) for width in (3, 1))
        return next((other for other in others if not isinstance(other, Stop)), outcome)
    return outcome


def _probe(reading: Reading, deadline: float) -> Reading | Stop:
    """The reading with the problem that its result suits, or why the code does not accept it."""
    problem, outcome = reading.problem, sample_any_width(reading, deadline)
    is_curve = "params" in problem.targets and problem.predictors is None
    if is_curve and isinstance(outcome, WrongCount) and 0 < outcome.surplus < MAX_DEGREE:
        curve = replace(reading, problem=replace(problem, degree=1 + outcome.surplus))
        return outcome if isinstance(sample(curve, deadline), Stop) else curve
    if (
        outcome is not True
        and problem.predictors not in (None, 1)
        and not set(VECTORS) & set(problem.targets)
    ):
        as_given = replace(reading, problem=replace(problem, adds_ones=False))
        if sample(as_given, deadline) is True:
            return as_given
    return outcome if isinstance(outcome, Stop) and not isinstance(outcome, Unsettled) else reading


def first_accepted(openings: Openings) -> Reading:
    """The first reading with which the code returns as many values as are named."""
    stops: list[Stop] = []
    for libraries in (openings.libraries, openings.unmentioned):
        for layout in openings.layouts:
            found = []
            for reading in openings.variants(layout, libraries):
                if isinstance(probed := _probe(reading, openings.deadline), Reading):
                    return _unless_miscounted(probed, stops, openings.layouts[0])
                found.append(probed)
            stops += found
            # Dividing by XᵀX in place of solving is right for a vector, which is no excuse for a matrix.
            if _wants_matrix(layout) and any(isinstance(s, WrongCount) and s.surplus > 0 for s in found):
                break
            # Code for vectors may fail in any way on a matrix. Elsewhere an unread call ends the search.
            if (
                found
                and isinstance(found[0], Unsupported)
                and layout.problem.predictors != "p"
                and "x" in layout.roles
            ):
                break
        if not all(isinstance(stop, Raised) for stop in stops):
            break
    for stop in stops:
        if isinstance(stop, WrongCount) and stop.reading.shape_words <= USUAL_SHAPES | openings.asked:
            if stop.is_a_bug:
                return stop.reading
            raise BadInput(f"{stop.reason}; name each value in order, with _ for one that is not checked")
    if not stops:
        raise BadInput(f"no way to call it fits --inputs {','.join(sorted(openings.asked))}")
    raise max(
        [stop for stop in stops if isinstance(stop, Unsupported)] or stops, key=lambda stop: stop.line or 0
    )


def _unless_miscounted(reading: Reading, stops: list[Stop], first: Reading) -> Reading:
    """Code that takes more usual shapes without raising must answer for them, whatever it then returns."""
    width = reading.problem.predictors
    if width == 1 and first.problem.predictors == "p" and stops and set(VECTORS) & set(reading.names):
        stop = Stop(f"with several columns, {stops[0].reason}; --predictors 1 checks it for one")
        raise stop.at(stops[0].line, stops[0].construct) if stops[0].line else stop
    earlier = (stop.reading for stop in stops if isinstance(stop, WrongCount))
    alike = (other for other in earlier if (other.problem.predictors or 1) == (width or 1))
    return next((other for other in alike if other.roles == reading.roles), reading)


def _wants_matrix(reading: Reading) -> bool:
    """By the target, or by the custom of a capital for the matrix alone, as in `fit(X, y)`."""
    by_name = reading.capitals == {"x"} and "params" in reading.names
    return reading.problem.predictors == "p" and (by_name or "coefficients" in reading.names)
