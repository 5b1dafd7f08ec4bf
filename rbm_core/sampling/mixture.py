"""Mixtures of independent units: laws with several modes that can be drawn from and evaluated."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from .._util.arrays import Array, Bits
from .._util.blas import one_blas_thread
from ..layers import VISIBLE
from ..model import RBM

_HELD = 1e-12  # stands in for a chance of 0 under a logarithm
_EM_STEPS, _EM_FLOOR = 10, 1e-3


@dataclass(frozen=True)
class Mixture:
    """The law q(v) = Σ_k π_k Π_i μ_ki^v_i (1 − μ_ki)^(1 − v_i). Leading axes hold several laws.

    A unit whose mean is 0 or 1 in every component is held at that value. With
    categorical ``units`` the factors 1 − μ are absent.
    """

    means: Array  # μ, (..., components, N)
    shares: Array  # π, (..., components)
    units: Any = VISIBLE

    @classmethod
    def even(cls, means: Array, units: Any) -> "Mixture":
        """Return the mixture with equal shares."""
        return cls(means, np.full(means.shape[:-1], 1 / means.shape[-2]), units)

    @classmethod
    def around(cls, rbm: RBM, states: Bits) -> "Mixture":
        """Return the even mixture of P(v | h = E[h | x]) over states x, (..., components, N)."""
        means = rbm.visible_mean(rbm.hidden_mean(states.reshape(-1, rbm.n_visible)))
        units = rbm.visible_layer
        floor = min(0.02, 0.2 / rbm.encoder.n_visible)  # which adds a fifth of a flip at most
        return cls.even(units.soften(means.astype(float), floor).reshape(states.shape), units)

    @classmethod
    @one_blas_thread()
    def fit(
        cls, rows: Bits, n_components: int, random: np.random.Generator, units: Any = VISIBLE
    ) -> "Mixture":
        """Cluster rows by expectation maximisation, into fewer components if few rows differ."""
        values = rows.astype(float)
        centres, distances = [random.choice(values)], np.full(len(rows), np.inf)
        while len(centres) < n_components:
            distances = np.minimum(distances, np.abs(values - centres[-1]).sum(axis=1) ** 2)
            if not distances.any():
                break
            centres.append(random.choice(values, p=distances / distances.sum()))
        mixture = cls.even(units.soften(0.25 + 0.5 * np.array(centres), 0), units)
        for _ in range(_EM_STEPS):
            belonging = softmax(mixture.log_joint(values), axis=1)
            counts = belonging.sum(axis=0) + 0.5  # the last means count as half a row
            means = (belonging.T @ values + 0.5 * mixture.means) / counts[:, None]
            mixture = cls(units.soften(means, _EM_FLOOR), counts / counts.sum(), units)
        return mixture

    @cached_property
    def logs(self) -> tuple[Array, Array]:
        """The fields a and constants c for which log q_k(v) = a_k·v + c_k."""
        means = self.units.soften(self.means, _HELD)
        off = np.log(self.units.chance(means, 0))
        return np.log(means) - off, off.sum(axis=-1)

    @one_blas_thread()
    def log_joint(self, v: Array) -> Array:
        """Return log π_k q_k(v), (..., rows, components), for states (..., rows, N)."""
        fields, constants = self.logs
        with np.errstate(divide="ignore"):  # a share may be 0
            offsets = constants + np.log(self.shares)
        return v.astype(float, copy=False) @ fields.swapaxes(-1, -2) + offsets[..., None, :]

    def log_density(self, v: Array) -> Array:
        """Return log q(v), (..., rows)."""
        joint = self.log_joint(v)
        top = joint.max(axis=-1)
        ratios = np.exp((joint - top[..., None]).clip(min=-80), dtype=np.float32)
        return top + np.log(ratios.sum(axis=-1, dtype=float))

    def labels(self, u: Array) -> Array:
        """Return the component that each uniform number picks, (..., rows)."""
        return (u[..., None] >= self.shares.cumsum(axis=-1)[..., None, :-1]).sum(axis=-1)

    def draw(self, labels: Array, random: np.random.Generator) -> Bits:
        """Return a sample of each of these components, (..., rows, N)."""
        laws = np.indices(labels.shape, sparse=True)[:-1]
        means = self.means[(*laws, labels)]
        return self.units.pick(means, random.random(means.shape, np.float32)).view(np.uint8)


def evenly_spaced(count: int, random: np.random.Generator) -> Array:
    """Return one uniform number from each of ``count`` equal parts of (0, 1)."""
    return (np.arange(count) + random.random()) / count
