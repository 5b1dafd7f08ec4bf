"""CPU kernels that move whole rows: into a mini-batch, and between replicas."""

import math
from typing import Any

import numpy as np

from ..._util.jit import jit
from ..protocol import SWAP_STREAM, States, Tally
from .intrinsics import claim_rows, fetch_rows
from .launch import spliced
from .registers import copy_tile
from .scalar import inline, random_key, random_word, uniform
from .tiles import share_layer


@spliced
def select_rows(_: None, phase: int, part: int, n_parts: int, job: Any) -> None:
    """Copy this update's mini-batch out of the data."""
    data, order, clock, out = job
    top, bottom, left, right = share_layer(part, n_parts, out.shape[1], out.shape[2])
    source = data[:, left:right]
    for k in range(len(out)):
        rows = order[k, clock[0] % order.shape[1]]
        claim_rows(out[k, :, left:right], top, bottom - top)
        for r in range(top, bottom):
            fetch_rows(source, rows[r], 1)
        for r in range(top, bottom):
            copy_tile(source[rows[r] :], out[k, r : r + 1, left:right])


@inline
def _exchange(left: Any, right: Any) -> None:
    for j in range(len(left)):
        left[j], right[j] = right[j], left[j]


@jit()
def swap_replicas(gains: Any, states: States, seeds: Any, clock: Any, tally: Tally) -> None:
    """Offer swaps to the even or the odd pairs of neighbouring replicas."""
    (visible, inputs), (acceptance, headings, round_trips) = states, tally
    n_gaps, n_chains = acceptance.shape[1], round_trips.shape[1]
    for k in range(len(visible)):
        key = random_key(seeds[k], clock[0], SWAP_STREAM)
        for gap in range(clock[0] % 2, n_gaps, 2):
            for cold in range(gap * n_chains, (gap + 1) * n_chains):
                hot = cold + n_chains
                chance = math.exp(min(gains[k, cold] + gains[k, hot], 0.0))
                acceptance[k, gap] += chance / n_chains
                if uniform(np.uint32(random_word(key, cold))) < chance:
                    _exchange(visible[k, cold], visible[k, hot])
                    _exchange(inputs[k, cold], inputs[k, hot])
                    headings[k, cold], headings[k, hot] = headings[k, hot], headings[k, cold]
        for chain in range(n_chains):
            round_trips[k, chain] += headings[k, chain] == 2
            headings[k, chain] = 1
            if headings[k, n_gaps * n_chains + chain] == 1:
                headings[k, n_gaps * n_chains + chain] = 2
