"""Measure how often a trained machine visits the data's clusters, and put that right.

Persistent chains prove nothing here: the gradient makes them match the data. These functions draw
fresh states from the machine at rest. They are heuristics, as good as that sample.
"""

import numpy as np
from scipy.special import softmax

from .._util.arrays import Array, Bits
from ..backends import Backend
from ..model import RBM
from ..sampling.base import Base
from ..sampling.jumps import Jump
from ..sampling.mixing import effective_size
from ..sampling.mixture import Mixture
from ..sampling.modes import new_seed
from ..sampling.particles import anneal
from .natural import Principal

GUIDES = 128  # rows around which jumps are proposed
N_STATES, _LOOKS = 512, 10
_HALF_TRUSTED = 30  # effective annealing runs
_RIDGE, _NEWTON_STEPS = 0.05, 20
_OFF_BY = 0.1  # the share of states in the wrong cluster that earns a warning
_CONSTANT = 0.01  # a hidden unit whose mean varies less over the data is dead


def pick(rows: Bits, count: int, random: np.random.Generator) -> Bits:
    """Return random rows."""
    return rows[random.integers(len(rows), size=count)]


def fresh_states(
    backend: Backend, rbm: RBM, rows: Bits, n_steps: int, random: np.random.Generator
) -> Bits:
    """Return states of chains that start from annealed ones, and run for ``n_steps``.

    The fewer annealing runs count, the more chains start from the data instead. Those stay as they
    are if the frequencies are right, so a poor sample understates an error and does not invent one.
    """
    runs = anneal(backend, rbm, max(n_steps // 2, 50), N_STATES // 2, random, rows)
    effective = effective_size(runs.log_weights)
    count = round(N_STATES * min(2 * effective / (effective + 2 * _HALF_TRUSTED), 1))
    start = np.vstack([runs.resample(count, random), pick(rows, N_STATES - count, random)])
    chains = Base.of(rbm).chains(backend, rbm, np.ones((1, 1)), start, new_seed(random))
    run = backend.repeater(chains.step, chains.replay)
    jump = Jump(chains, Mixture.around(rbm, pick(rows, GUIDES, random)), random)
    chains.moves, looks = (), []
    for _ in range(2 * _LOOKS):
        jump.offer(chains)
        run(max(n_steps // (2 * _LOOKS), 1))
        looks.append(backend.to_host(chains.states.visible)[0])
    return np.vstack(looks[_LOOKS:])


def tilt(states: Bits, means: Array, principal: Principal) -> Array:
    """Return the change in the fields that takes a machine with these states to the data's means.

    Along the principal directions, it maximises the gain in log-likelihood t·means − log⟨e^(t·v)⟩,
    less a ridge. So small a change reweights clusters, and leaves their insides alone.
    """
    axes = principal.directions / np.sqrt(principal.variances)
    z, t = states @ axes - means @ axes, np.zeros(axes.shape[1])
    for _ in range(_NEWTON_STEPS):
        centre = (weights := softmax(z @ t)) @ z
        curvature = (weights * z.T) @ z - np.outer(centre, centre) + _RIDGE * np.eye(len(t))
        step = np.linalg.solve(curvature, centre + _RIDGE * t)
        t -= step / max(np.linalg.norm(step), 1)
    # Beyond one standard deviation, the states say little about the tilted machine.
    return axes @ t / max(np.linalg.norm(t), 1)


def faults(rbm: RBM, states: Bits, rows: Bits, clusters: Mixture) -> list[str]:
    """Say what is wrong with a machine that gave these states and should have given these rows."""
    found, count = [], len(clusters.shares)
    ours, theirs = (
        np.bincount(clusters.log_joint(each).argmax(axis=1), minlength=count) / len(each)
        for each in (states, rows)
    )
    if (off := np.abs(ours - theirs).sum() / 2) > _OFF_BY:
        k = np.abs(ours - theirs).argmax()
        found.append(
            f"The machine's frequencies are off by about {off:.2f}: one cluster has "
            f"{theirs[k]:.0%} of the data and {ours[k]:.0%} of its samples. More epochs, "
            "gibbs_steps or n_chains may help."
        )
    if 2 * (dead := (rbm.hidden_mean(rows).std(axis=0) < _CONSTANT).sum()) > rbm.n_hidden:
        found.append(
            f"{dead} of the {rbm.n_hidden} hidden units are dead: they answer every row alike. "
            "Try a lower penalty, or fewer units."
        )
    return found
