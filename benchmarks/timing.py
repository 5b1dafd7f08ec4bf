"""Time a call of rbm-core beside its peers, and lay the results out as a table."""

import math
import os
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

OURS = "rbm-core"
REPEATS = 5
_PATIENCE = 20  # seconds, after which no further round of turns begins
_SHORTEST_TURN = 0.02  # seconds; a quicker call is repeated to fill them
_PAUSE = 0.15  # the last library's threads stop spinning


@dataclass(frozen=True)
class Case:
    """One job, done by rbm-core and by each named peer. The callables take no arguments.

    Times are divided by ``per``, such as the number of steps in a call. If ``agree`` is given,
    ``agree(our result, a peer's result)`` must be true for every peer.
    """

    label: str
    ours: Callable[[], Any]
    peers: Mapping[str, Callable[[], Any]]
    per: float = 1
    agree: Callable[[Any, Any], Any] | None = None


def _cpu_clock() -> float:
    return time.process_time() + os.times().children_user + os.times().children_system


def _turn(run: Callable[[], Any], clock: Callable[[], float]) -> float:
    start, count = clock(), 0
    while (spent := clock() - start) < _SHORTEST_TURN or not count:
        run()
        count += 1
    return spent / count


def race(case: Case, cpu_time: bool = False) -> dict[str, float]:
    """Return the median seconds of `OURS` and of each peer, over ``case.per``.

    Each is warmed up by one call. They then take turns, so that all meet the same machine.
    ``cpu_time`` counts CPU time, children's too, for a busy machine, in place of the wall clock.
    """
    result = case.ours()
    for name, run in case.peers.items():
        theirs = run()
        if case.agree and not case.agree(result, theirs):
            raise AssertionError(f"{case.label}: {name} gives another answer.")
    contenders = {OURS: case.ours, **case.peers}
    times: dict[str, list[float]] = {name: [] for name in contenders}
    deadline = time.monotonic() + _PATIENCE
    while len(times[OURS]) < REPEATS and time.monotonic() < deadline:
        for name, run in contenders.items():
            if not cpu_time:
                time.sleep(_PAUSE)
            times[name].append(_turn(run, _cpu_clock if cpu_time else time.perf_counter))
    return {name: statistics.median(values) / case.per for name, values in times.items()}


def milliseconds(seconds: float) -> str:
    """Write a time in milliseconds, with three digits or more and no exponent."""
    return f"{1e3 * seconds:,.{max(0, -1 - math.floor(math.log10(seconds)))}f}"


def lead(times: Mapping[str, float]) -> float:
    """Return the fastest peer's time over ours."""
    return min(seconds for name, seconds in times.items() if name != OURS) / times[OURS]


def table(cases: Iterable[Case], cpu_time: bool = False) -> Iterator[str]:
    """Race the cases, and yield the lines of a Markdown table as they become known."""
    yield f"| Job | {OURS}, ms | Fastest peer | Its ms | Ratio |"
    yield "|---|--:|---|--:|--:|"
    for case in cases:
        times, against = race(case, cpu_time), "– | – | –"
        if case.peers:
            peer = min(case.peers, key=times.__getitem__)
            against = f"{peer} | {milliseconds(times[peer])} | {lead(times):.1f}×"
        yield f"| {case.label} | {milliseconds(times[OURS])} | {against} |"
