"""Element-wise CPU kernels, compiled for each scalar function of a unit on first use.

Each copies a small tile into one flat run, so that a layer of any width vectorises.
"""

import functools
from typing import Any

import numpy as np
from numba import prange

from .._jit import jit
from .cpu_products import REAL_ROWS, visible_tile
from .cpu_tiles import copy, count_halves, count_tiles, tile
from .scalar import inline, random_key, random_word, uniform
from .units import bernoulli_draw

Place = tuple[int, int, int, int]  # top, bottom, left, right


@inline
def _height(layer: Any) -> int:
    """Return how many rows of a tile fit the first-level cache."""
    return max(1, 4096 // layer.shape[2])


@jit()
def _temper(inputs: Any, base: Any, ladder: Any, n_rows: int, place: Place, corner: Any) -> Any:
    """Return β·inputs + (1 − β)·base on a tile, padded to an even width like its random bits.

    ``inputs`` holds a layer of ``n_rows`` rows from the row and column ``corner`` on.
    """
    top, bottom, left, right = place
    width = right - left
    out = np.empty((bottom - top, width + width % 2), inputs.dtype)
    origin = base[left:right]
    for r in range(top, bottom):
        beta = ladder[r * len(ladder) // n_rows]
        rest = np.float32(1) - beta
        source, target = inputs[r - corner[0], left - corner[1] :], out[r - top]
        target[-1] = 0
        for j in range(width):
            target[j] = beta * source[j] + rest * origin[j]
    return out


@jit()
def _random_bits(key: Any, layer_width: int, place: Place) -> Any:
    top, bottom, left, right = place
    words = np.empty((bottom - top, (right - left + 1) // 2), np.uint64)
    for r in range(top, bottom):
        first, target = r * ((layer_width + 1) // 2) + left // 2, words[r - top]
        for j in range(len(target)):
            target[j] = random_word(key, first + j)
    return words.reshape(-1).view(np.uint32)


@jit(reorder=True)
def _total(values: Any) -> float:
    total = 0.0
    for j in range(len(values)):
        total += values[j]
    return total


@jit(reorder=True)
def masked_total(values: Any, bits: Any) -> float:
    """Return the sum of the values whose bit is set."""
    total = 0.0
    for j in range(len(values)):
        total += values[j] * np.float32(bits[j])
    return total


@functools.cache
def mapper(function: Any) -> Any:
    """Return a kernel that fills ``out`` with the function of the leading rows of ``inputs``."""

    @jit(parallel=True)
    def apply(inputs: Any, out: Any) -> None:
        for index in prange(count_tiles(out.shape, _height(out))):
            k, top, bottom, left, right = tile(index, out.shape, _height(out))
            values = np.empty((bottom - top, right - left), inputs.dtype)
            for r in range(top, bottom):
                copy(inputs[k, r, left:right], values[r - top])
            x = values.reshape(-1)
            for j in range(len(x)):
                x[j] = function(x[j])
            for r in range(top, bottom):
                copy(values[r - top], out[k, r, left:right])

    return apply


@inline
def _draw_tile(draw: Any, values: Any, key: Any, place: Place, out: Any) -> None:
    """Fill a tile of ``out`` with draws from its tempered inputs."""
    top, bottom, left, right = place
    x, bits = values.reshape(-1), _random_bits(key, out.shape[1], place)
    for j in range(len(x)):
        x[j] = draw(x[j], uniform(bits[j]))
    for r in range(top, bottom):
        copy(values[r - top], out[r, left:right])


@functools.cache
def drawer(draw: Any) -> Any:
    """Return a kernel that samples the hidden layer from its tempered inputs."""

    @jit(parallel=True)
    def sample(
        inputs: Any, base: Any, betas: Any, seeds: Any, clock: Any, stream: int, out: Any
    ) -> None:
        for index in prange(count_tiles(out.shape, _height(out))):
            k, top, bottom, left, right = tile(index, out.shape, _height(out))
            place, ladder = (top, bottom, left, right), betas[k, clock[0] % betas.shape[1]]
            values = _temper(inputs[k], base[k, 0], ladder, out.shape[1], place, (0, 0))
            _draw_tile(draw, values, random_key(seeds[k], clock[0], stream), place, out[k])

    return sample


@jit(parallel=True)
def draw_visible(
    hidden: Any,
    weights: Any,
    fields: Any,
    base: Any,
    betas: Any,
    seeds: Any,
    clock: Any,
    stream: int,
    out: Any,
) -> None:
    """Sample the visible layer. Its inputs stay with the core that computed them."""
    for index in prange(count_tiles(out.shape, REAL_ROWS)):
        k, top, bottom, left, right = tile(index, out.shape, REAL_ROWS)
        inputs = np.empty((bottom - top, right - left), np.float32)
        visible_tile(
            hidden[k, top:bottom], weights[k, left:right], fields[k, 0, left:right], inputs
        )
        key, ladder = random_key(seeds[k], clock[0], stream), betas[k, clock[0] % betas.shape[1]]
        for first in range(top, bottom, _height(out)):
            place = first, min(first + _height(out), bottom), left, right
            values = _temper(inputs, base[k, 0], ladder, out.shape[1], place, (top, left))
            _draw_tile(bernoulli_draw, values, key, place, out[k])


@functools.cache
def free_energy(log_partition: Any) -> Any:
    """Return a kernel for the tempered free energy of each row."""

    @jit(parallel=True)
    def evaluate(
        visible: Any,
        inputs: Any,
        fields: Any,
        base_fields: Any,
        base_inputs: Any,
        betas: Any,
        clock: Any,
        out: Any,
    ) -> None:
        n_machines, n_rows, width = inputs.shape
        halves = np.empty((2, n_machines, n_rows))
        for index in prange(count_tiles(inputs.shape, _height(inputs))):
            k, top, bottom, left, right = tile(index, inputs.shape, _height(inputs))
            ladder = betas[k, clock[0] % betas.shape[1]]
            place = top, bottom, left, right
            values = _temper(inputs[k], base_inputs[k, 0], ladder, n_rows, place, (0, 0))
            x = values.reshape(-1)
            for j in range(len(x)):
                x[j] = log_partition(x[j])
            # Each half of the hidden layer also takes its share of the visible fields.
            first, last = left * visible.shape[2] // width, right * visible.shape[2] // width
            for r in range(top, bottom):
                beta, v = np.float64(ladder[r * len(ladder) // n_rows]), visible[k, r, first:last]
                total = _total(values[r - top, : right - left])
                total += beta * masked_total(fields[k, 0, first:last], v)
                if beta < 1:
                    total += (1 - beta) * masked_total(base_fields[k, 0, first:last], v)
                halves[min(left, 1), k, r] = total
        for k in range(n_machines):
            for r in range(n_rows):
                out[k, r] = -halves[0, k, r] - (halves[1, k, r] if count_halves(width) > 1 else 0)

    return evaluate


@functools.cache
def flip_costs(log_partition: Any) -> Any:
    """Return a kernel for the rise in free energy when one visible unit is flipped."""

    @jit(parallel=True)
    def evaluate(
        visible: Any, inputs: Any, weights: Any, fields: Any, sites: Any, out: Any
    ) -> None:
        n_machines, n_rows, width = inputs.shape
        for task in prange(n_machines * n_rows):
            k, r = divmod(np.int64(task), n_rows)
            x = inputs[k, r]
            n_sites, n_together = sites.shape[1], max(1, 1024 // width)
            chosen, before = sites[min(r, len(sites) - 1)], np.empty(width, x.dtype)
            for j in range(width):
                before[j] = log_partition(x[j])
            # Several sites go in one flat run, so that a narrow layer vectorises.
            moved = np.empty((n_together, width), x.dtype)
            flat = moved.reshape(-1)
            for first in range(0, n_sites, n_together):
                count = min(n_together, n_sites - first)
                for s in range(count):
                    i = chosen[first + s]
                    sign = np.float32(-1 if visible[k, r, i] else 1)
                    out[k, r, first + s] = -sign * fields[k, 0, i]
                    for j in range(width):
                        moved[s, j] = x[j] + sign * weights[k, i, j]
                for j in range(count * width):
                    flat[j] = log_partition(flat[j])
                for s in range(count):
                    for j in range(width):
                        moved[s, j] -= before[j]
                    out[k, r, first + s] -= _total(moved[s])

    return evaluate
