"""The numbers that describe the machine of Fig. 2, with errors over its three seeds."""

import numpy as np

from .. import datasets
from .._util.arrays import Array
from .._util.estimate import Estimate
from . import equilibrium, mnist, sweep
from .estimate import mean_of
from .lab import Lab

RESCALED_NAMES = {
    "g_tilde": "mean g̃",
    "g_tilde_spread": "s.d. of g̃",
    "theta_tilde": "mean θ̃",
    "theta_tilde_spread": "s.d. of θ̃",
}


def curve_at(lab: Lab, key: str, epoch: int) -> Estimate:
    """Return "p_hat" or "W2" at an epoch (Fig. 2d)."""
    histories = [mnist.training(lab, name).history for name in mnist.SEEDS]
    return mean_of([np.interp(epoch, history["epoch"], history[key]) for history in histories])


def unit_counts(lab: Lab, among: str = "generated") -> dict[str, Estimate]:
    """Return the mean and s.d. of L̂ and Ŝ among "generated" digits, "test" digits or "eights"."""
    test = mnist.digits(lab)[1]
    real = {"test": test, "eights": test[datasets.mnist_labels()[1][: len(test)] == 8]}

    def counts(name: str) -> dict[str, Array]:
        if among == "generated":
            return equilibrium.order_parameters(lab, name)
        return equilibrium.observe(mnist.training(lab, name).model, real[among][None])

    seeds = [counts(name) for name in mnist.SEEDS]
    return {
        f"{word} {symbol}": mean_of([statistic(seed[key]) for seed in seeds])
        for key, symbol in (("L", "L̂"), ("S", "Ŝ"))
        for word, statistic in (("mean", np.mean), ("s.d. of", np.std))
    }


def rescaled(lab: Lab) -> dict[str, Estimate]:
    """Return `sweep.rescaled`, the fields and thresholds of supplement III.G-H."""
    train = mnist.digits(lab)[0]
    seeds = [sweep.rescaled(mnist.training(lab, name).model, train) for name in mnist.SEEDS]
    return {key: mean_of([seed[key] for seed in seeds]) for key in RESCALED_NAMES}


def rescaled_ranges(lab: Lab) -> dict[str, tuple[float, float]]:
    """Return the range of each of those over the penalised machines of Fig. 4."""
    columns = sweep.swept(lab.size(lab, Lab()))  # a quick sweep is not worth training for this
    return {
        key: (round(columns[key].min(), 2), round(columns[key].max(), 2)) for key in RESCALED_NAMES
    }
