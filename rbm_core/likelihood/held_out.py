"""Averages over held-out rows, with errors that allow for correlated neighbours."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from .._util.arrays import Array
from .._util.estimate import Estimate
from ..model import RBM
from ..splitting import block_edges
from ..table import Data, LabelledData
from .api import LogPartition, log_likelihood, log_partition


@dataclass(frozen=True)
class HeldOut:
    """Encoded rows in blocks, and each row's log-likelihood under independent units."""

    data: LabelledData
    edges: Array
    independent: Array
    least_gain: float  # what a machine could gain over them with no correlation at all

    @classmethod
    def of(cls, data: LabelledData, edges: Array, units: Any, means: Array, n: float) -> "HeldOut":
        """Compare with independent ``units`` that had these means in n training rows."""
        fields = units.fields_for(means, n)
        log_z = units(fields).log_partition(fields).sum()
        # Each field that is fitted to n rows costs 1/2n on new ones, which others may not pay.
        n_free = len(means) - (len(means) // units.n_categories if units.n_categories else 0)
        return cls(data, edges, np.einsum("ri,i->r", data.values, fields) - log_z, n_free / (2 * n))

    def sums(self, values: Array | float = 1) -> Array:
        """Return what each block adds to the weighted mean of the rows' values."""
        weights = np.ones(self.edges[-1]) if self.data.weights is None else self.data.weights
        return np.add.reduceat(values * weights / weights.sum(), self.edges[:-1])

    @property
    def n_effective(self) -> float:
        """How many blocks of equal weight these are worth."""
        return float(1 / (self.sums() ** 2).sum())

    @property
    def reach(self) -> float:
        """How many standard errors make a 95% interval, by Student's law."""
        return float(stdtrit(self.n_effective - 1, 0.975))

    def mean(self, sums: Array, *other_errors: float) -> Estimate:
        """Return the mean that has these `sums`, taking only blocks to be independent."""
        mean, n = float(sums.sum()), self.n_effective
        variance = ((sums - mean * self.sums()) ** 2).sum() * n / (n - 1) if n > 1 else math.nan
        return Estimate(mean, math.hypot(math.sqrt(variance), *other_errors))


class Likelihood(NamedTuple):
    """The mean log-likelihood of some rows, in nats a row, each with its standard error.

    ``gain`` is the ``machine``'s less that of ``independent`` units. Unless log Z has
    ``converged``, both are likely to be too high.
    """

    machine: Estimate
    independent: Estimate
    gain: Estimate
    converged: bool


def held_out_likelihood(rbm: RBM, data: Data, log_z: LogPartition | None = None) -> Likelihood:
    """Score rows under the machine, and under independent units with the training data's means.

    Errors include that of ``log_z``, which is annealed unless it is given. They are taken over up
    to 20 stretches of rows, so they hold for a time series too.
    """
    table, known = rbm.encoder.encode(data), rbm.metadata
    n_rows, bits = len(table.values), table.values.view(bool)
    log_z = log_z or log_partition(rbm, seed=0, data=bits)
    taught = known.get("data_mean", table.means()), known.get("n_rows", n_rows)
    rows = HeldOut.of(table, block_edges(n_rows), type(rbm.visible_layer), *taught)
    own, alone = rows.sums(log_likelihood(rbm.flat, bits, log_z)), rows.sums(rows.independent)
    machine, gain = (rows.mean(sums, log_z.stderr) for sums in (own, own - alone))
    return Likelihood(machine, rows.mean(alone), gain, bool(log_z.converged))
