"""Nonlinear Gaussian units (Frey & Hinton 1999), and grey levels as the outputs of such units.

A unit with input y and precision ν has activation a ~ N(y, 1/ν) and output u = tanh(a/2).
"""

import numpy as np
from numpy.typing import ArrayLike

from .._util.arrays import Array
from ._slices import squash_flat

# Grey level v covers the outputs from v/128 - 1 to (v+1)/128 - 1, so 255 means a > log 255.
SATURATION = float(np.log(255))


def squash(activations: Array) -> Array:
    """Return the outputs u = tanh(a/2), in (-1, 1)."""
    values = np.asarray(activations, float)
    squash_flat(values.ravel(), out := np.empty(values.size))
    return out.reshape(values.shape)


def unit_density(u: ArrayLike, mean: float = 0.0, precision: float = 1.0) -> Array:
    """Return the density of a unit's output at ``u``, given its input ``mean``.

    At zero input it has two peaks when ``precision`` < 1/2: the unit is then nearly binary. A
    large precision makes it nearly deterministic.
    """
    if not precision > 0:
        raise ValueError(f"precision must be positive, not {precision}")
    u = np.asarray(u, float)
    outside = np.abs(u) >= 1
    u = np.where(outside, 0.0, u)
    gaussian = np.exp(-0.5 * precision * (2 * np.arctanh(u) - mean) ** 2)
    return np.where(outside, 0.0, np.sqrt(precision / (2 * np.pi)) * gaussian * 2 / (1 - u**2))


def to_activations(grey: Array) -> Array:
    """Return the activations of grey levels between -0.5 and 255.5."""
    return np.log((grey + 0.5) / (255.5 - grey))


def to_grey(activations: Array) -> Array:
    """Return the grey levels, from 0 to 255, of activations."""
    return np.clip(128 * squash(activations) + 127.5, 0, 255)
