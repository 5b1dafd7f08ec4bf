"""Hidden causes of binary signs (Wood, Griffiths & Ghahramani 2006).

Sign i of case t is off with probability (1 - leak)(1 - strength)^n, where n counts the causes that
are on in that case and have an edge to i. Each cause is on with probability ``rate``. The edges
follow a one-parameter Indian buffet process, so the number of causes is inferred.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from .._util.arrays import Array
from .._util.blas import one_blas_thread
from .._util.checks import check_counts
from .._util.jit import jit
from .._util.progress import progress_bar
from .._util.seeds import Seed
from .buffet import harmonic
from .start import initial_causes

ALPHA_PRIOR = (1.0, 1.0)  # Gamma(shape, rate); strength, leak and rate are uniform on (0, 1)
_OWN_CAUSES = np.arange(13)  # how many causes of its own a sign may be given in one move
_LOG_FACTORIALS = special.gammaln(_OWN_CAUSES + 1)
_FIRST_SIGHTINGS = 10  # of an average sign, among the cases that the burn-in begins on


@dataclass
class Causes:
    """A noisy-OR network: ``edges`` is 0/1, signs × causes, and ``states`` is cases × causes.

    Attributes
    ----------
    strength
        The chance that a cause which is present produces each of its signs.
    leak
        The chance that a sign appears with no cause.
    rate
        The chance that a cause is present in a case.
    alpha
        The prior's mean number of causes of a sign.
    """

    edges: Array
    states: Array
    strength: float = 0.9
    leak: float = 0.01
    rate: float = 0.1
    alpha: float = 1.0

    def sample_signs(self, seed: Seed = None) -> NDArray[np.uint8]:
        """Draw the signs given the causes' states: 0/1, cases × signs."""
        counts = np.asarray(self.states, int) @ np.asarray(self.edges, int).T
        off = (1 - self.leak) * (1 - self.strength) ** counts
        return (np.random.default_rng(seed).random(off.shape) >= off).astype(np.uint8)


@dataclass(frozen=True, repr=False)
class CausesFit:
    """Its ``samples`` are the networks that :func:`fit_causes` visited after burn-in."""

    samples: list[Causes]

    @property
    def n_causes(self) -> Array:
        """The number of causes in each sample."""
        return np.array([sample.edges.shape[1] for sample in self.samples])

    @property
    def shared_causes(self) -> Array:
        """The posterior mean number of causes that two signs share, ZZᵀ, as signs × signs."""
        return np.mean([sample.edges @ sample.edges.T for sample in self.samples], axis=0)

    @property
    def typical(self) -> Causes:
        """The sample whose ZZᵀ is closest to the mean. Causes have no order to average them by."""
        mean = self.shared_causes
        return min(self.samples, key=lambda s: ((s.edges @ s.edges.T - mean) ** 2).sum())


def _log_likelihoods(strength: float, leak: float, most: int) -> Array:
    """Return log P(sign | n active causes) for sign = 0, 1 and n = 0..most."""
    log_off = np.log1p(-leak) + np.arange(most + 1) * np.log1p(-strength)
    return np.array([log_off, np.log(-np.expm1(log_off))])


def _choose(log_weights: Array, rng: np.random.Generator) -> Array:
    return (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=-1)


@jit(reorder=True)
def _update_shared_edges(
    row: Array,
    others: Array,
    n_signs: int,
    states: Array,
    sign: Array,
    gains: Array,
    order: Array,
    noise: Array,
) -> Array:
    """Gibbs-sample a sign's edges to shared causes. Return its active causes in each case.

    ``others`` counts a cause's other children, and ``states`` is causes × cases. ``gains[s, n]`` is
    what an (n + 1)th active cause adds to the log-likelihood of s. ``noise`` is logistic.
    """
    counts = np.zeros(len(sign), np.int64)
    for j in order:
        if row[j]:
            for t in range(len(sign)):
                counts[t] += states[j, t]
    worth = np.empty((2, len(sign)))  # to each case, of a cause without and with an edge
    stale = True
    for j in order:
        if stale:
            for t in range(len(sign)):
                worth[0, t] = gains[sign[t], counts[t]]
                worth[1, t] = gains[sign[t], max(counts[t] - 1, 0)]
        stale, old = False, row[j]
        if others[j] == 0:
            continue
        log_odds = math.log(others[j] / (n_signs - others[j]))
        for t in range(len(sign)):
            log_odds += states[j, t] * worth[old, t]
        row[j] = noise[j] < log_odds
        stale = row[j] != old
        if stale:
            for t in range(len(sign)):
                counts[t] += (row[j] - old) * states[j, t]
    return counts


