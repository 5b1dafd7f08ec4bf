"""Paths from one digit to another, in the machine of Fig. 2 and in a Hopfield network."""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq, minimize
from scipy.special import log_softmax, softmax

from .. import datasets
from .._util.arrays import Array, Bits
from .._util.estimate import Estimate
from ..landscape import local_maxima
from ..model import RBM
from ..sampling import sample
from . import distances, equilibrium, mnist
from .estimate import difference, jackknife, mean_of
from .lab import Lab
from .sweep import strong_units

WARM_BETA = 1.4  # chosen so that the Hopfield network changes digit within a few thousand steps
STEPS_PER_FRAME = 5
HELD_FRAMES = 20  # a digit counts once it has been read this many frames in a row
HALF_WINDOW = 40
SHARES = np.arange(21) / 20
PAIRS = [(digit, (digit + 1) % 10) for digit in range(10)]


def hopfield(patterns: Bits, beta: float) -> RBM:
    """Return a Hopfield network at inverse temperature β, as an RBM with linear hidden units.

    Its energy is −(β/2) s·P s, where s = 2v − 1 and P projects onto the patterns. Unlike Hebb's
    rule, this stores patterns as alike as digits. Unit μ has the orthogonalised pattern μ.

    Parameters
    ----------
    patterns
        The states to store, (K, N), of 0s and 1s.
    beta
        The inverse temperature β.
    """
    left, _, right = np.linalg.svd(2.0 * patterns.T - 1, full_matrices=False)
    weights = 2 * math.sqrt(beta) * left @ right
    return RBM(weights, np.zeros(len(weights)), weights.sum(axis=0) / 2, "linear")


def _blur(rbm: RBM, states: Bits) -> float:
    return equilibrium.conditional_entropy(equilibrium.conditional_means(rbm, states))


@functools.cache
def _reader(lab: Lab) -> tuple[Array, Array]:
    model, digits = mnist.training(lab).model, mnist.digits(lab)[0][:10_000]
    features = np.c_[model.hidden_mode(digits), np.ones(len(digits))].astype(np.float32)
    targets = np.eye(10, dtype=np.float32)[datasets.mnist_labels()[0][: len(digits)]]

    def cost(flat: Array) -> tuple[float, Array]:
        logs = log_softmax(features @ flat.reshape(-1, 10).astype(np.float32), axis=1)
        slope = (features.T @ (np.exp(logs) - targets)).ravel()
        return 5 * flat @ flat - (logs * targets).sum(dtype=np.float64), 10 * flat + slope

    start = np.zeros(10 * features.shape[1])
    fitted = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 60}).x
    return fitted[:-10].reshape(-1, 10), fitted[-10:]


def read_digits(lab: Lab, states: Bits) -> Array:
    """Return the chance of each digit, (rows, 10), by logistic regression on the hidden modes."""
    weights, offsets = _reader(lab)
    return np.asarray(softmax(mnist.training(lab).model.hidden_mode(states) @ weights + offsets, 1))


def reading_accuracy(lab: Lab) -> float:
    """Return the share of test digits that `read_digits` gets right."""
    digits = mnist.digits(lab)[1]
    truth = datasets.mnist_labels()[1][: len(digits)]
    return float((read_digits(lab, digits).argmax(axis=1) == truth).mean())


@functools.cache
def examples(lab: Lab, count: int = 1) -> Bits:
    """Return the peaks of ``count`` test digits of each class, (count × 10, N).

    They are the first whose peak is still read as that digit, with a chance above 0.9 if possible.
    """
    peaks = distances.peaks(lab)[:1000]
    labels, chances = datasets.mnist_labels()[1][: len(peaks)], read_digits(lab, peaks)
    clarity = np.where(labels[:, None] == np.arange(10), np.minimum(chances, 0.9), -1)
    return peaks[np.argsort(-clarity, axis=0, kind="stable")[:count].ravel()]


@functools.cache
def matched_beta(lab: Lab) -> float:
    """Return the β at which the Hopfield network draws its digits as sharply as the RBM does."""
    patterns = examples(lab)
    repeated = np.tile(patterns, (10, 1))
    target = _blur(mnist.training(lab).model, repeated)
    return float(brentq(lambda beta: _blur(hopfield(patterns, beta), repeated) - target, 0.5, 10))


def machines(lab: Lab) -> dict[str, RBM]:
    """Return the RBM, and Hopfield networks of its ten `examples`: as sharp as it, and warm."""
    return {
        "RBM": mnist.training(lab).model,
        "cold Hopfield": hopfield(examples(lab), matched_beta(lab)),
        "warm Hopfield": hopfield(examples(lab), WARM_BETA),
    }


