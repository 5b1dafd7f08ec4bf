import math

import numpy as np
import pytest

import rbm_core as rc
from rbm_core.paper import random_machines as experiments


def test_retrieval_agrees_with_the_finite_size_theory():
    run = experiments.survival(3000, [4], n_runs=200, progress=False)[4]
    state = rc.theory.solve(4, **experiments.FIG_3B, n_visible=3000)
    assert run.survived.all()
    assert run.m_tilde.mean() == pytest.approx(state.m_tilde, abs=0.005)
    assert run.activity.mean() == pytest.approx(state.activity, rel=0.02)
    # Features differ in size, which adds a term of order Lp/N that the theory leaves out.
    assert run.energy.mean() == pytest.approx(state.energy, abs=4 * 0.1 / (2 * 3000))
    assert run.r.mean() == pytest.approx(state.r, rel=0.15)


def test_crosstalk_recruits_as_many_units_as_each_echo_predicts():
    # The count comes from a far tail and varies between machines; the ratio of two counts does not.
    scan, excess = experiments.capacity_scan([0.12], n_visible=40_000, n_runs=30), []
    for dynamics, echo in {"single-flip": 0.5, "alternating": "sticky"}.items():
        model = {"L": 5, "n_visible": 40_000, "echo": echo, **experiments.CROSSTALK}
        quiet, noisy = (rc.theory.solve(alpha=alpha, **model).q for alpha in (0, 0.12))
        excess.append(scan[dynamics][0.12].recruited.mean() / (noisy - quiet))
    assert 0.5 < excess[0] < 2
    assert excess[1] == pytest.approx(excess[0], rel=0.3)


def test_nothing_survives_well_past_the_theory_s_limit():
    L = experiments.most_features(1000) + 3
    assert not experiments.survival(1000, [L], n_runs=10, progress=False)[L].survived.any()


def test_spread_of_the_magnetisation_agrees_with_the_theory():
    rbm = rc.random_rbm(5000, 0.5, 0.02, -0.1 * 0.02, 1.5 * 0.02**0.5, p_tilde=[0.2, 1.8])
    state = rc.theory.solve_sparse(0.4, 0.5, 1.5, -0.1, [0.2, 1.8])
    features = experiments.choose_features(rbm, 20, 400, np.random.default_rng(0))
    overlaps = rc.proxies.magnetizations(rbm.weights, rc.feature_states(rbm, features))
    measured = np.take_along_axis(overlaps, features, axis=1).mean(axis=1)
    assert measured.std() == pytest.approx(rc.theory.m_tilde_spread(state, 5000), rel=0.12)


def test_distance_agrees_with_the_theory():
    model = {"alpha": 0.1, "p": 0.1, "g": -0.02, "theta": 0.3, "p_tilde": [0.2, 1.8]}
    rbm = rc.random_rbm(5000, **model)
    features = np.arange(500).reshape(100, 5)
    first, second = (
        rc.ground_states(rbm, rc.feature_states(rbm, three), progress=False).visible
        for three in (features[:, :3], features[:, 2:])
    )
    expected = rc.theory.distance(rc.theory.solve(3, **model), 0.2)
    assert (first != second).mean() == pytest.approx(expected, rel=0.02)


def test_regimes_have_one_many_and_a_few_strong_units():
    ends = experiments.regimes()
    counts = {name: rc.proxies.active_units(end.hidden) for name, end in ends.items()}
    assert round(counts["ferromagnetic"]) == 1
    assert round(counts["compositional"]) == 6
    assert counts["spin glass"] > 30


def test_a_state_holds_when_cold_and_melts_when_warm():
    scan = experiments.melting(0.2, [0.01, 0.2], feature_size=500, n_steps=20)
    np.testing.assert_allclose(scan.predicted, [0.9, 0], atol=1e-3)
    np.testing.assert_allclose(scan.m_tilde, scan.predicted, atol=0.04)


def test_retrieval_refuses_what_it_cannot_measure():
    rbm = rc.random_rbm(50, **experiments.FIG_3B)
    for machine, L, message in [
        (rc.RBM(np.ones((2, 2)), np.zeros(2), np.zeros(2)), 1, "random_rbm"),
        (rbm, 0, "L must"),
        (rbm, 31, "at most"),
    ]:
        with pytest.raises(ValueError, match=message):
            experiments.retrieve(machine, L, 2)


def test_half_way_interpolates():
    runs = {
        key: experiments.Retrieval(np.arange(4) < count, *np.zeros((5, 4)))
        for key, count in {1: 4, 2: 3, 5: 0}.items()
    }
    assert experiments.half_way(runs) == pytest.approx(3)
    assert math.isnan(experiments.half_way({1: runs[1]}))
    scan = experiments.Melting(np.arange(4.0), np.array([0.8, 0.6, 0.2, 0.5]), *np.zeros((2, 4)))
    assert scan.half_way() == pytest.approx(1.5)
