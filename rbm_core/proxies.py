"""Estimates of the random ensemble's parameters on any machine (supplement III).

Functions of weights take (N, M) arrays and keep sparse ones sparse. Given (N, q, M), they take for
w_iμ² the sum over the categories, as in Eq. B.2 of Tubiana, Cocco & Monasson's Neural Computation
paper (2019). Functions of states give one value a row. Sums are in float64, and avoid BLAS, whose
rounding depends on its threads.
"""

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from ._util.arrays import Array, row_blocks
from .model import RBM
from .table import Data

type Matrix = Array | scipy.sparse.sparray
type Weights = ArrayLike | scipy.sparse.sparray


def _precise_copy(weights: Weights) -> Matrix:
    """Return the weights in float64; sparse ones list each entry once."""
    if scipy.sparse.issparse(weights):
        copy = scipy.sparse.csc_array(weights, dtype=np.float64, copy=True)
        copy.sum_duplicates()
    else:
        copy = np.array(weights, np.float64)
        copy = np.linalg.norm(copy, axis=1) if copy.ndim == 3 else copy
    if copy.ndim != 2 or 0 in copy.shape:
        raise ValueError(f"weights must have shape (N, M), not {copy.shape}.")
    return copy


def _as_vectors(x: ArrayLike) -> NDArray[np.number]:
    vectors = np.asarray(x)
    if not vectors.ndim or not vectors.shape[-1]:
        raise ValueError(
            f"Give a vector, or one in each row, not an array of shape {vectors.shape}."
        )
    return vectors


def _divide(top: Array, bottom: Array) -> Array:
    """Return ``top / bottom``, with 0 where the bottom is 0."""
    return top / np.where(bottom == 0, np.inf, bottom)


def _square(matrix: Matrix) -> Matrix:
    """Square each entry in place, as a second copy would take longer than the sums do."""
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    values *= values
    return matrix


def _nonzero(strength: float) -> float:
    if strength == 0:
        raise ValueError("All weights are zero, so quantities scaled by W₂ are undefined.")
    return float(strength)


def participation_ratio(x: ArrayLike, a: float = 2) -> Array:
    """Return ``PR_a = (Σ|x|^a)² / Σ|x|^2a`` over the last axis: how many components matter.

    It is K if ``x`` has K equal components and the rest zero, and 0 for a vector of zeros. The
    larger the exponent ``a``, the less small components count.
    """
    if not a > 0:
        raise ValueError(f"The exponent a must be positive, not {a}.")
    vectors = _as_vectors(x)
    rows = vectors.reshape(-1, vectors.shape[-1])
    ratios = np.empty(len(rows))
    for block in row_blocks(*rows.shape):
        sizes = abs(rows[block].astype(np.float64))
        sizes = _divide(sizes, sizes.max(axis=1, keepdims=True))  # so that no power overflows
        powers = sizes * sizes * sizes if a == 3 else sizes**a  # pow() is slow at 0
        ratios[block] = _divide(powers.sum(axis=1) ** 2, (powers * powers).sum(axis=1))
    return ratios.reshape(vectors.shape[:-1])[()]


def feature_strengths(weights: Weights) -> Array:
    """Return Σ_i w_iμ² for each hidden unit."""
    return _square(_precise_copy(weights)).sum(axis=0)


def feature_sparsity(weights: Weights) -> Array:
    """Return PR₂(w_μ)/N for each hidden unit; 0 for one with no weights."""
    squares = _square(_precise_copy(weights))
    second = squares.sum(axis=0)
    fourth = _square(squares).sum(axis=0)
    return _divide(second**2, fourth) / squares.shape[0]


def weight_sparsity(weights: Weights) -> float:
    """Return p̂, the effective fraction of nonzero weights (III.D)."""
    return float(feature_sparsity(weights).mean())


def weight_strength(weights: Weights) -> float:
    """Return W₂ = Σ w² / M, which is p/T in the random ensemble (III.F)."""
    return float(feature_strengths(weights).mean())


