"""Measure how often a trained machine visits the data's clusters, and put that right.

Persistent chains prove nothing here: the gradient makes them match the data. These functions draw
fresh states from the machine at rest. They are heuristics, as good as that sample.
"""

from typing import Any

import numpy as np
from scipy.special import softmax

from .._util.arrays import Array, Bits
from .._util.seeds import as_seed
from ..backends import Backend
from ..layers import VISIBLE
from ..model import RBM
from ..sampling.base import Base
from ..sampling.jumps import Jump
from ..sampling.mixing import effective_size
from ..sampling.mixture import Mixture
from ..sampling.particles import anneal
from .natural import Principal

GUIDES = 128  # rows around which to propose jumps, or to look for modes
_STATES = 512
_LOOK_EVERY = 10  # steps between looks at the chains, as far as these two limits allow
_LEAST_LOOKS, _MOST_VALUES = 10, 1 << 23
_TRUSTED = 64  # effective annealing runs, from which on no chain starts from the data
_CLUSTERS, _CLUSTERED_ROWS = 8, 2000
_RARE = 0.01  # a share; the errors of smaller clusters count no more than its own
_MEANS_WEIGHT = 0.25  # against the shares, since a small machine cannot match both
_RIDGE, _NEWTON_STEPS = 0.02, 20
_OFF_BY = 0.1  # the share of states in the wrong cluster that earns a warning, given many rows
_CONSTANT = 0.01  # a hidden unit whose mean varies less over the data is dead


def pick(rows: Bits, count: int, random: np.random.Generator) -> Bits:
    """Return random rows."""
    return rows[random.integers(len(rows), size=count)]


def fresh_states(
    backend: Backend, rbm: RBM, rows: Bits, effort: float, random: np.random.Generator
) -> Bits:
    """Return states of chains that start from annealed ones, and take ``effort`` steps in all.

    The fewer annealing runs count, the more chains start from the data instead. Those stay as they
    are if the frequencies are right, so a poor sample understates an error and does not invent one.
    """
    n_steps = int(effort / _STATES)
    guides = pick(rows, GUIDES, random)
    runs = anneal(backend, rbm, max(n_steps // 2, 50), _STATES // 2, random, guides)
    effective = effective_size(runs.log_weights)
    count = round(_STATES * min(effective / _TRUSTED, 1))
    start = np.vstack([runs.resample(count, random), pick(rows, _STATES - count, random)])
    chains = Base.of(rbm).chains(backend, rbm, np.ones((1, 1)), start, as_seed(random))
    run = backend.repeater(chains.step, chains.replay)
    jump = Jump(chains, Mixture.around(rbm, pick(rows, GUIDES, random)), random)
    chains.moves, looks = (), []
    n_looks = max(min(n_steps // (2 * _LOOK_EVERY), _MOST_VALUES // start.size), _LEAST_LOOKS)
    for _ in range(2 * n_looks):
        jump.offer(chains)
        run(max(n_steps // (2 * n_looks), 1))
        looks.append(backend.to_host(chains.states.visible)[0])
    return np.vstack(looks[n_looks:])  # the first half was to relax


class Target:
    """What a machine's states should share with these rows: their clusters' shares, and means."""

    def __init__(
        self, rows: Bits, means: Array, principal: Principal, units: Any = VISIBLE
    ) -> None:
        self._rows, self._means = rows, means
        self._axes = principal.directions / np.sqrt(principal.variances)
        self.clusters = Mixture.fit(
            rows[:_CLUSTERED_ROWS], _CLUSTERS, np.random.default_rng(0), units
        )
        self._shares = self._members(rows).mean(axis=0)
        self._noise = len(self._shares) / len(rows)  # the χ² that chance gives the shares

    def _members(self, states: Bits) -> Array:
        return np.eye(len(self.clusters.shares))[self.clusters.log_joint(states).argmax(axis=1)]

    def tilt(self, rbm: RBM, states: Bits) -> Array:
        """Return the change t in the fields that puts the machine of these states on target.

        It reweights each state by e^(t·v), so the best t along the principal directions follows
        by least squares. So small a change moves weight between clusters, and little within them.
        """
        z, t = states @ self._axes - self._means @ self._axes, np.zeros(self._axes.shape[1])
        # Aim at the rows as the machine redraws them: no tilt mends a detail that it cannot hold.
        shares = self._members(rbm.sample_visible(rbm.sample_hidden(self._rows))).mean(axis=0)
        excess = (self._members(states) - shares) / np.sqrt(shares + _RARE)
        # Errors of the size of the rows' own sampling error are not worth a tilt.
        significance = 1 - 2 * self._noise / max((excess.mean(axis=0) ** 2).sum(), 2 * self._noise)
        errors = np.hstack([significance * excess, _MEANS_WEIGHT * z])
        for _ in range(_NEWTON_STEPS):
            error = (weights := softmax(z @ t)) @ errors
            slope = (weights * (errors - error).T) @ z
            curvature = slope.T @ slope + _RIDGE * np.eye(len(t))
            step = np.linalg.solve(curvature, slope.T @ error + _RIDGE * t)
            t -= step / (2 * np.linalg.norm(step)).clip(min=1)
        # Beyond one standard deviation, the states say little about the tilted machine.
        return self._axes @ t / np.linalg.norm(t).clip(min=1)

    def faults(self, rbm: RBM, states: Bits) -> list[str]:
        """Say what is wrong with a machine that gave these states."""
        found, ours, theirs = [], self._members(states).mean(axis=0), self._shares
        if (off := np.abs(ours - theirs).sum() / 2) > max(_OFF_BY, 0.8 * self._noise**0.5):
            k = np.abs(ours - theirs).argmax()
            found.append(
                f"The machine's frequencies are off by about {off:.2f}: one cluster has "
                f"{theirs[k]:.0%} of the data and {ours[k]:.0%} of its samples. More epochs, "
                "hidden units or chains may help."
            )
        dead = (rbm.hidden_mean(self._rows).std(axis=0) < _CONSTANT).sum()
        if 2 * dead > rbm.n_hidden:
            found.append(
                f"The machine has {dead} dead hidden units of {rbm.n_hidden}, which answer every "
                "row alike. Fewer units may do, or else a lower penalty."
            )
        return found
