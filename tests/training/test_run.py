import subprocess
import sys
import time

import exact
import numba
import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import rbm_core as rc
from rbm_core._util import storage
from rbm_core.encoding import as_binary
from rbm_core.training import checkpoint, fit
from rbm_core.training.learner import Learner


def clusters(n_rows=300, n_visible=12, seed=0):
    random = np.random.default_rng(seed)
    centres = np.random.default_rng(7).random((3, n_visible)) < 0.4
    return centres[random.integers(3, size=n_rows)] ^ (random.random((n_rows, n_visible)) < 0.05)


def assert_same(run, other):
    np.testing.assert_equal(run.model.to_dict(), other.model.to_dict())
    np.testing.assert_equal(run.history, other.history)
    assert list(run.snapshots) == list(other.snapshots)
    for epoch, model in run.snapshots.items():
        np.testing.assert_equal(model.to_dict(), other.snapshots[epoch].to_dict())


def test_the_papers_initial_state():
    data = clusters()
    rbm = rc.train(data, 9, epochs=0).model
    np.testing.assert_allclose(np.abs(rbm.weights), np.sqrt(0.1 / 12), rtol=1e-6)
    np.testing.assert_allclose(exact.special.expit(rbm.fields), data.mean(axis=0), rtol=1e-6)
    assert not rbm.thresholds.any()


def test_the_rate_is_constant_then_geometric():
    settings = rc.train(clusters(), 2, epochs=0, learning_rate=5e-3, decay_start=0.3).settings
    rates = settings.rates(np.array([0, 0.3, 0.65, 1]))
    np.testing.assert_allclose(rates, [5e-3, 5e-3, 5e-3 / np.sqrt(10), 5e-4])


@pytest.mark.parametrize(
    "options", [{"gradient": "plain"}, {"method": "cd", "gibbs_steps": 5}, {"n_replicas": 3}]
)
@pytest.mark.parametrize("hidden", exact.KINDS)
def test_training_raises_the_exact_likelihood(device, hidden, options):
    data, held_out = clusters(), clusters(seed=1)
    run = rc.train(
        data,
        6,
        hidden=hidden,
        epochs=400,
        learning_rate=0.05,
        validation=held_out,
        **options,
        device=device,
    )
    likelihood = -exact.free_energy(run.model, held_out).mean() - exact.log_z(run.model)
    means = data.mean(axis=0)
    assert likelihood > np.log(np.where(held_out, means, 1 - means)).sum(axis=1).mean() + 2
    truth = rc.pseudo_log_likelihood(run.model, held_out).mean()
    assert run.history["validation_pseudo_log_likelihood"][-1] == pytest.approx(truth, abs=0.05)
    assert run.history["W2"][-1] == pytest.approx((run.model.weights**2).sum() / 6)


def test_a_short_last_batch_does_not_skew_the_model():
    data = np.random.default_rng(0).integers(2, size=(101, 12))
    rbm = rc.train(data, 8, epochs=300, batch_size=100).model
    means = exact.law(rbm) @ exact.all_states(12)
    assert means.mean() == pytest.approx(0.5, abs=0.03)
    np.testing.assert_allclose(means, data.mean(axis=0), atol=0.03)


@pytest.mark.parametrize("hidden", exact.KINDS)
def test_constant_columns_stay_finite_and_constant(device, hidden):
    data = clusters()
    data[:, 0], data[:, 1] = False, True
    rbm = rc.train(data, 5, hidden=hidden, epochs=100, device=device).model
    assert exact.law(rbm) @ exact.all_states(12)[:, :2] == pytest.approx([0, 1], abs=0.01)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.array([[0, 255], [3, 0]], np.uint8), "255.*row 0, column 1.*threshold"),
        ([[0, 1], [0.5, 0]], "0.5.*row 1, column 0.*Binarise"),
        ([[0, 1], [1, np.nan]], "nan.*row 1, column 1.*missing"),
        ([[0, 1], [1, None]], "row 1, column 1.*missing"),
        ([[0, 1], [1, -1]], "both 0 and -1"),
        (np.zeros((0, 5)), "at least one row"),
        (np.zeros(5), "Reshape"),
        ([[0, 1], [1]], "rectangular"),
        ([["0", "1"]], "real numbers"),
    ],
)
def test_bad_data_is_told_what_to_do(data, message):
    with pytest.raises(ValueError, match=message):
        rc.train(data, 2)


@pytest.mark.parametrize(
    "options",
    [
        {"n_hidden": 0},
        {"epochs": 1.5},
        {"batch_size": 0},
        {"learning_rate": -1.0},
        {"gradient": "newton"},
        {"n_replicas": 2, "gradient": "natural"},
        {"method": "cd", "gradient": "natural"},
        {"penalty_exponent": 0.5},
        {"n_replicas": 2, "method": "cd"},
        {"snapshots": [-1]},
    ],
)
def test_bad_settings_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        rc.train(clusters(), **options)


