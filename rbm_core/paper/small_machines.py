"""Machines small enough to enumerate, on which the book checks its claims exactly."""

import numpy as np
from scipy.special import softmax

from .._util.arrays import Array, Bits
from ..model import RBM


def all_states(n_visible: int) -> Bits:
    """Return the 2^N visible states in counting order, the first unit being the highest bit."""
    return np.indices([2] * n_visible, np.uint8).reshape(n_visible, -1).T.copy()


def exact_law(rbm: RBM) -> Array:
    """Return P(v) for each of `all_states`."""
    return softmax(-rbm.free_energy(all_states(rbm.n_visible)))


def frequencies(states: Bits) -> Array:
    """Return the share of the rows that equal each of `all_states`."""
    shape = [2] * states.shape[1]
    codes = np.ravel_multi_index(tuple(states.T), shape)
    return np.bincount(codes, minlength=np.prod(shape)) / len(states)


def interactions(rbm: RBM) -> Array:
    """Expand −F(v) in products of visible units, by inclusion and exclusion.

    The result has N axes of length 2: entry (1, 0, 1, 0, …) multiplies v₁v₃.
    """
    terms = -rbm.free_energy(all_states(rbm.n_visible)).reshape([2] * rbm.n_visible)
    for axis in range(rbm.n_visible):
        terms = np.diff(terms, axis=axis, prepend=0)
    return terms


def couplings(rbm: RBM) -> Array:
    """Return the coefficients J_ij of v_i v_j in −F(v), for the pairs i < j."""
    singles = np.eye(rbm.n_visible, dtype=int)
    first, second = np.triu_indices(rbm.n_visible, 1)
    return interactions(rbm)[tuple((singles[first] + singles[second]).T)]


def largest_interactions(rbm: RBM) -> Array:
    """Return the largest size of an interaction among 1, 2, …, N units."""
    sizes, orders = np.abs(interactions(rbm)).ravel(), all_states(rbm.n_visible).sum(axis=1)
    return np.array([sizes[orders == order].max() for order in range(1, rbm.n_visible + 1)])


def beyond_pairs(rbm: RBM) -> float:
    """Return the largest interaction of three or more units over the largest of two."""
    terms = largest_interactions(rbm)
    return float(terms[2:].max() / terms[1])


def ten_units(hidden: str) -> RBM:
    """Return the machine that the chapter on the model builds, with that kind of hidden unit."""
    weights = np.random.default_rng(0).normal(0, 0.7, (6, 4))
    return RBM(weights, np.full(6, -0.5), np.full(4, 0.3), hidden)


def single_units(net_inputs: Array, hidden: str) -> RBM:
    """Return a machine whose hidden units receive these values of I − θ when v = [0]."""
    return RBM(np.zeros((1, len(net_inputs))), [0], -net_inputs, hidden)


def two_modes(n_visible: int = 10, odds: float = 3.0) -> RBM:
    """Return a machine that is nearly always all off or, ``odds`` times as often, all on.

    It has ``n_visible`` visible units.
    """
    weight = 1.3
    fields = np.full(n_visible, np.log(odds) / n_visible)
    return RBM(np.full((n_visible, 1), weight), fields, [n_visible * weight / 2], "linear")
