"""NumPy's matrix products, kept out of the way of the kernels."""

import contextlib
import functools
from collections.abc import Iterator

from threadpoolctl import ThreadpoolController

_controller = functools.cache(ThreadpoolController)  # finding the libraries takes milliseconds


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. More would stall numba's as they spin, and change the rounding."""
    with _controller().limit(limits=1, user_api="blas"):
        yield
