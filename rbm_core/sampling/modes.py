"""The search for a machine's modes.

It is a heuristic. Annealing and jumps are exact for any mixture, but in a finite run they see only
the modes that it has found, or that annealing forms by itself.
"""

import numpy as np
from scipy.special import softmax

from .._util.arrays import Array, Bits
from ..backends import Backend
from ..model import RBM
from ..proxies import feature_strengths
from ..table import Data
from .base import Base
from .mixture import Mixture

_NOISE_STARTS, _DATA_STARTS, _FEATURES = 128, 256, 512
_RELAXATION, _NARROW, _CLUSTERS = 50, 32, 8
# A state counts as new by at most this many nats. Three picks of four thus go to heavy modes that
# are not yet covered, and the fourth to what is furthest from all that is.
_NOVELTY = 5, np.inf, 5, 5


def new_seed(random: np.random.Generator) -> int:
    """Return a seed for a back end."""
    return int(random.integers(1 << 63))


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
    states = [random.random(each.shape, np.float32) < each for each in means]
    return np.vstack(states).view(np.uint8)


def relax(
    backend: Backend, rbm: RBM, starts: Bits, n_steps: int, seed: int, held: Array | None = None
) -> Bits:
    """Return states (rows, N) after some Gibbs steps, which leave the ``held`` units alone."""
    chains = Base.of(rbm).chains(backend, rbm, np.ones((1, 1)), starts, seed)
    if held is not None:
        chains.clamp(held)
    backend.repeater(chains.step, chains.replay)(n_steps)
    return backend.to_host(chains.states.visible)[0]


def cover(rbm: RBM, pool: Bits, held: Array | bool, count: int) -> tuple[Bits, Mixture]:
    """Pick states from each pool, (laws, states, N). Return them, and a mixture around them.

    With q_x the law around x, e^(−F(x)) / q_x(x) is a rough weight of the mode of x, and
    q_x(x) / q(x) says how new x is to the mixture q so far. Each pick has the best product.
    """
    means, laws = np.where(held, pool, Mixture.around(rbm, pool).means), np.arange(len(pool))
    own = np.log(np.where(pool, means, 1 - means)).sum(axis=2)
    weights = -rbm.free_energy(pool.reshape(-1, rbm.n_visible)).reshape(own.shape) - own
    values, picks = pool.astype(float), np.empty((len(pool), count), int)
    covered = np.full(own.shape, -np.inf)
    for index in range(count):
        novelty = np.minimum(own - covered, _NOVELTY[index % len(_NOVELTY)])
        picks[:, index] = (weights + novelty).argmax(axis=1)
        latest = Mixture.even(means[laws, picks[:, index], None])
        covered = np.logaddexp(covered, latest.log_density(values))
    picked = laws[:, None], picks
    return pool[picked], Mixture(means[picked], 0.75 * softmax(weights[picked], 1) + 0.25 / count)


def find_modes(
    backend: Backend, rbm: RBM, data: Data | None, random: np.random.Generator
) -> Mixture:
    """Return a mixture of narrow laws around modes, wider ones over clusters, and the `Base`."""
    pool = relax(backend, rbm, dispersed_starts(rbm, data, random), _RELAXATION, new_seed(random))
    narrow = cover(rbm, pool[None], False, _NARROW)[1].means[0]
    wide, base = Mixture.fit(pool, _CLUSTERS, random).means, Base.of(rbm).visible
    count = len(narrow) + len(wide)
    # The base keeps a large share: it alone does well where the modes are too many to list.
    shares = np.append(np.full(count, 0.75 / count), 0.25)
    return Mixture(np.vstack([narrow, wide, base.mean(base.bias.astype(float))]), shares)
