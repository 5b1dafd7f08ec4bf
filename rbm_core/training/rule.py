"""The learning rule: a step up the penalised log-likelihood (supplement I.A, I.D)."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._util.arrays import Array
from ..backends import Backend
from ..backends.protocol import Machine, Schedule, States

Penalty = Callable[[Array], Array]  # from the weights, (N, M), to the gradient of their cost


class Gradient(NamedTuple):
    """A change in each parameter of a `Machine`."""

    weights: Array
    fields: Array
    hidden: dict[str, Array]


def gradient(
    backend: Backend, machine: Machine, batch: States, chains: States, centre: Array
) -> Gradient:
    """Return the gradient of the log-likelihood: averages over the data less those over the chains.

    It is taken for the parameters of x = (v − centre) w + bias. The paper's has a centre of zero.
    """
    xp, n_batch, n_chains = backend.xp, batch.inputs.shape[1], chains.inputs.shape[1]
    v, x = (xp.concatenate(pair, axis=1) for pair in zip(batch, chains, strict=True))
    h = backend.apply(machine.hidden, "mean", x, xp.empty_like(x))
    shares = backend.to_device(np.repeat([1 / n_batch, -1 / n_chains], [n_batch, n_chains]))

    def difference(values: Array) -> Array:
        return xp.einsum("r,kri->ki", shares, values.astype(shares.dtype, copy=False))[:, None]

    weights = backend.correlate(v, shares[:, None] * h)
    if centre.any():
        weights -= centre[:, None] * difference(h)
    statistics = backend.statistics(machine.hidden, x, h)
    return Gradient(weights, difference(v), {name: difference(s) for name, s in statistics.items()})


def sparsity_penalty(strength: float, exponent: float) -> Penalty:
    """Return the gradient of the cost (λ/x) Σ_μ (Σ_i |w_iμ|)^x, supplement Eq. 2."""
    return lambda w: strength * abs(w).sum(axis=0) ** (exponent - 1) * np.sign(w)


def ascend(backend: Backend, machine: Machine, step: Gradient, rate: Any, centre: Array) -> None:
    """Move each parameter by its step times the rate, which is one number or (K, 1, 1)."""
    change = rate * step.weights
    machine.visible.fix_gauge(change)
    machine.weights[...] += change
    machine.visible.bias[...] += rate * step.fields
    for name, value in step.hidden.items():
        getattr(machine.hidden, name)[...] += rate * value
    for name, low, high in machine.hidden.limits:
        getattr(machine.hidden, name)[...] = getattr(machine.hidden, name).clip(low, high)
    # The machine itself has x = v w + bias, so its bias makes up for the centre.
    machine.hidden.bias[:, 0] -= backend.xp.einsum("i,kij->kj", centre, change)


def update(
    backend: Backend,
    machine: Machine,
    batch: States,
    chains: States,
    schedule: Schedule,
    penalties: Sequence[Penalty | None],
) -> None:
    """Take one step for each machine, with its own rate and penalty."""
    step = gradient(backend, machine, batch, chains, schedule.centre)
    for k, penalty in enumerate(penalties):
        if penalty:
            step.weights[k] -= penalty(machine.weights[k].copy())
    rate = schedule.rates[:, schedule.clock % schedule.rates.shape[1], None]
    ascend(backend, machine, step, rate, schedule.centre)
