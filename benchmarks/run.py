"""Time rbm-core beside its peers, and write the book's tables: python benchmarks/run.py

Needs Linux, the `benchmark` extra and an otherwise idle machine, and takes about 20 minutes.
"""

import argparse
import os
import platform
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import default_paths
import functions
import giants
import llvmlite.binding
import machines
import scaling
import threadpoolctl
import updates
import waits
from machines import SKLEARN, TORCH
from timing import OURS, lead, milliseconds, race, table

from rbm_core._util.provenance import current_commit

RESULTS = Path(__file__).parents[1] / "book" / "speed-results.txt"
OTHERS = [topic for topic in functions.TOPICS if topic != "default_paths"]


def machine(cores: str = f"{os.cpu_count()} cores") -> Iterator[str]:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    kernels = {pool.get("architecture") for pool in threadpoolctl.threadpool_info()} - {None}
    packages = ", ".join(f"{p} {version(p)}" for p in ("numpy", "numba", "scikit-learn", "torch"))
    yield (
        f"Measured at commit `{current_commit()}` on {cores} of "
        f"{processor[1] if processor else platform.machine()} "
        f"({llvmlite.binding.get_host_cpu_name()}), with Python {platform.python_version()}, "
        f"{packages}, and OpenBLAS's {', '.join(sorted(kernels))} kernels."
    )


def mnist() -> Iterator[str]:
    yield f"| Milliseconds | {OURS} | {SKLEARN} | {TORCH} |"
    yield "|---|--:|--:|--:|"
    for case in machines.on_mnist():
        label, times = case.label, race(case)
        cells = {peer: f"{milliseconds(t)} ({t / times[OURS]:.1f}×)" for peer, t in times.items()}
        peers = " | ".join(cells.get(peer, "–") for peer in (SKLEARN, TORCH))
        yield f"| {label} | {milliseconds(times[OURS])} | {peers} |"


def shapes() -> Iterator[str]:
    yield f"| N × M, ones, rows | {' | '.join(machines.JOBS)} |"
    yield "|---|" + "--:|" * len(machines.JOBS)
    for shape in machines.GRID:
        leads = (lead(race(job("", shape))) for job in machines.JOBS.values())
        yield f"| {shape} | {' | '.join(f'{ratio:.1f}' for ratio in leads)} |"


SECTIONS = {
    "machine": machine,
    "updates": updates.table,
    "mnist": mnist,
    "defaults": lambda: table(default_paths.cases()),
    "shapes": shapes,
    "scaling": scaling.table,
    "giants": giants.table,
    "processes": waits.processes,
    "others": lambda: table(functions.cases(OTHERS)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", choices=SECTIONS, nargs="+", help="print these, and write nothing"
    )
    only, lines = parser.parse_args().only, []
    for name in only or SECTIONS:
        lines += [f"<!-- {name} -->", ""]
        for line in SECTIONS[name]():
            print(line, flush=True)
            lines.append(line)
        lines += ["", "<!-- end -->"]
    if not only:
        RESULTS.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
