"""Element-wise CPU kernels. Each is handed the function of a unit that it applies.

They copy a small tile into one flat run, so that a layer of any width fills whole vectors.
"""

import functools
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types

from ..._util.jit import jit, routine
from ..protocol import HIDDEN_STREAM, VISIBLE_STREAM, Path
from .addresses import PITCH, RUNS_BYTES, TILE, address_of, call, over_runs
from .intrinsics import claim_rows, on_stack, piece, unroll_little, view, window
from .launch import parallel, spliced
from .products import TILE_BYTES, multiply_tile
from .registers import copy_tile
from .scalar import random_key, random_word, uniform
from .tiles import cover, cut, tile_at

_RUN_BYTES, _SINGLE_TILE_BYTES = 8 * PITCH, TILE_BYTES // 2


class Response(NamedTuple):
    """A function of a layer's units, ready for the kernels."""

    respond: int  # the address of `_respond`
    function: int  # from `over_runs`
    shapes: Any  # the layer's P further parameters, (K, P, M)


@spliced
def ladder_of(path: Path, k: int) -> Any:
    """Return the β of each replica of a machine, at this step."""
    return piece(path.betas, (k, path.clock[0] % path.betas.shape[1], 0), path.betas.shape[2])


@jit(allocates=False)
def _respond(function: int, inputs: Any, shapes: Any, heat: Any, noise: Any, values: Any) -> None:
    """Set ``values``, the first of four runs, to a function of a tile's tempered inputs.

    ``heat`` has the ladder, the base's one row or all of them, the tile's first row and the
    layer's number of rows. ``noise`` has a key, the first word and the words a row, if any.
    """
    unroll_little()
    (ladder, base, top, n_rows), (key, first_word, words_a_row) = heat, noise
    runs, (height, width) = view(values.ctypes, (4, PITCH), values.dtype), inputs.shape
    copy_tile(inputs, values)
    for r in range(height if len(ladder) > 1 or (len(ladder) and ladder[0] < 1) else 0):
        beta = ladder[(top + r) * len(ladder) // n_rows]
        rest, others = np.float32(1) - beta, piece(base, (min(top + r, len(base) - 1), 0), width)
        for j in range(width):
            values[r, j] = beta * values[r, j] + rest * others[j]
    if words_a_row:
        bits = on_stack(_RUN_BYTES)
        words = view(bits, (height, values.shape[1] // 2), np.uint64)
        halves = view(bits, (values.size,), np.uint32)
        for r in range(height):
            for j in range(words.shape[1]):
                words[r, j] = random_word(key, first_word + r * words_a_row + j)
        for j in range(len(halves)):
            runs[1, j] = uniform(halves[j])
    for p in range(len(shapes)):
        run = runs[1 + (words_a_row > 0) + p]
        copy_tile(window(shapes, (p, 0), 1, width), view(run.ctypes, values.shape, run.dtype))
    call(function, (values.ctypes.data, values.size))


@functools.cache
def addresses(function: Any, dtype: np.dtype) -> tuple[int, int]:
    """Return the start of a `Response`."""
    real, index = numba.from_dtype(dtype), numba.intp
    heat = types.Tuple([numba.float32[::1], real[:, :], index, index])
    noise = types.Tuple([numba.uint64, index, index])
    kinds = index, real[:, :], real[:, :], heat, noise, real[:, ::1]
    return address_of(_respond, *kinds), over_runs(function, dtype)


@spliced
def _cold(unit: Response, k: int, left: int, tile: Any, values: Any) -> None:
    """Call `_respond` with neither heat nor noise."""
    shapes = window(unit.shapes, (k, 0, left), 2, TILE)
    heat = view(values.ctypes, (0,), np.float32), shapes, 0, 0
    call(unit.respond, (unit.function, tile, shapes, heat, (np.uint64(0), 0, 0), values))


@routine(reorder=True)
def _total(values: Any) -> float:
    total = 0.0
    for j in range(len(values)):
        total += values[j]
    return total


@routine(reorder=True)
def _total_change(after: Any, before: Any) -> float:
    total = 0.0
    for j in range(len(after)):
        total += after[j] - before[j]
    return total


@routine(reorder=True)
def _masked_total(values: Any, bits: Any) -> float:
    total = 0.0
    for j in range(len(values)):
        total += values[j] * np.float32(bits[j])
    return total


@parallel
def evaluate(phase: int, part: int, n_parts: int, job: Any) -> None:
    """Fill ``out`` with the function of ``inputs``."""
    (unit, inputs, out), room = job, on_stack(RUNS_BYTES)
    (top, bottom), height = cut(part, n_parts, out.shape[1], 1), max(1, TILE // out.shape[2])
    for k in range(len(out)):
        for r in range(top, bottom, height):
            for a in range(0, out.shape[2], TILE):
                tile = window(inputs, (k, r, a), min(height, bottom - r), TILE)
                values = view(room, tile.shape, inputs.dtype)
                _cold(unit, k, a, tile, values)
                copy_tile(values, window(out, (k, r, a), len(tile), TILE))


@spliced
def _draw(
    unit: Response, inputs: Any, ladder: Any, base: Any, key: Any, corner: Any, out: Any
) -> None:
    """Sample the tile of the layer ``out`` whose inputs are given, from its corner."""
    (k, top, left), width, room = corner, inputs.shape[1], on_stack(RUNS_BYTES)
    pitch, words_a_row = width + (width & 1), (out.shape[2] + 1) >> 1
    shapes = window(unit.shapes, (k, 0, left), 2, width)
    base, height = window(base, (k, 0, left), out.shape[1], width), TILE // pitch
    for first in range(0, len(inputs), height):
        tile = window(inputs, (first, 0), height, width)
        target = window(out, (k, top + first, left), len(tile), width)
        claim_rows(target)
        heat = ladder, base, top + first, out.shape[1]
        noise = key, (top + first) * words_a_row + (left >> 1), words_a_row
        values = view(room, (len(tile), pitch), np.float32)
        call(unit.respond, (unit.function, tile, shapes, heat, noise, values))
        copy_tile(values, target)


@parallel
def draw_hidden(phase: int, part: int, n_parts: int, job: Any) -> None:
    """Sample the hidden layer from its tempered inputs."""
    unit, inputs, path, seeds, out = job
    top, bottom = cut(part, n_parts, out.shape[1], 1)
    for k in range(len(out)):
        key = random_key(seeds[k], path.clock[0], HIDDEN_STREAM)
        for a in range(0, out.shape[2], TILE):
            tile = window(inputs, (k, top, a), bottom - top, TILE)
            _draw(unit, tile, ladder_of(path, k), path.biases, key, (k, top, a), out)


@parallel
def draw_visible(phase: int, part: int, n_parts: int, job: Any) -> None:
    """Sample the visible layer, a tile at a time, so that its inputs never leave the cache."""
    unit, product, path, seeds, out = job
    (low, high), room = cut(part, n_parts, len(product.tiles), 1), on_stack(_SINGLE_TILE_BYTES)
    for k in range(len(out)):
        key = random_key(seeds[k], path.clock[0], VISIBLE_STREAM)
        for index in range(low, high):
            tile = multiply_tile(product, k, index, room)
            _, _, _, top, _, left, _ = tile_at(product.tiles, index)
            _draw(unit, tile, ladder_of(path, k), path.fields, key, (k, top, left), out)


@parallel
def free_energy(phase: int, part: int, n_parts: int, job: Any) -> None:
    """Set ``out`` to the tempered free energy of each row."""
    unit, (visible, inputs), fields, path, out = job
    (n_machines, n_rows, width), room = inputs.shape, on_stack(RUNS_BYTES)
    (top, bottom), height = cut(part, n_parts, n_rows, 1), max(1, TILE // width)
    for k in range(n_machines):
        ladder, n_visible = ladder_of(path, k), visible.shape[2]
        for r in range(top, bottom):
            beta = np.float64(ladder[r * len(ladder) // n_rows])
            out[k, r], v = 0, piece(visible, (k, r, 0), n_visible)
            for end in range(1 + (beta < 1)):
                own = (
                    piece(path.fields, (k, 0, 0), n_visible)
                    if end
                    else piece(fields, (k, 0, 0), n_visible)
                )
                out[k, r] -= (1 - beta if end else beta) * _masked_total(own, v)
        for first in range(top, bottom, height):
            for a in range(0, width, TILE):
                tile = window(inputs, (k, first, a), min(height, bottom - first), TILE)
                shapes = window(unit.shapes, (k, 0, a), 2, TILE)
                heat = ladder, window(path.biases, (k, 0, a), 1, TILE), first, n_rows
                values = view(room, tile.shape, inputs.dtype)
                call(
                    unit.respond, (unit.function, tile, shapes, heat, (np.uint64(0), 0, 0), values)
                )
                for r in range(len(tile)):
                    out[k, first + r] -= _total(values[r])


@parallel
def flip_costs(phase: int, part: int, n_parts: int, job: Any) -> None:
    """Set ``out`` to the rise in free energy when each of some visible units is flipped."""
    unit, (visible, inputs), weights, fields, sites, out = job
    (n_machines, n_rows, n_hidden), n_sites = inputs.shape, sites.shape[1]
    room, rest = on_stack(RUNS_BYTES), on_stack(_RUN_BYTES)
    (low, high), height = cut(part, n_parts, n_rows * n_sites, 1), max(1, TILE // n_hidden)
    for k in range(n_machines):
        for r in range(low // n_sites, cover(high, n_sites)):
            left, right = max(low - r * n_sites, 0), min(high - r * n_sites, n_sites)
            for a in range(0, n_hidden, TILE):
                x = piece(inputs, (k, r, a), TILE)
                before = view(rest, (1, len(x)), x.dtype)
                # The row before the first site flips nothing.
                for first in range(left - 1, right, height):
                    moved = view(room, (min(height, right - first), len(x)), x.dtype)
                    for s in range(len(moved)):
                        i = sites[r, max(first + s, 0)]
                        sign = np.float32((first + s >= left) * (1 - 2 * (visible[k, r, i] > 0)))
                        row = piece(weights, (k, i, a), TILE)
                        for j in range(len(x)):
                            moved[s, j] = x[j] + sign * row[j]
                        if a == 0 and sign:
                            out[k, r, first + s] = -sign * fields[k, 0, i]
                    _cold(unit, k, a, moved, moved)
                    if first < left:
                        copy_tile(moved, before)
                    for s in range(first < left, len(moved)):
                        out[k, r, first + s] -= _total_change(moved[s], before[0])