def site_strengths(weights: Weights) -> Array:
    """Return Σ_μ w_iμ² for each visible unit."""
    return _square(_precise_copy(weights)).sum(axis=1)


def site_sparsity(weights: Weights) -> Array:
    """Return p̃_i = p_i/p, each visible unit's share of the squared weights, with mean 1 (III.E)."""
    strengths = site_strengths(weights)
    return strengths / _nonzero(strengths.mean())


def temperature(weights: Weights) -> float:
    """Return the effective temperature T̂ = p̂/W₂ (III.F)."""
    return weight_sparsity(weights) / _nonzero(weight_strength(weights))


def normalized_fields(rbm: RBM) -> Array:
    """Return g̃_i = g_i/W₂ (supplement Eq. 12)."""
    return rbm.fields.astype(np.float64) / _nonzero(weight_strength(rbm.weights))


def normalized_thresholds(rbm: RBM, v: Data | None = None) -> Array:
    """Return θ̃_μ = θ_μ/√W₂ (supplement Eq. 13), less the mean input over ``v`` if given (III.H)."""
    thresholds = rbm.thresholds.astype(np.float64)
    if v is not None:
        means = rbm.encoder.encode(v, states=True).means()
        thresholds -= means.astype(rbm.weights.dtype) @ rbm.flat.weights
    return thresholds / _nonzero(weight_strength(rbm.weights)) ** 0.5


def active_units(h: ArrayLike) -> Array:
    """Return L̂ = PR₃(h), the number of strongly active hidden units (III.B).

    The book passes modes, ``rbm.hidden_mode(v)``: sampled h adds thermal noise, and so a few units.
    """
    return participation_ratio(h, 3)


def silent_units(h: ArrayLike) -> NDArray[np.int64]:
    """Return Ŝ, the number of hidden units at zero. Pass modes: a sampled ReLU is never 0."""
    return (_as_vectors(h) == 0).sum(axis=-1)


def _totals(weights: Weights) -> tuple[Array, Array]:
    """Return the sum and the difference of each unit's largest and least input: Σw and Σ|w|."""
    if np.ndim(weights) == 3:
        array = np.asarray(weights, float)
        most, least = array.max(axis=1).sum(axis=0), array.min(axis=1).sum(axis=0)
        return most + least, most - least
    precise = _precise_copy(weights)
    return precise.sum(axis=0), abs(precise).sum(axis=0)


def _overlaps(inputs: NDArray[np.floating], total: Array, size: Array) -> Array:
    """Return m̃ from the inputs I = v·w, since Σ(2v − 1)w = 2I − Σw."""
    return _divide(2 * inputs - total, size).clip(-1, 1)  # rounding may pass ±1


def magnetizations(weights: Weights, v: Data) -> Array:
    """Return ``m̃_μ = Σ(2v − 1)w / Σ|w|``, each state's overlap with each feature (III.C)."""
    totals, (*sites, n_hidden) = _totals(weights), np.shape(weights)
    rbm = RBM(weights, np.zeros(sites), np.zeros(n_hidden)).flat
    rows, bare = rbm.encoder.states(v)
    overlaps = np.empty((len(rows), n_hidden))
    for block in row_blocks(len(rows), max(rbm.n_visible, n_hidden)):
        overlaps[block] = _overlaps(rbm.hidden_input(rows[block]), *totals)
    return overlaps[bare]


def mean_magnetization(rbm: RBM, v: Data) -> Array:
    """Return m̃, the mean of a state's L̂ largest overlaps, L̂ rounded; 0 if no unit is active."""
    (rows, bare), totals = rbm.encoder.states(v), _totals(rbm.weights)
    means, rbm = np.empty(len(rows)), rbm.flat
    for block in row_blocks(len(rows), max(rbm.n_visible, rbm.n_hidden)):
        counts = np.rint(active_units(rbm.hidden_mode(rows[block])))
        ranked = np.sort(_overlaps(rbm.hidden_input(rows[block]), *totals))[:, ::-1]
        largest = np.arange(rbm.n_hidden) < counts[:, None]
        means[block] = _divide(ranked.sum(axis=1, where=largest), counts)
    return means[bare]
