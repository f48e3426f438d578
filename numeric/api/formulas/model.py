"""Expand a model from `derive.solve` into columns, a response, weights, and a row for each penalty."""

import math
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from numeric.api.formulas.expansion import Expander, as_columns, check_block, evaluate
from numeric.api.formulas.expressions import Evaluation, as_numbers, parse
from numeric.api.formulas.variables import Variables
from numeric.inputs.blocks import FLOAT64, NULLABLE, Block
from numeric.inputs.libraries import has_tensor
from numeric.inputs.reading import read

if TYPE_CHECKING:
    from derive.models.regression import Regression


class DerivedModel(Expander):
    """With a penalty the column of ones has zeros in the extra rows, so it is a predictor like the others."""

    def __init__(self, regression: "Regression", constants: Mapping[str, Any], weights: Any) -> None:
        super().__init__(weights)
        if weights is not None and regression.rows.weight != "1":
            raise ValueError(f"The model has its own weights, {regression.rows.weight}. Leave out weights=.")
        self.regression = regression
        self.memory.constants.update(_checked(constants, regression.constants))
        self.names, self.title = list(regression.unknowns), regression.text
        self.intercept = regression.intercept is not None and not regression.penalties
        self.intercept_place = (regression.intercept or 0) * self.intercept

    def learn(self, variables: Variables, drop: bool) -> tuple[Any, Any, Any]:
        """Return x, y and any weights of the model's own."""
        return self.x(variables, drop), self.y(variables, drop), self.own_weights(variables)

    def x(self, variables: Variables, drop: bool | None = None) -> Any:
        columns = enumerate(self.regression.rows.columns)
        texts = [text for place, text in columns if not self.intercept or place != self.intercept_place]
        return self._columns(texts, variables, drop)

    def y(self, variables: Variables, drop: bool | None = None) -> Any:
        return self._column(self.regression.rows.response, variables, drop)

    def own_weights(self, variables: Variables) -> Any:
        text = self.regression.rows.weight
        return super().own_weights(variables) if text == "1" else self._column(text, variables, None)

    def _column(self, text: str, variables: Variables, drop: bool | None) -> Any:
        return columns[:, 0] if has_tensor(columns := self._columns([text], variables, drop)) else columns

    def _columns(self, texts: list[str], variables: Variables, drop: bool | None) -> Any:
        """Columns, or a matrix if the data has tensors. For a fit, `drop` says whether gaps are allowed."""
        given = [variables.given(name) for name in self.regression.data if name in variables.names]
        if has_tensor(*given):
            from numeric.api.formulas.tensors import tensor_columns

            return tensor_columns(texts, variables, self.memory, given)
        blocks = [self._value(text, variables) for text in texts]
        for text, block in zip(texts, blocks, strict=True) if drop is not None else ():
            check_block(text, block, bool(drop))
        return as_columns(blocks, texts, variables)

    def _value(self, text: str, variables: Variables) -> Block:
        return as_numbers(evaluate(Evaluation(variables, self.memory), text, parse(text)))

    def penalty_rows(self, variables: Variables) -> np.ndarray:
        """Each has its columns, its response and its weight. One of weight zero is left out."""
        texts = [(*own.columns, own.response, own.weight) for own in self.regression.penalties]
        rows = np.array([[self._value(text, variables).floats() for text in own] for own in texts])
        for own, row in zip(texts, rows, strict=True):
            if not np.isfinite(row).all() or row[-1] < 0:
                raise ValueError(
                    f"The penalty with the weight {own[-1]} is negative or not finite. Check the constants."
                )
        return rows[rows[:, -1] > 0]


def _checked(given: Mapping[str, Any], needed: tuple[str, ...]) -> dict[str, Any]:
    for name in (name for name in needed if name not in given):
        raise ValueError(f"The model needs the constant {name!r}. Pass constants={{{name!r}: ...}}.")
    for name, value in given.items():
        if name not in needed:
            raise ValueError(
                f"The model has no constant {name!r}. Declare it in derive.solve, or leave it out."
            )
        if not isinstance(value, Real) or not math.isfinite(value):
            raise ValueError(f"The constant {name!r} must be a finite number, not {value!r}.")
    return {
        name: int(value) if isinstance(value, Integral) else float(value) for name, value in given.items()
    }


def with_rows(given: Any, rows: np.ndarray, label: str) -> Any:
    """x, y or the weights, with these rows below. Nothing that is exact is rounded."""
    if has_tensor(given):
        from numeric.api.formulas.tensors import tensor_with_rows

        return tensor_with_rows(given, rows)
    columns = read(given, label)
    blocks = [_extended(*own, label) for own in zip(columns.blocks, rows.T, strict=True)]
    return replace(columns, blocks=blocks, indexes=())


def _extended(block: Block, more: np.ndarray, label: str) -> Block:
    ticks = block.format.ticks or 1
    are_whole = not (more % 1).any() and (np.abs(more) * ticks < 2.0**62).all()
    if are_whole and not block.format.precision and block.values.dtype != np.uint64:
        values = np.concatenate((block.values.astype(np.int64), more.astype(np.int64) * ticks))
        return Block(values, block.format._replace(storage=NULLABLE.storage))
    high, low = block.pairs()
    if (np.abs(low) > 0).any():
        raise ValueError(
            f"A penalty adds a fraction to a column of {label} that float64 would round. "
            "Move that factor to the penalty's weight, or shift the column."
        )
    return Block(np.concatenate((high, more)), FLOAT64._replace(kind=block.format.kind))
