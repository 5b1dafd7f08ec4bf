"""The built-in layers' formulas again, for one number and without branches, so that they compile.

They only add speed: a layer without them runs as array code. Each is tested against its layer.
"""

from typing import Any

import numpy as np

from ..backends.cpu.scalar import (
    constants,
    exp_minus,
    inline,
    log,
    logistic,
    tail_excess,
    tail_quantile,
)
from ..backends.protocol import Compiled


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
def _relu_area(x: Any) -> Any:
    """Return the integral over h ≥ 0 of exp(x h − h²/2), divided by its peak."""
    c = constants(x)
    mills = c.one / (abs(x) + tail_excess(abs(x)))
    bulk = c.root_two_pi - exp_minus(c.half * x * x) * mills
    return bulk if x > c.zero else mills


@inline
def relu_log_partition(x: Any) -> Any:
    """Return x²/2 + log(√(2π) Φ(x))."""
    return relu_peak(x) + log(_relu_area(x))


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


@inline
def _drelu_sides(x: Any, gap: Any, skew: Any) -> Any:
    """Return σ₊, σ₋, the log of the higher peak, and the two sides' weights over that peak."""
    c = constants(x)
    up, down = np.sqrt(c.one + skew), np.sqrt(c.one - skew)
    above, below = up * x - gap, -down * x - gap
    lesser = exp_minus(abs(relu_peak(above) - relu_peak(below)))
    plus = up * _relu_area(above) * (c.one if above > below else lesser)
    minus = down * _relu_area(below) * (lesser if above > below else c.one)
    return up, down, relu_peak(max(above, below)), plus, minus


@inline
def _drelu_means(x: Any, gap: Any, skew: Any) -> Any:
    """Return σ₊, σ₋, the chance of the upper side, and each side's chance times its mean z."""
    up, down, _, plus, minus = _drelu_sides(x, gap, skew)
    share = constants(x).one / (plus + minus)
    lower = share * minus * relu_mean(-down * x - gap)
    return up, down, share * plus, share * plus * relu_mean(up * x - gap), lower


@inline
def drelu_mean(x: Any, gap: Any, skew: Any) -> Any:
    """Return E[h | x]."""
    up, down, _, upper, lower = _drelu_means(x, gap, skew)
    return up * upper - down * lower


@inline
def drelu_gap_slope(x: Any, gap: Any, skew: Any) -> Any:
    """Return ∂Γ/∂Δ."""
    _, _, _, upper, lower = _drelu_means(x, gap, skew)
    return -upper - lower


@inline
def drelu_skew_slope(x: Any, gap: Any, skew: Any) -> Any:
    """Return ∂Γ/∂η."""
    c = constants(x)
    up, down, chance, upper, lower = _drelu_means(x, gap, skew)
    return c.half * ((chance / up + x * upper) / up + ((chance - c.one) / down + x * lower) / down)


@inline
def drelu_mode(x: Any, gap: Any, skew: Any) -> Any:
    """Return the peak on the side of x."""
    c = constants(x)
    scale = -np.sqrt(c.one - skew) if x < c.zero else np.sqrt(c.one + skew)
    return scale * relu_mode(scale * x - gap)


@inline
def drelu_log_partition(x: Any, gap: Any, skew: Any) -> Any:
    """Return the log of the two sides' weights together."""
    _, _, peak, plus, minus = _drelu_sides(x, gap, skew)
    return peak + log(plus + minus)


@inline
def drelu_draw(x: Any, u: Any, gap: Any, skew: Any) -> Any:
    """Return the point that h exceeds with chance u."""
    c = constants(x)
    up, down, _, plus, minus = _drelu_sides(x, gap, skew)
    is_up = u * (plus + minus) < plus
    rest = (u if is_up else c.one - u) * (plus + minus) / (plus if is_up else minus)
    scale = up if is_up else -down
    return scale * relu_draw(scale * x - gap, min(rest, np.float32(0.99999994)))


RELU = Compiled(relu_mean, relu_mode, relu_log_partition, relu_draw, relu_peak)
BERNOULLI = Compiled(logistic, bernoulli_mode, bernoulli_log_partition, bernoulli_draw, relu_mode)
LINEAR = Compiled(linear_mean, linear_mean, linear_log_partition, linear_draw, linear_peak)
DRELU = Compiled(
    drelu_mean,
    drelu_mode,
    drelu_log_partition,
    drelu_draw,
    slopes=(drelu_gap_slope, drelu_skew_slope),
)
