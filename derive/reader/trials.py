"""A program on tiny datasets, in exact arithmetic. This can refute it, and can never prove it."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from derive.prover.counterexample import Dataset, discrepancy
from derive.reader.arrays import shapes
from derive.reader.arrays.array import Array
from derive.reader.entries import exact
from derive.reader.entries.cells import Cell
from derive.reader.entries.exact import Undefined
from derive.reader.entries.scalars import ONE, is_zero
from derive.reader.errors import OverBudget, Raised, Stop, Unsettled, Unsupported
from derive.reader.problem import Problem
from derive.reader.run import Run
from derive.reader.verdict import Example

SECONDS = 5.0  # of processor time, for each of the two stages
MAX_PATHS = 32

# Takes the problem's inputs, and gives the values that the targets name, or raises Raised to turn them down.
Program = Callable[..., Sequence[Array]]
Outcome = Array | Stop  # the returned values as one vector, or why there are none


def explore(action: Callable[[], Any], **settings: Any) -> Iterator[tuple[Run, Any]]:
    """One run for each way that the forks can go, with what it gave or why it stopped."""
    pending: list[tuple[bool, ...]] = [()]
    for _ in range(MAX_PATHS):
        with Run(choices=pending.pop(), **settings) as run:
            try:
                outcome = action()
            except Stop as stop:
                outcome = run.at_result(stop)
            except RecursionError:
                outcome = OverBudget("the code is nested too deeply")
        yield run, outcome
        taken = tuple(fork.outcome for fork in run.forks)
        pending += [(*taken[:k], True) for k in range(len(run.choices), len(taken))]
        if not pending:
            return
    yield run, OverBudget(f"the code has more than {MAX_PATHS} paths")


def paths(program: Program, inputs: Callable[[], list[Array]], **settings: Any) -> list[tuple[Run, Outcome]]:
    def as_one_vector() -> Array:
        values = [shapes.reshape(value, [-ONE]) for value in program(*inputs())]
        return shapes.join([Array(value.cells, value.axes) for value in values], 0)

    return list(explore(as_one_vector, **settings))


def evaluate(program: Program, problem: Problem, data: Dataset, deadline: float) -> list[Cell] | Stop:
    """What the program returns on a dataset, exactly. It is wrong only if it is so on every path."""
    runs = paths(program, lambda: problem.exact_inputs(data), deadline=deadline)
    truth = [value for _, value in problem.true_values(data)]
    results, stops = [], []
    for run, outcome in runs:
        if isinstance(outcome, Unsupported):
            return outcome
        if isinstance(outcome, Stop):
            stops.append(outcome)
        elif run.unread_writer and not same_values(list(outcome.cells), truth):
            return run.unread_writer
        elif any(isinstance(cell, Undefined) for cell in outcome.cells):
            stops.append(NoValue(list(outcome.cells), run))
        else:
            results.append(list(outcome.cells))
    if len({same_values(result, truth) for result in results}) > 1:
        place = runs[0][0].forks[0].place
        return Unsettled("it is right or wrong as this goes, which the source leaves open").at(
            place.line, str(place)
        )
    return results[0] if results else stops[0]


def same_values(first: Sequence[Cell], second: Sequence[Cell]) -> bool:
    return len(first) == len(second) and all(is_zero(a - b) for a, b in zip(first, second, strict=True))


class NoValue(Raised):
    """The code returns, but with NaN or infinity."""

    def __init__(self, values: list[Cell], run: Run) -> None:
        super().__init__("the result is not a finite number")
        self.values, self.zero_divisor = values, run.zero_divisor
        run.at_result(self)


@dataclass
class Trials:
    """The program on datasets."""

    program: Program
    problem: Problem
    agreed: int = 0
    fails_with_one_column: Stop | None = None
    remark: str | None = None

    def __post_init__(self) -> None:
        self.stops: dict[Dataset, Stop] = {}
        self.assumed: tuple[str, ...] = ()  # for the counterexample
        self.deadline = time.process_time() + SECONDS

    def counterexample(self, kind: str = "ordinary") -> Example | None:
        for width in self.problem.widths[: None if kind == "ordinary" else 2]:
            agreed_before = self.agreed
            for data in self.problem.datasets(width, kind):
                got = evaluate(self.program, self.problem, data, self.deadline)
                if isinstance(got, Stop):
                    self.stops[data] = got
                elif same_values(got, [value for _, value in self.problem.true_values(data)]):
                    self.agreed += 1
                elif not (self.problem.has_fewest_rows(data) and any(map(is_zero, got))):  # or it gives up
                    example = self._example(data, got)
                    return self._explained(example, width) if kind == "ordinary" else example
            if width == 1 and kind == "ordinary" and self.agreed == agreed_before and isinstance(got, Raised):
                self.fails_with_one_column = got
        return None

    def zero_divisor(self) -> Example | None:
        """Code that never has a value, because it divides by zero, is refuted too."""
        for data, stop in () if self.agreed else self.stops.items():
            if isinstance(stop, NoValue) and stop.zero_divisor:
                self.remark = f"{stop.zero_divisor} divides by zero"
                return self._example(data, stop.values)
        return None

    def require_settled(self) -> None:
        for stop in self.stops.values():
            if isinstance(stop, Unsettled) or (isinstance(stop, Raised) and not self.agreed):
                raise stop

    def _example(self, data: Dataset, got: list[Cell]) -> Example:
        truth = self.problem.true_values(data)
        wrong = (name for (name, value), cell in zip(truth, got, strict=False) if not is_zero(cell - value))
        runs = paths(self.program, lambda: self.problem.exact_inputs(data))
        self.assumed = tuple(assumption.text for assumption in runs[0][0].assumptions.values())
        inputs = self.problem.values_of(data)
        return Example(
            x=inputs.pop("x", []),
            y=inputs.pop("y", []),
            others=inputs,
            got=tuple(map(exact.to_sympy, got)),
            expected=tuple(exact.to_sympy(value) for _, value in truth),
            quantity=next(wrong) if len(got) == len(truth) else "number of values",
        )

    def _explained(self, example: Example, width: int) -> Example:
        if len(example.got) != len(example.expected):
            return example
        cases = []
        for data in self.problem.datasets(width):
            got, truth = (
                evaluate(self.program, self.problem, data, self.deadline),
                dict(self.problem.true_values(data)),
            )
            if isinstance(got, Stop) or len(got) != len(truth) or example.quantity not in truth:
                return example
            known = tuple((truth | self.problem.lookalikes(data)).items())
            cases.append((len(data.y), got[list(truth).index(example.quantity)], known))
        return replace(example, discrepancy=_pattern(example.quantity, tuple(cases)))


@lru_cache(maxsize=256)
def _pattern(quantity: str, cases: tuple[tuple[int, Cell, Any], ...]) -> str | None:
    shown = [
        (n, exact.to_sympy(got), {name: exact.to_sympy(v) for name, v in known}) for n, got, known in cases
    ]
    return discrepancy(quantity, shown)
