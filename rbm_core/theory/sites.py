"""What a visible unit sees: its connectivity x = p_i/p, and the integer overlap W.

W is the sum of the signs (-1, 0 or +1) of the unit's weights to the L magnetised hidden units.
Its law is the only place where p enters the rescaled equations.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rbm_core._util.arrays import Array
from rbm_core._util.jit import jit

MAX_NODES = 32
MAX_VARIANCE = 1e8


@dataclass(frozen=True, eq=False)
class Sparsity:
    """A law of x: the values ``x`` (K,) have the probabilities ``share`` (K,)."""

    x: Array
    share: Array
    largest: float


HOMOGENEOUS = Sparsity(np.ones(1), np.ones(1), 1.0)


def sparsity_of(p_tilde: ArrayLike | None) -> Sparsity:
    """The law of equally weighted values p_i/p. ``None`` is the homogeneous law."""
    if p_tilde is None:
        return HOMOGENEOUS
    values = np.asarray(p_tilde, dtype=np.float64)
    return tabulate(values.tobytes(), values.shape)


@functools.lru_cache(maxsize=16)
def tabulate(packed: bytes, shape: tuple[int, ...]) -> Sparsity:
    """Check the values, and merge them into at most MAX_NODES."""
    values = np.frombuffer(packed)
    if len(shape) != 1 or not values.size or not 0 <= values.min() <= values.max() < math.inf:
        raise ValueError("p_tilde must be a list of finite, non-negative values p_i/p")
    if abs((mean := values.mean()) - 1) > 1e-4:
        raise ValueError(f"p_tilde must have mean 1, not {mean:g}: divide by its mean")
    x, counts = np.unique((values / mean).round(12), return_counts=True)
    share, largest = counts / len(values), float(x[-1])
    if len(x) > MAX_NODES:  # Golub-Welsch: the law of √x with the same first 2 MAX_NODES moments
        roots, modes = np.linalg.eigh(_jacobi_matrix(np.sqrt(x), share))
        x, share = roots**2, modes[0] ** 2
    return Sparsity(np.maximum(x, 1e-100), share, largest)


def _jacobi_matrix(points: Array, share: Array) -> Array:
    """Multiplication by ``points``, in the basis of their orthonormal polynomials (Lanczos)."""
    basis = np.empty((MAX_NODES, len(points)))
    new = np.sqrt(share)
    for k in range(MAX_NODES):
        basis[k] = new / np.linalg.norm(new)
        new = points * basis[k]
        # The recurrence's two terms, then every row once more, or rounding errors would grow.
        for rows in (basis[max(k - 1, 0) : k + 1], basis[: k + 1]):
            new -= (rows @ new) @ rows
    return (basis * points) @ basis.T


def overlap_law(sparsity: Sparsity, ell: float, p: float = 0.0) -> Array:
    """P(W | x) for ℓ = Lp, shape (K, 2n + 1) for W = -n..n. At p = 0 it is the Skellam law."""
    if ell * sparsity.largest > MAX_VARIANCE:
        raise ValueError(f"ell = L p times the largest p_tilde must be at most {MAX_VARIANCE:g}")
    return _overlap_law(sparsity.x, float(ell), float(p))


@jit()
def _overlap_law(xs: Array, ell: float, p: float) -> Array:
    """Differentiating the generating function (1 - px + px (z + 1/z)/2)^L gives

        (ℓ - (W - 1) p) P(W - 1) = 2 W (1/x - p) P(W) + (ℓ + (W + 1) p) P(W + 1).

    No term is negative, so the ratios P(W)/P(W - 1) can be run down from far out in the tail.
    """
    reach, most = int(9 * math.sqrt(ell * xs[-1])) + 16, ell / p + 0.5 if p else math.inf
    half, width = np.zeros((len(xs), reach + 1)), 0
    for i in range(len(xs)):
        idle, ratio = max(1 - p * xs[i], 1e-30), 0.0
        top = int(min(9 * math.sqrt(ell * xs[i] / idle) + 16, most))
        for w in range(top, 0, -1):
            ratio = (ell - (w - 1) * p) / (2 * w * idle / xs[i] + (ell + (w + 1) * p) * ratio)
            half[i, min(w, reach)] = ratio
        half[i, 0] = total = 1.0
        for w in range(1, reach + 1):
            half[i, w] *= half[i, w - 1]
            total += 2 * half[i, w]
        for w in range(reach + 1):
            if half[i, w] < 2e-15 * min(1.0, ell) * total:
                half[i, w] = 0.0
            elif half[i, w] > 0:
                half[i, w], width = half[i, w] / total, max(width, w)
    law = np.empty((len(xs), 2 * width + 1))
    for i in range(len(xs)):
        for w in range(-width, width + 1):
            law[i, width + w] = half[i, abs(w)]
    return law


def vote_law(L: int, p: float) -> tuple[Array, Array]:
    """The values of W for L features of homogeneous sparsity, and the probability of each."""
    (law,) = overlap_law(HOMOGENEOUS, L * p, p)
    return np.arange(len(law), dtype=np.float64) - len(law) // 2, law
