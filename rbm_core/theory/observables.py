"""Predictions built on a solution: distances between states, and fluctuations (Fig. 4b-d)."""

import math

import numpy as np
from scipy.special import ndtr, roots_sh_legendre

from rbm_core._util.arrays import Array
from rbm_core.theory.equations import FROZEN, tails
from rbm_core.theory.sites import overlap_law
from rbm_core.theory.solutions import Solution, checked, solve_problem

_NODES, _NODE_WEIGHTS = roots_sh_legendre(96)


def _scaled_inputs(solution: Solution, reach: int) -> Array:
    """u/σ of a visible unit, shape (K, 2 reach + 1) for W = -reach..reach."""
    problem, x = solution.problem, solution.problem.sparsity.x[:, None]
    w = np.arange(-reach, reach + 1.0)
    share = np.where(w >= problem.branch, problem.echo_on, problem.echo_off)
    u = problem.g + (solution.m_tilde - problem.epsilon) / 2 * w
    noise = max(solution.alpha * solution.r / (problem.p or 1), 1e-100)
    return (u + share * (solution.alpha * solution.B * x)) / np.sqrt(noise * x)


def distance(solution: Solution, delta_ell: float) -> float:
    """Hamming distance per visible unit between two states that share all but δℓ of ℓ (Fig. 4d).

    Both states live in one machine, so the correlation ρ of their crosstalk is self-consistent;
    the smallest solution is used. At finite p, δℓ is p times a whole number of hidden units.

    Args:
        solution: A magnetised state, from :func:`solve`, :func:`solve_sparse` or :func:`phase`.
        delta_ell: δℓ, from 0 to the state's ℓ.
    """
    if not isinstance(solution, Solution) or not solution.ell:
        raise ValueError(f"a magnetised solution is needed, not {solution!r}")
    sparsity, ell, _, theta, p = solution.problem[:5]
    delta_ell = min(checked("delta_ell", delta_ell, 0, ell * (1 + 1e-12)), ell)
    if p and abs(delta_ell / p - round(delta_ell / p)) > 1e-6:
        raise ValueError(f"delta_ell must be a multiple of p = {p:g}, not {delta_ell}")
    shared, own = overlap_law(sparsity, ell - delta_ell, p), overlap_law(sparsity, delta_ell, p)
    shared *= sparsity.share[:, None]
    z = _scaled_inputs(solution, shared.shape[1] // 2 + own.shape[1] // 2)
    # Given the shared votes, and if ρ = 0, the two states choose independently.
    on = np.array([np.correlate(*rows) for rows in zip(ndtr(z), own, strict=True)])
    differ = (shared * on * (1 - on)).sum(axis=1)
    free = np.abs(z) < FROZEN
    if not free.any():
        return max(0.0, 2 * float(differ.sum()))

    # Price's theorem turns both Gaussian pair averages into integrals over arcsin(correlation).
    k, i, j = np.nonzero(free[:, :, None] & free[:, None, :])
    first, second = z[k, i, None], z[k, j, None]
    padded = np.pad(own, ((0, 0), (shared.shape[1] - 1,) * 2))
    given_shared = np.lib.stride_tricks.sliding_window_view(padded, shared.shape[1], axis=1)
    weight = (shared[k] * given_shared[k, i] * given_shared[k, j]).sum(axis=1)
    t = theta / math.sqrt(solution.q)
    log_h0, log_h2, _, h1_h2 = tails(t)
    rho, agree = 0.0, np.zeros(len(k))
    for _ in range(1000):
        overlap = 1 - (sparsity.x @ differ - sparsity.x[k] @ agree) / solution.q
        new_rho = overlap = min(max(overlap, 0.0), 1.0)
        if not math.isnan(t):
            sines = np.sin(math.asin(overlap) * _NODES)
            curvature = (overlap - sines) * np.exp(-t * t / (1 + sines) - log_h2)
            new_rho = h1_h2**2 * math.exp(log_h2) + overlap * math.exp(2 * log_h0 - log_h2)
            new_rho += math.asin(overlap) / (2 * math.pi) * (curvature @ _NODE_WEIGHTS)
        if abs(min(new_rho, 1.0) - rho) < 1e-13:
            break
        rho = min(new_rho, 1.0)
        angles = math.asin(rho) * _NODES
        exponent = (first - second) ** 2 / (2 * np.cos(angles) ** 2)
        exponent += first * second / (1 + np.sin(angles))
        agree = weight * (np.exp(-exponent) @ _NODE_WEIGHTS) * math.asin(rho) / (2 * math.pi)
    return max(0.0, 2 * float(differ.sum() - agree.sum()))


def _require_sparse(solution: Solution, n_visible: int, temperature_tilde: float) -> None:
    if not isinstance(solution, Solution) or solution.slope is None:
        raise ValueError(f"a solution of solve_sparse or phase is needed, not {solution!r}")
    checked("n_visible", n_visible, 1)
    checked("temperature_tilde", temperature_tilde, 0)


def ell_spread(solution: Solution, n_visible: int, temperature_tilde: float) -> float:
    """Thermal standard deviation of ℓ about ℓ* (Fig. 4b), given ``phase(...).solution``.

    ``temperature_tilde`` is T/p, which is 1/W₂ for a trained machine. A state has Boltzmann weight
    exp(-N e_ℓ p/T), so the variance is (T/p)/(N e″). This expands e_ℓ to second order, and
    neglects the entropy of choosing the L features and the shift of e_ℓ at finite N and T.

    Args:
        solution: The state at ℓ*.
        n_visible: N, the number of visible units.
    """
    _require_sparse(solution, n_visible, temperature_tilde)
    step = 1e-6 * solution.ell
    below = solve_problem(solution.problem._replace(ell=solution.ell - step), solution.alpha)
    slope = solution.slope or 0.0
    if abs(slope) > 1e-8 or below is None or below.slope is None or below.slope >= slope:
        raise ValueError("ell fluctuates about a minimum of e_ell: pass phase(...).solution")
    return math.sqrt(temperature_tilde * step / (n_visible * (slope - below.slope)))


def m_tilde_spread(solution: Solution, n_visible: int, temperature_tilde: float = 0.0) -> float:
    """Standard deviation of the measured m̃ (supplement III.C) at fixed ℓ (Fig. 4c).

    The measurement is Σ (2v_i - 1) W_i / Σ K_i, where K_i counts the non-zero weights from unit i
    to the L features. Units are taken as independent, each on with probability
    sigmoid(u_i p/T) at the zero-temperature input u_i: this holds for T ≪ p and weak crosstalk.

    Args:
        solution: A state from :func:`solve_sparse` or :func:`phase`.
        n_visible: N, the number of visible units.
        temperature_tilde: T/p, which is 1/W₂ for a trained machine.
    """
    _require_sparse(solution, n_visible, temperature_tilde)
    (x, share, law), (ell, g, *_) = solution.problem.arguments()
    reach = law.shape[1] // 2 + 1
    w = np.arange(-reach, reach + 1)
    u = g + (solution.m_tilde * w + solution.alpha * solution.B * x[:, None]) / 2
    votes = w * np.tanh(u / (2 * max(temperature_tilde, 1e-100)))
    mean = (law * votes[:, 1:-1]).sum(axis=1)
    shifted = (law * (votes[:, 2:] + votes[:, :-2])).sum(axis=1) / 2  # with one more weight
    # Var[(2v - 1) W - m̃ K] at fixed x, averaged over x. K is Poisson, of mean ℓx.
    measured, covariance = share @ mean / ell, share @ (ell * x * (shifted - mean))
    variance = ell * (1 + measured**2) - share @ mean**2 - 2 * measured * covariance
    return math.sqrt(max(variance, 0.0) / n_visible) / ell
