"""Who may start numba's threads. Whoever may not runs alone, which changes no result.

Its workqueue layer aborts if two Python threads use it at once, and GNU OpenMP cannot be used
again in a forked child.
"""

import contextlib
import os
import threading

import numba

turn = threading.Lock()  # acquire it without blocking


def _after_fork() -> None:
    with contextlib.suppress(ValueError):  # the parent never started its threads
        numba.threading_layer()
        turn.acquire(blocking=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
