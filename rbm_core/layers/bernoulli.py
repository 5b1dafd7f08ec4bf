"""Binary units."""

import numpy as np
from scipy.special import expit

from .._util.arrays import Array
from .compiled import BERNOULLI
from .layer import Layer
from .visible import Visible


class Bernoulli(Visible, Layer):
    """A unit that is 0 or 1."""

    states = (0, 1)
    compiled = BERNOULLI
    rate_gain, largest_rate = 5, 1.0  # these units vary little, and need large weights

    def potential(self, h: Array) -> Array:
        return np.where((h == 0) | (h == 1), 0.0, np.inf)

    def log_partition(self, x: Array) -> Array:
        return np.logaddexp(0, x)

    def mean(self, x: Array) -> Array:
        return expit(x)

    def mode(self, x: Array) -> Array:
        return 1.0 * (x > 0)

    def draw(self, x: Array, u: Array) -> Array:
        return u < expit(x)
