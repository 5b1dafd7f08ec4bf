import shutil
import sys

import pytest
from emulator import emulated_gpu
from hypothesis import HealthCheck, settings

from rbm_core._util import seeds
from rbm_core.backends import get_backend

# The same examples on every run, and no deadline: a first call may wait for numba to compile.
# Examples may share a device.
settings.register_profile(
    "rbm-core",
    derandomize=True,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.load_profile("rbm-core")

REAL_GPU = pytest.param("gpu", marks=pytest.mark.gpu)


def pytest_addoption(parser):
    parser.addoption(
        "--gpu",
        choices=["if-present", "required", "emulated"],
        default="if-present",
        help="what tests marked gpu do without one: skip, fail, or run slowly on the emulator",
    )


@pytest.fixture(autouse=True)
def _no_fresh_seeds(request, monkeypatch):
    """A call without a seed gets 0, so that no test passes or fails by chance."""
    if not request.node.get_closest_marker("fresh_seeds"):
        monkeypatch.setattr(seeds, "_fresh", lambda: 0)


def _provide(request):
    name, policy = request.param, request.config.getoption("gpu")
    if name == "emulated" or (name, policy) == ("gpu", "emulated"):
        if sys.platform != "linux" or not shutil.which("g++"):
            pytest.skip("The GPU emulator needs Linux and g++.")
        with emulated_gpu():
            yield "gpu"
        return
    try:
        get_backend(name)
    except ValueError:
        if policy == "required":
            raise
        pytest.skip("There is no GPU.")
    yield name


@pytest.fixture(params=["cpu", REAL_GPU])
def device(request):
    """Each device in turn, for tests against exact answers."""
    yield from _provide(request)


@pytest.fixture(params=["cpu", "emulated", REAL_GPU])
def tuned(request):
    """Each device that accelerates the plain back end."""
    yield from _provide(request)


@pytest.fixture(params=["numpy", "cpu", "emulated", REAL_GPU])
def any_device(request):
    """Every back end, the plain one included."""
    yield from _provide(request)


@pytest.fixture(params=["emulated", REAL_GPU])
def gpu(request):
    """The name "gpu", for the emulator and then for a real one."""
    yield from _provide(request)


@pytest.fixture(params=["emulated"])
def emulator(request):
    """The name "gpu", for the emulator alone."""
    yield from _provide(request)
