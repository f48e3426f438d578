"""A program on tiny datasets, in exact arithmetic. This can refute it, and can never prove it."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from derive.prover.counterexample import Counterexample, Dataset, discrepancy
from derive.reader.arrays import shapes
from derive.reader.arrays.array import Array
from derive.reader.entries import exact
from derive.reader.entries.cells import Cell
from derive.reader.entries.exact import Undefined
from derive.reader.entries.scalars import ONE, is_zero
from derive.reader.errors import OverBudget, Raised, Stop, Unsupported
from derive.reader.problem import Problem
from derive.reader.run import Run

SECONDS = 5.0  # of processor time, for each of the two stages
MAX_PATHS = 32

# Takes x and y, and gives the values that the targets name, or raises Raised to turn the data down.
Program = Callable[[Array, Array], Sequence[Array]]
Outcome = Array | Stop  # the returned values as one vector, or why there are none


def paths(
    program: Program, inputs: Callable[[], tuple[Array, Array]], **settings: Any
) -> Iterator[tuple[Run, Outcome]]:
    """One run for each way that the forks can go."""
    pending: list[tuple[bool, ...]] = [()]
    for _ in range(MAX_PATHS):
        outcome: Outcome
        with Run(choices=pending.pop(), **settings) as run:
            try:
                outcome = shapes.join([shapes.reshape(value, [-ONE]) for value in program(*inputs())], 0)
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


def evaluate(program: Program, problem: Problem, data: Dataset, deadline: float) -> list[Cell] | Stop:
    """What the program returns on a dataset, exactly."""
    results = []
    for run, outcome in paths(program, lambda: problem.exact_inputs(data), deadline=deadline):
        if isinstance(outcome, Stop):
            return outcome
        results.append(list(outcome.cells))
        if any(isinstance(cell, Undefined) for cell in results[-1]):
            return NoValue(results[-1], run)
    if len(results) > 1:  # singular vectors have no set signs, and wrong code may be right with some of them
        truth = [value for _, value in problem.true_values(data)]
        if len({same_values(result, truth) for result in results}) > 1:
            return Unsupported("the result depends on signs that libraries choose differently")
    return results[0]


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
        self.stops: list[Stop] = []
        self.deadline = time.process_time() + SECONDS

    def counterexample(self) -> Counterexample | None:
        no_value: tuple[Dataset, NoValue] | None = None
        for awkward in (False, True):
            for width in self.problem.widths[: 2 if awkward else None]:
                agreed_before = self.agreed
                for data in self.problem.datasets(width, awkward):
                    got = evaluate(self.program, self.problem, data, self.deadline)
                    if isinstance(got, Stop):
                        self.stops.append(got)
                        no_value = no_value or ((data, got) if isinstance(got, NoValue) else None)
                    elif same_values(got, [value for _, value in self.problem.true_values(data)]):
                        self.agreed += 1
                    else:
                        return self._explained(self._example(data, got), width, awkward)
                if width == 1 and not awkward and self.agreed == agreed_before:
                    self.fails_with_one_column = (
                        self.stops[-1] if isinstance(self.stops[-1], Raised) else None
                    )
        if no_value and no_value[1].zero_divisor and not self.agreed:
            self.remark = f"{no_value[1].zero_divisor} divides by zero"
            return self._example(no_value[0], no_value[1].values)
        return None

    def _example(self, data: Dataset, got: list[Cell]) -> Counterexample:
        truth = self.problem.true_values(data)
        wrong = (name for (name, value), cell in zip(truth, got, strict=False) if not is_zero(cell - value))
        return Counterexample(
            x=[row[0] if self.problem.predictors is None else list(row) for row in data.rows],
            y=list(data.y),
            got=tuple(map(exact.to_sympy, got)),
            expected=tuple(exact.to_sympy(value) for _, value in truth),
            quantity=next(wrong) if len(got) == len(truth) else "number of values",
        )

    def _explained(self, example: Counterexample, width: int, awkward: bool) -> Counterexample:
        if awkward or len(example.got) != len(example.expected):
            return example
        cases = []
        for data in self.problem.datasets(width):
            got, truth = (
                evaluate(self.program, self.problem, data, self.deadline),
                dict(self.problem.true_values(data)),
            )
            if isinstance(got, Stop) or len(got) != len(truth):
                return example
            known = {
                name: exact.to_sympy(value) for name, value in (truth | self.problem.lookalikes(data)).items()
            }
            cases.append((len(data.y), exact.to_sympy(got[list(truth).index(example.quantity)]), known))
        return replace(example, discrepancy=discrepancy(example.quantity, cases))
