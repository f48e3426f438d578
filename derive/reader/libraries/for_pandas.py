"""A pandas Series with the default index. Unlike NumPy's, its variance divides by n - 1."""

from dataclasses import replace
from typing import Any

from derive.reader.arrays import moments, operations, products
from derive.reader.arrays.array import Array
from derive.reader.errors import Unsupported
from derive.reader.libraries import common, for_numpy
from derive.reader.libraries.registry import PROPERTIES, Library


def series(value: Any, dtype: str | None = None) -> Array:
    result = for_numpy.array(value, dtype)
    if result.ndim != 1:
        raise Unsupported("of pandas, only a Series is read")
    return for_numpy.relabelled(result, "pandas")


def values(a: Array) -> Array:
    """pandas lends its entries read-only."""
    return replace(for_numpy.convert(a), is_copy=True)


PANDAS = Library("pandas", values)
PANDAS.functions("pandas", Series=series)
PANDAS.methods(
    sum=lambda a: operations.sum_along(a),
    mean=lambda a: operations.mean(a),
    var=lambda a, *, ddof=1: for_numpy.variance(a, ddof=ddof),
    std=lambda a, *, ddof=1: for_numpy.deviation(a, ddof=ddof),
    cov=lambda a, b, *, ddof=1: moments.covariance(a, b, ddof),
    corr=moments.correlation,
    dot=products.dot,
    count=common.size_of,
    pow=lambda a, b: series(operations.power(a, b)),
    astype=lambda a, dtype: series(a, dtype),
    to_numpy=lambda a, dtype=None: for_numpy.as_array(a, dtype),
    tolist=common.to_list,
)
PROPERTIES["pandas"].update(values=values, iloc=values, shape=common.shape_of, size=common.size_of)
