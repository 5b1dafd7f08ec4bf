"""Simulations of random RBMs: Figs. 1c and 3b, and tests of the replica theory.

Published values were read off Fig. 3b by a model.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .. import proxies, theory
from .._util.arrays import Array
from .._util.checks import check_counts
from .._util.estimate import Estimate
from .._util.progress import progress_bar
from ..ensemble import feature_states, random_rbm
from ..landscape import Descent, ground_states
from ..model import RBM
from ..sampling import sample
from ..theory.sites import vote_law
from ..theory.solutions import Echo
from .estimate import mean_of

__all__ = [
    "Melting",
    "Retrieval",
    "capacity_scan",
    "half_way",
    "melting",
    "most_features",
    "regimes",
    "retrieve",
    "survival",
]

FIG_3B: dict[str, Any] = {"alpha": 0.6, "p": 0.1, "g": -0.02, "theta": 0.3}
PUBLISHED_M_TILDE = (  # the theory's crosses, for L = 1 to 13
    0.995, 0.944, 0.898, 0.853, 0.817, 0.778, 0.746, 0.719, 0.690, 0.666, 0.646, 0.628, 0.615,
)  # fmt: skip
PUBLISHED_SURVIVAL = {10: 1.0, 12: 0.4, 13: 0.0}  # from a colour scale, so only roughly

REGIMES: dict[str, tuple[int, dict[str, Any]]] = {  # the starting L, and the machine
    "ferromagnetic": (2, {"alpha": 0.01, "p": 1.0, "g": 0.0, "theta": 0.0}),
    "spin glass": (6, FIG_3B | {"theta": 0.0}),
    "compositional": (6, FIG_3B),
}
CROSSTALK: dict[str, Any] = {"p": 0.1, "g": -0.02, "theta": 0.1}  # a low threshold


@dataclass(frozen=True, repr=False)
class Retrieval:
    """Descents that started on L random features, with one value a descent.

    Attributes:
        survived: The same L units, and no others, are magnetised at the end. A unit counts as
            magnetised if h exceeds half of m√N, with m the theory's value at α = 0.
        m_tilde: Mean overlap of the state with the L features (supplement III.C).
        activity: Mean of v.
        recruited: That mean, less its value at the start.
        r: Mean square of the other hidden units.
        energy: Energy per visible unit.
    """

    survived: NDArray[np.bool_]
    m_tilde: Array
    activity: Array
    recruited: Array
    r: Array
    energy: Array

    def __repr__(self) -> str:
        return f"Retrieval({self.survived.sum()} of {len(self.survived)} survived)"


def choose_features(rbm: RBM, L: int, n_runs: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Return L distinct hidden units for each run, (n_runs, L)."""
    return np.array([rng.choice(rbm.n_hidden, L, replace=False) for _ in range(n_runs)])


def _chosen_overlap(rbm: RBM, features: NDArray[np.int64], states: Array) -> Array:
    """Return the mean m̃ of each state with its own features."""
    # Not by `proxies.magnetizations`, whose checks would take half as long as each descent.
    pairs = zip(features, states, strict=True)
    agreements = np.array([(2.0 * v - 1) @ rbm.weights[:, own] for own, v in pairs])
    sizes = abs(rbm.weights.astype(np.float64)).sum(axis=0)[features]
    return np.mean(agreements / np.where(sizes, sizes, 1), axis=1)


