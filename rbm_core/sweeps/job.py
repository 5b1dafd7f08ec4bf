"""The steps of a job: train machines, measure each, find its log Z. All return plain values."""

import contextlib
import math
import time
import warnings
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
from ..likelihood import exact_log_partition, log_partition
from ..model import RBM
from ..sampling import sample
from ..table import LabelledData
from ..training import Settings, fit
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
_MOST_ENUMERATED = 2**20  # states, which take no longer than annealing
_LONGER = 4  # a second annealing over the first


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
    quiet: bool,
    device: str,
    command: str,
    code: str | None = None,
) -> list[dict[str, Any]]:
    """Train machines side by side, and return each with its history and its provenance.

    If ``quiet``, a machine that trains alone keeps its warnings instead of showing them.
    """
    origins = [_origin(command, asdict(settings), code) for settings in batch]
    start = time.process_time()
    keeper: Any = contextlib.nullcontext([])
    if quiet and len(batch) == 1:
        keeper = warnings.catch_warnings(record=True, action="always", category=UserWarning)
    with keeper as caught:
        runs = fit(data, batch, checkpoint=checkpoint, device=device, progress=False)
    cautions = [str(one.message) for one in caught]
    cost = {"device": device, "cpu_seconds": round((time.process_time() - start) / len(runs), 1)}
    models = [
        run.model.replace(metadata={**run.model.metadata, "provenance": provenance | cost})
        for run, provenance in zip(runs, origins, strict=True)
    ]
    return [
        {"model": model.to_dict(), "history": run.history, "cautions": cautions}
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


def normalise_machine(
    data: LabelledData,
    model: dict[str, Any],
    n_betas: int | None,
    seed: int,
    device: str,
    command: str,
    code: str | None = None,
) -> dict[str, Any]:
    """Return the columns of a machine's log Z, exact if it is small, with their provenance."""
    rbm = RBM.from_dict(model)
    provenance = _origin(command, {"n_betas": n_betas, "seed": seed}, code)
    options: dict[str, Any] = {"device": device, "progress": False}
    if (rbm.n_categories or 2) ** rbm.n_visible <= _MOST_ENUMERATED:
        value, error, converged = exact_log_partition(rbm, **options), 0.0, True
    else:
        options |= {"seed": seed, "warn": False, "data": data.unweighted().view(bool)}
        found = log_partition(rbm, n_betas, **options)
        if not found.converged and n_betas is None:
            found = log_partition(rbm, _LONGER * len(found.betas), **options)
        value, error, converged = found.value, found.stderr, bool(found.converged)
    row = {"log_z": value, "log_z_error": error, "log_z_converged": converged}
    return {"row": row, "provenance": provenance}
