"""What a diagnosis measures, each with its standard error.

States come as (times, chains, N). Chains are independent and their states are not, so errors are
taken across chains. Errors of weight statistics are taken across hidden units.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from .. import proxies
from .._util.arrays import Array, Bits
from .._util.estimate import Estimate
from ..backends import get_backend
from ..likelihood.pseudo import independent_log_chance, mean_log_conditional
from ..model import RBM
from ..table import Data, as_table, column_means

_MOST_ROWS, _MOST_SITES = 2000, 256
_TINY = 1e-30


def ratio(top: ArrayLike, bottom: ArrayLike = 1.0) -> Estimate:
    """Return Σ top / Σ bottom over independent items (the last axis), with 0/0 = 0."""
    top, bottom = (
        np.atleast_2d(part).sum(axis=0, dtype=float) for part in np.broadcast_arrays(top, bottom)
    )
    if not bottom.any():
        return Estimate(0.0, 0.0)
    value = top.sum() / bottom.sum()
    variance = ((top - value * bottom) ** 2).sum() * len(top) / max(len(top) - 1, 1)
    return Estimate(float(value), float(math.sqrt(variance) / abs(bottom.sum())))


def of_weights(rbm: RBM, rows: Bits) -> dict[str, Estimate]:
    """Return the proxies of supplement III.D to III.H. ``rows`` give the mean hidden inputs."""
    sparsities, squares = (
        proxies.feature_sparsity(rbm.weights),
        proxies.feature_strengths(rbm.weights),
    )
    found = {"p_hat": ratio(sparsities), "W2": ratio(squares)}
    if squares.any():
        found["T_hat"] = ratio(sparsities, squares)
        found["p_tilde_variance"] = ratio((proxies.site_sparsity(rbm.weights) - 1) ** 2)
        found["g_tilde"] = ratio(proxies.normalized_fields(rbm).ravel())
        found["theta_tilde"] = ratio(proxies.normalized_thresholds(rbm, rows))
    return found


def of_states(rbm: RBM, states: Bits, p_hat: Estimate) -> dict[str, Estimate]:
    """Return the proxies of supplement III.B and III.C."""
    rows, shape = states.reshape(-1, rbm.n_visible), states.shape[:2]
    modes = rbm.hidden_mode(rows)
    each = {
        "L_hat": proxies.active_units(modes),
        "S_hat": proxies.silent_units(modes),
        "m_tilde": proxies.mean_magnetization(rbm, rows),
    } | ({} if rbm.n_categories else {"q": rows.mean(axis=1)})
    found = {name: ratio(values.reshape(shape)) for name, values in each.items()}
    active = found["L_hat"]
    error = math.hypot(active.value * p_hat.stderr, active.stderr * p_hat.value)
    return found | {"ell": Estimate(active.value * p_hat.value, error)}


def spread_out(rows: Bits, count: int, seed: int) -> Bits:
    """Return ``count`` of the rows at random, with repeats only if there are too few."""
    return rows[np.resize(np.random.default_rng(seed).permutation(len(rows)), count)]


def relative_loss(rbm: RBM, rows: Data) -> Estimate:
    """Return the pseudo-likelihood loss over that of independent units: below 1 is better.

    It is taken on up to 2,000 rows, and up to 256 units in each.
    """
    rows, known = rbm.encoder.encode(rows, states=True).unweighted(), rbm.metadata
    means = known["data_mean"] if "data_mean" in known else column_means(rows)
    kind = type(rbm.visible_layer)
    alone = kind(kind.fields_for(np.asarray(means), known.get("n_rows", len(rows))))
    random, backend, own, independent = np.random.default_rng(0), get_backend("cpu"), [], []
    for machine, states in rbm.blocks(spread_out(rows, min(len(rows), _MOST_ROWS), 0), backend):
        every = np.tile(np.arange(rbm.n_visible), (states.visible.shape[1], 1))
        sites = np.ascontiguousarray(random.permuted(every, axis=1)[:, :_MOST_SITES])
        independent.append(-independent_log_chance(alone, states.visible[0], sites))
        own.append(-mean_log_conditional(backend, machine, states, sites))
    return ratio(np.concatenate(own), np.concatenate(independent))


def best_features(rbm: RBM, parts: Data) -> tuple[Array, Array]:
    """Return the hidden unit most like each known part, (K, N), and the cosine between them.

    The sign is ignored: a unit may as well code for the absence of a part.
    """
    if rbm.n_categories:
        raise ValueError("Parts are compared with the features of binary units only.")
    table = as_table(parts)
    parts = np.asarray(table, np.float64).reshape(table.values.shape[0], -1)
    parts = parts[:, rbm.encoder.order(table.columns)]
    if parts.shape[1] != rbm.n_visible:
        raise ValueError(f"Give one part a row, with {rbm.n_visible} values, not {parts.shape[1]}.")
    norms = np.outer(np.linalg.norm(parts, axis=1), np.sqrt(proxies.feature_strengths(rbm.weights)))
    cosines = np.abs(parts @ rbm.weights) / (norms + _TINY)
    return cosines.argmax(axis=1), cosines.max(axis=1)
