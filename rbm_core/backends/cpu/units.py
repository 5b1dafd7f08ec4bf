"""Element-wise CPU kernels, compiled for each scalar function of a unit on first use.

Each copies a small tile into one flat run, so that a layer of any width fills whole vectors.
``shapes`` (K, P, M) holds a layer's P further parameters, which are laid out likewise.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._util.jit import routine
from ..protocol import HIDDEN_STREAM, VISIBLE_STREAM, Path
from .intrinsics import PITCH, TILE, apply, claim_rows, fetch_rows, on_stack, view
from .launch import spliced
from .products import TILE_BYTES, count_strips, visible_form, visible_strip
from .registers import copy_tile
from .scalar import random_key, random_word, uniform
from .tiles import LANES, TALLEST, cover, cut, share, share_layer

_RUN_BYTES = 8 * PITCH
_FURTHER_BYTES = 2 * _RUN_BYTES  # so a compiled unit has at most two further parameters


class VisibleDraw(NamedTuple):
    """The arguments of `draw_visible`."""

    hidden: Any
    binary: bool  # whether the hidden layer is
    weights: Any
    fields: Any
    path: Path
    seeds: Any
    out: Any


@spliced
def ladder_of(path: Path, k: int) -> Any:
    """Return the β of each replica of a machine, at this step."""
    return path.betas[k, path.clock[0] % path.betas.shape[1]]


@routine()
def _temper(inputs: Any, base: Any, ladder: Any, top: int, n_rows: int, out: Any) -> None:
    """Set out = β·inputs + (1 − β)·base, on some rows from ``top`` of a layer of ``n_rows``."""
    copy_tile(inputs, out[: len(inputs), : inputs.shape[1]])
    for r in range(len(inputs) if len(ladder) > 1 or ladder[0] < 1 else 0):
        beta = ladder[(top + r) * len(ladder) // n_rows]
        rest, row = np.float32(1) - beta, out[r]
        for j in range(inputs.shape[1]):
            row[j] = beta * row[j] + rest * base[j]


@routine()
def _spread(shapes: Any, values: Any, room: Any) -> None:
    """Repeat each row of ``shapes`` down a tile like ``values``, where `apply` will find it."""
    runs, width = view(room, (len(shapes), PITCH), values.dtype), shapes.shape[1]
    for p in range(len(shapes)):
        copy_tile(shapes[p : p + 1], view(runs[p].ctypes, values.shape, values.dtype)[:, :width])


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


@spliced
def evaluate(function: Any, phase: int, part: int, n_parts: int, job: Any) -> None:
    """Fill ``out`` with the function of ``inputs``."""
    (inputs, shapes, out), further = job, on_stack(_FURTHER_BYTES)
    (top, bottom), room = cut(part, n_parts, 0, out.shape[1], 1), on_stack(_RUN_BYTES)
    for k in range(len(out)):
        for a in range(0, out.shape[2], TILE):
            b = min(a + TILE, out.shape[2])
            for r in range(top, bottom, TILE // (b - a)):
                tile = out[k, r : min(r + TILE // (b - a), bottom), a:b]
                values = view(room, tile.shape, inputs.dtype)
                copy_tile(inputs[k, r:, a:], values)
                _spread(shapes[k, :, a:b], values, further)
                apply(function, (values,), tile.size, further)
                copy_tile(values, tile)


@spliced
def _draw(
    draw: Any, inputs: Any, base: Any, ladder: Any, key: Any, corner: Any, shapes: Any, out: Any
) -> None:
    """Sample the part of the layer ``out`` whose inputs are given, from its top left corner."""
    (top, left), width = corner, inputs.shape[1]
    room, bits, n_words = on_stack(_RUN_BYTES), on_stack(_RUN_BYTES), cover(width, 2)
    height = TILE // (2 * n_words)
    values = view(room, (height, 2 * n_words), np.float32)
    words = view(bits, (height, n_words), np.uint64)
    halves, uniforms = view(bits, (TILE,), np.uint32), view(bits, (TILE,), np.float32)
    further = on_stack(_FURTHER_BYTES)
    _spread(shapes[:, left : left + width], values[: len(inputs)], further)
    for first in range(top, top + len(inputs), height):
        rows = inputs[first - top : first - top + height]
        _temper(rows, base[left:], ladder, first, len(out), values)
        for r in range(len(rows)):
            counter = (first + r) * cover(out.shape[1], 2) + left // 2
            for j in range(n_words):
                words[r, j] = random_word(key, counter + j)
        count = 2 * n_words * len(rows)
        for j in range(count):
            uniforms[j] = uniform(halves[j])
        target = out[first : first + len(rows), left : left + width]
        claim_rows(target, 0, len(target))
        apply(draw, (values, uniforms), count, further)
        copy_tile(values, target)


@spliced
def draw_hidden(draw: Any, phase: int, part: int, n_parts: int, job: Any) -> None:
    """Sample the hidden layer from its tempered inputs."""
    inputs, shapes, path, seeds, out = job
    top, bottom = cut(part, n_parts, 0, out.shape[1], 1)
    for k in range(len(out)):
        key, ladder = random_key(seeds[k], path.clock[0], HIDDEN_STREAM), ladder_of(path, k)
        for a in range(0, out.shape[2], TILE):
            tile = inputs[k, top:bottom, a : a + TILE]
            _draw(draw, tile, path.biases[k, 0], ladder, key, (top, a), shapes[k], out[k])


@spliced
def draw_visible(draw: Any, phase: int, part: int, n_parts: int, job: VisibleDraw) -> None:
    """Sample the visible layer, a strip at a time, so that its inputs never leave the cache."""
    hidden, binary, path, out = job.hidden, job.binary, job.path, job.out
    top, bottom, left, right = share_layer(part, n_parts, out.shape[1], out.shape[2])
    n_down, n_strips = cover(bottom - top, TALLEST), count_strips(right - left, binary, LANES)
    room, form = on_stack(TILE_BYTES), visible_form(hidden, binary)
    for k in range(len(out)):
        key, ladder = random_key(job.seeds[k], path.clock[0], VISIBLE_STREAM), ladder_of(path, k)
        weights, fields = job.weights[k], job.fields[k]
        for index in range(n_down * n_strips):
            r0, r1 = cut(index // n_strips, n_down, top, bottom, 1)
            a, b = cut(index % n_strips, n_strips, left, right, LANES)
            if a == left:
                fetch_rows(hidden[k], r0, r1 - r0)
            inputs = view(room, (r1 - r0, cover(b - a, LANES) * LANES), np.float32)[:, : b - a]
            visible_strip(hidden[k, r0:r1], form, weights[a:right], fields[:, a:], inputs)
            _draw(draw, inputs, path.fields[k, 0], ladder, key, (r0, a), fields[:0], out[k])


@spliced
def free_energy(log_partition: Any, phase: int, part: int, n_parts: int, job: Any) -> None:
    """Set ``out`` to the tempered free energy of each row."""
    ((visible, inputs), fields, shapes, path, out), further = job, on_stack(_FURTHER_BYTES)
    n_machines, n_rows, width = inputs.shape
    top, bottom = cut(part, n_parts, 0, n_rows, 1)
    room, height = on_stack(_RUN_BYTES), max(1, TILE // width)
    for k in range(n_machines):
        ladder = ladder_of(path, k)
        for r in range(top, bottom):
            beta, v = np.float64(ladder[r * len(ladder) // n_rows]), visible[k, r]
            out[k, r] = -beta * _masked_total(fields[k, 0], v)
            if beta < 1:
                out[k, r] -= (1 - beta) * _masked_total(path.fields[k, 0], v)
        for first in range(top, bottom, height):
            for a in range(0, width, TILE):
                tile = inputs[k, first : min(first + height, bottom), a : a + TILE]
                values = view(room, tile.shape, inputs.dtype)
                _temper(tile, path.biases[k, 0, a:], ladder, first, n_rows, values)
                _spread(shapes[k, :, a : a + TILE], values, further)
                apply(log_partition, (values,), tile.size, further)
                for r in range(len(tile)):
                    out[k, first + r] -= _total(values[r])


@spliced
def flip_costs(log_partition: Any, phase: int, part: int, n_parts: int, job: Any) -> None:
    """Set ``out`` to the rise in free energy when each of some visible units is flipped."""
    (visible, inputs), weights, fields, shapes, sites, out = job
    n_machines, n_rows, n_hidden = inputs.shape
    room, rest, further = on_stack(_RUN_BYTES), on_stack(_RUN_BYTES), on_stack(_FURTHER_BYTES)
    # Rows first, and sites if the rows are too few.
    top, bottom, left, right = share(part, n_parts, n_rows, sites.shape[1], n_rows < n_parts)
    for index in range(n_machines * (bottom - top)):
        k, r = index // (bottom - top), top + index % (bottom - top)
        chosen, v, costs = sites[r], visible[k, r], out[k, r]
        for s in range(left, right):
            costs[s] = fields[k, 0, chosen[s]] * (1 if v[chosen[s]] else -1)
        for a in range(0, n_hidden, TILE):
            x = inputs[k, r, a : a + TILE]
            before = view(rest, (1, len(x)), x.dtype)
            copy_tile(inputs[k, r:, a:], before)
            _spread(
                shapes[k, :, a : a + TILE], view(room, (TILE // len(x), len(x)), x.dtype), further
            )
            apply(log_partition, (before,), len(x), further)
            for first in range(left, right, TILE // len(x)):
                moved = view(room, (min(TILE // len(x), right - first), len(x)), x.dtype)
                for s in range(len(moved)):
                    i = chosen[first + s]
                    sign, row = np.float32(-1 if v[i] else 1), weights[k, i, a:]
                    for j in range(len(x)):
                        moved[s, j] = x[j] + sign * row[j]
                apply(log_partition, (moved,), moved.size, further)
                for s in range(len(moved)):
                    costs[first + s] -= _total_change(moved[s], before[0])
