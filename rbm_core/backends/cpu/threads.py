"""Who gets the cores. Nothing here changes a result, only how soon it comes."""

import threading
import time
from collections.abc import Callable

import numba

_WORTH_A_THREAD = 20_000  # cycles; waking one costs about as much
_FAIR_START, _FAIR_CYCLE = 5e-4, 3e-9  # seconds; a launch that takes longer has stalled
_LONGEST_STALL, _PATIENCE, _TOLERATED = 0.03, 0.03, 0.05  # seconds, seconds, and a share of time


class _Cores(threading.local):
    """Decides how many threads share a launch.

    When another program takes a core, each launch waits for the thread that lost it, and one thread
    is then up to twenty times faster than two. So launches run alone whenever such stalls have
    taken more than a small share of the recent time.
    """

    _allowed = 0  # set by a loop, which spares each launch the locks that guard numba's own count
    _forgiven_at = 0.0

    def count(self, cycles: int) -> int:
        """Return how many threads should share a job of about this cost."""
        worthy = cycles // _WORTH_A_THREAD
        if worthy < 2 or self._forgiven_at - time.perf_counter() > _PATIENCE / _TOLERATED:
            return 1
        return min(worthy, self._allowed or numba.get_num_threads())

    def note(self, cycles: int, start: float) -> None:
        """Take note of a shared launch that has just ended."""
        now = time.perf_counter()
        if (stall := now - start - _FAIR_START - cycles * _FAIR_CYCLE) > 0:
            self._forgiven_at = (
                max(self._forgiven_at, now) + min(stall, _LONGEST_STALL) / _TOLERATED
            )

    def repeat(self, step: Callable[[], None], count: int) -> None:
        """Run a step many times."""
        outer, self._allowed = self._allowed, numba.get_num_threads()
        try:
            for _ in range(count):
                step()
        finally:
            self._allowed = outer


cores = _Cores()
