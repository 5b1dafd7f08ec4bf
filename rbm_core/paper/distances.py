"""Fig. 4d: how far apart two states are, against the share of strong hidden units that differ.

Published values were read off the figure by a model.
"""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import theory
from .._util.arrays import Array, Bits
from .._util.estimate import Estimate
from ..ensemble import feature_states, random_rbm
from ..landscape import ground_states, local_maxima
from ..model import RBM
from . import mnist, replica, sparsity
from .estimate import jackknife
from .lab import Lab
from .random_machines import choose_features
from .sweep import strong_units

PUBLISHED = {0.05: 0.035, 0.5: 0.10, 1.0: 0.184}  # d on MNIST, by δℓ/ℓ
_STEPS, _GROUPS = 20, 10
_FEWEST_PAIRS, _RANDOM_PAIRS = 10, 12
RANDOM_P = 0.02


@dataclass(frozen=True)
class Distances:
    """At each of ``shares`` δℓ/ℓ: the mean of d, its standard error, its spread, and the pairs."""

    shares: Array
    mean: Array
    error: Array
    spread: Array
    pairs: NDArray[np.int64]


def _differences(first: NDArray[np.float32], second: NDArray[np.float32]) -> tuple[Array, Array]:
    """For each pair of 0/1 rows, count the places where they differ, and the ones in both."""
    ones = first.sum(axis=1)[:, None] + second.sum(axis=1)
    return ones - 2 * (first @ second.T), ones


def pair_distances(rbm: RBM, states: Bits) -> Distances:
    """Bin all pairs of states by δℓ/ℓ, to the nearest 0.05, and average their distance d.

    δℓ/ℓ is the number of units strong in only one state, over L̂₁ + L̂₂. Pairs share their states,
    so the error comes from leaving out each tenth of the states. Bins of few pairs are dropped.
    """
    visible, strong = states.astype(np.float32), strong_units(rbm, states).astype(np.float32)
    sums = np.zeros((_GROUPS, _GROUPS, 3, _STEPS + 1))
    for a, b in itertools.combinations_with_replacement(range(_GROUPS), 2):
        d = _differences(visible[a::_GROUPS], visible[b::_GROUPS])[0] / rbm.n_visible
        changed, both = _differences(strong[a::_GROUPS], strong[b::_GROUPS])
        once = np.triu_indices(len(d), 1) if a == b else slice(None)
        bins, d = np.rint(_STEPS * changed / both).astype(np.intp)[once].ravel(), d[once].ravel()
        sums[a, b] = [np.bincount(bins, weights, _STEPS + 1) for weights in (None, d, d * d)]
    pairs, _, squares = sums.sum(axis=(0, 1))

    def mean_over(groups: NDArray[np.bool_]) -> Array:
        count, total, _ = sums[groups][:, groups].sum(axis=(0, 1))
        return np.asarray(total / np.maximum(count, 1))

    mean, error = jackknife(mean_over, _GROUPS)
    spread = np.sqrt(np.maximum(squares / np.maximum(pairs, 1) - mean**2, 0))
    columns = np.arange(_STEPS + 1) / _STEPS, mean, error, spread, pairs.astype(np.int64)
    return Distances(*(column[pairs >= _FEWEST_PAIRS] for column in columns))


@functools.cache
def peaks(lab: Lab) -> Bits:
    """Return the local maximum that each test digit climbs to, in the machine of Fig. 2."""
    return local_maxima(mnist.training(lab).model, mnist.digits(lab)[1], progress=False).visible


@functools.cache
def on_mnist(lab: Lab) -> Distances:
    """Return the MNIST points of Fig. 4d, from all pairs of test digits."""
    return pair_distances(mnist.training(lab).model, peaks(lab))


def mnist_distance(lab: Lab, share: float) -> Estimate:
    """Return d on MNIST at δℓ/ℓ = ``share``, a multiple of 0.05; NaN if too few pairs are there."""
    found = on_mnist(lab)
    for index in np.flatnonzero(np.isclose(found.shares, share)):
        return Estimate(float(found.mean[index]), float(found.error[index]))
    return Estimate(math.nan, math.nan)


def far_end(lab: Lab, law: str) -> tuple[float, float, float]:
    """Return the theory's d at δℓ = ℓ, the paper's 2q(1 − q), and that with a in place of q."""
    best = sparsity.theories(lab)[law].best
    weighted, plain = (2 * share * (1 - share) for share in (best.q, best.activity))
    return theory.distance(best, best.ell), weighted, plain


def pixels_moved(lab: Lab) -> dict[str, float]:
    """Return how far test digits move, on average, under each zero-temperature dynamics."""
    model, digits = mnist.training(lab).model, mnist.digits(lab)[1][::10]
    return {
        descend.__name__: float(
            (descend(model, digits, progress=False).visible != digits).sum(axis=1).mean()
        )
        for descend in (local_maxima, ground_states)
    }


def in_random_machine(
    L: int,
    theta_tilde: float,
    g_tilde: float,
    p_tilde: ArrayLike | None = None,
    n_visible: int = 20_000,
    seed: int = 0,
) -> Distances:
    """Descend from pairs of states on L features each, of which 0, 2, 4, ... L differ.

    The machine has p = 0.02 and α = 0.5.
    """
    p, n_pairs, changes = RANDOM_P, _RANDOM_PAIRS, np.unique(np.r_[0 : L + 1 : 2, L])
    raw = g_tilde * p, theta_tilde * math.sqrt(p)
    rbm = random_rbm(n_visible, replica.ALPHA, p, *raw, seed, p_tilde=p_tilde)
    features = choose_features(rbm, 2 * L, n_pairs, np.random.default_rng(seed))
    starts = np.vstack([feature_states(rbm, features[:, k : k + L]) for k in changes])
    ends = ground_states(rbm, starts, progress=False).visible.reshape(len(changes), n_pairs, -1)
    d = (ends != ends[0]).mean(axis=2)
    spread, pairs = d.std(axis=1, ddof=1), np.full(len(changes), n_pairs)
    return Distances(changes / L, d.mean(axis=1), spread / math.sqrt(n_pairs), spread, pairs)


def random_size(lab: Lab) -> int:
    """Return N for the random machines."""
    return lab.size(20_000, 10_000)


@functools.cache
def on_random_machines(lab: Lab) -> dict[str, Distances]:
    """Return `in_random_machine` at L = ℓ*/p for each of `sparsity.theories`."""
    return {
        name: in_random_machine(
            max(1, round(case.best.ell / RANDOM_P)),
            case.theta_tilde,
            case.g_tilde,
            case.p_tilde,
            random_size(lab),
        )
        for name, case in sparsity.theories(lab).items()
    }
