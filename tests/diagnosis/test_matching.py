"""Comparisons of a machine with data, against enumeration and simulation."""

import exact
import numpy as np
import pytest

import rbm_core as rc
from rbm_core import diagnosis

QUICK = {"n_chains": 200, "n_steps": 100, "progress": False}
STATES = exact.all_states(12).astype(np.uint8)


def two_states(log_odds, **known):
    weights, fields = np.full((12, 1), 8.0), np.full(12, -4.0)
    return rc.RBM(weights, fields, [48 - log_odds], "bernoulli", known)


def draws(rbm, count, seed=0):
    return STATES[np.random.default_rng(seed).choice(len(STATES), count, p=exact.law(rbm))]


def test_the_likelihood_and_its_error_are_the_enumerated_ones():
    rbm = exact.small_machine("relu", 12, scale=0.3)
    law, log_z = exact.law(rbm), rc.log_partition(rbm, 500, 1000, seed=0)
    found = [rc.held_out_likelihood(rbm, draws(rbm, 200, seed), log_z) for seed in range(100)]
    values, errors = np.transpose([each.machine for each in found])
    assert values.mean() == pytest.approx(law @ np.log(law), abs=0.04)
    assert errors.mean() == pytest.approx(values.std(), rel=0.2)
    means = (rows := draws(rbm, 200, 0)).mean(axis=0)
    assert found[0].independent.value == pytest.approx(np.log(abs(1 - rows - means)).sum() / 200)


def test_repeating_each_row_does_not_shrink_the_error():
    rbm = exact.small_machine("relu", 12, scale=0.3)
    rows, log_z = draws(rbm, 200), rc.log_partition(rbm, 100, seed=0)
    once, often = (rc.held_out_likelihood(rbm, rows.repeat(k, 0), log_z) for k in (1, 10))
    assert often.machine == pytest.approx(once.machine)


def test_a_mode_without_mass_is_shown_and_training_is_blamed():
    rows, rbm = draws(two_states(0), 600), two_states(-21)
    found = rc.diagnose(rbm, rows, **QUICK)
    truth = np.sqrt(((exact.law(rbm) @ STATES - rows.mean(axis=0)) ** 2).mean())
    assert found.match.moments["means"].rms_error == pytest.approx(truth, abs=0.01)
    assert found.match.clusters.off_by == pytest.approx(0.5, abs=0.05)
    assert found.match.fault == "training"
    assert rc.diagnose(two_states(0), rows, **QUICK).match.fault is None


def test_unconverged_annealing_or_drifting_data_takes_the_blame(monkeypatch):
    rows = draws(two_states(0), 600)
    taught = {"data_mean": exact.law(two_states(-3)) @ STATES, "n_rows": 1000}
    assert rc.diagnose(two_states(-3, **taught), rows, **QUICK).match.fault == "data"
    monkeypatch.setattr(rc.LogPartition, "converged", False)
    assert rc.diagnose(two_states(-21), rows, **QUICK).match.fault == "sampling"


def test_a_perfect_machine_reaches_the_ceiling_within_the_noise():
    rbm, found = exact.small_machine("bernoulli", 12, scale=0.9), []
    for seed in range(20):
        data, samples = draws(rbm, 400, seed), draws(rbm, 400, 100 + seed)
        found.append(diagnosis.compare_moments(rbm, data, samples)["correlations"][2:])
    error, noise, r, ceiling = np.mean(found, axis=0)
    assert error == pytest.approx(noise, rel=0.1)
    assert ceiling < 0.9
    assert r == pytest.approx(ceiling, abs=0.06)


def test_shares_and_counts_are_those_of_the_rows():
    rbm = two_states(0)
    data, samples = STATES[[0, -1]].repeat([30, 70], 0), STATES[[0, -1]].repeat([45, 5], 0)
    found = diagnosis.cluster_shares(rbm, data, samples)
    np.testing.assert_allclose(found.shares, [[0.7, 0.3], [0.1, 0.9]])
    laws = diagnosis.active_counts(rbm, data, samples)
    np.testing.assert_allclose(laws[:, [0, 12]], [[0.3, 0.7], [0.9, 0.1]])


@pytest.mark.parametrize(("flips", "accuracy"), [(0.02, 0), (0.5, 0.5), (None, 1)])
def test_adversarial_accuracy_tells_copies_from_peers_and_strangers(flips, accuracy):
    random, rbm = np.random.default_rng(0), rc.RBM(np.zeros((60, 1)), np.zeros(60), [0])
    data = random.random((600, 60)) < (0.5 if flips else 0.1)
    samples = data ^ (random.random(data.shape) < (flips or 0.9))
    found = diagnosis.copying(rbm, data, samples)
    np.testing.assert_allclose(found.accuracy, accuracy, atol=0.05)
    gaps = (samples[:, None] != data).sum(axis=2)
    np.testing.assert_array_equal(found.distances[1], gaps.min(axis=1))
    assert found.distances[0].min() > 0 or not flips
