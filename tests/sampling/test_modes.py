"""The default samplers, which start from a machine's modes, against enumeration."""

import runpy
from pathlib import Path

import exact
import numpy as np
import pytest
import scipy.sparse
from scipy.special import expit, logsumexp, softmax

import rbm_core as rc
from rbm_core.backends import get_backend
from rbm_core.sampling import mixing, modes, particles
from rbm_core.sampling.base import Base
from rbm_core.sampling.jumps import Jump
from rbm_core.sampling.mixture import Mixture

TESTS = Path(__file__).parents[1]
LOPSIDED = Mixture(np.linspace([0.1] * 6, [0.6, 0.9] * 3, 3), np.array([0.7, 0.1, 0.2]))


def needle(n=40, share=0.7):
    """A wide mode, and one state far from it that has ``share`` of the weight."""
    pattern = np.arange(n) % 2
    threshold = 12 * pattern.sum() - n * np.log(2) - np.log(share / (1 - share))
    return rc.RBM(12 * (2 * pattern[:, None] - 1.0), np.zeros(n), [threshold], "bernoulli"), pattern


def test_a_mixture_draws_from_its_density():
    random, law = np.random.default_rng(0), np.exp(LOPSIDED.log_density(exact.all_states(6)))
    assert law.sum() == pytest.approx(1)
    rows = LOPSIDED.draw(LOPSIDED.labels(random.random(20_000)), random)
    assert exact.chi_square_p(rows, law) > 1e-3


def test_fitting_a_mixture_finds_a_rare_cluster():
    random = np.random.default_rng(0)
    labels = random.choice(3, 2000, p=[0.67, 0.3, 0.03])
    patterns = random.integers(0, 2, (3, 40))
    fitted = Mixture.fit(patterns[labels] ^ (random.random((2000, 40)) < 0.02), 6, random)
    nearest = np.abs(fitted.means[:, None] - patterns).sum(axis=2).argmin(axis=1)
    shares = np.bincount(nearest, fitted.shares)
    np.testing.assert_allclose(shares, np.bincount(labels) / 2000, atol=0.002)
    assert len(Mixture.fit(patterns[labels], 6, random).shares) == 3


@pytest.mark.parametrize("hidden", exact.KINDS)
def test_jumps_alone_reach_the_law_but_not_without_the_proposals_ratio(device, monkeypatch, hidden):
    def p_value():
        first = np.zeros((5000, 6), np.uint8)
        chains = Base.of(rbm).chains(get_backend(device), rbm, np.ones((1, 1)), first, 0)
        jump = Jump(chains, LOPSIDED, np.random.default_rng(0))
        for _ in range(150):
            jump.offer(chains)
        rows, inputs = (chains.backend.to_host(each)[0] for each in chains.states)
        np.testing.assert_allclose(inputs, exact.net_input(rbm, rows), atol=1e-5)
        return exact.chi_square_p(rows, exact.law(rbm))

    rbm = exact.small_machine(hidden, scale=0.3)
    assert p_value() > 1e-3
    monkeypatch.setattr(Mixture, "log_density", lambda _, v: np.zeros(v.shape[:-1]))
    assert p_value() < 1e-9


@pytest.mark.parametrize("n_betas", [2, 8])
@pytest.mark.parametrize("hidden", exact.KINDS)
def test_weights_are_exact_for_any_mixture_but_not_for_other_draws(monkeypatch, hidden, n_betas):
    def error():
        runs = particles.anneal(get_backend("cpu"), rbm, n_betas, 50_000, np.random.default_rng(0))
        weights = np.exp(runs.log_weights - exact.log_z(rbm))
        terms = weights[:, None] * np.c_[np.ones(50_000), runs.visible]
        truth = np.append(1, exact.law(rbm) @ exact.all_states(6))
        return (abs(terms.mean(axis=0) - truth) / terms.std(axis=0)).max() * np.sqrt(50_000)

    rbm, step = exact.small_machine(hidden, scale=0.4), particles._Runs.step
    monkeypatch.setattr(particles, "find_modes", lambda *_: LOPSIDED)
    assert error() < 4
    monkeypatch.setattr(particles._Runs, "step", lambda self, beta, k: step(self, beta, 0 * k))
    assert error() > 8


