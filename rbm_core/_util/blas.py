"""NumPy's matrix products, kept out of the way of the kernels."""

import contextlib
import functools
import sys
import threading
from collections.abc import Iterator

from threadpoolctl import ThreadpoolController

_lock, _limit, _callers = threading.Lock(), contextlib.ExitStack(), list[None]()


@functools.lru_cache(1)
def _controller(n_modules: int) -> ThreadpoolController:
    """Find the libraries, which takes milliseconds, again only after an import."""
    return ThreadpoolController()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. More would stall numba's as they spin, and change the rounding.

    The limit is the whole process's, so it lasts until the last Python thread has left.
    """
    with _lock:
        if not _callers:
            _limit.enter_context(_controller(len(sys.modules)).limit(limits=1, user_api="blas"))
        _callers.append(None)
    try:
        yield
    finally:
        with _lock:
            _callers.pop()
            if not _callers:
                _limit.close()
