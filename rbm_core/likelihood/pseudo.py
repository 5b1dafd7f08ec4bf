"""The pseudo-likelihood: how well each visible unit is predicted from all the others."""

from typing import Any

import numpy as np
import scipy.sparse
from scipy.special import logsumexp

from .._util.arrays import Array, Bits
from ..backends import Backend, get_backend
from ..backends.protocol import Machine, States
from ..model import RBM
from ..table import Data


def _sparse_flip_costs(backend: Backend, machine: Machine, states: States, out: Array) -> None:
    """Find the cost of every flip from the hidden units that it reaches, one state at a time."""
    weights, layer = scipy.sparse.coo_array(machine.weights), machine.hidden
    sites, units, values = (backend.share(each) for each in (*weights.coords, weights.data))
    reached = type(layer)(**{name: p[..., units] for name, p in vars(layer).items()})
    before = backend.apply(layer, "log_partition", states.inputs, states.inputs.copy())
    for r in range(out.shape[1]):
        signs = 1 - 2 * states.visible[0, r].astype(values.dtype)
        after = (states.inputs[0, r].take(units) + signs.take(sites) * values)[None, None]
        gains = backend.apply(reached, "log_partition", after, after)[0, 0] - before[0, r].take(
            units
        )
        out[0, r] = -signs * machine.visible.bias[0, 0] - backend.xp.bincount(
            sites, gains, len(signs)
        )


def change_costs(backend: Backend, machine: Machine, states: States, sites: Array) -> Array:
    """Return the rise in F on giving one of ``sites`` (R, S) each category, as (R, S, q).

    The site's bit is turned off, and each of its bits is then flipped in turn.
    """
    xp, q, (visible, inputs) = backend.xp, machine.visible.n_categories, states
    rows, offsets = xp.arange(len(sites)), xp.arange(q) * (visible.shape[2] // q)
    blank, out = xp.zeros_like(visible), backend.zeros((sites.shape[1], 1, len(sites), q), float)
    for site, costs in zip(sites.T, out, strict=True):
        bits = site[:, None] + offsets
        held = visible[0][rows[:, None], bits].argmax(axis=1)
        without = inputs - machine.weights[:, bits[rows, held]]
        backend.flip_costs(machine, States(blank, without), bits, costs)
        costs[0] = costs[0] - costs[0, rows, held][:, None]
    return backend.peek(out)[:, 0].swapaxes(0, 1)


def independent_log_chance(layer: Any, rows: Bits, sites: Array) -> Array:
    """Return `mean_log_conditional` for a visible layer that has no weights."""
    terms = layer.by_site(rows * layer.bias - layer.log_partition(layer.bias))
    each = terms.reshape(*terms.shape[:2], -1).sum(axis=2)
    return np.take_along_axis(each, sites, axis=1).mean(axis=1)


def mean_log_conditional(backend: Backend, machine: Machine, states: States, sites: Array) -> Array:
    """Return each row's mean of log P(v_i | the rest) over its ``sites``, (R, S)."""
    if machine.visible.n_categories:
        return -logsumexp(-change_costs(backend, machine, states, sites), axis=2).mean(axis=1)
    out = backend.zeros((len(states.visible), *sites.shape), np.float64)
    if scipy.sparse.issparse(machine.weights):
        _sparse_flip_costs(
            backend, machine, states, every := backend.zeros(states.visible.shape, float)
        )
        out = backend.xp.take_along_axis(every, sites[None], 2)
    else:
        backend.flip_costs(machine, states, sites, out)
    costs = backend.peek(out).astype(states.inputs.dtype, copy=False)
    # log σ(cost); np.logaddexp is not vectorised.
    return (np.minimum(costs, 0) - np.log1p(np.exp(-np.abs(costs)))).mean(axis=2, dtype=float)[0]


def pseudo_log_likelihood(rbm: RBM, v: Data, *, device: str = "cpu") -> Array:
    """Return the exact mean of log P(v_i | the rest) over all i for each row, in nats a unit."""
    (rows, bare), backend, found = rbm.encoder.states(v), get_backend(device), []
    for machine, states in rbm.blocks(rows, backend):
        sites = backend.xp.tile(backend.xp.arange(rbm.n_visible), (states.visible.shape[1], 1))
        found.append(mean_log_conditional(backend, machine, states, sites))
    return np.concatenate(found)[bare]