def test_a_trained_machine_whose_heavy_mode_plain_methods_miss():
    rbm = rc.load(TESTS / "fixtures" / "rare-mode-1.npz")
    truth, means = exact.log_z(rbm), exact.law(rbm) @ exact.all_states(16)
    assert rc.log_partition(rbm, 2000, modes=False).value < truth - 0.5
    assert rc.log_partition(rbm).value == pytest.approx(truth, abs=0.03)
    assert rc.log_partition(rbm, 2000, direction="reverse").value == pytest.approx(truth, abs=0.35)
    np.testing.assert_allclose(rc.sample(rbm, 1000, 200).visible.mean(axis=0), means, atol=0.06)
    np.testing.assert_allclose(rc.fill_missing(rbm, np.full(16, np.nan)).mean, means, atol=0.06)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csc_array])
def test_a_needle_gets_its_share(any_device, form):
    rbm, pattern = needle()
    rbm, options = rbm.replace(weights=form(rbm.weights)), {"device": any_device}
    estimate = rc.log_partition(rbm, 40, 200, **options)
    assert estimate.value == pytest.approx(rc.exact_log_partition(rbm), abs=0.1)
    samples = rc.sample(rbm, 200, 20, **options)
    assert samples.mixed
    assert (samples.visible == pattern).all(axis=1).mean() == pytest.approx(0.7, abs=0.13)
    # Knowing two units rules out three quarters of the wide mode.
    filled, share = rc.fill_missing(rbm, pattern, np.arange(40) > 1, **options), 0.7 / 0.775
    assert filled.mixed
    np.testing.assert_allclose(filled.mean[2:], 0.5 + share * (pattern[2:] - 0.5), atol=0.04)


def test_units_of_ones_own_with_a_further_parameter(any_device):
    class Lever(rc.Layer):
        """0 or ``size``, which is a binary unit with larger weights."""

        size: float = 1.0

        def potential(self, h):
            return np.where((h == 0) | (h == self.size), 0.0, np.inf)

        def log_partition(self, x):
            return np.logaddexp(0, self.size * x)

        def mean(self, x):
            return self.size * np.exp(-np.logaddexp(0, -self.size * x))

        def mode(self, x):
            return self.size * (x > 0)

        def draw(self, x, u):
            return self.size * (u * self.size < self.mean(x))

    binary, sizes = exact.small_machine("bernoulli", scale=2), np.array([0.5, 1, 2, 3])
    arguments = binary.weights / sizes, binary.fields, binary.thresholds / sizes
    rbm, options = rc.RBM(*arguments, Lever, parameters={"size": sizes}), {"device": any_device}
    estimate = rc.log_partition(rbm, 40, 300, **options)
    assert abs(estimate.value - exact.log_z(binary)) < 3.5 * estimate.stderr < 0.2
    assert exact.chi_square_p(rc.sample(rbm, 300, 30, **options).visible, exact.law(binary)) > 1e-3


def test_a_mode_that_only_the_data_shows():
    rbm, pattern = needle(60)
    truth = rc.exact_log_partition(rbm)
    stored = rbm.replace(metadata={"data_clusters": pattern[None].astype(np.float32)})
    with pytest.MonkeyPatch.context() as patch:
        # With no starts from the features, nothing else leads to the needle.
        patch.setattr(modes, "feature_strengths", lambda _: [])
        assert rc.log_partition(rbm, 100).value < truth - 1
        assert rc.log_partition(rbm, 100, data=[pattern]).value == pytest.approx(truth, abs=0.05)
        assert rc.log_partition(stored, 100).value == pytest.approx(truth, abs=0.05)
        found = rc.sample(rbm, 400, 20, data=[pattern]).visible
    assert (found == pattern).all(axis=1).mean() == pytest.approx(0.7, abs=0.1)


def test_a_large_machine_with_many_modes():
    random = np.random.default_rng(0)
    weights = random.normal(0, 0.6, (500, 10))
    rbm = rc.RBM(weights, -weights.sum(axis=1) / 2, weights.sum(axis=0) / 2, "bernoulli")
    states = exact.all_states(10)
    inputs = states @ weights.T + rbm.fields
    log_weights = np.logaddexp(0, inputs).sum(axis=1) - states @ rbm.thresholds
    assert rc.log_partition(rbm, 500, 400).value == pytest.approx(logsumexp(log_weights), abs=0.1)
    means = rc.sample(rbm, 400, 150, warn=False).visible.mean(axis=0)
    np.testing.assert_allclose(means, softmax(log_weights) @ expit(inputs), atol=0.11)


