"""Gibbs sampling and adaptive parallel tempering (supplement II)."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import mixing
from .backends import get_backend
from .binary import Bits, as_visible, check_counts
from .chains import Chains
from .memory import check_chains
from .model import RBM, cold_path
from .progress import Pacer, progress_bar
from .proxies import feature_strengths
from .tempering import Base

_R_HAT_LIMIT = 1.05
_WATCHED_CHAINS, _WATCHED_UNITS, _WATCHED_STEPS = 256, 6, 250
_LADDER_MOVES = 16


class MixingWarning(UserWarning):
    """A Monte Carlo result may not be the equilibrium one."""


@dataclass(frozen=True, repr=False)
class Samples:
    """The outcome of `sample`. Printing it says whether the chains mixed.

    Attributes
    ----------
    visible
        The last state of each chain at β = 1, (chains, N).
    kept
        States at β = 1 every ``keep_every`` steps after the warm-up, (times, chains, N).
    replicas, betas
        The last states at every temperature, (replicas, chains, N), and the frozen ladder.
    swap_rates, round_trips
        After the warm-up: the mean chance of a swap across each gap, and how often in each chain
        a state went from β = 1 to β = 0 and back.
    autocorrelation_time, r_hat
        In steps, and the split R̂: the worst among the free energy, the number of active visible
        units and the inputs of the six strongest hidden units. Chains that all miss the same
        mode cannot be caught by either.
    """

    visible: Bits
    kept: Bits
    replicas: Bits
    betas: NDArray[np.float64]
    swap_rates: NDArray[np.float64]
    round_trips: NDArray[np.int64]
    autocorrelation_time: float
    r_hat: float

    @property
    def mixed(self) -> bool:
        """Whether R̂ < 1.05 and, if tempered, chains made a round trip each on average."""
        travelled = len(self.betas) == 1 or self.round_trips.mean() >= 1
        return bool(self.r_hat < _R_HAT_LIMIT and travelled)

    def __repr__(self) -> str:
        if np.isnan(self.r_hat):
            return "The chains are too short to tell whether they have mixed."
        bound = "about" if self.mixed else "at least"
        lines = [
            "The chains have mixed." if self.mixed else "The chains have NOT mixed.",
            f"R-hat: {self.r_hat:.2f} (limit {_R_HAT_LIMIT})",
            f"autocorrelation time: {bound} {self.autocorrelation_time:.1f} steps",
        ]
        if len(self.betas) > 1:
            lines.append(f"swap rates: {self.swap_rates.min():.2g} to {self.swap_rates.max():.2g}")
            lines.append(f"round trips: {self.round_trips.mean():.2g} a chain")
        return "\n  ".join(lines)


class _Watch:
    """Traces of a few slow observables on the coldest replica."""

    def __init__(self, chains: Chains, rbm: RBM, n_records: int) -> None:
        self._backend, n = chains.backend, min(chains.n_chains, _WATCHED_CHAINS)
        self._visible, self._inputs = chains.visible[:, :n], chains.inputs[:, :n]
        cold = cold_path(self._backend, chains.machine)
        self._state = chains.machine, self._visible, self._inputs, cold, chains.clock
        strongest = np.argsort(feature_strengths(rbm.weights))[-_WATCHED_UNITS:]
        self._units = self._backend.to_device(strongest, np.int64)
        self._energies = self._backend.zeros((n_records, 1, n), np.float64)
        self._activities = self._backend.zeros((n_records, 1, n), np.int32)
        self._unit_inputs = self._backend.zeros((n_records, 1, n, len(strongest)))

    def record(self, index: int) -> None:
        self._backend.free_energy(*self._state, self._energies[index])
        self._visible.sum(2, np.int32, self._activities[index])
        self._inputs.take(self._units, 2, self._unit_inputs[index])

    def worst(self, spacing: int, own_laws: bool) -> tuple[float, float]:
        """Return the autocorrelation time and R̂; chain by chain if each has its own law."""
        if len(self._energies) < 4:
            return float("nan"), float("nan")
        records = self._energies, self._activities, self._unit_inputs
        energies, activities, inputs = (self._backend.peek(each)[:, 0] for each in records)
        traces = np.array([energies, activities, *np.moveaxis(inputs, 2, 0)])
        if own_laws:
            traces -= traces.mean(axis=1, keepdims=True)
        time = max(mixing.autocorrelation_time(trace) for trace in traces)
        return spacing * time, max(mixing.r_hat(trace) for trace in traces)


def equilibrate(chains: Chains, pacer: Pacer, n_steps: int) -> None:
    """Run ``n_steps``, adapting the ladder in the first four fifths so that it ends at rest."""
    spacing = max(4 * n_steps // (5 * _LADDER_MOVES), 2)
    n_moves = min(_LADDER_MOVES, 4 * n_steps // (5 * spacing)) if chains.n_replicas > 1 else 0
    for move in range(n_moves):
        pacer.run(spacing)
        chains.adapt(chains.take_swap_rates(spacing), 0.7 if 2 * move < n_moves else 0.3)
    pacer.run(n_steps - n_moves * spacing)
    for total in chains.tally:
        total[...] = 0


def _first_states(
    rbm: RBM, base: Base, start: Any, n_chains: int | None, n_replicas: int, seed: int
) -> Bits:
    if start is None:
        return base.draw((n_chains or 100) * n_replicas, seed)
    rows = as_visible(start, rbm.n_visible)[0]
    if n_chains is not None and len(rows) not in (1, n_chains):
        raise ValueError(f"start has {len(rows)} rows, but n_chains is {n_chains}. Omit n_chains.")
    return np.tile(rows, (n_replicas * (n_chains or len(rows)) // len(rows), 1))


def _as_mask(clamp: ArrayLike, shape: tuple[int, int]) -> NDArray[np.bool_]:
    try:
        mask = as_visible(clamp, shape[1])[0]
        return np.broadcast_to(mask.astype(bool), shape)
    except ValueError:
        raise ValueError(
            f"clamp must be a mask of True and False, of shape {shape[1:]} or {shape}."
        ) from None


def sample(
    rbm: RBM,
    n_chains: int | None = None,
    n_steps: int = 500,
    n_replicas: int = 1,
    seed: int = 0,
    *,
    start: Any = None,
    clamp: ArrayLike | None = None,
    warm_up: int | None = None,
    keep_every: int | None = None,
    warn: bool = True,
    device: str = "cpu",
    progress: bool = True,
) -> Samples:
    """Run independent Markov chains on a machine. For P(v)^β, pass ``rbm.power(β)``.

    Parameters
    ----------
    n_chains
        By default 100, or one for each row of ``start``.
    n_steps, warm_up
        Gibbs steps in all, and how many of them (by default half) come before measuring.
    n_replicas
        Above 1, each chain is a ladder of temperatures from the machine down to independent
        units, with swaps between neighbours. The ladder adapts towards even swap rates during
        the warm-up, and is then frozen.
    start
        One first state, or one for each chain. By default they are drawn from independent units.
    clamp
        A mask, (N,) or (chains, N), of the units to hold at their values in ``start``.
    keep_every
        Keep the states after every so many steps past the warm-up.
    warn
        Give a `MixingWarning` if the chains have not mixed.
    """
    check_counts(n_chains=1 if n_chains is None else n_chains, n_replicas=n_replicas)
    check_counts(0, n_steps=n_steps, seed=seed, warm_up=warm_up or 0)
    check_counts(keep_every=1 if keep_every is None else keep_every)
    warm_up = n_steps // 2 if warm_up is None else warm_up
    if warm_up > n_steps:
        raise ValueError(f"warm_up is part of n_steps, so it can be at most {n_steps}.")
    if clamp is not None and start is None:
        raise ValueError("clamp holds units at their values in start, so give start too.")
    n_rows = n_chains or (100 if start is None else len(as_visible(start, rbm.n_visible)[0]))
    n_kept = (n_steps - warm_up) // keep_every if keep_every else 0
    other_bytes = rbm.n_visible * (8.0 * rbm.n_hidden + n_kept * n_rows)
    check_chains("Sampling", rbm.n_visible, rbm.n_hidden, n_rows * n_replicas, other_bytes)
    backend, base = get_backend(device), Base.of(rbm)
    first = _first_states(rbm, base, start, n_chains, n_replicas, seed)
    chains = base.chains(backend, rbm, np.linspace(1, 0, n_replicas)[None], first, seed)
    n_chains, n_measured = chains.n_chains, n_steps - warm_up
    if clamp is not None:
        chains.clamp(np.tile(_as_mask(clamp, (n_chains, rbm.n_visible)), (n_replicas, 1)))

    spacing = max(-(-n_measured // _WATCHED_STEPS), 1)
    watched = range(spacing, n_measured + 1, spacing)
    watch = _Watch(chains, rbm, len(watched))
    keeping = range(keep_every, n_measured + 1, keep_every) if keep_every else range(0)
    kept = np.empty((len(keeping), n_chains, rbm.n_visible), np.uint8)
    with progress_bar(progress, n_steps, "Sampling", unit=" steps") as bar:
        pacer, done = Pacer(backend.repeater(chains.step), bar), 0
        equilibrate(chains, pacer, warm_up)
        for stop in sorted({*watched, *keeping, n_measured}):
            pacer.run(stop - done)
            done = stop
            if stop in watched:
                watch.record(watched.index(stop))
            if stop in keeping:
                kept[keeping.index(stop)] = backend.to_host(chains.visible[0, :n_chains])

    replicas = backend.to_host(chains.visible).reshape(n_replicas, n_chains, -1)
    samples = Samples(
        replicas[0],
        kept,
        replicas,
        chains.ladder()[0].astype(np.float64),
        chains.take_swap_rates(n_measured)[0],
        backend.to_host(chains.tally.round_trips)[0],
        *watch.worst(spacing, own_laws=clamp is not None),
    )
    if warn and not samples.mixed and not np.isnan(samples.r_hat):
        advice = "Raise n_steps or n_replicas before trusting averages over these samples."
        warnings.warn(f"{samples}\n{advice}", MixingWarning, stacklevel=2)
    return samples
