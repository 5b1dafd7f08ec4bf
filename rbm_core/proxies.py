"""Estimates of the random ensemble's parameters on any machine (supplement III).

Functions of weights take (N, M) arrays and keep sparse ones sparse. Functions of states give one
value a row.
"""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from . import _kernels
from .backends import cpu_sparse
from .binary import as_visible, column_means
from .model import RBM, row_blocks

_MANY_ROWS = 512  # these repay the copy of the weights that the back end's product needs


def _as_reals(x: ArrayLike) -> NDArray[Any]:
    """Return float32 or float64 values, read-only, so that a kernel is compiled once for each."""
    array = np.asarray(x)
    array = array.view() if array.dtype == np.float32 else np.asarray(array, np.float64).view()
    array.setflags(write=False)
    return array


def _each_row(kernel: Any, x: NDArray[Any], *options: Any) -> Any:
    """Reduce the last axis of an array by a kernel that takes a matrix."""
    if not x.ndim or not x.shape[-1]:
        raise ValueError(f"Give a vector, or one in each row, not an array of shape {x.shape}.")
    rows = x if x.flags.c_contiguous else _as_reals(x.copy())
    return kernel(rows.reshape(-1, x.shape[-1]), *options).reshape(x.shape[:-1])[()]


def _is_plain_csc(weights: Any) -> bool:
    if weights.format != "csc" or weights.dtype.char not in "fd":
        return False
    contiguous = weights.data.flags.c_contiguous and weights.indices.flags.c_contiguous
    return contiguous and weights.has_canonical_format


def _as_weights(weights: Any) -> Any:
    """Return a NumPy array of reals, or a contiguous CSC one that lists no entry twice."""
    if not scipy.sparse.issparse(weights):
        weights = _as_reals(weights)
    elif weights.ndim == 2 and not _is_plain_csc(weights):
        real = np.float32 if weights.dtype == np.float32 else np.float64
        weights = scipy.sparse.csc_array(weights, dtype=real, copy=True)
        weights.sum_duplicates()
    if weights.ndim != 2 or 0 in weights.shape:
        raise ValueError(f"weights must have shape (N, M), not {weights.shape}.")
    return weights


def _values(weights: Any) -> NDArray[Any]:
    return _as_reals(weights.ravel("K") if isinstance(weights, np.ndarray) else weights.data)


def _column_sums(weights: Any) -> NDArray[np.float64]:
    """Return Σw, Σ|w|, Σw² and Σw⁴ of each column, (4, M)."""
    if not isinstance(weights, np.ndarray):
        return _kernels.line_sums(_values(weights), weights.indptr.astype(np.int64))
    if weights.flags.f_contiguous:
        return _kernels.line_sums(_values(weights), np.arange(0, weights.size + 1, len(weights)))
    return _kernels.column_sums(_as_reals(np.ascontiguousarray(weights)))


def participation_ratio(x: ArrayLike, a: float = 2) -> Any:
    """Return ``PR_a = (Σ|x|^a)² / Σ|x|^2a`` over the last axis: how many components matter.

    It is K for K equal components and the rest zero, and 0 for a vector of zeros.
    """
    if not a > 0:
        raise ValueError(f"The exponent a must be positive, not {a}.")
    return _each_row(_participation_ratios, _as_reals(x), a)


def _participation_ratios(rows: NDArray[Any], a: float) -> NDArray[np.float64]:
    if a in (1, 2, 3):
        ratios, in_range = _kernels.participation_ratios(rows, int(a))
        if in_range:
            return ratios
    powers = _kernels.relative_sizes(rows)  # at most 1, so that no power overflows
    zeros = powers == 0  # they would leave NumPy's vectorised path
    powers += zeros
    powers **= a
    powers -= zeros
    return _kernels.participation_ratios(_as_reals(powers), 1)[0]


def feature_strengths(weights: Any) -> NDArray[np.float64]:
    """Return Σ_i w_iμ² for each hidden unit."""
    return _column_sums(_as_weights(weights))[2]


def feature_sparsity(weights: Any) -> NDArray[np.float64]:
    """Return PR₂(w_μ)/N for each hidden unit; 0 for one with no weights."""
    weights = _as_weights(weights)
    return _kernels.sparsities(_column_sums(weights), weights.shape[0])


def weight_sparsity(weights: Any) -> float:
    """Return p̂, the effective fraction of nonzero weights (III.D)."""
    sparsities = feature_sparsity(weights)
    return float(sparsities.sum()) / len(sparsities)