def test_starts_that_few_runs_carry_are_not_trusted_and_not_all_alike():
    with pytest.warns(rc.MixingWarning, match="NOT mixed.\n  annealed starts"):
        samples = rc.sample(rc.pretrained("relu"), 50, 0)
    assert len(np.unique(samples.visible, axis=0)) > 20


def test_rows_whose_chains_disagree_are_named(monkeypatch):
    rbm, pattern = needle()
    monkeypatch.setattr(Jump, "offer", lambda *_: None)
    holes = np.arange(40) >= np.array([[2], [2], [40]])
    with pytest.warns(rc.MixingWarning, match="NOT mixed in 1 of 3 rows"):
        filled = rc.fill_missing(rbm, [pattern, 1 - pattern, pattern], holes)
    assert (filled.r_hat < 1.1).tolist() == [False, True, True]
    alone = rc.fill_missing(rbm, pattern, holes[0], n_replicas=1)
    assert not alone.mixed
    assert "too few" in repr(alone)


def test_clamped_chains_are_compared_with_those_that_share_their_law():
    rbm, pattern = needle()
    held, wide = np.arange(40) < 2, np.where(np.arange(40) < 2, pattern, 0)
    with pytest.warns(rc.MixingWarning, match="NOT mixed"):
        rc.sample(rbm, start=[pattern, wide] * 10, clamp=held)
    free = exact.small_machine("relu", scale=0.4)
    starts = np.tile(exact.all_states(6)[::16], (10, 1))
    assert rc.sample(free, start=starts, clamp=held[:6]).mixed
    alone = rc.sample(free, start=starts[:4], clamp=held[:6])
    assert not alone.mixed
    assert "No two chains share a law" in repr(alone)


def test_r_hat_sees_unequal_spreads_and_takes_many_sets_at_once():
    noise = np.random.default_rng(0).normal(size=(500, 20))
    sets = np.array([noise, noise * np.repeat([1, 5], 10), 0 * noise, noise > 1])
    found = mixing.r_hat(sets)
    np.testing.assert_allclose(found, [mixing.r_hat(traces) for traces in sets])
    assert (found > 1.05).tolist() == [False, True, False, False]


@pytest.mark.parametrize("scale", [0, 1000])
@pytest.mark.parametrize("shape", [(1, 1), (3, 2)])
@pytest.mark.parametrize("hidden", ["relu", "bernoulli"])
def test_machines_at_the_edges(hidden, shape, scale):
    rbm = exact.small_machine(hidden, *shape, scale=scale)
    estimate = rc.log_partition(rbm, 100, 200, warn=False)
    truth = pytest.approx(exact.log_z(rbm), abs=3.5 * estimate.stderr, rel=1e-6)
    assert estimate.value == truth or (scale and not estimate.converged)
    filled = rc.fill_missing(rbm, np.full((1, shape[0]), np.nan)).mean[0]
    np.testing.assert_allclose(filled, exact.law(rbm) @ exact.all_states(shape[0]), atol=0.05)


def test_data_is_refused_where_it_would_not_be_used():
    rbm, rows = exact.small_machine("relu"), exact.all_states(6)
    with pytest.raises(ValueError, match="data guides"):
        rc.sample(rbm, n_replicas=1, data=rows)
    with pytest.raises(ValueError, match="data guides"):
        rc.log_partition(rbm, modes=False, data=rows)


@pytest.fixture(scope="module")
def zoo():
    script = runpy.run_path(TESTS.parent / "benchmarks" / "zoo.py")
    return script, list(script["machines"](207, seed=7, largest=12))


# Far shorter runs than the default ones, which the script itself tries.
@pytest.mark.parametrize(
    ("check", "options", "plain"),
    [
        ("check_log_partition", {"n_betas": 80, "n_runs": 800}, {"modes": False}),
        ("check_sample", {"n_chains": 200, "n_steps": 40}, {"n_replicas": 1}),
        ("check_filling", {}, {"n_replicas": 1}),
    ],
)
def test_a_zoo_of_machines_that_mix_badly(zoo, check, options, plain):
    script, machines = zoo
    right, trusted = np.transpose([script[check](m, i, **options) for i, m in enumerate(machines)])
    assert right.mean() >= 0.95
    assert (trusted & ~right).sum() <= 1
    assert trusted.mean() >= 0.9
    assert np.mean([script[check](m, 0, **options, **plain)[0] for m in machines[:36]]) < 0.95
