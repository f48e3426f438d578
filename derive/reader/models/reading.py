"""Calls a function with a model's columns and constants, each by its name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from derive.reader.arrays.array import Array, extent
from derive.reader.entries.cells import Cell, entry, expression
from derive.reader.entries.divisors import with_plain_divisors
from derive.reader.entries.exact import Undefined
from derive.reader.entries.functions import Approximate
from derive.reader.entries.scalars import is_symbolic
from derive.reader.errors import BadInput
from derive.reader.models.problem import ModelProblem, are_close
from derive.reader.python.parameters import COUNT, SUFFIX, Parameter
from derive.reader.python.readings import Reading
from derive.reader.run import current

ROWS = "the number of rows"


def assigned(parameters: Sequence[Parameter], names: Sequence[str]) -> tuple[Parameter, ...]:
    """A parameter gets the input of its name, where xs or X_data will do for x. Order is never guessed."""
    roles = {p.name: p.name for p in parameters if p.name in names}
    for name in (name for name in names if name not in roles):
        pattern = re.compile(rf"{re.escape(name)}_?{SUFFIX}", re.IGNORECASE)
        alike = [p.name for p in parameters if p.name not in roles and pattern.fullmatch(p.name)]
        if len(alike) == 1 and sum(other.lower() == name.lower() for other in names) == 1:
            roles[alike[0]] = name
    missing = [name for name in names if name not in roles.values()]
    roles = {p.name: ROWS for p in parameters if p.default is None and COUNT.fullmatch(p.name)} | roles
    if missing or any(p.name not in roles and p.default is None for p in parameters):
        own = ", ".join(p.name for p in parameters)
        raise BadInput(
            f"the model has ({', '.join(names)}), but the code takes ({own}). "
            "Use the code's names in the model, and a number for a constant that is no parameter"
        )
    return tuple(p._replace(role=roles.get(p.name)) for p in parameters)


@dataclass(frozen=True)
class ModelReading(Reading):
    problem: ModelProblem

    def __call__(self, *values: Array) -> list[Array]:
        result, functions = super().__call__(*values), current().functions
        if not isinstance(functions, Approximate):
            return [value.map(_plain) for value in result]
        # With rounded logarithms, right code is only close. Agreement proves nothing, so close will do.
        cells = [cell for value in result for cell in value.cells.flat]
        is_rounded = functions.was_used or self.problem.truth.is_rounded
        if (
            is_rounded
            and not any(isinstance(c, Undefined) for c in cells)
            and are_close(cells, functions.truth)
        ):
            true = iter(functions.truth)
            return [value.map(lambda cell: next(true)) for value in result]
        return result

    def _arguments(self, inputs: dict[str, Array]) -> Iterator[tuple[Parameter, Any]]:
        first = next(value for value in inputs.values() if value.ndim)
        for parameter in self.parameters:
            if parameter.role == ROWS:
                yield parameter, extent(first.axes[0])
            elif parameter.role:
                value = inputs[parameter.role]
                yield parameter, self._converted(value, parameter) if value.ndim else value


def _plain(cell: Cell) -> Cell:
    return entry(with_plain_divisors(expression(cell))) if is_symbolic(cell) else cell
