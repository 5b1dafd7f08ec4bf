"""Double rectified linear units (Tubiana, Cocco & Monasson, 2019), which learn their shape."""

from typing import Any

import numpy as np
from scipy.special import expit

from .._util.arrays import Array
from .compiled import DRELU
from .layer import Layer
from .relu import ReLU

_RELU = ReLU(np.zeros(1))
_BELOW_ONE = 1 - 2.0**-24


class DReLU(Layer):
    """Two ReLUs back to back: U₀ = z²/2 + Δz, with z = ±h/σ± and σ±² = 1 ± η on the two sides.

    A ``gap`` Δ above 0 silences small inputs, and one below 0 gives the unit two peaks. A ``skew``
    η above 0 makes the positive side the steeper. With both at 0 the unit is linear.

    Scaling h would let the weights shrink at no cost, and so evade their penalty. That is why the
    two σ² have a mean of 1, and why training keeps the two peaks from moving far apart.
    """

    gap: Any = 0.0
    skew: Any = 0.0
    compiled = DRELU
    limits = (("gap", -2.0, 6.0), ("skew", -0.95, 0.95))

    def check(self) -> None:
        if (abs(self.skew) >= 1).any():
            raise ValueError("A dReLU's skew must lie strictly between -1 and 1.")

    def _scales(self) -> tuple[Array, Array]:
        return np.sqrt(1 + self.skew), -np.sqrt(1 - self.skew)

    def _sides(self, x: Array) -> list[tuple[Array, Array, Array]]:
        """Return for each side its ±σ, the input of its ReLU z, and the log of its weight."""
        inputs = [(scale, scale * x - self.gap) for scale in self._scales()]
        return [(s, y, np.log(abs(s)) + _RELU.log_partition(y)) for s, y in inputs]

    def _chances(self, x: Array) -> list[tuple[Array, Array, Array]]:
        """Return `_sides`, with each one's chance in place of its weight."""
        (up, above, plus), (down, below, minus) = self._sides(x)
        return [(up, above, expit(plus - minus)), (down, below, expit(minus - plus))]

    def potential(self, h: Array) -> Array:
        z = h / np.where(h >= 0, *self._scales())
        return z * z / 2 + self.gap * z

    def log_partition(self, x: Array) -> Array:
        return np.logaddexp(*(weight for _, _, weight in self._sides(x)))

    def mean(self, x: Array) -> Array:
        up, down = (p * s * _RELU.mean(y) for s, y, p in self._chances(x))
        return up + down

    def mode(self, x: Array) -> Array:
        scale = np.where(x >= 0, *self._scales())
        return scale * _RELU.mode(scale * x - self.gap)

    def draw(self, x: Array, u: Array) -> Array:
        # The part of (0, 1) that picks a side is stretched, and draws within it too.
        (up, above, plus), (down, below, minus) = self._chances(x)
        is_up = u < plus
        rest = np.where(is_up, u, 1 - u) / np.where(is_up, plus, minus)
        z = _RELU.draw(np.where(is_up, above, below), np.minimum(rest, _BELOW_ONE))
        return np.where(is_up, up, down) * z

    def statistics(self, x: Array, mean: Array) -> dict[str, Array]:
        sides = [(s, p, _RELU.mean(y)) for s, y, p in self._chances(x)]
        gap: Any = -sum(p * z for _, p, z in sides)
        skew: Any = sum(p * (1 / s + x * z) / (2 * abs(s)) for s, p, z in sides)
        return {"bias": mean, "gap": gap, "skew": skew}
