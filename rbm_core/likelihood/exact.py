"""The partition function of a small machine, by enumeration."""

import math

import numpy as np
from scipy.special import logsumexp

from .._util.arrays import Array, row_blocks
from .._util.memory import check_chains
from .._util.progress import progress_bar
from ..backends import get_backend
from ..model import RBM

MAX_ENUMERATED = 26  # bits


def _over_visible(rbm: RBM, block: Array, device: str) -> Array:
    """Return the log weights of the visible states with these numbers."""
    q = rbm.n_categories or 2
    digits = block[:, None] // q ** np.arange(rbm.n_visible, dtype=np.uint32) % q
    return -rbm.free_energy(digits.astype(np.uint8), device=device)


def _over_hidden(rbm: RBM, block: Array, device: str) -> Array:
    """Return the log weights of the hidden states with these numbers, summed over v."""
    layer, backend = rbm.hidden_layer, get_backend(device)
    h = np.array(layer.states, float)[block[:, None] >> np.arange(rbm.n_hidden) & 1]
    machine, inputs = rbm.on_device(backend), backend.zeros((1, len(h), rbm.fields.size), float)
    backend.visible_inputs(machine, backend.to_device(h[None], float), inputs)
    visible = backend.apply(machine.visible, "log_partition", inputs, inputs).sum(axis=2)
    return backend.peek(visible)[0] + (h * layer.bias - layer.potential(h)).sum(axis=1)


def exact_log_partition(rbm: RBM, *, device: str = "cpu", progress: bool = True) -> float:
    """Return log Z by summing over at most 2²⁶ visible states, or those of binary hidden units."""
    total, weigh = (rbm.n_categories or 2) ** rbm.n_visible, _over_visible
    if len(rbm.hidden_layer.states or ()) == 2 and 2**rbm.n_hidden < total:
        total, weigh = 2**rbm.n_hidden, _over_hidden
    if total > 2**MAX_ENUMERATED:
        raise ValueError(
            f"Enumeration needs a binary layer of at most {MAX_ENUMERATED} units, or as few states"
            f", and the smallest here has {math.log2(total):.0f}. Use log_partition, which anneals."
        )
    width = max(rbm.fields.size, rbm.n_hidden)
    check_chains("Enumeration", rbm.fields.size, rbm.n_hidden, 256, 32.0 * MAX_ENUMERATED * width)
    rbm, sums = rbm.replace(weights=rbm.dense_weights().astype(np.float64)), []
    with progress_bar(progress, total, "Enumerating", unit=" states") as bar:
        for block in row_blocks(total, width):
            sums.append(
                logsumexp(weigh(rbm, np.arange(block.start, block.stop, dtype="u4"), device))
            )
            bar.update(block.stop - block.start)
    return float(logsumexp(sums))
