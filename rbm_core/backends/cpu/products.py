"""Matrix products on the CPU, a tile at a time."""

from typing import Any, NamedTuple

from .addresses import call
from .intrinsics import on_stack, view, window
from .launch import any_layout, parallel, spliced
from .registers import copy_tile
from .tiles import TALLEST, WIDEST, cut, tile_at

TILE_BYTES = 8 * TALLEST * WIDEST


@any_layout
class Product(NamedTuple):
    """The terms of ``bias + left @ right`` for each machine, and how to go about it."""

    left: Any
    right: Any
    bias: Any
    multiply: int  # a `multiplier`
    tiles: Any  # a `tiling`


@spliced
def multiply_tile(job: Product, k: int, index: int, room: Any) -> Any:
    """Return one tile of the product. The bias goes to the first half of a sum that is halved."""
    half, first, depth, top, height, left, width = tile_at(job.tiles, index)
    sums = window(view(room, (height, WIDEST), job.bias.dtype), (0, 0), height, width)
    for j in range(width):
        sums[0, j] = 0 if half else job.bias[k, 0, left + j]
    copy_tile(window(sums, (0, 0), 1, width), sums)
    a = window(job.left, (k, top, first), height, depth)
    b = window(job.right, (k, first, left), depth, width)
    call(job.multiply, (a, b, sums))
    return sums


@parallel
def product(phase: int, part: int, n_parts: int, whole: Any) -> None:
    """Set ``out`` to a product.

    If the sum is halved, the threads that hold each half of the weights leave theirs in one of
    ``halves``, and a second phase adds the two.
    """
    job, halves, out = whole
    room, (n_machines, n_rows, width) = on_stack(TILE_BYTES), out.shape
    low, high = cut(part, n_parts, n_rows if phase else len(job.tiles), 1)
    for k in range(n_machines):
        for index in range(low, high):
            if phase:
                for j in range(width):
                    out[k, index, j] = halves[2 * k, index, j] + halves[2 * k + 1, index, j]
                continue
            half, _, _, top, height, left, _ = tile_at(job.tiles, index)
            corner = k * (len(halves) // n_machines) + half, top, left
            copy_tile(multiply_tile(job, k, index, room), window(halves, corner, height, width))