def retrieve(
    rbm: RBM, L: int, n_runs: int, dynamics: str = "alternating", seed: int = 0
) -> Retrieval:
    """Start a machine from `random_rbm` on L random features, descend, and measure the states.

    Each of the ``n_runs`` descents has its own ``L`` features. ``dynamics`` is as for
    `rbm_core.ground_states`.
    """
    if "ensemble" not in rbm.metadata:
        raise ValueError("retrieve needs a machine from random_rbm. For others, use ground_states.")
    check_counts(L=L, n_runs=n_runs)
    if rbm.n_hidden < L:
        raise ValueError(f"L must be at most the number of hidden units, {rbm.n_hidden}, not {L}.")
    features = choose_features(rbm, L, n_runs, np.random.default_rng([seed, L]))
    starts = feature_states(rbm, features)
    end = ground_states(rbm, starts, dynamics=dynamics, progress=False)
    p, temperature = (rbm.metadata["ensemble"][name] for name in ("p", "temperature"))
    w, law = vote_law(L, p)
    strong = law @ np.maximum(w, 0) / L * math.sqrt(rbm.n_visible / temperature)
    chosen = np.take_along_axis(end.hidden, features, axis=1).astype(np.float64)
    survived = (chosen > strong / 2).all(axis=1) & ((end.hidden > strong / 2).sum(axis=1) == L)
    squares = np.einsum("rm,rm->r", end.hidden, end.hidden, dtype=np.float64)
    activity = end.visible.mean(axis=1)
    return Retrieval(
        survived,
        _chosen_overlap(rbm, features, end.visible),
        activity,
        activity - starts.mean(axis=1),
        (squares - (chosen**2).sum(axis=1)) / max(rbm.n_hidden - L, 1),
        -rbm.fields[0] * activity - squares / (2 * rbm.n_visible),
    )


def survival(
    n_visible: int = 10_000,
    counts: Iterable[int] = range(1, 14),
    n_runs: int = 577,
    seed: int = 0,
    progress: bool = True,
) -> dict[int, Retrieval]:
    """Run Fig. 3b: ``n_runs`` alternating descents in one machine for each L in ``counts``.

    The machine has ``n_visible`` visible units. The defaults share the paper's 7,500 descents among
    its 13 values of L.
    """
    rbm, counts = random_rbm(n_visible, **FIG_3B, seed=seed), list(counts)
    bar = progress_bar(progress, len(counts), "Descending", iterable=counts, unit=" values of L")
    return {L: retrieve(rbm, L, n_runs, seed=seed) for L in bar}


def over_theory(run: Retrieval, L: int) -> Estimate:
    """Return the m̃ of the survivors of a `survival` run, over the theory's."""
    return mean_of(run.m_tilde[run.survived] / predicted_m_tilde(L))


def predicted_m_tilde(L: int) -> float:
    """Return the theory's m̃ at the parameters of Fig. 3b; NaN if it has no state."""
    state = theory.solve(L, **FIG_3B)
    return state.m_tilde if state else math.nan


def most_features(n_visible: int | None = None, echo: Echo = 0.5) -> int:
    """Return the largest L for which the theory has a state at the parameters of Fig. 3b.

    ``n_visible`` and ``echo`` are as for `rbm_core.theory.solve`.
    """
    L = 0
    while theory.solve(L + 1, **FIG_3B, n_visible=n_visible, echo=echo):
        L += 1
    return L


def regimes(n_visible: int = 5000, seed: int = 0) -> dict[str, Descent]:
    """Start a machine of each regime of Fig. 1c on its first few features, and descend.

    Each machine has ``n_visible`` visible units.
    """
    ends = {}
    for name, (L, model) in REGIMES.items():
        rbm = random_rbm(n_visible, **model, seed=seed)
        ends[name] = ground_states(rbm, feature_states(rbm, np.arange(L)), progress=False)
    return ends


def strong_counts(ends: Mapping[str, Descent]) -> dict[str, float]:
    """Return L̂ at the end of each of the `regimes`."""
    return {name: float(proxies.active_units(end.hidden)) for name, end in ends.items()}


