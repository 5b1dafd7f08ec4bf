"""Metropolis-Hastings births and deaths of singleton parents: the moves that resize layers."""

from collections.abc import Callable

import numpy as np

from .._util.arrays import Array
from ._kernels import bayes_factor, weight_conditional
from .buffet import singleton_rate
from .network import Network
from .units import squash

BirthRatio = Callable[[float, int], float]


def birth_ratio(rate: float, n_singletons: int) -> float:
    """Return λ/(s+1): the prior's share of the acceptance ratio for a unit's (s+1)th singleton.

    The newborn's parameters, activations and ancestors are drawn from the prior given the rest of
    the network, so their probability cancels against that of proposing them.

    Parameters
    ----------
    rate
        λ, the prior's mean number of singletons: parents that have this unit as their only child.
    n_singletons
        s, how many the unit has before the birth.
    """
    return rate / (n_singletons + 1)


def published_birth_ratio(rate: float, n_singletons: int) -> float:
    """Return 1/(λ(s+1)²), as Adams, Wallach & Ghahramani (2010) print it. It is wrong.

    ``rate`` and ``n_singletons`` are as for :func:`birth_ratio`.
    """
    return 1 / (rate * (n_singletons + 1) ** 2)


def update_singletons(
    network: Network,
    m: int,
    powers: Array,
    outputs: Array,
    counts: Array,
    ratio: BirthRatio,
    rng: np.random.Generator,
) -> None:
    """Offer each unit of layer ``m`` the birth or the death of a parent that has no other child.

    ``powers`` weighs the cases. ``outputs`` and ``counts`` are the parents' outputs and numbers of
    children. Births are proposed with odds λ, so a layer tries about αβ however wide it is.
    """
    layer = network.layers[m]
    prior = layer.weight_prior
    rate = singleton_rate(layer.width, layer.alpha, layer.beta)
    births = rng.random(layer.width) < rate / (1 + rate)
    lonely = np.flatnonzero(counts == 1)
    owned = layer.weights[:, lonely] != 0
    # A move on one row changes no other row, so the large matrix is rebuilt only at the end.
    alive = list(range(len(counts)))
    born = []
    for k in rng.permutation(np.flatnonzero(births | owned.any(axis=1))):
        singletons, precision = lonely[owned[k]], layer.precisions[k]
        residual = powers * (layer.activations[k] - layer.biases[k] - layer.weights[k] @ outputs)
        if births[k]:
            lineage = network.draw_units(m + 1, 1, rng)
            u = squash(lineage[0].activations[0])
            mean, total = weight_conditional(u @ residual, powers @ u**2, precision, prior)
            evidence = bayes_factor(mean, total, prior)
            if rng.random() < evidence * ratio(rate, len(singletons)) / rate:
                network.add_units(m + 1, lineage)
                born.append((k, rng.normal(mean, total**-0.5)))
        else:
            j = singletons[rng.integers(len(singletons))]
            u, norm = outputs[j], powers @ outputs[j] ** 2
            overlap = u @ residual + layer.weights[k, j] * norm
            evidence = bayes_factor(*weight_conditional(overlap, norm, precision, prior), prior)
            if rng.random() * evidence * ratio(rate, len(singletons) - 1) / rate < 1:
                network.keep_units(m + 1, np.arange(len(alive) + len(born)) != alive.index(j))
                alive.remove(j)
    if born or len(alive) < len(counts):
        new_columns = np.zeros((layer.width, len(born)))
        for j, (k, weight) in enumerate(born):
            new_columns[k, j] = weight
        layer.weights = np.concatenate([layer.weights.take(alive, axis=1), new_columns], axis=1)
