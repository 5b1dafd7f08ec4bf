"""`rbm_core.training.rule.update` as one kernel, which passes over the weights once.

In its first phase, each half of the rows gives its hidden means and their sums, and each half of
the visible layer gives the sums that the penalty needs. In the second, each thread moves its own
rows of the weights.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._util.jit import routine
from ..protocol import Schedule, States
from .intrinsics import RUN, WORD, apply, claim_rows, count_ones, fetch_rows, on_stack, view
from .launch import spliced
from .products import add_binary_block, count_strips
from .registers import copy_tile
from .scalar import inline
from .tiles import LANES, cover, cut, share

_MEANS = 1024  # values at a time
_SIDE = 448  # of a tile of weights, which stays in the second-level cache
_BLOCKS = 16  # of 64 rows, at a time
_MEANS_BYTES, _WORDS_BYTES, _STEPS_BYTES = 4 * (_MEANS + RUN), 8 * _SIDE * _BLOCKS, 8 * _SIDE
# For each hidden unit: rate × Δh, rate × Δ[(1 − a·v) h], Σ|w| and Σ a sign(w).
_DRIFT, _CHANGE, _SIZE, _LEAN = range(4)


class Update(NamedTuple):
    """The arguments of `update`."""

    weights: Any
    fields: Any
    biases: Any
    batch: States
    chains: States
    schedule: Schedule
    centred: bool
    tables: Any
    sums: Any


@inline
def _rate(schedule: Schedule, k: int) -> Any:
    return schedule.rates[k, schedule.clock[0] % schedule.rates.shape[1]]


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
def _tabulate(
    mean: Any, visible: Any, inputs: Any, step: Any, centre: Any, table: Any, sums: Any
) -> None:
    """Fill the table with ``step`` times the hidden means, and add them to the first two sums."""
    room = on_stack(_MEANS_BYTES)
    for a in range(0, table.shape[1], _MEANS):
        width = min(table.shape[1] - a, _MEANS)
        # Views, so that numba knows them to be contiguous.
        drift = view(sums[_DRIFT, a:].ctypes, (width,), np.float32)
        change = view(sums[_CHANGE, a:].ctypes, (width,), np.float32)
        for top in range(0, len(table), _MEANS // width):
            tile = table[top : top + _MEANS // width, a : a + width]
            values = view(room, tile.shape, np.float32)
            claim_rows(tile, 0, len(tile))
            copy_tile(inputs[top:, a:], values)
            apply(mean, (values,), tile.size, room)
            for r in range(len(tile)):
                kept = np.float32(1) - _overlap(centre, visible[top + r, : len(centre)])
                for j in range(width):
                    value = step * values[r, j]
                    values[r, j] = value
                    drift[j] += value
                    change[j] += kept * value
            copy_tile(values, tile)


@spliced
def _measure(mean: Any, task: int, n_groups: int, k: int, job: Update) -> None:
    """Do one half's share of the first phase, for a band of hidden units."""
    weights, centre, centred = job.weights, job.schedule.centre, job.centred
    (_, n_visible, n_hidden), half = weights.shape, task // n_groups
    a, b = cut(task % n_groups, n_groups, 0, n_hidden, LANES)
    rate, sums, n_batch = _rate(job.schedule, k), job.sums[k, half], job.batch.visible.shape[1]
    for row in range(len(sums)):
        for j in range(b - a):
            sums[row, a:][j] = 0
    for source in range(2):
        visible = job.chains.visible[k] if source else job.batch.visible[k]
        inputs = job.chains.inputs[k] if source else job.batch.inputs[k]
        table = job.tables[k, n_batch:] if source else job.tables[k, :n_batch]
        step = np.float32((-rate if source else rate) / len(table))
        top, bottom = cut(half, 2, 0, len(table), 1)
        fetch_rows(visible, top, bottom - top if centred else 0)
        origin, own = centre if centred else centre[:0], table[top:bottom, a:b]
        _tabulate(mean, visible[top:], inputs[top:, a:], step, origin, own, sums[:, a:])
    first, last = cut(half, 2, 0, n_visible if job.schedule.penalties[k, 0] > 0 else 0, LANES)
    sizes, leans = sums[_SIZE, a:b], sums[_LEAN, a:b]
    for i in range(first, last):
        row_of_weights, centre_i = weights[k, i, a:], centre[i]
        for j in range(b - a):
            sizes[j] += abs(row_of_weights[j])
            leans[j] += _signed(centre_i, row_of_weights[j])


