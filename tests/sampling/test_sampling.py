import exact
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import rbm_core as rc
from rbm_core.sampling import mixing
from rbm_core.sampling.base import Base
from rbm_core.sampling.chains import Chains


def two_modes(hidden, n=10):
    """All off and all on, a few times as likely as each other, with a high barrier between."""
    size = {"relu": 1.3, "linear": 1.3, "bernoulli": 6.0}[hidden]
    rbm = rc.RBM(np.full((n, 1), size), np.zeros(n), [n * size / 2], hidden)
    if hidden == "relu":
        rbm = rc.RBM(np.full((n, 2), [size, -size]), np.zeros(n), rbm.thresholds * [1, -1], hidden)
    off, on = exact.free_energy(rbm, np.array([np.zeros(n), np.ones(n)]))
    # A lopsided base model: a symmetric one would hide faults in the swap.
    metadata = {"data_mean": np.full(n, 0.47)}
    return rbm.replace(fields=np.full(n, (on - off + 1) / n), metadata=metadata)


@pytest.mark.parametrize("n_replicas", [None, 1, 2, 5])
@pytest.mark.parametrize("hidden", exact.KINDS)
def test_samples_follow_the_enumerated_law(device, hidden, n_replicas):
    rbm = exact.small_machine(hidden).replace(metadata={"data_mean": np.linspace(0.1, 0.8, 6)})
    samples = rc.sample(rbm, 20_000, 40, n_replicas, warn=False, device=device)
    assert exact.chi_square_p(samples.visible, exact.law(rbm)) > 1e-3
    assert exact.chi_square_p(samples.visible, exact.law(rbm, beta=0.9)) < 1e-6


@pytest.mark.parametrize("hidden", exact.KINDS)
def test_tempering_crosses_a_barrier_that_stops_gibbs_sampling(device, hidden):
    rbm = two_modes(hidden)
    with pytest.warns(rc.MixingWarning, match="NOT mixed"):
        plain = rc.sample(rbm, 2000, 400, 1, device=device)
    assert exact.chi_square_p(plain.visible, exact.law(rbm)) < 1e-9
    tempered = rc.sample(rbm, 1000, 1000, n_replicas=6, device=device)
    assert exact.chi_square_p(tempered.visible, exact.law(rbm)) > 1e-3
    assert tempered.mixed
    assert tempered.round_trips.mean() > 3
    assert np.ptp(tempered.swap_rates) < 0.05
    assert tempered.betas[[0, -1]].tolist() == [1, 0]


def test_every_replica_follows_its_tempered_law(device):
    rbm = exact.small_machine("relu", scale=1.0)
    samples = rc.sample(rbm, 10_000, 60, 4, warn=False, device=device)
    mean_input = rbm.weights.sum(axis=0) / 2
    for beta, states in zip(samples.betas, samples.replicas, strict=True):
        thresholds = rbm.thresholds - (1 - beta) * mean_input
        tempered = rc.RBM(beta * rbm.weights, beta * rbm.fields, thresholds)
        assert exact.chi_square_p(states, exact.law(tempered)) > 1e-3
        stated = Base.of(rbm).machine_at(rbm, beta)
        np.testing.assert_allclose(exact.law(stated), exact.law(tempered), rtol=1e-5)


def test_a_swap_under_another_law_is_caught(monkeypatch):
    def scaled_free_energy(self, other):
        step, n = self.path.clock[0], self.n_chains
        change = np.repeat(self.path.betas[0, 0] - other[0, step % 2], n)
        return (change * energies[self.states.visible[0] @ 2 ** np.arange(10)[::-1]])[None]

    def p_value():
        return exact.chi_square_p(rc.sample(rbm, 1000, 200, 5, warn=False).visible, exact.law(rbm))

    rbm = two_modes("relu")
    energies = exact.free_energy(rbm, exact.all_states(10))
    assert p_value() > 1e-3
    monkeypatch.setattr(Chains, "log_ratio", scaled_free_energy)
    assert p_value() < 1e-6


@pytest.mark.parametrize("hidden", exact.KINDS)
def test_integer_powers_of_the_law(device, hidden):
    rbm = exact.small_machine(hidden, scale=0.4)
    samples = rc.sample(rbm.power(3), 10_000, 60, warn=False, device=device)
    assert exact.chi_square_p(samples.visible, exact.law(rbm, beta=3)) > 1e-3


@pytest.mark.parametrize("n_replicas", [1, 3])
def test_clamped_units_stay_and_the_rest_follow_the_conditional_law(device, n_replicas):
    rbm, start = exact.small_machine("relu"), np.array([1, 0, 0, 0, 0, 0])
    samples = rc.sample(
        rbm, 10_000, 40, n_replicas, start=start, clamp=np.arange(6) < 2, warn=False, device=device
    )
    assert (samples.replicas[..., :2] == [1, 0]).all()
    conditional = exact.law(rbm).reshape(2, 2, 16)[1, 0]
    assert exact.chi_square_p(samples.visible[:, 2:], conditional / conditional.sum()) > 1e-3


def test_kept_states_are_those_of_shorter_runs(device):
    rbm = exact.small_machine("relu")
    samples = rc.sample(rbm, 7, 20, 1, warm_up=5, keep_every=5, seed=3, warn=False, device=device)
    for kept, n_steps in zip(samples.kept, (10, 15, 20), strict=True):
        assert (
            kept == rc.sample(rbm, 7, n_steps, 1, seed=3, warn=False, device=device).visible
        ).all()
    assert (
        samples.visible != rc.sample(rbm, 7, 20, 1, seed=4, warn=False, device=device).visible
    ).any()


def test_round_trips_when_every_swap_succeeds(device):
    independent = rc.RBM(np.zeros((3, 2)), np.zeros(3), np.zeros(2))
    samples = rc.sample(independent, 5, 400, n_replicas=4, warm_up=0, device=device)
    np.testing.assert_allclose(samples.swap_rates, 1)
    # Each of the 4 states goes round in 8 steps, once it has first been coldest.
    assert (np.abs(samples.round_trips - 200) <= 4).all()


@given(st.floats(0.0, 0.9))
def test_autocorrelation_time_of_an_autoregressive_process(rho):
    traces = lfilter([1], [1, -rho], np.random.default_rng(0).normal(size=(2200, 50)), axis=0)[200:]
    assert mixing.autocorrelation_time(traces) == pytest.approx((1 + rho) / (1 - rho), rel=0.15)
    assert mixing.r_hat(traces) < 1.02


def test_r_hat_sees_offsets_and_drift():
    noise = np.random.default_rng(0).normal(size=(500, 200))
    offsets = np.random.default_rng(1).normal(size=200)
    assert mixing.r_hat(noise + offsets) == pytest.approx(np.sqrt(1 + offsets.var()), rel=0.02)
    assert mixing.r_hat(noise + np.linspace(0, 2, 500)[:, None]) > 1.1
    assert mixing.r_hat(0 * noise + offsets) == np.inf


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_chains": 0}, "n_chains"),
        ({"n_steps": 2.5}, "n_steps"),
        ({"seed": -1}, "seed"),
        ({"warm_up": 600}, "at most 500"),
        ({"clamp": np.ones(6, bool)}, "give start"),
        ({"start": np.ones(6), "clamp": [0, 3]}, "mask"),
        ({"start": np.ones((3, 6)), "n_chains": 4}, "3 rows"),
        ({"device": "tpu"}, "device"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        rc.sample(exact.small_machine("relu"), **options)
