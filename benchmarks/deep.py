"""Cases for rbm_core.deep, beside plain NumPy and SciPy where a short version exists."""

import copy
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage, stats
from timing import Case

from rbm_core import deep

SWEEPS = 5


def blurred_noise(n_images: int, side: int) -> np.ndarray:
    """Return grey images whose neighbouring pixels are correlated."""
    rng = np.random.default_rng(0)
    field = ndimage.gaussian_filter(rng.standard_normal((n_images, side, side)), (0, 2, 2))
    grey = rng.normal(128 + 60 * field / field.std(), 5)
    return grey.clip(0, 255).astype(np.uint8).reshape(n_images, -1)


def buffet_by_rows(n_rows: int, alpha: float, beta: float) -> np.ndarray:
    """Draw an Indian buffet one row after another."""
    rng, counts, rows = np.random.default_rng(0), np.zeros(0), []
    for n in range(n_rows):
        opened = np.ones(rng.poisson(alpha * beta / (beta + n)))
        rows.append(np.concatenate([rng.random(len(counts)) * (beta + n) < counts, opened]))
        counts = np.concatenate([counts, 0 * opened]) + rows[-1]
    edges = np.zeros((n_rows, len(counts)), int)
    for padded, row in zip(edges, rows, strict=True):
        padded[: len(row)] = row
    return edges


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


def _priors() -> Iterator[Case]:
    for n_rows in (7, 1001, 10_010):
        yield Case(
            f"`deep.sample_ibp`, {n_rows:,} rows",
            partial(deep.sample_ibp, n_rows, 7.0, 3.0),
            {"NumPy": partial(buffet_by_rows, n_rows, 7.0, 3.0)},
        )
    edges = deep.sample_ibp(1001, 7.0, 3.0)
    for function, arguments, size in [
        (deep.sample_prior, (1001, 7.0, 3.0), "1,001 visible units"),
        (deep.sample_beta_bernoulli, (1001, 500, 7.0, 3.0), "1,001 × 500"),
        (deep.ibp_log_probability, (edges, 7.0, 3.0), "1,001 rows"),
        (deep.expected_depth, (4096, 30.0, 4.0, 20), "4,096 visible units"),
    ]:
        yield Case(f"`deep.{function.__name__}`, {size}", partial(function, *arguments), {})
    u = np.linspace(-0.999, 0.999, 100_000)
    yield Case(
        "`deep.unit_density`, 100,000 points",
        lambda: deep.unit_density(u, 0.3, 2.0),
        {"SciPy": lambda: stats.norm.pdf(2 * np.arctanh(u), 0.3, 2**-0.5) * 2 / (1 - u**2)},
        agree=np.allclose,
    )


def _networks() -> Iterator[Case]:
    for n_images, side in [(31, 5), (300, 23), (3000, 23)]:
        images, size = blurred_noise(n_images, side), f"{n_images:,} × {side**2}"
        start = partial(deep.fit, images, n_sweeps=1, progress=False)
        yield Case(f"`deep.fit`, start and first sweep, {size}", start, {})
        chain = start()
        yield Case(
            f"`deep.fit`, a sweep, {size}",
            partial(chain.resume, SWEEPS, progress=False),
            {"NumPy, fixed structure": partial(sweeps_of_fixed_structure, chain.network)},
            per=SWEEPS,
        )
    yield Case("`Network.fantasies`, 1,000 × 529", lambda: chain.network.fantasies(1000), {})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "chain.npz")
        yield Case(f"`Fit.save`, {size}", lambda: chain.save(path), {})
        chain.save(path)
        yield Case(f"`deep.load`, {size}", lambda: deep.load(path), {})


def _causes() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    edges = rng.random((57, 9)) < 0.25
    for n_cases in (500, 5000):
        signs = deep.Causes(edges, rng.random((n_cases, 9)) < 0.15).sample_signs()
        run = partial(deep.fit_causes, signs, 100, progress=False)
        yield Case(f"`deep.fit_causes`, a sweep, {n_cases:,} × 57", run, {}, per=100)


def cases() -> Iterator[Case]:
    yield from _priors()
    yield from _networks()
    yield from _causes()
    for test in (deep.geweke_network, deep.geweke_causes):
        run = partial(test, 20, 10, progress=False)
        yield Case(f"`deep.{test.__name__}`, a sweep", run, {}, per=200)
