"""The calculations behind the errata that no chapter needs for itself."""

import math

import numpy as np

from .. import proxies, theory
from .._util.estimate import Estimate
from ..ensemble import feature_states, random_rbm
from .estimate import mean_of
from .random_machines import FIG_3B, choose_features, retrieve


def activity_of_eq_2(L: int = 5) -> dict[str, Estimate]:
    """Return q at Fig. 3b's parameters: from Eq. 2 as printed, as corrected, and simulated.

    Stationarity in B makes the coefficient of αB/2 equal to the mean of p_i v_i.
    """
    state = theory.solve(L, **FIG_3B)
    assert state is not None
    runs = retrieve(random_rbm(5000, **FIG_3B), L, 40)
    return {
        "as printed": Estimate(FIG_3B["p"] * state.q, 0.0),
        "corrected": Estimate(state.q, 0.0),
        "simulated": mean_of(runs.activity[runs.survived]),
    }


def weak_unit_formulas(
    n_visible: int = 8000, alpha: float = 0.25, p: float = 0.1, L: int = 5
) -> dict[str, float]:
    """Measure supplement Eq. 8 and III.C on states built from L features, with no threshold."""
    rbm = random_rbm(n_visible, alpha, p, g=-0.2 * p, theta=0)
    features = choose_features(rbm, L, 20, np.random.default_rng(0))
    states = feature_states(rbm, features)
    inputs = states @ rbm.weights
    h, weak = np.maximum(inputs, 0), np.ones(inputs.shape, bool)
    np.put_along_axis(weak, features, False, axis=1)
    noise = np.mean(h[weak] ** 2) / (L * h[~weak].mean() ** 2 / n_visible)  # r / (L m²)
    exact = proxies.magnetizations(rbm.weights, states)
    wrong = 2 * inputs / (p * math.sqrt(n_visible)) - exact
    return {
        "measured": float(proxies.participation_ratio(h, 2).mean()),
        "as printed": float(L * (1 + noise) ** 2),
        "corrected": float(L * (1 + alpha * noise) ** 2),
        "strong error": float(np.linalg.norm(wrong[~weak]) / np.linalg.norm(exact[~weak])),
        "weak error": float(np.linalg.norm(wrong[weak]) / np.linalg.norm(exact[weak])),
    }