def weight_strength(weights: Any) -> float:
    """Return W₂ = Σ w² / M, which is p/T in the random ensemble (III.F)."""
    weights = _as_weights(weights)
    return _kernels.sum_of_squares(_values(weights)) / weights.shape[1]


def _nonzero(strength: float) -> float:
    if strength == 0:
        raise ValueError("All weights are zero, so quantities scaled by W₂ are undefined.")
    return float(strength)


def site_strengths(weights: Any) -> NDArray[np.float64]:
    """Return Σ_μ w_iμ² for each visible unit."""
    weights = _as_weights(weights)
    if not isinstance(weights, np.ndarray):
        return _kernels.scattered_squares(_values(weights), weights.indices, weights.shape[0])
    return (
        _kernels.row_squares(weights) if weights.flags.c_contiguous else _column_sums(weights.T)[2]
    )


def site_sparsity(weights: Any) -> NDArray[np.float64]:
    """Return p̃_i = p_i/p, each visible unit's share of the squared weights, with mean 1 (III.E)."""
    squares = site_strengths(weights)
    return squares * (len(squares) / _nonzero(squares.sum()))


def temperature(weights: Any) -> float:
    """Return the effective temperature T̂ = p̂/W₂ (III.F)."""
    weights = _as_weights(weights)
    sums = _column_sums(weights)
    return float(_kernels.sparsities(sums, weights.shape[0]).sum()) / _nonzero(sums[2].sum())


def normalized_fields(rbm: RBM) -> NDArray[np.float64]:
    """Return g̃_i = g_i/W₂ (supplement Eq. 12)."""
    return rbm.fields.astype(np.float64) / _nonzero(weight_strength(rbm.weights))


def normalized_thresholds(rbm: RBM, v: Any = None) -> NDArray[np.float64]:
    """Return θ̃_μ = θ_μ/√W₂ (supplement Eq. 13), less the mean input over ``v`` if given (III.H)."""
    thresholds = rbm.thresholds.astype(np.float64)
    if v is not None:
        means = column_means(as_visible(v, rbm.n_visible)[0])
        thresholds -= means.astype(rbm.weights.dtype) @ rbm.weights
    return thresholds / _nonzero(weight_strength(rbm.weights)) ** 0.5


def active_units(h: ArrayLike) -> Any:
    """Return L̂ = PR₃(h), the number of strongly active hidden units (III.B).

    The book passes modes, ``rbm.hidden_mode(v)``: sampled h adds thermal noise, and so a few units.
    """
    return participation_ratio(h, 3)


def silent_units(h: ArrayLike) -> Any:
    """Return Ŝ, the number of hidden units at zero. Pass modes: a sampled ReLU is never 0."""
    return _each_row(_kernels.count_zeros, _as_reals(h))


def magnetizations(weights: Any, v: Any) -> NDArray[np.float64]:
    """Return ``m̃_μ = Σ(2v − 1)w / Σ|w|``, each state's overlap with each feature (III.C)."""
    weights = _as_weights(weights)
    n_visible, n_hidden = weights.shape
    rows, single = as_visible(v, n_visible)
    sums, zeros, out = _column_sums(weights), np.zeros(n_hidden), np.empty((len(rows), n_hidden))
    dense, rbm = isinstance(weights, np.ndarray), None
    if dense and len(rows) >= _MANY_ROWS:
        rbm = RBM(weights, np.zeros(n_visible), zeros)
    for block in row_blocks(len(rows), max(n_visible, n_hidden)):
        if rbm is not None:
            inputs = rbm.hidden_input(rows[block])
        elif dense:
            inputs = rows[block].astype(weights.dtype) @ weights
        else:
            inputs = cpu_sparse.product(rows[block], weights, zeros)
        _kernels.overlaps(inputs, sums, out[block])
    return out[0] if single else out


def mean_magnetization(rbm: RBM, v: Any) -> Any:
    """Return m̃, the mean of a state's L̂ largest overlaps, L̂ rounded; 0 if no unit is active."""
    sums = _column_sums(rbm.weights)

    def compute(backend: Any, _machine: Any, _visible: Any, net: Any) -> Any:
        modes = np.empty_like(net)
        backend.moments(rbm.hidden, "mode", net, modes)
        counts, overlaps = np.rint(active_units(modes[0])), modes[0]
        _kernels.overlaps(net[0] + rbm.thresholds, sums, overlaps)
        overlaps.sort()
        return _kernels.means_of_last(overlaps, counts)[None]

    return rbm.map_rows(v, compute)
