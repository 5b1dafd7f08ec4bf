"""The partition function of a small machine, by enumeration."""

import numpy as np
from scipy.special import logsumexp

from .._util.memory import check_chains
from .._util.progress import progress_bar
from ..layers import VISIBLE
from ..model import RBM

MAX_ENUMERATED = 26
_BLOCK_BITS = 14


def exact_log_partition(rbm: RBM, *, device: str = "cpu", progress: bool = True) -> float:
    """Return log Z by summing over at most 26 visible units, or hidden units with two states."""
    layer, shift = rbm.hidden_layer, 0.0
    n_units = min(rbm.weights.shape) if len(layer.states or ()) == 2 else rbm.n_visible
    if n_units > MAX_ENUMERATED:
        raise ValueError(
            f"Enumeration needs a binary layer of at most {MAX_ENUMERATED} units, and the smallest "
            f"here has {n_units}. Use log_partition, which anneals."
        )
    check_chains(
        "Enumeration", rbm.n_visible, rbm.n_hidden, 256, 32.0 * n_units * max(rbm.weights.shape)
    )
    weights = rbm.dense_weights().astype(np.float64)
    if n_units < rbm.n_visible:
        # With h = low + (high − low) s, the bits s can be the visible layer of another machine.
        states = np.array(layer.states, float)[:, None]
        (low, high), (off, on) = states, states * layer.bias - layer.potential(states)
        thresholds, shift = -rbm.fields - low * weights.sum(axis=1), off.sum()
        rbm = RBM((high - low) * weights.T, on - off, thresholds, VISIBLE)
    else:
        rbm = rbm.replace(weights=weights)
    total, step, sums = 1 << rbm.n_visible, 1 << min(rbm.n_visible, _BLOCK_BITS), []
    with progress_bar(progress, total, "Enumerating", unit=" states") as bar:
        for first in range(0, total, step):
            codes = np.arange(first, first + step, dtype="<u4").view(np.uint8).reshape(step, 4)
            bits = np.unpackbits(codes, axis=1, count=rbm.n_visible, bitorder="little")
            sums.append(logsumexp(-rbm.free_energy(bits, device=device)))
            bar.update(step)
    return float(logsumexp(sums) + shift)
