"""Time rbm-core beside its peers, and write the book's tables: python benchmarks/run.py

Needs Linux, the `benchmark` extra and an otherwise idle machine, and takes about half an hour.
"""

import argparse
import functools
import os
import platform
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

import functions
import llvmlite.binding
import machines
import numpy as np
import scaling
import threadpoolctl
import waits
from machines import SKLEARN, TORCH
from timing import OURS, Case, lead, milliseconds, race, table

import rbm_core as rc
from rbm_core._util.provenance import current_commit

RESULTS = Path(__file__).parents[1] / "book" / "speed-results.txt"
# The rows that each job multiplies by the weights: 0/1 ones, and real ones.
PRODUCTS = {
    "Update, ReLU": (400, 100),
    "Hidden means of 10,000 digits": (10_000, 0),
    "Annealing step of 100 runs, ReLU": (100, 100),
}


def machine() -> Iterator[str]:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    kernels = {pool.get("architecture") for pool in threadpoolctl.threadpool_info()} - {None}
    packages = ", ".join(f"{p} {version(p)}" for p in ("numpy", "numba", "scikit-learn", "torch"))
    yield (
        f"Measured at commit `{current_commit()}` on {os.cpu_count()} cores of "
        f"{processor[1] if processor else platform.machine()} "
        f"({llvmlite.binding.get_host_cpu_name()}), with Python {platform.python_version()}, "
        f"{packages}, and OpenBLAS's {', '.join(sorted(kernels))} kernels."
    )


@functools.cache
def mnist_times() -> dict[str, dict[str, float]]:
    return {case.label: race(case) for case in machines.on_mnist()}


def mnist() -> Iterator[str]:
    yield f"| Milliseconds | {OURS} | {SKLEARN} | {TORCH} |"
    yield "|---|--:|--:|--:|"
    for label, times in mnist_times().items():
        cells = {peer: f"{milliseconds(t)} ({t / times[OURS]:.1f}×)" for peer, t in times.items()}
        peers = " | ".join(cells.get(peer, "–") for peer in (SKLEARN, TORCH))
        yield f"| {label} | {milliseconds(times[OURS])} | {peers} |"


def floor() -> Iterator[str]:
    square, density = np.ones((3000, 3000), np.float32), rc.datasets.mnist()[0].mean()
    seconds_a_term = race(Case("", lambda: square @ square, {}))[OURS] / len(square) ** 3
    yield f"NumPy multiplies large float32 matrices at {2e-9 / seconds_a_term:.0f} GFLOP/s here."
    yield ""
    yield f"| Milliseconds | {OURS} | All terms | Nonzero terms | Distance |"
    yield "|---|--:|--:|--:|--:|"
    for label, (binary, real) in PRODUCTS.items():
        ours, a_row = mnist_times()[label][OURS], 784 * 400 * seconds_a_term
        dense, least = (binary + real) * a_row, (density * binary + real) * a_row
        cells = " | ".join(map(milliseconds, (ours, dense, least)))
        yield f"| {label} | {cells} | {ours / least:.1f}× |"


def shapes() -> Iterator[str]:
    yield f"| N × M, ones, rows | {' | '.join(machines.JOBS)} |"
    yield "|---|" + "--:|" * len(machines.JOBS)
    for shape in machines.GRID:
        leads = (lead(race(job("", shape))) for job in machines.JOBS.values())
        yield f"| {shape} | {' | '.join(f'{ratio:.1f}' for ratio in leads)} |"


SECTIONS = {
    "machine": machine,
    "mnist": mnist,
    "floor": floor,
    "shapes": shapes,
    "scaling": scaling.table,
    "processes": waits.processes,
    **{name: lambda name=name: table(functions.cases([name])) for name in functions.TOPICS},
    "notebooks": waits.notebooks,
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
