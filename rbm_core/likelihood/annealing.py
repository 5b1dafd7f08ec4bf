"""The partition function, by annealed importance sampling (supplement I.C)."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from .._util.arrays import Array, Bits
from .._util.checks import check_counts
from .._util.progress import Bar, Pacer, progress_bar
from ..backends import get_backend
from ..model import RBM
from ..sampling import MixingWarning, sample
from ..sampling.base import Base
from ..sampling.chains import Chains
from ..sampling.exchange import spread_evenly
from ..table import Data

_PILOT_SEGMENTS, _PILOT_RUNS = 32, 32


@dataclass(frozen=True, repr=False)
class LogPartition:
    """An annealed estimate of log Z.

    Attributes
    ----------
    value, stderr
        The estimate, and its standard error from the spread of the runs. No run can show a mode
        that all have missed, so compare the two directions.
    effective_sample_size
        How many equally weighted runs the importance weights are worth.
    log_weights, betas
        Each run's log importance weight, and the temperatures in the order they were visited.
    """

    value: float
    stderr: float
    effective_sample_size: float
    direction: str
    log_weights: Array
    betas: Array

    @property
    def converged(self) -> bool:
        """Whether ten runs and a tenth of them count. With fewer, the error is understated."""
        return self.effective_sample_size >= max(10, len(self.log_weights) / 10)

    def __repr__(self) -> str:
        text = f"log Z = {self.value:.3f} ± {self.stderr:.3f} ({self.direction}; "
        text += f"{self.effective_sample_size:.1f} effective runs of {len(self.log_weights)})"
        return text if self.converged else text + ", NOT converged: the true error is larger"


def anneal(chains: Chains, betas: Array, n_segments: int, bar: Bar) -> Array:
    """Carry chains along ``betas``, whose path has all but the first of them.

    Before each step, a run's weight gains the ratio of the new law to the old. Return the log
    weights after each of ``n_segments`` equal stretches.
    """
    backend, recorded = chains.backend, []
    previous = backend.to_device(betas[None, :-1, None])
    log_weights = backend.zeros((1, chains.n_chains), np.float64)

    def step() -> None:
        nonlocal log_weights
        log_weights -= chains.log_ratio(previous)
        chains.step()

    pacer = Pacer(backend.repeater(step, chains.replay), bar)
    for _ in range(n_segments):
        pacer.run((len(betas) - 1) // n_segments)
        recorded.append(backend.to_host(log_weights)[0])
    return np.array(recorded)


def _schedule(pilot: Array, n_betas: int) -> Array:
    """Space temperatures so that each stretch adds equally to the variance of the log weights.

    The ``pilot`` run measures that variance, slow mixing included. Its draws are not used again,
    so the estimate of Z stays unbiased.
    """
    lengths = np.diff(pilot, axis=0, prepend=0).std(axis=1)
    lengths += 0.1 * lengths.mean() + 1e-12  # the pilot is noisy: starve no stretch
    return spread_evenly(np.linspace(0, 1, len(pilot) + 1), lengths, n_betas)


def log_partition(
    rbm: RBM,
    n_betas: int = 10_000,
    n_runs: int = 100,
    seed: int = 0,
    *,
    direction: str = "forward",
    start: Data | None = None,
    warn: bool = True,
    device: str = "cpu",
    progress: bool = True,
) -> LogPartition:
    """Estimate log Z by annealed importance sampling over ``n_betas`` adaptive temperatures.

    Parameters
    ----------
    direction
        "forward" anneals from independent units to the machine, and tends to be low. "reverse"
        goes back, and tends to be high if it starts at equilibrium; if its first states miss a
        mode, it is low too. The gap between the two shows errors that ``stderr`` cannot.
    start
        For "reverse", states from which to pick the ``n_runs`` first ones, such as the data. They
        are relaxed for a tenth of ``n_betas`` steps. By default parallel tempering supplies them.
    warn
        Give a `MixingWarning` if too few runs carry the weight.
    """
    check_counts(2, n_betas=n_betas, n_runs=n_runs)
    check_counts(0, seed=seed)
    if direction not in ("forward", "reverse"):
        raise ValueError(f"direction must be 'forward' or 'reverse', not {direction!r}.")
    if start is not None and direction == "forward":
        raise ValueError("Forward annealing starts from independent units; start is for 'reverse'.")
    backend, base = get_backend(device), Base.of(rbm)
    pilot_seed, start_seed, run_seed = np.random.SeedSequence(seed).generate_state(3).tolist()
    if direction == "forward":
        first = base.draw(n_runs, start_seed)
    else:
        first = _near_equilibrium(rbm, start, n_runs, n_betas, start_seed, device, progress)
    n_pilot = _PILOT_SEGMENTS * max(n_betas // (10 * _PILOT_SEGMENTS), 1)
    with progress_bar(progress, n_pilot + n_betas - 1, "Annealing", unit=" steps") as bar:
        betas, early = np.linspace(0, 1, n_pilot + 1), base.draw(_PILOT_RUNS, pilot_seed)
        pilot = base.chains(backend, rbm, betas[1:, None], early, pilot_seed)
        sign = 1 if direction == "forward" else -1
        betas = _schedule(anneal(pilot, betas, _PILOT_SEGMENTS, bar), n_betas)[::sign]
        chains = base.chains(backend, rbm, betas[1:, None], first, run_seed)
        (log_weights,) = anneal(chains, betas, 1, bar)

    effective = float(1 / (softmax(log_weights) ** 2).sum())
    estimate = LogPartition(
        base.log_partition() + sign * float(logsumexp(log_weights) - np.log(n_runs)),
        float(np.sqrt(max(n_runs / effective - 1, 0) / (n_runs - 1))),
        effective,
        direction,
        log_weights,
        betas,
    )
    if warn and not estimate.converged:
        warnings.warn(f"{estimate}. Raise n_betas or n_runs.", MixingWarning, stacklevel=2)
    return estimate


def _near_equilibrium(
    rbm: RBM, start: Data | None, n_runs: int, n_betas: int, seed: int, device: str, progress: bool
) -> Bits:
    if start is not None:
        rows = rbm.encoder.encode(start, states=True).unweighted()
        start = np.random.default_rng(seed).choice(rows, n_runs, replace=len(rows) < n_runs)
    n_steps, n_replicas = max(n_betas // 10, 200), 10 if start is None else 1
    options = {"start": start, "warm_up": n_steps, "device": device, "progress": progress}
    return sample(rbm, n_runs, n_steps, n_replicas, seed, warn=False, **options).visible  # type: ignore[arg-type]


def log_likelihood(rbm: RBM, v: Data, log_z: LogPartition | float) -> Array:
    """Return log P(v) = −F(v) − log Z for each row, in nats, given log Z or its estimate."""
    return -rbm.free_energy(v) - (log_z.value if isinstance(log_z, LogPartition) else log_z)
