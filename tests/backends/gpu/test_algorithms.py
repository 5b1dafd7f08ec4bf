"""Whole algorithms on the GPU, against exact answers and against the same calls on the CPU.

The devices round differently, so about one binary draw in ten million differs, and the runs then
part. Those that are compared here make far fewer draws.
"""

import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import exact
import numpy as np
import pytest
from emulator import cupy
from scipy import sparse

import rbm_core as rc
from rbm_core import sweeps
from rbm_core.encoding import as_binary
from rbm_core.training import checkpoint, fit
from rbm_core.training.learner import Learner

pytestmark = pytest.mark.filterwarnings("ignore:The machine is worse")
each_kind = pytest.mark.parametrize("kind", exact.KINDS)
DATA = (np.random.default_rng(0).random((90, 12)) < np.linspace(0.1, 0.7, 12)).astype(np.uint8)
TRAINING = {"n_hidden": 5, "epochs": 12, "batch_size": 10, "n_chains": 6, "learning_rate": 0.05}


def parameters(run):
    return np.concatenate([run.model.weights.ravel(), run.model.fields, run.model.thresholds])


@pytest.mark.parametrize(
    "options",
    [
        {"gradient": "plain", "validation": DATA},
        {"hidden": "bernoulli", "method": "cd", "gibbs_steps": 2},
        {"hidden": "linear", "penalty": 0.01},
        {"n_replicas": 3, "penalty": 0.01, "penalty_exponent": 3},
    ],
)
def test_training_follows_the_cpu(gpu, options):
    expected, found = (rc.train(DATA, **TRAINING, **options, device=d) for d in ("cpu", gpu))
    np.testing.assert_allclose(parameters(found), parameters(expected), atol=1e-4)
    for name, column in expected.history.items():
        np.testing.assert_allclose(found.history[name], column, atol=1e-4)


def test_machines_in_a_batch_learn_as_they_do_alone(gpu):
    first = rc.train(DATA, **TRAINING, n_replicas=3, device=gpu)
    other = replace(first.settings, seed=1, penalty=0.01, learning_rate=0.02)
    second = fit(as_binary(DATA), [other], device=gpu)[0]
    together = fit(as_binary(DATA), [first.settings, other], device=gpu)
    for alone, run in zip((first, second), together, strict=True):
        np.testing.assert_array_equal(parameters(run), parameters(alone))


@pytest.mark.parametrize("devices", [("cpu", "gpu"), ("gpu", "cpu"), ("gpu", "gpu")])
def test_a_checkpoint_moves_between_devices(gpu, devices, tmp_path, monkeypatch):
    def interrupted(learner, pacer, advance=Learner.advance):
        if learner.n_done >= 50:
            raise KeyboardInterrupt
        advance(learner, pacer)

    options = TRAINING | {"n_replicas": 3, "checkpoint": tmp_path / "run.npz"}
    with monkeypatch.context() as patch:
        patch.setattr(Learner, "advance", interrupted)
        patch.setattr(checkpoint, "_SECONDS_BETWEEN", 0)
        patch.setattr(checkpoint, "_LARGEST_COST", np.inf)
        with pytest.raises(KeyboardInterrupt):
            rc.train(DATA, **options, device=devices[0])
    resumed = rc.train(DATA, **options, device=devices[1])
    unbroken = rc.train(DATA, **options | {"checkpoint": None}, device=devices[1])
    tolerance = 0 if devices[0] == devices[1] else 1e-4
    np.testing.assert_allclose(parameters(resumed), parameters(unbroken), rtol=0, atol=tolerance)


def test_a_sweep_is_one_batch_and_gives_the_cpus_table(gpu, tmp_path, monkeypatch):
    if sys.modules["cupy"] is cupy:
        monkeypatch.syspath_prepend(Path(cupy.__file__).parent)  # for the worker's process
    trained, train = [], sweeps.runner._Jobs._train
    monkeypatch.setattr(
        sweeps.runner._Jobs, "_train", lambda *job: (trained.append(len(job[1])), train(*job))
    )
    machines = sweeps.grid(**TRAINING | {"epochs": 2}, n_replicas=2, penalty=[0, 0.01, 0.1])
    how = sweeps.Measurement(n_chains=4, n_replicas=2, warm_up=10, n_samples=8)
    result = rc.sweep(DATA, machines, tmp_path, measurement=how, device=gpu)
    assert trained == [3]
    for row, run in zip(result.rows, fit(as_binary(DATA), machines), strict=True):
        assert row["W2"] == pytest.approx(run.history["W2"][-1], rel=1e-4)


def test_divergence_is_reported(gpu):
    with pytest.raises(rc.DivergenceError):
        rc.train(DATA, **TRAINING | {"learning_rate": 1e6}, device=gpu)


@each_kind
def test_tempered_samples_follow_the_enumerated_law(gpu, kind):
    rbm = exact.small_machine(kind)
    samples = rc.sample(rbm, 2000, 20, 3, warn=False, device=gpu)
    assert exact.chi_square_p(samples.visible, exact.law(rbm)) > 1e-3
    assert exact.chi_square_p(samples.visible, exact.law(rbm, beta=0.8)) < 1e-3


