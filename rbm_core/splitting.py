"""Holding rows out in blocks, so that neighbouring rows do not leak into the test."""

import itertools
import math
from dataclasses import replace

import numpy as np

from ._util.arrays import Array
from ._util.checks import check_counts
from .table import Data, LabelledData, as_table

_MOST_BLOCKS = 20  # enough for an error good to a sixth; further rows make the blocks longer
_MARGIN = 10  # a block's length over that of the unused rows on each side of it


def block_edges(n_rows: int, n_blocks: int | None = None) -> Array:
    """Cut rows into blocks of nearly equal length."""
    check_counts(2, blocks=2 if n_blocks is None else n_blocks)
    n_blocks = min(n_blocks or min(round(math.sqrt(2 * n_rows)), _MOST_BLOCKS), n_rows)
    return np.arange(n_blocks + 1) * n_rows // n_blocks


def split_rows(n_rows: int, share: float = 0.2, blocks: int | None = None) -> tuple[Array, Array]:
    """Return the numbers of the rows to train on, and of those to hold out.

    The held-out rows lie in contiguous blocks, one in each equal stretch of the data, so that a
    sorted or drifting file is covered. A tenth of a block on each side of it is not used at all.
    """
    if not 0 < share < 1:
        raise ValueError(f"The share to hold out must be between 0 and 1, not {share!r}.")
    edges = block_edges(n_held := max(round(share * n_rows), 1), blocks)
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


def split(
    data: Data, share: float = 0.2, blocks: int | None = None
) -> tuple[LabelledData, LabelledData]:
    """Return the rows to train on, and a ``share`` to hold out. Both keep names and weights.

    The held-out rows are up to 20 ``blocks`` of neighbours from all over the data, so this suits
    a time series. A few rows beside each block are in neither part.
    """
    table, parts = as_table(data), []
    for rows in split_rows(table.values.shape[0], share, blocks):
        weights = None if table.weights is None else table.weights[rows]
        if weights is not None and not weights.any():
            raise ValueError("The rows to train on, or those held out, all have weight 0.")
        parts.append(replace(table, values=table.values[rows], weights=weights, lines=()))
    return parts[0], parts[1]
