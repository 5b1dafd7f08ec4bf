"""Cases for the replica theory, beside scipy.optimize on the same equations.

The peers start from the state at α = 0 and check nothing, so they are as quick as plain code gets,
but can miss a fold or land on another branch. Our table of the law of p̃ is rebuilt in every call.
"""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, special
from timing import Case

from rbm_core import theory
from rbm_core.theory import sites

ALPHA, THETA, G = 0.5, 1.5, -0.2


def density(z: Any) -> Any:
    return np.exp(-z * z / 2) / math.sqrt(2 * math.pi)


def votes(ell: float, x: np.ndarray, p: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """The values of W, and their law for each of the connectivities ``x`` (K, 1)."""
    if p:
        L = round(ell / p)
        spectrum = (1 - p * x * (1 - np.cos(2 * np.pi * np.fft.rfftfreq(2 * L + 1)))) ** L
        return np.arange(-L, L + 1), np.roll(np.fft.irfft(spectrum, 2 * L + 1), L, axis=1)
    reach = math.ceil(6 * math.sqrt(ell * x.max())) + 6
    w = np.arange(-reach, reach + 1)
    return w, special.ive(np.arange(reach + 1), ell * x)[:, abs(w)]


class State(NamedTuple):
    m_tilde: float
    activity: float
    energy: float
    inputs: Callable[[np.ndarray], np.ndarray]  # u/σ as a function of W


class Plain:
    """The rescaled equations at one index, in the unknowns m̃, s = √(αr) and β = αB."""

    def __init__(self, ell: float, theta: float, g: float, x: np.ndarray, p: float = 0) -> None:
        self.ell, self.theta, self.g, self.x = ell, theta, g, x
        self.w, law = votes(ell, x, p)
        self.law = law / len(x)

    def inputs(self, m: float, s: float, beta: float, w: np.ndarray) -> np.ndarray:
        return (self.g + m * w / 2 + beta * self.x / 2) / (s * np.sqrt(self.x))

    def averages(self, m: float, s: float, beta: float) -> tuple[float, ...]:
        z = self.inputs(m, s, beta, self.w)
        on = self.law * special.ndtr(z)
        q = max((on * self.x).sum(), 1e-9)
        t = self.theta / math.sqrt(q)
        h0 = special.ndtr(-t)
        h2 = max((1 + t * t) * h0 - t * density(t), 1e-300)
        c = (self.law * np.sqrt(self.x) * density(z)).sum() / s
        return 2 * (on @ self.w).sum() / self.ell, q, c, h0, h2, on.sum()

    def solve(self, alpha: float, start: tuple[float, float, float] | None = None) -> State:
        def update(y: Any) -> np.ndarray:
            m, q, c, h0, h2, _ = self.averages(*y)
            drive = math.sqrt(alpha * q * h2)
            return np.array([m, c * y[1] + drive, y[1] * h0 * alpha / drive])

        m, s, beta = optimize.root(lambda y: update(y) - y, start or update((1, 1e-9, 0))).x
        activity = self.averages(m, s, beta)[-1]
        energy = -self.ell * m * m / 8 - self.g * activity - s * s / 2
        return State(m, activity, energy, functools.partial(self.inputs, m, s, beta))

    def capacity(self) -> float:
        """The largest α along the curve that the crosstalk s parametrises."""
        m = self.averages(1, 1e-9, 0)[0]
        margin = min(-self.g, self.g + m / 2) / np.mean(self.x**4) ** (1 / 8)

        def minus_log_alpha(s: float) -> float:
            def errors(y: Any) -> list[float]:
                new_m, q, c, h0, h2, _ = self.averages(y[0], s, y[1])
                return [new_m - y[0], s * s * (1 - c) * h0 / (q * h2) - y[1]]

            found, beta = optimize.root(errors, [m, 0]).x
            _, q, c, _, h2, _ = self.averages(found, s, beta)
            return math.log(q * h2) - 2 * math.log(abs(s * (1 - c)))

        bounds = 0.05 * margin, 0.6 * margin
        return math.exp(-optimize.minimize_scalar(minus_log_alpha, bounds=bounds).fun)


def best_index(g: float, x: np.ndarray) -> float:
    def energy(ell: float) -> float:
        return Plain(ell, THETA, g, x).solve(ALPHA).energy

    return optimize.minimize_scalar(energy, bounds=(0.01, 1.2), options={"xatol": 1e-7}).x


def glass_energy(x: np.ndarray) -> float:
    return Plain(1e-9, THETA, G, x).solve(ALPHA, (0, 1, 1)).energy


def field(activity: float, x: np.ndarray) -> float:
    def excess(g: float) -> float:
        return Plain(best_index(g, x), THETA, g, x).solve(ALPHA).activity - activity

    return optimize.brentq(excess, -0.24, -0.16, xtol=1e-7)


def threshold(ell: float, x: np.ndarray) -> float:
    def excess(theta: float) -> float:
        return math.log(Plain(ell, theta, G, x).capacity() / ALPHA)

    return optimize.brentq(excess, 0.5, 1.5, xtol=1e-7)


def distance(state: State, ell: float, delta: float, x: np.ndarray) -> float:
    """With independent crosstalk in the two states, which is enough at these parameters."""
    (common, shared), (own, law) = votes(ell - delta, x), votes(delta, x)
    on = np.array([(law * special.ndtr(state.inputs(w + own))).sum(axis=1) for w in common]).T
    return 2 * (shared * on * (1 - on)).sum() / len(x)


def ell_spread(ell: float, x: np.ndarray, n_visible: int, temperature: float) -> float:
    energies = [Plain(ell + step, THETA, G, x).solve(ALPHA).energy for step in (-1e-3, 0, 1e-3)]
    return math.sqrt(temperature * 1e-6 / (n_visible * np.diff(energies, 2)[0]))


def m_tilde_spread(state: State, ell: float, x: np.ndarray, n_visible: int) -> float:
    counts = np.arange(math.ceil(6 * math.sqrt(ell * x.max())) + 6)
    law = np.exp(special.xlogy(counts, ell * x / 2) - ell * x / 2 - special.gammaln(counts + 1))
    values = abs(counts[:, None] - counts) - state.m_tilde * (counts[:, None] + counts)
    mean, square = (((law @ values**power) * law).sum(axis=1) for power in (1, 2))
    return math.sqrt((square - mean**2).mean() / n_visible) / ell


def case(label: str, ours: Callable[[], Any], peer: Callable[[], Any]) -> Case:
    def afresh() -> Any:
        sites.tabulate.cache_clear()
        return ours()

    return Case(label, afresh, {"SciPy": peer}, agree=functools.partial(np.allclose, rtol=1e-3))


def _cases(values: np.ndarray, name: str) -> Iterator[Case]:
    x, p_tilde = values[:, None], values if len(values) > 1 else None
    raw = {"L": 5, "p": 0.1, "theta": 0.1, "g": -0.02, "p_tilde": p_tilde}
    rescaled = 0.5, 0.1 / math.sqrt(0.1), G, x, 0.1
    load = 0.9 * theory.critical_alpha(**raw)
    best = theory.phase(ALPHA, THETA, G, p_tilde).solution
    ell, plain = best.ell, Plain(best.ell, THETA, G, x).solve(ALPHA)
    ells = np.linspace(0.01, 1.2, 1000 if p_tilde is None else 10)
    jobs = {
        "`theory.solve` at 0.9 α_c": (
            lambda: theory.solve(alpha=load, **raw).m_tilde,
            lambda: Plain(*rescaled).solve(load).m_tilde,
        ),
        "`theory.critical_alpha`": (
            lambda: theory.critical_alpha(**raw),
            lambda: Plain(*rescaled).capacity(),
        ),
        "`theory.solve_sparse`": (
            lambda: theory.solve_sparse(0.4, ALPHA, THETA, G, p_tilde).energy,
            lambda: Plain(0.4, THETA, G, x).solve(ALPHA).energy,
        ),
        "`theory.critical_alpha_sparse`": (
            lambda: theory.critical_alpha_sparse(0.4, THETA, G, p_tilde),
            lambda: Plain(0.4, THETA, G, x).capacity(),
        ),
        "`theory.spin_glass`": (
            lambda: theory.spin_glass(ALPHA, THETA, G, p_tilde).energy,
            lambda: glass_energy(x),
        ),
        f"`theory.energy_curve`, {len(ells):,} points": (
            lambda: theory.energy_curve(ells, ALPHA, THETA, G, p_tilde),
            lambda: [Plain(each, THETA, G, x).solve(ALPHA).energy for each in ells],
        ),
        "`theory.phase`": (
            lambda: theory.phase(ALPHA, THETA, G, p_tilde).ell_star,
            lambda: (best_index(G, x), glass_energy(x))[0],
        ),
        "`theory.field_for_activity`": (
            lambda: theory.field_for_activity(0.132, ALPHA, THETA, p_tilde),
            lambda: field(0.132, x),
        ),
        "`theory.threshold_for_capacity`": (
            lambda: theory.threshold_for_capacity(ALPHA, 0.8, G, p_tilde),
            lambda: threshold(0.8, x),
        ),
        "`theory.distance`": (
            lambda: theory.distance(best, ell / 3),
            lambda: distance(plain, ell, ell / 3, x),
        ),
        "`theory.ell_spread`": (
            lambda: theory.ell_spread(best, 784, 0.1),
            lambda: ell_spread(ell, x, 784, 0.1),
        ),
        "`theory.m_tilde_spread`": (
            lambda: theory.m_tilde_spread(best, 784),
            lambda: m_tilde_spread(plain, ell, x, 784),
        ),
    }
    for label, (ours, peer) in jobs.items():
        yield case(f"{label}, {name}", ours, peer)


def cases() -> Iterator[Case]:
    yield from _cases(np.ones(1), "homogeneous")
    values = np.random.default_rng(0).gamma(3.0, size=10_000)
    yield from _cases(values / values.mean(), "10,000 values of p̃")
