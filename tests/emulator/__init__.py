"""A GPU for machines that have none: the back end's own kernels and Python, on the CPU."""

import contextlib
import sys

from rbm_core.backends import gpu

from . import cupy

_OURS = [f"rbm_core.backends.gpu.{name}" for name in ("graphs", "launch", "backend")]
_emulated = {"cupy": cupy}


def _swap(incoming):
    vars(gpu).pop("graphs", None)  # or `from . import graphs` would find the other copy
    outgoing = {name: sys.modules.pop(name) for name in ["cupy", *_OURS] if name in sys.modules}
    sys.modules.update(incoming)
    return outgoing


@contextlib.contextmanager
def emulated_gpu():
    """Make ``device="gpu"`` use a second copy of the back end, which imports the stand-in."""
    real = _swap(_emulated)
    try:
        yield
    finally:
        _emulated.update(_swap(real))
        cupy.BACKWARDS = False
