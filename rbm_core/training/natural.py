"""An approximate natural gradient, which learns every direction of the data at a like pace.

The direction that moves weight between clusters is far stiffer than the rest, so a rate that is
stable for it starves the others. With a and c the means of the two layers, and Δ an average over
the data less that over the chains, the step is

    δw = P_v Δ[(v − a)(h − c)ᵀ] P_h      δg = P_v Δv − δw c      δ(−θ) = P_h Δh − δwᵀ a,

where each P is a damped inverse of its layer's covariance: the Kronecker factors of Martens and
Grosse (2015). It vanishes where the gradient does, so it changes the route and not the goal.
"""

from typing import NamedTuple

import numpy as np

from .._util.arrays import Array, Bits
from ..backends import Backend
from ..backends.protocol import Machine, States
from . import rule

_DIRECTIONS = 16
_HIDDEN_DAMPING, _HIDDEN_FLOOR = 0.3, 0.1  # times the mean variance, and over the layer's gain
_MEMORY = 0.7  # of the hidden covariance, from one measurement to the next
_TRUST = 8.0  # the largest variance of the change in F that one step may make


class Principal(NamedTuple):
    """The leading eigenvectors of the data's covariance, (N, r), with damped eigenvalues."""

    directions: Array
    variances: Array  # λ + the mean λ, falling. The last one stands for all other directions.

    @classmethod
    def of(cls, rows: Bits) -> "Principal":
        """Estimate them by power iterations."""
        random, sample = np.random.default_rng(0), rows.astype(np.float32)
        sample -= sample.mean(axis=0)
        basis = random.standard_normal((rows.shape[1], 2 * _DIRECTIONS), np.float32)
        for _ in range(6):
            basis = np.linalg.qr(sample.T @ (sample @ basis))[0]
        projected = sample @ basis
        values, vectors = np.linalg.eigh(projected.T @ projected / len(rows))
        kept = np.argsort(-values)[:_DIRECTIONS]
        damping = sample.var(axis=0).mean() + 1 / len(rows)
        return cls(basis @ vectors[:, kept], values[kept] + damping)


class NaturalStep:
    """The learning rule of one machine, with the running moments of its hidden layer."""

    def __init__(
        self, backend: Backend, machine: Machine, means: Array, principal: Principal, gain: float
    ) -> None:
        self._backend, self._machine, self._floor = backend, machine, _HIDDEN_FLOOR / gain
        self._a, self._u = map(backend.to_device, (means, principal.directions))
        self._bulk = float(1 / principal.variances[-1])
        self._excess = backend.to_device(1 / principal.variances[:, None] - self._bulk)
        n_hidden = machine.weights.shape[2]
        self.c, self.damping = backend.zeros((n_hidden,)), backend.zeros((1,))
        self.covariance, self.p_h = (backend.zeros((n_hidden, n_hidden)) for _ in range(2))

    def buffers(self) -> dict[str, Array]:
        """Return the moments, for a checkpoint."""
        return {name: getattr(self, name) for name in ("c", "damping", "covariance", "p_h")}

    def _p_v(self, columns: Array) -> Array:
        return self._bulk * columns + self._u @ (self._excess * (self._u.T @ columns))

    def _measure(self, h: Array) -> None:
        self.c[...] = h.mean(axis=0)
        self.covariance *= _MEMORY
        self.covariance += (1 - _MEMORY) / len(h) * ((h - self.c).T @ (h - self.c))
        covariance = self._backend.to_host(self.covariance)
        damping = _HIDDEN_DAMPING * covariance.diagonal().mean() + self._floor
        inverse = np.linalg.inv(covariance + damping * np.eye(len(covariance)))
        self.p_h[...], self.damping[...] = self._backend.to_device(inverse), float(damping)

    def take(
        self,
        batch: States,
        chains: States,
        penalty: rule.Penalty | None,
        rates: tuple[float, float],
        measure: bool,
    ) -> None:
        """Move the machine. ``rates`` are the present one and the run's first."""
        backend, machine, xp, (rate, first) = self._backend, self._machine, self._backend.xp, rates
        v, x = (xp.concatenate(pair, axis=1) for pair in zip(batch, chains, strict=True))
        h = backend.apply(machine.hidden, "mean", x, xp.empty_like(x))[0]
        if measure:
            self._measure(h)
        plain = rule.gradient(backend, machine, batch, chains, self._a)
        centred = plain.weights[0] - plain.fields[0].T * self.c
        if penalty:
            # P magnifies its pull, which must not throw a weight across zero and further out.
            most = abs(machine.weights[0]) * (self.damping / (rate * self._bulk))
            pull = penalty(machine.weights[0].copy())
            centred -= xp.maximum(xp.minimum(pull, most), -most)
        weights, fields = self._p_v(centred @ self.p_h), self._p_v(plain.fields[0].T)[:, 0]
        fields -= weights @ self.c
        biases = plain.hidden["bias"] @ self.p_h

        # The factors miss some stiff directions, so the step is checked on the states at hand.
        shift = machine.hidden.map(lambda _: biases - self._a @ weights)
        backend.hidden_inputs(machine._replace(weights=weights[None], hidden=shift), v, x)
        change = v[0].astype(np.float32) @ fields + (h * x[0]).sum(axis=1)
        rate /= max(first * float(change.var() / _TRUST) ** 0.5, 1)

        step = rule.Gradient(weights[None], fields, plain.hidden | {"bias": biases})
        rule.ascend(backend, machine, step, rate, self._a)
        backend.hidden_inputs(machine, *chains)
