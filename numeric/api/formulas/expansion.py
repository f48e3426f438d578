"""What formulas and models share: finding the response and the weights in a table, for `Fit`."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from numeric.api.formulas.expressions import Evaluation, Memory
from numeric.api.formulas.variables import Variables
from numeric.inputs.blocks import FLOAT64, NULLABLE, Block
from numeric.inputs.frames import from_arrow, is_frame
from numeric.inputs.reading import Columns


class Expander(ABC):
    """An Expansion, as numeric.inputs.design describes it. It holds none of the data."""

    names: list[str]
    title = ""
    intercept_place = 0

    def __init__(self, weights: Any) -> None:
        self.memory, self.weights_name = Memory({}, {}, {}), weights if isinstance(weights, str) else None

    @abstractmethod
    def x(self, variables: Variables) -> Any: ...

    @abstractmethod
    def y(self, variables: Variables) -> Any: ...

    def own_weights(self, variables: Variables) -> Any:
        return None if self.weights_name is None else variables.given(self.weights_name)

    def predictors(self, data: Any) -> tuple[Any, bool]:
        variables = Variables(data)
        return self.x(variables), variables.is_single

    def response(self, data: Any, y: Any) -> Any:
        is_table = is_frame(from_arrow(y)) or isinstance(y, Mapping)
        return self.y(Variables(y if is_table else data)) if is_table or y is None else y

    def weights(self, data: Any, weights: Any) -> Any:
        if weights is None:
            return self.own_weights(Variables(data))
        return Variables(data).given(weights) if isinstance(weights, str) else weights


def evaluate(evaluation: Evaluation, text: str, tree: ast.expr) -> Any:
    try:
        with np.errstate(all="ignore"):
            return evaluation.value(tree)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        if str(error)[:1].isupper() and isinstance(tree, ast.Name):  # it is about a column, and names it
            raise
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"In {text!r:.80}: {str(error).removesuffix('.')}.") from None


def check_block(text: str, block: Block, drop: bool) -> None:
    """Refuse a value before a product hides it, as zero times infinity would, and name its term."""
    if not block.format.precision and (drop or block.format.storage != NULLABLE.storage):
        return
    floats = np.atleast_1d(block.floats())
    if (bad := np.isinf(floats) if drop else ~np.isfinite(floats)).any():
        if np.isinf(value := floats[row := int(bad.argmax())]):
            raise ValueError(f"{text!r} is infinite ({value}) at row {row}. Remove or replace that value.")
        raise missing_at(text, row)


def missing_at(text: str, row: int) -> ValueError:
    return ValueError(
        f"{text!r} is missing or undefined at row {row}. Pass missing='drop' to leave such rows out."
    )


def as_columns(blocks: list[Block], names: list[str], variables: Variables) -> Columns:
    rows, indexes = variables.count(), [] if variables.labels is None else [variables.labels]
    if not blocks:
        return Columns([Block(np.empty((rows, 0)), FLOAT64)], indexes=indexes)
    whole = [Block(np.broadcast_to(values, rows), format) for values, format in blocks]
    return Columns(whole, names, True, indexes)
