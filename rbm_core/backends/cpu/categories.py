"""`Categorical.draw` as a kernel, which works on a run of sites at once."""

from typing import Any, NamedTuple

import numpy as np

from ..protocol import Path
from .addresses import RUN, call
from .intrinsics import on_stack, piece, view, window
from .launch import parallel
from .registers import copy_tile
from .scalar import random_key, random_word, uniform
from .tiles import cover, cut
from .units import ladder_of

_SITES, _STEP = 64, 32  # at most, and at a time
_ROW_BYTES = 4 * _SITES
_TABLE_BYTES = 255 * _ROW_BYTES + 4 * RUN


class CategoryDraw(NamedTuple):
    """The arguments of `draw`. The axis of bits is split into (q, N)."""

    exp_minus: int  # from `over_runs`
    inputs: Any
    base: Any
    path: Path
    seeds: Any
    stream: int
    out: Any


@parallel
def draw(phase: int, part: int, n_parts: int, job: CategoryDraw) -> None:
    """Sample each site from its tempered inputs."""
    n_machines, n_rows, q, n_sites = job.out.shape
    top, bottom = cut(part, n_parts, n_rows, 1)
    width = min(cover(n_sites, _STEP) * _STEP, _SITES)
    table, bits = view(on_stack(_TABLE_BYTES), (q, width), np.float32), on_stack(_ROW_BYTES)
    words, halves = view(bits, (width // 2,), np.uint64), view(bits, (width,), np.uint32)
    level = view(on_stack(_ROW_BYTES), (width,), np.float32)
    total = view(on_stack(_ROW_BYTES), (width,), np.float32)
    for c in range(q):
        for j in range(width):
            table[c, j] = 0
    for k in range(n_machines):
        key, ladder = (
            random_key(job.seeds[k], job.path.clock[0], job.stream),
            ladder_of(job.path, k),
        )
        for r in range(top, bottom):
            beta = ladder[r * len(ladder) // n_rows]
            for a in range(0, n_sites, width):
                copy_tile(window(job.inputs, (k, r, 0, a), q, width), table)
                for c in range(q if beta < 1 else 0):
                    base = piece(job.base, (k, min(r, job.base.shape[1] - 1), c, a), width)
                    for j in range(len(base)):
                        table[c, j] = beta * table[c, j] + (np.float32(1) - beta) * base[j]
                for j in range(width):
                    level[j], total[j] = table[0, j], 0
                for c in range(q):
                    for j in range(width):
                        level[j] = table[c, j] if table[c, j] > level[j] else level[j]
                for c in range(q):
                    for j in range(width):
                        table[c, j] = level[j] - table[c, j]
                call(job.exp_minus, (table.ctypes.data, table.size))
                for c in range(q):
                    for j in range(width):
                        total[j] += table[c, j]
                        table[c, j] = total[j]
                for j in range(len(words)):
                    words[j] = random_word(key, r * cover(q * n_sites, 2) + a // 2 + j)
                for j in range(width):
                    level[j], total[j] = total[j] * uniform(halves[j]), 0
                # A bit is on where the running sum first passes the level. The last always does.
                for c in range(q):
                    for j in range(width):
                        passed = np.float32((table[c, j] > level[j]) | (c == q - 1))
                        table[c, j], total[j] = passed - total[j], passed
                copy_tile(table, window(job.out, (k, r, 0, a), q, width))
