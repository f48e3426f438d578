"""Finds the first reading of a function that the function accepts, by trying each on a small dataset."""

from dataclasses import replace

from derive.reader.entries.cells import Cell
from derive.reader.errors import BadInput, OverBudget, Raised, Stop, Unsupported
from derive.reader.problem import VECTORS
from derive.reader.python.readings import LIBRARIES, Reading
from derive.reader.trials import NoValue, evaluate, same_values

MAX_DEGREE = 6


class WrongCount(Stop):
    """The code returns too many or too few numbers: its own fault, or else a slip in naming them."""

    def __init__(self, reading: Reading, got: int, wanted: int, rows: int) -> None:
        super().__init__(f"it returns {got} numbers, but {','.join(reading.names)} stands for {wanted}")
        self.reading = reading
        self.is_surplus = got > wanted
        self.is_a_bug = got >= rows or bool(set(reading.names) & set(VECTORS))


def accepted(readings: list[Reading], libraries: list[str], deadline: float) -> Reading:
    """The first shapes with which the code returns as many values as are named."""
    stops: list[Stop] = []
    for reading in readings:
        results = [probe(replace(reading, library=library), deadline) for library in libraries]
        if fitting := [result for result in results if isinstance(result, Reading)]:
            if reading.problem.predictors == 1 and readings[0].problem.predictors == "p":
                raise _only_one_column(stops)
            return _agreed(fitting, deadline)
        stops += [result for result in results if isinstance(result, Stop)]
        # Dividing by XᵀX in place of solving is right for a vector, which must not excuse it for a matrix.
        if reading.wants_matrix and any(isinstance(r, WrongCount) and r.is_surplus for r in results):
            break
        # Code for vectors may fail in any way on a matrix. Otherwise an unread call leaves the shapes open.
        unread = reading.problem.predictors != "p" and all(isinstance(r, Unsupported) for r in results)
        if unread and len(reading.roles) > 1:
            break
    miscounted = next(
        (stop for stop in stops if isinstance(stop, WrongCount) and stop.reading.is_usual), None
    )
    if miscounted and not miscounted.is_a_bug:
        raise BadInput(f"{miscounted.reason}; name each value in order, with _ for one that is not checked")
    if miscounted:
        return miscounted.reading
    unsupported = [stop for stop in stops if isinstance(stop, Unsupported)]
    raise max(unsupported or stops[: len(libraries)], key=lambda stop: stop.line or 0)


def _only_one_column(stops: list[Stop]) -> Stop:
    stop = Stop(f"with several columns, {stops[0].reason}; --predictors 1 checks it for one")
    return stop.at(stops[0].line, stops[0].construct) if stops[0].line else stop


def probe(reading: Reading, deadline: float) -> Reading | Stop:
    """The reading, with the degree of a polynomial filled in, or why the code does not accept it."""
    problem = reading.problem
    unread: list[Stop] = []
    for width in problem.widths:
        got, wanted, rows = _sample(reading, width, deadline)
        if isinstance(got, Stop):
            if isinstance(got, OverBudget):
                raise got
            if isinstance(got, Raised) and (width > 1 or len(problem.widths) == 1):
                return got
            unread.append(got)
        elif len(got) != wanted:
            polynomial = _as_polynomial(reading, len(got) - wanted + 1, deadline)
            return polynomial or WrongCount(reading, len(got), wanted, rows)
    return unread[0] if len(unread) == len(problem.widths) else reading


def _as_polynomial(reading: Reading, degree: int, deadline: float) -> Reading | None:
    """More than two parameters from a vector x are those of a polynomial."""
    problem = reading.problem
    if (
        "params" in problem.targets
        and problem.predictors is None
        and problem.degree == 1 < degree <= MAX_DEGREE
    ):
        result = probe(replace(reading, problem=replace(problem, degree=degree)), deadline)
        return result if isinstance(result, Reading) else None
    return None


def _sample(reading: Reading, width: int, deadline: float) -> tuple[list[Cell] | Stop, int, int]:
    """The values, how many there should be, and n. A second dataset may get past a guard."""
    datasets = reading.problem.datasets(width)
    for data in (max(datasets, key=lambda data: len(data.y)), datasets[0]):
        got = evaluate(reading, reading.problem, data, deadline)
        if isinstance(got, NoValue) or not isinstance(got, Raised):
            break
    return (
        got.values if isinstance(got, NoValue) else got,
        len(reading.problem.true_values(data)),
        len(data.y),
    )


def _agreed(readings: list[Reading], deadline: float) -> Reading:
    """The first of several libraries' readings, if they all give one result."""
    if any(reading.library == "list" for reading in readings):  # plain Python is not written for tensors
        readings = [reading for reading in readings if reading.library != "torch"]
    if len(readings) == 1:
        return readings[0]
    first, *others = (_sample(reading, reading.problem.widths[0], deadline)[0] for reading in readings)
    for reading, got in zip(readings[1:], others, strict=True):
        if isinstance(got, list) and isinstance(first, list) and got != first and not same_values(got, first):
            raise Stop(
                f"it gives one result for {LIBRARIES[readings[0].library]} and another for "
                f"{LIBRARIES[reading.library]}; annotate x and y, or say which with --inputs"
            )
    return readings[0]