@dataclass(frozen=True)
class Passage:
    """A change of digit in one chain. ``frame`` is midway between the two held digits."""

    chain: int
    frame: int
    before: int
    after: int


def find_passages(labels: Array, held: int = HELD_FRAMES) -> list[Passage]:
    """List changes between labels, (frames, chains), that each last ``held`` frames."""
    passages = []
    for chain, column in enumerate(labels.T):
        edges = np.r_[0, np.flatnonzero(np.diff(column)) + 1, len(column)]
        runs = [(start, stop) for start, stop in itertools.pairwise(edges) if stop - start >= held]
        for (_, left), (right, _) in itertools.pairwise(runs):
            if (before := int(column[left - 1])) != (after := int(column[right])):
                passages.append(Passage(chain, int(left + right) // 2, before, after))
    return passages


@dataclass(frozen=True)
class Walk:
    """Gibbs chains. ``states`` is (frames, chains, N), ``scores`` (frames, chains, 10)."""

    rbm: RBM
    states: Bits
    scores: Array
    free_energy: Array
    passages: list[Passage]

    def window(self, values: Array, passage: Passage) -> Array:
        """Return the frames of ``values`` around one of `whole_passages`."""
        return values[passage.frame - HALF_WINDOW : passage.frame + HALF_WINDOW + 1, passage.chain]

    def whole_passages(self) -> list[Passage]:
        """Return the passages whose window lies within the run."""
        last = len(self.states) - HALF_WINDOW
        return [passage for passage in self.passages if HALF_WINDOW <= passage.frame < last]

    def typical(self) -> Passage:
        """Return the median passage, by how clearly its two digits show at the window's ends."""

        def clarity(passage: Passage) -> float:
            scores = self.window(self.scores, passage)
            return min(scores[:20, passage.before].mean(), scores[-20:, passage.after].mean())

        ranked = sorted(self.whole_passages(), key=clarity)
        return ranked[len(ranked) // 2]

    def late_shares(self) -> Array:
        """Return how often each digit is read in the last third of the run."""
        labels = self.scores[2 * len(self.scores) // 3 :].argmax(axis=2)
        return np.bincount(labels.ravel(), minlength=10) / labels.size

    def energy_profile(self) -> tuple[Array, Array]:
        """Return the mean F around a passage, less its mean at the window's ends, and its error."""
        passages = self.whole_passages()
        curves = np.array([self.window(self.free_energy, passage) for passage in passages])
        curves -= np.c_[curves[:, :10], curves[:, -10:]].mean(axis=1, keepdims=True)
        chains, owner = np.unique([passage.chain for passage in passages], return_inverse=True)
        return jackknife(lambda kept: curves[kept[owner]].mean(axis=0), len(chains))


@functools.cache
def walk(lab: Lab, name: str) -> Walk:
    """Run plain Gibbs chains in one of `machines`, from each digit in equal numbers.

    The Hopfield networks' scores are the coefficients of their stored digits in the state.
    """
    rbm, per_digit, patterns = machines(lab)[name], lab.size(5, 3), examples(lab)
    start = examples(lab, per_digit) if name == "RBM" else np.tile(patterns, (per_digit, 1))
    options: dict[str, Any] = {"warm_up": 0, "keep_every": STEPS_PER_FRAME, "warn": False}
    states = sample(rbm, n_steps=3000, seed=0, start=start, progress=False, **options).kept
    flat, shape = states.reshape(-1, rbm.n_visible), states.shape[:2]
    if name == "RBM":
        scores = read_digits(lab, flat)
    else:
        scores = (2 * flat.astype(np.float32) - 1) @ np.linalg.pinv(2 * patterns.astype("f4") - 1)
    scores, energies = scores.reshape(*shape, 10), rbm.free_energy(flat).reshape(shape)
    return Walk(rbm, states, scores, energies, find_passages(scores.argmax(axis=2)))


def passage_rate(lab: Lab, name: str) -> Estimate:
    """Return the changes of digit in 1000 Gibbs steps of one of `machines`."""
    chains = walk(lab, name)
    n_frames, n_chains, _ = chains.states.shape
    counts = np.bincount([passage.chain for passage in chains.passages], minlength=n_chains)
    return mean_of(1000 * counts / (n_frames * STEPS_PER_FRAME))


def extra_passages(lab: Lab) -> Estimate:
    """Return the RBM's `passage_rate` less that of the equally sharp Hopfield network."""
    return difference(passage_rate(lab, "RBM"), passage_rate(lab, "cold Hopfield"))


def passage_energy(lab: Lab, name: str) -> Estimate:
    """Return how far F rises at the middle of a passage; NaN if under two chains have one."""
    chains = walk(lab, name)
    if len({passage.chain for passage in chains.whole_passages()}) < 2:
        return Estimate(math.nan, math.nan)
    mean, error = chains.energy_profile()
    return Estimate(float(mean[HALF_WINDOW]), float(error[HALF_WINDOW]))


def blur(lab: Lab, name: str) -> float:
    """Return the entropy of v given h along a `walk`, in bits a pixel."""
    chains = walk(lab, name)
    return _blur(chains.rbm, chains.states[::50].reshape(-1, chains.rbm.n_visible))


def strokes(rbm: RBM, v: Bits, count: int) -> tuple[NDArray[np.intp], Array]:
    """Return a state's ``count`` strongest units, and E[v | h] with only the first 0, 1, ... on."""
    modes = rbm.hidden_mode(v)
    order = np.argsort(-modes, kind="stable")[:count]
    hidden = np.zeros((len(order) + 1, rbm.n_hidden))
    hidden[:, order] = np.tri(len(order) + 1, len(order), -1) * modes[order]
    return order, rbm.visible_mean(hidden)


def morph(rbm: RBM, first: Bits, last: Bits) -> Bits:
    """Return a peak of P(v) for δℓ/ℓ = 0, 0.05, …, 1, from the peak ``first`` to ``last``.

    That share of the units strong only in the first state, of those strong only in the last, and
    of all the others, take their mean values in the last state. The image drawn then climbs.
    """
    ends = np.array([first, last])
    (old, new), (leaving, coming) = rbm.hidden_mean(ends), strong_units(rbm, ends)
    turns = np.empty(rbm.n_hidden)
    for group in (leaving & ~coming, coming & ~leaving, leaving == coming):
        turns[group] = (np.arange(group.sum()) + 0.5) / group.sum()
    drawn = rbm.visible_mean(np.where(turns < SHARES[:, None], new, old)) > 0.5
    return local_maxima(rbm, drawn, progress=False).visible


def cheap_flips(rbm: RBM, first: Bits, last: Bits) -> Bits:
    """Return states from ``first`` to ``last``, always flipping the pixel that costs least."""
    path = [first]
    while len(left := np.flatnonzero(path[-1] != last)):
        options = np.tile(path[-1], (len(left), 1))
        options[np.arange(len(left)), left] ^= 1
        path.append(options[rbm.free_energy(options).argmin()])
    return np.array(path)


@dataclass(frozen=True)
class Route:
    """A way between two digits: the peak at each of `SHARES`, and F flip by flip.

    ``height`` is F less the straight line between its two ends, at ``places`` from 0 to 1.
    """

    peaks: Bits
    places: Array
    height: Array


def _route(rbm: RBM, stops: Bits, peaks: Bits | None = None) -> Route:
    legs = [cheap_flips(rbm, *ends) for ends in itertools.pairwise(stops)]
    legs = [leg if len(leg) > 1 else np.repeat(leg, 2, axis=0) for leg in legs]
    places = np.concatenate([k + np.linspace(0, 1, len(leg)) for k, leg in enumerate(legs)])
    places, path = places / len(legs), np.vstack(legs)
    energy = rbm.free_energy(path)
    if peaks is None:
        on_the_way = path[np.rint(SHARES * (len(path) - 1)).astype(int)]
        peaks = local_maxima(rbm, on_the_way, progress=False).visible
    return Route(peaks, places, energy - np.interp(places, [0, 1], energy[[0, -1]]))


@functools.cache
def routes(lab: Lab, pair: tuple[int, int]) -> dict[str, Route]:
    """Return the routes between two `examples`: the RBM's by `morph`, the Hopfield's direct."""
    rbm, network, _ = machines(lab).values()
    ends = examples(lab)[list(pair)]
    stops = morph(rbm, *ends)
    return {"RBM": _route(rbm, stops, stops), "cold Hopfield": _route(network, ends)}


def barrier(lab: Lab, name: str) -> Estimate:
    """Return the highest point of a route, in nats, averaged over `PAIRS`."""
    return mean_of([routes(lab, pair)[name].height.max() for pair in PAIRS])


def barrier_saved(lab: Lab) -> Estimate:
    """Return the cold Hopfield network's `barrier` less the RBM's, pair by pair."""
    ways = [routes(lab, pair) for pair in PAIRS]
    return mean_of([way["cold Hopfield"].height.max() - way["RBM"].height.max() for way in ways])


def largest_jump(lab: Lab, name: str) -> Estimate:
    """Return the largest step between a route's peaks over the distance between its ends."""
    paths = [routes(lab, pair)[name].peaks for pair in PAIRS]
    return mean_of(
        [(p[1:] != p[:-1]).sum(axis=1).max() / max((p[0] != p[-1]).sum(), 1) for p in paths]
    )
