"""Default training, judged by the enumerated law of the machine that it returns."""

import exact
import numpy as np
import pytest
from scipy.special import expit

import rbm_core as rc
from rbm_core.backends import get_backend
from rbm_core.backends.protocol import States
from rbm_core.encoding import as_binary
from rbm_core.training import balanced, checkpoint, fit, frequencies, natural
from rbm_core.training.api import choose_settings
from rbm_core.training.balanced import BalancedLearner

PATTERNS = np.array([[0] * 12, [1] * 12, [0, 1] * 6], np.uint8)
STATES = exact.all_states(12).astype(np.uint8)


def planted(shares, noise=0.01):
    rows = PATTERNS[: len(shares)].repeat(np.rint(500 * np.array(shares)).astype(int), axis=0)
    return rows ^ (np.random.default_rng(0).random(rows.shape) < noise)


def shares_of(rbm, count):
    nearest = (STATES[:, None] != PATTERNS[:count]).sum(axis=2).argmin(axis=1)
    return np.bincount(nearest, exact.law(rbm))


def two_states(log_odds):
    """Return a machine that is nearly all off or all on, and Gibbs steps cannot tell which."""
    return rc.RBM(np.full((12, 1), 8.0), np.full(12, -4.0), [48 - log_odds], "bernoulli")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("hidden", ["relu", "bernoulli"])
@pytest.mark.parametrize(("shares", "noise"), [((0.5, 0.5), 0), ((0.67, 0.3, 0.03), 0.01)])
def test_modes_get_their_weights(hidden, shares, noise):
    rbm = rc.train(planted(shares, noise), hidden=hidden).model
    found = shares_of(rbm, len(shares))
    np.testing.assert_allclose(found, shares, atol=0.03)
    assert found.min() > min(shares) / 2


def test_weighted_rows_count_by_their_weights():
    table = rc.datasets.LabelledData(planted((0.5, 0.5)), weights=np.repeat([4.0, 1], 250))
    np.testing.assert_allclose(shares_of(rc.train(table, 8).model, 2), [0.8, 0.2], atol=0.03)


def test_the_principal_directions_are_those_of_the_covariance():
    rows = rc.datasets.planted_parts(2000, 60, 5, 12, 2)[0]
    covariance, (directions, variances) = np.cov(rows.T, bias=True), natural.Principal.of(rows)
    values = np.linalg.eigvalsh(covariance)[::-1]
    np.testing.assert_allclose(variances, values[:16] + values.mean(), rtol=0.02)
    np.testing.assert_allclose(covariance @ directions, directions * values[:16], atol=0.01)


@pytest.mark.parametrize("first", [1e-3, 100])
def test_the_step_is_its_formula_and_is_shrunk_if_too_bold(any_device, first):
    backend, rbm = get_backend(any_device), exact.small_machine("relu")
    data, chains = np.random.default_rng(0).integers(2, size=(2, 40, 6), dtype=np.uint8)
    machine = rbm.replace().on_device(backend, np.float32)
    states = [
        States(backend.to_device(v[None], np.uint8), backend.zeros((1, 40, 4)))
        for v in (data, chains)
    ]
    for each in states:
        backend.hidden_inputs(machine, *each)
    a, v = data.mean(axis=0), np.vstack([data, chains])
    step = natural.NaturalStep(backend, machine, a, natural.Principal.of(data), 1)
    step.take(*states, None, (first, first), True)

    h, signs = rbm.hidden_mean(v), np.repeat([1, -1], 40) / 40
    c, c_v, c_h = h.mean(axis=0), np.cov(data.T, bias=True), 0.3 * np.cov(h.T, bias=True)
    p_v = np.linalg.inv(c_v + (c_v.trace() / 6 + 1 / 40) * np.eye(6))
    p_h = np.linalg.inv(c_h + (0.3 * c_h.trace() / 4 + 0.1) * np.eye(4))
    dw = p_v @ ((v - a).T * signs) @ (h - c) @ p_h
    dg, db = p_v @ (signs @ v) - dw @ c, p_h @ (signs @ h) - a @ dw
    rate = min(first, np.sqrt(8) / np.std(v @ dg + (h * (v @ dw + db)).sum(axis=1)))
    assert (rate < first) == (first == 100)
    after = machine.weights[0], machine.visible.bias[0, 0], machine.hidden.bias[0, 0]
    before = rbm.weights, rbm.fields, -rbm.thresholds
    for new, old, change in zip(after, before, (dw, dg, db), strict=True):
        np.testing.assert_allclose((backend.to_host(new) - old) / rate, change, atol=1e-3)


def test_fresh_states_show_a_wrong_weight_and_the_tilt_mends_it():
    rbm, rows, random = two_states(1.5), planted((0.5, 0.5), expit(-4)), np.random.default_rng(0)
    target = frequencies.Target(rows, rows.mean(axis=0), natural.Principal.of(rows))
    states = frequencies.fresh_states(get_backend("cpu"), rbm, rows, 50_000, random)
    assert states.mean() == pytest.approx(exact.law(rbm) @ STATES.mean(axis=1), abs=0.03)
    (fault,) = target.faults(rbm, states)
    assert "frequencies are off by about 0.3" in fault
    rbm = rbm.replace(fields=rbm.fields + target.tilt(rbm, states))
    np.testing.assert_allclose(shares_of(rbm, 2), 0.5, atol=0.03)
    states = frequencies.fresh_states(get_backend("cpu"), rbm, rows, 50_000, random)
    assert not target.faults(rbm, states)


