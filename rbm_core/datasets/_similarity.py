"""Weights that keep a cluster of similar sequences from counting more than one sequence."""

import math

import numpy as np
from numba import prange
from numpy.typing import ArrayLike

from rbm_core._util.arrays import Array
from rbm_core._util.jit import threaded
from rbm_core.table import LabelledData

_RUN = 128  # sites compared between two chances to stop; their count fits a byte
_TILE = 64  # rows that stay in cache while the others pass
_TILES_A_CALL = 16  # between two chances of an interruption


@threaded
def _count_neighbours(runs: Array, radii: Array, first: int, limit: int, counts: Array) -> None:
    """Compare tiles from row ``first`` with all later rows. Each tile has a row of ``counts``.

    ``radii`` are the rows' distances from a typical row. Two that are near it need no comparing.
    """
    n_runs, n_rows, _ = runs.shape
    for tile in prange(len(counts)):
        start = first + tile * _TILE
        for j in range(start + 1, n_rows):
            for i in range(start, min(start + _TILE, j)):
                distance = 0
                for run in range(n_runs if radii[i] + radii[j] >= limit else 0):
                    differences = np.uint8(0)
                    for site in range(_RUN):
                        differs = runs[run, i, site] != runs[run, j, site]
                        differences = np.uint8(differences + differs)
                    distance += int(differences)
                    if distance >= limit:
                        break
                else:
                    counts[tile, i] += 1
                    counts[tile, j] += 1


def sequence_weights(codes: ArrayLike | LabelledData, identity: float = 0.9) -> Array:
    """Return 1 over the number of sequences that are like each, itself included.

    Two rows of ``codes``, of shape (rows, sites), are alike if they differ at fewer than a share
    1 − ``identity`` of the sites, or at none. A gap counts as a letter. The sum of the weights is
    the effective number of sequences. The time grows with the square of the number of rows.
    """
    rows = np.asarray(codes)
    is_table = rows.ndim == 2 and rows.size and rows.dtype.kind in "biu"
    if not is_table or rows.min() < 0 or rows.max() > 255:
        raise ValueError("codes must be integers from 0 to 255, of shape (rows, sites).")
    if not 0 < identity <= 1:
        raise ValueError(f"identity must be above 0 and at most 1, such as 0.9, not {identity}.")
    n_rows, n_sites = rows.shape
    limit = max(1, math.ceil(round((1 - identity) * n_sites, 9)))
    # The sites that vary most come first, so that most pairs are told apart in one run.
    some = rows[:: n_rows // 1000 + 1]
    order = np.argsort((some == np.roll(some, len(some) // 2, axis=0)).sum(axis=0))
    runs = np.zeros((math.ceil(n_sites / _RUN), n_rows, _RUN), np.uint8)
    for run, first in zip(runs, range(0, n_sites, _RUN), strict=True):
        run[:, : n_sites - first] = rows[:, order[first : first + _RUN]]
    radii = (rows != np.median(some, axis=0).astype(rows.dtype)).sum(axis=1)
    counts = np.zeros((_TILES_A_CALL, n_rows), np.int32)
    for first in range(0, n_rows, _TILE * _TILES_A_CALL):
        _count_neighbours(runs, radii, first, limit, counts)
    return 1 / (1 + counts.sum(axis=0))
