"""Equilibrium measurements on the MNIST machines: Fig. 2b–c and supplement Figs. 1, 3, 4, 6."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from .. import proxies
from .._util.arrays import Bits
from .._util.estimate import Estimate
from ..landscape import local_maxima
from ..likelihood import log_partition, pseudo_log_likelihood
from ..model import RBM
from ..sampling import Samples, sample
from ..sampling.base import Base
from . import mnist
from .estimate import jackknife, mean_of
from .lab import Lab

DIRECTIONS = ("forward", "reverse")
_MEASURED_EPOCHS = (0, 1, 2, 5, 10, 25, 50, 100, 150, 200)
_PSEUDO_ROWS = 5000
STEPS_PER_FRAME = 20


def tempered_samples(lab: Lab, name: str = "relu") -> Samples:
    """Return the samples of supplement II.B: 10 replicas, 100 chains, 500 steps and 100 more."""
    return _tempered_samples(lab, name)  # a cache would take a default for a different call


@functools.cache
def _tempered_samples(lab: Lab, name: str) -> Samples:
    model, n_chains = mnist.training(lab, name).model, lab.size(100, 40)
    return sample(model, n_chains, 600, 10, seed=0, warm_up=500, keep_every=5, warn=False)


def across_chains(values: NDArray[Any]) -> Estimate:
    """Return the mean of values (times, chains), with its standard error across the chains."""
    return mean_of(values.mean(axis=0))


def observe(model: RBM, kept: Bits) -> dict[str, NDArray[Any]]:
    """Return "L", "S", "activity" and "free_energy" of states (times, chains, N)."""
    states = kept.reshape(-1, model.n_visible)
    modes = model.hidden_mode(states)
    values = {
        "L": proxies.active_units(modes),
        "S": proxies.silent_units(modes),
        "activity": states.mean(axis=1),
        "free_energy": model.free_energy(states),
    }
    return {key: value.reshape(kept.shape[:2]) for key, value in values.items()}


def order_parameters(lab: Lab, name: str = "relu") -> dict[str, NDArray[Any]]:
    """Return `observe` of the tempered samples, each (times, chains)."""
    return observe(mnist.training(lab, name).model, tempered_samples(lab, name).kept)


def summary(lab: Lab, name: str = "relu") -> dict[str, float]:
    """Return a machine's p̂ and W₂, and the mean L̂ and Ŝ of its tempered samples."""
    history, values = mnist.training(lab, name).history, order_parameters(lab, name)
    weights = {key: float(history[key][-1]) for key in ("p_hat", "W2")}
    return weights | {key: float(values[key].mean()) for key in ("L", "S")}


def relaxation(lab: Lab) -> dict[str, Any]:
    """Follow tempered chains for long, from "noise" and from "digits", with their verdicts."""
    options: dict[str, Any] = {
        "n_chains": lab.size(100, 20),
        "n_steps": lab.size(6000, 600),
        "n_replicas": 10,
        "warm_up": 200,
        "keep_every": lab.size(200, 50),
        "seed": 1,
    }

    def compute() -> dict[str, Any]:
        model, digits = mnist.training(lab).model, mnist.digits(lab)[0][: options["n_chains"]]
        runs = {}
        for name, start in (("noise", None), ("digits", digits)):
            samples = sample(model, **options, start=start, warn=False)
            steps = options["warm_up"] + options["keep_every"] * np.arange(1, len(samples.kept) + 1)
            runs[name] = observe(model, samples.kept) | {"steps": steps, "verdict": repr(samples)}
        return runs

    settings = {"training": mnist.protocol(lab, "relu"), "sampling": options}
    return lab.stored("relaxation", settings, compute, ["pcd", "sampling"]).content


