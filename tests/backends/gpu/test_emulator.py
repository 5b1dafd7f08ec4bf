"""The emulator must catch the faults that the other tests rely on it to catch."""

import numpy as np
import pytest
from emulator import cupy

from rbm_core.backends import get_backend
from rbm_core.backends.gpu import source

pytestmark = pytest.mark.usefixtures("emulator")
FAULTY = """
KERNEL(64) faulty(int fault, Out<float> out) {
  __shared__ float parts[64];
  const int t = threadIdx.x;
  if (fault == 1) out(t + 1) = 0;
  if (fault == 2 && t > 9) return;
  parts[t] = t;
  if (fault != 3) __syncthreads();
  out(t) = parts[63 - t];
}
"""


def run_faulty(fault):
    out = cupy.zeros(64, np.float32)
    view = np.array([(out.data.ptr, 0, [0, 1, 1, 64])], "u8, i8, (4,)i4")
    code = source._read("common.cuh") + FAULTY
    cupy.RawModule(code, ()).get_function("faulty")((1,), (64,), (np.int32(fault), view))
    return cupy.asnumpy(out)


def test_faults_in_a_kernel():
    with pytest.raises(cupy.CUDARuntimeError, match="j < columns"):
        run_faulty(1)
    with pytest.raises(cupy.CUDARuntimeError, match="same barrier"):
        run_faulty(2)
    assert run_faulty(0).tolist() == list(range(63, -1, -1))
    assert np.isnan(run_faulty(3)[:32]).all()
    cupy.BACKWARDS = True
    assert np.isnan(run_faulty(3)[32:]).all()


def through_a_view(x):
    x[...] *= 1


@pytest.mark.parametrize(
    "step",
    [
        through_a_view,
        lambda x: x.__iadd__(x[:]),
        bool,
        cupy.asnumpy,
        lambda x: 1 - x,
        lambda x: get_backend("gpu").to_device([1]),
    ],
)
def test_a_step_may_neither_wait_nor_allocate(step):
    backend = get_backend("gpu")
    x = backend.zeros((1,))
    with pytest.raises(cupy.CUDARuntimeError, match="during a capture"):
        backend.repeater(lambda: backend.together(lambda: step(x), lambda: None), True)(2)
    assert backend.to_host(x) == 0  # the capture was closed


def test_branches_that_share_a_buffer_are_caught():
    backend, results = get_backend("gpu"), []
    for cupy.BACKWARDS in (False, True):
        x, y = backend.zeros((1,)), backend.zeros((1,))
        jobs = lambda x=x: x.__iadd__(1), lambda x=x, y=y: y.__iadd__(x)
        backend.repeater(lambda jobs=jobs: backend.together(*jobs), True)(2)
        results.append(backend.to_host(y)[0])
    assert results == [3, 2]


def test_host_arrays_do_not_mix_with_the_devices():
    x = cupy.zeros(3)
    for mix in (
        lambda: np.asarray(x),
        lambda: x > np.ones(3),
        lambda: x.__setitem__(..., np.ones(3)),
    ):
        with pytest.raises(TypeError):
            mix()
