"""The proxies of supplement III, tried on random machines whose parameters are known."""

import functools

import numpy as np

from .. import proxies
from .._util.arrays import Array
from .._util.estimate import Estimate
from ..ensemble import feature_states, random_rbm
from ..model import RBM
from .estimate import mean_of

N_PLANTED = 5


def control_parameters(rbm: RBM) -> dict[str, float]:
    """Return the estimates of p, T, g̃ and θ̃."""
    return {
        "p": proxies.weight_sparsity(rbm.weights),
        "T": proxies.temperature(rbm.weights),
        "g̃": float(proxies.normalized_fields(rbm).mean()),
        "θ̃": float(proxies.normalized_thresholds(rbm).mean()),
    }


def sweep_of_machines(n_machines: int, seed: int = 0) -> dict[str, Array]:
    """Draw machines of MNIST's size at random p, T, g̃ and θ̃. Return (true, estimated) of each."""
    random, rows = np.random.default_rng(seed), []
    for index in range(n_machines):
        p, temperature = 10 ** random.uniform([-2, -3], [0, 0])
        g_tilde, theta_tilde = random.uniform([-0.5, 0], [0, 2])
        rbm = random_rbm(
            784, 0.5, p, g_tilde * p, theta_tilde * p**0.5, index, temperature=temperature
        )
        rows.append([[p, temperature, g_tilde, theta_tilde], [*control_parameters(rbm).values()]])
    return dict(zip(control_parameters(rbm), np.transpose(rows), strict=True))


def sparsity_ratio(pairs: dict[str, Array]) -> Estimate:
    """Return p̂/p over a `sweep_of_machines`."""
    true, estimated = pairs["p"]
    return mean_of(estimated / true)


@functools.cache
def counted_features(n_visible: int, n_states: int = 20) -> dict[int, Estimate]:
    """Return PR₂ and PR₃ of h, by exponent, on states built from `N_PLANTED` features.

    The threshold is 0, so that half of the other units are weakly active.
    """
    rbm = random_rbm(n_visible, alpha=0.5, p=0.1, g=-0.02, theta=0)
    chosen = np.arange(n_states * N_PLANTED).reshape(n_states, N_PLANTED) % rbm.n_hidden
    modes = np.maximum(feature_states(rbm, chosen) @ rbm.weights, 0)
    return {a: mean_of(proxies.participation_ratio(modes, a)) for a in (2, 3)}
