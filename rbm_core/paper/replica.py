"""The paper's theoretical curves (Figs. 3a and 4), published and recomputed.

Published values were read off the figures by a model, to about 1% of an axis, or 5% on a log axis.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares

from .. import theory
from .._util.arrays import Array
from . import sweep
from .lab import Lab

__all__ = [
    "capacity_ratios",
    "capacity_readings",
    "energy_landmarks",
    "glass_thresholds",
    "sparsity_law",
]

# Fig. 3a, in raw units: α_c by L, at the first few of these thresholds.
P, G = 0.1, -0.02
THRESHOLDS = (0.0, 0.1, 0.2, 0.3)
PUBLISHED_CAPACITY = {
    1: (0.136, 1.58, 71.0),
    2: (0.090, 0.51, 6.0),
    5: (0.051, 0.176, 0.83, 5.8),
    10: (0.025, 0.072, 0.26, 1.25),
    15: (0.0132, 0.037, 0.125, 0.52),
}
FIELD_WINDOW = 0.0025  # chosen after seeing the figure: one fitted number

# Fig. 4, by law of the sparsity.
ALPHA, THETA_TILDE = 0.5, 1.5
G_TILDE = {"homogeneous": -0.21, "heterogeneous": -0.1725}
PUBLISHED_LANDMARKS = {
    "homogeneous": {"ell_star": 0.38, "minimum": -3.0e-3, "at_1.4": 1.4e-3, "glass": -0.62e-3},
    "heterogeneous": {"ell_star": 0.47, "minimum": -5.4e-3, "at_1.4": -3.4e-3, "glass": -4.4e-3},
}
PUBLISHED_MAGNETIZATION = {  # m̃ by ℓ
    "homogeneous": {0.2: 0.91, 0.4: 0.83, 0.8: 0.715, 1.2: 0.635, 1.5: 0.587},
    "heterogeneous": {0.2: 0.84, 0.4: 0.73, 0.8: 0.595, 1.2: 0.51, 1.5: 0.467},
}
PUBLISHED_DISTANCE = {  # d by δℓ/ℓ
    "homogeneous": {0.5: 0.132, 1.0: 0.236},
    "heterogeneous": {0.5: 0.121, 1.0: 0.202},
}


def sparsity_law() -> Array:
    """Return the law of p_i/p over the stored sweep of MNIST machines (supplement III.E).

    Its 784 equally likely values have mean 1, and serve as ``p_tilde``.
    """
    return sweep.sparsity_law(Lab())


def capacity(L: int, theta: float, **changes: Any) -> float:
    """Return α_c at the parameters of Fig. 3a, with any changes; 0 if there is no state."""
    model: dict[str, Any] = {"p": P, "g": G} | changes
    return theory.critical_alpha(L=L, theta=theta, **model) or 0.0


def worst_point(L: int) -> tuple[float, float, float]:
    """Return θ, our α_c and the published one, where a line of Fig. 3a is furthest from ours."""
    pairs = zip(THRESHOLDS, PUBLISHED_CAPACITY[L], strict=False)
    points = [(theta, capacity(L, theta), value) for theta, value in pairs]
    return max(points, key=lambda point: abs(point[1] / point[2] - 1))


def best_capacity(L: int, theta: float, window: float = FIELD_WINDOW) -> float:
    """Return the largest α_c over the fields within ``window`` of the one stated for Fig. 3a."""
    return max(capacity(L, theta, g=g) for g in np.linspace(G - window, G + window, 21))


def capacity_ratios(reading: Callable[[int, float], float] = capacity) -> Array:
    """Return ``reading(L, θ)`` over the published α_c, for each published point of Fig. 3a.

    ``reading`` is a function that gives α_c; by default the theory's, at the figure's p and g.
    """
    return np.array(
        [
            reading(L, theta) / value
            for L, values in PUBLISHED_CAPACITY.items()
            for theta, value in zip(THRESHOLDS, values, strict=False)
        ]
    )


def _fitted(*names: str) -> Array:
    limits = {"g": (-0.025, -0.015), "echo": (0.0, 1.0), "p": (0.08, 0.12)}
    low, high = np.array([limits[name] for name in names]).T

    def misfit(values: Array) -> Array:
        changes = dict(zip(names, values, strict=True))
        return np.log(capacity_ratios(functools.partial(capacity, **changes)))

    return np.exp(
        least_squares(misfit, (low + high) / 2, bounds=(low, high), x_scale=high - low).fun
    )


def capacity_readings() -> dict[str, Array]:
    """Return `capacity_ratios` for each way of reading Fig. 3a that might explain its values."""

    def changed(**changes: Any) -> Array:
        return capacity_ratios(functools.partial(capacity, **changes))

    def sparse_limit(L: int, theta: float) -> float:
        return theory.critical_alpha_sparse(L * P, theta / P**0.5, G / P) or 0.0

    def any_branch(L: int, theta: float) -> float:
        return max(capacity(L, theta, branch=branch) for branch in (1, 2, 3))

    return {
        "as stated": changed(),
        "finite size, N = 10⁴": changed(n_visible=10_000),
        "the limit p → 0": capacity_ratios(sparse_limit),
        "the best branch": capacity_ratios(any_branch),
        "no echo": changed(echo=0),
        "the whole echo": changed(echo=1),
        "sticky echo": changed(echo="sticky"),
        "g fitted": _fitted("g"),
        "g, echo and p fitted": _fitted("g", "echo", "p"),
        f"the best g within ±{FIELD_WINDOW}": capacity_ratios(best_capacity),
    }


def energy_landmarks(g_tilde: float, p_tilde: ArrayLike | None = None) -> dict[str, float | None]:
    """Return our values for the keys of PUBLISHED_LANDMARKS (Fig. 4a); None if there is none.

    ``g_tilde`` and ``p_tilde`` are as for `rbm_core.theory.phase`; α and θ̃ are the figure's.
    """
    phase = theory.phase(ALPHA, THETA_TILDE, g_tilde, p_tilde)
    far = theory.solve_sparse(1.4, ALPHA, THETA_TILDE, g_tilde, p_tilde)
    states = {"minimum": phase.solution, "at_1.4": far, "glass": phase.glass}
    energies = {name: state.energy if state else None for name, state in states.items()}
    return {"ell_star": phase.ell_star, **energies}


def fig_4(law: str, p_tilde: ArrayLike) -> dict[str, dict[str, tuple[float, float]]]:
    """Return our value and the published one, by panel and name. ``p_tilde`` is MNIST's law."""
    model = ALPHA, THETA_TILDE, G_TILDE[law], p_tilde if law == "heterogeneous" else None
    ours, paper = energy_landmarks(*model[2:]), PUBLISHED_LANDMARKS[law]
    state, best = theory.solve_sparse(0.8, *model), theory.phase(*model).solution
    energies = {"minimum": "at ℓ*", "at_1.4": "at ℓ = 1.4", "glass": "of the glass"}
    landmarks = {"ℓ*": (ours["ell_star"] or np.nan, paper["ell_star"])}
    for key, place in energies.items():
        landmarks[f"10³e {place}"] = 1e3 * (ours[key] or np.nan), round(1e3 * paper[key], 6)
    m_tilde = state.m_tilde if state else np.nan
    distance = theory.distance(best, best.ell) if best else np.nan
    return {
        "a": landmarks,
        "c": {"m̃ at ℓ = 0.8": (m_tilde, PUBLISHED_MAGNETIZATION[law][0.8])},
        "d": {"d at δℓ = ℓ": (distance, PUBLISHED_DISTANCE[law][1.0])},
    }


def glass_thresholds(
    alpha: ArrayLike, g_tilde: ArrayLike, p_tilde: ArrayLike | None = None, top: float = 3.0
) -> tuple[Array, Array]:
    """Return the θ̃ below which the phase is a spin glass: by shape, and as the ground state.

    ``alpha`` and ``g_tilde`` broadcast to (n,). Bisection on [0, ``top``] resolves ``top``/1000.
    ``p_tilde`` is as for `rbm_core.theory.phase`.
    """
    phase = functools.cache(functools.partial(theory.phase, p_tilde=p_tilde))  # searches overlap

    def boundary(alpha: float, g_tilde: float, definition: str) -> float:
        low, high = 0.0, top
        for _ in range(9):
            middle = (low + high) / 2
            glassy = getattr(phase(alpha, middle, g_tilde), definition)
            low, high = (middle, high) if glassy == "spin glass" else (low, middle)
        return low if low == 0 else high if high == top else (low + high) / 2

    alphas, fields = np.broadcast_arrays(np.atleast_1d(alpha), g_tilde)
    shape, ground = (
        np.array([boundary(a, g, definition) for a, g in zip(alphas, fields, strict=True)])
        for definition in ("name", "ground_state")
    )
    return shape, ground