def test_clamped_sampling_follows_the_cpu(gpu):
    options = {"start": DATA[:9], "clamp": DATA[9:18], "keep_every": 7, "warn": False}
    rbm = exact.small_machine("relu", 12, 9)
    expected, found = (rc.sample(rbm, 9, 60, 4, **options, device=d) for d in ("cpu", gpu))
    for name, value in vars(expected).items():
        np.testing.assert_allclose(getattr(found, name), value, atol=1e-3, err_msg=name)


@each_kind
@pytest.mark.parametrize("direction", ["forward", "reverse"])
def test_annealing_finds_the_enumerated_partition_function(gpu, kind, direction):
    rbm, options = exact.small_machine(kind), {"direction": direction, "modes": False}
    if direction == "reverse":
        options["start"] = np.random.default_rng(0).choice(
            exact.all_states(6), 60, p=exact.law(rbm)
        )
    expected, found = (rc.log_partition(rbm, 50, 60, **options, device=d) for d in ("cpu", gpu))
    assert abs(found.value - exact.log_z(rbm)) < 3.5 * found.stderr < 0.2
    assert np.median(abs(found.log_weights - expected.log_weights)) < 1e-4


def machines_to_descend(kind):
    dense = exact.small_machine(kind, 70, 37, scale=0.4)
    thinned = dense.weights * (abs(dense.weights) > 0.3)
    yield from (dense, dense.replace(weights=dense.weights.astype(np.float32)))
    yield from (dense.replace(weights=sparse.csc_array(w)) for w in (thinned, np.sign(thinned) / 3))


@each_kind
@pytest.mark.parametrize("descend", [rc.local_maxima, rc.ground_states])
def test_descents_end_where_the_cpus_do(gpu, kind, descend):
    starts = np.random.default_rng(0).integers(2, size=(11, 70))
    for rbm in machines_to_descend(kind):
        expected, found = (descend(rbm, starts, max_steps=4, device=d) for d in ("cpu", gpu))
        tolerance = 300 * np.finfo(rbm.fields.dtype).eps
        for name, value in vars(expected).items():
            assert getattr(found, name).dtype == value.dtype
            np.testing.assert_allclose(getattr(found, name), value, rtol=0, atol=tolerance)


def test_a_random_machine_retrieves_what_it_does_on_the_cpu(gpu):
    rbm = rc.random_rbm(8300, alpha=0.5, p=0.02, g=-0.004, theta=0.1)  # several strips wide
    starts = rc.feature_states(rbm, np.arange(60).reshape(2, 30))
    expected, found = (rc.ground_states(rbm, starts, max_steps=3, device=d) for d in ("cpu", gpu))
    assert expected.n_steps.any()
    np.testing.assert_equal(vars(found), vars(expected))


def test_no_result_depends_on_the_order_of_threads_blocks_or_branches(emulator):
    def results():
        rows = np.random.default_rng(0).integers(2, size=(40, 150))
        options = {"epochs": 2, "batch_size": 20, "n_replicas": 4, "penalty": 0.01}
        runs = [rc.train(rows, 35, **options, n_chains=n, device=emulator) for n in (9, 130)]
        ends = [
            vars(rc.local_maxima(rbm, rows[:3, :70], max_steps=2, device=emulator))
            for rbm in machines_to_descend("relu")
        ]
        return [(parameters(run), run.history) for run in runs], ends

    forwards = results()
    cupy.BACKWARDS = True
    np.testing.assert_equal(results(), forwards)


@pytest.mark.parametrize("n_replicas", [1, 10])
def test_a_seed_fixes_the_result_at_the_papers_size(device, n_replicas):
    digits = rc.datasets.mnist()[0][:1000]
    options = {"epochs": 1, "batch_size": 20, "n_replicas": n_replicas, "penalty": 1e-5}
    first, second = (rc.train(digits, 400, **options, device=device) for _ in range(2))
    np.testing.assert_array_equal(parameters(first), parameters(second))


def test_without_cupy_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    rbm = exact.small_machine("relu", 12)
    for function, *values in (
        (rc.train, DATA),
        (rc.sample, rbm),
        (rc.log_partition, rbm),
        (rc.local_maxima, rbm, DATA),
        (rc.ground_states, rbm, DATA),
    ):
        with pytest.raises(ValueError, match=r"pip install 'cupy-cuda13x"):
            function(*values, device="gpu")


def test_an_old_card_is_told_which_cupy_to_use(emulator, monkeypatch):
    monkeypatch.setattr(cupy.cuda, "Device", lambda: SimpleNamespace(compute_capability="70"))
    with pytest.raises(ValueError, match=r"capability 7\.0.*cupy-cuda12x"):
        rc.train(DATA, device=emulator)
    monkeypatch.setattr(cupy.cuda.nvrtc, "getVersion", lambda: (12, 9))
    assert rc.train(DATA, **TRAINING | {"epochs": 0}, device=emulator).model.n_hidden == 5


def test_without_a_device_the_error_names_the_driver(emulator, monkeypatch):
    def find_device():
        raise cupy.CUDARuntimeError("cudaErrorNoDevice")

    monkeypatch.setattr(cupy.cuda, "Device", find_device)
    with pytest.raises(ValueError, match=r"cudaErrorNoDevice.*driver"):
        rc.train(DATA, device=emulator)
