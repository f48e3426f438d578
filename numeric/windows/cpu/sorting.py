"""A counting sort of rows by their group."""

import functools
from typing import Any

import numpy as np

from numeric.cpu import threads
from numeric.cpu.compiler import kernel
from numeric.inputs.blocks import Block
from numeric.inputs.data import Data

THREAD_ROWS = 2**16


@kernel
def count_keys(keys: Any, least: int, codes: Any, counts: Any) -> None:
    """Write each key's distance from the least to `codes`, and count them."""
    for row in range(len(keys)):
        codes[row] = code = keys[row] - least
        counts[np.uint64(code)] += 1


@kernel
def _scatter(codes: Any, places: Any, source: Any, target: Any) -> None:
    for row in range(len(codes)):
        if codes[row] >= 0:
            code = np.uint64(codes[row])  # unsigned indices need no test for counting from the end
            target[np.uint64(places[code])] = source[row]
            places[code] += 1


def _sorted_column(codes: np.ndarray, edges: np.ndarray, column: np.ndarray) -> np.ndarray:
    target = np.empty(edges[-1], np.int64)
    _scatter(codes, edges[:-1].copy(), column, target)
    return target


def row_order(codes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return _sorted_column(codes, edges, np.arange(len(codes)))


def sort_rows(data: Data, codes: np.ndarray, edges: np.ndarray) -> Data:
    """A copy with group g's rows from edges[g] to edges[g + 1]. A row with a negative code is left out."""
    order = functools.cache(lambda: row_order(codes, edges))

    def sort_block(block: Block) -> Block:
        values = block.values
        if values.shape != (data.rows, 1) or values.itemsize != 8:
            return Block(values.take(order(), axis=-2), block.format)
        column = _sorted_column(codes, edges, np.require(values[:, 0], requirements="CA").view(np.int64))
        return Block(column.view(values.dtype)[:, None], block.format)

    workers = threads.thread_limit() if data.rows > THREAD_ROWS else 1
    y, *others = threads.run(sort_block, data.y + data.weights + data.x, workers)
    weights, x = others[: len(data.weights)], others[len(data.weights) :]
    return data._replace(x=x, y=[y], weights=weights, rows=int(edges[-1]))
