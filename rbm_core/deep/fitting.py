"""Fitting a network to grey-level images, and filling in their missing pixels."""

import copy
import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, SupportsFloat

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._util import storage
from .._util.arrays import Array
from .._util.blas import one_blas_thread
from .._util.checks import check_counts
from .._util.progress import progress_bar
from ._kernels import BLACK, EXACT, MISSING, WHITE
from .network import Layer, Network, Priors, add_noise
from .sampler import Sampler
from .start import default_widths, initial_network
from .units import to_activations, to_grey

_KIND, _VERSION = "belief network", 1
_MOST_LAYERS = 100


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """A Markov chain over belief networks, as :func:`fit` returns it.

    ``network`` is its latest state. ``trace`` has one row a sweep and one column a layer:
    "widths" of the hidden layers, and "edges", "alpha", "beta" and "noise" (the median of 1/√ν)
    from the pixels up. It is NaN where a layer is empty.

    ``power`` and ``burn_in`` are the values that :func:`fit` used.
    """

    network: Network
    trace: dict[str, Array]
    power: float
    burn_in: int
    _images: NDArray[np.uint8]
    _missing: NDArray[np.bool_]
    _total: Array  # of the missing pixels' grey levels over the sweeps after burn-in
    _generator: dict[str, Any]

    def __repr__(self) -> str:
        widths = self.network.widths
        return f"Fit(n_sweeps={self.n_sweeps}, widths={widths}, power={self.power:.3g})"

    @property
    def n_sweeps(self) -> int:
        """The number of sweeps so far, burn-in included."""
        return len(self.trace["widths"])

    @property
    def reconstruction(self) -> Array:
        """The images in grey levels, each missing pixel replaced by its posterior mean."""
        if self.n_sweeps <= self.burn_in:
            raise ValueError(
                f"There is no posterior mean until the {self.burn_in} sweeps of burn-in are over, "
                f"and the chain has made {self.n_sweeps}. Call resume first."
            )
        images = self._images.astype(float)
        images[self._missing] = self._total / (self.n_sweeps - self.burn_in)
        return images

    def resume(self, n_sweeps: int, progress: bool = True) -> "Fit":
        """Return the chain ``n_sweeps`` later, exactly as if it had never stopped."""
        check_counts(n_sweeps=n_sweeps)
        network, total = copy.deepcopy(self.network), self._total.copy()
        rng = np.random.default_rng()
        rng.bit_generator.state = self._generator
        incomplete = self._missing.any(axis=1)
        cases, holes = np.flatnonzero(incomplete), self._missing[incomplete]
        powers = np.where(incomplete, self.power, 1.0)
        # With mean 1, the pixels' precisions keep their meaning whatever share is incomplete.
        sampler = Sampler(_what_is_known(self._images, self._missing), powers / powers.mean())
        rows = []
        # One thread: the products are small, and the result must not depend on the machine's cores.
        with one_blas_thread(), progress_bar(progress, n_sweeps, "Sweeps") as bar:
            for sweep in range(self.n_sweeps, self.n_sweeps + n_sweeps):
                sampler.sweep(network, rng)
                rows.append(_summarise(network))
                if sweep >= self.burn_in:
                    drawn = add_noise(network.inputs(0, cases), network.layers[0].precisions, rng)
                    total += to_grey(drawn.T[holes])
                bar.update()
        trace = {
            name: np.array([*self.trace[name], *(row[name] for row in rows)]) for name in rows[0]
        }
        return dataclasses.replace(
            self, network=network, trace=trace, _total=total, _generator=rng.bit_generator.state
        )

    def save(self, path: storage.PathLike) -> None:
        """Write the chain, with the images that it was given, to an .npz file for :func:`load`."""
        content = {name.lstrip("_"): value for name, value in vars(self).items()}
        content["network"] = dataclasses.asdict(self.network)
        storage.write(path, _KIND, _VERSION, content)


def load(path: storage.PathLike) -> Fit:
    """Read what :meth:`Fit.save` wrote."""
    content = storage.read(path, _KIND, _VERSION)

    def with_tuples(saved: dict[str, Any]) -> dict[str, Any]:
        return {key: tuple(x) if isinstance(x, list) else x for key, x in saved.items()}

    layers = [Layer(**with_tuples(layer)) for layer in content["network"]["layers"]]
    content["network"] = Network(layers, Priors(**with_tuples(content["network"]["priors"])))
    return Fit(*(content[field.name.lstrip("_")] for field in dataclasses.fields(Fit)))


