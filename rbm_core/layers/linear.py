"""Linear units, which make the machine a Hopfield network."""

import numpy as np
from scipy.special import ndtri

from .._util.arrays import Array
from .compiled import LINEAR
from .layer import Layer


class Linear(Layer):
    """A Gaussian of variance 1 at x."""

    compiled = LINEAR

    def potential(self, h: Array) -> Array:
        return h * h / 2

    def log_partition(self, x: Array) -> Array:
        return x * x / 2 + np.log(2 * np.pi) / 2

    def mean(self, x: Array) -> Array:
        return x

    def mode(self, x: Array) -> Array:
        return x

    def draw(self, x: Array, u: Array) -> Array:
        return x - ndtri(u)
