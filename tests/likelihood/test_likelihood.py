import exact
import numpy as np
import pytest
import scipy.linalg

import rbm_core as rc


@pytest.mark.parametrize("shape", [(6, 4), (15, 3), (3, 9)])
@pytest.mark.parametrize("hidden", exact.KINDS)
def test_enumeration(hidden, shape):
    rbm = exact.small_machine(hidden, *shape)
    log_z = rc.exact_log_partition(rbm)
    assert log_z == pytest.approx(exact.log_z(rbm), abs=1e-11)
    assert np.exp(rc.log_likelihood(rbm, exact.all_states(shape[0]), log_z)).sum() == pytest.approx(
        1
    )


def test_enumeration_refuses_a_large_machine():
    with pytest.raises(ValueError, match="log_partition"):
        rc.exact_log_partition(exact.small_machine("relu", 40, 3))


@pytest.mark.parametrize(
    "options", [{}, {"modes": False}, {"modes": False, "direction": "reverse"}], ids=str
)
@pytest.mark.parametrize("hidden", exact.KINDS)
def test_stated_errors_are_the_real_ones(device, hidden, options):
    rbm = exact.small_machine(hidden, 10, 6)
    runs = [rc.log_partition(rbm, 60, 100, seed, **options, device=device) for seed in range(30)]
    scores = np.array([(run.value - exact.log_z(rbm)) / run.stderr for run in runs])
    assert abs(scores.mean()) < 3.5 / np.sqrt(len(runs))
    assert 0.6 < scores.std() < 1.5


def test_two_temperatures_are_plain_importance_sampling(device):
    rbm = exact.small_machine("relu", scale=0.3)
    estimate = rc.log_partition(rbm, 2, 100_000, device=device)
    assert abs(estimate.value - exact.log_z(rbm)) < 4 * estimate.stderr < 0.02


@pytest.mark.parametrize("hidden", exact.KINDS)
def test_full_size_machine_of_independent_blocks(device, hidden):
    blocks = [exact.small_machine(hidden, 8, 4, seed=seed) for seed in range(98)]
    rbm = rc.RBM(
        scipy.linalg.block_diag(*(block.weights for block in blocks)),
        np.concatenate([block.fields for block in blocks]),
        np.concatenate([block.thresholds for block in blocks]),
        hidden,
    )
    truth = sum(exact.log_z(block) for block in blocks)
    random = np.random.default_rng(0)
    draws = [random.choice(exact.all_states(8), 40, p=exact.law(block)) for block in blocks]
    for options in ({}, {"modes": False}, {"direction": "reverse", "start": np.hstack(draws)}):
        estimate = rc.log_partition(rbm, 1500, 40, **options, device=device)
        assert abs(estimate.value - truth) < 3.5 * estimate.stderr < 1


@pytest.mark.parametrize("modes", [True, False])
def test_a_hurried_run_says_so(modes):
    rbm = rc.pretrained("relu")
    with pytest.warns(rc.MixingWarning, match="NOT converged"):
        assert not rc.log_partition(rbm, 5, modes=modes).converged


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("hidden", exact.KINDS)
def test_pseudo_likelihood_is_the_mean_enumerated_conditional(hidden, dtype):
    rbm = exact.small_machine(hidden, dtype=dtype)
    law = exact.law(rbm).reshape([2] * 6)
    truth = np.mean([np.log(law / law.sum(axis=i, keepdims=True)) for i in range(6)], axis=0)
    found = rc.pseudo_log_likelihood(rbm, exact.all_states(6))
    np.testing.assert_allclose(found, truth.ravel(), atol=30 * np.finfo(dtype).eps)
