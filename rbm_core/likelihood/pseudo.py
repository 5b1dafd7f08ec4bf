"""The pseudo-likelihood: how well each visible unit is predicted from all the others."""

import numpy as np
import scipy.sparse

from .._util.arrays import Array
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


def mean_log_conditional(backend: Backend, machine: Machine, states: States, sites: Array) -> Array:
    """Return each row's mean of log P(v_i | the rest) over its ``sites``, (R, S)."""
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
