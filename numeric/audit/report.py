"""What an audit found, as an object, as text and as JSON."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from numeric.audit.calls import Convention
from numeric.audit.cases import Case
from numeric.audit.cures import Cure
from numeric.audit.digits import FULL_MARKS, Score, to_tenths
from numeric.audit.search import Failure

_SHOWN_CURES = 5
_WRONG_BELOW = 2  # no rounding loses this much on benign data


class Result(NamedTuple):
    case: Case
    score: Score

    @property
    def dtype(self) -> str:
        return self.case.data.x.dtype.name


@dataclass
class Report:
    """`needed` gives the digits below which an answer fails in each dtype. `gated` says the user set them."""

    name: str
    convention: Convention
    needed: dict[str, float]
    gated: bool
    results: list[Result]
    smallest: Failure | None = None
    cures: list[Cure] = field(default_factory=list)

    @property
    def scored(self) -> list[Result]:
        return [result for result in self.results if not math.isnan(result.score.digits)]

    @property
    def worst(self) -> float:
        """The fewest correct digits in any case of the table."""
        return min(result.score.digits for result in self.scored)

    @property
    def failures(self) -> list[Failure]:
        failing = [Failure(result.case.data, result.score) for result in self.scored if self._fails(result)]
        return [*failing, self.smallest] if self.smallest else failing

    @property
    def is_wrong(self) -> bool:
        """It misses even benign data, so the formula is at fault and not the rounding."""
        return all(r.score.digits < _WRONG_BELOW for r in self.results if r.case.axis == "benign")

    @property
    def passed(self) -> bool:
        return not (self.failures if self.gated else self.is_wrong)

    def _fails(self, result: Result) -> bool:
        return result.score.digits < self.needed[result.dtype]

    def to_dict(self) -> dict[str, Any]:
        smallest = None
        if self.smallest:
            x, y = self.convention.arguments(self.smallest.data)
            smallest = {"dtype": x.dtype.name, "x": x, "y": y, **self.smallest.score._asdict()}
        return {
            "function": self.name,
            "is": self.convention.returns,
            "library": self.convention.library,
            "passed": self.passed,
            "digits": self.worst,
            "needed": self.needed,
            "cases": [
                {
                    "case": result.case.label,
                    "axis": result.case.axis,
                    "level": result.case.level,
                    "dtype": result.dtype,
                    "digits": result.score.digits,
                    "fails": self._fails(result),
                    "failure": result.score.failure,
                }
                for result in self.results
            ],
            "smallest": smallest,
            "cures": [cure._asdict() for cure in self.cures],
        }

    def __str__(self) -> str:
        title = f"{self.name} returns {', '.join(self.convention.returns)}; called with {self.convention}"
        parts = [[title], self._table(), self._legend(), self._smallest(), self._advice(), [self._verdict()]]
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    def _table(self) -> list[str]:
        rows: dict[str, str] = {"Correct digits": "".join(f"{dtype:>10}      " for dtype in self.needed)}
        for result in self.results:
            digits = "-" if math.isnan(result.score.digits) else f"{to_tenths(result.score.digits):.1f}"
            cell = f"{digits:>10}{' FAILS' if self._fails(result) else '':6}"
            rows[result.case.label] = rows.get(result.case.label, "") + cell
        return [f"{label:20}{cells}".rstrip() for label, cells in rows.items()]

    def _legend(self) -> list[str]:
        bars = ", ".join(f"{digits:g} in {dtype}" for dtype, digits in self.needed.items())
        lines = [f"{FULL_MARKS:.1f} is correctly rounded. A case fails with fewer digits than {bars}."]
        if len(self.scored) < len(self.results):
            lines.append("A dash marks data that the dtype rounds too coarsely to have an answer.")
        first_seen = {r.score.failure: r for r in reversed(self.results) if r.score.failure}
        for failure, result in list(reversed(first_seen.items()))[:3]:
            lines.append(f"On {result.case.label} in {result.dtype} it {failure}")
        return lines

    def _smallest(self) -> list[str]:
        if not self.smallest:
            return ["Hypothesis found no small dataset on which it fails."]
        (x, y), found = self.convention.arguments(self.smallest.data), self.smallest.score
        return [
            f"Smallest failing dataset from Hypothesis ({x.dtype}, {to_tenths(found.digits):.1f} digits):",
            f"  x     = {_literal(x)}",
            f"  y     = {_literal(y)}",
            f"  exact = {_literal(found.expected)}",
            f"  it {found.failure}" if found.got is None else f"  got   = {_literal(found.got)}",
        ]

    def _advice(self) -> list[str]:
        if self.is_wrong:
            return [
                "It is wrong even on benign data, so rounding is not the cause. Check that --is gives the",
                "results in the right order, then check the formula with `derive check`.",
            ]
        if not self.cures:
            return []
        total = len(self.failures)
        lines = [f"What would cure it, tried on the {total} failing dataset{'s' * (total > 1)}:"]
        for cure in self.cures[:_SHOWN_CURES]:
            usage = f'numeric.fit(x, y, form="{cure.form}")' if cure.form else "numeric.fit(x, y)"
            lines.append(f"  {usage:46}cures {cure.cured:2}, at worst {to_tenths(cure.digits):4.1f} digits")
        return lines

    def _verdict(self) -> str:
        if self.worst == FULL_MARKS and not self.smallest:
            return "Full marks: every answer in the table is correctly rounded."
        failing = sum(map(self._fails, self.results))
        outcome = (
            f"{failing} of {len(self.scored)} cases fail; the worst has {to_tenths(self.worst):.1f} digits."
        )
        if self.smallest and not failing:
            outcome += " The dataset above fails."
        return f"{'Passed' if self.passed else 'Failed'} --min-digits. {outcome}" if self.gated else outcome


def _literal(values: Any) -> str:
    """The shortest digits that give the same floats again in their dtype."""
    return f"[{', '.join(map(_literal, values))}]" if np.ndim(values) else str(values)
