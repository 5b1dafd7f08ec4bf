"""The limit p → 0: the index ℓ* that minimises e_ℓ, the phases, and parameters that fit data."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from rbm_core._util.arrays import Array
from rbm_core.theory.solutions import (
    Problem,
    Solution,
    checked,
    critical_alpha_sparse,
    glass_of,
    solve_problem,
    sparse_problem,
)

PHASES = ("empty", "ferromagnetic", "compositional", "spin glass")
WEAKEST_FIELD = -1e-3  # ℓ* grows as 1/g̃²
NEAR_ZERO = 1e-9
GOLDEN = (3 - math.sqrt(5)) / 2
NO_STATE = -1e3  # lower than any slope


@dataclass(frozen=True)
class Phase:
    """A point of the phase diagram.

    Attributes:
        name: By the shape of e_ℓ: "empty" (no feature can hold itself on), "ferromagnetic" (e_ℓ
            rises from ℓ = 0), "compositional" (it has an interior minimum) or "spin glass" (it
            falls until the magnetised state disappears).
        ground_state: The same, but "spin glass" wherever the glass has the lower energy.
        ell_star: The first minimum of e_ℓ: 0 for a ferromagnet, ``None`` if there is none.
        solution: The state at ``ell_star`` (for a ferromagnet, its limit at small ℓ).
        glass: The spin-glass solution, if there is one.
    """

    name: str
    ground_state: str
    ell_star: float | None
    solution: Solution | None
    glass: Solution | None

    def __str__(self) -> str:
        index = "" if self.ell_star is None else f", ℓ* = {self.ell_star:.3g}"
        return self.name + index + ("; the spin glass is lower" * (self.ground_state != self.name))


def _root(function: Callable[[float], float], low: float, high: float) -> float:
    return brentq(function, low, high, xtol=1e-11, rtol=1e-11)


def _first_minimum(problem: Problem, alpha: float) -> float | None:
    """The first ℓ at which the slope of e_ℓ, negative at first, reaches zero."""

    def slope(ell: float) -> float:
        solution = solve_problem(problem._replace(ell=ell), alpha)
        return NO_STATE if solution is None or solution.slope is None else solution.slope

    left = middle = NEAR_ZERO
    before = here = slope(NEAR_ZERO)
    for rung in itertools.count():
        right = 0.02 * 1.5**rung
        after = slope(right)
        if after >= 0:
            return _root(slope, middle, right)
        if before <= here > after:  # the slope may peak above zero between two rungs
            low, best, high, peak = left, middle, right, here
            while high - low > 1e-4 * high + NEAR_ZERO:
                far = high if high - best > best - low else low
                trial = best + GOLDEN * (far - best)
                value = slope(trial)
                if value >= 0:
                    return _root(slope, low, trial)
                if value > peak:
                    best, trial, peak = trial, best, value
                low, high = (trial, high) if trial < best else (low, trial)
        if after == NO_STATE:
            break
        left, middle, before, here = middle, right, here, after
    return None


def phase(
    alpha: float, theta_tilde: float, g_tilde: float, p_tilde: ArrayLike | None = None
) -> Phase:
    """The phase at (α, θ̃, g̃) in the limit p → 0 (Fig. 4a). The field must be negative.

    Args:
        alpha: The load M/N: hidden units per visible unit.
        theta_tilde: The threshold of the hidden units, θ/√p.
        g_tilde: The field on the visible units, g/p.
        p_tilde: Equally likely values of p_i/p, with mean 1, if some visible units have more
            weights than others. ``None`` is homogeneous.
    """
    alpha = checked("alpha", alpha, 0)
    problem = sparse_problem(NEAR_ZERO, theta_tilde, g_tilde, p_tilde)
    if g_tilde > WEAKEST_FIELD:
        raise ValueError(f"phases are defined for a negative field: use g_tilde <= {WEAKEST_FIELD}")
    solution, glass = solve_problem(problem, alpha), glass_of(problem, alpha)
    ell_star: float | None = None
    if solution is None or solution.slope is None:
        name = "empty" if g_tilde < NEAR_ZERO - 0.5 + 1e-6 else "spin glass"
    elif solution.slope >= 0:
        name, ell_star = "ferromagnetic", 0.0
    else:
        ell_star = _first_minimum(problem, alpha)
        name = "spin glass" if ell_star is None else "compositional"
        solution = solve_problem(problem._replace(ell=ell_star), alpha) if ell_star else None
    lowest = solution.energy if ell_star and solution else 0.0
    ground_state = "spin glass" if glass and glass.energy < lowest else name
    return Phase(name, ground_state, ell_star, solution, glass)


def energy_curve(
    ells: ArrayLike,
    alpha: float,
    theta_tilde: float,
    g_tilde: float,
    p_tilde: ArrayLike | None = None,
) -> Array:
    """e_ℓ at each of ``ells`` (n,), with NaN where there is no magnetised state (Fig. 4a).

    ``alpha``, ``theta_tilde``, ``g_tilde`` and ``p_tilde`` are as for :func:`phase`.
    """
    alpha, problem = checked("alpha", alpha, 0), sparse_problem(1, theta_tilde, g_tilde, p_tilde)
    problems = (problem._replace(ell=checked("ell", ell, 1e-12)) for ell in np.ravel(ells))
    solutions = (solve_problem(each, alpha) for each in problems)
    return np.array([solution.energy if solution else math.nan for solution in solutions])


def _calibrate(excess: Callable[[float], float], low: float, high: float) -> float | None:
    if excess(low) * excess(high) > 0:
        return None
    value = _root(excess, low, high)
    return value if abs(excess(value)) < 1e-6 else None  # else a jump, not a zero


def field_for_activity(
    activity: float, alpha: float, theta_tilde: float, p_tilde: ArrayLike | None = None
) -> float | None:
    """The g̃ at which the state at ℓ* has this mean of v (supplement III.G), or ``None``.

    ``activity`` is that mean. ``alpha``, ``theta_tilde`` and ``p_tilde`` are as for :func:`phase`.
    """
    checked("activity", activity, 1e-6, 1)

    def excess(g_tilde: float) -> float:
        solution = phase(alpha, theta_tilde, g_tilde, p_tilde).solution
        return (solution.activity if solution else 2.0) - activity

    return _calibrate(excess, -0.499, WEAKEST_FIELD)


def threshold_for_capacity(
    alpha: float, ell: float, g_tilde: float, p_tilde: ArrayLike | None = None
) -> float | None:
    """The θ̃ at which α_c(ℓ) equals ``alpha`` (supplement III.H), or ``None``.

    ``ell`` is the index ℓ = Lp. ``g_tilde`` and ``p_tilde`` are as for :func:`phase`.
    """
    log_alpha = math.log(checked("alpha", alpha, 1e-100))

    def excess(theta_tilde: float) -> float:
        capacity = critical_alpha_sparse(ell, theta_tilde, g_tilde, p_tilde)
        return min(math.log(capacity) - log_alpha, 1e3) if capacity else -1e3

    return _calibrate(excess, -20.0, 20.0)
