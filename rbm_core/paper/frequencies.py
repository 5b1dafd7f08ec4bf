"""How often machines visit the clusters of their data: exactly if small, and by long runs."""

import warnings
from typing import Any

import numpy as np

from .. import datasets, proxies
from .._util.arrays import Array, Bits
from ..likelihood import log_likelihood, log_partition
from ..model import RBM
from ..sampling import sample
from ..training import train
from . import mnist
from .equilibrium import nearest
from .lab import Lab
from .small_machines import all_states, exact_law

MACHINES = ("relu", "balanced")
STARTS = ("digits", "annealing")
_N_LOOKS, _N_SHOWN = 20, 36


def exact_shares(rbm: RBM, patterns: Bits) -> Array:
    """Return the chance that a state of a small machine is nearest to each pattern."""
    labels = nearest(all_states(rbm.n_visible), patterns)[0]
    return np.bincount(labels, exact_law(rbm), len(patterns))


def row_shares(rows: Bits, patterns: Bits) -> Array:
    """Return the share of the rows that are nearest to each pattern."""
    return np.bincount(nearest(rows, patterns)[0], minlength=len(patterns)) / len(rows)


def off_by(shares: Array, truth: Array) -> Array:
    """Return the total variation: the share of states that would have to change cluster."""
    return np.abs(shares - truth).sum(axis=-1) / 2


def shares_through_training(rows: Bits, patterns: Bits, **settings: Any) -> dict[int, Array]:
    """Return `exact_shares` at fifty epochs of a training, the last among them."""
    epochs = np.linspace(0, settings["epochs"], 51).astype(int).tolist()
    with warnings.catch_warnings(action="ignore"):
        run = train(rows, snapshots=epochs, progress=False, **settings)
    return {epoch: exact_shares(rbm, patterns) for epoch, rbm in run.snapshots.items()}


def digit_shares(labels: Array) -> Array:
    """Return the share of each digit along the last axis."""
    return (labels[..., None] == np.arange(10)).mean(axis=-2)


def long_run(lab: Lab, name: str) -> dict[str, Any]:
    """Follow Gibbs chains of an MNIST machine from each of `STARTS`, and anneal its log Z.

    "labels", "ink", "L" and "S" are (starts, looks, chains); the first look is the start. A state's
    label is that of the nearest training digit. "shown" has the last states of a few chains.
    """
    n_chains, n_steps = lab.size((500, 40_000), (50, 200))
    annealing: dict[str, Any] = {"n_betas": lab.size(20_000, 200), "n_runs": lab.size(250, 50)}
    quietly: dict[str, Any] = {"seed": 0, "warn": False, "device": lab.device}

    def compute() -> dict[str, Any]:
        rbm, (known, test) = mnist.training(lab, name).model, mnist.digits(lab)
        annealed = sample(rbm, n_chains, n_steps // 20, data=known, **quietly).visible
        timing: dict[str, Any] = {
            "n_steps": n_steps,
            "warm_up": 0,
            "keep_every": n_steps // _N_LOOKS,
        }
        runs: list[Bits] = []
        for start in (test[:: len(test) // n_chains], annealed):
            runs += [start, *sample(rbm, start=start, **quietly | timing).kept]
        states = np.vstack(runs)
        modes, log_z = rbm.hidden_mode(states), log_partition(rbm, **annealing | quietly)
        each: dict[str, Array] = {
            "labels": datasets.mnist_labels()[0][nearest(states, known)[0]],
            "ink": states.sum(axis=1, dtype=np.uint16),
            "L": proxies.active_units(modes).astype(np.float16),
            "S": proxies.silent_units(modes).astype(np.uint16),
        }
        return {key: value.reshape(len(STARTS), -1, n_chains) for key, value in each.items()} | {
            "steps": np.linspace(0, n_steps, _N_LOOKS + 1),
            "shown": states[-_N_SHOWN:],
            "test": float(log_likelihood(rbm, test, log_z).mean()),
            "stderr": log_z.stderr,
            "converged": log_z.converged,
        }

    chains = {"n_chains": n_chains, "n_steps": n_steps, "seed": 0}
    settings = {"training": mnist.protocol(lab, name), "chains": chains, "annealing": annealing}
    return lab.stored(
        f"long-run-{name}", settings, compute, [mnist.method(name), "sampling", "annealing"]
    ).content


def settled(run: dict[str, Any], key: str) -> Array:
    """Return a `long_run`'s values from the second half of the looks, (starts, values)."""
    return run[key][:, _N_LOOKS // 2 + 1 :].reshape(len(STARTS), -1)


def summary(lab: Lab, name: str) -> dict[str, float]:
    """Return what a `long_run` says of a machine, from both starts together."""
    run, weights = long_run(lab, name), mnist.training(lab, name).model.weights
    shares, truth = map(digit_shares, (settled(run, "labels").ravel(), datasets.mnist_labels()[0]))
    return {
        "off by": float(off_by(shares, truth)),
        "ink": float(settled(run, "ink").mean() / mnist.digits(lab)[0].sum(axis=1).mean()),
        "test log-likelihood": run["test"],
        "p̂": proxies.weight_sparsity(weights),
        "W₂": float(proxies.feature_strengths(weights).mean()),
        "L̂": float(settled(run, "L").mean(dtype=float)),
        "Ŝ": float(settled(run, "S").mean()),
    }
