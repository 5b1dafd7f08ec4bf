"""The measurements that decide a regime."""

import numpy as np
from numpy.typing import ArrayLike

from .. import proxies
from .._util.arrays import Array, Bits
from .._util.estimate import Estimate
from ..model import RBM
from ..table import LabelledData
from .controls import contrasts
from .measures import ratio

_ONE_FEATURE = 1.5  # a state with fewer distinct features is ruled by one
_MIXTURES = 100
_TINY = 1e-30


def _activations(rbm: RBM, net: Array) -> tuple[Array, Array]:
    """Return how strongly each unit is active, and the sign of the input that does it.

    That is the size of its mode. But a unit that saturates could as well have its states swapped,
    so it counts as active on its rarer side, by its net input.
    """
    if rbm.hidden_layer.states:
        signs = np.where((net > 0).mean(axis=0) > 0.5, -1, 1)
        return np.maximum(signs * net, 0), signs
    modes = rbm.hidden_layer.mode(net)
    return np.abs(modes), np.sign(modes)


def _density(weights: Array) -> Estimate:
    """Return the features' p̂ over that of random mixtures of them. Strong ones count more."""
    squares = proxies.feature_strengths(weights)
    mixing = np.random.default_rng(0).standard_normal((len(squares), _MIXTURES), np.float32)
    mixed = proxies.weight_sparsity(weights @ mixing)
    return ratio(squares * proxies.feature_sparsity(weights), squares * mixed)


def _shares(activations: Array, alike: Array) -> tuple[Array, Array]:
    """Return each unit's share of a state, by its cube as in L̂, and how many features differ."""
    cubes = activations**3
    shares = cubes / (cubes.sum(axis=1, keepdims=True) + _TINY)
    sameness = ((shares.astype(np.float32) @ alike) * shares).sum(axis=1)
    return shares, shares.any(axis=1) / (sameness + _TINY)


def of_states(rbm: RBM, states: Bits, real: Array, seed: int) -> dict[str, Estimate]:
    """Return the evidence from states (times, chains, N). Only ``real`` units can make a crowd."""
    rows, shape = states.reshape(-1, rbm.n_visible), states.shape[:2]
    weights, real = rbm.flat.dense_weights(), real if real.any() else ~real
    activations, signs = _activations(rbm, rbm.hidden_input(rows).astype(float) - rbm.thresholds)
    intensity = (activations**2).sum(axis=1)  # so that near-silent states count for little
    directions = (weights / np.sqrt(proxies.feature_strengths(weights) + _TINY)).astype(np.float32)
    alike = (directions.T @ directions) ** 2
    shares, distinct = _shares(activations, alike)
    overlaps = signs * proxies.magnetizations(rbm.weights, rows)
    kinship = len(weights) * (alike.sum(axis=1) - alike.diagonal())

    def per_state(top: ArrayLike, bottom: ArrayLike = 1.0) -> Estimate:
        return ratio(*(part.reshape(shape) for part in np.broadcast_arrays(top, bottom)))

    def among_active(values: Array) -> Estimate:
        return per_state(intensity * values, intensity)

    values, errors = contrasts(rbm, LabelledData(rbm.encoder.states(rows)[0]))
    clearest = (values - 2 * errors)[real].argmax()
    # Var(v) is Var(E[v | h]), which the hidden layer decides, plus E[Var(v | h)].
    chances = rbm.flat.visible_mean(rbm.sample_hidden(rows, seed))
    decided = ((chances - chances.mean(axis=0)) ** 2).sum(axis=1)
    return {
        "contrast": Estimate(float(values[real][clearest]), float(errors[real][clearest])),
        "density": _density(rbm.dense_weights()),
        "features": among_active(_shares(activations * real, alike)[1]),
        "single": among_active(distinct < _ONE_FEATURE),
        "overlap": among_active((shares * overlaps).sum(axis=1)),
        "kinship": ratio(kinship, rbm.n_hidden - 1),
        "order": per_state(decided, decided + (chances * (1 - chances)).sum(axis=1)),
    }
