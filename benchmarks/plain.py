"""The analyses in plain NumPy and SciPy, as a careful user would write them.

They work in the precision of the weights, check nothing, and use the shortcuts that fit in a line
or two. States are handed to them as floats.
"""

import math

import numpy as np
import scipy.sparse
from scipy import special


def softplus(x):
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))  # np.logaddexp is not vectorised


LOG_PARTITIONS = {"relu": lambda x: x * x / 2 + special.log_ndtr(x), "bernoulli": softplus}
MODES = {
    "relu": lambda x: np.maximum(x, 0),
    "bernoulli": lambda x: (x > 0).astype(x.dtype),
    "linear": lambda x: x,
}
MEANS = {
    "relu": lambda x: x + math.sqrt(2 / math.pi) / special.erfcx(x * -math.sqrt(0.5)),
    "bernoulli": lambda x: 0.5 + 0.5 * np.tanh(0.5 * x),
    "linear": lambda x: x,
}


def _with_values(weights, values):
    return scipy.sparse.csc_array((values, weights.indices, weights.indptr), shape=weights.shape)


def pseudo_log_likelihood(rbm, v):
    weights, net, signs = rbm.weights, v @ rbm.weights - rbm.thresholds, 1 - 2 * v
    if scipy.sparse.issparse(weights):
        unit, gains, entries = LOG_PARTITIONS[rbm.hidden], np.empty_like(v), weights.tocoo()
        for x, sign, gain in zip(net, signs, gains, strict=True):
            changes = unit(x[entries.col] + sign[entries.row] * entries.data) - unit(x)[entries.col]
            gain[:] = np.bincount(entries.row, changes, len(gain))
    else:
        unit, gains = LOG_PARTITIONS[rbm.hidden], np.empty_like(v)
        step = max(1, 50_000 // weights.size)  # rows whose flips fit the cache
        for first in range(0, len(v), step):
            x, sign = net[first : first + step, None], signs[first : first + step, :, None]
            gains[first : first + step] = (unit(x + sign * weights) - unit(x)).sum(axis=2)
    return -softplus(gains + signs * rbm.fields).mean(axis=1)


def descend(rbm, weights, v, response):
    """Alternate between the layers, dropping each row once it stops moving."""
    states, moving = v.copy(), np.arange(len(v))
    for _ in range(1000):
        current = states[moving]
        new = response(current @ weights - rbm.thresholds) @ weights.T > -rbm.fields
        states[moving] = new
        if not len(moving := moving[(new != current).any(axis=1)]):
            break
    return states


def single_flips(rbm, weights, v):
    """Sweep over the units that stand to gain, in a machine of ReLUs with dense ``weights``."""

    def peak(x):
        x = np.maximum(x, 0)
        return np.vecdot(x, x) / 2

    states = v.copy()
    for state, net in zip(states, v @ weights - rbm.thresholds, strict=True):
        for _ in range(1000):
            signs, before = 1 - 2 * state, peak(net)
            gains = signs * rbm.fields + peak(net + signs[:, None] * weights) - before
            moved = False
            for i in np.flatnonzero(gains > 0):
                if signs[i] * rbm.fields[i] + (after := peak(net + signs[i] * weights[i])) > before:
                    net[:] = net + signs[i] * weights[i]
                    state[i], before, moved = 1 - state[i], after, True
            if not moved:
                break
    return states


def draw_hidden(kind, x, random):
    if kind == "linear":
        return x + random.standard_normal(x.shape, np.float32)
    u = random.random(x.shape, np.float32)
    if kind == "bernoulli":
        return (u < MEANS[kind](x)).astype(np.float32)
    return np.maximum(x - special.ndtri(np.clip(u * special.ndtr(x), 1e-37, 1 - 1e-7)), 0)


def gibbs(rbm, v, holes, n_steps):
    """Return each unit's mean chance over the second half of chains that move only the holes."""
    random, units = np.random.default_rng(0), holes.any(axis=0)
    weights, fields, free = rbm.dense_weights()[units], rbm.fields[units], holes[:, units]
    biases = (v * ~units) @ rbm.weights - rbm.thresholds
    state, total, means = np.ascontiguousarray(v[:, units]), 0, v.copy()
    free = np.ascontiguousarray(free)
    for step in range(n_steps):
        hidden = draw_hidden(rbm.hidden, state @ weights + biases, random)
        chances = MEANS["bernoulli"](hidden @ weights.T + fields)
        state += free * ((random.random(free.shape, np.float32) < chances) - state)
        if step >= n_steps // 2:
            total += chances
    means[:, units] = np.where(free, total / (n_steps - n_steps // 2), state)
    return means
