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
from derive.reader.errors import OverBudget, Raised, Stop, Unsupported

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
    tolerant: bool = False  # whether a value that is not read is carried along, rather than stopping the run
    copies: bool = False  # whether calls that copy only strided arrays, or those on another device, do copy

    place: Any = None  # what is being read: it has a `line`, and prints as its source
    result_place: Any = None
    origins: dict[Expr, str] = field(default_factory=dict)  # where each divisor or inverted matrix is
    forks: list[Fork] = field(default_factory=list)
    assumptions: dict[str, Assumption] = field(default_factory=dict)
    claims: list[Fact] = field(default_factory=list)  # must be proved along with the result
    values: dict[Expr, str] = field(default_factory=dict)  # what must have a value, or the code would raise
    enough_rows: str | None = None  # set if n is exactly `fewest_rows`: the condition that rules that out
    overflow: tuple[float, str] | None = None  # the most rows that fixed-width integers allow, and why
    has_given_series: bool = False  # whose index is unknown
    unread_writer: Stop | None = None  # a call that was not read, and that could have changed its arguments
    seen: set[str] = field(default_factory=set)  # "a write" in place, "a variance" by a method, "a try"
    narrow_floats: set[str] = field(default_factory=set)  # the dtypes under float64 that an array has had
    false_views: list[Any] = field(default_factory=list)  # each a copy's store, and the one it should share
    tries: int = 0  # open `try` statements
    early_exits: int = 0  # of `any` and `all`, which leave an iterator at an unknown row
    loops: list[int] = field(default_factory=list)  # labels of the open loops over a symbolic size
    decided: dict[Any, bool] = field(default_factory=dict)
    unknowns: dict[Any, Expr] = field(default_factory=dict)
    wholes: dict[Any, Expr] = field(default_factory=dict)  # block matrices, by the grid of their entries
    rows_read: list[Any] | None = None
    zero_divisor: str | None = None  # the first place that divided by zero
    layout_mattered: bool = False
    frames: list[Any] = field(default_factory=list)  # the scopes of the calls under way
    iterated: list[Any] = field(default_factory=list)  # what the open `for` statements go over
    functions: Any = None  # what gives log, sin and the like their values, in a check against a model
    bindings: list[tuple[int, str, Any]] | None = None  # if wanted, each value given to a name, by call depth
    labels: Iterator[int] = field(default_factory=lambda: itertools.count(1))

    def __enter__(self) -> Run:
        self._token = _current.set(self)
        return self

    def __exit__(self, *error: object) -> None:
        _current.reset(self._token)

    def step(self, count: int = 1) -> None:
        self.steps_left -= count
        is_late = self.steps_left % 64 < count and time.process_time() > self.deadline  # the clock is slow
        if self.steps_left < 0 or is_late:
            raise OverBudget("the code takes more steps than a check follows")

    @contextmanager
    def nested_call(self, scope: Any = None) -> Iterator[None]:
        if len(self.frames) >= MAX_CALL_DEPTH:
            raise OverBudget(f"calls are nested more than {MAX_CALL_DEPTH} deep")
        self.frames.append(scope)
        try:
            yield
        finally:
            self.frames.pop()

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

    def fork(self, otherwise: str, fact: Fact | None = None) -> bool:
        """Go one way now, and the other in a later run. `otherwise` describes the way not taken."""
        self.forks.append(Fork(self.next_choice(), fact, f"{self.here()} {otherwise}", self.place))
        return self.forks[-1].outcome

    def may_raise(self, kind: str | None = None) -> None:
        """It is not known whether this place raises. That matters where a handler would catch it."""
        if self.tries and self.guess("does not raise" if self.next_choice() else "raises"):
            raise Raised("this may raise", kind)

    def guess(self, otherwise: str) -> bool:
        """Fork on something that the reader cannot see. In a loop it could go either way in each turn."""
        if self.loops:
            raise Unsupported("a branch that may differ from row to row is not read for every size")
        return self.fork(otherwise)


def current() -> Run:
    return _current.get()