@spliced
def _pull_tile(k: int, i0: int, i1: int, j0: int, j1: int, job: Update) -> None:
    """Apply the centring and the penalty to a tile. The top tile also moves the biases."""
    centre, penalties = job.schedule.centre, job.schedule.penalties
    strength = _rate(job.schedule, k) * penalties[k, 0]
    steps = view(on_stack(_STEPS_BYTES), (2, _SIDE), np.float32)
    drift, pull, first, second = steps[0], steps[1], job.sums[k, 0], job.sums[k, 1]
    square = _overlap(centre, centre) if i0 == 0 else np.float32(0)
    for j in range(j0, j1):
        drift[j - j0] = first[_DRIFT, j] + second[_DRIFT, j]
        size = first[_SIZE, j] + second[_SIZE, j]
        pull[j - j0] = strength * size ** (penalties[k, 1] - np.float32(1)) if size > 0 else 0
        if i0 == 0:
            change = first[_CHANGE, j] + second[_CHANGE, j]
            lean = first[_LEAN, j] + second[_LEAN, j]
            job.biases[k, 0, j] += change + square * drift[j - j0] + pull[j - j0] * lean
    for i in range(i0, i1 if job.centred or strength > 0 else 0):
        row, centre_i = job.weights[k, i, j0:], centre[i]
        for j in range(j1 - j0):
            row[j] -= centre_i * drift[j] + _signed(pull[j], row[j])


@inline
def _block(q: int, n_batch: int, n_rows: int) -> tuple[int, int]:
    """Return the bounds of a block of at most 64 rows, among the batch followed by the chains."""
    n_first = cover(n_batch, WORD)
    if q < n_first:
        return cut(q, n_first, 0, n_batch, 1)
    return cut(q - n_first, cover(n_rows - n_batch, WORD), n_batch, n_rows, 1)


@routine()
def _pack_columns(rows: Any, first: int, words: Any) -> None:
    """Set bit r of ``words[i]`` to ``rows[r, first + i]``."""
    for i in range(len(words)):
        words[i] = 0
    for r in range(len(rows)):
        row = rows[r, first:]
        for i in range(len(words)):
            words[i] |= np.uint64(row[i]) << np.uint64(r)


@spliced
def _learn_tile(k: int, i0: int, i1: int, j0: int, j1: int, job: Update) -> None:
    """Add visible.T @ table to a tile. The leftmost tile also moves the fields."""
    weights, tables, batch, chains = job.weights, job.tables, job.batch.visible, job.chains.visible
    n_batch, n_rows, rate = batch.shape[1], tables.shape[1], _rate(job.schedule, k)
    n_blocks = cover(n_batch, WORD) + cover(n_rows - n_batch, WORD)
    room, n_strips = on_stack(_WORDS_BYTES), count_strips(j1 - j0, True, LANES)
    for start in range(0, n_blocks, _BLOCKS):
        words = view(room, (min(_BLOCKS, n_blocks - start), i1 - i0), np.uint64)
        for q in range(len(words)):
            r0, r1 = _block(start + q, n_batch, n_rows)
            rows = batch[k, r0:r1] if r0 < n_batch else chains[k, r0 - n_batch : r1 - n_batch]
            _pack_columns(rows, i0, words[q])
            step = np.float32(rate / n_batch if r0 < n_batch else -rate / (n_rows - n_batch))
            own = job.fields[k, 0, i0:i1]
            for i in range(len(own) if j0 == 0 else 0):
                own[i] += step * np.float32(count_ones(words[q, i]))
        for index in range(n_strips * len(words)):
            a, b = cut(index // len(words), n_strips, j0, j1, LANES)
            r0, r1 = _block(start + index % len(words), n_batch, n_rows)
            block, strip = tables[k, r0:r1, a:b], weights[k, i0:i1, a:b]
            ahead = weights[k, i0:i1, b : min(2 * b - a, j1)]
            n0, n1 = cut(index % len(words), len(words), 0, len(ahead), 1)
            add_binary_block(words[index % len(words)], block, ahead[n0:n1], strip[:0], strip)


@spliced
def update(mean: Any, phase: int, part: int, n_parts: int, job: Update) -> None:
    """Do one of the two phases."""
    (n_machines, n_visible, n_hidden), tables = job.weights.shape, job.tables
    n_groups = max(1, n_parts // 2)
    v0, v1, first, last = share(part, n_parts, cover(n_hidden, LANES), n_visible, True)
    left, right = v0 * LANES, min(v1 * LANES, n_hidden)
    n_down, n_across = cover(last - first, _SIDE), cover(right - left, _SIDE)
    for k in range(n_machines):
        if phase == 0:
            for task in range(part, 2 * n_groups, n_parts):
                _measure(mean, task, n_groups, k, job)
            continue
        for index in range(n_down * n_across):
            i0, i1 = cut(index % n_down, n_down, first, last, LANES)
            j0, j1 = cut(index // n_down, n_across, left, right, LANES)
            if i0 == first:
                fetch_rows(tables[k, :, j0:j1], 0, _BLOCKS * WORD)
            _pull_tile(k, i0, i1, j0, j1, job)
            _learn_tile(k, i0, i1, j0, j1, job)
