"""`rbm_core.training.rule.update` as one kernel, which passes over the weights once.

In its first phase, each half of the rows gives its hidden means and their sums, and each half of
the visible layer gives the sums that the penalty needs. In the second, each thread moves its own
rows of the weights.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._util.jit import routine
from ..protocol import Schedule, States
from .addresses import RUNS_BYTES, TILE, call
from .intrinsics import claim_rows, on_stack, piece, view, window
from .launch import any_layout, parallel, spliced
from .registers import copy_tile
from .scalar import inline
from .tiles import LANES, cover, cut, tile_at

SIDE = 448  # the width of a tile of weights, which stays in the second-level cache
_STEPS_BYTES = 8 * SIDE
# For each hidden unit: rate × Δh, rate × Δ[(1 − a·v) h], Σ|w| and Σ a sign(w).
_DRIFT, _CHANGE, _SIZE, _LEAN = range(4)


@any_layout
class Update(NamedTuple):
    """The arguments of `update`."""

    weights: Any
    fields: Any
    biases: Any
    sources: tuple[States, States]  # the batch and the chains
    schedule: Schedule
    centred: bool
    square: Any  # of the centre
    tables: Any
    sums: Any
    mean: int  # from `over_runs`
    multiply: int  # a `multiplier`
    tiles: Any  # a `tiling` of the weights


@spliced
def _rate(schedule: Schedule, k: int) -> Any:
    return schedule.rates[k, schedule.clock[0] % schedule.rates.shape[1]]


@spliced
def _step(job: Update, k: int, source: int) -> Any:
    """Return the weight of a row of the batch, or of the chains, in the update."""
    n_rows = job.sources[source].visible.shape[1]
    return np.float32((1 - 2 * source) * _rate(job.schedule, k) / n_rows)


def scratch_shapes(shape: tuple[int, ...], n_rows: int) -> list[tuple[int, ...]]:
    """Return the shapes of the table of hidden means, and of the halves of the four sums."""
    n_machines, _, n_hidden = shape
    pitch = (cover(n_hidden, LANES) | 1) * LANES  # odd, so that rows spread over the cache's sets
    return [(n_machines, n_rows, pitch), (n_machines, 2, 4, pitch)]


@routine(reorder=True)
def _overlap(centre: Any, v: Any) -> Any:
    total = np.float32(0)
    for i in range(len(v)):
        total += centre[i] * np.float32(v[i])
    return total


@inline
def _signed(size: Any, weight: Any) -> Any:
    return np.copysign(size, weight) if weight else np.float32(0)


@spliced
def _tabulate(k: int, half: int, a: int, b: int, job: Update) -> None:
    """Fill the table with each row's step times its hidden means, and take the first two sums."""
    room, n_batch = on_stack(RUNS_BYTES), job.sources[0].visible.shape[1]
    centre = piece(job.schedule.centre, (0,), len(job.schedule.centre) * job.centred)
    drift = piece(job.sums, (k, half, _DRIFT, a), b - a)
    change = piece(job.sums, (k, half, _CHANGE, a), b - a)
    for j in range(b - a):
        drift[j] = change[j] = 0
    for source in range(2):
        visible, inputs = job.sources[source]
        step = _step(job, k, source)
        (top, bottom), height = cut(half, 2, inputs.shape[1], 1), TILE // (b - a)
        for first in range(top, bottom, height):
            corner = k, source * n_batch + first, a
            tile = window(job.tables, corner, min(height, bottom - first), b - a)
            claim_rows(tile)
            values = view(room, tile.shape, np.float32)
            copy_tile(window(inputs, (k, first, a), height, b - a), values)
            call(job.mean, (values.ctypes.data, tile.size))
            for r in range(len(tile)):
                v = piece(visible, (k, first + r, 0), len(centre))
                kept, row = np.float32(1) - _overlap(centre, v), piece(tile, (r, 0), b - a)
                for j in range(b - a):
                    row[j] = value = step * values[r, j]
                    drift[j] += value
                    change[j] += kept * value


