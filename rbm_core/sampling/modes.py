"""The search for a machine's modes.

It is a heuristic. Annealing and jumps are exact for any mixture, but in a finite run they see only
the modes that it has found, or that annealing forms by itself.
"""

import numpy as np
from scipy.special import softmax

from .._util.arrays import Array, Bits
from .._util.seeds import as_seed
from ..backends import Backend
from ..model import RBM
from ..proxies import feature_strengths
from ..table import Data
from .base import Base
from .mixture import Mixture

_NOISE_STARTS, _DATA_STARTS, _FEATURES = 128, 256, 512
_RELAXATION, _NARROW, _CLUSTERS = 50, 32, 8
ROUNDS, _CHILDREN = 16, 512
# Three picks of four go to the heaviest mode that is not yet covered. The fourth goes to what the
# mixture explains worst, however light.
_NOVELTY = 0, np.inf, 0, 0
_REPEAT = 1e6  # taken off the log weight of a state whose mode is covered


def dispersed_starts(rbm: RBM, data: Data | None, random: np.random.Generator) -> Bits:
    """Return noise from all off to all on, each feature and its opposite, and states like data."""
    densities = np.linspace(-0.1, 1.1, _NOISE_STARTS)[:, None]
    features = rbm.dense_weights().T[np.argsort(feature_strengths(rbm.weights))[-_FEATURES:]]
    means: list[Array] = [densities.repeat(rbm.n_visible, axis=1), features > 0, features < 0]
    known = rbm.metadata
    if data is not None:
        means.append(random.choice(rbm.encoder.encode(data).values, _DATA_STARTS))
    for key, count in (("data_mean", _DATA_STARTS // 8), ("data_clusters", _DATA_STARTS)):
        if key in known:
            if np.shape(known[key])[-1:] != (rbm.n_visible,):
                raise ValueError(f"metadata[{key!r}] must have {rbm.n_visible} values, one a unit.")
            means.append(np.resize(known[key], (count, rbm.n_visible)))
    chances = rbm.visible_layer.soften(np.vstack(means, dtype=np.float32), 1e-9)
    return rbm.visible_layer.pick(chances, random.random(chances.shape, np.float32)).view(np.uint8)


def relax(backend: Backend, rbm: RBM, starts: Bits, held: Array, n_steps: int, seed: int) -> Bits:
    """Return states (laws, states, N) after Gibbs steps that leave the ``held`` units alone."""
    rows = starts.reshape(-1, rbm.n_visible)
    chains = Base.of(rbm).chains(backend, rbm, np.ones((1, 1)), rows, seed)
    chains.clamp(np.broadcast_to(held, starts.shape).reshape(rows.shape))
    backend.repeater(chains.step, chains.replay)(n_steps)
    return backend.to_host(chains.states.visible).reshape(starts.shape)


def _cover(rbm: RBM, pool: Bits, held: Array, count: int) -> tuple[Bits, Array, Array]:
    """Pick states from each pool, (laws, states, N). Return them, their laws and their log weights.

    With q_x the law around x, e^(−F(x)) / q_x(x) is a rough weight of the mode of x, and
    q_x(x) / q(x) says how new x is to the mixture q so far. Once the modes run out, picks repeat.
    """
    means, laws = np.where(held, pool, Mixture.around(rbm, pool).means), np.arange(len(pool))
    own = np.log(rbm.visible_layer.chance(means, pool)).sum(axis=2)
    weights = -rbm.free_energy(pool.reshape(-1, rbm.n_visible)).reshape(own.shape) - own
    values, picks = pool.astype(float), np.empty((len(pool), count), int)
    covered, found = np.full(own.shape, -np.inf), np.empty(picks.shape)
    for index in range(count):
        novelty = own - covered
        left = weights - _REPEAT * (novelty < 1)
        pick = (left + novelty.clip(max=_NOVELTY[index % len(_NOVELTY)])).argmax(axis=1)
        picks[:, index], found[:, index] = pick, left[laws, pick]
        latest = Mixture.even(means[laws, pick, None], rbm.visible_layer)
        covered = np.logaddexp(covered, latest.log_density(values))
    picked = laws[:, None], picks
    return pool[picked], means[picked], found


def best_modes(
    backend: Backend,
    rbm: RBM,
    pool: Bits,
    held: Array,
    count: int,
    n_rounds: int,
    random: np.random.Generator,
) -> tuple[Bits, Mixture]:
    """Return ``count`` states for each pool, (laws, states, N), and a mixture around them.

    With large weights every combination of features traps a Gibbs chain. So the best states so
    far have one hidden unit switched, for as long as that leads to heavier modes.
    """
    hidden = rbm.hidden_mean(pool.reshape(-1, rbm.n_visible))
    low, high, size = hidden.min(axis=0), hidden.max(axis=0), min(2 * pool.shape[1], _CHILDREN)
    laws, each = np.arange(len(pool))[:, None], np.arange(len(pool) * size)
    best = np.full(len(pool), -np.inf)
    for remaining in range(n_rounds, -1, -1):
        states, means, weights = _cover(rbm, pool, held, count)
        before, best = best, np.sort(weights, axis=1)[:, count // 2 :].mean(axis=1)
        if not remaining or (best < before + 0.1).all():
            break
        parents = states[laws, np.arange(size) % count]
        hidden = rbm.hidden_mean(parents.reshape(-1, rbm.n_visible))
        unit = random.integers(rbm.n_hidden, size=len(each))
        is_high = 2 * hidden[each, unit] > (low + high)[unit]
        hidden[each, unit] = np.where(is_high, low[unit], high[unit])
        children = rbm.sample_visible(hidden, as_seed(random)).reshape(parents.shape)
        children = relax(backend, rbm, np.where(held, parents, children), held, 2, as_seed(random))
        pool = np.hstack([states, children])
    distinct = weights > weights[:, :1] - _REPEAT / 2
    even = distinct / distinct.sum(axis=1, keepdims=True)
    return states, Mixture(means, 0.75 * softmax(weights, axis=1) + 0.25 * even, rbm.visible_layer)


def find_modes(
    backend: Backend, rbm: RBM, data: Data | None, random: np.random.Generator
) -> Mixture:
    """Return a mixture of narrow laws around modes, wider ones over clusters, and the `Base`."""
    starts, held = dispersed_starts(rbm, data, random)[None], np.array(False)
    pool = relax(backend, rbm, starts, held, _RELAXATION, as_seed(random))
    best = best_modes(backend, rbm, pool, held, _NARROW, ROUNDS, random)[1]
    narrow = best.means[best.shares > 0]
    base = Base.of(rbm).visible
    wide = Mixture.fit(pool[0], _CLUSTERS, random, base).means
    count = len(narrow) + len(wide)
    # The base keeps a large share: it alone does well where the modes are too many to list.
    shares = np.append(np.full(count, 0.75 / count), 0.25)
    return Mixture(np.vstack([narrow, wide, base.mean(base.bias.astype(float))]), shares, base)
