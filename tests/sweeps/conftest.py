import numpy as np
import pytest

from rbm_core import sweeps
from rbm_core.sweeps import runner


class InProcess:
    """Workers without the start-up time, which note the steps that they are asked for."""

    shares_disk, n_slots = True, 1

    def __init__(self, data, steps):
        self.data, self.steps = data, steps

    def call(self, function, *arguments):
        self.steps.append(function.__name__)
        return function(self.data, *arguments)

    def close(self):
        pass


@pytest.fixture
def steps(monkeypatch):
    asked = []
    monkeypatch.setattr(runner, "Processes", lambda data, *_: InProcess(data, asked))
    return asked


@pytest.fixture(scope="session")
def bars():
    """Rows made of a few of six bars, each of three pixels."""
    return np.repeat(np.random.default_rng(0).random((200, 6)) < 0.3, 3, axis=1).astype(np.uint8)


@pytest.fixture(scope="session")
def tiny():
    """Give ``tiny(**choices)``, a grid of machines that train in a blink."""
    shape = {"n_hidden": 6, "epochs": 40, "batch_size": 20, "n_chains": 10, "n_replicas": 1}
    return lambda **choices: sweeps.grid(**shape | {"learning_rate": 0.1} | choices)


@pytest.fixture(scope="session")
def options():
    how = sweeps.Measurement(n_chains=200, n_replicas=3, warm_up=100, n_samples=20)
    return {"measurement": how, "progress": False}


@pytest.fixture(scope="session")
def reference(bars, tiny, options, tmp_path_factory):
    """An unbroken sweep on one local process, and its cache."""
    cache = tmp_path_factory.mktemp("reference")
    machines = tiny(penalty=[0, 0.01], n_replicas=[1, 3], epochs=150)
    return sweeps.sweep(bars, machines, cache, workers=1, **options), cache
