"""The settings that `rbm_core.train` takes from the data. benchmarks/defaults.py tests them."""

import math
from typing import Any, NamedTuple

import numpy as np

from .._util.arrays import Array, Bits
from ..layers import kind_of
from ..table import column_means

_SAMPLE_VALUES = 1 << 18
_USUAL_BATCH, _SMALLEST_BATCH = 100, 10
# Rates times a variance of the data: for a very long run, for one of the usual length, and at most.
_LEAST, _ENOUGH, _SAFE = 0.02, 0.025, 0.15
_PENALTY = 0.1  # times the sampling error of a unit's mean
_MOST_PENALTY = 0.008  # times a unit's variance; at four times this, rare features die out
_REPLICAS = 4
_NATURAL_RATE, _NATURAL_FALL = 0.06, 1000
_PRIOR = 5  # the natural gradient's penalty, times a unit's variance over the number of rows
# Its updates: over the usual ones, and at most over and times the number of visible units.
_LONGER, _EACH_UNIT, _MOST_WORK, _FEWEST = 1.8, 200, 2.4e7, 2000


class Spectrum(NamedTuple):
    """The first, third and mean eigenvalues of the data's covariance, and its squared mean."""

    top: float
    third: float
    mean: float
    squared_centre: float

    @classmethod
    def of(cls, rows: Bits) -> "Spectrum":
        """Estimate them in milliseconds, by power iterations on a fixed sample of the rows."""
        random = np.random.default_rng(0)
        count = min(len(rows), 2000, max(200, _SAMPLE_VALUES // rows.shape[1]))
        sample = rows[random.choice(len(rows), count, replace=False)].astype(np.float32)
        sample -= (means := sample.mean(axis=0))
        basis = random.standard_normal((count, 6), np.float32)
        for _ in range(4):
            basis = np.linalg.qr(sample @ (basis.T @ sample).T)[0]
        projected = basis.T @ sample
        variances = np.abs(np.linalg.eigvalsh(projected @ projected.T))[::-1] / count + 1e-6
        values = variances[0], variances[:3][-1], (means * (1 - means)).mean(), means @ means
        return cls(*map(float, values))


def usual_updates(n_rows: int) -> float:
    """Return the length of a default run. More rows bear a longer one before it overfits."""
    return 3000 * math.cbrt(n_rows / 200)


def default_batch_size(n_rows: int, epochs: int | None, gradient: str) -> int:
    """Return 100, or less if so few epochs would leave too few updates."""
    if epochs is None:
        return _USUAL_BATCH
    usual = usual_updates(n_rows)
    if gradient == "natural":  # its updates are dearer, and go further
        usual = min(usual, 3 * _FEWEST)
    return int(np.clip(3 * epochs * n_rows / usual, _SMALLEST_BATCH, _USUAL_BATCH))


def default_epochs(shape: tuple[int, ...], options: dict[str, Any], q: int = 1) -> int:
    """Return the epochs that make the usual number of updates, for bits of this shape, q a site."""
    n_updates = usual_updates(shape[0])
    if options["gradient"] == "natural":
        most = min(_EACH_UNIT * shape[1], _MOST_WORK / shape[1])  # of use, and affordable
        n_updates = min(_LONGER * n_updates / math.sqrt(q), max(most, _FEWEST))
    return math.ceil(n_updates / math.ceil(shape[0] / options["batch_size"]))


def natural_gibbs_steps(n_hidden: int) -> int:
    """Return 4, which cost about as much as the rest of an update. Wide machines need up to 8."""
    return round(4 * np.clip(n_hidden / 100, 1, 4) ** 0.5)


def _rounded(value: float) -> float:
    """Keep two digits, so that a checkpoint resumes where linear algebra differs in its last."""
    return float(f"{value:.2g}")


def natural_penalty(means: Array, n_rows: float, hidden: str, q: int = 1) -> float:
    """Return a fixed prior on the weights of standardised units, which the rows outweigh.

    A site of q categories has q weights that can fit noise, and needs more.
    """
    prior = (means * (1 - means)).mean() * min(_PRIOR / n_rows, _MOST_PENALTY)
    return _rounded(prior * math.sqrt(q) / kind_of(hidden).rate_gain)


def natural_schedule(rows: Bits, options: dict[str, Any], q: int = 1) -> dict[str, Any]:
    """Return the natural gradient's rates and penalty.

    Its step has no units, so one rate serves for all data. The step's noise grows with the width.
    """
    gain = kind_of(options["hidden"]).rate_gain
    penalty = natural_penalty(column_means(rows), len(rows), options["hidden"], q)
    width = max(options["n_hidden"] / 100, 1)
    rate = options["learning_rate"] or _rounded(gain * _NATURAL_RATE / width**0.75)
    rates = {"learning_rate": rate, "final_learning_rate": _rounded(rate / _NATURAL_FALL)}
    return rates | {"penalty": penalty * (options["penalty_exponent"] == 2)}


def default_schedule(rows: Bits, options: dict[str, Any]) -> dict[str, Any]:
    """Return the learning rates, penalty and replicas for the centred or the plain gradient.

    A direction of the data with variance λ is learnt in about 1/(rate λ) updates, and makes the
    updates unstable when rate λ nears 1. So the third variance, which stands for the bulk of the
    features, sets the rate that the run needs, and the first sets the most that it may have.

    The penalty is of the size of the gradient's sampling error, so it removes the weights that
    fit only noise. A long run finds sparse features by itself, and gets next to none.

    When one direction dwarfs the rest, as in an ordered magnet, plain chains swing all together
    from one side to the other, and each swing inflates the weights. Tempering stops that.
    """
    data, batch_size = Spectrum.of(rows), options["batch_size"]
    kind = kind_of(options["hidden"])
    gain, ceiling = kind.rate_gain, kind.largest_rate
    lead = 5 if kind.rectified or kind.states else 2.5  # nothing damps other units' swings
    two_sided = data.top > max(3, lead * data.third) and options["method"] == "pcd"
    n_replicas = options["n_replicas"] or (_REPLICAS if two_sided else 1)

    n_updates = max(options["epochs"], 1) * math.ceil(len(rows) / batch_size)
    haste = usual_updates(len(rows)) / n_updates
    # The gradient's precision, relative to 100 rows against 100 chains.
    precision = min(2 / (100 / batch_size + 100 / options["n_chains"]), 1)
    top, third = data.top, data.third
    if kind.states and not two_sided:  # wide features saturate these units
        top, third = (min(variance, math.sqrt(variance)) for variance in (top, third))
    needed = gain * max(_ENOUGH * haste / third, _LEAST * precision / top)
    stiffness = top + (data.squared_centre if options["gradient"] == "plain" else 0)
    if two_sided and n_replicas == 1:  # only a far lower rate then keeps the swings small
        stiffness *= top
    safe = min(gain * _SAFE / stiffness, ceiling)
    safe *= math.sqrt(precision * min(100 / options["n_hidden"], 1))

    penalty = min(_PENALTY * math.sqrt(data.mean / len(rows)), _MOST_PENALTY * data.mean)
    # Large variances come from wide features, whose summed weights raise the penalty's pull.
    penalty /= gain * max(data.top / 2, 1)
    penalty *= min(2 * haste, 1) ** 2 * (options["penalty_exponent"] == 2)
    rate = _rounded(min(needed, safe))
    # Slow chains lag behind the weights. A slow finish lets them catch up, so that samples match.
    rates = {"learning_rate": rate, "final_learning_rate": _rounded(rate / 100)}
    return rates | {"penalty": _rounded(penalty), "n_replicas": n_replicas}
