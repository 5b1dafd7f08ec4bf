"""What structure must beat: independent units, the noise of a finite table, and prototypes.

Each control takes rows of bits, in which a site with categories is one bit for each.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster import hierarchy
from scipy.special import softmax

from .._util.arrays import Array, Bits, row_blocks
from .._util.estimate import Estimate
from ..model import RBM
from ..sampling.mixture import Mixture
from ..table import LabelledData, column_means
from .measures import ratio, spread_out

RARE = 3  # rows added to each unit's count, so that two rare units cannot agree by luck
_MOST_ROWS, _MOST_BITS, _MOST_DIRECTIONS = 3000, 6000, 64
_ROWS_A_CLUSTER, _EM_STEPS = 10, 15


def independent_variance(units: Any, means: Array, directions: Array) -> Array:
    """Return the variance of v·u for each direction u, (bits, d), were the sites independent."""
    by_site = units.by_site(means[:, None].astype(directions.dtype) * directions, 0)
    site_means = by_site.reshape(len(by_site), -1, directions.shape[1]).sum(axis=1)
    return (means @ (directions * directions) - (site_means**2).sum(axis=0)).clip(min=0)


def noise_edge(n_rows: float, n_bits: int) -> float:
    """Return the most that shuffled data varies along any direction, over independent units.

    It is the top of Marchenko and Pastur's spectrum, plus two of Tracy and Widom's widths.
    """
    rows, bits = math.sqrt(n_rows), math.sqrt(n_bits)
    return ((rows + bits) ** 2 + 2 * (rows + bits) * (1 / rows + 1 / bits) ** (1 / 3)) / n_rows


def contrasts(rbm: RBM, table: LabelledData) -> tuple[Array, Array]:
    """Return the variance of each unit's input over that for independent sites, and its error."""
    (n_rows, n_bits), flat = table.values.shape, rbm.flat
    weights, means = flat.dense_weights(), table.means()
    shares = np.full(n_rows, 1.0) if table.weights is None else table.weights
    shares, moments = shares / shares.sum(), np.zeros((2, rbm.n_hidden))
    for block in row_blocks(n_rows, max(n_bits, rbm.n_hidden)):
        squares = (flat.hidden_input(table.values[block]) - means @ weights) ** 2
        moments += shares[block] @ np.array([squares, squares**2])
    floor = RARE * (shares @ shares) * (weights * weights)[means % 1 > 0].sum(axis=0) + 1e-30
    chance = independent_variance(rbm.visible_layer, means, weights) + floor
    spread = np.sqrt((moments[1] - moments[0] ** 2).clip(min=0) * (shares @ shares))
    return moments[0] / chance, spread / chance


def training_edge(rbm: RBM, table: LabelledData) -> float:
    """Return the `noise_edge` of a machine's training rows, or 0 if it was never trained."""
    if "n_rows" not in (known := rbm.metadata):
        return 0
    weights = np.ones(1) if table.weights is None else table.weights
    n_rows = known["n_rows"] * weights.mean() ** 2 / (weights**2).mean()
    return noise_edge(n_rows, int(np.count_nonzero(known["data_mean"])) or 1)


def real_units(rbm: RBM, table: LabelledData) -> Array:
    """Tell for each hidden unit whether the rows vary along it by more than training can fake.

    A machine can learn the chance correlations of its training rows, but those end at the
    `training_edge`. So the test holds on training and held-out rows alike. Few held-out rows could
    pass it by luck, so they must also beat independent units by three standard errors.
    """
    if not (edge := training_edge(rbm, table)):
        return np.ones(rbm.n_hidden, bool)
    values, errors = contrasts(rbm, table)
    return (values > edge) & (values - 3 * errors > 1)


class Structure(NamedTuple):
    """The principal directions of a table's correlations, on a sample of its rows and sites."""

    units: Any
    bits: Array  # which of them are used
    rows: Bits
    directions: Array  # (bits, d), the strongest first
    n_real: int  # how many stand above the noise edge

    @classmethod
    def of(cls, rbm: RBM, table: LabelledData) -> "Structure":
        """Find them by power iterations."""
        units, q = rbm.visible_layer, rbm.n_categories or 1
        rows = spread_out(table.unweighted(), min(len(table.values), _MOST_ROWS), 0)
        means = column_means(rows)
        variety = (means * (1 - means)).reshape(q, -1).sum(axis=0)
        sites = np.sort(np.argsort(-variety, kind="stable")[: max(_MOST_BITS // q, 1)])
        bits = (sites + len(variety) * np.arange(q)[:, None]).ravel()
        rows, means = rows[:, bits], means[bits]
        # On this scale independent sites have a variance of at most 1 in every direction.
        scales = np.sqrt(means * units.chance(means, 0) + RARE / len(rows)).astype(np.float32)
        z = (rows - means.astype(np.float32)) / scales
        basis = np.random.default_rng(0).standard_normal((len(bits), _MOST_DIRECTIONS), np.float32)
        for _ in range(5):
            basis = np.linalg.qr(z.T @ (z @ basis))[0]
        values, vectors = np.linalg.eigh((z @ basis).T @ (z @ basis) / len(rows))
        n_real = (values > noise_edge(len(rows), int(np.count_nonzero(means)) or 1)).sum()
        return cls(units, bits, rows, basis @ vectors[:, ::-1] / scales[:, None], int(n_real))

    def project(self, rows: Array, count: int) -> Array:
        """Return the first coordinates of rows that have only the used ``bits``."""
        return (rows - column_means(self.rows).astype(np.float32)) @ self.directions[:, :count]

    def clusters(self, count: int) -> Mixture:
        """Fit up to so many prototypes, by expectation maximisation from Ward's clusters."""
        points, values = self.project(self.rows, max(self.n_real, 1)), self.rows.astype(np.float32)
        labels = np.ones(len(points), int)
        if (count := min(count, len(points) // _ROWS_A_CLUSTER)) > 1:
            labels = hierarchy.fcluster(hierarchy.ward(points), count, "maxclust")
        belonging = np.eye(labels.max())[labels - 1]
        for _ in range(_EM_STEPS):
            counts = belonging.sum(axis=0) + 1e-9
            means = belonging.T.astype(np.float32) @ values / counts[:, None]
            mixture = Mixture(self.units.soften(means, 1e-3), counts / counts.sum(), self.units)
            belonging = softmax(mixture.log_joint(values), axis=1)
        return mixture

    def share_of_prototypes(self) -> Estimate:
        """Return the share of the real correlations that one prototype a row accounts for.

        K prototypes make K − 1 directions, so the mixture gets one more than there are. If the
        data is such a mixture the share is 1, however noisy. Parts that combine would need a
        prototype for each combination. It is NaN if the rows are too few to tell.
        """
        if not 0 < (d := self.n_real) < len(self.rows) // _ROWS_A_CLUSTER:
            return Estimate(math.nan, math.nan)
        mixture, directions = self.clusters(d + 1), self.directions[:, :d]
        within, alone = np.split(
            [
                independent_variance(self.units, means, directions).sum()
                for means in (*mixture.means, column_means(self.rows))
            ],
            [-1],
        )
        implied = (self.project(mixture.means, d) ** 2).sum(axis=1) + within
        belonging = softmax(mixture.log_joint(self.rows), axis=1)
        found = (self.project(self.rows, d) ** 2).sum(axis=1)
        return ratio(belonging @ implied - alone, found - alone)
