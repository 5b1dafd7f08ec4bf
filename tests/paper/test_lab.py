import exact
import numpy as np
import pytest

import rbm_core as rc
from rbm_core._util import storage
from rbm_core.backends import numpy as plain
from rbm_core.paper import Lab, equilibrium, freshness, mnist, small_machines
from rbm_core.paper import lab as lab_module

STORED = sorted(lab_module.SHIPPED.glob("*.npz"))


def refuse():
    raise AssertionError("This run should have been loaded.")


def test_a_retrained_run_is_kept_with_its_provenance(tmp_path):
    made = Lab("paper", tmp_path).stored("demo", {"seed": 3}, lambda: {"x": np.arange(3)})
    loaded = Lab("paper", tmp_path).stored("demo", {"seed": 3}, refuse)
    np.testing.assert_equal(vars(loaded), vars(made))
    assert loaded.provenance["command"] == "rbm-core book --retrain"
    with pytest.raises(ValueError, match="--retrain"):
        Lab("paper", tmp_path).stored("demo", {"seed": 4}, refuse)


@pytest.mark.parametrize("profile", ["quick", "paper"])
def test_quick_and_retrain_never_load_the_shipped_runs(tmp_path, profile):
    assert Lab(profile, tmp_path).stored("training-relu", {}, lambda: {"new": 1}).content == {
        "new": 1
    }


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_shipped_runs_come_from_a_clean_commit(path):
    provenance = storage.read(path, "run", lab_module.FORMAT_VERSION)["provenance"]
    assert int(provenance["commit"], 16)
    assert provenance["command"]
    assert provenance["settings"]


def test_no_shipped_run_fails_the_checks_that_it_records():
    assert not {name: why for name, why in lab_module.stale_runs().items() if "changed" in why}


def test_a_change_of_draws_makes_stale_the_runs_that_use_them(tmp_path, monkeypatch):
    for job in freshness.JOBS:
        Lab("paper", tmp_path).stored(job, {}, dict, [job])
    monkeypatch.setattr(freshness, "result", freshness.result.__wrapped__)
    assert not lab_module.stale_runs(tmp_path)
    monkeypatch.setattr(plain, "HIDDEN_STREAM", 7)
    expected = {job: f"{job} changed" for job in freshness.JOBS if job != "deep"}
    assert lab_module.stale_runs(tmp_path) == expected


def test_shipped_runs_fit_their_budget():
    assert 0 < sum(path.stat().st_size for path in lab_module.SHIPPED.rglob("*")) < 20e6


@pytest.mark.parametrize("hidden", exact.KINDS)
def test_pretrained_machines_predict_unseen_pixels(hidden):
    rbm, (train, test) = rc.pretrained(hidden), rc.datasets.mnist()
    assert (rbm.hidden, rbm.weights.shape) == (hidden, (784, 400))
    assert rbm.metadata["provenance"]["settings"]["seed"] == 0
    means = train.mean(axis=0).clip(1e-5)
    independent = np.log(np.where(test[:100], means, 1 - means)).mean()
    assert rc.pseudo_log_likelihood(rbm, test[:100]).mean() > independent / 3


def test_the_stored_likelihood_belongs_to_the_stored_machine():
    rbm, test = rc.pretrained("relu"), mnist.digits(Lab())[1]
    for stored in (equilibrium.fit_quality(Lab(), "relu"), equilibrium.along_training(Lab())):
        energy = np.ravel(stored["free_energy_test"])[-1]
        assert energy == pytest.approx(rbm.free_energy(test).mean(), abs=1e-3)


def test_linear_units_give_hopfield_couplings_and_nothing_more():
    rbm = exact.small_machine("linear")
    hopfield = (rbm.weights @ rbm.weights.T)[np.triu_indices(6, 1)]
    np.testing.assert_allclose(small_machines.couplings(rbm), hopfield, atol=1e-12)
    assert small_machines.largest_interactions(rbm)[2:].max() < 1e-12
    assert small_machines.largest_interactions(rbm.replace(hidden="relu"))[2:].min() > 1e-5


def test_nearest_digits_and_conditional_entropy():
    digits = rc.datasets.mnist()[1][:300]
    distances = (digits[:20, None] != digits[20:]).sum(axis=2)
    found, least = equilibrium.nearest(digits[:20], digits[20:])
    assert (least == distances.min(axis=1)).all()
    assert ((digits[20:][found] != digits[:20]).sum(axis=1) == least).all()
    assert equilibrium.conditional_entropy(np.array([0, 0.5, 1, 1])) == pytest.approx(0.25)


def test_a_machine_is_sampled_once_however_it_is_asked_for(monkeypatch):
    monkeypatch.setattr(equilibrium, "sample", lambda *args, **options: object())
    lab = Lab()
    assert equilibrium.tempered_samples(lab) is equilibrium.tempered_samples(lab, "relu")
    assert equilibrium.tempered_samples(lab) is not equilibrium.tempered_samples(lab, "linear")
