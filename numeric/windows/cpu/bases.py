"""For windows longer than a tile: the sums over the rows that all windows of a tile share.

The tiles of one block share their shifts. A tile's base is the later heads plus the earlier tails.
"""

from typing import Any

from numeric.cpu.compiler import kernel, routine
from numeric.cpu.lanes import LANES
from numeric.cpu.memory import (
    address,
    allocate,
    doubles,
    pairs,
    release,
    scattered_pairs,
    vector_pairs,
    vectors,
)
from numeric.layout import moment_row
from numeric.windows.cpu.sums import add_sums
from numeric.windows.cpu.tiles import HEADS, PAIR_BYTES, SIZES, TAILS, add_rows, load_tiles, open_reader

routine(add_sums)


@kernel
def sum_tiles(
    layout: Any, tiles: Any, curves: Any, room: int, window: int, unrolled: bool, ridge: float, totals: Any
) -> None:
    """Write the sums over each tile's head, and over its tail, to `totals`."""
    reader_handle, reader = open_reader(layout, room, unrolled, ridge, len(curves) > 0)
    k = reader[SIZES][0]
    size = moment_row(k, k + 1)
    handle, start = allocate((size + 1) * PAIR_BYTES)
    running, noises = vector_pairs(start), start + size * PAIR_BYTES
    for first in range(0, len(tiles), LANES):
        vectors(noises)[0] = 0.0
        load_tiles(reader, tiles, first, window, curves, doubles(noises))
        for side in range(2):
            for place in range(size):
                running[place] = 0.0, 0.0
            running[0] = running[0][0], vectors(noises)[0]
            add_rows(reader, reader[TAILS] if side else reader[HEADS], 0, room, start, start, 0)
            target = address(totals) + first * totals.strides[0] + side * totals.strides[1]
            for place in range(size):
                scattered_pairs(target, totals.strides[0])[place] = running[place]
    release(handle)
    release(reader_handle)


@routine
def _sums(array: Any, tile: int, offset: int) -> Any:
    return pairs(address(array) + tile * array.strides[0] + offset)


@kernel
def combine_tiles(totals: Any, bases: Any, per_block: int, k: int) -> None:
    """Fill `bases`, which must be zero, and use up `totals`."""
    sizes, tail = (k, 1, True, False), totals.strides[1]
    for first in range(0, len(bases) - per_block + 1, per_block):
        for tile in range(first + per_block - 1, first, -1):
            add_sums(_sums(bases, tile, 0), _sums(totals, tile, 0), _sums(bases, tile - 1, 0), sizes)
        for tile in range(first + 1, first + per_block):
            earlier, own, base = (
                _sums(totals, tile - 1, tail),
                _sums(totals, tile, tail),
                _sums(bases, tile, 0),
            )
            add_sums(base, earlier, base, sizes)
            add_sums(own, earlier, own, sizes)
