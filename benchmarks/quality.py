"""Held-out log-likelihood against seconds of one core, beside the peers.

    python benchmarks/quality.py FOLDER [--finalists N] [--data NAME ...]

FOLDER holds genomes.npz and caltech.npz, with the arrays "train" and "test"; missing ones are
skipped. Each run is kept in _build/quality, so a second call does only what is left.
"""

import argparse
import functools
import json
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import rbm_core as rc
from rbm_core.datasets import LabelledData

RUNS = Path("_build/quality")
HEAT, SEMIFINAL, FINAL = 15, 60, 600  # seconds
_STEADY, _FALL = 0.3, 100  # a peer's rate is constant for this share of its time, then falls
_LOOKS = 0.1, 0.3, 0.5, 0.75, 1  # shares of a final at which the peer may stop early


@functools.cache
def load(folder: Path, name: str) -> tuple[LabelledData, LabelledData]:
    if name == "WW":
        return rc.datasets.ww()
    if name == "MNIST":
        return tuple(map(LabelledData, rc.datasets.mnist()))
    with np.load(folder / f"{name.lower()}.npz") as arrays:
        return LabelledData(arrays["train"]), LabelledData(arrays["test"])


def score(rbm: rc.RBM, train: LabelledData, test: LabelledData, n_betas: int) -> dict[str, Any]:
    """Return the mean test log-likelihood. Every machine gets the same annealing."""
    log_z = rc.log_partition(rbm, n_betas, 100, 0, data=train, warn=False, progress=False)
    mean = np.average(rc.log_likelihood(rbm, test, log_z), weights=test.weights)
    return {"score": float(mean), "converged": bool(log_z.converged)}


def kept(name: str, compute: Any) -> Any:
    if not (path := RUNS / f"{name}.json").exists():
        RUNS.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(compute()))
        print(name, path.read_text(), flush=True)
    return json.loads(path.read_text())


def peer_run(kind: Any, rate: float, seconds: int, data: Any) -> dict[str, Any]:
    """Train a peer for so long, and return its best look."""
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    peer, spent, looks = kind(data[0]), 0.0, []
    for share in _LOOKS if seconds == FINAL else [1]:
        start = time.process_time() - spent
        while (spent := time.process_time() - start) < share * seconds:
            peer.update(rate / _FALL ** max((spent / seconds - _STEADY) / (1 - _STEADY), 0))
        try:
            looks.append(score(peer.model(), *data, 2000 if seconds == HEAT else 10_000))
        except ValueError:  # its weights are not finite
            looks.append({"score": -np.inf, "converged": False})
    best = max(looks, key=lambda look: look["score"])
    return best | {"peer": kind.name, "rate": rate, "seconds": seconds, "looks": looks}


def peer_runs(name: str, data: Any, n_finalists: int) -> Iterator[dict[str, Any]]:
    """Yield each peer's best heat and its semifinal at that rate, then the best peers' finals."""
    from trainers import able_to_learn

    def run(kind: Any, rate: float, seconds: int) -> dict[str, Any]:
        label = f"{name} {kind.name} {rate} {seconds}"
        return kept(label, lambda: peer_run(kind, rate, seconds, data))

    semifinals = {}
    for kind in able_to_learn(data[0]):
        yield (heat := max((run(kind, r, HEAT) for r in kind.rates), key=lambda r: r["score"]))
        semifinals[kind] = run(kind, heat["rate"], SEMIFINAL)
        yield semifinals[kind]
    for kind in sorted(semifinals, key=lambda kind: -semifinals[kind]["score"])[:n_finalists]:
        yield run(kind, semifinals[kind]["rate"], FINAL)