def capacity_scan(
    alphas: Iterable[float],
    L: int = 5,
    n_visible: int = 10_000,
    n_runs: int = 16,
    seed: int = 0,
    progress: bool = True,
) -> dict[str, dict[float, Retrieval]]:
    """Retrieve L features by both dynamics, in one new CROSSTALK machine for each α.

    Each of ``alphas`` gets ``n_visible`` units, and ``n_runs`` descents from ``L`` features.
    """
    results: dict[str, dict[float, Retrieval]] = {"single-flip": {}, "alternating": {}}
    alphas = list(alphas)
    bar = progress_bar(progress, len(alphas), "Descending", iterable=alphas, unit=" loads")
    for index, alpha in enumerate(bar):
        rbm = random_rbm(n_visible, alpha, **CROSSTALK, seed=seed + index)
        for dynamics, by_alpha in results.items():
            by_alpha[alpha] = retrieve(rbm, L, n_runs, dynamics, seed)
    return results


def _first_fall(x: Sequence[float] | Array, y: Sequence[float] | Array, level: float) -> float:
    for index in range(1, len(x)):
        if y[index] < level <= y[index - 1]:
            pair = [index, index - 1]
            return float(np.interp(level, np.take(y, pair), np.take(x, pair)))
    return math.nan


def half_way(results: Mapping[int, Retrieval] | Mapping[float, Retrieval]) -> float:
    """Return the key (L or α) at which survival first falls through one half; NaN if never.

    ``results`` is what `survival` returns, or one of the dynamics of `capacity_scan`.
    """
    return _first_fall(list(results), [run.survived.mean() for run in results.values()], 0.5)


@dataclass(frozen=True)
class Melting:
    """The mean and standard error of m̃ at each T/p, and the mean-field prediction.

    They are ``m_tilde``, ``stderr`` and ``predicted``, with one entry for each of ``temperatures``.
    """

    temperatures: Array
    m_tilde: Array
    stderr: Array
    predicted: Array

    def half_way(self) -> float:
        """Return the T/p at which m̃ first falls to half of its coldest value; NaN if never."""
        return _first_fall(self.temperatures, self.m_tilde, self.m_tilde[0] / 2)


def melting(
    p: float,
    temperatures: Iterable[float],
    feature_size: int = 2000,
    n_chains: int = 8,
    n_steps: int = 60,
    seed: int = 0,
    progress: bool = True,
) -> Melting:
    """Start Gibbs chains on L = 0.4/p features at each T/p, and measure their last overlap.

    The machine has θ̃ = 1.5, g̃ = -0.21, N = ``feature_size``/p and M = 100. The prediction iterates
    m̃ = (2/ℓ)<W sigmoid(u p/T)> as many times as the chains step, and leaves out the weak units.

    Parameters
    ----------
    p
        The fraction of weights that are not zero.
    temperatures
        The values of T/p.
    n_chains, n_steps
        The chains at each temperature, and the Gibbs steps of each.
    """
    L, n_visible, scaled = round(0.4 / p), round(feature_size / p), np.array(list(temperatures))
    model = n_visible, 100 / n_visible, p, -0.21 * p, 1.5 * math.sqrt(p)
    measured = []
    bar = progress_bar(progress, len(scaled), "Sampling", iterable=scaled, unit=" temperatures")
    for index, temperature in enumerate(bar):
        rbm = random_rbm(*model, seed=seed + index, temperature=temperature * p)
        features = choose_features(rbm, L, n_chains, np.random.default_rng([seed, index]))
        starts = feature_states(rbm, features)
        chains = sample(rbm, n_chains, n_steps, seed=seed, start=starts, warn=False, progress=False)
        measured.append(_chosen_overlap(rbm, features, chains.visible))
    w, law = vote_law(L, p)
    predicted = np.ones(len(scaled))
    for _ in range(n_steps):
        gain = np.maximum(predicted - 2 * 1.5 / math.sqrt(feature_size), 0)[:, None]
        predicted = 2 * expit((gain * w / 2 - 0.21) / scaled[:, None]) @ (law * w) / (L * p)
    stderr = np.std(measured, axis=1, ddof=1) / math.sqrt(n_chains)
    return Melting(scaled, np.mean(measured, axis=1), stderr, predicted)