def _draw_own_causes(
    state: Causes, sign: Array, counts: Array, table: Array, rng: np.random.Generator
) -> Array:
    """Draw the causes that only this sign has: their number, with states summed out, then those.

    ``counts`` are the shared causes that are on in each case. Returns new causes × cases.
    """
    # Cases of equal sign and count are alike, so only a tally of them is needed.
    tally = np.bincount(2 * counts + sign, minlength=2 * counts.max() + 2).reshape(-1, 2)
    missed = _OWN_CAUSES[:, None] * math.log1p(-state.strength * state.rate)
    log_off = table[0, : len(tally)] + missed
    log_prior = _OWN_CAUSES * math.log(state.alpha / len(state.edges)) - _LOG_FACTORIALS
    log_likelihood = log_off @ tally[:, 0] + np.log(-np.expm1(log_off)) @ tally[:, 1]
    k = int(_choose(log_prior + log_likelihood, rng))
    if k == 0:
        return np.zeros((0, len(sign)), bool)
    n_on = np.arange(k + 1)
    log_binomial = np.log(special.binom(k, n_on)) + n_on * special.logit(state.rate)
    chosen = _choose(log_binomial + table[sign[:, None], counts[:, None] + n_on], rng)
    return rng.permuted(np.arange(k) < chosen[:, None], axis=1).T


def _update_edges(state: Causes, signs: Array, rng: np.random.Generator) -> None:
    """Update each sign's edges to shared causes, then replace the causes that it has to itself."""
    edges, states = state.edges, np.ascontiguousarray(state.states.T, np.uint8)
    most = edges.shape[1] + (len(edges) + 1) * _OWN_CAUSES[-1]
    table = _log_likelihoods(state.strength, state.leak, most)
    gains = np.diff(table)
    for i, sign in enumerate(signs):
        others = edges.sum(axis=0) - edges[i]
        order, noise = rng.permutation(len(others)), rng.logistic(size=len(others))
        counts = _update_shared_edges(
            edges[i], others, len(edges), states, sign, gains, order, noise
        )
        own = others == 0
        n_own = np.count_nonzero(own)
        if n_own > _OWN_CAUSES[-1]:  # the move could not come back here, so it must not leave
            continue
        if n_own:
            counts -= states[own].sum(axis=0, dtype=int)
        born = _draw_own_causes(state, sign, counts, table, rng)
        if n_own or len(born):
            columns = np.zeros((len(edges), len(born)), int)
            columns[i] = 1
            edges = np.hstack([edges.compress(~own, axis=1), columns])
            states = np.vstack([states[~own], born])
    state.edges, state.states = edges, states.T


def _update_states(state: Causes, signs: Array, rng: np.random.Generator) -> Array:
    """Gibbs-sample the states of each cause in turn.

    Returns how often each sign, 0 or 1, is seen with each number of active causes.
    """
    states = np.ascontiguousarray(state.states.T, np.uint8)
    gains = np.diff(_log_likelihoods(state.strength, state.leak, len(states)))
    prior = rng.logistic(special.logit(state.rate), size=states.shape)  # log odds, plus noise
    # Where each sign, in each case, stands in the flattened ``gains.T``: 2 × active causes + sign.
    places = 2 * (state.edges @ states.astype(float)).astype(int) + signs
    for j in rng.permutation(len(states)):
        children = np.flatnonzero(state.edges[:, j])
        without = places[children] - 2 * states[j]
        states[j] = prior[j] + gains.T.take(without).sum(axis=0) > 0
        places[children] = without + 2 * states[j]
    state.states = states.T
    return np.bincount(places.ravel(), minlength=2 * len(states) + 2).reshape(-1, 2).T


def twins(edges: Array) -> Array:
    """Return the ordered pairs of causes that have the same signs, one pair a row."""
    same = (edges[:, :, None] == edges[:, None, :]).all(axis=0)
    return np.argwhere(same & ~np.eye(len(same), dtype=bool))


