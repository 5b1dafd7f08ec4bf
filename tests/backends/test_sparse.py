"""Sparse and single-flip descents, against dense ones, brute force and the replica theory."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import rbm_core as rc

seeded = settings(max_examples=25, derandomize=True, deadline=None)
kinds = st.sampled_from(["relu", "bernoulli", "linear"])


def machine_and_starts(seed, hidden, n_rows=9):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(1, 40, 2)
    weights = rng.normal(size=(n, m)) * (rng.random((n, m)) < rng.random())
    weights = np.sign(weights) / 3 if seed % 2 else weights  # stored in another way
    rbm = rc.RBM(sparse.csc_array(weights), rng.normal(size=n), rng.normal(size=m), hidden)
    return rbm, rng.integers(2, size=(n_rows, n))


@seeded
@given(st.integers(0, 999), kinds, st.sampled_from([0, 1, 1000]), st.sampled_from([1, 41]))
def test_sparse_weights_descend_as_dense_ones_do(device, seed, hidden, max_steps, n_rows):
    rbm, starts = machine_and_starts(seed, hidden, n_rows)
    dense = rbm.replace(weights=rbm.dense_weights())
    for descend, moment in ((rc.ground_states, "mode"), (rc.local_maxima, "mean")):
        ours, expected = (
            descend(each, starts, max_steps=max_steps, device=device) for each in (rbm, dense)
        )
        for name in ("visible", "converged", "cycled", "n_steps"):
            np.testing.assert_array_equal(getattr(ours, name), getattr(expected, name))
        for result in (ours, expected):
            values = getattr(dense, f"hidden_{moment}")(result.visible)
            np.testing.assert_allclose(result.hidden, values, atol=1e-12)


@seeded
@given(st.integers(0, 999), kinds)
def test_single_flips_stop_exactly_where_no_flip_lowers_the_energy(seed, hidden):
    rbm, starts = machine_and_starts(seed, hidden)

    def energy(v):
        return rbm.energy(v, rbm.hidden_mode(v))

    def is_minimum(v):
        return energy(v ^ np.eye(len(v), dtype=v.dtype)).min() > energy(v)

    previous = starts
    for max_steps in (0, 1, 2, 1000):
        end = rc.ground_states(rbm, starts, dynamics="single-flip", max_steps=max_steps)
        assert list(end.converged) == [is_minimum(v) for v in end.visible]
        assert (energy(end.visible) <= energy(previous)).all()
        np.testing.assert_allclose(end.hidden, rbm.hidden_mode(end.visible), atol=1e-12)
        previous = end.visible
    assert end.converged.all()
    assert not rc.ground_states(rbm, end.visible).n_steps.any()
    dense = rc.ground_states(
        rbm.replace(weights=rbm.dense_weights()), starts, dynamics="single-flip"
    )
    np.testing.assert_array_equal(dense.visible, end.visible)


def test_single_flips_reach_the_replica_solution_without_expanding_the_weights():
    model = {"p": 0.1, "alpha": 0.09, "g": -0.02, "theta": 0.095}
    rbm = rc.random_rbm(10_000, **model)
    starts = rc.feature_states(rbm, np.arange(100).reshape(20, 5))
    rc.ground_states(rbm.replace(), starts[0], dynamics="single-flip")  # compiling takes memory
    tracemalloc.start()
    end = rc.ground_states(rbm, starts, dynamics="single-flip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * rbm.n_visible * rbm.n_hidden / 2
    state = rc.theory.solve(L=5, n_visible=10_000, **model)
    assert end.n_steps.any()
    assert end.visible.mean() == pytest.approx(state.q, rel=0.02)
    assert (np.sort(end.hidden)[:, :-5] ** 2).mean() == pytest.approx(state.r, rel=0.08)


@pytest.mark.parametrize("one_size", [True, False])
def test_a_row_descends_alike_alone_and_in_a_crowd(one_size):
    # With no field and no threshold, exact ties are common, and only rounding breaks them.
    rbm = rc.random_rbm(70, alpha=0.3, p=0.4, g=0, theta=0, hidden="linear")
    weights = rbm.weights.astype(float).sign() / 7
    if not one_size:
        weights.data *= np.random.default_rng(0).choice([1, 3], weights.nnz)
    rbm, starts = rbm.replace(weights=weights), np.random.default_rng(0).integers(2, size=(75, 70))
    crowd = rc.ground_states(rbm, starts)
    for name, values in vars(crowd).items():
        alone = [getattr(rc.ground_states(rbm, start), name) for start in starts]
        np.testing.assert_array_equal(values, alone)


def test_a_unit_that_goes_on_and_off_leaves_no_residue(device):
    weights = sparse.csc_array([[0.1], [0.2], [0.3], [0.0]])
    rbm = rc.RBM(weights, [-1] * 4, [0.0], "bernoulli")
    end = rc.ground_states(
        rbm, [[1, 1, 1, 1], [1, 1, 0, 0], [0, 1, 1, 0], [1, 0, 1, 0]], device=device
    )
    assert not end.hidden.any()


def test_layers_too_wide_for_short_indices(device):
    weights = sparse.csc_array(([2.0, 2.0], ([3, 69_999], [0, 0])), shape=(70_000, 1))
    rbm = rc.RBM(weights, np.full(70_000, -1), [0])
    assert list(
        rc.ground_states(rbm, np.arange(70_000) == 3, device=device).visible.nonzero()[0]
    ) == [3, 69_999]


def test_unknown_dynamics_is_refused():
    with pytest.raises(ValueError, match="single-flip"):
        rc.ground_states(*machine_and_starts(0, "relu"), dynamics="parallel")