@spliced
def _weigh(k: int, half: int, a: int, b: int, job: Update) -> None:
    """Take the two sums that the penalty needs, over a half of the visible layer."""
    sizes = piece(job.sums, (k, half, _SIZE, a), b - a)
    leans = piece(job.sums, (k, half, _LEAN, a), b - a)
    for j in range(b - a):
        sizes[j] = leans[j] = 0
    first, last = cut(half, 2, job.weights.shape[1] * (job.schedule.penalties[k, 0] > 0), LANES)
    for i in range(first, last):
        row, centre_i = piece(job.weights, (k, i, a), b - a), job.schedule.centre[i]
        for j in range(b - a):
            sizes[j] += abs(row[j])
            leans[j] += _signed(centre_i, row[j])


@spliced
def _pull(k: int, top: int, height: int, left: int, width: int, job: Update) -> None:
    """Apply the centring and the penalty to a tile. The top tile also moves the biases."""
    centre, penalties, sums = job.schedule.centre, job.schedule.penalties, job.sums
    strength = _rate(job.schedule, k) * penalties[k, 0]
    steps, square = view(on_stack(_STEPS_BYTES), (2, SIDE), np.float32), job.square
    for j in range(left, left + width):
        drift = sums[k, 0, _DRIFT, j] + sums[k, 1, _DRIFT, j]
        size = sums[k, 0, _SIZE, j] + sums[k, 1, _SIZE, j]
        pull = strength * size ** (penalties[k, 1] - np.float32(1)) if size > 0 else np.float32(0)
        steps[0, j - left], steps[1, j - left] = drift, pull
        if top == 0:
            change = sums[k, 0, _CHANGE, j] + sums[k, 1, _CHANGE, j]
            lean = sums[k, 0, _LEAN, j] + sums[k, 1, _LEAN, j]
            job.biases[k, 0, j] += change + square * drift + pull * lean
    for i in range(top, top + height if job.centred or strength > 0 else 0):
        row, centre_i = piece(job.weights, (k, i, left), width), centre[i]
        for j in range(width):
            row[j] -= centre_i * steps[0, j] + _signed(steps[1, j], row[j])


@spliced
def _learn(k: int, top: int, height: int, left: int, width: int, job: Update) -> None:
    """Add visible.T @ table to a tile. The leftmost tile also moves the fields."""
    tile = window(job.weights, (k, top, left), height, width)
    n_batch = job.sources[0].visible.shape[1]
    fields = piece(job.fields, (k, 0, top), height)
    counts = view(on_stack(_STEPS_BYTES), (height,), np.int32)
    for source in range(2):
        visible = job.sources[source].visible
        rows = window(visible, (k, 0, top), visible.shape[1], height)
        table = window(job.tables, (k, source * n_batch, left), len(rows), width)
        call(job.multiply, (rows.T, table, tile))
        if left == 0:
            for i in range(height):
                counts[i] = 0
            for r in range(len(rows)):
                v = piece(rows, (r, 0), height)
                for i in range(height):
                    counts[i] += v[i]
            step = _step(job, k, source)
            for i in range(height):
                fields[i] += step * np.float32(counts[i])


@parallel
def update(phase: int, part: int, n_parts: int, job: Update) -> None:
    """Do one of the two phases."""
    n_machines, _, n_hidden = job.weights.shape
    n_bands = cover(n_hidden, SIDE)
    low, high = cut(part, n_parts, len(job.tiles) if phase else 2 * n_bands, 1)
    for k in range(n_machines):
        for index in range(low, high):
            if phase:
                _, _, _, top, height, left, width = tile_at(job.tiles, index)
                _pull(k, top, height, left, width, job)
                _learn(k, top, height, left, width, job)
            else:
                a, b = cut(index % n_bands, n_bands, n_hidden, LANES)
                _tabulate(k, index // n_bands, a, b, job)
                _weigh(k, index // n_bands, a, b, job)
