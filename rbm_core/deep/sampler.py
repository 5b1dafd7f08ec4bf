"""One Markov chain Monte Carlo sweep over a network's structure, parameters and activations."""

import numpy as np
from numpy.typing import NDArray

from .._util.arrays import Array
from . import _kernels, _slices
from ._kernels import EXACT, MISSING
from .births import BirthRatio, birth_ratio, update_singletons
from .buffet import harmonic, log_probability
from .network import Layer, Network, Priors
from .units import SATURATION


class Sampler:
    """The moves that leave the posterior invariant, for one pattern of observations.

    ``known`` (pixels × cases) holds EXACT, MISSING, BLACK or WHITE. ``powers`` (cases,) tempers the
    likelihood: in case n the pixels' precisions are multiplied by ``powers[n]``.
    """

    def __init__(
        self,
        known: NDArray[np.uint8],
        powers: Array,
        saturation: float = SATURATION,
        ratio: BirthRatio = birth_ratio,
    ) -> None:
        self.known, self.powers, self.saturation, self.ratio = known, powers, saturation, ratio
        self._inexact = np.flatnonzero((known != EXACT).any(axis=0))
        self._missing = np.nonzero(known == MISSING)
        # Cases that miss the same pixels, side by side.
        masks = np.ascontiguousarray(np.packbits(known == MISSING, axis=0).T)
        _, groups, sizes = np.unique(
            masks.view(f"V{masks.shape[1]}")[:, 0], return_inverse=True, return_counts=True
        )
        self._groups = np.argsort(groups, kind="stable"), sizes.cumsum()

    def sweep(self, network: Network, rng: np.random.Generator) -> None:
        """Update every layer in place, from the pixels up."""
        visible = network.layers[0]
        # The first hidden layer was updated with the missing pixels summed out, so these must be
        # redrawn before anything else reads them.
        _kernels.impute(
            visible.activations,
            self.known,
            self._inexact,
            network.inputs(0, self._inexact),
            visible.precisions,
            self.powers,
            self.saturation,
            rng,
        )
        for m, layer in enumerate(network.layers):
            if layer.width == 0:
                network.layers[m] = Layer.empty(self.known.shape[1], network.priors, rng)
                continue
            if m > 0:
                self._update_activations(network, m, rng)
            self._update_parents(network, m, rng)
            _update_hyperparameters(layer, network.priors, rng)
            if m + 1 < len(network.layers):
                _update_buffet(layer, network.priors, rng)

    def _powers(self, m: int) -> Array:
        return self.powers if m == 0 else np.ones_like(self.powers)

    def _update_activations(self, network: Network, m: int, rng: np.random.Generator) -> None:
        layer, below = network.layers[m], network.layers[m - 1]
        n_cases, pulls = len(self.powers), below.weights.T * below.precisions
        known, groups = self.known[:0], (np.arange(n_cases), np.array([n_cases]))
        # The drive is Σ_k ν_k W_kj (a_kn - γ_k), over the children k not missing in case n.
        children = below.activations
        if m == 1 and len(self._missing[0]):
            known, groups, children = self.known, self._groups, children.copy()
            children[self._missing] = below.biases[self._missing[0]]
        _slices.update_activations(
            layer.activations,
            network.inputs(m),
            layer.precisions,
            pulls @ children - (pulls @ below.biases)[:, None],
            pulls @ below.weights,
            below.weights,
            below.precisions,
            known,
            self._powers(m - 1),
            *groups,
            rng.permutation(layer.width),
            rng.integers(2**64, dtype=np.uint64),
        )

    def _update_parents(self, network: Network, m: int, rng: np.random.Generator) -> None:
        """Update the edges, weights, biases and precisions of a layer, then its singletons."""
        layer = network.layers[m]
        outputs = network.outputs(m + 1)
        regressors = np.concatenate([outputs, np.ones((1, outputs.shape[1]))])
        powers = self._powers(m)
        weighted = (regressors * powers).T
        counts = (layer.weights != 0).sum(axis=0)
        # Random orders: newborn units are stored last, so the stored order depends on the state.
        explained = _kernels.update_edges(
            layer.weights,
            layer.biases,
            layer.precisions,
            regressors @ weighted,
            layer.activations @ weighted,
            counts,
            layer.beta,
            layer.weight_prior,
            layer.bias_prior,
            rng.permutation(layer.width),
            rng.permutation(len(outputs)),
            # Among the many pixels, a random quarter of the parents a sweep mixes fast enough.
            len(outputs) if m > 0 else (len(outputs) + 3) // 4,
            rng,
        )
        squares = np.einsum("kn,kn,n->k", layer.activations, layer.activations, powers) - explained
        draws = rng.standard_gamma(network.priors.precision_shape + len(powers) / 2, layer.width)
        layer.precisions = draws / (layer.precision_rate + np.maximum(squares, 0) / 2)
        if m + 1 < len(network.layers):
            update_singletons(network, m, powers, outputs, counts, self.ratio, rng)


def _update_hyperparameters(layer: Layer, priors: Priors, rng: np.random.Generator) -> None:
    layer.weight_prior = priors.draw_gaussian(layer.weights[layer.weights != 0], rng)
    layer.bias_prior = priors.draw_gaussian(layer.biases, rng)
    shape, rate = priors.precision_rate
    shape += layer.width * priors.precision_shape
    layer.precision_rate = rng.gamma(shape) / (rate + layer.precisions.sum())


def _update_buffet(layer: Layer, priors: Priors, rng: np.random.Generator) -> None:
    """Update β by a random walk on its logarithm, then α, even if the layer has no parents."""
    counts = (layer.weights != 0).sum(axis=0)

    def log_density(beta: float) -> float:
        prior = priors.beta[0] * np.log(beta) - priors.beta[1] * beta  # Jacobian included
        return prior + log_probability(counts, layer.width, layer.alpha, beta)

    proposal = float(layer.beta * np.exp(rng.normal(0, 2 / np.sqrt(2 + len(counts)))))
    if log_density(proposal) - log_density(layer.beta) > -rng.standard_exponential():
        layer.beta = proposal
    rate = priors.alpha[1] + float(harmonic(layer.width, layer.beta))
    layer.alpha = rng.gamma(priors.alpha[0] + len(counts)) / rate
