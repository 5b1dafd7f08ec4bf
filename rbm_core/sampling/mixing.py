"""Measures of whether Markov chains have forgotten where they started."""

import numpy as np
from scipy.special import ndtri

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


def r_hat(traces: Array) -> float:
    """Return the rank-normalised split R̂ of traces (steps, chains); near 1 when chains agree.

    After Vehtari et al. (2021). It is NaN for fewer than four steps.
    """
    half = len(traces) // 2
    if half < 2:
        return float("nan")
    split = np.hstack([traces[:half], traces[-half:]])
    values, which, counts = np.unique(split, return_inverse=True, return_counts=True)
    if len(values) == 1:
        return 1.0
    ranks = np.cumsum(counts) - (counts - 1) / 2
    scores = ndtri((ranks - 3 / 8) / (split.size + 1 / 4))[which].reshape(split.shape)
    if not np.ptp(split, axis=0).any():
        return float("inf")
    within, between = scores.var(axis=0, ddof=1).mean(), scores.mean(axis=0).var(ddof=1)
    return float(np.sqrt((half - 1) / half + between / within))
