"""Compare machines on held-out rows, and choose among them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .. import proxies
from .._util.arrays import Array
from ..likelihood.held_out import HeldOut
from ..model import RBM

_DEAD = 1e-3  # Σ w² of a hidden unit whose input varies by about 0.01

type Row = dict[str, Any]


@dataclass(frozen=True)
class Score:
    """A machine's held-out log-likelihood by block, and the log Z that went into it."""

    sums: Array
    log_z: Row

    @classmethod
    def of(cls, rbm: RBM, log_z: Row, held_out: HeldOut) -> "Score":
        """Score a machine. This is cheap and never cached, so it cannot be of other rows."""
        energies = rbm.flat.free_energy(held_out.data.values.view(bool))
        return cls(held_out.sums(-energies - log_z["log_z"]), log_z)


def count_weights(rbm: RBM) -> float:
    """Return p̂NM without the dead units, whose tiny weights are even and would count as many."""
    alive = proxies.feature_strengths(rbm.weights) > _DEAD
    return float(proxies.feature_sparsity(rbm.weights)[alive].sum() * rbm.n_visible)


def best_of(rows: Sequence[Row]) -> int | None:
    """Return the likeliest machine. An unconverged log Z is too low, and would flatter it."""
    trusted = [index for index, row in enumerate(rows) if row["log_z_converged"]]
    return max(trusted, key=lambda index: rows[index]["log_likelihood"], default=None)


def sparsest_of(rows: Sequence[Row]) -> int | None:
    """Return the machine with the fewest weights that is as good as the best, and of some use."""
    useful = [index for index, row in enumerate(rows) if row["beats_independent"]]
    good = [index for index in useful if rows[index]["as_good"]] or useful
    return min(good, key=lambda index: rows[index]["n_weights"], default=None)


def compare(scores: Sequence[Score], held_out: HeldOut) -> list[Row]:
    """Return each machine's held-out columns.

    Differences are taken block by block. A block that is hard for one machine is hard for all, so
    their errors are far below those of the likelihoods.
    """
    independent, rows = held_out.sums(held_out.independent), []
    for score in scores:
        own = held_out.mean(score.sums, score.log_z["log_z_error"])
        gain = held_out.mean(score.sums - independent, score.log_z["log_z_error"])
        is_clear = gain.value > max(held_out.reach * gain.stderr, held_out.least_gain)
        rows.append(
            {
                "log_likelihood": own.value,
                "log_likelihood_error": own.stderr,
                "independent": float(independent.sum()),
                "gain": gain.value,
                "gain_error": gain.stderr,
                "beats_independent": is_clear and score.log_z["log_z_converged"],
                **score.log_z,
            }
        )
    best = best_of(rows)
    for score, row in zip(scores, rows, strict=True):
        value = error = float("nan")
        if best is not None:
            pair = () if score is scores[best] else (score, scores[best])
            errors = (one.log_z["log_z_error"] for one in pair)
            value, error = held_out.mean(scores[best].sums - score.sums, *errors)
        as_good = row["log_z_converged"] and value <= held_out.reach * error
        row |= {"shortfall": value, "shortfall_error": error, "as_good": as_good}
    return rows
