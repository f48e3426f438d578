"""A fit of more rows than memory holds."""

import os
import threading
from pathlib import Path
from typing import Any, Self

import numpy as np

from numeric.cpu.exact import exact_moments
from numeric.cpu.table import Table
from numeric.files.atomic import atomic_write
from numeric.inputs.data import prepare
from numeric.ladder import solve_moments
from numeric.model import Model, make_model
from numeric.result import Fit
from numeric.solution import Solution
from numeric.streams import storage
from numeric.streams.totals import Totals


class Accumulator:
    """The exact moments of the rows seen so far. Its fit is that of `numeric.fit` on all of them.

    The options are those of `numeric.fit`. Several threads may update one Accumulator.
    """

    def __init__(
        self,
        *,
        intercept: bool = True,
        degree: int = 1,
        ridge: float = 0.0,
        missing: str = "raise",
        statistics: bool = True,
    ) -> None:
        self._model = make_model(intercept, degree, ridge, missing, statistics)
        self._totals: Totals | None = None
        self._lock = threading.Lock()

    @property
    def n(self) -> Any:
        """The number of rows used so far; for a batch, an array of them."""
        if (totals := self._totals) is None:
            return 0
        counts = [own.count for own in totals.moments]
        return np.reshape(counts, totals.batch) if totals.batch else counts[0]

    def update(self, x: Any, y: Any, weights: Any = None) -> Self:
        """Add a chunk of rows, and return this Accumulator. A chunk that is refused changes nothing.

        Columns are matched by name where both they and the earlier ones have names, otherwise by position.
        """
        return self._add(chunk_totals(x, y, weights, self._model))

    def merge(self, other: "Accumulator") -> Self:
        """Add the rows of another Accumulator to this one, and return this one. `a + b` changes neither."""
        if not isinstance(other, Accumulator):
            raise TypeError(f"merge takes an Accumulator, not {type(other).__name__}. For rows, call update.")
        theirs = storage.options(other._model)
        for name, value in storage.options(self._model).items():
            if value != theirs[name]:
                raise ValueError(
                    f"The models differ: {name}={value!r} and {name}={theirs[name]!r}. "
                    "Make both Accumulators with the same options."
                )
        return self._add(other._totals)

    def __add__(self, other: "Accumulator") -> "Accumulator":
        return Accumulator(**storage.options(self._model)).merge(self).merge(other)

    def _add(self, totals: Totals | None) -> Self:
        with self._lock:
            self._totals = add_totals(self._totals, totals)
        return self

    def fit(self) -> Fit:
        """The correctly rounded fit of the rows so far. More can be added afterwards."""
        if (totals := self._totals) is None:
            raise ValueError("The Accumulator has no rows. Call update(x, y) first.")
        result = fit_totals(totals, self._model)
        result.report_losses()
        return result

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a versioned file, completely or not at all."""
        with atomic_write(path) as file:
            file.write(self.__getstate__())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read what `save` wrote. Nothing in the file is executed, and a damaged one raises ValueError."""
        with Path(path).open("rb") as file:
            content = file.read(len(storage.MAGIC))
            if content == storage.MAGIC:  # the wrong file may be huge
                content += file.read()
        accumulator = cls()
        accumulator._model, accumulator._totals = storage.decode(content, str(path))
        return accumulator

    def __getstate__(self) -> bytes:
        return storage.encode(self._model, self._totals)

    def __setstate__(self, state: bytes) -> None:
        self._model, self._totals = storage.decode(state, "The pickle")
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in storage.options(self._model).items())
        return f"<Accumulator: {options}, n={self.n}>"


def chunk_totals(x: Any, y: Any, weights: Any, model: Model, first_row: int = 0) -> Totals | None:
    """None for a chunk without rows, whose dtypes and shape are often an accident."""
    data = prepare(x, y, weights)
    if not data.rows:
        return None
    table = Table(data, model)
    return Totals.of(data, [exact_moments(table, member, first_row) for member in table.members()])


def add_totals(left: Totals | None, right: Totals | None) -> Totals | None:
    return left + right if left and right else left or right


def fit_totals(totals: Totals, model: Model) -> Fit:
    roundoffs = model.roundoffs(totals.roundoffs())
    solutions = [solve_moments(own, model, roundoffs) for own in totals.moments]
    return Fit(_stacked(solutions, totals.batch), model, totals.columns, totals.responses)


def _stacked(solutions: list[Solution], batch: tuple[int, ...]) -> Solution:
    if not solutions:
        raise ValueError(f"The batch of shape {batch} has no members, so there is nothing to fit.")
    arrays: dict[str, Any] = {
        name: np.reshape([getattr(own, name) for own in solutions], batch + first.shape)
        for name, first in solutions[0]._asdict().items()
        if isinstance(first, np.ndarray)
    }
    exact = {member: own.exact[0] for member, own in enumerate(solutions) if own.exact}
    return solutions[0]._replace(exact=exact, **arrays)
