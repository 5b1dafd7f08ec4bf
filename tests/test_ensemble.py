import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats

from rbm_core import proxies
from rbm_core.ensemble import feature_states, random_rbm

MODEL = {"n_visible": 2000, "alpha": 0.6, "p": 0.1, "g": -0.02, "theta": 0.3}


@pytest.mark.parametrize("p_tilde", [None, [0.2, 1.8], [0, 0.5, 2.5, 1]])
def test_weights_follow_the_three_point_law(p_tilde):
    rbm = random_rbm(**MODEL | {"p": 0.3}, p_tilde=p_tilde)
    assert sparse.issparse(rbm.weights)
    signs = rbm.dense_weights() * np.sqrt(2000)
    assert signs.shape == (2000, 1200)
    np.testing.assert_allclose(np.unique(signs), [-1, 0, 1], rtol=1e-6)
    ratios = p_tilde or [1]
    for ratio, rows in zip(ratios, np.split(np.rint(signs), len(ratios)), strict=True):
        for sign in (-1, 1):
            assert stats.binomtest((rows == sign).sum(), rows.size, 0.15 * ratio).pvalue > 1e-3


def test_features_are_independent():
    signs = np.sign(random_rbm(**MODEL).dense_weights())
    overlaps = (signs.T @ signs)[np.triu_indices(1200, 1)]
    assert overlaps.var() == pytest.approx(2000 * 0.1**2, rel=0.02)
    assert abs(signs).sum(axis=0).var() == pytest.approx(2000 * 0.1 * 0.9, rel=0.15)


def test_p_one_has_no_zero():
    assert random_rbm(50, 0.1, 1, 0, 0, hidden="linear").weights.nnz == 250


def test_temperature_divides_the_energy():
    plain, cold = (random_rbm(**MODEL, temperature=t) for t in (1, 0.01))
    v = feature_states(plain, [3, 5])
    energies = [rbm.energy(v, rbm.hidden_mode(v)) for rbm in (plain, cold)]
    assert energies[1] == pytest.approx(energies[0] / 0.01, abs=1e-3)  # float32 terms of 300
    assert proxies.temperature(cold.weights) == pytest.approx(0.01, rel=1e-5)


def test_the_seed_decides_the_weights():
    first, again, other = (random_rbm(**MODEL, seed=seed).weights for seed in (1, 1, 2))
    assert (first != again).nnz == 0 < (first != other).nnz


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.integers(1, 30), st.integers(1, 300), st.booleans())
def test_feature_states_are_a_majority_vote(L, n_rows, dense):
    rbm = random_rbm(300, 0.2, 0.5, -0.02, 0.3)
    signs = np.sign(rbm.dense_weights()).astype(int)
    rbm = rbm.replace(weights=rbm.dense_weights()) if dense else rbm
    features = np.random.default_rng(L).random((n_rows, 60)).argsort()[:, :L]
    expected = signs[:, features].sum(axis=2).T >= 1
    np.testing.assert_array_equal(feature_states(rbm, features), expected)
    np.testing.assert_array_equal(feature_states(rbm, features[0]), expected[0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_visible": 0}, "n_visible"),
        ({"alpha": 1e-9}, "no hidden unit"),
        ({"p": 0}, "p must"),
        ({"temperature": 0}, "temperature must"),
        ({"p_tilde": [0, 2], "p": 0.6}, "above 1"),
        ({"p_tilde": np.ones(3000)}, "3000 values"),
        ({"n_visible": 10**7}, "limit"),
        ({"hidden": "bernoulli"}, "continuous"),
    ],
)
def test_bad_ensembles_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        random_rbm(**MODEL | change)


@pytest.mark.parametrize("features", [[], [0.5], [-1], [10], [1, 1], 3])
def test_bad_features_are_refused(features):
    with pytest.raises(ValueError, match="features"):
        feature_states(random_rbm(20, 0.5, 0.5, 0, 0), features)
