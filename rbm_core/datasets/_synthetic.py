"""Data whose structure is known, to check what a machine finds."""

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from rbm_core._util.arrays import Bits
from rbm_core._util.checks import check_counts

_CLUSTER_SWEEPS = 30  # over five autocorrelation times at the critical point of a 32 × 32 lattice


def planted_parts(
    n_rows: int = 5000,
    n_visible: int = 120,
    n_parts: int = 15,
    part_size: int = 10,
    n_active: float = 3.0,
    noise: float = 0.01,
    seed: int = 0,
) -> tuple[Bits, Bits]:
    """Return rows made of parts, (n_rows, n_visible), and the parts, (n_parts, n_visible).

    A part is a random set of ``part_size`` units, such as an assembly of neurons; parts may
    overlap. Each is present in a row with chance ``n_active / n_parts``, and turns its units on.
    Then every unit is flipped with chance ``noise``.

    Parameters
    ----------
    n_rows, n_visible, n_parts
        The numbers of rows, of units and of parts.
    n_active
        The mean number of parts in a row.
    """
    check_counts(n_rows=n_rows, n_visible=n_visible, n_parts=n_parts, part_size=part_size)
    if part_size > n_visible or not 0 <= n_active <= n_parts or not 0 <= noise <= 1:
        raise ValueError(
            "Give part_size up to n_visible, n_active from 0 to n_parts, and noise from 0 to 1."
        )
    random = np.random.default_rng(seed)
    parts = random.permuted(np.tile(np.arange(n_visible) < part_size, (n_parts, 1)), axis=1)
    present = random.random((n_rows, n_parts), np.float32) < n_active / n_parts
    rows = present.astype(np.float32) @ parts > 0
    rows ^= random.random(rows.shape, np.float32) < noise
    return rows.view(np.uint8), parts.view(np.uint8)


def ising(
    n_rows: int = 2000, side: int = 12, temperature: float = 2.27, seed: int = 0
) -> NDArray[np.int8]:
    """Return independent ±1 configurations, (n_rows, side, side), of a periodic Ising ferromagnet.

    Neighbours have coupling 1, so an infinite lattice orders below a temperature of 2.269. Each
    configuration ends its own run of Swendsen and Wang's cluster updates.

    Parameters
    ----------
    n_rows, side
        The number of configurations, and of spins along an edge of the lattice.
    temperature
        In units of the coupling. The default is close to the critical point.
    """
    from scipy.sparse.csgraph import connected_components

    check_counts(n_rows=n_rows)
    check_counts(3, side=side)
    if not temperature > 0:
        raise ValueError(f"temperature must be positive, not {temperature}.")
    random = np.random.default_rng(seed)
    sites = np.arange(n_rows * side * side).reshape(n_rows, side, side)
    neighbours = np.stack([np.roll(sites, 1, axis).ravel() for axis in (1, 2)], axis=1)
    spins, starts = np.ones(sites.size, np.int8), np.arange(0, neighbours.size + 1, 2)
    for _ in range(_CLUSTER_SWEEPS):
        bonds = random.random(neighbours.shape, np.float32) > np.exp(-2 / temperature)
        bonds &= spins[neighbours] == spins[:, None]
        # A missing bond becomes a loop, so that every site has two entries.
        ends = np.where(bonds, neighbours, sites.reshape(-1, 1)).ravel()
        graph = scipy.sparse.csr_array((np.ones(ends.size), ends, starts), shape=(sites.size,) * 2)
        n_clusters, cluster = connected_components(graph, directed=False)
        spins = random.choice(np.array([-1, 1], np.int8), n_clusters)[cluster]
    return spins.reshape(sites.shape)
