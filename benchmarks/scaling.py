"""How time and memory grow when the rows, the chains or the weights grow tenfold."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from machines import QUIET, Shape
from timing import OURS, Case, race

import rbm_core as rc

USUAL = Shape(784, 400, 0.13, 10_000)
FEW = USUAL._replace(n_rows=100)


def epoch(shape: Shape) -> Callable[[], Any]:
    options = {"epochs": 1, "batch_size": 100, "learning_rate": 1e-4, **QUIET}
    return partial(rc.train, shape.data(shape.n_rows), shape.n_hidden, **options)


def hidden_means(shape: Shape) -> Callable[[], Any]:
    return partial(shape.machine("relu").hidden_mean, shape.data(shape.n_rows))


def sampling(shape: Shape) -> Callable[[], Any]:
    return partial(rc.sample, shape.machine("relu"), shape.n_rows, 200, 1, warn=False, **QUIET)


def annealing(shape: Shape) -> Callable[[], Any]:
    return partial(
        rc.log_partition, shape.machine("relu"), 320, shape.n_rows, modes=False, warn=False, **QUIET
    )


JOBS = [
    ("An epoch", epoch, USUAL, "rows"),
    ("Hidden means", hidden_means, USUAL, "rows"),
    ("Sampling", sampling, FEW, "chains"),
    ("Annealing", annealing, FEW, "runs"),
]


def costs(make: Callable[[Shape], Callable[[], Any]], shape: Shape) -> tuple[float, float]:
    """Return a call's seconds, and the most bytes that a machine's first call allocates."""
    seconds = race(Case("", make(shape), {}))[OURS]
    call = make(shape)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def table() -> Iterator[str]:
    """Yield a Markdown table of each job's usual costs, and their factors at ten times a size."""
    yield "| Job | Ten times the | Time | Memory |"
    yield "|---|---|--:|--:|"
    for label, make, shape, rows in JOBS:
        seconds, size = costs(make, shape)
        yield f"| {label} | | {seconds:.3f} s | {size / 1e6:.0f} MB |"
        for name, field in [(rows, "n_rows"), ("N", "n_visible"), ("M", "n_hidden")]:
            larger = costs(make, shape._replace(**{field: 10 * getattr(shape, field)}))
            yield f"| | {name} | × {larger[0] / seconds:.1f} | × {larger[1] / size:.1f} |"
