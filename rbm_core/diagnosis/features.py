"""What a machine has found: each distinct feature once, with its members and its time course."""

import csv
import io
from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from .._util.arrays import Array, Bits, row_blocks
from .._util.blas import one_blas_thread
from .._util.storage import PathLike, replacing
from ..model import RBM
from ..table import Data, column_means
from .controls import real_units
from .measures import spread_out

_ALIKE = 0.8  # the mean correlation at which two groups of hidden units are one feature
_MEMBER = 1 / 3  # of a feature's largest weight
_MOST_VALUES = 1 << 25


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
        For each feature, the visible units that excite it, by position and by name, the largest
        weight first. With categories, a name also has the site's most exciting one.
    activity
        Its time course, (rows, features): a weighted count of the units that are on, which is 1 if
        just those with positive weights are.
    weights
        Those weights, (N, features), or (N, q, features).
    units
        The hidden units that share the feature. The first is the strongest, and gives its number.
    """

    members: list[Array]
    names: list[list[str]]
    activity: Array
    weights: Array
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


def _shared_covariance(rbm: RBM, rows: Bits, weights: Array) -> Array:
    """Return the covariance of the inputs v·w, less what independent sites would give."""
    means = column_means(rows).astype(np.float32)
    inputs = np.vstack([(rows[b] - means) @ weights for b in row_blocks(*rows.shape)])
    site_means = rbm.visible_layer.by_site(means[:, None] * weights, 0)
    site_means = site_means.reshape(rbm.n_visible, -1, weights.shape[1]).sum(axis=1)
    alone = (weights.T * means) @ weights - site_means.T @ site_means
    return inputs.T @ inputs / len(rows) - alone


def _merged(rbm: RBM, rows: Bits, units: Array) -> list[tuple[Array, Array]]:
    """Group hidden units whose inputs move together, and return each group with its weights.

    Copies of a feature do that, and so do two units that each have half of it.
    """
    weights = rbm.flat.dense_weights()[:, units].astype(np.float32)
    covariance = _shared_covariance(rbm, rows, weights)
    sizes = np.sqrt(covariance.diagonal().clip(min=1e-12))
    distances = (1 - abs(covariance) / np.outer(sizes, sizes)).clip(min=0)
    labels = np.ones(len(units))
    if len(units) > 1:
        tree = hierarchy.average(squareform(distances, checks=False))
        labels = hierarchy.fcluster(tree, 1 - _ALIKE, "distance")
    order = np.argsort(-(weights**2).sum(axis=0), kind="stable")
    groups = [order[labels[order] == label] for label in dict.fromkeys(labels[order])]
    return [(units[g], weights[:, g] @ np.copysign(1, covariance[g[0], g])) for g in groups]


def _upright(weights: Array, rows: Bits) -> Array:
    """Give a feature the sign with which it rises with the activity of its main units."""
    main = rows[:, chosen := abs(weights) >= _MEMBER * abs(weights).max()].astype(np.float32)
    main -= main.mean(axis=0)
    upright = weights * np.copysign(1, (main @ weights[chosen]) @ main.sum(axis=1))
    upright = upright if upright.max() > 0 else -upright
    return upright / upright.clip(min=0).sum()


@one_blas_thread()
def assemblies(rbm: RBM, data: Data) -> Assemblies:
    """Return each distinct feature of a machine once, with its members and its time course.

    Hidden units along which the data varies no more than noise would are left out. Those whose
    inputs move together are added up. A member has at least a third of the largest weight.
    """
    table, shown = rbm.encoder.encode(data), rbm.visible_layer.by_site
    n_rows, n_bits = table.values.shape
    some = spread_out(table.unweighted(), min(n_rows, max(_MOST_VALUES // n_bits, 1000)), 0)
    units = np.flatnonzero(real_units(rbm, table) & rbm.flat.dense_weights().any(axis=0))
    groups = _merged(rbm, some, units) if len(units) else []
    weights = np.zeros((n_bits, len(groups)), np.float32)
    for k, (_, summed) in enumerate(groups):
        weights[:, k] = _upright(summed, some)
    columns, labels = unit_names(rbm), rbm.metadata.get("alphabet") or range(rbm.n_categories or 1)
    members, names = [], []
    for feature in weights.T:
        sizes = (sites := shown(feature).reshape(rbm.n_visible, -1)).max(axis=1)
        members.append(np.argsort(-sizes, kind="stable")[: (sizes >= _MEMBER * sizes.max()).sum()])
        letters = [f": {labels[c]}" * bool(rbm.n_categories) for c in sites[members[-1]].argmax(1)]
        names.append([columns[i] + end for i, end in zip(members[-1], letters, strict=True)])
    activity = np.vstack([table.values[b] @ weights for b in row_blocks(n_rows, n_bits)])
    return Assemblies(members, names, activity, shown(weights, 0), [each for each, _ in groups])
