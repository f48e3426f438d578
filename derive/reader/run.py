"""One pass of a front end over the code: its budget, the branches it took and what it assumed."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from derive.algebra import Expr, Fact
from derive.reader.errors import OverBudget, Stop

MAX_STEPS = 80_000
MAX_CALL_DEPTH = 30
_current: ContextVar[Run] = ContextVar("run")


class Assumption(NamedTuple):
    """What the pass relied on. If `fact` follows from the usual conditions, it is no extra one."""

    text: str
    fact: Fact | None = None


class Fork(NamedTuple):
    """A test that can go either way on valid data."""

    outcome: bool
    fact: Fact | None
    otherwise: str  # says that the test goes the other way
    place: Any = None


@dataclass
class Run:
    """Use as `with Run(...):`. Values must be made and read inside the block."""

    deadline: float = float("inf")  # on the clock of time.process_time
    conditions: tuple[Fact, ...] = ()
    fewest_rows: tuple[int, int] = (2, 0)  # the conditions imply n ≥ first + second·p
    choices: tuple[bool, ...] = ()  # how the first forks go; later ones go False
    ones_first: bool = True  # whether a new axis of length p + 1 is laid out as (1, p) or as (p, 1)
    steps_left: int = MAX_STEPS

    place: Any = None  # what is being read: it has a `line`, and prints as its source
    result_place: Any = None
    origins: dict[Expr, str] = field(default_factory=dict)  # where each divisor or inverted matrix is
    forks: list[Fork] = field(default_factory=list)
    assumptions: dict[str, Assumption] = field(default_factory=dict)
    claims: list[Fact] = field(default_factory=list)  # must be proved along with the result
    loops: list[int] = field(default_factory=list)  # labels of the open loops over a symbolic size
    decided: dict[Any, bool] = field(default_factory=dict)
    unknowns: dict[Any, Expr] = field(default_factory=dict)
    wholes: dict[Any, Expr] = field(default_factory=dict)  # block matrices, by the grid of their entries
    rows_read: list[Any] | None = None
    zero_divisor: str | None = None  # the first place that divided by zero
    layout_mattered: bool = False
    depth: int = 0
    labels: Iterator[int] = field(default_factory=lambda: itertools.count(1))

    def __enter__(self) -> Run:
        self._token = _current.set(self)
        return self

    def __exit__(self, *error: object) -> None:
        _current.reset(self._token)

    def step(self, count: int = 1) -> None:
        self.steps_left -= count
        if self.steps_left < 0 or time.process_time() > self.deadline:
            raise OverBudget("the code takes more steps than a check follows")

    @contextmanager
    def nested_call(self) -> Iterator[None]:
        self.depth += 1
        try:
            if self.depth > MAX_CALL_DEPTH:
                raise OverBudget(f"calls are nested more than {MAX_CALL_DEPTH} deep")
            yield
        finally:
            self.depth -= 1

    def here(self) -> str:
        return f"`{self.place}` on line {self.place.line}" if self.place else "a test"

    def assume(self, predicate: str, fact: Fact | None = None) -> None:
        subject = self.here()
        if subject in self.assumptions and self.assumptions[subject].fact != fact:
            fact = None  # one place made several assumptions, and no single fact stands for them
        self.assumptions[subject] = Assumption(f"{subject} {predicate}", fact)

    def at_result(self, stop: Stop) -> Stop:
        """Tie a failure that has no place of its own to the last return."""
        return stop.at(self.result_place.line, str(self.result_place)) if self.result_place else stop

    def next_choice(self) -> bool:
        return len(self.forks) < len(self.choices) and self.choices[len(self.forks)]


def current() -> Run:
    return _current.get()
