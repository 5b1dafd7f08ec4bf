"""Slice sampling of the hidden activations (Neal 2003), for many cases at once.

Given the network the cases are independent, so each step is a loop over them, which vectorises.
"""

import numpy as np

from .._util.arrays import Array
from .._util.jit import jit
from ..backends.cpu.scalar import exp_minus, inline, log, random_word
from ._kernels import MISSING

_CASES = 128  # at a time, whose outputs stay in the cache


@inline
def _tanh_of_half(a: float) -> float:
    small = exp_minus(abs(a))
    return np.copysign((1 - small) / (1 + small), a)


@jit()
def squash_flat(activations: Array, out: Array) -> None:
    """Set out = tanh(a/2). NumPy's own is ten times slower on most processors."""
    for n in range(len(out)):
        out[n] = _tanh_of_half(activations[n])


@inline
def _uniform(key: np.uint64, counter: int) -> float:
    """Return a number in (0, 1), by filling the mantissa of one in [1, 2)."""
    bits = (random_word(key, counter) >> np.uint64(12)) | np.uint64(0x3FF0000000000001)
    return np.uint64(bits).view(np.float64) - 1


@jit(allocates=False)
def _slice(
    a: Array, u: Array, nu: float, work: Array, places: Array, key: np.uint64, count: int
) -> None:
    """Move one unit's activations ``a``, and outputs ``u``, in ``count`` cases.

    log p(a) = -ν(a - y)²/2 + hu - Au²/2, and ``work`` comes with y, h and A. Each round proposes a
    point in the window of every case that is left, and shrinks the windows that it misses.
    """
    old, y, h, curvature, level = work[0], work[1], work[2], work[3], work[4]
    low, high, x, out, excess = work[5], work[6], work[7], work[8], work[9]
    for n in range(count):
        old[n], places[n] = a[n], n
    for n in range(count):
        density = u[n] * (h[n] - 0.5 * curvature[n] * u[n]) - 0.5 * nu * (old[n] - y[n]) ** 2
        level[n] = density + log(_uniform(key, n))
    for n in range(count):
        # Between the prior's width and the conditional's where tanh is steepest.
        window = 8 / np.sqrt(np.sqrt(nu * (nu + curvature[n] / 4)))
        low[n] = old[n] - window * _uniform(key, _CASES + n)
        high[n] = low[n] + window
    for step in range(2, 200):  # the windows have shrunk to points long before
        for n in range(count):
            x[n] = low[n] + (high[n] - low[n]) * _uniform(key, step * _CASES + n)
        for n in range(count):
            out[n] = _tanh_of_half(x[n])
        for n in range(count):
            pull = out[n] * (h[n] - 0.5 * curvature[n] * out[n])
            excess[n] = pull - 0.5 * nu * (x[n] - y[n]) ** 2 - level[n]
        for n in range(count):
            low[n] = x[n] if x[n] < old[n] else low[n]
        for n in range(count):
            high[n] = x[n] if x[n] > old[n] else high[n]
        # With no branch: a case that missed is kept, and its point will be overwritten.
        left = np.uint64(0)
        for n in range(count):
            a[places[n]], u[places[n]], places[left] = x[n], out[n], places[n]
            old[left], y[left], h[left], curvature[left] = old[n], y[n], h[n], curvature[n]
            low[left], high[left], level[left] = low[n], high[n], level[n]
            left += np.uint64(excess[n] < 0)
        count = int(np.intp(left))
        if not count:
            break


@jit()
def _couple(coupling: Array, row: Array, precision: float) -> None:
    parents = np.nonzero(row)[0]
    for i in parents:
        for j in parents:
            coupling[i, j] += precision * row[i] * row[j]


@jit()
def update_activations(
    activations: Array,
    inputs: Array,
    precisions: Array,
    drive: Array,
    coupling: Array,
    child_weights: Array,
    child_precisions: Array,
    child_known: Array,
    powers: Array,
    order: Array,
    ends: Array,
    units: Array,
    key: np.uint64,
) -> None:
    """Slice-sample a hidden layer, unit by unit.

    The children couple the units through ``coupling``, Q = Wᵀ diag(ν) W: A = Q_jj and
    h = ``drive`` - Σ_{i≠j} Q_ji u_i, both times the case's power. The cases are taken in ``order``,
    in groups that stop at ``ends`` and miss the same children. Q is corrected in place from one
    group to the next.
    """
    width, included = len(precisions), np.ones(len(child_known), np.bool_)
    a, u = np.empty((width, _CASES)), np.empty((width, _CASES))
    work, places, start = np.empty((10, _CASES)), np.empty(_CASES, np.uint32), 0
    y, h, curvature = work[1], work[2], work[3]
    for end in ends:
        for k in range(len(included)):
            if included[k] != (child_known[k, order[start]] != MISSING):
                included[k] = not included[k]
                _couple(coupling, child_weights[k], (2 * included[k] - 1) * child_precisions[k])
        for first in range(start, end, _CASES):
            cases = order[first : min(first + _CASES, end)]
            count = len(cases)
            for j in range(width):
                for n in range(count):
                    a[j, n] = activations[j, cases[n]]
                squash_flat(a[j], u[j, :count])
            for j in units:
                for n in range(count):
                    h[n], y[n] = drive[j, cases[n]], inputs[j, cases[n]]
                for i in range(width):
                    factor = coupling[j, i]
                    if i != j and factor != 0:
                        for n in range(count):
                            h[n] -= factor * u[i, n]
                for n in range(count):
                    h[n], curvature[n] = powers[cases[n]] * h[n], powers[cases[n]] * coupling[j, j]
                own_key = random_word(key, first * width + j)
                _slice(a[j], u[j], precisions[j], work, places, own_key, count)
                for n in range(count):
                    activations[j, cases[n]] = a[j, n]
        start = end
