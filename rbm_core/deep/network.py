"""The state of a layered belief network, and the priors on its parameters."""

from dataclasses import dataclass, fields, replace

import numpy as np

from .._util.arrays import Array
from .._util.seeds import Seed
from .buffet import seat
from .units import squash, to_grey


@dataclass(frozen=True)
class Priors:
    """Hyperpriors, from which every layer draws its own values. A pair is Gamma(shape, rate).

    A layer's weights are N(μ, 1/ρ) with ρ ~ ``rho`` and μ ~ N(0, 1/(``kappa`` ρ)). So are its
    biases, with another μ and ρ. Its precisions are Gamma(``precision_shape``, b) with
    b ~ ``precision_rate``. The edges to its parents are IBP(``alpha``, ``beta``).
    """

    alpha: tuple[float, float] = (1.0, 1.0)
    beta: tuple[float, float] = (1.0, 1.0)
    rho: tuple[float, float] = (2.0, 1.0)
    kappa: float = 1.0
    precision_shape: float = 2.0
    precision_rate: tuple[float, float] = (2.0, 2.0)

    def __post_init__(self) -> None:
        for field in fields(self):
            value = np.asarray(getattr(self, field.name), float)
            shape = np.shape(getattr(Priors, field.name))
            if value.shape != shape or not np.all((value > 0) & (value < np.inf)):
                raise ValueError(f"{field.name} must be positive and of the form {field.default}")

    def draw_gaussian(self, values: Array, rng: np.random.Generator) -> tuple[float, float]:
        """Draw (μ, ρ) given ``values`` ~ N(μ, 1/ρ); with no values, from the prior."""
        total, weight = values.sum(), self.kappa + len(values)
        spread = values @ values - total**2 / weight
        rho = rng.gamma(self.rho[0] + len(values) / 2) / (self.rho[1] + spread / 2)
        return rng.normal(total / weight, (weight * rho) ** -0.5), rho


@dataclass
class Layer:
    """K units, their edges to the J units above, and their states in N cases.

    Attributes
    ----------
    weights
        (K, J), and exactly 0 where there is no edge.
    biases, precisions
        One of each a unit, (K,).
    activations
        The states, (K, N).
    alpha, beta, weight_prior, bias_prior, precision_rate
        This layer's draws from :class:`Priors`. A pair is a mean and a precision.
    """

    weights: Array  # (K, J); exactly 0 where there is no edge
    biases: Array  # (K,)
    precisions: Array  # (K,)
    activations: Array  # (K, N)
    alpha: float
    beta: float
    weight_prior: tuple[float, float]  # mean and precision
    bias_prior: tuple[float, float]
    precision_rate: float

    @classmethod
    def empty(cls, n_cases: int, priors: Priors, rng: np.random.Generator) -> "Layer":
        """Return a layer without units, with hyperparameters drawn from ``priors``."""
        none = np.zeros(0)
        return cls(
            np.zeros((0, 0)),
            none,
            none,
            np.zeros((0, n_cases)),
            alpha=rng.gamma(priors.alpha[0]) / priors.alpha[1],
            beta=rng.gamma(priors.beta[0]) / priors.beta[1],
            weight_prior=priors.draw_gaussian(none, rng),
            bias_prior=priors.draw_gaussian(none, rng),
            precision_rate=rng.gamma(priors.precision_rate[0]) / priors.precision_rate[1],
        )

    @property
    def width(self) -> int:
        return len(self.biases)

    @property
    def edges(self) -> Array:
        """0/1 matrix, child × parent."""
        return (self.weights != 0).astype(int)


