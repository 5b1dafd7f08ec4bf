"""Gibbs sampling and adaptive parallel tempering (supplement II)."""

import warnings
from dataclasses import dataclass

import numpy as np

from .._util.arrays import Array, Bits
from .._util.checks import check_counts
from .._util.memory import check_chains
from .._util.progress import Pacer, progress_bar
from ..backends import get_backend
from ..backends.protocol import States
from ..model import RBM, cold_path
from ..proxies import feature_strengths
from ..table import Data, as_table
from . import mixing
from .base import Base
from .chains import Chains
from .exchange import Exchange

_R_HAT_LIMIT = 1.05
_WATCHED_CHAINS, _WATCHED_UNITS, _WATCHED_STEPS = 256, 6, 250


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
    betas: Array
    swap_rates: Array
    round_trips: Array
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
        self._states = States(*(array[:, :n] for array in chains.states))
        self._machine, self._cold = chains.machine, cold_path(self._backend, chains.machine)
        strongest = np.argsort(feature_strengths(rbm.weights))[-_WATCHED_UNITS:]
        self._units = self._backend.to_device(strongest, np.int64)
        self._energies = self._backend.zeros((n_records, 1, n), np.float64)
        self._activities = self._backend.zeros((n_records, 1, n), np.int32)
        self._unit_inputs = self._backend.zeros((n_records, 1, n, len(strongest)))

    def record(self, index: int) -> None:
        self._backend.free_energy(self._machine, self._states, self._cold, self._energies[index])
        self._states.visible.sum(2, np.int32, self._activities[index])
        self._states.inputs.take(self._units, 2, self._unit_inputs[index])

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


def sample(
    rbm: RBM,
    n_chains: int | None = None,
    n_steps: int = 500,
    n_replicas: int = 1,
    seed: int = 0,
    *,
    start: Data | None = None,
    clamp: Data | None = None,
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
    given = None if start is None else as_table(start)
    rows = None if given is None else rbm.encoder.states(given)[0]
    n_chains, n_measured = n_chains or (100 if rows is None else len(rows)), n_steps - warm_up
    if rows is not None and len(rows) not in (1, n_chains):
        raise ValueError(f"start has {len(rows)} rows, but n_chains is {n_chains}. Omit n_chains.")
    n_rows, n_kept = n_chains * n_replicas, n_measured // keep_every if keep_every else 0
    other_bytes = rbm.n_visible * (8.0 * rbm.n_hidden + n_kept * n_chains)
    check_chains("Sampling", rbm.n_visible, rbm.n_hidden, n_rows, other_bytes)
    backend, base = get_backend(device), Base.of(rbm)
    first = base.draw(n_rows, seed) if rows is None else np.tile(rows, (n_rows // len(rows), 1))
    chains = base.chains(backend, rbm, np.linspace(1, 0, n_replicas)[None], first, seed)
    exchange = Exchange(chains)
    if clamp is not None and given is not None:
        chains.clamp(rbm.encoder.mask("clamp", clamp, given, n_chains))

    spacing = max(-(-n_measured // _WATCHED_STEPS), 1)
    watched = range(spacing, n_measured + 1, spacing)
    watch = _Watch(chains, rbm, len(watched))
    keeping = range(keep_every, n_measured + 1, keep_every) if keep_every else range(0)
    kept = np.empty((len(keeping), n_chains, rbm.n_visible), np.uint8)
    with progress_bar(progress, n_steps, "Sampling", unit=" steps") as bar:
        pacer, done = Pacer(backend.repeater(chains.step, chains.replay), bar), 0
        exchange.warm_up(pacer, warm_up)
        for stop in sorted({*watched, *keeping, n_measured}):
            pacer.run(stop - done)
            done = stop
            if stop in watched:
                watch.record(watched.index(stop))
            if stop in keeping:
                kept[keeping.index(stop)] = backend.peek(chains.coldest.visible[0])

    replicas = backend.to_host(chains.states.visible).reshape(n_replicas, n_chains, -1)
    samples = Samples(
        replicas[0],
        kept,
        replicas,
        exchange.ladder()[0].astype(np.float64),
        exchange.take_swap_rates(n_measured)[0],
        backend.to_host(exchange.tally.round_trips)[0],
        *watch.worst(spacing, own_laws=clamp is not None),
    )
    if warn and not samples.mixed and not np.isnan(samples.r_hat):
        advice = "Raise n_steps or n_replicas before trusting averages over these samples."
        warnings.warn(f"{samples}\n{advice}", mixing.MixingWarning, stacklevel=2)
    return samples