def _split_or_merge(state: Causes, signs: Array, rng: np.random.Generator) -> None:
    """Propose to split a cause into twins that share out its cases, or to merge two twins.

    Twins explain the signs as well as one cause, so the other moves hardly ever remove them.
    """
    edges, states, split = state.edges, state.states, rng.random() < 0.5
    if split and edges.shape[1]:
        j = rng.integers(edges.shape[1])
        doubled = np.column_stack([edges, edges[:, j]])
        pairs = twins(doubled)
    elif not split and len(pairs := twins(edges)):
        j, gone = rng.choice(pairs)
        either = states[:, j] | states[:, gone]
        edges, states = np.delete(edges, gone, axis=1), np.delete(states, gone, axis=1)
        j -= gone < j
        states[:, j] = either
    else:
        return
    # From here, edges and states are the merged ones. The twins' states are summed out: where the
    # one cause is on, either twin is on alone, or both are.
    (n_signs, n_causes), children, on = edges.shape, edges[:, j] == 1, states[:, j] == 1
    gains = np.diff(_log_likelihoods(state.strength, state.leak, n_causes + 1))
    second = gains[signs[children][:, on], edges[children] @ states[on].T].sum(axis=0)
    alone, both = math.log(2 * (1 - state.rate)), math.log(state.rate) + second
    log_ratio = np.logaddexp(alone, both).sum() + (~on).sum() * math.log1p(-state.rate)
    log_ratio += special.betaln(children.sum(), n_signs - children.sum() + 1)
    log_ratio += math.log(state.alpha * n_causes / len(pairs))
    if (log_ratio if split else -log_ratio) < -rng.standard_exponential():
        return
    if split:
        together, first = rng.logistic(both - alone) > 0, rng.random(len(both)) < 0.5
        edges, states = doubled, np.column_stack([states, states[:, j]])
        states[on, j], states[on, -1] = together | first, together | ~first
    state.edges, state.states = edges, states


def _update_parameters(state: Causes, tally: Array, rng: np.random.Generator) -> None:
    n_signs, n_causes = state.edges.shape

    def log_density(values: Array) -> float:  # of the logits of strength and leak
        table = _log_likelihoods(values[0], values[1], n_causes)
        return (tally * table).sum() + np.log(values * (1 - values)).sum()

    values = np.array([state.strength, state.leak])
    for step in (1.0, 0.2, 0.04):  # the posterior may be wide or narrow
        proposal = special.expit(special.logit(values) + rng.normal(0, step, 2))
        if log_density(proposal) - log_density(values) > -rng.standard_exponential():
            values = proposal
    state.strength, state.leak = values.tolist()
    n_on = np.count_nonzero(state.states)
    state.rate = rng.beta(1 + n_on, 1 + state.states.size - n_on)
    shape, rate = ALPHA_PRIOR
    state.alpha = rng.gamma(shape + n_causes) / (rate + float(harmonic(n_signs, 1.0)))


def sweep(state: Causes, signs: Array, rng: np.random.Generator) -> None:
    """Update every edge, state and parameter in place. ``signs`` is 0/1, cases × signs."""
    signs = np.ascontiguousarray(signs.T, np.uint8)
    _update_edges(state, signs, rng)
    _split_or_merge(state, signs, rng)
    _update_parameters(state, _update_states(state, signs, rng), rng)


def _admit(state: Causes, signs: Array, rng: np.random.Generator) -> None:
    """Add the cases ``signs``, with states that suit the present network."""
    new = replace(state, states=np.zeros((len(signs), state.edges.shape[1]), np.uint8))
    for _ in range(3):
        _update_states(new, np.ascontiguousarray(signs.T), rng)
    state.states = np.vstack([state.states, new.states])


def fit_causes(
    signs: ArrayLike, n_sweeps: int = 400, seed: Seed = 0, progress: bool = True
) -> CausesFit:
    """Infer how many hidden causes lie behind ``signs`` (0/1, cases × signs), and their edges.

    The first half of the ``n_sweeps`` is burn-in. It starts from a greedy guess at the causes, on a
    few random cases, and admits the others gradually, since many cases freeze the edges before they
    are right. A chain may still keep a spare cause or miss a rare one: compare a few seeds.
    """
    signs = np.asarray(signs)
    if signs.ndim != 2 or not signs.size or not np.isin(signs, (0, 1)).all():
        raise ValueError("signs must be a matrix of 0s and 1s, with one row for each case.")
    check_counts(n_sweeps=n_sweeps)
    rng, n_cases = np.random.default_rng(seed), len(signs)
    order = rng.permutation(n_cases)
    signs, back = signs[order].astype(np.uint8), order.argsort()
    sizes, growing = np.full(n_sweeps, n_cases), 2 * n_sweeps // 5
    first = n_cases * min(1, _FIRST_SIGHTINGS / max(signs.sum(axis=0).mean(), 1))
    sizes[:growing] = np.geomspace(first, n_cases, growing).round()
    with one_blas_thread():  # the result must not depend on the machine's cores
        edges, states = initial_causes(signs)
    state = Causes(edges, states[: sizes[0]], rate=(states.sum() + 1) / (states.size + 2))
    samples = []
    for index, size in enumerate(progress_bar(progress, n_sweeps, "Sweeps", iterable=sizes)):
        if size > len(state.states):
            _admit(state, signs[len(state.states) : size], rng)
        sweep(state, signs[:size], rng)
        if index >= n_sweeps // 2:
            states = state.states[back].astype(int)
            samples.append(replace(state, edges=state.edges.copy(), states=states))
    return CausesFit(samples)
