"""Annealing from a mixture, which gives log Z and weighted samples at once.

Each component k, with hidden units at their mean inputs, is a base q_k(v, h). The runs follow

    f_β(v, h) = e^(−β E(v, h)) Σ_k c_k(β) q_k(v, h)^(1 − β),

by drawing k, h and v in turn. With c(0) the mixture's shares and Σ_k c_k(1) = 1, the weights
Π f_β′ / f_β average to Z. Summing k out of them lets runs change mode at no cost in variance.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp, softmax

from .._util.arrays import Array, Bits
from .._util.blas import one_blas_thread
from .._util.memory import check_chains
from .._util.progress import Bar, progress_bar
from .._util.seeds import as_seed
from ..backends import Backend
from ..backends.numpy import seed_words
from ..model import RBM, cold_path
from ..table import Data
from .chains import Chains
from .exchange import SEGMENTS, spread_by_variance
from .mixing import effective_size, enough_runs
from .mixture import Mixture, evenly_spaced
from .modes import find_modes

_PILOT_RUNS = 256


@dataclass(frozen=True)
class Particles:
    """The last states of annealing runs, with weights whose mean estimates Z."""

    visible: Bits
    log_weights: Array
    betas: Array
    mixture: Mixture  # from which they started

    def resample(self, count: int, random: np.random.Generator) -> Bits:
        """Return ``count`` states, drawn by weight.

        If too few runs carry the weight, the draws would be copies of those few. The weights are
        then flattened until enough count: a heuristic, for results that are not trusted anyway.
        """
        log_weights = self.log_weights
        while effective_size(log_weights) < min(
            enough_runs(len(log_weights)), len(log_weights) / 2
        ):
            log_weights = 0.9 * log_weights
        edges = softmax(log_weights).cumsum()[:-1]
        return self.visible[random.permutation(edges.searchsorted(evenly_spaced(count, random)))]


class _Runs:
    """States (v, h) on the path, which start as samples of the mixture, spread evenly over it."""

    def __init__(
        self, backend: Backend, rbm: RBM, mixture: Mixture, count: int, random: np.random.Generator
    ) -> None:
        self._backend, machine = backend, rbm.on_device(backend, np.float32)
        fields, constants = mixture.logs
        biases = mixture.means @ rbm.dense_weights() - rbm.thresholds
        hidden = replace(rbm.hidden_layer, bias=biases)
        self._constants = (constants - hidden.log_partition(biases).sum(axis=1))[:, None]
        self._fields, self._biases = backend.to_device(fields), backend.to_device(biases)
        # A machine whose hidden inputs are v · (each component's fields less the machine's).
        excess, nothing = (fields - rbm.fields).T[None], backend.zeros((1, 1, len(fields)))
        linear = machine.hidden.map(lambda _: nothing)
        self._excess = machine._replace(weights=backend.to_device(excess), hidden=linear)
        self._linear = backend.zeros((1, count, len(fields)))
        bases = [backend.zeros((1, count, size)) for size in (rbm.n_visible, rbm.n_hidden)]
        path = cold_path(backend, machine)._replace(fields=bases[0], biases=bases[1])
        blank = np.zeros(path.fields.shape, np.uint8)
        self._chains = Chains(backend, machine, path, seed_words(as_seed(random)), blank)
        self.first_labels = mixture.labels(evenly_spaced(count, random))
        self.step(0, self.first_labels)

    def step(self, beta: float, labels: Array) -> None:
        """Draw h and then v, with each run's inputs tempered towards those of its component."""
        path, k = self._chains.path, self._backend.share(labels)
        path.fields[0], path.biases[0] = self._fields.take(k, 0), self._biases.take(k, 0)
        path.betas[...] = beta
        self._chains.step()

    def states(self) -> Bits:
        """Return v, (runs, N)."""
        return self._backend.to_host(self._chains.states.visible)[0]

    def scores(self) -> Array:
        """Return log q_k(v, h) + E(v, h), (components, runs). The potential of h cancels."""
        (v, x), h = self._chains.states, self._chains.hidden[0]
        self._backend.hidden_inputs(self._excess, v, self._linear)
        linear = self._linear[0].T + self._biases @ h.T - (h * x[0]).sum(axis=1)
        return self._backend.peek(linear) + self._constants


