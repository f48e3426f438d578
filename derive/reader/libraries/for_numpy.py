"""NumPy."""

from collections.abc import Callable
from functools import partial
from typing import Any

from derive.reader.arrays import linalg, moments, operations, products, shapes
from derive.reader.arrays.array import Array, number, unwrap, wrap
from derive.reader.arrays.operations import add, divide, multiply, sqrt, subtract, sum_along
from derive.reader.entries.exact import NAN, NOT_FINITE
from derive.reader.errors import Raised, Unsupported
from derive.reader.libraries import common, entrywise
from derive.reader.libraries.common import flat, reshape
from derive.reader.libraries.dtypes import dtype_name, float_limits
from derive.reader.libraries.registry import CONSTANTS, PROPERTIES, Library, Model, Subscriptable
from derive.reader.python.objects import External
from derive.reader.python.sequences import Span, iterate, lent
from derive.reader.run import current


def convert(value: Any) -> Array:
    if isinstance(value, Array) and value.library == "numpy":
        return value if value.is_mutable else shapes.copy(value)
    if isinstance(value, Array) and value.library == "torch" and value.ndim:
        raise Unsupported("a tensor is passed to NumPy")
    array = shapes.from_items(list(iterate(value)) if isinstance(value, range | Span) else value)
    array = array if array.is_mutable else shapes.copy(array)
    return relabelled(array, "numpy")


def relabelled(a: Array, library: str) -> Array:
    """The same entries, shared, as an array of another library."""
    view = lent(a) if a.library == "pandas" else a.view(a.store, a.axes, a.keys)
    view.library = library
    view.is_boxed = a.is_boxed or a.library == "torch"
    return view


def array(value: Any, dtype: str | None = None, *, copy: bool | None = True, ndmin: int = 0) -> Array:
    if isinstance(value, Array) and value.library != "numpy":
        value = relabelled(value, "numpy")
    result = convert(value)
    if copy or not result.is_mutable or dtype not in (None, result.dtype):
        result = result.cast(dtype or result.dtype)
        result.is_boxed = True
    return shapes.at_least(result, ndmin)


def exact_array(value: Any, dtype: str | None = None, *, copy: bool | None = True, ndmin: int = 0) -> Array:
    if copy is False:
        raise Unsupported("versions of NumPy differ on copy=False")
    return array(value, dtype, copy=copy, ndmin=ndmin)


def is_contiguous(a: Array) -> bool:
    """The layout of the data is not known, so each check is made both ways."""
    return a.store.flags.c_contiguous and not current().copies


def as_array(value: Any, dtype: str | None = None) -> Array:
    return array(value, dtype, copy=False)


def _reduction(function: Callable[..., Array]) -> Model:
    return lambda a, axis=None, *, keepdims=False: function(a, axis, keepdims)


