import numpy as np
import pytest
from scipy import stats

from rbm_core import deep
from rbm_core.deep import _kernels, noisy_or, sampler


def test_the_network_sampler_keeps_the_joint_distribution():
    result = deep.geweke_network(n_chains=300, n_sweeps=12)
    assert result.worst < 4, result.z


def test_the_published_ratio_fails():
    result = deep.geweke_network(n_chains=50, n_sweeps=12, ratio=deep.published_birth_ratio)
    assert result.z["width 1"] > 5


def test_forgetting_the_tempering_fails(monkeypatch):
    monkeypatch.setattr(sampler.Sampler, "_powers", lambda self, m: np.ones(4))
    assert deep.geweke_network(n_chains=60, n_sweeps=8).worst > 5


def test_the_noisy_or_sampler_keeps_the_joint_distribution():
    result = deep.geweke_causes(n_chains=250, n_sweeps=8)
    assert result.worst < 4, result.z


def test_a_wrong_rate_of_new_causes_fails(monkeypatch):
    correct = noisy_or._update_edges

    def faulty(state, *arguments):
        state.alpha *= 2
        correct(state, *arguments)
        state.alpha /= 2

    monkeypatch.setattr(noisy_or, "_update_edges", faulty)
    assert deep.geweke_causes(n_chains=80, n_sweeps=8).z["causes"] > 5


def test_splits_and_merges_alone_keep_the_joint_distribution(monkeypatch):
    def only_these(state, signs, rng):
        for _ in range(10):
            noisy_or._split_or_merge(state, signs.T, rng)

    monkeypatch.setattr(noisy_or, "sweep", only_these)
    with np.errstate(invalid="ignore"):  # the parameters do not move
        z = deep.geweke_causes(n_chains=400, n_sweeps=3).z
    assert all(abs(z[name]) < 4 for name in ("causes", "edges", "twins", "states", "misfit")), z


@pytest.mark.parametrize("bound", [-2.0, 0.0, 0.7, 30.0])
def test_saturated_pixels_follow_the_truncated_normal(bound):
    rng = np.random.default_rng(0)
    draws = [_kernels.normal_above(bound, rng) for _ in range(2000)]
    assert stats.kstest(draws, stats.truncnorm(bound, np.inf).cdf).pvalue > 1e-3