def settling(lab: Lab, key: str) -> Estimate:
    """Return a mean at step 600 of the chains from noise, over that in their second half."""
    run = relaxation(lab)["noise"]
    values = run[key]
    early, late = values[run["steps"] <= 600][-1], values[len(values) // 2 :].mean(axis=0)
    return Estimate(*jackknife(lambda kept: early[kept].mean() / late[kept].mean(), len(early)))


def locality(model: RBM) -> Estimate:
    """Return the share of a feature's squared weights in its best 14 × 14 window of pixels."""
    squares = np.pad(model.weights.T.reshape(-1, 28, 28) ** 2, [(0, 0), (1, 0), (1, 0)])
    sums = squares.cumsum(axis=1).cumsum(axis=2)
    windows = sums[:, 14:, 14:] - sums[:, :-14, 14:] - sums[:, 14:, :-14] + sums[:, :-14, :-14]
    return mean_of(windows.max(axis=(1, 2)) / sums[:, -1, -1])


def pixels_to_peak(model: RBM, digits: Bits) -> Estimate:
    """Return how many pixels a digit changes as it climbs to its local maximum."""
    return mean_of((local_maxima(model, digits, progress=False).visible != digits).sum(axis=1))


def peak_distances(lab: Lab) -> dict[str, Estimate]:
    """Return `pixels_to_peak` for all the "training" digits, and for all the "test" digits."""
    model, parts = (
        mnist.training(lab).model,
        zip(("training", "test"), mnist.digits(lab), strict=True),
    )
    return {part: pixels_to_peak(model, digits) for part, digits in parts}


def on_test_digits(lab: Lab, name: str) -> dict[str, float | Estimate]:
    """Return what can be compared between kinds of hidden unit, on a tenth of the test set."""
    model, digits = mnist.training(lab, name).model, mnist.digits(lab)[1][::10]
    modes = model.hidden_mode(digits)
    strong = float(proxies.active_units(modes).mean())
    return {
        "locality": locality(model),
        "sparsity p̂": proxies.weight_sparsity(model.weights),
        "strong units L̂": strong,
        "L̂/M": strong / model.n_hidden,
        "silent units Ŝ": float(proxies.silent_units(modes).mean()),
        "bits a pixel, given h": conditional_entropy(conditional_means(model, digits)),
        "pixels to a peak": pixels_to_peak(model, digits).value,
    }


def _annealing(lab: Lab, n_runs: int) -> dict[str, Any]:
    return {"n_betas": lab.size(10_000, 500), "n_runs": lab.size(n_runs, 20), "seed": 0}


def _fit_quality(lab: Lab, model: RBM, annealing: dict[str, Any]) -> dict[str, float]:
    """Return log Z both ways, and the mean free energy and pseudo-likelihood of both data sets."""
    train_set, test_set = mnist.digits(lab)
    row = {}
    for direction, start in zip(DIRECTIONS, (None, train_set), strict=True):
        estimate = log_partition(
            model, **annealing, modes=False, direction=direction, start=start, warn=False
        )
        row[f"log_z_{direction}"] = estimate.value
        row[f"stderr_{direction}"] = estimate.stderr
        row[f"effective_runs_{direction}"] = estimate.effective_sample_size
    for part, rows in (("train", train_set), ("test", test_set)):
        row[f"free_energy_{part}"] = float(model.free_energy(rows).mean())
        # Every so many rows: the test set's two halves come from different writers.
        some = rows[:: len(rows) // lab.size(_PSEUDO_ROWS, 500)]
        row[f"pseudo_{part}"] = float(pseudo_log_likelihood(model, some).mean())
    return row


def landscape(lab: Lab, model: RBM) -> dict[str, float]:
    """Climb from every digit. Return how many maxima are distinct and how far away they are."""
    train_set, test_set = mnist.digits(lab)
    digits = np.vstack([train_set, test_set])
    descent = local_maxima(model, digits)
    distances = (descent.visible != digits).sum(axis=1)
    return {
        "n_digits": len(digits),
        "n_unconverged": int((~descent.converged).sum()),
        "n_maxima": len({row.tobytes() for row in np.packbits(descent.visible, axis=1)}),
        "distance_train": float(distances[: len(train_set)].mean()),
        "distance_test": float(distances[len(train_set) :].mean()),
    }


def along_training(lab: Lab) -> dict[str, NDArray[Any]]:
    """Return the columns of supplement Fig. 1, one entry an epoch."""
    annealing = _annealing(lab, 40)

    def compute() -> dict[str, Any]:
        rows = [
            {"epoch": epoch} | _fit_quality(lab, model, annealing) | landscape(lab, model)
            for epoch, model in mnist.full_run(lab, "relu").snapshots.items()
            if epoch in _MEASURED_EPOCHS
        ]
        return {key: np.array([row[key] for row in rows]) for key in rows[0]}

    settings = {"training": mnist.protocol(lab, "relu"), "annealing": annealing}
    return lab.stored("along-training", settings, compute, ["pcd", "annealing"]).content


def fit_quality(lab: Lab, name: str) -> dict[str, float]:
    """Return the likelihood measurements of one finished machine."""
    annealing = _annealing(lab, 100)
    settings = {"training": mnist.protocol(lab, name), "annealing": annealing}

    def compute() -> dict[str, Any]:
        return _fit_quality(lab, mnist.training(lab, name).model, annealing)

    return lab.stored(
        f"likelihood-{name}", settings, compute, [mnist.method(name), "annealing"]
    ).content


def log_likelihood(measured: dict[str, Any], part: str, direction: str) -> Any:
    """Return the mean log-likelihood of the "train" or "test" set, from measurements above."""
    return -measured[f"free_energy_{part}"] - measured[f"log_z_{direction}"]


def smallest_gain(lab: Lab) -> Estimate:
    """Return the least rise of the forward test log-likelihood between two measured epochs."""
    table = along_training(lab)
    gains = np.diff(log_likelihood(table, "test", "forward"))
    worst = gains.argmin()
    return Estimate(gains[worst], np.hypot(*table["stderr_forward"][worst : worst + 2]))


def growth_of_maxima(lab: Lab) -> float:
    """Return the last number of distinct local maxima over that after one epoch."""
    counts = along_training(lab)["n_maxima"]
    return float(counts[-1] / counts[1])


def entropy_per_pixel(lab: Lab, name: str = "relu") -> Estimate:
    """Return the entropy of P(v), ⟨F⟩ + log Z, in bits a pixel."""
    energy = across_chains(order_parameters(lab, name)["free_energy"])
    measured = fit_quality(lab, name)
    scale = mnist.training(lab, name).model.n_visible * np.log(2)
    error = np.hypot(energy.stderr, measured["stderr_forward"])
    return Estimate((energy.value + measured["log_z_forward"]) / scale, error / scale)


def conditional_means(model: RBM, states: Bits) -> NDArray[Any]:
    """Return E[v | h] for one draw of h from each state."""
    return model.visible_mean(model.sample_hidden(states, seed=0))


def frozen(means: NDArray[Any]) -> Estimate:
    """Return the share of a state's conditional means that are within 0.05 of 0 or 1."""
    return mean_of((np.abs(means - 0.5) > 0.45).mean(axis=1))


def conditional_entropy(means: NDArray[Any]) -> float:
    """Return the entropy of v given h, in bits a pixel, from conditional means."""
    return float((entr(means) + entr(1 - means)).mean() / np.log(2))


def ladder_means(model: RBM, samples: Samples, n_chains: int) -> NDArray[Any]:
    """Return E[v | h] under each replica's own law, (replicas, chains, N)."""
    base = Base.of(model)
    return np.array(
        [
            conditional_means(base.machine_at(model, beta), states[:n_chains])
            for beta, states in zip(samples.betas, samples.replicas, strict=True)
        ]
    )


def nearest(states: Bits, digits: Bits) -> tuple[NDArray[np.intp], NDArray[np.int64]]:
    """Return the row of each state's nearest digit, and by how many pixels they differ."""
    points, found = digits.astype(np.float32), []
    half_norms = points.sum(axis=1) / 2
    for block in np.array_split(states, len(states) * len(digits) // (1 << 24) + 1):
        found.append((block.astype(np.float32) @ points.T - half_norms).argmax(axis=1))
    rows = np.concatenate(found)
    return rows, (states != digits[rows]).sum(axis=1)


def film(lab: Lab, name: str) -> NDArray[Any]:
    """Return the supplement's video: E[v | h] every 20 Gibbs steps, (frames, 4 chains, N)."""
    model, n_frames = mnist.training(lab, name).model, lab.size(500, 60)
    n_steps = STEPS_PER_FRAME * n_frames
    kept = sample(
        model, 4, n_steps, 1, seed=0, warm_up=0, keep_every=STEPS_PER_FRAME, warn=False
    ).kept
    return conditional_means(model, kept.reshape(-1, model.n_visible)).reshape(kept.shape)