def variance(a: Array, axis: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Array:
    return moments.variance(a, axis, ddof, keepdims)


def deviation(a: Array, axis: Any = None, *, ddof: Any = 0, keepdims: bool = False) -> Array:
    return sqrt(variance(a, axis, ddof=ddof, keepdims=keepdims))


def average(a: Array, axis: Any = None, weights: Any = None) -> Array:
    if weights is None:
        return operations.mean(a, axis)
    if (weights := convert(weights)).axes == a.axes[:1] and a.ndim == 2 and axis == 0:
        return divide(sum_along(multiply(a, shapes.expand(weights, -1)), 0), sum_along(weights, 0))
    if weights.axes != a.axes:
        raise Unsupported("weights of another shape than the data are not read")
    return divide(sum_along(multiply(a, weights), axis), sum_along(weights, axis))


def sort(a: Array) -> Array:
    if a.ndim != 1:
        raise Unsupported("only a vector is sorted")
    return shapes.from_items([a.like(cell, ()) for cell in common.in_order(a)])


def block(rows: list[Any]) -> Array:
    if not all(isinstance(row, list) for row in rows):
        return common.hstack(list(map(convert, rows)))
    return common.vstack([common.hstack([shapes.at_least(convert(v), 2) for v in row]) for row in rows])


def _variables(x: Array, y: Array | None, rowvar: bool) -> Array:
    arrays = [a for a in (x, y) if a is not None]
    return common.vstack([a if rowvar or a.ndim < 2 else shapes.swap(a) for a in arrays]).cast("float64")


def covariance(
    x: Array, y: Array | None = None, rowvar: bool = True, bias: bool = False, ddof: Any = None
) -> Array:
    return moments.covariance_matrix(_variables(x, y, rowvar), int(not bias) if ddof is None else ddof)


def squeeze(a: Array, axis: Any = None) -> Array:
    result = shapes.squeeze(a, operations.chosen_axes(a, axis))
    if axis is not None and result.ndim > a.ndim - len(operations.chosen_axes(a, axis)):
        raise Raised("an axis with more than one entry cannot be squeezed")
    return result


def transpose(a: Array, *axes: Any) -> Array:
    return shapes.permute(a, common.listed(axes)) if axes else shapes.transpose(a)


def ravel(a: Array) -> Array:
    """Unlike a reshape, this copies an array that is not contiguous."""
    return flat(a if is_contiguous(a) else shapes.copy(a))


def append(a: Array, b: Array, axis: int | None = None) -> Array:
    return shapes.join([flat(a), flat(b)], 0) if axis is None else shapes.join([a, b], axis)


def insert(a: Array, position: Any, b: Array, axis: int | None = None) -> Array:
    a, axis = (flat(a), 0) if axis is None else (a, operations.axis_number(axis, a.ndim))
    if wrap(position).ndim or (a.ndim > 1 and b.ndim > 1):
        raise Unsupported("only one number, row or column is inserted")
    before, after = (
        shapes.get(a, [slice(None)] * axis + [part]) for part in (slice(position), slice(position, None))
    )
    new = (
        flat(b) if a.ndim == 1 else shapes.expand(shapes.spread(b, a.axes[:axis] + a.axes[axis + 1 :]), axis)
    )
    return shapes.join([before, new.cast(a.dtype), after], axis)


def pad(a: Array, pad_width: Any, mode: str = "constant", *, constant_values: Any = 0) -> Array:
    if mode != "constant":
        raise Unsupported("only padding with a constant is read")
    for axis, (before, after) in zip(range(a.ndim), pad_width, strict=True):
        margins = [
            [*a.axes[:axis], *common.new_axes(width), *a.axes[axis + 1 :]] for width in (before, after)
        ]
        first, last = (common.filled(axes, constant_values, a.dtype, a.library) for axes in margins)
        a = shapes.join([first, a, last], axis)
    return a


def _joined(join: Callable[[list[Array]], Array]) -> Subscriptable:
    return Subscriptable(
        lambda items: join([convert(item) for item in (items if isinstance(items, tuple) else [items])])
    )


def _filling(value: Array) -> Model:
    return lambda shape, dtype=None: common.filled(common.new_axes(shape), value, dtype, "numpy")


def _scalar_type(dtype: str) -> Model:
    return lambda a: as_array(a, dtype) if a.ndim else a.cast(dtype)


def fill_diagonal(matrix: Any, b: Array) -> None:
    if (a := linalg.square(wrap(matrix))).library != "numpy":
        raise Unsupported("only a NumPy array is filled")
    change = subtract(b.cast(a.dtype), products.diagonal(a))
    operations.update(a, add(a, products.diagonal_matrix(change)))


def repeat(a: Array, repeats: Any) -> Array:
    return common.tile(reshape(a, 1), wrap(repeats))


def _outer(sign: str) -> Model:
    return lambda a, b: operations.arithmetic(sign, shapes.get(a, [..., *[None] * b.ndim]), b)


def _is_kind(dtype: str, kind: External) -> bool:
    wanted = {
        "numpy.floating": "float",
        "numpy.inexact": "float",
        "numpy.integer": "int",
    }
    return dtype != "bool" if kind.name == "numpy.number" else wanted[kind.name] in dtype


def _result_type(*operands: Any) -> External:
    arrays = [convert(0).cast(name) if (name := dtype_name(value)) else wrap(value) for value in operands]
    return External(f"<dtype>.{operations.common_type(*arrays)[0]}")


NUMPY = Library(
    "numpy",
    convert,
    {"a_min": "x", "min": "x", "a_max": "y", "max": "y", "N": "columns", "values": "b", "correction": "ddof"},
)
maximum, minimum = (_reduction(partial(operations.extreme, largest)) for largest in (True, False))
total, mean = _reduction(sum_along), _reduction(operations.mean)

NUMPY.both(
    sum=total,
    mean=mean,
    var=variance,
    std=deviation,
    max=maximum,
    min=minimum,
    all=_reduction(partial(operations.quantify, True)),
    any=_reduction(partial(operations.quantify, False)),
    dot=products.dot,
    reshape=reshape,
    ravel=ravel,
    squeeze=squeeze,
    transpose=transpose,
    swapaxes=lambda a, axis1, axis2: shapes.swap(a, axis1, axis2),
    copy=shapes.copy,
    round=entrywise.rounded,
    cumsum=common.cumulative_sum,
    diagonal=lambda a, *, axis1=0, axis2=1: products.diagonal(shapes.moved_last(a, axis1, axis2)),
    trace=lambda a: sum_along(products.diagonal(shapes.moved_last(a, 0, 1)), -1),
)
NUMPY.methods(
    clip=entrywise.clip, astype=lambda a, dtype, *, copy=True: array(a, dtype or "float64", copy=copy)
)
NUMPY.methods(flatten=lambda a: flat(shapes.copy(a)), item=common.item, tolist=common.to_list)
NUMPY.functions("numpy", **entrywise.ENTRYWISE, **common.JOINING, **common.MAKING)
NUMPY.functions("numpy", **{name: _filling(value) for name, value in common.FILLS.items()})
NUMPY.functions("numpy", **{name: _scalar_type(name) for name in ("float64", "float32", "int64")})
NUMPY.functions(
    "numpy",
    array=exact_array,
    asarray=as_array,
    asanyarray=as_array,
    asarray_chkfinite=as_array,
    ascontiguousarray=lambda a, dtype=None: array(a, dtype, copy=not is_contiguous(a), ndmin=1),
    clip=lambda a, x, y: entrywise.clip(a, x, y),
    identity=common.eye,
    nansum=total,
    nanmean=mean,
    nanvar=variance,
    nanstd=deviation,
    average=average,
    sort=sort,
    block=block,
    isscalar=lambda value: (
        isinstance(value, Array | int) and not wrap(value).ndim and not wrap(value).is_boxed
    ),
    amax=maximum,
    amin=minimum,
    ptp=lambda a, axis=None: operations.absolute(subtract(maximum(a, axis), minimum(a, axis))),
    median=common.median,
    unique=common.distinct,
    power=entrywise.ENTRYWISE["pow"],
    fabs=operations.absolute,
    around=entrywise.rounded,
    cov=covariance,
    corrcoef=lambda x, y=None, rowvar=True: moments.correlation_matrix(_variables(x, y, rowvar)),
    matmul=products.matmul,
    inner=lambda a, b: products.dot(a, shapes.transpose(b)),
    vdot=lambda a, b: products.matmul(flat(a), flat(b)),
    vecdot=common.vector_product,
    outer=products.outer,
    einsum=lambda subscripts, *arrays, optimize=False: products.einsum(subscripts, arrays),
    diag=common.diag,
    triu=lambda a: linalg.triangle(a, lower=False),
    tril=lambda a: linalg.triangle(a, lower=True),
    matrix_transpose=lambda a: shapes.swap(a),
    expand_dims=lambda a, axis: shapes.expand(a, axis),
    broadcast_arrays=lambda *arrays: shapes.spread_together(arrays),
    flip=lambda a, axis=None: common.flipped(a if a.ndim else shapes.copy(a), axis),
    append=append,
    insert=insert,
    repeat=repeat,
    fill_diagonal=fill_diagonal,
    diag_indices=lambda n: (common.arange(n, library="numpy"),) * 2,
    diag_indices_from=lambda matrix: (
        (common.arange(common.shape_of(linalg.square(wrap(matrix)))[0], library="numpy"),) * 2
    ),
    pad=pad,
    vander=lambda x, columns=None, increasing=False: common.powers(x, columns, increasing).cast(
        x.dtype.replace("32", "64")
    ),
    shape=common.shape_of,
    ndim=lambda a: a.ndim,
    size=lambda a, axis=None: unwrap(operations.count_along(a, axis)),
    finfo=float_limits,
    issubdtype=_is_kind,
    result_type=_result_type,
)
NUMPY.functions("numpy.add", reduce=lambda a, axis=0: sum_along(a, axis))
NUMPY.functions("numpy.subtract", outer=_outer("-"))
NUMPY.functions("numpy.multiply", outer=_outer("*"))
CONSTANTS.update(
    {
        "numpy.newaxis": None,
        "numpy.nan": number(NAN),
        "numpy.inf": number(NOT_FINITE),
        "numpy.c_": _joined(common.column_stack),
        "numpy.r_": _joined(lambda arrays: shapes.join([shapes.at_least(a, 1) for a in arrays], 0)),
    }
)
PROPERTIES["numpy"].update(
    T=lambda a: shapes.transpose(a) if a.ndim else a,
    mT=shapes.swap,
    shape=common.shape_of,
    ndim=lambda a: a.ndim,
    size=common.size_of,
    dtype=lambda a: External(f"<dtype>.{a.dtype}"),
)
