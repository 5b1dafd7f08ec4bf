"""What a machine has found: each distinct feature once, with its members and its time course."""

import csv
import io
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._util.arrays import Array, Bits, row_blocks
from .._util.blas import one_blas_thread
from .._util.rotation import varimax
from .._util.storage import PathLike, replacing
from ..model import RBM
from ..table import Data, column_means
from .controls import RARE, noise_edge, real_units, training_edge
from .measures import spread_out

_MEMBER = 0.3  # of a feature's largest loading
_MOST_VALUES, _LEAST_ROWS = 1 << 26, 5000


def unit_names(rbm: RBM) -> list[str]:
    """Return the columns' names, or else their positions: from 0, or from 1 in an alignment."""
    first = isinstance(rbm.metadata.get("alphabet"), str)
    return rbm.metadata.get("columns") or [str(i + first) for i in range(rbm.n_visible)]


@dataclass(frozen=True, repr=False)
class Assemblies:
    """A machine's distinct features, the strongest first. It prints as a list of their members.

    Attributes
    ----------
    members, names
        For each feature, the visible units that take part in it, by position and by name, the most
        faithful first. With categories, a name also has the site's most faithful one.
    activity
        Its time course, (rows, features), in standard deviations. It rises with its members.
    loadings
        Each visible unit's correlation with the feature: (N, features), or (N, q, features).
    units
        The hidden units that are most like the feature. The likest is first, and gives its number.
    """

    members: list[Array]
    names: list[list[str]]
    activity: Array
    loadings: Array
    units: list[Array]

    def __len__(self) -> int:
        return len(self.members)

    @property
    def titles(self) -> list[str]:
        """Each feature's number and members."""
        pairs = zip(self.units, self.names, strict=True)
        return [f"unit {units[0]}: {', '.join(names)}" for units, names in pairs]

    def __repr__(self) -> str:
        return "\n".join([f"Distinct features that stand above noise: {len(self)}", *self.titles])

    def to_csv(self, path: PathLike) -> None:
        """Write the time courses, one a column, under their `titles`."""
        csv.writer(text := io.StringIO()).writerow(["row", *self.titles])
        table = np.column_stack([np.arange(len(self.activity)), self.activity])
        np.savetxt(text, table, ["%d"] + ["%.3f"] * len(self), ",", "\r\n")
        with replacing(path) as file:
            file.write(text.getvalue().encode("utf-8-sig", errors="replace"))


def _factors(rbm: RBM, rows: Bits, weights: Array, edge: float) -> tuple[Array, Array, Array]:
    """Return the sparse, uncorrelated directions that these features span, the strongest first.

    They come as filters (bits, d) that give the activity, as loadings (bits, d), and as their
    correlations with the features' inputs (features, d).
    """
    means, floor = column_means(rows).astype(np.float32), RARE / len(rows)
    covariance = np.zeros(weights.shape)  # of v with the inputs
    for block in row_blocks(*rows.shape):
        centred = rows[block] - means
        covariance += centred.T @ (centred @ weights) / len(rows)
    site_means = rbm.visible_layer.by_site(means[:, None] * weights.astype(float), 0)
    site_means = site_means.reshape(rbm.n_visible, -1, weights.shape[1]).sum(axis=1)
    alone = (weights.T * (means.astype(float) + floor)) @ weights - site_means.T @ site_means
    sizes, axes = np.linalg.eigh(alone)
    whiten = axes[:, kept := sizes > 1e-5 * sizes[-1]] / np.sqrt(sizes[kept])
    inputs = weights.T @ covariance
    values, vectors = np.linalg.eigh(whiten.T @ inputs @ whiten)
    real = values > max(edge, noise_edge(len(rows), len(values)))
    mixing = whiten @ vectors[:, real] / np.sqrt(values[real])
    loadings = covariance @ mixing / np.sqrt(means * (1 - means) + floor)[:, None]
    rotation = varimax(loadings, 150, inertia=1) if real.any() else np.eye(0)
    rotation = rotation[:, np.argsort(-((loadings @ rotation) ** 2).sum(axis=0))]
    likeness = inputs @ mixing @ rotation / np.sqrt(inputs.diagonal() + 1e-30)[:, None]
    return weights @ mixing @ rotation, loadings @ rotation, likeness


@one_blas_thread()
def assemblies(rbm: RBM, data: Data, training: Data | None = None) -> Assemblies:
    """Return each distinct feature of a machine once, with its members and its time course.

    Hidden units come as copies, halves, blends and mirror images of one another. So this takes all
    that stand above noise, keeps the directions that they span and along which the data varies by
    more than noise, and rotates those to be sparse (varimax). A member has at least 0.3 of its
    feature's largest loading. If the ``training`` rows are given, the features are found on those,
    and only their activity is for ``data``.
    """
    shown, weights = rbm.visible_layer.by_site, rbm.flat.weights
    rows = rbm.encoder.encode(data)
    table = rows if training is None else rbm.encoder.encode(training)
    n_rows, n_bits = table.values.shape
    some = spread_out(table.unweighted(), min(n_rows, max(_MOST_VALUES // n_bits, _LEAST_ROWS)), 0)
    real = np.flatnonzero(real_units(rbm, table) & (abs(weights).sum(axis=0) > 0))
    filters = loadings = np.zeros((n_bits, 0))
    groups = []
    if len(real):
        chosen = rbm.flat.dense_weights()[:, real].astype(np.float32)
        filters, loadings, likeness = _factors(rbm, some, chosen, training_edge(rbm, table))
    if filters.size:
        owners = abs(likeness).argmax(axis=1)
        leaders = linear_sum_assignment(abs(likeness.T), maximize=True)[1]
        owners[leaders] = -1
        groups = [
            real[np.append(one, np.flatnonzero(owners == k))] for k, one in enumerate(leaders)
        ]
    columns, labels = unit_names(rbm), rbm.metadata.get("alphabet") or range(rbm.n_categories or 1)
    members, names = [], []
    for feature in loadings.T:
        sizes = (sites := shown(feature).reshape(rbm.n_visible, -1)).max(axis=1)
        members.append(np.argsort(-sizes, kind="stable")[: (sizes >= _MEMBER * sizes.max()).sum()])
        letters = [f": {labels[c]}" * bool(rbm.n_categories) for c in sites[members[-1]].argmax(1)]
        names.append([columns[i] + end for i, end in zip(members[-1], letters, strict=True)])
    # Negative weights cancel overlaps, but in full make a feature dip when its neighbour fires.
    filters = np.maximum(filters, filters / 2).astype(np.float32)
    activity, known = (
        np.vstack([part[b] @ filters for b in row_blocks(*part.shape)])
        for part in (rows.values, some)
    )
    activity = (activity - known.mean(axis=0)) / (known.std(axis=0) + 1e-30)
    return Assemblies(members, names, activity, shown(loadings, 0), groups)
