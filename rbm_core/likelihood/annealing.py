"""The partition function, by annealed importance sampling (supplement I.C)."""

import numpy as np
from scipy.special import logsumexp

from .._util.arrays import Array, Bits
from .._util.progress import Bar, Pacer, progress_bar
from ..backends import Backend
from ..model import RBM
from ..sampling.base import Base
from ..sampling.chains import Chains
from ..sampling.exchange import SEGMENTS, spread_by_variance

_PILOT_RUNS = 32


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


def from_base(
    backend: Backend,
    rbm: RBM,
    first: Bits,
    n_betas: int,
    sign: int,
    seeds: list[int],
    progress: bool,
) -> tuple[float, Array, Array]:
    """Anneal from independent units, or back if ``sign`` is −1. Return log Z, log W and the β."""
    base, n_pilot = Base.of(rbm), SEGMENTS * max(n_betas // (10 * SEGMENTS), 1)
    with progress_bar(progress, n_pilot + n_betas - 1, "Annealing", unit=" steps") as bar:
        betas, early = np.linspace(0, 1, n_pilot + 1), base.draw(_PILOT_RUNS, seeds[0])
        pilot = base.chains(backend, rbm, betas[1:, None], early, seeds[0])
        gains = np.diff(anneal(pilot, betas, SEGMENTS, bar), axis=0, prepend=0)
        betas = spread_by_variance(gains.std(axis=1), n_betas)[::sign]
        chains = base.chains(backend, rbm, betas[1:, None], first, seeds[1])
        (log_weights,) = anneal(chains, betas, 1, bar)
    log_mean = float(logsumexp(log_weights) - np.log(len(first)))
    return base.log_partition() + sign * log_mean, log_weights, betas
