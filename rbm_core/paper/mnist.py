"""The machines of Fig. 2: their training protocols, and the stored results."""

import functools
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import datasets
from .._util.arrays import Bits
from ..model import RBM
from ..training import TrainingRun, train
from . import published
from .lab import Lab

# Supplement I.B, but for the learning rates, which are a fifth of the stated ones.
_CORRECTED: dict[str, Any] = {
    "n_hidden": 400,
    "hidden": "relu",
    "epochs": 200,
    "batch_size": 20,
    "n_chains": 100,
    "gradient": "plain",
    "learning_rate": 1e-3,
    "decay_start": 0.3,
    "seed": 0,
}
PROTOCOLS: dict[str, dict[str, Any]] = {
    "relu": _CORRECTED,
    "relu-seed1": _CORRECTED | {"seed": 1},
    "relu-seed2": _CORRECTED | {"seed": 2},
    "literal": _CORRECTED | {"learning_rate": 5e-3},
    "centred": _CORRECTED | {"gradient": "centred"},
    # The paper gives no protocol for these two. Linear units keep the rate per row. Bernoulli
    # units vary at most a quarter as much, so they get four times that rate.
    "linear": _CORRECTED | {"hidden": "linear", "batch_size": 100, "learning_rate": 5e-3},
    "bernoulli": _CORRECTED | {"hidden": "bernoulli", "batch_size": 100, "learning_rate": 2e-2},
    # Not the paper's at all: what `train` does by default for this width.
    "balanced": {
        "n_hidden": 400,
        "hidden": "relu",
        "epochs": 52,
        "batch_size": 100,
        "gradient": "natural",
        "seed": 0,
    },
}
LABELS = {
    "relu": "corrected, seed 0",
    "relu-seed1": "corrected, seed 1",
    "relu-seed2": "corrected, seed 2",
    "literal": "rate as stated",
    "centred": "centred",
    "linear": "linear units",
    "bernoulli": "Bernoulli units",
    "balanced": "balanced",
}
SEEDS = ("relu", "relu-seed1", "relu-seed2")
_SNAPSHOTS = (0, 1, 2, 3, 5, 10, 15, 25, 35, 50, 75, 100, 150, 200)
_N_FEATURES = 16


@dataclass(frozen=True)
class Training:
    """A finished training of the book.

    ``features`` is (snapshots, 16, N): the first hidden units' weights at each of ``epochs``.
    """

    model: RBM
    history: dict[str, NDArray[Any]]
    epochs: NDArray[np.int64]
    features: NDArray[np.float32]


def digits(lab: Lab) -> tuple[Bits, Bits]:
    """Return the training and test digits of the profile."""
    train_set, test_set = datasets.mnist()
    return train_set[: lab.size(None, 6000)], test_set[: lab.size(None, 1000)]


def protocol(lab: Lab, name: str) -> dict[str, Any]:
    """Return the arguments of `rbm_core.train` for one of `PROTOCOLS`, shrunk if quick."""
    if name not in PROTOCOLS:
        raise ValueError(f"name must be one of {', '.join(map(repr, PROTOCOLS))}, not {name!r}.")
    settings = PROTOCOLS[name]
    small: dict[str, Any] = {"n_hidden": 100, "epochs": 25, "batch_size": 50, "n_chains": 50}
    if "learning_rate" in settings:
        small["learning_rate"] = 60 * settings["learning_rate"] / settings["batch_size"]
    return settings | lab.size({}, small)


@functools.cache
def full_run(lab: Lab, name: str) -> TrainingRun:
    """Train a machine, keeping whole snapshots, which are too large to store in the package."""
    settings = protocol(lab, name)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The machine's frequencies")  # the book measures them
        return train(
            digits(lab)[0].reshape(-1, 28, 28),
            **settings,
            snapshots=[epoch for epoch in _SNAPSHOTS if epoch <= settings["epochs"]],
            checkpoint=lab.checkpoint(f"training-{name}"),
            device=lab.device,
        )


def method(name: str) -> str:
    """Return the `freshness` job of a protocol's training."""
    return "natural" if PROTOCOLS[name]["gradient"] == "natural" else "pcd"


def training(lab: Lab, name: str = "relu") -> Training:
    """Return the training of one of `PROTOCOLS`."""

    def compute() -> dict[str, Any]:
        run = full_run(lab, name)
        features = [model.weights.T[:_N_FEATURES] for model in run.snapshots.values()]
        return {
            "model": run.model.to_dict(),
            "history": run.history,
            "epochs": np.array(list(run.snapshots)),
            "features": np.array(features, np.float16),
        }

    record = lab.stored(f"training-{name}", protocol(lab, name), compute, [method(name)])
    content = record.content
    model = RBM.from_dict(content["model"])
    origin = record.provenance | {"settings": model.metadata["provenance"]["settings"]}
    model = model.replace(metadata={**model.metadata, "provenance": origin})
    features = content["features"].astype(np.float32)
    return Training(model, content["history"], content["epochs"], features)


def gaps_to_published(lab: Lab) -> dict[str, float]:
    """Return the largest relative gaps of "p_hat" and "W2" to Fig. 2d, over seeds and epochs."""
    histories = [training(lab, name).history for name in SEEDS]
    return {
        key: max(
            float(np.abs(np.interp(published.EPOCHS, h["epoch"], h[key]) / values - 1).max())
            for h in histories
        )
        for key, values in (("p_hat", published.P_HAT), ("W2", published.W2))
    }


def pretrained(name: str = "relu") -> RBM:
    """Return the machine of that ``name``: 400 hidden units, trained on binarised MNIST.

    "relu" is the machine of Fig. 2. "bernoulli" and "linear" have those hidden units, and
    "centred" is a ReLU machine trained with the centred gradient. These favour some digits by
    far. "balanced" has the default training, and draws each about as often as the data does.
    """
    return training(Lab(), name).model
