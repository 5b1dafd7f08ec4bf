"""The proxies of supplement III, tried on random machines whose parameters are known."""

from collections.abc import Sequence

import numpy as np

from .. import proxies
from .._util.arrays import Array
from ..ensemble import feature_states, random_rbm
from ..model import RBM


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


def counted_features(
    sizes: Sequence[int], n_features: int, p: float, alpha: float, n_states: int = 20
) -> dict[int, Array]:
    """Return the mean PR₂ and PR₃ of h, at each N, on states built from ``n_features`` features.

    The threshold is 0, so that half of the other units are weakly active.
    """
    counts: dict[int, list[float]] = {2: [], 3: []}
    for n_visible in sizes:
        rbm = random_rbm(n_visible, alpha, p, g=-0.2 * p, theta=0)
        chosen = np.arange(n_states * n_features).reshape(n_states, n_features) % rbm.n_hidden
        modes = np.maximum(feature_states(rbm, chosen) @ rbm.weights, 0)
        for a, means in counts.items():
            means.append(proxies.participation_ratio(modes, a).mean())
    return {a: np.array(means) for a, means in counts.items()}
