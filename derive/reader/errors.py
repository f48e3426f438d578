"""The ways in which reading stops."""

from dataclasses import dataclass
from typing import Self

# A model covers the usual operands only, and meets one of these on any other. That counts as unsupported.
MISFITS = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError)


class BadInput(ValueError):
    """The request is malformed or too large, so there is nothing to judge."""


class Stop(Exception):
    """Interpretation stopped. The front end adds the innermost place as the exception passes through it."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason
        self.line: int | None = None
        self.construct = ""

    def at(self, line: int, construct: str) -> Self:
        if self.line is None:
            self.line, self.construct = line, construct
        return self

    def __str__(self) -> str:
        return self.reason if self.line is None else f"line {self.line}: `{self.construct}`: {self.reason}"


class Unsupported(Stop):
    """The reader has no model of a construct."""


class OverBudget(Unsupported):
    """The code takes more steps, time or memory than a check allows."""


class Unsettled(Stop):
    """The verdict depends on something that the source leaves open, such as whether an import succeeds."""


class Patched(Unsupported):
    """The code replaces part of a library, a function or a class, so no name can be relied on."""


@dataclass(frozen=True, eq=False)
class Unread:
    """A value that the reader has no model of. It is carried along, and `stop` says why if it is needed."""

    stop: Unsupported
    is_new: bool = False  # it shares no entries with any value that is followed
    origin: str = ""  # the dotted name of the call that it comes from

    def __bool__(self) -> bool:
        raise Unsupported(str(self.stop))


class Raised(Stop):
    """The code itself would raise. `kind` names the exception, where the model is sure of it."""

    def __init__(self, reason: str, kind: str | None = None) -> None:
        super().__init__(reason)
        self.kind = kind
