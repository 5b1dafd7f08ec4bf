"""Matrix products on the CPU, a block of 64 terms and a strip of columns at a time.

Such a block of the weights fits the first-level cache. A 0/1 factor is read as one word a row, and
costs an addition for each of its ones or each of its zeros, whichever are fewer.
"""

from typing import Any, NamedTuple

import numpy as np

from ..._util.jit import routine
from .intrinsics import WORD, claim_rows, count_lanes, count_ones, fetch_rows, on_stack, view
from .launch import spliced
from .llvm import LINE
from .registers import (
    BINARY_VECTORS,
    REAL_ROWS,
    REAL_VECTORS,
    add_selected_rows,
    add_weighted_rows,
    copy_tile,
    nonzero_bits,
    transpose_square,
)
from .tiles import LANES, TALLEST, cover, cut, share_layer

STRIP_BYTES = BINARY_VECTORS * LINE
TILE_BYTES = TALLEST * STRIP_BYTES
_BLOCK_BYTES, _WORDS_BYTES = WORD * STRIP_BYTES, 8 * TALLEST
_KEPT_BLOCKS = 16
_KEPT_BYTES = _KEPT_BLOCKS * (_WORDS_BYTES + 8)  # each block's words, and its number of ones
REAL, BINARY, DOTS = range(3)
_FEW_ROWS = 2
_PIECE = 32  # rows between two bursts of prefetching
_REUSE = 6  # how often a block's rows must be read before it pays to align them


class Product(NamedTuple):
    """The arguments of ``out = bias + layer @ weights``, or of the same with weights transposed."""

    layer: Any
    weights: Any
    bias: Any
    out: Any
    spare: Any  # like ``out``, if the sum is ``halved``
    halved: bool


@routine()
def _read_words(bits: Any, first: int, words: Any) -> int:
    """Pack up to 64 columns from ``first`` into one word a row. Return the number of ones."""
    n_ones, count = 0, min(bits.shape[1] - first, WORD)
    for r in range(len(bits)):
        words[r] = nonzero_bits(bits, r, first, count)
        n_ones += count_ones(words[r])
    return n_ones


@routine()
def add_binary_block(words: Any, block: Any, upcoming: Any, claimed: Any, out: Any) -> None:
    """Add bits @ block to a strip, while fetching the rows of one tile and claiming another's."""
    n_pieces = cover(len(out), _PIECE) if len(upcoming) + len(claimed) else 1
    fetches, claims = cover(len(upcoming), n_pieces), cover(len(claimed), n_pieces)
    height = cover(len(out), n_pieces)
    for piece in range(n_pieces):
        fetch_rows(upcoming, piece * fetches, fetches)
        claim_rows(claimed, piece * claims, claims)
        add_selected_rows(words, block, out, piece * height, min((piece + 1) * height, len(out)))


@spliced
def _sum_strip(bits: Any, weights: Any, words: Any, fresh: bool, claimed: Any, out: Any) -> None:
    """Add bits @ weights to a strip, while claiming the lines of the tile that it will go to.

    ``words`` keeps some blocks of the bits. If it has room for all, only a ``fresh`` call fills it.
    """
    n_blocks, width = cover(len(weights), WORD), out.shape[1]
    panel = view(on_stack(_BLOCK_BYTES), (WORD, BINARY_VECTORS * count_lanes(out)), out.dtype)
    # Rows that straddle cache lines, or that all fall in the same cache sets, are slow to read.
    awkward = weights.strides[0] % LINE != 0 or weights.strides[0] % (16 * LINE) == 0
    for q in range(n_blocks):
        own, rest = words[q % len(words)], weights[q * WORD :]
        if fresh or n_blocks > len(words):
            own[TALLEST] = _read_words(bits, q * WORD, own)
        block, upcoming = rest[:WORD], rest[WORD : 2 * WORD]
        if awkward and own[TALLEST] > _REUSE * WORD:
            block = panel[: len(block), :width]
            copy_tile(rest, block)
        first, last = cut(q, n_blocks, 0, len(claimed), 1)
        add_binary_block(own, block, upcoming, claimed[first:last], out)


