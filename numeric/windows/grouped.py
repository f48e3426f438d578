"""The `grouped` function."""

from typing import Any

import numpy as np

from numeric.cpu.table import Table
from numeric.inputs.blocks import Block
from numeric.inputs.data import Data, prepare
from numeric.model import Model, make_model
from numeric.solution import Solution
from numeric.windows.fits import LabelledFit
from numeric.windows.keys import Keys, read_keys
from numeric.windows.ranges import range_members, solve_ranges


class GroupedFit(LabelledFit):
    """One fit per group, on the last axis of the batch."""

    keys: Keys

    @property
    def groups(self) -> Any:
        """The key of each fit, sorted."""
        return self.keys.values.copy()


def grouped(
    x: Any,
    y: Any,
    groups: Any,
    *,
    intercept: bool = True,
    degree: int = 1,
    weights: Any = None,
    ridge: float = 0.0,
    missing: str = "raise",
    statistics: bool = True,
) -> GroupedFit:
    """Fit each group of rows on its own, with the bits that `numeric.fit` gives for those rows."""
    model = make_model(intercept, degree, ridge, missing, statistics)
    data, keys = prepare(x, y, weights), read_keys(groups)
    result = GroupedFit(_solve_groups(data, model, keys), model, data.names, data.response_names)
    result.keys = keys
    result.report_losses()
    return result


def _solve_groups(data: Data, model: Model, keys: Keys) -> Solution:
    order = np.argsort(keys.codes, kind="stable")
    edges = np.cumsum(np.bincount(keys.codes + 1))
    x, y, weights = (
        [Block(values.take(order, axis=-2), format) for values, format in blocks] for blocks in data[:3]
    )
    table = Table(data._replace(x=x, y=y, weights=weights), model, data)
    return solve_ranges(table, range_members(table, edges[:-1], edges[1:]), (*data.batch, len(keys.values)))
