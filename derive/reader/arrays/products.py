"""Matrix products and their relatives."""

import string
from collections.abc import Sequence
from functools import reduce

from derive import algebra
from derive.reader.arrays import blocks, operations, shapes
from derive.reader.arrays.array import Array, broadcast, full, mismatch
from derive.reader.entries.cells import flip, relabel
from derive.reader.entries.scalars import ONE, ZERO
from derive.reader.entries.sizes import Axis, is_fixed
from derive.reader.errors import Raised, Unsupported


def matmul(a: Array, b: Array) -> Array:
    if not a.ndim or not b.ndim:
        raise Raised("a matrix product needs arrays, not numbers")
    if a.library == "torch" and a.dtype != b.dtype:
        raise Raised(f"torch multiplies no {a.dtype} by {b.dtype}", "RuntimeError")
    left, right = shapes.at_least(a, 2), b if b.ndim > 1 else shapes.expand(b, -1)
    if left.axes[-1] != right.axes[-2]:
        raise mismatch("the inner sizes of the product differ", left.axes[-1], right.axes[-2])

    def by_entries() -> Array:
        return operations.sum_along(
            operations.multiply(shapes.expand(left, -1), shapes.expand(right, -3)), -2
        )

    if not (a.is_exact and b.is_exact) and blocks.is_one_matrix(left) and blocks.is_one_matrix(right):
        axes = (*broadcast(left.axes[:-2], right.axes[:-2]), left.axes[-2], right.axes[-1])
        product = blocks.from_whole(blocks.to_matrix(left) @ blocks.to_matrix(right), axes, 2, by_entries)
        product.dtype, product.library = operations.common_type(a, b)
    else:
        product = by_entries().cast(operations.common_type(a, b)[0])
    return shapes.squeeze(product, [-2] * (a.ndim == 1) + [-1] * (b.ndim == 1))


def dot(a: Array, b: Array) -> Array:
    if b.ndim > 2:
        raise Unsupported("dot with more than two axes is not read")
    return matmul(a, b) if a.ndim and b.ndim else operations.multiply(a, b)


def outer(a: Array, b: Array) -> Array:
    return operations.multiply(shapes.reshape(a, [-ONE, ONE]), shapes.reshape(b, [ONE, -ONE]))


def einsum(subscripts: str, operands: Sequence[Array]) -> Array:
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    spare = "".join(letter for letter in string.ascii_letters if letter not in subscripts)
    terms = inputs.split(",")
    if len(terms) != len(operands):
        raise Raised("the subscripts do not match the operands")
    ranks = [a.ndim - len(term) + 3 if "..." in term else 0 for term, a in zip(terms, operands, strict=True)]
    if not arrow:
        output = "..." + "".join(
            sorted(letter for letter in inputs if letter.isalpha() and inputs.count(letter) == 1)
        )
    output = output.replace("...", spare[: max(ranks)][::-1])
    terms = [term.replace("...", spare[:rank][::-1]) for term, rank in zip(terms, ranks, strict=True)]
    letters = list(dict.fromkeys(output + "".join(terms)))
    aligned = []
    for term, a in zip(terms, operands, strict=True):
        if len(term) != a.ndim:
            raise Raised("the subscripts do not match the operands")
        if len(set(term)) < len(term):
            raise Unsupported("a subscript that is repeated within one operand is not read")
        ordered = shapes.permute(a, [term.index(letter) for letter in letters if letter in term])
        aligned.append(shapes.get(ordered, [slice(None) if letter in term else None for letter in letters]))
    if len(aligned) == 1 and len(output) == len(letters):
        return aligned[0]  # a view, as in the libraries
    return operations.sum_along(reduce(operations.multiply, aligned), range(len(output), len(letters)))


def identity(axis: Axis, dtype: str, library: str) -> Array:
    if not is_fixed(axis):
        return blocks.from_matrix(algebra.eye(axis), library=library).cast(dtype)
    result = full((axis, axis), ZERO, dtype, library)
    for k in range(len(axis)):
        result.store[k, k] = ONE
    return result


def diagonal_matrix(vector: Array) -> Array:
    """The last axis, spread along a diagonal."""
    if not vector.is_exact and blocks.is_one_matrix(vector, 1):
        column = flip(blocks.to_matrix(shapes.expand(vector, -2)))
        return blocks.from_matrix(algebra.diag(column), vector.axes[:-1], vector.library).cast(vector.dtype)
    return operations.multiply(
        identity(vector.axes[-1], vector.dtype, vector.library), shapes.expand(vector, -2)
    )


def diagonal(a: Array) -> Array:
    """Of the last two axes."""
    if a.ndim < 2 or (a.axes[-1] != a.axes[-2] and not is_fixed(*a.axes[-2:])):
        raise Unsupported("the diagonal of this shape is not read")
    result = a.like(a.cells.diagonal(axis1=-2, axis2=-1).copy(), (*a.axes[:-2], min(a.axes[-2:], key=len)))
    result = result.map(lambda cell: relabel(cell, {label: label + 1 for label in range(-a.ndim, -1)}))
    return result.as_view_of(a)