def test_a_chain_is_sent_to_a_heavy_mode_that_has_none():
    rows = planted((1,))
    settings = choose_settings(rows, 1, hidden="bernoulli")
    learner = BalancedLearner(get_backend("cpu"), as_binary(rows), rows.mean(axis=0), [settings])
    rbm, state = two_states(10), learner.state()
    learner.restore(
        state | {"weights": rbm.weights, "fields": rbm.fields, "biases": -rbm.thresholds}
    )
    learner._renew()
    assert (learner.chains.states.visible[0].mean(axis=1) > 0.5).sum() == 8


def test_a_run_that_slips_goes_back_to_its_best_machine_at_half_the_rate():
    rows = planted((0.5, 0.5))
    settings = choose_settings(rows, 1, hidden="bernoulli")
    learner = BalancedLearner(get_backend("cpu"), as_binary(rows), rows.mean(axis=0), [settings])
    good = two_states(0)
    for weights, caution in ((good.weights, 1), (3 * good.weights, 0.5)):
        machine = {"weights": weights, "fields": good.fields, "biases": -good.thresholds}
        learner.restore(learner.state() | machine)
        learner._check_progress()
        np.testing.assert_array_equal(learner.machine.weights[0], good.weights)
        assert learner.state()["_caution"] == caution


@pytest.mark.filterwarnings("ignore:The machine is worse")
def test_wrong_frequencies_and_dead_units_are_told():
    # This penalty leaves independent units, whose states fall between the clusters.
    with pytest.warns(UserWarning, match="frequencies are off|dead") as caught:
        rc.train(planted((0.4, 0.3, 0.3)), 8, epochs=60, penalty=10)
    said = " ".join(str(each.message) for each in caught)
    assert "frequencies are off" in said
    assert "8 dead hidden units of 8" in said


@pytest.fixture
def hasty(monkeypatch):
    """Bring every part of a run into a few dozen updates."""
    monkeypatch.setattr(balanced, "_LEAST_RENEWAL_WAIT", 25)
    monkeypatch.setattr(balanced, "_LEAST_TILTED", 0)
    monkeypatch.setattr(balanced, "_TILT_GAINS", [1])


@pytest.mark.filterwarnings("ignore:The machine")
@pytest.mark.parametrize("stop", [23, 55, 59])
def test_an_interrupted_run_ends_as_an_unbroken_one(hasty, tmp_path, monkeypatch, stop):
    rows, advance = planted((0.7, 0.3)), BalancedLearner.advance
    options = {"epochs": 60, "batch_size": 500, "snapshots": [60], "validation": rows[::9]}

    def interrupted(self, pacer):
        advance(self, pacer)
        if self.n_done > stop:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(BalancedLearner, "advance", interrupted)
        patch.setattr(checkpoint, "_SECONDS_BETWEEN", 0)
        patch.setattr(checkpoint, "_LARGEST_COST", np.inf)
        with pytest.raises(KeyboardInterrupt):
            rc.train(rows, 5, checkpoint=tmp_path / "run.npz", **options)
    unbroken = rc.train(rows, 5, **options)
    np.testing.assert_equal(unbroken.snapshots[60].to_dict(), unbroken.model.to_dict())
    for _ in ("resumes", "is already finished"):
        run = rc.train(rows, 5, checkpoint=tmp_path / "run.npz", **options)
        np.testing.assert_equal(run.model.to_dict(), unbroken.model.to_dict())
        np.testing.assert_equal(run.history, unbroken.history)


@pytest.mark.filterwarnings("ignore:The machine")
@pytest.mark.parametrize(
    "device", ["numpy", "emulated", pytest.param("gpu", marks=pytest.mark.gpu)], indirect=True
)
def test_every_device_takes_the_same_steps(hasty, device, monkeypatch):
    monkeypatch.setattr(frequencies, "_STATES", 16)
    options = {"epochs": 30, "batch_size": 500, "n_chains": 10, "gibbs_steps": 1, "snapshots": [10]}
    ours, theirs = (rc.train(planted((0.7, 0.3)), 3, **options, device=d) for d in (device, "cpu"))
    # Later a draw may fall the other way by rounding, and the runs part.
    np.testing.assert_allclose(ours.snapshots[10].weights, theirs.snapshots[10].weights, atol=1e-4)
    np.testing.assert_allclose(ours.model.weights, theirs.model.weights, atol=0.2)


def test_a_choice_by_hand_keeps_the_plain_training():
    rows = planted((0.5, 0.5))
    by_hand = {"learning_rate": 0.1, "final_learning_rate": 0.1, "n_replicas": 1, "method": "cd"}
    for name, value in by_hand.items():
        settings = choose_settings(rows, **{name: value})
        assert (settings.gradient, settings.gibbs_steps) == ("centred", 1)
    settings = choose_settings(rows, epochs=3, penalty=0)
    assert settings.gradient == "natural"
    assert choose_settings(rows, **vars(settings)) == settings
    with pytest.raises(ValueError, match="side by side"):
        fit(as_binary(rows), [settings, settings])


@pytest.mark.filterwarnings("ignore:The machine")
def test_a_sweep_trains_such_machines_one_at_a_time(tmp_path):
    rows, given = planted((0.5, 0.5)), {"n_hidden": 3, "epochs": 4, "gradient": "natural"}
    how = rc.sweeps.Measurement(n_chains=4, n_replicas=1, warm_up=2, n_samples=4)
    machines = rc.sweeps.grid(**given, seed=[0, 1])
    options = {"measurement": how, "workers": 1, "side_by_side": 2, "progress": False}
    result = rc.sweep(rows, machines, tmp_path, **options)
    alone = rc.train(rows, **vars(machines[1])).model
    np.testing.assert_array_equal(result.model(1).weights, alone.weights)
