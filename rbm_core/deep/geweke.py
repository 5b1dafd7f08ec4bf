"""Geweke's (2004) test that a sampler leaves its posterior invariant.

Draw a state and data from the model, then alternate sweeps and fresh data. A correct sampler keeps
the joint distribution, so no statistic may drift. Chains are independent and each is compared with
its own start, so the errors need no estimate of autocorrelation.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._util.arrays import Array
from .._util.checks import check_counts
from .._util.progress import progress_bar
from .._util.seeds import Seed
from . import noisy_or
from ._kernels import BLACK, EXACT, MISSING, WHITE
from .births import BirthRatio, birth_ratio
from .buffet import sample_ibp
from .network import Layer, Network, Priors, add_noise
from .sampler import Sampler

_PRIORS = Priors((6.0, 5.0), (3.0, 2.0), (4.0, 6.0), 2.0, 4.0, (6.0, 4.0))
_MAX_DEPTH, _SATURATION = 3, 2.0
_MISSING = np.array([[0, 1, 0, 0], [0, 0, 0, 1], [0, 1, 0, 0]], bool)  # pixels × cases
_POWERS = np.array([1.8, 0.2, 1.5, 0.5])


@dataclass(frozen=True)
class Geweke:
    """Each statistic's mean over the ``prior`` draws and after the ``sweeps``, and its z-score."""

    prior: dict[str, float]
    sweeps: dict[str, float]
    z: dict[str, float]

    @property
    def worst(self) -> float:
        """The largest absolute z-score. Above about 4 the sampler is wrong."""
        return float(np.max(np.abs(list(self.z.values()))))


