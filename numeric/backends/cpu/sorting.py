"""A counting sort of rows by their group."""

from typing import Any

import numpy as np

from numeric.backends.cpu import threads
from numeric.backends.cpu.compiler import kernel
from numeric.backends.cpu.memory import address, prefetch
from numeric.inputs.blocks import Block
from numeric.inputs.data import Data

THREAD_ROWS = 2**16
AHEAD = 32  # rows between asking for a cache line and writing to it


@kernel
def count_keys(keys: Any, least: int, codes: Any, counts: Any) -> None:
    """Write each key's distance from the least to `codes`, and count them."""
    for row in range(len(keys)):
        codes[row] = code = keys[row] - least
        counts[np.uint64(code)] += 1


@kernel
def _scatter(codes: Any, places: Any, source: Any, target: Any) -> None:
    for row in range(len(codes)):
        if row + AHEAD < len(codes):
            prefetch(address(target) + 8 * places[np.uint64(max(codes[row + AHEAD], 0))])
        if codes[row] >= 0:
            code = np.uint64(codes[row])  # unsigned indices need no test for counting from the end
            target[np.uint64(places[code])] = source[row]
            places[code] += 1


def row_order(codes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The rows of group g are at edges[g] to edges[g + 1]. A row with a negative code is left out."""
    order = np.empty(edges[-1], np.int64)
    _scatter(codes, edges[:-1].copy(), np.arange(len(codes)), order)
    return order


def sort_rows(data: Data, codes: np.ndarray, edges: np.ndarray) -> Data:
    """A copy in `row_order`. Single columns of eight bytes are moved without it, which is quicker."""
    blocks, rows = data.y + data.weights + data.x, int(edges[-1])
    direct = [values.shape == (data.rows, 1) and values.itemsize == 8 for values, _ in blocks]
    order = None if all(direct) else row_order(codes, edges)
    targets = np.empty(
        (len(blocks) * any(direct), rows), np.int64
    )  # one large array has the fewest page faults

    def sort_block(index: int) -> Block:
        values, format = blocks[index]
        if order is not None and not direct[index]:
            return Block(values.take(order, axis=-2), format)
        column = np.require(values[:, 0], requirements=["C", "A"]).view(np.int64)
        _scatter(codes, edges[:-1].copy(), column, targets[index])
        return Block(targets[index, :, None].view(values.dtype), format)

    workers = threads.thread_limit() if rows > THREAD_ROWS else 1
    y, *others = threads.run(sort_block, range(len(blocks)), workers)
    return data._replace(x=others[len(data.weights) :], y=[y], weights=others[: len(data.weights)], rows=rows)
