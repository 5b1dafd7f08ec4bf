"""Whole algorithms on the plain back end, which must follow the tuned one draw for draw."""

import os
import subprocess
import sys

import exact
import numpy as np
import pytest
from scipy import sparse

import rbm_core as rc

DATA = (np.random.default_rng(0).random((90, 12)) < np.linspace(0.1, 0.7, 12)).astype(np.uint8)
TRAINING = {"n_hidden": 5, "epochs": 12, "batch_size": 10, "n_chains": 6, "learning_rate": 0.05}
pytestmark = pytest.mark.filterwarnings("ignore:The machine is worse")


def assert_alike(compute):
    plain, tuned = (compute(device) for device in ("numpy", "cpu"))
    for name, value in plain.items():
        np.testing.assert_allclose(tuned[name], value, atol=2e-4, err_msg=name)


@pytest.mark.parametrize("hidden", exact.KINDS)
@pytest.mark.parametrize(
    "options", [{"gradient": "plain"}, {"method": "cd"}, {"n_replicas": 3, "penalty": 0.01}]
)
def test_training(hidden, options):
    def trained(device):
        run = rc.train(DATA, **TRAINING, **options, hidden=hidden, device=device)
        return run.history | {"weights": run.model.weights, "F": run.model.free_energy(DATA)}

    assert_alike(trained)


@pytest.mark.parametrize("hidden", exact.KINDS)
def test_sampling_filling_and_annealing(hidden):
    rbm, held = exact.small_machine(hidden, 12, 9), {"start": DATA[:9], "clamp": DATA[9:18]}

    def results(device):
        samples = rc.sample(rbm, 9, 60, 4, seed=0, **held, warn=False, device=device)
        return {
            **{name: getattr(samples, name) for name in ("replicas", "betas", "round_trips")},
            "filled": rc.fill_missing(rbm, *held.values(), 40, 2, seed=0, device=device).mean,
            "annealed": rc.log_partition(rbm, 50, 20, seed=0, warn=False, device=device).value,
        }

    assert_alike(results)


@pytest.mark.parametrize("hidden", exact.KINDS)
@pytest.mark.parametrize("dynamics", ["alternating", "single-flip"])
def test_sparse_descents(hidden, dynamics):
    dense = exact.small_machine(hidden, 12, 9)
    rbm = dense.replace(weights=sparse.csc_array(dense.weights * (abs(dense.weights) > 0.3)))
    assert_alike(lambda d: vars(rc.ground_states(rbm, DATA, dynamics=dynamics, device=d)))


def test_everything_runs_with_the_compiler_off(tmp_path):
    program = """
import numpy as np, rbm_core as rc
data = np.load("data.npy")
rbm = rc.train(data, 5, epochs=12, batch_size=10, n_chains=6, learning_rate=0.05).model
rc.sample(rbm, n_steps=9, n_replicas=2), rc.log_partition(rbm, 9), rc.local_maxima(rbm, data)
rc.diagnose(rbm, data, n_steps=20, device="numpy").to_html()
rc.train(data, 3, epochs=2, device="numpy")
rbm.save("model.npz")
"""
    np.save(tmp_path / "data.npy", DATA)
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment, check=True)
    expected = rc.train(DATA, **TRAINING).model.weights
    np.testing.assert_allclose(rc.load(tmp_path / "model.npz").weights, expected, atol=1e-5)
