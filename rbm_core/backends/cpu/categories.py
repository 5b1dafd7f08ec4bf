"""`Categorical.draw` as a kernel, which works on a run of sites at once."""

from typing import Any, NamedTuple

import numpy as np

from ..protocol import Path
from .intrinsics import RUN, apply, on_stack, view
from .launch import spliced
from .registers import copy_tile
from .scalar import exp_minus, random_key, random_word, uniform
from .tiles import cover, cut
from .units import ladder_of

_SITES = 32
_ROW_BYTES = 4 * _SITES
_TABLE_BYTES = 255 * _ROW_BYTES + 4 * RUN


class CategoryDraw(NamedTuple):
    """The arguments of `draw`. The axis of bits is split into (q, N)."""

    inputs: Any
    base: Any
    path: Path
    seeds: Any
    stream: int
    out: Any


@spliced
def draw(_: None, phase: int, part: int, n_parts: int, job: CategoryDraw) -> None:
    """Sample each site from its tempered inputs."""
    n_machines, n_rows, q, n_sites = job.out.shape
    top, bottom = cut(part, n_parts, 0, n_rows, 1)
    room = on_stack(_TABLE_BYTES)
    table = view(room, (q, _SITES), np.float32)
    level = view(on_stack(_ROW_BYTES), (_SITES,), np.float32)
    total = view(on_stack(_ROW_BYTES), (_SITES,), np.float32)
    for c in range(q):
        for j in range(_SITES):
            table[c, j] = 0
    for k in range(n_machines):
        key, ladder = (
            random_key(job.seeds[k], job.path.clock[0], job.stream),
            ladder_of(job.path, k),
        )
        for r in range(top, bottom):
            beta = ladder[r * len(ladder) // n_rows]
            for a in range(0, n_sites, _SITES):
                out = job.out[k, r, :, a : a + _SITES]
                copy_tile(job.inputs[k, r, :, a:], table[:, : out.shape[1]])
                for c in range(q if beta < 1 else 0):
                    base = job.base[k, 0, c, a:]
                    for j in range(out.shape[1]):
                        table[c, j] = beta * table[c, j] + (np.float32(1) - beta) * base[j]
                for j in range(_SITES):
                    level[j], total[j] = table[0, j], 0
                for c in range(q):
                    for j in range(_SITES):
                        level[j] = table[c, j] if table[c, j] > level[j] else level[j]
                for c in range(q):
                    for j in range(_SITES):
                        table[c, j] = level[j] - table[c, j]
                apply(exp_minus, (table,), table.size, room)
                for c in range(q):
                    for j in range(_SITES):
                        total[j] += table[c, j]
                        table[c, j] = total[j]
                first = r * cover(q * n_sites, 2) + a // 2
                for j in range(_SITES):
                    word = random_word(key, first + j // 2) >> np.uint64(j % 2 * 32)
                    level[j], total[j] = total[j] * uniform(np.uint32(word)), 0
                # A bit is on where the running sum first passes the level. The last always does.
                for c in range(q):
                    for j in range(_SITES):
                        passed = np.float32((table[c, j] > level[j]) | (c == q - 1))
                        table[c, j], total[j] = passed - total[j], passed
                copy_tile(table, out)