def _compare[State](
    draw: Callable[[], tuple[State, dict[str, float]]],
    step: Callable[[State], dict[str, float]],
    n_chains: int,
    n_sweeps: int,
    progress: bool,
) -> Geweke:
    check_counts(10, n_chains=n_chains)
    check_counts(n_sweeps=n_sweeps)
    starts, ends = [], []
    for _ in progress_bar(progress, n_chains, "Chains", iterable=range(n_chains)):
        state, start = draw()
        starts.append(list(start.values()))
        later = [list(step(state).values()) for _ in range(n_sweeps)]
        ends.append(np.mean(later[n_sweeps // 2 :], axis=0))
    drift = np.subtract(ends, starts)
    z = drift.mean(axis=0) / drift.std(axis=0, ddof=1) * np.sqrt(n_chains)
    columns = np.mean(starts, axis=0), np.mean(ends, axis=0), z
    return Geweke(*(dict(zip(start, column.tolist(), strict=True)) for column in columns))


def _network_statistics(network: Network) -> dict[str, float]:
    values: dict[str, float] = {"depth": network.depth}
    for m, layer in enumerate(network.layers):
        residuals = layer.activations - network.inputs(m)
        squares = layer.precisions[:, None] * residuals**2
        if m == 0:  # the missing pixels are summed out of a sweep's result
            squares = (squares * _POWERS)[~_MISSING]
        else:
            values[f"width {m}"] = layer.width
            values[f"outputs {m}"] = ((network.outputs(m) ** 2) - 0.5).sum()
        # Sums of terms that have mean zero whatever the width.
        values[f"residuals {m}"] = (squares - 1).sum()
        mu, rho = layer.bias_prior
        values[f"biases {m}"] = (rho * (layer.biases - mu) ** 2 - 1).sum()
        scaled = layer.precisions * layer.precision_rate
        values[f"precisions {m}"] = (scaled - _PRIORS.precision_shape).sum()
        if m == _MAX_DEPTH:
            break
        edges = layer.weights != 0
        mu, rho = layer.weight_prior
        values[f"weights {m}"] = (rho * (layer.weights[edges] - mu) ** 2 - 1).sum()
        values[f"edges {m}"] = edges.sum()
        values[f"singletons {m}"] = (edges.sum(axis=0) == 1).sum()
        values[f"alpha {m}"], values[f"beta {m}"] = layer.alpha, layer.beta
        values[f"weight precision {m}"], values[f"precision rate {m}"] = rho, layer.precision_rate
    return values


def geweke_network(
    n_chains: int = 200,
    n_sweeps: int = 16,
    ratio: BirthRatio = birth_ratio,
    seed: Seed = 0,
    progress: bool = True,
) -> Geweke:
    """Test the sweep of :func:`fit` on 3 pixels and 4 cases: missing, saturated and tempered.

    Each of ``n_chains`` chains starts from the prior and makes ``n_sweeps`` sweeps. ``ratio`` is
    the prior's share in accepting a birth: pass :func:`published_birth_ratio` to see the test fail.
    """
    rng = np.random.default_rng(seed)
    n_pixels, n_cases = _MISSING.shape

    def draw_pixels(network: Network) -> Sampler:
        visible, inputs = network.layers[0], network.inputs(0)
        noise = add_noise(np.zeros_like(inputs), visible.precisions, rng)
        visible.activations = a = inputs + noise / np.sqrt(_POWERS)
        known = np.full(a.shape, EXACT, np.uint8)
        known[a < -_SATURATION], known[a > _SATURATION], known[_MISSING] = BLACK, WHITE, MISSING
        return Sampler(known, _POWERS, _SATURATION, ratio)

    def draw() -> tuple[Network, dict[str, float]]:
        layers = [Layer.empty(n_cases, _PRIORS, rng) for _ in range(_MAX_DEPTH + 1)]
        network = Network(layers, _PRIORS)
        network.add_units(0, network.draw_units(0, n_pixels, rng))
        draw_pixels(network)
        return network, _network_statistics(network)

    def step(network: Network) -> dict[str, float]:
        sampler = draw_pixels(network)
        # The sampler must not be able to lean on values that it is not supposed to know.
        hidden = sampler.known != EXACT
        network.layers[0].activations[hidden] = 100.0
        sampler.sweep(network, rng)
        return _network_statistics(network)

    return _compare(draw, step, n_chains, n_sweeps, progress)


def _cause_statistics(state: noisy_or.Causes, signs: Array) -> dict[str, float]:
    counts = state.states @ state.edges.T
    off = (1 - state.leak) * (1 - state.strength) ** counts
    return {
        "causes": state.edges.shape[1],
        "edges": state.edges.sum(),
        "singletons": (state.edges.sum(axis=0) == 1).sum(),
        "twins": len(noisy_or.twins(state.edges)) > 0,
        "states": (state.states - state.rate).sum(),
        "misfit": ((1 - signs - off) ** 2 - off * (1 - off)).sum(),
        "causes of absent signs": (counts * (1 - signs - off)).sum(),
        **{name: getattr(state, name) for name in ("strength", "leak", "rate", "alpha")},
    }


def geweke_causes(
    n_chains: int = 200, n_sweeps: int = 12, seed: Seed = 0, progress: bool = True
) -> Geweke:
    """Test the sweep of :func:`fit_causes` on 4 signs and 8 cases.

    Each of ``n_chains`` chains starts from the prior and makes ``n_sweeps`` sweeps.
    """
    rng = np.random.default_rng(seed)

    def draw() -> tuple[noisy_or.Causes, dict[str, float]]:
        alpha = rng.gamma(noisy_or.ALPHA_PRIOR[0]) / noisy_or.ALPHA_PRIOR[1]
        edges, (strength, leak, rate) = sample_ibp(4, alpha, 1.0, rng), rng.random(3)
        states = (rng.random((8, edges.shape[1])) < rate).astype(int)
        state = noisy_or.Causes(edges, states, strength, leak, rate, alpha)
        return state, _cause_statistics(state, state.sample_signs(rng).astype(int))

    def step(state: noisy_or.Causes) -> dict[str, float]:
        signs = state.sample_signs(rng).astype(int)
        noisy_or.sweep(state, signs, rng)
        return _cause_statistics(state, signs)

    return _compare(draw, step, n_chains, n_sweeps, progress)
