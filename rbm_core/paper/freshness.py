"""Tell in seconds whether the code still gives a stored run.

A run records the results of tiny seeded jobs, one for each method that it uses. If one of them has
moved by more than rounding, the run's command no longer gives it.
"""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import deep
from ..likelihood import log_partition
from ..model import RBM
from ..sampling import sample
from ..training import train

_PLAIN: dict[str, Any] = {"device": "numpy", "progress": False, "seed": 0}  # it compiles least


def _codes(n_values: int) -> Any:
    return np.random.default_rng(0).integers(n_values, size=(20, 6))


def _machine() -> RBM:
    return RBM(np.sin(np.arange(18)).reshape(6, 3), np.zeros(6), np.ones(3))


def _trained(n_values: int, **options: Any) -> Any:
    return train(_codes(n_values), 3, epochs=3, n_chains=5, **options, **_PLAIN).model.weights


JOBS: dict[str, Callable[[], Any]] = {
    "pcd": lambda: [_trained(2, learning_rate=0.1, penalty=0.01, n_replicas=n) for n in (1, 3)],
    "natural": lambda: np.append(_trained(2), _trained(3, n_categories=3)),
    "sampling": lambda: sample(_machine(), 4, 20, 3, warn=False, **_PLAIN).visible,
    "annealing": lambda: log_partition(_machine(), 20, 8, warn=False, **_PLAIN).log_weights,
    "deep": lambda: deep.fit(_codes(256), n_sweeps=3, progress=False).network.layers[0].biases,
}


@functools.cache
def result(job: str) -> list[float]:
    """Return what one of the `JOBS` gives now."""
    with warnings.catch_warnings(action="ignore"):  # they are far too short to learn
        return np.ravel(JOBS[job]()).astype(float).tolist()


def fault(provenance: dict[str, Any]) -> str | None:
    """Return why a run with this provenance is stale, if it is."""
    if "checks" not in provenance:
        return "it records no checks"
    moved = [
        job
        for job, then in provenance["checks"].items()
        if len(then) != len(result(job)) or not np.allclose(then, result(job), rtol=0, atol=1e-3)
    ]
    return f"{' and '.join(moved)} changed" if moved else None
