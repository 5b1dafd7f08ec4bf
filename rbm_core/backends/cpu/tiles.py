"""How CPU kernels share their work among threads.

Writing a cache line that another core has read costs as much as fifty vector additions, and a core
also reads beyond what it is asked for. So each thread writes whole runs of rows: its visible units'
rows of the weights, and its chains' rows of the hidden layer. A sum that crosses threads is always
made of the same two halves, so that no result depends on their number.
"""

from .llvm import LINE
from .scalar import inline

LANES = LINE // 4  # float32 values in a vector
TALLEST = 200  # rows of a tile
_NARROWEST = 48  # columns for one thread


@inline
def cover(count: int, each: int) -> int:
    """Return how many pieces of a size cover a count."""
    return (count + each - 1) // each


@inline
def cut(index: int, n_pieces: int, first: int, last: int, unit: int) -> tuple[int, int]:
    """Return the bounds of one of ``n_pieces`` even pieces of a range, in whole units."""
    n_units = cover(last - first, unit)
    low, high = index * n_units // n_pieces, (index + 1) * n_units // n_pieces
    return min(first + low * unit, last), min(first + high * unit, last)


@inline
def share(part: int, n_parts: int, depth: int, width: int, widest: bool) -> tuple[int, ...]:
    """Return one thread's bounds along two axes. If ``widest``, threads share the width first."""
    n_bands = max(1, min(n_parts, width // _NARROWEST)) if widest else 1
    while n_parts % n_bands:
        n_bands -= 1
    top, bottom = cut(part // n_bands, n_parts // n_bands, 0, depth, 1)
    left, right = cut(part % n_bands, n_bands, 0, width, LANES)
    return top, bottom, left, right


@inline
def share_layer(part: int, n_parts: int, n_rows: int, width: int) -> tuple[int, ...]:
    """Return one thread's top, bottom, left and right: rows if they are many, or else columns."""
    return share(part, n_parts, n_rows, width, n_rows <= TALLEST)
