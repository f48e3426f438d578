"""A pandas Series. Unlike NumPy's, its variance divides by n - 1."""

from dataclasses import replace
from functools import partial
from typing import Any

from derive.reader.arrays import moments, operations, products, shapes
from derive.reader.arrays.array import Array
from derive.reader.errors import Unsupported
from derive.reader.libraries import common, for_numpy
from derive.reader.libraries.registry import PROPERTIES, Library, Subscriptable
from derive.reader.python.objects import External
from derive.reader.python.operators import by_position, require_default_index
from derive.reader.run import current

SHARED_INDEX = External("<index>")


def series(value: Any, *, dtype: str | None = None, index: Any = None) -> Array:
    """All the Series that are passed in have one index. A new one has another, unless it is given that."""
    if (result := _labelled(for_numpy.array(value, dtype, copy=current().copies))).ndim != 1:
        raise Unsupported("of pandas, only a Series is made")
    if index not in (None, SHARED_INDEX):
        raise Unsupported("this index is not read")
    if index is None and getattr(value, "library", "") != "pandas":
        require_default_index()
    return result


def _labelled(a: Array) -> Array:
    return replace(a, library="pandas")


PANDAS = Library("pandas", for_numpy.convert)
PANDAS.functions("pandas", Series=series)
PANDAS.methods(
    sum=lambda a: operations.sum_along(a),
    mean=lambda a: operations.mean(a),
    var=lambda a, *, ddof=1: for_numpy.variance(a, ddof=ddof),
    std=lambda a, *, ddof=1: for_numpy.deviation(a, ddof=ddof),
    cov=lambda a, b, *, ddof=1: moments.covariance(a, b, ddof).cast("float64"),
    corr=lambda a, b: moments.correlation(a, b).cast("float64"),
    dot=products.matmul,
    count=common.size_of,
    max=lambda a: operations.extreme(True, a),
    min=lambda a: operations.extreme(False, a),
    abs=lambda a: _labelled(operations.absolute(a)),
    pow=lambda a, exponent: _labelled(operations.power(a, exponent)),
    astype=lambda a, dtype: _labelled(a.cast(dtype)),
    copy=lambda a: _labelled(shapes.copy(a)),
    to_numpy=lambda a, dtype=None: for_numpy.as_array(a, dtype),
    tolist=common.to_list,
)
PROPERTIES["pandas"].update(
    values=for_numpy.convert,
    iloc=lambda a: Subscriptable(partial(by_position, a)),
    index=lambda a: SHARED_INDEX,
    shape=common.shape_of,
    size=common.size_of,
    ndim=lambda a: a.ndim,
)
