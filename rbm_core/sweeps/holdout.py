"""Held-out rows, and averages over them whose errors allow for correlated neighbours."""

import itertools
import math
import numbers
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from .._util.arrays import Array
from .._util.checks import check_counts
from .._util.estimate import Estimate
from ..encoding import Encoder
from ..layers import visible_kind
from ..table import Data, LabelledData

_MOST_BLOCKS = 20  # enough for an error good to a sixth; further rows make the blocks longer
_MARGIN = 10  # a block's length over that of the unused rows on each side of it
_FEWEST_ROWS = 4


def _edges(n_rows: int, n_blocks: int | None) -> Array:
    """Cut held-out rows into blocks of nearly equal length."""
    if n_rows < _FEWEST_ROWS:
        raise ValueError(
            f"An error needs at least {_FEWEST_ROWS} held-out rows, and there are {n_rows}. "
            "Hold out more."
        )
    if n_blocks is None:
        n_blocks = min(round(math.sqrt(2 * n_rows)), _MOST_BLOCKS)
    check_counts(2, blocks=n_blocks)
    n_blocks = min(n_blocks, n_rows)
    return np.arange(n_blocks + 1) * n_rows // n_blocks


def split_rows(n_rows: int, share: float = 0.2, blocks: int | None = None) -> tuple[Array, Array]:
    """Return the numbers of the rows that `sweep` trains on, and of those that it holds out.

    The held-out rows lie in contiguous blocks, one in each equal stretch of the data, so that a
    sorted or drifting file is covered. A tenth of a block on each side of it is not used at all.
    """
    if not 0 < share < 1:
        raise ValueError(f"The share to hold out must be between 0 and 1, not {share!r}.")
    edges = _edges(n_held := round(share * n_rows), blocks)
    # A random place in each stretch, since even spacing could beat with a repeated stimulus.
    places = np.arange(len(edges) - 1) + np.random.default_rng(0).random(len(edges) - 1)
    shifts = (places * (n_rows - n_held + 1) / len(places)).astype(int)
    trains = np.ones(n_rows, bool)
    for shift, (start, stop) in zip(shifts, itertools.pairwise(edges), strict=True):
        margin = (stop - start) // _MARGIN
        trains[max(shift + start - margin, 0) : shift + stop + margin] = False
    if trains.sum() < 2:
        raise ValueError(f"Holding out {share:g} of {n_rows} rows leaves too few to train on.")
    return np.flatnonzero(trains), np.arange(n_held) + np.repeat(shifts, np.diff(edges))


@dataclass(frozen=True)
class HeldOut:
    """Encoded rows in blocks, and each row's log-likelihood under independent units."""

    data: LabelledData
    edges: Array
    independent: Array
    least_gain: float  # what a machine could gain over them with no correlation at all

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
        variance = ((sums - mean * self.sums()) ** 2).sum() * n / (n - 1)
        return Estimate(mean, math.hypot(math.sqrt(variance), *other_errors))


def _take(data: LabelledData, rows: Array) -> LabelledData:
    weights = None if data.weights is None else data.weights[rows]
    if weights is not None and not weights.any():
        raise ValueError("The rows to train on, or those held out, all have weight 0.")
    return replace(data, values=data.values[rows], weights=weights)


def _independent(training: LabelledData, rows: LabelledData) -> Array:
    kind = visible_kind(training.coding.get("n_categories"))
    fields = kind.fields_for(training.means(), len(training.values))
    return np.einsum("ri,i->r", rows.values, fields) - kind(fields).log_partition(fields).sum()


def hold_out(
    data: LabelledData, validation: Data | float, blocks: int | None
) -> tuple[LabelledData, HeldOut]:
    """Return the encoded rows to train on, and those to judge by: a share of them, or others."""
    if isinstance(validation, numbers.Real):
        parts = split_rows(len(data.values), float(validation), blocks)
        data, rows = (_take(data, part) for part in parts)
    else:
        rows = Encoder.of(data.values.shape[1], data.coding).encode(validation)
    # Each field that is fitted to n rows costs 1/2n on new ones, which other fields may not pay.
    (n_rows, n_bits), q = data.values.shape, data.coding.get("n_categories")
    least_gain = (n_bits - n_bits // q if q else n_bits) / (2 * n_rows)
    held_out = HeldOut(rows, _edges(len(rows.values), blocks), _independent(data, rows), least_gain)
    if held_out.n_effective < 1.5:
        raise ValueError("Nearly all the held-out weight is in one block, which gives no error.")
    return data, held_out
