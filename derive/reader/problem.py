"""What code is held to: the shape of its data, and the true value of each thing that it returns."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from derive import algebra
from derive.algebra import UNIT, Expr, Fact
from derive.algebra.exact import Evaluator
from derive.forms import notation
from derive.forms.notation import X_VARIES, Y_VARIES, mean_x, mean_y, s_xx, s_xy, s_yy
from derive.prover.counterexample import Dataset, awkward_datasets, ordinary_datasets
from derive.reader.arrays import blocks, shapes
from derive.reader.arrays.array import Array
from derive.reader.entries import exact
from derive.reader.entries.cells import positions
from derive.reader.entries.exact import Exact
from derive.reader.errors import BadInput

OF_A_LINE = ("slope", "intercept", "r", "r2")
VECTORS = ("coefficients", "params")
SKIPPED = "_"
SLOPE = s_xy / s_xx
LINE = {"slope": SLOPE, "intercept": mean_y - SLOPE * mean_x, "r": s_xy / algebra.sqrt(s_xx * s_yy)}
# What wrong code often computes instead.
LOOKALIKES = {
    **LINE,
    "r2": s_xy**2 / (s_xx * s_yy),
    "1 - r2": 1 - s_xy**2 / (s_xx * s_yy),
    "1/slope": 1 / SLOPE,
    "the slope of x on y": s_xy / s_yy,
    "the slope through the origin": notation.sum_xy / notation.sum_xx,
    "mean(y)": mean_y,
    "mean(y) + slope·mean(x)": mean_y + SLOPE * mean_x,
    "mean(x) - slope·mean(y)": mean_x - SLOPE * mean_y,
}


def parse_targets(text: str) -> tuple[str, ...]:
    names = tuple(name.strip() for name in text.split(","))
    wanted = set(names) - {SKIPPED}
    if not wanted or not wanted <= {*OF_A_LINE, *VECTORS}:
        raise BadInput(
            f"{text[:60]!r} does not say what is returned: list any of {', '.join(OF_A_LINE + VECTORS)}"
        )
    if wanted & set(VECTORS) and len(wanted - {"r2"}) > 1:
        raise BadInput("coefficients and params can be listed with r2 only")
    return names


@dataclass(frozen=True)
class Problem:
    """`predictors` is None if x is a vector, and else the number of its columns, or "p" for any number."""

    targets: tuple[str, ...]
    predictors: int | Literal["p"] | None = None
    degree: int = 1
    adds_ones: bool = True
    x_counts_rows: bool = False  # x is 0, 1, 2, ...

    @cached_property
    def x(self) -> Expr:
        if isinstance(self.predictors, int):
            return algebra.hstack(*self._symbols) if self.predictors > 1 else self._symbols[0]
        return self._symbols[0]

    @cached_property
    def _symbols(self) -> list[Expr]:
        if self.predictors in (None, 1):
            return [positions("n") if self.x_counts_rows else notation.x]
        if isinstance(self.predictors, int):
            return [algebra.column(f"x{j + 1}") for j in range(self.predictors)]
        return [notation.X]

    @property
    def is_line(self) -> bool:
        return self.predictors in (None, 1) and self.degree == 1 and self.adds_ones

    @cached_property
    def design(self) -> Expr:
        columns = self._symbols + [self.x**k for k in range(2, self.degree + 1)]
        columns = [notation.one] * self.adds_ones + columns
        return algebra.hstack(*columns) if len(columns) > 1 else columns[0]

    def _in_own_symbols(self, e: Expr) -> Expr:
        return algebra.substitute(e, {notation.x: self.x}) if self.x_counts_rows else e

    @cached_property
    def expected(self) -> list[Expr]:
        """A scalar or a column for each target."""
        if self.is_line:
            values = LOOKALIKES | {"params": algebra.vstack(LINE["intercept"], SLOPE)}
        else:
            solution = algebra.solve(self.design.T @ self.design, self.design.T @ notation.y)
            values = dict.fromkeys(VECTORS, solution)
            values["r2"] = 1 - algebra.total((notation.y - self.design @ solution) ** 2) / s_yy
        return [self._in_own_symbols(values[name]) for name in self.targets]

    @cached_property
    def conditions(self) -> dict[Fact, str]:
        """The usual conditions, under which the targets exist."""
        if self.is_line:
            fact, words = X_VARIES._replace(term=self._in_own_symbols(s_xx)), notation.IN_WORDS[X_VARIES]
        elif self.degree > 1:
            fact, words = algebra.independent(self.design), f"x takes at least {self.degree + 1} values"
        else:
            general = notation.FULL_RANK_WITH_ONES if self.adds_ones else notation.FULL_RANK
            fact, words = algebra.independent(self.design), notation.IN_WORDS[general]
        return {fact: words} | (
            {Y_VARIES: notation.IN_WORDS[Y_VARIES]} if {"r", "r2"} & set(self.targets) else {}
        )

    @property
    def fewest_rows(self) -> tuple[int, int]:
        return self.design.cols.count(1), self.design.cols.count("p")

    def __str__(self) -> str:
        what = ", ".join(self.targets)
        if self.degree > 1:
            what += f" of a polynomial of degree {self.degree}"
        if "r2" in self.targets and not self.adds_ones:
            what += " (about the mean of y, with the columns of X as given)"
        return what

    @property
    def scope(self) -> str:
        fixed = f", with p = {self.predictors}" if isinstance(self.predictors, int) else ""
        return "all n and p" if self.predictors == "p" else "all n" + fixed

    def symbolic_inputs(self) -> tuple[Array, Array]:
        y = blocks.from_column(notation.y)
        if self.predictors is None:
            return blocks.from_column(self.x), y
        return shapes.join([blocks.from_matrix(symbol) for symbol in self._symbols], 1), y

    def exact_inputs(self, data: Dataset) -> tuple[Array, Array]:
        x = np.array(data.rows, dtype=object)
        arrays = x[:, 0] if self.predictors is None else x, np.array(data.y, dtype=object)
        x_array, y_array = (Array(cells, tuple(UNIT * size for size in cells.shape)) for cells in arrays)
        return x_array, y_array

    @property
    def widths(self) -> tuple[int, ...]:
        return (2, 1, 3) if self.predictors == "p" else (self.predictors or 1,)

    @lru_cache(maxsize=256)  # noqa: B019 (a problem is a small value, and the cache is bounded)
    def datasets(self, width: int, awkward: bool = False) -> tuple[Dataset, ...]:
        """Only those that meet the conditions."""
        valid = []
        for rows, y in (awkward_datasets if awkward else ordinary_datasets)(width, self.degree - 1):
            if self.x_counts_rows:
                rows = tuple((Fraction(k),) for k in range(len(y)))
            elif "r2" in self.targets and not self.adds_ones:  # there R² presumes a constant column
                rows = tuple((Fraction(1), *row[1:]) for row in rows)
            if all(map(self._evaluator(data := Dataset(rows, y)).holds, self.conditions)):
                valid.append(data)
        return tuple(valid)

    def _evaluator(self, data: Dataset) -> Evaluator:
        columns = [data.rows] if self.predictors == "p" else zip(*data.rows, strict=True)
        return Evaluator(dict(zip(self._symbols, columns, strict=True)) | {notation.y: data.y})

    @lru_cache(maxsize=1024)  # noqa: B019
    def true_values(self, data: Dataset) -> list[tuple[str, Exact]]:
        values: list[tuple[str, Exact]] = []
        evaluator = self._evaluator(data)
        for name, e in zip(self.targets, self.expected, strict=True):
            if name in VECTORS:
                values += [(f"{name}[{k}]", value) for k, value in enumerate(evaluator(e).flat)]
            else:
                values.append((name, self._value(evaluator, e)))
        return values

    def lookalikes(self, data: Dataset) -> dict[str, Exact]:
        evaluator = self._evaluator(data)
        if not self.is_line or not evaluator(self._in_own_symbols(s_xy)).item():
            return {}
        return {name: self._value(evaluator, self._in_own_symbols(e)) for name, e in LOOKALIKES.items()}

    def _value(self, evaluator: Evaluator, e: Expr) -> Exact:
        """The evaluator would round the root in r."""
        if e.op == "div" and e.args[1].op == "sqrt":
            return evaluator(e.args[0]).item() / exact.square_root(evaluator(e.args[1].args[0]).item())
        return evaluator(e).item()
