"""Train and diagnose on a whole-brain raster and on a very large alignment, both made up."""

import resource
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from waits import python

import rbm_core as rc
from rbm_core.datasets import LabelledData

_ONE_CORE = {"NUMBA_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def raster() -> tuple[Any, dict[str, Any]]:
    """Return 5,000 frames of 50,000 neurons, a few of whose 100 assemblies fire in each."""
    random = np.random.default_rng(0)
    members = random.integers(100, size=50_000)
    chances = np.where(random.random((5000, 100)) < 0.03, 0.5, 0.005).astype(np.float32)
    frames = [random.random(50_000, np.float32) < each[members] for each in chances]
    return np.array(frames), {"n_hidden": 200, "epochs": 2}


def alignment() -> tuple[Any, dict[str, Any]]:
    """Return 100,000 sequences of 700 sites, mutated from 50 ancestors, and reweighted."""
    random = np.random.default_rng(0)
    codes = random.integers(21, size=(50, 700), dtype=np.uint8)[random.integers(50, size=100_000)]
    for row, rate in zip(codes, random.uniform(0.02, 0.4, len(codes)), strict=True):
        mutated = random.random(700) < rate
        row[mutated] = random.integers(21, size=mutated.sum())
    weights = timed(rc.datasets.sequence_weights, codes)
    return LabelledData(codes, weights=weights, alphabet="ACDEFGHIKLMNPQRSTVWY-"), {"epochs": 1}


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    start, result = time.process_time(), function(*arguments, **options)
    print(f"{time.process_time() - start:.0f} s", end=" | ")
    return result


def table() -> Iterator[str]:
    """Yield a table of the costs of two very large jobs, each in a process of its own."""
    yield "| Data | Reweight | Train | Diagnose | Peak memory |"
    yield "|---|--:|--:|--:|--:|"
    for label, name in {
        "5,000 frames of 50,000 neurons; 200 units, 2 epochs | –": "raster",
        "100,000 sequences of 700 sites; 100 units, 1 epoch": "alignment",
    }.items():
        yield f"| {label} | {python('-W', 'ignore', __file__, name, **_ONE_CORE).strip()} |"


if __name__ == "__main__":
    data, options = {"raster": raster, "alignment": alignment}[sys.argv[1]]()
    model = timed(rc.train, data, batch_size=250, **options, progress=False).model
    timed(rc.diagnose, model, data, progress=False)
    print(f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1.024e-6:.1f} GB")
