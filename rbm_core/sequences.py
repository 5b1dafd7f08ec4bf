"""What a machine says of the sites of a sequence: which ones touch, and what a mutation costs."""

import numpy as np

from ._util.arrays import Array, row_blocks
from .backends import get_backend
from .likelihood.pseudo import change_costs
from .model import RBM
from .table import Data

_STEP = 1e-4


def _mean_variances(rbm: RBM, data: Data) -> Array:
    """Return Var[h | v], which is the slope of E[h | x], averaged over the data."""
    table, cpu = rbm.encoder.encode(data), get_backend("cpu")
    weights = np.ones(len(table.values)) if table.weights is None else table.weights
    total = np.zeros(rbm.n_hidden)
    for block in row_blocks(len(weights), rbm.n_hidden):
        x = rbm.flat.hidden_input(table.values[block])[None] - rbm.thresholds.astype(float)
        above, below = (cpu.apply(rbm.hidden_layer, "mean", y, y) for y in (x + _STEP, x - _STEP))
        total += weights[block] @ (above - below)[0]
    return total / (2 * _STEP * weights.sum())


def contact_scores(rbm: RBM, data: Data) -> Array:
    """Return how strongly each pair of visible units is coupled: (N, N), with a zero diagonal.

    The couplings are J_ij(a, b) = Σ_μ w_iμ(a) w_jμ(b) Var[h_μ | v], averaged over the data, with
    weights that sum to zero over a site. A score is the Frobenius norm F_ij, less the part
    (Σ_k F_ik)(Σ_k F_kj) / Σ F that comes from how much each site varies. In a protein, the best
    pairs among those at least five sites apart tend to touch.
    """
    n_sites, weights = rbm.n_visible, rbm.dense_weights().astype(float)
    if rbm.n_categories:
        weights -= weights.mean(axis=1, keepdims=True)
    scaled = weights.reshape(-1, rbm.n_hidden) * np.sqrt(_mean_variances(rbm, data).clip(min=0))
    blocks = (scaled @ site.T for site in np.split(scaled, n_sites))
    norms = np.array([np.linalg.norm(each.reshape(n_sites, -1), axis=1) for each in blocks])
    apart = 1 - np.eye(n_sites)
    norms = apart * (norms + norms.T) / 2
    totals = norms.sum(axis=1)
    return norms - apart * np.outer(totals, totals) / (totals.sum() or 1)


def mutation_scores(rbm: RBM, v: Data) -> Array:
    """Return log P(mutant) − log P(v) for every single mutant of each state, (rows, N, q).

    Entry (i, c) is for site i set to category c, so a state's own letters score 0. One bare
    state or sequence gives (N, q).
    """
    if not rbm.n_categories:
        raise ValueError(
            "Mutations are for categorical units. For bits, train with n_categories=2."
        )
    (rows, bare), cpu, found = rbm.encoder.states(v), get_backend("cpu"), []
    for machine, states in rbm.blocks(rows, cpu):
        sites = np.tile(np.arange(rbm.n_visible), (states.visible.shape[1], 1))
        found.append(-change_costs(cpu, machine, states, sites))
    return np.concatenate(found)[bare]
