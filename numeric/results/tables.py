"""The numbers of a rolling or grouped fit as a data frame."""

import math
from typing import Any

import numpy as np

from numeric.inputs.libraries import library
from numeric.results.estimate import Estimate


def as_frame(estimate: Estimate) -> Any:
    """With several responses, a pandas table gains a level of columns, and a Polars table gains rows."""
    if estimate.axis is None:
        raise TypeError("Only a rolling or grouped fit makes a table. Use params, or summary().")
    fields, labels, responses = _fields(estimate), estimate.axis.labels(), estimate.design.response_names
    batch, members = estimate.shape[:-1], math.prod(estimate.shape[:-1])
    named = responses is not None and batch == (len(responses),)
    level, keys = ("response", responses) if named else ("member", range(members))
    if library(labels) == "pandas":
        import pandas as pd

        if not batch:
            return pd.DataFrame(fields, index=labels)
        columns = pd.Index((named and estimate.response_labels) or keys, name=level, tupleize_cols=False)
        tables = {
            name: pd.DataFrame(own.reshape(members, -1).T, labels, columns) for name, own in fields.items()
        }
        return pd.concat(tables, axis=1)

    import polars as pl

    member, place = np.indices((members, estimate.shape[-1])).reshape(2, -1)
    leading = {_unused(level, fields): pl.Series(keys).gather(member)} if batch else {}
    for name, values in labels:
        column = pl.Series(values.tolist() if str(values.dtype) == "object" else values, strict=False)
        leading[_unused(name, leading | fields)] = column.gather(place)
    return pl.DataFrame(leading | {name: values.reshape(-1) for name, values in fields.items()})


def _fields(estimate: Estimate) -> dict[str, np.ndarray]:
    columns = [*zip(estimate.names, np.moveaxis(estimate.params(), -1, 0), strict=True), ("n", estimate.n())]
    if estimate.model.statistics:
        names = (f"stderr_{name}" for name in estimate.names)
        columns += [*zip(names, np.moveaxis(estimate.stderr(), -1, 0), strict=True)]
        columns += [("r2", estimate.solution.r2), ("rss", estimate.solution.rss)]
    fields: dict[str, np.ndarray] = {}
    for name, values in columns:
        fields[_unused(name, fields)] = values.copy()
    return fields


def _unused(name: str, taken: dict[str, Any]) -> str:
    while name in taken:
        name += "_"
    return name