@dataclass
class Network:
    """A belief network. ``layers[0]`` is visible; those past the depth, to the cap, are empty.

    ``layers`` holds each :class:`Layer` from the bottom up, and ``priors`` the :class:`Priors`.
    """

    layers: list[Layer]
    priors: Priors

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of units of each hidden layer, from the bottom up."""
        return tuple(layer.width for layer in self.layers[1:] if layer.width)

    @property
    def depth(self) -> int:
        """The number of hidden layers."""
        return len(self.widths)

    @property
    def edges(self) -> list[Array]:
        """The structure, in the form that :func:`sample_prior` returns."""
        return [layer.edges for layer in self.layers[: self.depth]]

    def outputs(self, m: int) -> Array:
        """Return the outputs u of layer ``m``, units × cases. There are none past the cap."""
        if m == len(self.layers):
            return self.layers[0].activations[:0]
        return squash(self.layers[m].activations)

    def inputs(self, m: int, cases: Array | slice = slice(None)) -> Array:
        """Return the inputs y = γ + Wu of layer ``m``, units × cases."""
        layer = self.layers[m]
        above = (
            self.layers[m + 1].activations if m + 1 < len(self.layers) else layer.activations[:0]
        )
        inputs = layer.weights @ squash(above[:, cases])
        inputs += layer.biases[:, None]
        return inputs

    def features(self, layer: int = 1) -> Array:
        """Return what each unit of a hidden layer adds to the pixels' inputs, units × pixels.

        For the first layer these are the weights. Higher units act through the layers below,
        linearised with each unit's mean slope over the cases.
        """
        if not 1 <= layer <= self.depth:
            raise ValueError(f"there is no hidden layer {layer}: the depth is {self.depth}")
        effect = self.layers[0].weights
        for m in range(1, layer):
            slopes = 0.5 * (1 - self.outputs(m) ** 2).mean(axis=1)
            effect = (effect * slopes) @ self.layers[m].weights
        return effect.T.copy()

    def fantasies(self, n_images: int, seed: Seed = None) -> Array:
        """Draw new images from the top down: grey levels, ``n_images`` × pixels."""
        rng = np.random.default_rng(seed)
        activations = np.zeros((0, n_images))
        for layer in reversed(self.layers):
            inputs = layer.biases[:, None] + layer.weights @ squash(activations)
            activations = add_noise(inputs, layer.precisions, rng)
        return to_grey(activations).T

    def draw_units(self, m: int, n_new: int, rng: np.random.Generator) -> list[Layer]:
        """Draw from the prior ``n_new`` further units of layer ``m``, then their new ancestors.

        Returns only the new units of layer m, m + 1, and so on; their weights may reach parents
        that are new too. The network is left as it is.
        """
        layer = self.layers[m]
        if m + 1 < len(self.layers):
            counts = (layer.weights != 0).sum(axis=0)
            edges = seat(counts, layer.width, n_new, layer.alpha, layer.beta, rng)
            above = self.layers[m + 1].activations
        else:
            edges, above = np.zeros((n_new, 0), bool), layer.activations[:0]
        ancestors = []
        if edges.shape[1] > len(above):
            ancestors = self.draw_units(m + 1, edges.shape[1] - len(above), rng)
            above = np.concatenate([above, ancestors[0].activations])
        mu, rho = layer.weight_prior
        weights = edges * rng.normal(mu, rho**-0.5, edges.shape)
        biases = rng.normal(layer.bias_prior[0], layer.bias_prior[1] ** -0.5, n_new)
        precisions = rng.gamma(self.priors.precision_shape, 1 / layer.precision_rate, n_new)
        used = edges.any(axis=0)
        inputs = biases[:, None] + weights[:, used] @ squash(above[used])
        a = add_noise(inputs, precisions, rng)
        new = replace(layer, weights=weights, biases=biases, precisions=precisions, activations=a)
        return [new, *ancestors]

    def add_units(self, m: int, lineage: list[Layer]) -> None:
        """Append what :meth:`draw_units` returned. The caller gives layer ``m - 1`` its columns."""
        for layer, new in zip(self.layers[m:], lineage, strict=False):
            weights = np.zeros((layer.width + new.width, new.weights.shape[1]))
            weights[: layer.width, : layer.weights.shape[1]] = layer.weights
            weights[layer.width :] = new.weights
            layer.weights = weights
            layer.biases = np.concatenate([layer.biases, new.biases])
            layer.precisions = np.concatenate([layer.precisions, new.precisions])
            layer.activations = np.concatenate([layer.activations, new.activations])

    def keep_units(self, m: int, keep: Array) -> None:
        """Delete the other units of layer ``m``, and every ancestor left without a child.

        The caller removes their columns from layer ``m - 1``.
        """
        for layer in self.layers[m:]:
            if keep.all():
                break
            layer.biases, layer.precisions = layer.biases[keep], layer.precisions[keep]
            layer.activations, weights = layer.activations[keep], layer.weights[keep]
            keep = np.count_nonzero(weights, axis=0) > 0
            layer.weights = weights.compress(keep, axis=1)


def add_noise(inputs: Array, precisions: Array, rng: np.random.Generator) -> Array:
    """Draw activations a ~ N(y, 1/ν), units × cases."""
    return inputs + rng.standard_normal(inputs.shape) / np.sqrt(precisions)[:, None]
