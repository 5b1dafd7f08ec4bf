"""Rectified linear units."""

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtri_exp

from .._util.arrays import Array
from .compiled import RELU
from .layer import Layer


class ReLU(Layer):
    """A Gaussian of variance 1 at x, cut off below h = 0."""

    rectified = True
    compiled = RELU
    largest_rate = 0.2

    def potential(self, h: Array) -> Array:
        return np.where(h >= 0, h * h / 2, np.inf)

    def log_partition(self, x: Array) -> Array:
        return x * x / 2 + np.log(2 * np.pi) / 2 + log_ndtr(x)

    def mean(self, x: Array) -> Array:
        return x + np.sqrt(2 / np.pi) / erfcx(-x / np.sqrt(2))  # x + φ(x)/Φ(x)

    def mode(self, x: Array) -> Array:
        return np.maximum(x, 0)

    def draw(self, x: Array, u: Array) -> Array:
        # Solves Φ(x − h) = u Φ(x) in logarithms, since Φ(x) underflows far below the threshold.
        return np.maximum(x - ndtri_exp(np.log(u) + log_ndtr(x)), 0)