def test_a_threshold_and_an_image_shape_are_remembered():
    grey = (clusters() * 200 + 20).reshape(-1, 3, 4)
    rbm = rc.train(grey, 3, epochs=0, threshold=128).model
    assert rbm.metadata["image_shape"] == [3, 4]
    assert (rbm.encode(grey) == clusters()).all()


@pytest.mark.parametrize("hidden", ["relu", "linear"])
def test_divergence_stops_with_its_cause(device, hidden):
    with pytest.raises(rc.DivergenceError, match="learning_rate=30"):
        rc.train(clusters(), 20, hidden=hidden, epochs=50, learning_rate=30, device=device)


def test_a_useless_result_says_so():
    with pytest.warns(UserWarning, match="worse than independent"):
        rc.train(clusters(), 20, hidden="bernoulli", epochs=5, learning_rate=10, decay_start=1)


@pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two threads")
@pytest.mark.parametrize("options", [{"penalty": 1e-4}, {"n_replicas": 3, "gradient": "plain"}])
def test_threads_do_not_change_the_weights_nor_training_the_data(options):
    data = clusters(600, 300).astype(np.uint8)
    data[:, 150:] &= data[::-1, :150]  # a sparse half and a dense half
    before, runs, allowed = data.copy(), [], numba.get_num_threads()
    for threads in (1, 2):
        numba.set_num_threads(threads)
        with threadpool_limits(threads, "blas"):
            runs.append(rc.train(data, 77, epochs=20, **options))
    numba.set_num_threads(allowed)
    assert_same(*runs)
    assert (data == before).all()
    assert (
        rc.train(data, 77, epochs=20, seed=1, **options).model.weights != runs[0].model.weights
    ).any()


def test_machines_in_a_batch_learn_as_they_do_alone():
    options = {"epochs": 50, "n_replicas": 2}
    alone = [rc.train(clusters(), 40, seed=k, penalty=1e-4 * k, **options) for k in range(3)]
    together = fit(as_binary(clusters()), [run.settings for run in alone])
    for pair in zip(alone, together, strict=True):
        assert_same(*pair)


@pytest.mark.parametrize("stop", [0, 1, 4, 101, 150])
@pytest.mark.parametrize(
    "options", [{"gradient": "centred"}, {"n_replicas": 3, "gibbs_steps": 3}, {"method": "cd"}]
)
def test_an_interrupted_run_ends_as_an_unbroken_one(tmp_path, monkeypatch, options, stop):
    options = options | {"epochs": 30, "batch_size": 50, "snapshots": [0, 2, 30]}
    update = Learner.update

    def interrupted(self):
        if self.schedule.clock[0] == stop:
            self.chains.step()  # in the middle of an update
            raise KeyboardInterrupt
        update(self)

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "update", interrupted)
        patch.setattr(checkpoint, "_SECONDS_BETWEEN", 0)
        patch.setattr(checkpoint, "_LARGEST_COST", np.inf)
        with pytest.raises(KeyboardInterrupt):
            rc.train(clusters(), 5, checkpoint=tmp_path / "run.npz", **options)
    saved = storage.read(tmp_path / "run.npz", "checkpoint", 1)
    assert stop - 6 < saved["learner"]["n_done"] <= stop
    unbroken = rc.train(clusters(), 5, **options)
    for _ in ("resumes", "is already finished"):
        assert_same(rc.train(clusters(), 5, checkpoint=tmp_path / "run.npz", **options), unbroken)


def test_a_killed_process_resumes(tmp_path):
    np.save(tmp_path / "data.npy", clusters())
    unbroken, path = rc.train(clusters(), 5, epochs=500), tmp_path / "run.npz"
    program = (
        "import numpy as np, rbm_core as rc, rbm_core.training.checkpoint as c;"
        "c._SECONDS_BETWEEN, c._LARGEST_COST = 0, np.inf;"
        "rc.train(np.load('data.npy'), 5, epochs=500, checkpoint='run.npz', progress=False)"
    )
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) as child:
        while not (path.exists() and storage.read(path, "checkpoint", 1)["learner"]["n_done"]):
            assert child.poll() is None
            time.sleep(0.01)
        child.kill()
    assert storage.read(path, "checkpoint", 1)["learner"]["n_done"] < 1500
    assert_same(rc.train(clusters(), 5, epochs=500, checkpoint=path), unbroken)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data": clusters(seed=1)}, "the data"),
        ({"seed": 1}, "seed was 0"),
        ({"epochs": 3}, "epochs"),
    ],
)
def test_another_runs_checkpoint_is_refused_and_kept(tmp_path, change, message):
    options = {"data": clusters(), "n_hidden": 4, "epochs": 0, "checkpoint": tmp_path / "run.npz"}
    rc.train(**options)
    before = options["checkpoint"].read_bytes()
    with pytest.raises(ValueError, match=message):
        rc.train(**options | change)
    assert options["checkpoint"].read_bytes() == before
