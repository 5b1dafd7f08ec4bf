"""Cases for rbm_core.deep, beside plain NumPy."""

import copy
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import ndimage
from timing import Case

from rbm_core import deep

SWEEPS = 5


def blurred_noise(n_images: int, side: int) -> np.ndarray:
    """Return grey images whose neighbouring pixels are correlated."""
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(rng.standard_normal((n_images, side, side)), (0, 2, 2))
    grey = rng.normal(128 + 60 * field / field.std(), 5)
    return grey.clip(0, 255).astype(np.uint8).reshape(n_images, -1)


def sweeps_of_fixed_structure(network: deep.Network) -> None:
    """Redraw activations, weights and precisions only: no edge, unit or prior changes.

    Activations take one Metropolis step, where the library's slice sampler always moves.
    """
    rng = np.random.default_rng(0)
    layers = copy.deepcopy(network.layers[: network.depth + 1])
    for _ in range(SWEEPS):
        for m, below in enumerate(layers[:-1], start=1):
            layer, centred = layers[m], below.activations - below.biases[:, None]
            above = layers[m + 1].activations if m + 1 < len(layers) else centred[:0]
            inputs = layer.biases[:, None] + layer.weights @ np.tanh(above / 2)
            scaled, u = below.weights.T * below.precisions, np.tanh(layer.activations / 2)
            drive, coupling = scaled @ centred, scaled @ below.weights
            for j, (a, y) in enumerate(zip(layer.activations, inputs, strict=True)):
                nu, curvature = layer.precisions[j], coupling[j, j]
                new = a + 2 * rng.standard_normal(len(a)) / np.sqrt(nu + curvature / 4)
                step = np.tanh(new / 2) - u[j]
                gain = step * (drive[j] - coupling[j] @ u - curvature * step / 2)
                gain -= nu * ((new - y) ** 2 - (a - y) ** 2) / 2
                moved = gain > -rng.standard_exponential(len(a))
                a[moved], u[j] = new[moved], u[j] + moved * step
            gram, cross, (mu, rho) = u @ u.T, centred @ u.T, below.weight_prior
            for j, column in enumerate(below.weights.T):
                overlap = cross[:, j] - below.weights @ gram[j] + column * gram[j, j]
                total = rho + below.precisions * gram[j, j]
                mean = (rho * mu + below.precisions * overlap) / total
                column[:] = (column != 0) * rng.normal(mean, total**-0.5)
            squares = ((centred - below.weights @ u) ** 2).sum(axis=1)
            shape = network.priors.precision_shape + u.shape[1] / 2
            below.precisions = rng.gamma(shape, 1 / (below.precision_rate + squares / 2))


def cases() -> Iterator[Case]:
    for n_images, side in [(31, 5), (300, 23), (3000, 23)]:
        chain = deep.fit(blurred_noise(n_images, side), n_sweeps=1, progress=False)
        yield Case(
            f"`deep.fit`, a sweep, {n_images:,} × {side**2}",
            partial(chain.resume, SWEEPS, progress=False),
            {"NumPy, fixed structure": partial(sweeps_of_fixed_structure, chain.network)},
            per=SWEEPS,
        )
