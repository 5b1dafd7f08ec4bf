"""The two steps of a job: train machines, then measure each. Both return plain values."""

import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import proxies
from .._util.arrays import Bits
from .._util.checks import check_counts
from .._util.provenance import origin
from ..layers import DEFAULT
from ..model import RBM
from ..sampling import sample
from ..table import LabelledData
from ..training import Settings, fit
from ..training.api import complete_choices
from .code import code_digest

# Supplement I.B, for the regularised machines.
PROTOCOL: dict[str, Any] = {
    "n_hidden": 196,
    "hidden": DEFAULT,
    "epochs": 150,
    "batch_size": 100,
    "n_chains": 100,
    "n_replicas": 10,
    "gibbs_steps": 1,
    "method": "pcd",
    "gradient": "plain",
    "learning_rate": 1e-2,
    "final_learning_rate": 1e-4,
    "decay_start": 0.6,
    "penalty": 0.0,
    "penalty_exponent": 2.0,
    "seed": 0,
}
_DATA_ROWS = 5000


def _request(given: dict[str, Any]) -> Settings | dict[str, Any]:
    """Follow the protocol, except in what `rbm_core.train` derives from a given choice."""
    if callable(given.get("penalty")):
        raise ValueError(
            "A sweep's penalty must be a number: its workers cannot run your function."
        )
    protocol = dict(PROTOCOL)
    if "learning_rate" in given:
        del protocol["final_learning_rate"]
    if given.get("method") == "cd" or given.get("gradient") == "natural":
        protocol["n_replicas"] = 1
    chosen = complete_choices(**protocol | given)
    return chosen if None in chosen.values() else Settings(**chosen)


def grid(**choices: Any) -> list[Any]:
    """Return the `Settings` of one machine for every combination of the choices.

    A choice is an argument of `rbm_core.train`, with one value or a list of them. The others
    follow the supplement's protocol: 196 ReLU units, 150 epochs, batches of 100, 100 chains of 10
    replicas, and the plain gradient at a rate of 0.01 that falls to 0.0001 after epoch 90.

    As in `rbm_core.train`, a given rate falls to a tenth, "cd" and "natural" have one replica, and
    None leaves a setting to the data. Such a machine is a dictionary of arguments, until `sweep`
    sees the data.
    """
    if unknown := sorted(choices.keys() - PROTOCOL.keys()):
        raise ValueError(f"{unknown[0]!r} is not a setting. Choose among {', '.join(PROTOCOL)}.")
    axes = {name: np.atleast_1d(choices[name]).tolist() for name in PROTOCOL if name in choices}
    combinations = itertools.product(*axes.values())
    return [_request(dict(zip(axes, values, strict=True))) for values in combinations]


@dataclass(frozen=True)
class Measurement:
    """How a trained machine is sampled. The defaults are those of supplement II.B."""

    n_chains: int = 100
    n_replicas: int = 10
    warm_up: int = 500
    n_samples: int = 100
    seed: int = 0

    def __post_init__(self) -> None:
        check_counts(n_replicas=self.n_replicas)
        check_counts(0, warm_up=self.warm_up, seed=self.seed)
        check_counts(2, n_chains=self.n_chains)
        check_counts(4, n_samples=self.n_samples)


def _origin(command: str, settings: dict[str, Any], code: str | None) -> dict[str, Any]:
    """Return a result's provenance, unless the sweep would file it under other ``code``."""
    if code not in (None, code_digest()):
        raise RuntimeError(
            "The worker has other rbm-core code than the sweep. Restart Python if you have edited "
            "the library; on a cluster, install the same code and Python everywhere."
        )
    return origin(command, settings) | {"code": code_digest()}


def train_machines(
    data: LabelledData,
    batch: Sequence[Settings],
    checkpoint: Path | None,
    device: str,
    command: str,
    code: str | None = None,
) -> list[dict[str, Any]]:
    """Train machines side by side, and return each with its history and its provenance."""
    origins = [_origin(command, asdict(settings), code) for settings in batch]
    start = time.process_time()
    runs = fit(data, batch, checkpoint=checkpoint, device=device, progress=False)
    cost = {"device": device, "cpu_seconds": round((time.process_time() - start) / len(runs), 1)}
    models = [
        run.model.replace(metadata={**run.model.metadata, "provenance": provenance | cost})
        for run, provenance in zip(runs, origins, strict=True)
    ]
    return [
        {"model": model.to_dict(), "history": run.history}
        for model, run in zip(models, runs, strict=True)
    ]


def _observe(rbm: RBM, states: Bits) -> dict[str, Any]:
    modes = rbm.hidden_mode(states)
    return {
        "L_hat": proxies.active_units(modes),
        "S_hat": proxies.silent_units(modes),
        "m_tilde": proxies.mean_magnetization(rbm, states),
        "activity": (states > 0).mean(axis=1),
    }


def measure_machine(
    data: LabelledData,
    model: dict[str, Any],
    how: Measurement,
    device: str,
    command: str,
    code: str | None = None,
) -> dict[str, Any]:
    """Return a machine's row of the table (supplement III), with its provenance."""
    rbm, provenance = RBM.from_dict(model), _origin(command, asdict(how), code)
    steps = how.warm_up + how.n_samples
    options: dict[str, Any] = {"keep_every": 1, "warn": False, "progress": False, "device": device}
    samples = sample(
        rbm, how.n_chains, steps, how.n_replicas, how.seed, warm_up=how.warm_up, **options
    )
    row = {
        "p_hat": proxies.weight_sparsity(rbm.weights),
        "W2": proxies.weight_strength(rbm.weights),
    }
    for name, values in _observe(rbm, samples.kept.reshape(-1, rbm.n_visible)).items():
        # Steps of one chain are correlated; the chains are independent.
        by_chain = values.reshape(how.n_samples, how.n_chains).mean(axis=0)
        row[name] = float(by_chain.mean())
        row[f"{name}_error"] = float(by_chain.std(ddof=1) / math.sqrt(how.n_chains))
        row[f"{name}_spread"] = float(values.std())
    row["ell"] = row["L_hat"] * row["p_hat"]
    # At random, since files have patterns: MNIST alternates between two groups of writers.
    rows = rbm.decode(data.values[data.shuffle(np.random.default_rng(how.seed))[:_DATA_ROWS]])
    row |= {f"{name}_data": float(values.mean()) for name, values in _observe(rbm, rows).items()}
    row |= {"r_hat": samples.r_hat, "round_trips": float(samples.round_trips.mean())}
    states = np.packbits(rbm.encoder.states(samples.visible)[0], axis=1)
    return {"row": row, "states": states, "provenance": provenance}
