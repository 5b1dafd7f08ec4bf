"""The exchange of states between replicas, as a CPU kernel."""

import math
from typing import Any

import numpy as np

from ..._util.jit import jit
from ..protocol import SWAP_STREAM, States, Tally
from .scalar import inline, random_key, random_word, uniform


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
