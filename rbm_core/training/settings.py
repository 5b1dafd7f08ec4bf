"""The settings that determine a training run, with their checks and defaults."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._util.arrays import Array
from .._util.checks import check_counts
from ..layers import kind_of
from .rule import Penalty, sparsity_penalty

_GRADIENTS = "natural", "centred", "plain"
# What may differ between machines that train side by side.
PER_MACHINE = {
    "seed",
    "learning_rate",
    "final_learning_rate",
    "decay_start",
    "penalty",
    "penalty_exponent",
}


@dataclass(frozen=True)
class Settings:
    """Every choice that affects the trained weights. `rbm_core.train` describes each."""

    n_hidden: int
    hidden: str
    epochs: int
    batch_size: int
    n_chains: int
    n_replicas: int
    gibbs_steps: int
    method: str
    gradient: str
    learning_rate: float
    final_learning_rate: float
    decay_start: float
    penalty: float | Penalty
    penalty_exponent: float
    seed: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "hidden", kind_of(self.hidden).name)
        counts = ("n_hidden", "batch_size", "n_chains", "n_replicas", "gibbs_steps")
        check_counts(**{name: getattr(self, name) for name in counts})
        check_counts(0, epochs=self.epochs, seed=self.seed)
        rules = {
            "method": (self.method in ("pcd", "cd"), "'pcd' or 'cd'"),
            "gradient": (self.gradient in _GRADIENTS, "'natural', 'centred' or 'plain'"),
            "learning_rate": (0 < self.learning_rate < math.inf, "positive"),
            "final_learning_rate": (0 < self.final_learning_rate < math.inf, "positive"),
            "decay_start": (0 <= self.decay_start <= 1, "a share of the run, from 0 to 1"),
            "penalty": (
                callable(self.penalty) or 0 <= self.penalty < math.inf,
                "zero, positive or a function",
            ),
            "penalty_exponent": (1 <= self.penalty_exponent < math.inf, "at least 1"),
            "n_replicas": (self.method != "cd" or self.n_replicas == 1, "1 with method='cd'"),
        }
        if self.gradient == "natural":
            rules["method"] = self.method == "pcd", "'pcd' with gradient='natural'"
            rules["n_replicas"] = self.n_replicas == 1, "1 with gradient='natural'"
        for name, (holds, rule) in rules.items():
            if not holds:
                raise ValueError(f"{name} must be {rule}, not {getattr(self, name)!r}.")

    def penalty_gradient(self) -> Penalty | None:
        """Return the penalty as a function of the weights, if there is one."""
        if callable(self.penalty):
            return self.penalty
        return sparsity_penalty(self.penalty, self.penalty_exponent) if self.penalty else None

    def record(self, n_visible: int) -> dict[str, Any]:
        """Return the settings as JSON values. A function goes by its name and one of its values."""
        if not callable(self.penalty):
            return dict(vars(self))
        trial = np.random.default_rng(0).normal(size=(n_visible, self.n_hidden))
        if np.shape(pull := self.penalty(trial.astype(np.float32))) != trial.shape:
            raise ValueError(
                "A penalty function must return the gradient of its cost, with the weights' shape "
                f"{trial.shape}, not {np.shape(pull)}."
            )
        name = getattr(self.penalty, "__name__", type(self.penalty).__name__)
        return vars(self) | {"penalty": f"{name} ({(pull * trial).sum():.4g} on fixed weights)"}

    def rates(self, progress: Array | float) -> Array:
        """Return the learning rate at each share of the run: constant, then geometric decay."""
        decayed = np.maximum(progress - self.decay_start, 0) / max(1 - self.decay_start, 1e-12)
        return self.learning_rate * (self.final_learning_rate / self.learning_rate) ** decayed
