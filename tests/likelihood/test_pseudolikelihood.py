import tracemalloc

import exact
import numpy as np
import pytest
import scipy.sparse

import rbm_core as rc


@pytest.mark.parametrize("hidden", exact.KINDS)
@pytest.mark.parametrize("shape", [(1, 1), (150, 9), (7, 1100)])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csc_array])
def test_any_shape_agrees_with_free_energies_after_each_flip(hidden, shape, form):
    rbm = exact.small_machine(hidden, *shape, scale=0.3)
    rbm = rbm.replace(weights=form(rbm.weights * (abs(rbm.weights) > 0.2)))
    v = np.random.default_rng(0).integers(2, size=(3, shape[0]))
    flipped = v[:, None] ^ np.eye(shape[0], dtype=int)
    costs = exact.free_energy(rbm, flipped) - exact.free_energy(rbm, v)[:, None]
    truth = -np.logaddexp(0, -costs).mean(axis=1)
    np.testing.assert_allclose(rc.pseudo_log_likelihood(rbm, v), truth, atol=1e-10)


def test_sparse_weights_are_not_expanded():
    rbm = rc.random_rbm(3000, 1, 0.001, 0, 0)
    rbm = rbm.replace(weights=rbm.weights.astype(float))
    v = rc.feature_states(rbm, [0, 1])
    rc.pseudo_log_likelihood(rbm.replace(), v)  # compiling takes memory
    tracemalloc.start()
    rc.pseudo_log_likelihood(rbm, v)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rbm.n_visible * rbm.n_hidden
