"""Estimates of the partition function, and the likelihoods that follow from it."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp

from .._util.arrays import Array, Bits
from .._util.checks import check_counts
from .._util.memory import check_chains
from .._util.seeds import Seed, as_seed
from ..backends import get_backend
from ..model import RBM
from ..sampling import MixingWarning, particles, sample
from ..sampling.base import Base
from ..sampling.mixing import effective_size, enough_runs
from ..table import Data
from .annealing import from_base


@dataclass(frozen=True, repr=False)
class LogPartition:
    """An annealed estimate of log Z.

    Attributes
    ----------
    value, stderr
        The estimate, and its standard error from the spread of the runs. No run can show a mode
        that all have missed.
    effective_sample_size
        How many equally weighted runs the importance weights are worth.
    log_weights, betas
        Each run's log importance weight, and the temperatures in the order they were visited.
    seed
        Gives this estimate again, with the same other arguments.
    direction
        "forward" or "reverse", as given to `log_partition`.
    """

    value: float
    stderr: float
    effective_sample_size: float
    direction: str
    log_weights: Array
    betas: Array
    seed: int

    @classmethod
    def of(
        cls, log_weights: Array, betas: Array, seed: int, value: float | None = None, sign: int = 1
    ) -> "LogPartition":
        """Return the estimate from these runs. By default their mean weight is Z."""
        effective, n_runs = effective_size(log_weights), len(log_weights)
        value = float(logsumexp(log_weights) - np.log(n_runs)) if value is None else value
        stderr = float(np.sqrt(max(n_runs / effective - 1, 0) / (n_runs - 1)))
        direction = "forward" if sign > 0 else "reverse"
        return cls(value, stderr, effective, direction, log_weights, betas, seed)

    @property
    def converged(self) -> bool:
        """Whether ten runs and a tenth of them count. With fewer, the error is understated."""
        return self.effective_sample_size >= enough_runs(len(self.log_weights))

    def __repr__(self) -> str:
        text = f"log Z = {self.value:.3f} ± {self.stderr:.3f} ({self.direction}; "
        text += f"{self.effective_sample_size:.1f} effective runs of {len(self.log_weights)})"
        return text if self.converged else text + ", NOT converged: the true error is larger"


def log_partition(
    rbm: RBM,
    n_betas: int | None = None,
    n_runs: int | None = None,
    seed: Seed = None,
    *,
    data: Data | None = None,
    modes: bool = True,
    direction: str = "forward",
    start: Data | None = None,
    warn: bool = True,
    device: str = "cpu",
    progress: bool = True,
) -> LogPartition:
    """Estimate log Z by annealed importance sampling over ``n_betas`` adaptive temperatures.

    Parameters
    ----------
    n_betas, n_runs
        By default 10,000 and 100. A small machine annealed from its modes gains more from runs
        than from temperatures, and gets up to 1,000 runs over as few as 1,000.
    data
        Rows like the training data, from which to look for modes as well.
    modes
        Search for the machine's modes, and start the runs in them. False gives the paper's method,
        which starts from independent units and can miss a heavy mode with no sign of it.
    direction
        "forward" anneals to the machine, and tends to be low. "reverse" goes from the machine to
        independent units, and tends to be high if it starts at equilibrium; if its first states
        miss a mode, it is low too. The gap between the two shows errors that ``stderr`` cannot.
    start
        For "reverse", states from which to pick the ``n_runs`` first ones, such as the data. They
        are relaxed for a tenth of ``n_betas`` steps. By default `sample` supplies them, by
        parallel tempering if ``modes`` is False.
    warn
        Give a `MixingWarning` if too few runs carry the weight.
    """
    if direction not in ("forward", "reverse"):
        raise ValueError(f"direction must be 'forward' or 'reverse', not {direction!r}.")
    if start is not None and direction == "forward":
        raise ValueError("start is for 'reverse'. To guide forward annealing, give data.")
    if data is not None and (start is not None or not modes):
        raise ValueError("data guides the search for modes, which start and modes=False turn off.")
    rbm, sign = rbm.flat, 1 if direction == "forward" else -1
    usual = min(max(4_000_000 // (rbm.n_visible * rbm.n_hidden), 100), 1000)
    usual = usual if modes and sign > 0 else 100
    n_betas = 1_000_000 // usual if n_betas is None else n_betas
    n_runs = usual if n_runs is None else n_runs
    check_counts(2, n_betas=n_betas, n_runs=n_runs)
    other_bytes = rbm.n_visible * 12.0 * rbm.n_hidden + 32.0 * n_betas
    check_chains("Annealing", rbm.n_visible, rbm.n_hidden, n_runs, other_bytes)
    backend, seed = get_backend(device), as_seed(seed)
    if modes and sign > 0:
        random = np.random.default_rng(seed)
        runs = particles.anneal(backend, rbm, n_betas, n_runs, random, data, progress)
        estimate = LogPartition.of(runs.log_weights, runs.betas, seed)
    else:
        pilot_seed, start_seed, run_seed = np.random.SeedSequence(seed).generate_state(3).tolist()
        if sign > 0:
            first = Base.of(rbm).draw(n_runs, start_seed)
        else:
            options = {"data": data, "device": device, "progress": progress}
            first = _near_equilibrium(rbm, start, modes, n_runs, n_betas, start_seed, options)
        seeds = [pilot_seed, run_seed]
        value, log_weights, betas = from_base(backend, rbm, first, n_betas, sign, seeds, progress)
        estimate = LogPartition.of(log_weights, betas, seed, value, sign)
    if warn and not estimate.converged:
        warnings.warn(f"{estimate}. Raise n_betas or n_runs.", MixingWarning, stacklevel=2)
    return estimate


def _near_equilibrium(
    rbm: RBM, start: Data | None, modes: bool, n_runs: int, n_betas: int, seed: int, options: Any
) -> Bits:
    if start is not None:
        rows = rbm.encoder.encode(start, states=True).unweighted()
        start = np.random.default_rng(seed).choice(rows, n_runs, replace=len(rows) < n_runs)
    n_steps, n_replicas = max(n_betas // 10, 200), None if modes or start is not None else 10
    options |= {"start": start, "warm_up": n_steps, "warn": False}
    return sample(rbm, n_runs, n_steps, n_replicas, seed, **options).visible


def log_likelihood(rbm: RBM, v: Data, log_z: LogPartition | float) -> Array:
    """Return log P(v) = −F(v) − log Z for each row, in nats, given log Z or its estimate.

    ``log_z`` is a number, as from `exact_log_partition`, or the result of `log_partition`.
    """
    return -rbm.free_energy(v) - (log_z.value if isinstance(log_z, LogPartition) else log_z)