def fit(
    images: ArrayLike,
    missing: ArrayLike | None = None,
    *,
    n_sweeps: int = 500,
    burn_in: int | None = None,
    start: Sequence[int] | None = None,
    max_depth: int = 6,
    power: float | None = None,
    priors: Priors | None = None,
    seed: int | None = 0,
    progress: bool = True,
) -> Fit:
    """Sample the depth, widths, edges and parameters of a belief network that explains ``images``.

    Parameters
    ----------
    images
        (N, D) whole grey levels. 0 and 255 count as saturated: that dark or light, or more so.
    missing
        (N, D), True where a pixel is unknown. What ``images`` holds there is never read.
    n_sweeps, burn_in
        The length of the chain, and how many of its first sweeps the reconstruction leaves out:
        by default, a fifth.
    start
        The widths of the first network's hidden layers; ``()`` starts with none. By default there
        are three, sized to the data. Widths change slowly, so the final ones recall these.
    max_depth
        The prior's cap on the number of hidden layers.
    power
        Tempers the likelihood of the incomplete images: their pixels get ``power`` times the
        precision of a complete image's. The model takes the errors of neighbouring pixels for
        independent, so at 1 it trusts them too much. By default min(1, 10/√D).
    priors
        The hyperpriors; by default ``Priors()``.
    """
    images, missing = _check_images(images, missing)
    n_images, n_pixels = images.shape
    check_counts(n_sweeps=n_sweeps)
    burn_in = n_sweeps // 5 if burn_in is None else burn_in
    check_counts(0, max_depth=max_depth, burn_in=burn_in)
    if max_depth > _MOST_LAYERS:
        raise ValueError(f"max_depth can be at most {_MOST_LAYERS}, not {max_depth}.")
    power = min(1.0, 10 / n_pixels**0.5) if power is None else power
    if not 0 < power <= 1:
        raise ValueError(f"power must be above 0 and at most 1, not {power}.")
    widths = default_widths(n_images, n_pixels)[:max_depth] if start is None else list(start)
    if len(widths) > max_depth:
        raise ValueError(f"start has {len(widths)} layers, but max_depth is {max_depth}.")
    for below, width in zip([min(n_images, n_pixels), *widths], widths, strict=False):
        check_counts(**{"A width in start": width})
        if width > below:
            raise ValueError(
                f"start has a width of {width}, where the data or the layer below allows from 1 "
                f"to {below}."
            )

    rng = np.random.default_rng(seed)
    # Spreading each grey level over its bin keeps the precision of a constant pixel finite.
    jitter = rng.uniform(-0.5, 0.5, images.shape) * ((images > 0) & (images < 255))
    activations = to_activations(images + jitter)
    activations = np.where(missing, activations.mean(axis=0, where=~missing), activations)
    with one_blas_thread():
        network = initial_network(activations.T.copy(), widths, max_depth, priors or Priors(), rng)
    trace = {name: np.zeros(0) for name in _summarise(network)}
    total, state = np.zeros(missing.sum()), dict(rng.bit_generator.state)
    unswept = Fit(network, trace, float(power), int(burn_in), images, missing, total, state)
    return unswept.resume(n_sweeps, progress)


def _summarise(network: Network) -> dict[str, list]:
    layers = network.layers

    def each(measure: Callable[[Layer], SupportsFloat]) -> list[SupportsFloat]:
        return [measure(layer) if layer.width else np.nan for layer in layers]

    return {
        "widths": [layer.width for layer in layers[1:]],
        "edges": each(lambda layer: np.count_nonzero(layer.weights != 0)),
        "alpha": each(lambda layer: layer.alpha),
        "beta": each(lambda layer: layer.beta),
        "noise": each(lambda layer: np.median(layer.precisions) ** -0.5),
    }


def _what_is_known(images: Array, missing: Array) -> NDArray[np.uint8]:
    known = np.select([missing, images == 0, images == 255], [MISSING, BLACK, WHITE], EXACT)
    return np.ascontiguousarray(known.T, np.uint8)


def _check_images(images: ArrayLike, missing: ArrayLike | None) -> tuple[Array, Array]:
    """Return copies as uint8 and bool, with the missing pixels blanked."""
    grey = np.asarray(images)
    if grey.ndim != 2 or len(grey) < 2 or not grey.size or grey.dtype.kind not in "buif":
        raise ValueError(
            f"images must be numbers, one row for each of two or more images, not {grey.dtype} of "
            f"shape {grey.shape}. Flatten pictures with images.reshape(len(images), -1)."
        )
    mask = np.zeros(grey.shape, bool) if missing is None else np.array(missing)
    if mask.shape != grey.shape or mask.dtype != bool:
        raise ValueError(
            f"missing must be booleans of the images' shape {grey.shape}, "
            f"not {mask.dtype} of shape {mask.shape}."
        )
    if mask.all(axis=0).any():
        raise ValueError(
            f"Pixel {mask.all(axis=0).argmax()} is missing from every image, so nothing can be "
            "learned about it. Add some complete images."
        )
    grey = np.where(mask, 0, grey)
    if not np.all((grey >= 0) & (grey <= 255) & (grey == np.round(grey))) or grey.max() == 1:
        raise ValueError(
            "images must hold whole grey levels on a scale from 0 to 255. Multiply values between "
            "0 and 1 by 255 and round them; mark NaNs in missing."
        )
    return grey.astype(np.uint8), mask
