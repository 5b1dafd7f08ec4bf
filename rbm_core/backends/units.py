"""The kinds of hidden unit (Fig. 1b), as scalar functions of the net input x = I − θ.

Each has the conditional law P(h | x) ∝ exp(x h − U₀(h)), where U₀ is the paper's potential less
its threshold term. ``log_partition`` is the logarithm of the normaliser, or −U^eff in supplement
Eq. 4, and ``draw`` turns one uniform number into one sample.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .scalar import constants, exp_minus, inline, log, logistic, tail_excess, tail_quantile


class Unit(NamedTuple):
    """A kind of hidden unit. ``potential`` is U₀ on NumPy arrays; the rest get compiled."""

    mean: Callable[[Any], Any]
    mode: Callable[[Any], Any]
    log_partition: Callable[[Any], Any]
    draw: Callable[[Any, Any], Any]
    potential: Callable[[Any], Any]
    peak: Callable[[Any], Any]  # the largest value of x h − U₀(h)


@inline
def _normal_density(x: Any) -> Any:
    c = constants(x)
    return exp_minus(c.half * x * x) * (c.one / c.root_two_pi)


@inline
def relu_mean(x: Any) -> Any:
    """Return x + φ(x)/Φ(x)."""
    c = constants(x)
    excess = tail_excess(abs(x))
    hazard, density = abs(x) + excess, _normal_density(x)
    bulk = x + density * hazard / (hazard - density)
    return bulk if x > c.zero else excess


@inline
def relu_mode(x: Any) -> Any:
    """Return max(x, 0)."""
    return max(x, constants(x).zero)


@inline
def relu_peak(x: Any) -> Any:
    """Return max(x, 0)²/2."""
    return linear_peak(relu_mode(x))


@inline
def relu_log_partition(x: Any) -> Any:
    """Return x²/2 + log(√(2π) Φ(x))."""
    c = constants(x)
    mills = c.one / (abs(x) + tail_excess(abs(x)))
    bulk = c.root_two_pi - exp_minus(c.half * x * x) * mills
    active = max(x, c.zero)
    return c.half * active * active + log(bulk if x > c.zero else mills)


@inline
def relu_draw(x: Any, u: Any) -> Any:
    """Return the point that a unit Gaussian at x, truncated to h ≥ 0, exceeds with chance u."""
    c = constants(x)
    t = abs(x)
    excess = tail_excess(t)
    # For x > 0 the draw lies in one half of the Gaussian, which is a tail that starts at t = 0.
    cut = _normal_density(x) / (t + excess)
    above, below = u - u * cut, (c.one - u) + u * cut
    half_survival, half_excess = c.two * min(above, below), c.two / c.root_two_pi
    active = x > c.zero
    h = tail_quantile(
        c.zero if active else t, half_excess if active else excess, half_survival if active else u
    )
    bulk = max(x + np.copysign(h, below - above), c.zero)
    return bulk if active else h


@inline
def bernoulli_mode(x: Any) -> Any:
    """Return the step function of x."""
    c = constants(x)
    return c.one if x > c.zero else c.zero


@inline
def bernoulli_log_partition(x: Any) -> Any:
    """Return log(1 + exp(x))."""
    c = constants(x)
    return max(x, c.zero) + log(c.one + exp_minus(abs(x)))


@inline
def bernoulli_draw(x: Any, u: Any) -> Any:
    """Return 1 if u is below the logistic function of x, else 0."""
    c = constants(x)
    small = exp_minus(abs(x))
    return bernoulli_mode((c.one if x > c.zero else small) - u * (c.one + small))


@inline
def linear_mean(x: Any) -> Any:
    """Return x."""
    return x


@inline
def linear_peak(x: Any) -> Any:
    """Return x²/2."""
    return constants(x).half * x * x


@inline
def linear_log_partition(x: Any) -> Any:
    """Return x²/2 + log √(2π)."""
    c = constants(x)
    return c.half * x * x + log(c.root_two_pi)


@inline
def linear_draw(x: Any, u: Any) -> Any:
    """Return the point that a unit Gaussian at x exceeds with chance u."""
    c = constants(x)
    h = tail_quantile(c.zero, c.two / c.root_two_pi, c.two * min(u, c.one - u))
    return x + np.copysign(h, c.half - u)


UNITS = {
    "relu": Unit(
        relu_mean,
        relu_mode,
        relu_log_partition,
        relu_draw,
        lambda h: np.where(h >= 0, h * h / 2, np.inf),
        relu_peak,
    ),
    "bernoulli": Unit(
        logistic,
        bernoulli_mode,
        bernoulli_log_partition,
        bernoulli_draw,
        lambda h: np.where((h == 0) | (h == 1), 0.0, np.inf),
        relu_mode,
    ),
    "linear": Unit(
        linear_mean,
        linear_mean,
        linear_log_partition,
        linear_draw,
        lambda h: h * h / 2,
        linear_peak,
    ),
}


def check_kind(hidden: str) -> None:
    """Raise unless ``hidden`` names a kind of unit."""
    if hidden not in UNITS:
        raise ValueError(f"hidden must be one of {', '.join(map(repr, UNITS))}, not {hidden!r}.")
