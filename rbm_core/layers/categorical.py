"""Visible sites that take one of q values, such as the letters of an aligned sequence.

A site is q bits, of which exactly one is on, so the weights act on it as on any other bits. Bit
c N + i is value c of site i: sums over c are then sums of whole rows, which are fast.
"""

import functools
from typing import Any, ClassVar

import numpy as np

from .._util.arrays import Array, Bits
from .layer import Layer
from .visible import Visible

MOST_CATEGORIES = 255


class Categorical(Visible, Layer, hidden=False):
    """P(v_i = c | x) ∝ exp(x_ic). `categorical` gives the class for each q."""

    states = (0, 1)
    n_categories: ClassVar[int]

    @classmethod
    def _split(cls, x: Array) -> Array:
        return x.reshape(*x.shape[:-1], cls.n_categories, -1)

    @classmethod
    def one_hot(cls, codes: Array) -> Array:
        """Return the bits of codes (..., N)."""
        values = np.arange(cls.n_categories, dtype=np.uint8, like=codes)[:, None]
        return (codes[..., None, :] == values).reshape(*codes.shape[:-1], -1)

    def potential(self, h: Array) -> Array:
        return np.zeros_like(h)

    def log_partition(self, x: Array) -> Array:
        """Return each site's Γ, shared evenly among its bits."""
        top = (sites := self._split(x)).max(axis=-2, keepdims=True)
        gamma = top + np.log(np.exp(sites - top).sum(axis=-2, keepdims=True))
        return (gamma / self.n_categories).repeat(self.n_categories, -2).reshape(x.shape)

    def mean(self, x: Array) -> Array:
        sites = self._split(x)
        odds = np.exp(sites - sites.max(axis=-2, keepdims=True))
        return (odds / odds.sum(axis=-2, keepdims=True)).reshape(x.shape)

    def mode(self, x: Array) -> Array:
        return self.one_hot(self._split(x).argmax(axis=-2))

    def draw(self, x: Array, u: Array) -> Array:
        return self.pick(self.mean(x), u)

    @classmethod
    def chance(cls, means: Array, v: Bits | int) -> Array:
        return np.where(v, means, 1)

    @classmethod
    def pick(cls, means: Array, u: Array) -> Array:
        """Return a sample. A site uses only the uniform number of its first bit."""
        edges = cls._split(means).cumsum(axis=-2)
        passed = edges[..., :-1, :] <= cls._split(u)[..., :1, :] * edges[..., -1:, :]
        return cls.one_hot(passed.sum(axis=-2))

    @classmethod
    def soften(cls, means: Array, floor: float) -> Array:
        sites = cls._split(means).clip(min=floor / (cls.n_categories - 1))
        return (sites / sites.sum(axis=-2, keepdims=True)).reshape(means.shape)

    @classmethod
    def fix_gauge(cls, weights: Array) -> None:
        """Make Σ_c w_iμ(c) zero. The penalty would otherwise depend on that sum."""
        sites = weights.reshape(*weights.shape[:-2], cls.n_categories, -1)
        sites -= sites.sum(axis=-2, keepdims=True) / cls.n_categories

    @classmethod
    def by_site(cls, array: Array, axis: int = -1) -> Array:
        axis %= array.ndim
        n_sites = array.shape[axis] // cls.n_categories
        shape = *array.shape[:axis], cls.n_categories, n_sites, *array.shape[axis + 1 :]
        return array.reshape(shape).swapaxes(axis, axis + 1)

    @classmethod
    def by_bit(cls, array: Array) -> Array:
        return array.swapaxes(0, 1).reshape(-1, *array.shape[2:])

    @classmethod
    def decode(cls, bits: Bits) -> Bits:
        sites = bits.reshape(*bits.shape[:-1], cls.n_categories, bits.shape[-1] // cls.n_categories)
        return np.einsum("...ci,c->...i", sites, np.arange(cls.n_categories, dtype=np.uint8))


@functools.cache
def categorical(n_categories: int) -> Any:
    """Return the kind of site that has so many values."""
    if n_categories not in range(2, MOST_CATEGORIES + 1):
        raise ValueError(
            f"A site has from 2 to {MOST_CATEGORIES} categories, not {n_categories!r}."
        )
    return type("Categorical", (Categorical,), {"n_categories": int(n_categories)}, hidden=False)
