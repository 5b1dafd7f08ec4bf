"""Measures of whether Markov chains have forgotten where they started."""

import numpy as np
from scipy.special import ndtri, softmax

from .._util.arrays import Array

_WINDOW = 5  # Sokal's rule: sum the autocorrelation up to five times the result


class MixingWarning(UserWarning):
    """A Monte Carlo result may not be the equilibrium one."""


def autocorrelation_time(traces: Array) -> float:
    """Return the integrated autocorrelation time of traces (steps, chains), in steps.

    It is 1 for independent draws. The mean is taken over all chains, so chains that sit in
    different places count as correlated. If the traces are too short the result is a lower bound.
    """
    n_steps = len(traces)
    spectrum = np.fft.rfft(traces - traces.mean(), 2 * n_steps, axis=0)
    covariance = np.fft.irfft((np.abs(spectrum) ** 2).mean(axis=1))[:n_steps]
    if np.ptp(traces) == 0:
        return 1.0
    times = 2 * np.cumsum(covariance) / covariance[0] - 1
    closed = np.arange(n_steps) >= _WINDOW * times
    return float(max(times[np.argmax(closed)] if closed.any() else times.max(), 1.0))


def _split_r_hat(halves: Array) -> Array:
    """Return the R̂ of the ranks, as normal scores, in each set of traces (sets, steps, chains)."""
    n_sets, n_steps, _ = halves.shape
    size, sets = halves[0].size, np.arange(n_sets)[:, None, None]
    # Each set's values are moved above those of the one before, so that one sort ranks them all.
    order = np.unique(halves, return_inverse=True)[1].reshape(halves.shape) + sets * halves.size
    _, which, counts = np.unique(order, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - (counts - 1) / 2)[which].reshape(halves.shape) - sets * size
    scores = ndtri((ranks - 3 / 8) / (size + 1 / 4))
    within, between = scores.var(1, ddof=1).mean(1), scores.mean(1).var(1, ddof=1)
    moving, constant = np.ptp(halves, axis=1).any(axis=1), np.ptp(halves, axis=(1, 2)) == 0
    ratio = np.divide(between, within, out=np.full(n_sets, np.inf), where=moving)
    return np.where(constant, 1.0, np.sqrt((n_steps - 1) / n_steps + ratio))


def r_hat(traces: Array) -> Array:
    """Return the rank-normalised split R̂ of traces (..., steps, chains); near 1 when chains agree.

    After Vehtari et al. (2021), it is the worse of that of the values and that of their distances
    from the median, which sees chains that differ only in spread. It is NaN for under four steps.
    """
    half = traces.shape[-2] // 2
    if half < 2:
        return np.full(traces.shape[:-2], np.nan)
    sets = traces.reshape(-1, *traces.shape[-2:])
    halves = np.dstack([sets[:, :half], sets[:, -half:]])
    folded = np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True))
    return np.maximum(_split_r_hat(halves), _split_r_hat(folded)).reshape(traces.shape[:-2])


def effective_size(log_weights: Array) -> float:
    """Return how many equally weighted runs these importance weights are worth."""
    return float(1 / (softmax(log_weights) ** 2).sum())


def enough_runs(n_runs: int) -> float:
    """Return the effective size below which the spread of the weights understates the error."""
    return max(10, n_runs / 10)
