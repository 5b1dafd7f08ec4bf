"""The memory and cores that this process may use, which a container or a scheduler may limit."""

import math
from collections.abc import Iterator
from pathlib import Path

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folders of Linux's control groups, of either version, that hold this process."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(name.lstrip("/"))
            yield from (_CGROUPS / controllers / group for group in (own, *own.parents))


def _words(folder: Path, *names: str) -> list[str]:
    """Return the words in those of the files that exist."""
    files = [folder / name for name in names]
    return [word for file in files if file.exists() for word in file.read_text().split()]


def free_memory() -> int:
    """Return the bytes that a job may take without swapping or being killed."""
    import psutil

    room, process = [psutil.virtual_memory().available], psutil.Process()
    for group in _groups("memory"):
        # Of what the group holds, only this cannot be given back. Cached files can.
        words = _words(group, "memory.stat")
        counts = dict(zip(words[::2], words[1::2], strict=True))
        held = int(counts.get("anon", counts.get("total_rss", 0)))
        limits = _words(group, "memory.max", "memory.limit_in_bytes")
        room += [int(limit) - held for limit in limits if limit != "max"]
    if hasattr(psutil, "RLIMIT_AS"):  # ulimit -v
        limit = process.rlimit(psutil.RLIMIT_AS)[0]
        room += [limit - process.memory_info().vms] if limit != psutil.RLIM_INFINITY else []
    return max(int(min(room)), 0)


def cores(at_most: int) -> int:
    """Return how many of so many cores the process's quota of CPU time keeps busy."""
    for group in _groups("cpu"):
        words = _words(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if words and words[0].isdecimal():  # else "max" or -1
            at_most = min(at_most, math.ceil(int(words[0]) / int(words[1])))
    return at_most