@spliced
def _sum_half(k: int, half: int, part: int, n_parts: int, job: Product) -> None:
    """Do one thread's share of the sum over a half of the visible layer, or over all of it."""
    weights, spare, out = job.weights, job.spare, job.out
    (_, n_rows, n_hidden), n_halves, lanes = out.shape, 2 if job.halved else 1, count_lanes(out)
    first, last = cut(half, n_halves, 0, weights.shape[1], LANES)
    top, bottom, left, right = share_layer(part, n_parts, n_rows, n_hidden)
    n_down, n_strips = cover(bottom - top, TALLEST), count_strips(right - left, True, lanes)
    words = view(on_stack(_KEPT_BYTES), (_KEPT_BLOCKS, TALLEST + 1), np.uint64)
    room, (upper, lower) = on_stack(TILE_BYTES), (spare, out) if half else (out, spare)
    for index in range(n_down * n_strips):
        r0, r1 = cut(index // n_strips, n_down, top, bottom, 1)
        a, b = cut(index % n_strips, n_strips, left, right, lanes)
        bits, middle = job.layer[k, r0:r1, first:last], min(max(n_rows // n_halves, r0), r1)
        high, low = upper[k, r0:middle, a:b], lower[k, middle:r1, a:b]
        fetch_rows(bits, 0, len(bits) if a == left else 0)
        sums = view(room, (r1 - r0, cover(b - a, lanes) * lanes), out.dtype)
        if half:
            for j in range(sums.shape[1]):
                sums[0, j] = 0
        copy_tile(sums[:1, :] if half else job.bias[k, :, a:b], sums[:, : b - a])
        claimed = high if half or n_halves == 1 else low
        _sum_strip(bits, weights[k, first:last, a:b], words, a == left, claimed, sums[:, : b - a])
        copy_tile(sums, high)
        copy_tile(sums[len(high) :], low)


@spliced
def hidden_product(_: None, phase: int, part: int, n_parts: int, job: Product) -> None:
    """Set out = biases + visible @ weights for each machine.

    If ``halved``, each half of the visible layer is summed by the threads that hold its weights.
    It leaves one half of its rows in ``out`` and the other in ``spare``. A second phase
    adds the two, so that each thread writes to the same rows of ``out`` throughout.
    """
    spare, out, n_halves = job.spare, job.out, 2 if job.halved else 1
    n_groups = max(1, n_parts // n_halves)
    for k in range(len(out)):
        if phase == 0:
            for task in range(part, n_halves * n_groups, n_parts):
                _sum_half(k, task // n_groups, task % n_groups, n_groups, job)
            continue
        top, bottom = cut(part, n_parts, 0, out.shape[1], 1)
        fetch_rows(spare[k], top, bottom - top)
        for r in range(top, bottom):
            for j in range(out.shape[2]):
                out[k, r, j] += spare[k, r, j]


@routine(forceinline=True)
def count_strips(width: int, binary: bool, lanes: int) -> int:
    """Return into how many strips to cut a product with a 0/1 factor, or with a real one."""
    return cover(width, lanes * (BINARY_VECTORS if binary else REAL_VECTORS))


@routine(forceinline=True)
def visible_form(hidden: Any, binary: bool) -> int:
    """Choose how to multiply a whole layer (K, R, M). ``binary`` says that it is 0 or 1.

    A few long rows do not repay the transposing of the weights, and take dot products.
    """
    few = hidden.shape[1] <= _FEW_ROWS and hidden.shape[2] >= 2 * WORD
    return DOTS if few else BINARY if binary else REAL


@routine(reorder=True)
def _add_dots(hidden: Any, weights: Any, out: Any) -> None:
    for i in range(out.shape[1]):
        # Views, so that numba knows them to be contiguous.
        row = view(weights[i].ctypes, (weights.shape[1],), out.dtype)
        for r in range(len(out)):
            h, total = view(hidden[r].ctypes, row.shape, out.dtype), out[r, i]
            for j in range(len(row)):
                total += h[j] * row[j]
            out[r, i] = total


@routine()
def visible_strip(hidden: Any, form: int, weights: Any, fields: Any, out: Any) -> None:
    """Set out = fields + hidden @ weights.T on a strip, in a `visible_form`.

    ``fields`` (1, n) and ``weights`` start at the strip's first unit, and may go on past its last.
    """
    width, lanes = out.shape[1], count_lanes(out)
    words = view(on_stack(_WORDS_BYTES), (TALLEST,), np.uint64)
    panel = view(on_stack(_BLOCK_BYTES), (WORD, cover(width, lanes) * lanes), out.dtype)
    copy_tile(fields, out)
    if form == DOTS:
        _add_dots(hidden, weights, out)
        return
    for j in range(0, weights.shape[1], WORD):
        source, upcoming = weights[:width, j : j + WORD], weights[:width, j + WORD : j + 2 * WORD]
        if not upcoming.size:
            upcoming = weights[width : 2 * width, :WORD]
        for row in range(0, width, lanes):
            for column in range(0, source.shape[1], lanes):
                transpose_square(source, row, column, panel)
        block = panel[: source.shape[1], :width]
        if form == BINARY:
            _read_words(hidden, j, words)
            add_binary_block(words, block, upcoming, out[:0], out)
        else:
            factors = hidden[:, j : j + WORD]
            for top in range(0, len(out), REAL_ROWS):
                fetch_rows(upcoming, top, REAL_ROWS)
                add_weighted_rows(factors, block, out, top)
        fetch_rows(upcoming, len(out), width)


@spliced
def visible_product(_: None, phase: int, part: int, n_parts: int, job: Product) -> None:
    """Set out = fields + hidden @ weights.T for each machine."""
    hidden, out = job.layer, job.out
    top, bottom, left, right = share_layer(part, n_parts, out.shape[1], out.shape[2])
    lanes, form = count_lanes(out), visible_form(hidden, False)
    n_down, n_strips = cover(bottom - top, TALLEST), count_strips(right - left, False, lanes)
    for k in range(len(out)):
        for index in range(n_down * n_strips):
            r0, r1 = cut(index // n_strips, n_down, top, bottom, 1)
            a, b = cut(index % n_strips, n_strips, left, right, lanes)
            weights, fields = job.weights[k, a:right], job.bias[k, :, a:]
            visible_strip(hidden[k, r0:r1], form, weights, fields, out[k, r0:r1, a:b])
