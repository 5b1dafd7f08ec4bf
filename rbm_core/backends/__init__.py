"""The primitives that algorithms are written in. ``numpy.py`` defines them; the rest are faster."""

import functools
from importlib import import_module

import numba

from .numpy import Backend

_TUNED = {"cpu": "CpuBackend", "gpu": "GpuBackend"}


@functools.cache
def _instance(kind: type[Backend]) -> Backend:
    return kind()


def get_backend(device: str) -> Backend:
    """Return a device's primitives. With numba's compiler off, the CPU's are the plain ones."""
    if device not in ("numpy", *_TUNED):
        raise ValueError(f"device must be 'cpu', 'gpu' or 'numpy', not {device!r}.")
    if device == "gpu":
        import_module(".gpu", __name__).require_gpu()
    elif device == "numpy" or numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return _instance(Backend)
    return _instance(getattr(import_module(f".{device}.backend", __name__), _TUNED[device]))
