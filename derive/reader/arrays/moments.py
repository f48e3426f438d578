"""Variances, covariances and norms, from which each library's versions are made."""

from derive.reader.arrays import operations, products, shapes
from derive.reader.arrays.array import Array
from derive.reader.arrays.operations import Axes, count_along, divide, mean, power, sqrt, subtract, sum_along
from derive.reader.errors import Raised, Unsupported


def centred(a: Array, axis: Axes = None) -> Array:
    return subtract(a, mean(a, axis, keepdims=True))


def variance(a: Array, axis: Axes, ddof: Array | int, keepdims: bool = False) -> Array:
    return divide(sum_along(power(centred(a, axis), 2), axis, keepdims), subtract(count_along(a, axis), ddof))


def covariance(x: Array, y: Array, ddof: Array | int = 1) -> Array:
    return divide(products.matmul(centred(x), centred(y)), subtract(count_along(x), ddof))


def correlation(x: Array, y: Array) -> Array:
    return divide(covariance(x, y), sqrt(operations.multiply(covariance(x, x), covariance(y, y))))


def covariance_matrix(variables: Array, ddof: Array | int) -> Array:
    """Each row is a variable. One variable gives a number."""
    if variables.ndim > 2:
        raise Raised("a covariance needs at most two axes")
    rows = centred(shapes.at_least(variables, 2), -1)
    scatter = products.matmul(rows, shapes.swap(rows))
    return shapes.squeeze(divide(scatter, subtract(count_along(rows, -1), ddof)), [0, 1])


def correlation_matrix(variables: Array) -> Array:
    matrix = shapes.at_least(covariance_matrix(variables, 1), 2)
    spreads = sqrt(products.diagonal(matrix))
    return shapes.squeeze(divide(divide(matrix, spreads), shapes.expand(spreads, -1)), [0, 1])


def norm(a: Array, axis: Axes = None, keepdims: bool = False) -> Array:
    return sqrt(sum_along(power(a, 2), axis, keepdims))


def line(x: Array, y: Array) -> tuple[Array, Array]:
    """The slope and the intercept."""
    if x.ndim != 1 or y.ndim != 1:
        raise Unsupported("x and y must have one axis each")
    slope = divide(covariance(x, y), covariance(x, x))
    return slope, subtract(mean(y), operations.multiply(slope, mean(x)))