def _portions(mixture: Mixture, ends: Bits, labels: Array) -> Array:
    """Return portions that sum to 1, smaller for components whose runs end where others' do."""
    places = softmax(mixture.log_joint(ends), axis=1)
    reach = np.array([places[labels == k].mean(axis=0) for k in range(places.shape[1])])
    own = (overlap := reach @ reach.T).diagonal()
    portions = 1 / (overlap / np.maximum.outer(own, own)).sum(axis=1)
    return portions / portions.sum()


def _plan(runs: _Runs, mixture: Mixture, n_pilot: int, n_betas: int, bar: Bar) -> list[Array]:
    """Anneal with each run tied to its component. Return new shares, the betas, and log c."""
    labels, early = runs.first_labels, np.linspace(0, 1, n_pilot + 1)
    gains, each = np.zeros((n_pilot + 1, len(labels))), np.arange(len(labels))
    for t, beta in enumerate(early[1:].tolist(), 1):
        gains[t] = gains[t - 1] - runs.scores()[labels, each] / n_pilot
        runs.step(beta, labels)
        bar.update()
    groups = [gains[:, labels == k] for k in range(len(mixture.shares))]
    log_z = np.array([logsumexp(group, axis=1) - np.log(group.shape[1]) for group in groups])
    masses = log_z[:, -1] + np.log(_portions(mixture, runs.states(), labels))
    shares = 0.75 * softmax(masses) + 0.25 * mixture.shares
    centred = gains - np.array([group.mean(axis=1) for group in groups])[labels].T
    increments = np.diff(centred[:: n_pilot // SEGMENTS], axis=0)
    variances = increments**2 @ (shares / np.bincount(labels))[labels]
    betas = spread_by_variance(np.sqrt(variances), n_betas)
    # c_k ∝ Z_k(1) / Z_k(β) holds each component at its final share all along. With a constant c,
    # the narrow ones would swallow the runs of the wide ones halfway.
    log_c = masses - np.transpose([np.interp(betas, early, curve) for curve in log_z])
    return [shares, betas, log_c]


@one_blas_thread()
def anneal(
    backend: Backend,
    rbm: RBM,
    n_betas: int,
    n_runs: int,
    random: np.random.Generator,
    data: Data | None = None,
    progress: bool = False,
) -> Particles:
    """Find the machine's modes, with the help of any ``data``, and anneal from them."""
    check_chains("Annealing", rbm.n_visible, rbm.n_hidden, 2 * max(n_runs, 3000), 400.0 * n_betas)
    n_pilot = SEGMENTS * max(n_betas // (10 * SEGMENTS), 2)
    with progress_bar(progress, n_pilot + n_betas - 1, "Annealing", unit=" steps") as bar:
        mixture = find_modes(backend, rbm, data, random)
        pilot = _Runs(backend, rbm, mixture, _PILOT_RUNS, random)
        shares, betas, log_c = _plan(pilot, mixture, n_pilot, n_betas, bar)
        mixture, log_c[0] = replace(mixture, shares=shares), np.log(shares)
        runs, log_weights = _Runs(backend, rbm, mixture, n_runs, random), np.zeros(n_runs)
        for t in range(1, n_betas):
            # log c_k q_k^(1 − β) e^(−β E) + E at the old β and the new, (2, components, runs)
            pair = slice(t - 1, t + 1)
            terms = log_c[pair, :, None] + (1 - betas[pair, None, None]) * runs.scores()
            top = terms.max(axis=1)
            chances = np.exp((terms - top[:, None]).clip(min=-80), dtype=np.float32)
            old, new = top + np.log(totals := chances.sum(axis=1))
            log_weights += new - old
            below = chances[1, :-1].cumsum(axis=0) <= random.random(n_runs) * totals[1]
            runs.step(float(betas[t]), below.sum(axis=0))
            bar.update()
    return Particles(runs.states(), log_weights, betas, mixture)
