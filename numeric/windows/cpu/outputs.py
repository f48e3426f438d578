"""Where the kernels put each window's numbers.

The solver's result is several times larger than what a user needs, and fresh memory costs more than the
arithmetic. So only the fields of a Solution are kept, each in an array of its own.
"""

import math
from typing import Any

import numpy as np

from numeric.cpu.table import Table
from numeric.layout import DECIDED, record_start
from numeric.solution import Solution, unpack

# A route names one number of the solver's result, and the address of the array that holds it for all windows.
SOURCE, TARGET = range(2)


class Outputs:
    """The fields of all windows, flat. The values of each number lie side by side."""

    def __init__(self, table: Table) -> None:
        self.shape = (*table.data.batch, table.data.rows)
        self.size = size = math.prod(self.shape)
        k, model = table.k, table.model
        start, self.result_size = (record_start(k, model.statistics, response) for response in (0, 1))
        places = np.arange(self.result_size)
        self.places = _arrays(unpack(places[:start], places[start:], k, model.degree, {}))
        self.fields = {name: np.empty((*own.shape, size)).T for name, own in self.places.items()}
        self.states = np.empty(size, np.int8)  # DECIDED, REFINE or EXACT
        self.exact: dict[int, list[Any]] = {}

    def count_open(self) -> int:
        return int(np.count_nonzero(self.states))

    def open_windows(self) -> np.ndarray:
        """The flat indices of those that are not decided."""
        return np.flatnonzero(self.states != int(DECIDED))

    def routes(self, *left_out: str) -> np.ndarray:
        return np.array(
            [
                (source, values.ctypes.data + 8 * self.size * column)
                for name, values in self.fields.items()
                if name not in left_out
                for column, source in enumerate(self.places[name].flat)
            ]
        )

    def put(self, windows: np.ndarray, results: np.ndarray, curves: dict[tuple[int, int], Any]) -> None:
        """Store what numeric.ladder has found for these windows."""
        for name, values in self.fields.items():
            values[windows] = results[:, self.places[name]]
        self.states[windows] = DECIDED
        self.exact.update({windows.item(member): curve for (member, _), curve in curves.items()})

    def solution(self) -> Solution:
        fields: dict[str, Any] = {"centre": None}
        for name, values in self.fields.items():
            fields[name] = values.reshape(self.shape + values.shape[1:])
        return Solution(exact=self.exact, **fields)


def _arrays(solution: Solution) -> dict[str, np.ndarray]:
    return {name: value for name, value in solution._asdict().items() if isinstance(value, np.ndarray)}
