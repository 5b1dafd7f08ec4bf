"""Who gets the cores. Nothing here changes a result, only how soon it comes."""

import math
import time
from collections import deque
from collections.abc import Callable

import numba

from .launch import allowance

_WINDOW = 0.01  # seconds over which a thread count is timed
_MARGIN = 0.9  # one thread must be clearly faster
_TRIAL_SHARE = 0.01  # of the time, spent on trying the count that seemed slower


class Repeater:
    """Runs a step many times, on all threads or on one, whichever is proving faster.

    A step is a dozen short parallel loops. When another program takes a core, each loop waits for
    the thread that lost it, and one thread is then up to twenty times faster than two.
    """

    def __init__(self, step: Callable[[], None]) -> None:
        self._step = step
        self._allowed, self._shared = numba.get_num_threads(), True
        # The best of a few windows, so that one hiccup does not decide.
        self._recent = {True: deque([0.0], maxlen=3), False: deque([math.inf], maxlen=1)}
        self._until_trial = 10 * _WINDOW
        self._elapsed, self._count = 0.0, 0

    def __call__(self, count: int) -> None:
        try:
            for _ in range(count):
                allowance.n_threads = self._allowed if self._shared else 1
                start = time.perf_counter()
                self._step()
                self._elapsed += time.perf_counter() - start
                self._count += 1
                if self._elapsed > _WINDOW:
                    self._choose()
        finally:
            allowance.n_threads = 0

    def _choose(self) -> None:
        self._recent[self._shared].append(self._elapsed / self._count)
        costs = {shared: min(times) for shared, times in self._recent.items()}
        best = _MARGIN * costs[True] <= costs[False]
        self._until_trial -= self._elapsed
        if self._until_trial > 0:
            self._shared = best
        else:
            self._shared = not best
            slower = costs[not best] if costs[not best] < math.inf else costs[best]
            self._until_trial = max(_WINDOW, slower) / _TRIAL_SHARE
        self._elapsed, self._count = 0.0, 0
