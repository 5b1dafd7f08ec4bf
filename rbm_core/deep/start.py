"""Where the chains start. Any start is valid, but births are too rare to build a wide network."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg, special

from .._util.arrays import Array
from .._util.rotation import varimax
from .network import Layer, Network, Priors
from .units import squash

# Standard deviations of the first activations. The first hidden layer starts nearly linear, so
# that it spans the images. Those above start nearly binary, to model how its units go together.
_FIRST_SPREAD, _UPPER_SPREAD = 0.6, 3.0
_STRENGTH, _CANDIDATES = 0.85, 20  # of the first noisy-OR causes


def default_widths(n_images: int, n_pixels: int) -> list[int]:
    """Return three widths, the first as large as the data can support."""
    first = min(n_images / 3, 3.5 * np.sqrt(n_pixels), n_pixels / 2)
    return [int(first * share) for share in (1, 0.7, 0.3) if first * share >= 1]


def _principal_axes(centred: Array, width: int) -> Array:
    """Return the leading left singular vectors, from the smaller of the two Gram matrices."""
    size = len(centred)
    if size > centred.shape[1]:
        return np.linalg.qr(centred @ _principal_axes(centred.T, width))[0]
    return linalg.eigh(centred @ centred.T, subset_by_index=(size - width, size - 1))[1][:, ::-1]


def _local_basis(centred: Array, width: int) -> Array:
    """Return leading principal axes, rotated so that each has few large entries (varimax)."""
    axes = np.ascontiguousarray(_principal_axes(centred, width))
    return axes @ varimax(axes)


def initial_network(
    activations: Array,
    widths: Sequence[int],
    max_depth: int,
    priors: Priors,
    rng: np.random.Generator,
) -> Network:
    """Return a network whose layers each hold sparse principal components of the one below."""
    layers = [Layer.empty(activations.shape[1], priors, rng) for _ in range(max_depth + 1)]
    for m, (layer, width) in enumerate(zip(layers, [*widths, 0], strict=False)):
        layer.activations, layer.biases = activations, activations.mean(axis=1)
        layer.weights = np.zeros((len(activations), 0))
        residuals = activations - layer.biases[:, None]
        floor = 0.01 * residuals.var() + 1e-6  # a constant unit must not start noiseless
        if width:
            basis = _local_basis(residuals, width)
            scores = basis.T @ residuals + 1e-6 * rng.standard_normal((width, residuals.shape[1]))
            scores -= scores.mean(axis=1, keepdims=True)
            spread = scores.std(axis=1)
            activations = scores / spread[:, None] * (_UPPER_SPREAD if m else _FIRST_SPREAD)
            outputs = squash(activations)
            strong = basis**2 >= 0.99 / len(basis)
            layer.weights = np.ascontiguousarray(strong * basis * spread / outputs.std(axis=1))
            residuals -= layer.weights @ outputs
            layer.weight_prior = priors.draw_gaussian(layer.weights[strong], rng)
            layer.alpha, layer.beta = float(strong.sum() / len(strong)), 2.0
        layer.bias_prior = priors.draw_gaussian(layer.biases, rng)
        layer.precisions = 1 / (residuals.var(axis=1) + floor)
        layer.precision_rate = float(priors.precision_shape / layer.precisions.mean())
    return Network(layers, priors)


def initial_causes(signs: Array) -> tuple[Array, Array]:
    """Return edges (signs × causes) and states (cases × causes) that cover ``signs`` greedily.

    Candidates grow from the most correlated pairs of signs. The best is kept, and the cells that it
    covers are set aside, until none raises the likelihood by more than the cost of its edges.
    """
    (n_cases, n_signs), on = signs.shape, signs.astype(bool)
    free = np.ones_like(on)
    found_edges, found_states = np.zeros((n_signs, 0), int), np.zeros((n_cases, 0), np.uint8)
    for _ in range(2 * n_signs):
        base = ((on & free).sum(axis=0) + 1) / (free.sum(axis=0) + 2)
        gains = free * np.where(on, np.log1p(_STRENGTH * (1 - base) / base), np.log1p(-_STRENGTH))
        scaled = free * (on - base) / np.sqrt(base * (1 - base))
        correlations = scaled.T @ scaled
        np.fill_diagonal(correlations, -np.inf)
        first = np.argsort(-correlations.max(axis=1), kind="stable")[:_CANDIDATES]
        states = (on & free)[:, first] & (on & free)[:, correlations[first].argmax(axis=1)]
        for _ in range(5):
            edges, rate = gains.T @ states > 0, (states.sum(axis=0) + 1) / (n_cases + 2)
            log_odds = gains @ edges + special.logit(rate)
            states = log_odds > 0
        evidence = np.logaddexp(0, log_odds).sum(axis=0) + n_cases * np.log1p(-rate)
        evidence -= edges.sum(axis=0) * np.log(n_signs) + 1
        if evidence[best := evidence.argmax()] <= 0:
            break
        found_edges = np.column_stack([found_edges, edges[:, best]])
        found_states = np.column_stack([found_states, states[:, best]])
        free[np.ix_(states[:, best], edges[:, best])] = False
    return found_edges, found_states
