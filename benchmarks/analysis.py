"""Cases for the functions that analyse a machine, beside plain NumPy and SciPy."""

from collections.abc import Iterator

import numpy as np
from timing import Case

import rbm_core as rc
from rbm_core.paper.random_machines import FIG_3B, choose_features


def dense_descents(rbm: rc.RBM, weights: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Alternating updates by BLAS, dropping each row once it stops moving."""
    states, moving = starts.astype(np.float32), np.arange(len(starts))
    for _ in range(1000):
        hidden = np.maximum(states[moving] @ weights - rbm.thresholds, 0)
        new = hidden @ weights.T + rbm.fields > 0
        changed = (new != states[moving]).any(axis=1)
        states[moving] = new
        if not len(moving := moving[changed]):
            break
    return states


def cases() -> Iterator[Case]:
    rbm, rng = rc.random_rbm(10_000, **FIG_3B), np.random.default_rng(0)
    starts = np.vstack(
        [rc.feature_states(rbm, choose_features(rbm, L, 20, rng)) for L in (1, 3, 5)]
    )
    weights = rbm.dense_weights()
    yield Case(
        "`ground_states`, 60 descents of Fig. 3b",
        lambda: rc.ground_states(rbm, starts, progress=False).visible,
        {"NumPy": lambda: dense_descents(rbm, weights, starts)},
        agree=lambda ours, theirs: (ours == theirs).mean() > 0.99,
    )
