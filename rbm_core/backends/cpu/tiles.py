"""How CPU kernels share their work among threads.

Writing a cache line that another core has read costs as much as fifty vector additions. So each
thread keeps to its own visible units' rows of the weights, and its own chains' rows of the hidden
layer. Sums are cut by their shapes alone, so that no result depends on the number of threads.
"""

import functools
from typing import Any

import numpy as np

from .llvm import LINE
from .scalar import inline

LANES = LINE // 4  # float32 values in a vector
TALLEST, WIDEST = 200, 7 * LANES  # a tile


@inline
def cover(count: int, each: int) -> int:
    """Return how many pieces of a size cover a count."""
    return (count + each - 1) // each


@inline
def cut(index: int, n_pieces: int, count: int, unit: int) -> tuple[int, int]:
    """Return the bounds of one of ``n_pieces`` even pieces of a count, in whole units."""
    n_units = cover(count, unit)
    low, high = index * n_units // n_pieces, (index + 1) * n_units // n_pieces
    return min(low * unit, count), min(high * unit, count)


@inline
def tile_at(tiles: Any, index: int) -> tuple[int, ...]:
    """Return a row of a `tiling`."""
    row = tiles[index]
    return row[0], row[1], row[2], row[3], row[4], row[5], row[6]


def _pieces(count: int, n_pieces: int, unit: int) -> list[tuple[int, int]]:
    bounds = (cut(index, n_pieces, count, unit) for index in range(n_pieces))
    return [(low, high - low) for low, high in bounds if high > low]


@functools.lru_cache(64)
def tiling(n_rows: int, width: int, depth: int, n_halves: int = 1, widest: int = WIDEST) -> Any:
    """Return a product's tiles as (half, first term, terms, top, height, left, width).

    Where it can be, their number is even, so that two threads finish together.
    """
    n_down, n_across = cover(n_rows, TALLEST), cover(width, widest)
    if n_halves * n_down * n_across % 2 and n_rows * width * depth > 1 << 19:
        n_down, n_across = (n_down + 1, n_across) if n_rows > width else (n_down, n_across + 1)
    tiles = [
        (half, *terms, *rows, *columns)
        for half, terms in enumerate(_pieces(depth, n_halves, LANES))
        for rows in _pieces(n_rows, n_down, 1)
        for columns in _pieces(width, n_across, LANES)
    ]
    return np.array(tiles, np.intp).reshape(-1, 7)
