"""Where the kernels put each window's numbers.

The solver's result is several times larger than what a user needs, and fresh memory costs as much as the
arithmetic. So only the fields of a Solution are kept, and nothing twice.
"""

import math
from typing import Any

import numpy as np

from numeric.cpu.table import Table
from numeric.layout import COUNT, RANK, SUSPECT, record_start
from numeric.solution import Solution, unpack

# The tallies are the whole numbers that start a result. The third becomes DECIDED (zero), REFINE or EXACT.
STATE, TALLIES = SUSPECT, 3
# A route names one number of a result, and the address of the array that holds it for all windows.
SOURCE, TARGET = range(2)


class Outputs:
    """The fields of all windows, flat. The values of each number lie side by side."""

    def __init__(self, table: Table) -> None:
        self.shape, self.k, model = (*table.data.batch, table.data.rows), table.k, table.model
        self.size = math.prod(self.shape)
        start, stop = (record_start(self.k, model.statistics, response) for response in (0, 1))
        layout = unpack(np.arange(start), np.arange(start, stop), self.k, model.degree, {})
        self.places = {
            name: own
            for name, own in layout._asdict().items()
            if isinstance(own, np.ndarray) and name not in ("count", "rank")
        }
        if model.degree == 1:  # the parameters are the curve's high parts, with NaN where it has no term
            self.places["curve"][: self.k] = self.places.pop("params")
        self.fields = {name: np.empty((*own.shape, self.size)).T for name, own in self.places.items()}
        self.tallies = np.empty((TALLIES, self.size), np.int32)
        self.states = self.tallies[STATE]
        self.exact: dict[int, list[Any]] = {}

    def open_windows(self) -> np.ndarray:
        """The flat indices of those that are not decided."""
        return np.flatnonzero(self.states != 0)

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
        """Store what numeric.ladder has decided for these windows."""
        for name, values in self.fields.items():
            values[windows] = results[:, self.places[name]]
        self.tallies[:, windows] = results[:, :TALLIES].T
        self.exact.update({windows.item(member): curve for (member, _), curve in curves.items()})

    def solution(self) -> Solution:
        fields: dict[str, Any] = {"centre": None, "count": self.tallies[COUNT], "rank": self.tallies[RANK]}
        fields |= self.fields
        if "params" not in fields:
            fields["params"] = highs = fields["curve"][:, : self.k]
            if lacks_rank(fields["count"], fields["rank"], self.k):
                fields["params"] = highs.copy(order="K")
                np.copyto(highs, 0.0, where=np.isnan(highs))
        shaped: dict[str, Any] = {
            name: own if own is None else own.reshape(self.shape + own.shape[1:])
            for name, own in fields.items()
        }
        return Solution(exact=self.exact, **shaped)


def lacks_rank(count: np.ndarray, rank: np.ndarray, full: int) -> bool:
    """Whether a window that has rows has fewer than `full` parameters."""
    return bool(count[rank < full].any())
