"""What code is held to: its inputs, the conditions on them, and the true value of each thing that it returns.

Nothing here knows how code is read. The judge needs a problem and a program that takes its `inputs` in order.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np

from derive import algebra
from derive.algebra import UNIT, Expr, Fact
from derive.algebra.exact import Evaluator
from derive.forms import notation
from derive.forms.notation import IN_WORDS, X_VARIES, Y_VARIES, mean_x, mean_y, n, s_xx, s_xy, s_yy, y
from derive.prover.counterexample import Dataset, awkward_datasets, ordinary_datasets
from derive.reader.arrays import blocks, shapes
from derive.reader.arrays.array import Array, number
from derive.reader.entries import exact
from derive.reader.entries.cells import positions
from derive.reader.entries.exact import Exact
from derive.reader.entries.guards import RIDGE, WEIGHTS
from derive.reader.errors import BadInput
from derive.reader.verdict import Example

OF_A_LINE = ("slope", "intercept", "r", "slope_stderr", "intercept_stderr")
VECTORS = ("coefficients", "params")
OF_ANY_FIT = ("r2", "rss", "residuals", "predictions", "stderr")
SKIPPED = "_"
SLOPE = s_xy / s_xx
# What wrong code often computes instead.
LOOKALIKES = {
    "slope": SLOPE,
    "intercept": mean_y - SLOPE * mean_x,
    "r": s_xy / algebra.sqrt(s_xx * s_yy),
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
    wanted, known = set(names) - {SKIPPED}, OF_A_LINE + VECTORS + OF_ANY_FIT
    if not wanted or not wanted <= set(known):
        raise BadInput(f"{text[:60]!r} does not say what is returned: list any of {', '.join(known)}")
    if wanted & set(VECTORS) and len(wanted - set(OF_ANY_FIT)) > 1:
        raise BadInput(f"coefficients and params can be listed only with {', '.join(OF_ANY_FIT)}")
    return names


@dataclass(frozen=True)
class Problem:
    """`predictors` is None if x is a vector, and else the number of its columns, or "p" for any number."""

    targets: tuple[str, ...]
    predictors: int | Literal["p"] | None = None
    degree: int = 1
    adds_ones: bool = True
    x_counts_rows: bool = False  # x is 0, 1, 2, ...
    weighted: bool = False
    penalised: bool = False
    predicts_new_rows: bool = False

    @property
    def inputs(self) -> tuple[str, ...]:
        optional = {"weights": self.weighted, "ridge": self.penalised, "new rows": self.predicts_new_rows}
        return ("x", "y", *(name for name, is_given in optional.items() if is_given))

    def _columns(self, is_new: bool = False) -> list[Expr]:
        """The symbols that make up x, or the new rows."""
        name, rows = ("z", "m") if is_new else ("x", "n")
        if self.predictors == "p":
            return [algebra.matrix(name.upper(), rows, "p")]
        if self.predictors in (None, 1):
            return [positions("n") if self.x_counts_rows else algebra.column(name, rows)]
        return [algebra.column(f"{name}{j + 1}", rows) for j in range(self.predictors or 1)]

    def _design(self, is_new: bool = False) -> Expr:
        columns = self._columns(is_new)
        columns += [columns[0] ** k for k in range(2, self.degree + 1)]
        columns = [algebra.ones(columns[0].rows)] * self.adds_ones + columns
        return algebra.hstack(*columns) if len(columns) > 1 else columns[0]

    @property
    def is_line(self) -> bool:
        return self.predictors in (None, 1) and self.degree == 1 and self.adds_ones

    def _weighed(self, e: Expr) -> Expr:
        return WEIGHTS * e if self.weighted else e

    @property
    def _count(self) -> Expr:
        return algebra.total(WEIGHTS) if self.weighted else n

    def _mean(self, e: Expr) -> Expr:
        return algebra.total(WEIGHTS * e) / self._count if self.weighted else algebra.mean(e)

    def _scatter(self, a: Expr, b: Expr) -> Expr:
        centred = a - self._mean(a)
        return algebra.total(self._weighed(centred**2 if a is b else centred * (b - self._mean(b))))

    @cached_property
    def normal_equations(self) -> tuple[Expr, Expr]:
        """The matrix and the right-hand side. Ridge leaves the intercept free."""
        design = self._design()
        gram = design.T @ self._weighed(design)
        if self.penalised:
            penalised = algebra.ones(design.cols[self.adds_ones :])
            gram += RIDGE * algebra.diag(algebra.vstack(0, penalised) if self.adds_ones else penalised)
        return gram, design.T @ self._weighed(y)

    @cached_property
    def definite(self) -> list[Expr]:
        """Matrices that the conditions make positive definite: of the normal equations, plain and centred."""
        if self.predictors != "p" or not self.adds_ones:
            return [self.normal_equations[0]]
        centred = notation.X - self._mean(notation.X)
        scatter = centred.T @ self._weighed(centred)
        return [self.normal_equations[0], scatter + RIDGE * algebra.eye("p") if self.penalised else scatter]

    @cached_property
    def expected(self) -> list[Expr]:
        """A scalar or a column for each target."""
        design, gram, values = self._design(), self.normal_equations[0], {}
        if self.is_line:
            (x,) = self._columns()
            sxx, sxy = self._scatter(x, x), self._scatter(x, y)
            values["slope"] = slope = sxy / (sxx + RIDGE if self.penalised else sxx)
            values["intercept"] = self._mean(y) - slope * self._mean(x)
            values["r"] = sxy / algebra.sqrt(sxx * self._scatter(y, y))
            solution = algebra.vstack(values["intercept"], slope)
        else:
            solution = algebra.solve(*self.normal_equations)
        values |= dict.fromkeys(VECTORS, solution)
        values["predictions"] = self._design(self.predicts_new_rows) @ solution
        values["residuals"] = y - design @ solution
        values["rss"] = rss = algebra.total(self._weighed(values["residuals"] ** 2))
        values["r2"] = 1 - rss / self._scatter(y, y)
        noise = rss / (n - algebra.size(design.cols))
        if self.is_line:
            values["slope_stderr"] = algebra.sqrt(noise / sxx)
            values["intercept_stderr"] = algebra.sqrt(noise * self._mean(x**2) / sxx)
            values["stderr"] = algebra.vstack(values["intercept_stderr"], values["slope_stderr"])
        else:
            parts = [algebra.block(algebra.inv(gram), k, k) for k in range(len(gram.rows))]
            diagonal = (e if e.is_scalar else algebra.total(e * algebra.eye(e.rows)).T for e in parts)
            values["stderr"] = algebra.sqrt(noise * algebra.vstack(*diagonal))
        return [values[name] for name in self.targets]

    @cached_property
    def conditions(self) -> dict[Fact, str]:
        """The usual conditions, under which the targets exist. Facts that share words follow from them."""
        design, x = self._design(), self._columns()[0]
        if self.is_line:
            facts, words = [algebra.nonzero(self._scatter(x, x))], IN_WORDS[X_VARIES]
        else:
            facts = [algebra.independent(design)]
            words = IN_WORDS[notation.FULL_RANK_WITH_ONES if self.adds_ones else notation.FULL_RANK]
            words = f"x takes at least {self.degree + 1} values" if self.degree > 1 else words
        found: dict[Fact, str] = {}
        if self.weighted:
            signs = algebra.nonnegative(WEIGHTS), algebra.nonzero(WEIGHTS), algebra.definite(self._count)
            found |= dict.fromkeys(signs, "the weights are positive")
        if self.penalised:
            found[algebra.definite(RIDGE)] = "the ridge is positive"
        if self.weighted or self.penalised:
            facts.append(algebra.definite(self.normal_equations[0]))
        found |= dict.fromkeys(facts, words)
        if {"r", "r2"} & set(self.targets):
            found[algebra.nonzero(self._scatter(y, y))] = IN_WORDS[Y_VARIES]
        if self._needs_a_spare_row:
            found[algebra.definite(n - algebra.size(design.cols))] = "there are more rows than parameters"
        return found

    @property
    def _needs_a_spare_row(self) -> bool:
        return any(name.endswith("stderr") for name in self.targets)

    @property
    def fewest_rows(self) -> tuple[int, int]:
        """The conditions imply n ≥ first + second·p."""
        parameters = self._design().cols
        return parameters.count(1) + self._needs_a_spare_row, parameters.count("p")

    def __str__(self) -> str:
        notes = {
            f" of a polynomial of degree {self.degree}": self.degree > 1,
            " for new rows": self.predicts_new_rows,
            ", with weights": self.weighted,
            ", with ridge" + " (which leaves the intercept free)" * self.adds_ones: self.penalised,
            " (about the mean of y, with the columns of X as given)": "r2" in self.targets
            and not self.adds_ones,
        }
        return ", ".join(self.targets) + "".join(note for note, applies in notes.items() if applies)

    @property
    def scope(self) -> str:
        if self.predictors is None:
            return "all n" if set(self.targets) & set(OF_A_LINE) else "all n, with x a vector"
        return "all n and p" if self.predictors == "p" else f"all n, with p = {self.predictors}"

    def symbolic_inputs(self) -> list[Array]:
        def rows(is_new: bool) -> Array:
            matrix = shapes.join([blocks.from_matrix(symbol) for symbol in self._columns(is_new)], 1)
            return blocks.from_column(self._columns(is_new)[0]) if self.predictors is None else matrix

        given = {"x": rows(False), "y": blocks.from_column(y), "new rows": rows(True)}
        given |= {"weights": blocks.from_column(WEIGHTS), "ridge": number(RIDGE)}
        return [given[name] for name in self.inputs]

    def values_of(self, data: Dataset) -> dict[str, Any]:
        """Each input as a number or nested lists. Those besides x and y are made up to suit the dataset."""
        count, width = len(data.y), len(data.rows[0])
        new = [
            [Fraction((3 * i + 5 * j * j + i * j) % 11 - 4) for j in range(width)] for i in range(count + 1)
        ]
        matrices = {"x": list(map(list, data.rows)), "new rows": new}
        given = {
            name: rows if self.predictors else [row[0] for row in rows] for name, rows in matrices.items()
        }
        weights = [
            Fraction((1, 4, 9, 4)[i % 4], 4) for i in range(count)
        ]  # squares, so that roots are rational
        others = {"y": list(data.y), "weights": weights, "ridge": Fraction(9, 4)}
        return {name: given[name] if name in given else others[name] for name in self.inputs}

    def exact_inputs(self, data: Dataset) -> list[Array]:
        grids = (np.array(value, dtype=object) for value in self.values_of(data).values())
        return [Array(cells, tuple(UNIT * size for size in cells.shape)) for cells in grids]

    @property
    def widths(self) -> tuple[int, ...]:
        return (2, 1, 3) if self.predictors == "p" else (self.predictors or 1,)

    def has_fewest_rows(self, data: Dataset) -> bool:
        return len(data.y) == self.fewest_rows[0] + self.fewest_rows[1] * len(data.rows[0])

    @lru_cache(maxsize=256)  # noqa: B019 (a problem is a small value, and the cache is bounded)
    def datasets(self, width: int, kind: str = "ordinary") -> tuple[Dataset, ...]:
        """Those that meet the conditions. `kind` is ordinary, awkward or extreme."""
        found = list((awkward_datasets if kind == "awkward" else ordinary_datasets)(width, self.degree - 1))
        rows, values = found[0]
        if kind == "awkward":
            fewest = self.fewest_rows[0] + self.fewest_rows[1] * width
            found.append(Dataset(rows[:fewest], values[:fewest]))
        if kind == "extreme":
            scales = ((2**44, 1), (1, 2**44))
            found = [
                Dataset(tuple(tuple(v * a for v in row) for row in rows), tuple(v * b for v in values))
                for a, b in scales
            ]
        valid = []
        for rows, values in found:
            if self.x_counts_rows:
                rows = tuple((Fraction(k),) for k in range(len(values)))
            elif "r2" in self.targets and not self.adds_ones:  # there R² presumes a constant column
                rows = tuple((Fraction(1), *row[1:]) for row in rows)
            if all(map(self._evaluator(data := Dataset(rows, values)).holds, self.conditions)):
                valid.append(data)
        return tuple(valid)

    def dataset_of(self, example: Example) -> Dataset:
        rows = tuple(tuple(row) if isinstance(row, list) else (row,) for row in example.x)
        return Dataset(rows, tuple(example.y))

    def _evaluator(self, data: Dataset) -> Evaluator:
        given = self.values_of(data)
        symbols = {y: data.y, WEIGHTS: given.get("weights"), RIDGE: given.get("ridge")}
        for name in {"x", "new rows"} & given.keys():
            columns = self._columns(is_new=name != "x")
            symbols |= zip(columns, np.transpose(given[name]) if columns[1:] else [given[name]], strict=True)
        return Evaluator({symbol: value for symbol, value in symbols.items() if value is not None})

    @lru_cache(maxsize=4096)  # noqa: B019
    def true_values(self, data: Dataset) -> list[tuple[str, Exact]]:
        evaluator = self._evaluator(data)
        return [
            (name if e.is_scalar and name not in VECTORS else f"{name}[{k}]", value)
            for name, e in zip(self.targets, self.expected, strict=True)
            for k, value in enumerate(_exactly(evaluator, e))
        ]

    @lru_cache(maxsize=256)  # noqa: B019
    def lookalikes(self, data: Dataset) -> dict[str, Exact]:
        evaluator = Evaluator({notation.x: [row[0] for row in data.rows], y: data.y})
        if not self.is_line or self.weighted or self.penalised or not evaluator(s_xy).item():
            return {}
        return {name: _exactly(evaluator, e)[0] for name, e in LOOKALIKES.items()}


def _exactly(evaluator: Evaluator, e: Expr) -> list[Any]:
    """The evaluator would round the roots in r and in standard errors."""
    match e.op, e.args:
        case "sqrt", (square,):
            return list(map(exact.square_root, evaluator(square).flat))
        case "div", (top, Expr(op="sqrt") as root):
            return [evaluator(top).item() / _exactly(evaluator, root)[0]]
        case "vstack", parts:
            return [value for part in parts for value in _exactly(evaluator, part)]
    return list(evaluator(e).flat)
