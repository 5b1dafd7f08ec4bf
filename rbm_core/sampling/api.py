"""Sampling: from annealed starts, or by plain Gibbs steps or tempering (supplement II)."""

import warnings
from dataclasses import dataclass

import numpy as np

from .._util.arrays import Array, Bits
from .._util.checks import check_counts
from .._util.memory import check_chains
from .._util.progress import Pacer, progress_bar
from .._util.seeds import Seed, as_seed
from ..backends import get_backend
from ..model import RBM
from ..table import Data
from . import mixing
from .base import Base
from .exchange import Exchange
from .jumps import Jump
from .particles import anneal
from .watch import Watch, judge, peers

_R_HAT_LIMIT = 1.05
_WATCHED_STEPS = 250
_FEWEST_RUNS, _MOST_RUNS, _FEWEST_BETAS = 400, 4000, 200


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
        In steps, and the split, folded R̂: the worst among the free energy, the number of active
        visible units and the inputs of the six strongest hidden units. Under ``clamp`` they compare
        the chains that hold the same units at the same values; R̂ is NaN if no two do.
    seed
        Gives these samples again, with the same other arguments.
    annealing_runs, effective_runs
        How many annealing runs supplied the starts, if any, and what their weights are worth.
    """

    visible: Bits
    kept: Bits
    replicas: Bits
    betas: Array
    swap_rates: Array
    round_trips: Array
    autocorrelation_time: float
    r_hat: float
    seed: int
    annealing_runs: int = 0
    effective_runs: float = 0.0

    @property
    def mixed(self) -> bool:
        """Whether the samples can be taken for independent draws from the machine.

        R̂ must be below 1.05, and tempered chains must have made a round trip each on average.
        Annealed starts must have converged. If they are worth half as many draws as there are
        chains, R̂ is not needed: each mode has its share of chains, even if none ever leaves it.
        """
        if self.annealing_runs:
            if self.effective_runs < mixing.enough_runs(self.annealing_runs):
                return False
            if self.effective_runs >= len(self.visible) / 2:
                return True
        travelled = len(self.betas) == 1 or self.round_trips.mean() >= 1
        return bool(self.r_hat < _R_HAT_LIMIT and travelled)

    def __repr__(self) -> str:
        if np.isnan(self.r_hat) and not self.annealing_runs:
            if np.isnan(self.autocorrelation_time):
                return "The chains are too short to tell whether they have mixed."
            return "No two chains share a law, so there is no telling whether they have mixed."
        lines = ["The chains have mixed." if self.mixed else "The chains have NOT mixed."]
        if self.annealing_runs:
            worth = f"{self.effective_runs:.1f} effective runs of {self.annealing_runs}"
            lines.append(f"annealed starts: {worth}")
        if not np.isnan(self.r_hat):
            slow = self.mixed and self.r_hat >= _R_HAT_LIMIT
            limit = (
                "the starts, not the steps, spread the chains" if slow else f"limit {_R_HAT_LIMIT}"
            )
            bound = "about" if self.mixed and not slow else "at least"
            lines.append(f"R-hat: {self.r_hat:.2f} ({limit})")
            lines.append(f"autocorrelation time: {bound} {self.autocorrelation_time:.1f} steps")
        if len(self.betas) > 1:
            lines.append(f"swap rates: {self.swap_rates.min():.2g} to {self.swap_rates.max():.2g}")
            lines.append(f"round trips: {self.round_trips.mean():.2g} a chain")
        return "\n  ".join(lines)


def sample(
    rbm: RBM,
    n_chains: int | None = None,
    n_steps: int = 500,
    n_replicas: int | None = None,
    seed: Seed = None,
    *,
    data: Data | None = None,
    start: Data | None = None,
    clamp: Data | None = None,
    warm_up: int | None = None,
    keep_every: int | None = None,
    warn: bool = True,
    device: str = "cpu",
    progress: bool = True,
) -> Samples:
    """Run independent Markov chains on a machine. For P(v)^β, pass ``rbm.power(β)``.

    By default the chains start from states that were annealed from the machine's modes, over twice
    ``n_steps`` temperatures, and they also jump between those modes. Given ``n_replicas`` or
    ``start``, they do neither, and their verdict cannot see a mode that all of them miss.

    Parameters
    ----------
    n_chains
        By default 100, or one for each row of ``start``.
    n_steps, warm_up
        Gibbs steps in all, and how many of them (by default half) come before measuring.
    n_replicas
        1 is plain Gibbs sampling. Above 1, each chain is a ladder of temperatures from the machine
        down to independent units, with swaps between neighbours. The ladder adapts towards even
        swap rates during the warm-up, and is then frozen.
    data
        Rows like the training data, from which to look for modes as well.
    start
        One first state, or one for each chain. Plain chains otherwise start from noise.
    clamp
        A mask, (N,) or (chains, N), of the units to hold at their values in ``start``.
    keep_every
        Keep the states after every so many steps past the warm-up.
    warn
        Give a `MixingWarning` if the chains have not mixed.
    """
    seed, annealed = as_seed(seed), n_replicas is None and start is None
    if data is not None and not annealed:
        raise ValueError("data guides the search for modes, which n_replicas and start turn off.")
    n_replicas = 1 if n_replicas is None else n_replicas
    check_counts(n_chains=1 if n_chains is None else n_chains, n_replicas=n_replicas)
    check_counts(0, n_steps=n_steps, warm_up=warm_up or 0)
    check_counts(keep_every=1 if keep_every is None else keep_every)
    warm_up = n_steps // 2 if warm_up is None else warm_up
    if warm_up > n_steps:
        raise ValueError(f"warm_up is part of n_steps, so it can be at most {n_steps}.")
    if clamp is not None and start is None:
        raise ValueError("clamp holds units at their values in start, so give start too.")
    decode, rbm = rbm.decode, rbm.flat
    given = None if start is None else rbm.encoder.table(start)
    rows = None if given is None else rbm.encoder.states(given)[0]
    n_chains, n_measured = n_chains or (100 if rows is None else len(rows)), n_steps - warm_up
    if rows is not None and len(rows) not in (1, n_chains):
        raise ValueError(f"start has {len(rows)} rows, but n_chains is {n_chains}. Omit n_chains.")
    n_rows, n_kept = n_chains * n_replicas, n_measured // keep_every if keep_every else 0
    other_bytes = rbm.n_visible * (8.0 * rbm.n_hidden + n_kept * n_chains)
    check_chains("Sampling", rbm.n_visible, rbm.n_hidden, n_rows, other_bytes)
    backend, base, random = get_backend(device), Base.of(rbm), np.random.default_rng(seed)
    n_runs, effective_runs, held = 0, 0.0, None
    if annealed:
        n_runs = min(max(2 * n_chains, _FEWEST_RUNS), _MOST_RUNS)
        n_betas = max(2 * n_steps, _FEWEST_BETAS)
        particles = anneal(backend, rbm, n_betas, n_runs, random, data, progress)
        rows = particles.resample(n_chains, random)
        effective_runs = mixing.effective_size(particles.log_weights)
    first = base.draw(n_rows, seed) if rows is None else np.tile(rows, (n_rows // len(rows), 1))
    chains = base.chains(backend, rbm, np.linspace(1, 0, n_replicas)[None], first, seed)
    exchange = Exchange(chains)
    if annealed:
        Jump(chains, particles.mixture, random)
    if clamp is not None and given is not None:
        chains.clamp(mask := rbm.encoder.mask("clamp", clamp, given, n_chains))
        held = mask * (1 + first[:n_chains])

    spacing = max(-(-n_measured // _WATCHED_STEPS), 1)
    watched = range(spacing, n_measured + 1, spacing)
    groups = peers(n_chains, held)
    watch = Watch(chains, rbm, len(watched), 1 + max(group[-1] for group in groups))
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
    time, r_hat = judge(watch.traces(), groups)
    samples = Samples(
        decode(replicas[0]),
        decode(kept),
        decode(replicas),
        exchange.ladder()[0].astype(np.float64),
        exchange.take_swap_rates(n_measured)[0],
        backend.to_host(exchange.tally.round_trips)[0],
        spacing * time,
        r_hat,
        seed,
        n_runs,
        effective_runs,
    )
    if warn and not samples.mixed and (annealed or not np.isnan(r_hat)):
        remedy = "n_steps" if annealed else "n_steps or n_replicas"
        advice = f"Raise {remedy} before trusting averages over these samples."
        warnings.warn(f"{samples}\n{advice}", mixing.MixingWarning, stacklevel=2)
    return samples
