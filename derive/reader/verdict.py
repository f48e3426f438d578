"""The answer of a check."""

from dataclasses import dataclass, field
from typing import Any, Literal

from derive.prover.counterexample import Counterexample

Status = Literal["proved", "refuted", "undecided", "unsupported"]


@dataclass(frozen=True)
class Example(Counterexample):
    others: dict[str, Any] = field(default_factory=dict)  # the weights, the ridge and the new rows, if any


@dataclass(frozen=True, repr=False)
class Verdict:
    """True only if proved, and its repr is the full report, so `assert check(...)` explains itself."""

    status: Status
    claim: str
    conditions: tuple[str, ...] = ()  # under which the claimed values exist at all
    extra_conditions: tuple[str, ...] = ()  # that this code needs besides
    counterexample: Example | None = None
    reason: str | None = None
    line: int | None = None
    construct: str | None = None
    inputs: str | None = None  # how the arguments were read

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __repr__(self) -> str:
        details = [f"where {condition}" for condition in self.conditions]
        details += [f"extra condition: {condition}" for condition in self.extra_conditions]
        if example := self.counterexample:
            details += [
                *(
                    f"{k} = {_shown(v)}"
                    for k, v in {"x": example.x, "y": example.y, **example.others}.items()
                    if v != []
                ),
                f"the code gives       {_values(example.got)}",
                f"least squares gives  {_values(example.expected)}",
            ]
            if example.discrepancy:
                details.append(f"on each dataset tried, its {example.quantity} is {example.discrepancy}")
        if self.reason:
            details.append(
                f"line {self.line}: `{self.construct}`: {self.reason}" if self.line else self.reason
            )
        if self.inputs:
            details.append(f"read with {self.inputs}")
        return "\n  ".join([f"{self.status}: {self.claim}", *details])

    def as_json(self) -> dict[str, Any]:
        """Exact numbers are text, such as "7/5"."""
        return vars(self) | {"counterexample": self.counterexample and _as_text(vars(self.counterexample))}


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_text(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_text, value))
    return None if value is None else str(value)


def _shown(data: Any) -> str:
    if isinstance(data, list):
        return f"[{', '.join(map(_shown, data))}]"
    return str(data if data.denominator == 1 else float(data))


def _values(numbers: tuple[Any, ...]) -> str:
    def shown(number: Any) -> str:
        if not number.is_finite:
            return "no finite number"
        if len(exact := str(number)) > 40:
            return f"≈ {number.evalf(20)}"
        return exact if number.is_Integer else f"{exact} ≈ {float(number):.6g}"

    return ", ".join(map(shown, numbers)) or "nothing"
