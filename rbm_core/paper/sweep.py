"""The book's sweep over sparsity on MNIST, as one stored table."""

import dataclasses
import functools
import tempfile
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import proxies, sweeps
from .._util.arrays import Array, Bits
from ..likelihood import pseudo_log_likelihood
from ..model import RBM
from ..sweeps.job import PROTOCOL
from ..sweeps.table import label
from ..training import Settings
from . import grids, mnist
from .lab import Lab, Record

N_SHOWN = 12
FAINT = 1.0  # a norm of weights; the units below it form a group of their own


def strong_units(rbm: RBM, v: Bits) -> NDArray[np.bool_]:
    """Mark each state's L̂ most active hidden units, L̂ rounded and at least 1; (rows, M)."""
    modes = rbm.hidden_mode(v)
    counts = np.maximum(np.rint(proxies.active_units(modes)), 1)
    ranks = np.argsort(np.argsort(-modes, axis=-1, kind="stable"), axis=-1)
    return np.asarray(ranks < counts[..., None])


def _machines(lab: Lab) -> list[Settings]:
    small: dict[str, Any] = {"epochs": 20, "batch_size": 40, "n_chains": 30}
    small |= {"learning_rate": 1e-2, "final_learning_rate": 1e-3}
    penalties = {(64, 1): [1e-3], (64, 2): [3e-6, 3e-5, 3e-4, 1e-3], (64, 3): [1e-5, 1e-4]}
    quick = grids.machines(penalties | {(128, 1): [1e-3], (128, 2): [3e-5]}, 1)
    quick += grids.machines({(64, 2): [3e-5, 3e-4]}, 4)
    return lab.size(grids.book(), [dataclasses.replace(each, **small) for each in quick])


def rescaled(rbm: RBM, digits: Bits) -> dict[str, float]:
    """Return the mean and standard deviation, over units, of g̃ and θ̃ (supplement III.G-H)."""
    fields, thresholds = proxies.normalized_fields(rbm), proxies.normalized_thresholds(rbm, digits)
    return {
        "g_tilde": fields.mean(),
        "g_tilde_spread": fields.std(),
        "theta_tilde": thresholds.mean(),
        "theta_tilde_spread": thresholds.std(),
    }


def _describe(rbm: RBM, test: Bits) -> dict[str, Any]:
    """Return what the figures need of a machine's weights, which are too large to store."""
    norms = np.linalg.norm(rbm.weights, axis=0)
    ranks = np.rint(np.linspace(0, rbm.n_hidden - 1, N_SHOWN)).astype(int)
    some = test[::3]
    overlaps = proxies.magnetizations(rbm.weights, some)
    return {
        "L_hat_test": proxies.active_units(rbm.hidden_mode(test)).mean(),
        "m_tilde_test": proxies.mean_magnetization(rbm, some).mean(),
        "m_tilde_strong": overlaps.mean(axis=1, where=strong_units(rbm, some)).mean(),
        "faint": (norms < FAINT).mean(),
        "p_tilde": proxies.site_sparsity(rbm.weights).astype(np.float32),
        "features": rbm.weights.T[np.argsort(-norms)[ranks]].astype(np.float16),
        "norms": norms,
        "feature_sparsity": proxies.feature_sparsity(rbm.weights).astype(np.float32),
        **rescaled(rbm, test),
        "test_pseudo_log_likelihood": pseudo_log_likelihood(rbm, test[::19]).mean(),
    }


def _record(lab: Lab) -> Record:
    machines = _machines(lab)
    how = lab.size(sweeps.Measurement(), sweeps.Measurement(30, 4, 150, 20))

    def compute() -> dict[str, Any]:
        train, test = mnist.digits(lab)
        with tempfile.TemporaryDirectory() as scratch:
            cache = lab.runs_dir / "sweep" if lab.runs_dir else scratch
            images = train.reshape(-1, 28, 28)
            result = sweeps.sweep(images, machines, cache, measurement=how, command=lab.command)
            if result.failures:
                raise RuntimeError(str(result))
            described = [_describe(result.model(index), test) for index in range(len(machines))]
            origins = [result.provenance(index) for index in range(len(machines))]
        # The book measures on test digits instead of training ones.
        sampled = [{k: v for k, v in row.items() if not k.endswith("_data")} for row in result.rows]
        rows = [row | more for row, more in zip(sampled, described, strict=True)]
        return {"rows": rows, "origins": origins}

    settings = {"protocol": PROTOCOL, "machines": [*map(label, machines)], "sampling": asdict(how)}
    return lab.stored("sparsity-sweep", settings, compute, ["pcd", "sampling"])


@functools.cache
def table(lab: Lab) -> dict[str, Array]:
    """Return the sweep's columns, one entry a machine; the manual lists those of `rbm_core.sweep`.

    "p_tilde" is (machines, N), and "features" (machines, 12, N), in order of falling norm.
    """
    rows, ragged = _record(lab).content["rows"], ("norms", "feature_sparsity")
    return {name: np.array([row[name] for row in rows]) for name in rows[0] if name not in ragged}


def origins(lab: Lab) -> list[dict[str, Any]]:
    """Return the provenance of each machine's training and measurement."""
    return list(_record(lab).content["origins"])


def swept(lab: Lab) -> dict[str, Array]:
    """Return the `table` of the machines of Fig. 4, those with x = 2 or 3."""
    columns = table(lab)
    return {name: values[columns["penalty_exponent"] > 1] for name, values in columns.items()}


def pooled_law(values: Array) -> Array:
    """Reduce the p̃_i of several machines, (machines, N), to N equally likely ones of mean 1."""
    law = np.sort(values, axis=None).reshape(values.shape[::-1]).mean(axis=1, dtype=np.float64)
    return np.asarray(law / law.mean())


def sparsity_law(lab: Lab) -> Array:
    """Return the law of p̃_i = p_i/p over the machines of Fig. 4 (supplement Fig. 5a)."""
    return pooled_law(swept(lab)["p_tilde"])


def twins(lab: Lab) -> list[tuple[int, int]]:
    """Return the rows in `table` of each tempered machine and of its PCD twin, sparsest first."""
    rows = _record(lab).content["rows"]
    machines = [Settings(**{name: row[name] for name in PROTOCOL}) for row in rows]
    pairs = [
        (index, machines.index(dataclasses.replace(settings, n_replicas=1)))
        for index, settings in enumerate(machines)
        if settings.n_replicas > 1
    ]
    return sorted(pairs, key=lambda pair: rows[pair[0]]["p_hat"])


def penalised(lab: Lab) -> dict[tuple[int, int], dict[str, Any]]:
    """Return the rows, by (M, x), of the PCD machines with the penalties of supplement Fig. 2."""
    return {
        (row["n_hidden"], int(row["penalty_exponent"])): row
        for row in _record(lab).content["rows"]
        if row["n_replicas"] == 1
        and row["penalty"] == grids.SUPPLEMENT_FIG_2.get(row["penalty_exponent"])
    }
