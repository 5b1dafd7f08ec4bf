"""Does a machine match the data? Each comparison comes with what chance alone would give."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import Array, Bits, row_blocks
from ..model import RBM
from ..table import Data, LabelledData, column_means
from .controls import Structure
from .measures import spread_out

_CLUSTERS, _SHOWN_POINTS = 8, 1000
_PAIRED_BITS, _STRETCHES = 200, 50
_MOST_ROWS, _MOST_QUERIES, _MOST_VALUES = 20_000, 1000, 1 << 26


def _rows(rbm: RBM, data: Data) -> Bits:
    return rbm.encoder.encode(data, states=True).unweighted()


def _looks(rbm: RBM, samples: ArrayLike) -> Bits:
    """Return samples, (chains, N) or (times, chains, N), as bits (times, chains, bits)."""
    states = np.asarray(samples)
    bits = rbm.encoder.states(states.reshape(-1, states.shape[-1]))[0]
    return bits.reshape(-1, np.atleast_2d(states).shape[-2], bits.shape[1])


def _both(rbm: RBM, data: Data, samples: ArrayLike) -> tuple[Bits, Bits]:
    return _rows(rbm, data), np.vstack(tuple(_looks(rbm, samples)))


class Clusters(NamedTuple):
    """The data's clusters. Each pair is for the data and then for the samples.

    ``shares`` is (2, clusters), the largest first. ``points`` are up to 1,000 rows of each on the
    first two principal components, and ``labels`` their clusters.
    """

    shares: Array
    points: tuple[Array, Array]
    labels: tuple[Array, Array]

    @property
    def off_by(self) -> float:
        """The share of the samples that would have to change cluster."""
        return float(abs(self.shares[0] - self.shares[1]).sum() / 2)

    def noise(self, n_rows: float, n_samples: float) -> float:
        """Return the mean `off_by` of a perfect machine, for so many independent draws."""
        variances = self.shares[0] * (1 - self.shares[0]) * (1 / n_rows + 1 / n_samples)
        return float(np.sqrt(variances / (2 * math.pi)).sum())


def cluster_shares(rbm: RBM, data: Data, samples: ArrayLike) -> Clusters:
    """Split the data into up to eight clusters, and count the rows and samples in each."""
    groups = _both(rbm, data, samples)
    structure = Structure.of(rbm, LabelledData(groups[0]))
    mixture = structure.clusters(min(structure.n_real + 1, _CLUSTERS))
    places, labels, points = np.argsort(np.argsort(-mixture.shares)), [], []
    for rows in groups:
        some = spread_out(rows, min(len(rows), _MOST_ROWS, _MOST_VALUES // rows.shape[1] + 1), 0)
        some = some[:, structure.bits]
        blocks = row_blocks(*some.shape)
        labels.append(places[np.hstack([mixture.log_joint(some[b]).argmax(1) for b in blocks])])
        points.append(structure.project(some[:_SHOWN_POINTS], 2))
    shares = np.array([np.bincount(each, minlength=len(places)) / len(each) for each in labels])
    shown = [each[:_SHOWN_POINTS] for each in labels]
    return Clusters(shares, (points[0], points[1]), (shown[0], shown[1]))


def active_counts(rbm: RBM, data: Data, samples: ArrayLike) -> Array:
    """Return the law of the number of units that are on, (2, N + 1): the data's, the samples'.

    A site with categories is on if it differs from its commonest one in the data.
    """
    groups = _both(rbm, data, samples)
    if rbm.n_categories:
        usual = rbm.visible_layer.mode(column_means(groups[0]))
        counts = [rbm.n_visible - rows[:, usual].sum(axis=1, dtype=int) for rows in groups]
    else:
        counts = [rows.sum(axis=1, dtype=int) for rows in groups]
    return np.array([np.bincount(each, minlength=rbm.n_visible + 1) / len(each) for each in counts])


class Agreement(NamedTuple):
    """One statistic of many units, in the ``data`` and in the ``samples``.

    ``noise`` is the ``rms_error`` that a perfect machine would have, from the gaps between two
    halves of the data and two halves of the chains. ``r`` is Pearson's, corrected for the samples'
    noise, and ``ceiling`` is the r of a perfect machine against this much data.
    """

    data: Array
    samples: Array
    rms_error: float
    noise: float
    r: float
    ceiling: float


def _rms(values: Array) -> float:
    return math.sqrt((values**2).sum() / max(len(values), 1))


def _pearson(x: Array, y: Array) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if len(x) > 2 and x.std() > 0 < y.std() else math.nan


def _agreement(data: list[Array], samples: list[Array]) -> Agreement:
    """Compare statistics, each given for the whole and then for its two halves."""
    gaps = [_rms(first - second) / 2 for _, first, second in (data, samples)]
    # Spearman and Brown: the correlation of a whole with the truth, from that of its halves.
    halves = np.clip([_pearson(first, second) for _, first, second in (data, samples)], 0, 1)
    ceiling, clarity = np.sqrt(2 * halves / (1 + halves)).tolist()
    r = _pearson(data[0], samples[0]) / (clarity if clarity > 0.5 else 1)
    error = _rms(data[0] - samples[0])
    return Agreement(data[0], samples[0], error, math.hypot(*gaps), np.clip(r, -1, 1), ceiling)


def compare_moments(rbm: RBM, data: Data, samples: ArrayLike) -> dict[str, Agreement]:
    """Compare the "means" of all units, and the "correlations" of pairs among up to 200.

    The data's halves are alternate stretches of it, since neighbouring rows may be alike.
    """
    rows, looks = _rows(rbm, data), _looks(rbm, samples)
    variances = (means := column_means(rows)) * (1 - means)
    varying = np.flatnonzero(variances >= 0.1 * variances.mean())
    bits = np.random.default_rng(0).permutation(varying)[:_PAIRED_BITS]
    sites = bits % rbm.n_visible
    pairs = sites[:, None] < sites

    def correlations(part: Bits) -> Array:
        some = spread_out(part[:, bits], min(len(part), 5 * _MOST_ROWS), 0)
        z: Array = some - column_means(some).astype(np.float32)
        z /= np.sqrt((z * z).sum(axis=0)) + 1e-30
        return (z.T @ z)[pairs].astype(float)

    def of_part(part: Bits) -> tuple[Array, Array]:
        return column_means(part), correlations(part)

    def statistics(whole: Bits, pieces: list[Bits]) -> Any:
        halves = (of_part(np.vstack(pieces[first::2] or pieces)) for first in (0, 1))
        return zip(of_part(whole), *halves, strict=True)

    chains = list(looks.swapaxes(0, 1))
    ours = statistics(rows, np.array_split(rows, min(_STRETCHES, len(rows))))
    theirs = statistics(np.vstack(chains), chains)
    return dict(zip(("means", "correlations"), map(_agreement, ours, theirs), strict=True))


class Copying(NamedTuple):
    """How near the samples come to the rows of a table. Only training rows can show copying.

    ``distances`` count the units that differ: from some rows to the nearest other row, and from
    the samples to the nearest row. ``accuracy`` is the adversarial accuracy of the rows and of the
    samples: in an even pool, the share whose nearest neighbour is of their own kind. It is ½ if
    they are alike, lower if the samples are copies, and higher if they are unlike the rows.
    """

    distances: tuple[Array, Array]
    accuracy: tuple[float, float]


def _nearest(rows: Bits, others: Bits, first_are_rows: bool = False) -> Array:
    """Return the number of bits by which each row differs from the nearest of the others."""
    values, least = rows.astype(np.float32), np.full(len(rows), np.inf)
    for block in row_blocks(len(others), max(rows.shape)):
        gaps = others[block].sum(axis=1, dtype=np.float32) - 2 * (values @ others[block].T)
        if first_are_rows:
            np.fill_diagonal(gaps[block.start :], np.inf)
        least = np.minimum(least, gaps.min(axis=1))
    return least + values.sum(axis=1)


def copying(rbm: RBM, data: Data, samples: ArrayLike) -> Copying:
    """Measure nearest-neighbour distances and adversarial accuracy, on each chain's last state."""
    rows, made = rbm.encoder.encode(data, states=True).values, _looks(rbm, samples)[-1]
    rows = spread_out(rows, min(len(rows), max(_MOST_VALUES // rows.shape[1], 2)), 0)
    few = rows[: (count := min(len(rows), len(made), _MOST_QUERIES))], made[:count]
    accuracy = [
        float(np.sign(_nearest(own, other[1:]) - _nearest(own, own, True)).mean() + 1) / 2
        for own, other in (few, few[::-1])
        if count > 1
    ] or [math.nan] * 2
    each = 2 if rbm.n_categories else 1  # a changed site changes two bits
    distances = _nearest(few[0], rows, True) / each, _nearest(few[1], rows) / each
    return Copying(distances, (accuracy[0], accuracy[1]))
