"""The zero-temperature replica-symmetric equations (Eq. 2), rescaled, and how to solve them.

A visible unit is on with probability Φ(u/σ), where u = g + (m - ε) W/2 + κ β x and σ = s √x.
Here s² = α r is the crosstalk and β = α B the echo of the weak hidden units. With t = θ/√q,

    m = (2/ℓ) <W Φ>     q = <x Φ>     C = <x φ/σ>     r = q H2(t)/(1 - C)²     B = H0(t)/(1 - C).

Eliminating α leaves two equations for (m, ln s, ln β/s²): a curve, along which α is read off.
``follow`` walks along it from α = 0, so it cannot land on another branch, and it sees the fold.

``sites`` is (x, share, P(W | x)); ``model`` is (ℓ, g, θ, ε, κ for W ≥ k, κ for W < k, k). Linear
hidden units are coded as θ = NaN.
"""

import math

import numpy as np

from rbm_core._util.arrays import Array
from rbm_core._util.jit import jit

Sites = tuple[Array, Array, Array]
Model = tuple[float, float, float, float, float, float, float]
Vector = tuple[float, float, float]
State = tuple[float, float, float, float, float, float]  # m, q, activity, r, B, C

FROZEN = 8.5  # beyond this many σ, Φ is 0 or 1 in double precision
LONGEST_STEP = 0.15
MOST_STEPS = 20_000
LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


@jit()
def tails(t: float) -> tuple[float, float, float, float]:
    """ln H0, ln H2, φ/H0 and H1/H2 at t, where Hk(t) is the Gaussian mean of (z - t)₊ᵏ."""
    if math.isnan(t):
        return 0.0, 0.0, 0.0, 0.0
    log_density = -0.5 * t * t - LOG_ROOT_TWO_PI
    if t < 4:
        density, h0 = math.exp(log_density), 0.5 * math.erfc(t / math.sqrt(2))
        h1 = density - t * h0
        h2 = h0 - t * h1
        return math.log(h0), math.log(h2), density / h0, h1 / h2
    second = 0.0  # H2/H1 as a continued fraction: the differences above cancel at large t
    for order in range(32, 1, -1):
        second = order / (t + second)
    first = 1 / (t + second)
    log_h0 = log_density - math.log(t + first)
    return log_h0, log_h0 + math.log(first * second), t + first, 1 / second


@jit()
def _normal(z: float) -> tuple[float, float]:
    if abs(z) > FROZEN:
        return (1.0 if z > 0 else 0.0), 0.0
    return 0.5 * math.erfc(-z / math.sqrt(2)), math.exp(-0.5 * z * z - LOG_ROOT_TWO_PI)


@jit()
def _add(a: Vector, scale: float, b: Vector) -> Vector:
    return a[0] + scale * b[0], a[1] + scale * b[1], a[2] + scale * b[2]


@jit()
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@jit()
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@jit()
def _averages(
    sites: Sites, model: Model, m: float, s: float, beta: float
) -> tuple[float, float, float, float, Vector, Vector, Vector]:
    """The right-hand sides m, q, activity and C; then the gradients of m, q and C.

    Gradients are along (m/4s, ln s, ln β/s²), in which all three coordinates vary alike.
    """
    xs, share, law = sites
    ell, g, _, epsilon, echo_on, echo_off, k = model
    new_m = q = activity = c = 0.0
    d_m = d_q = d_c = (0.0, 0.0, 0.0)
    for i in range(len(xs)):
        x = xs[i]
        precision = 1 / (s * math.sqrt(x))
        for j in range(law.shape[1]):
            w, weight = j - law.shape[1] // 2, share[i] * law[i, j]
            echo = (echo_on if w >= k else echo_off) * beta * x * precision
            z = (g + 0.5 * (m - epsilon) * w) * precision + echo
            on, density = _normal(z)
            new_m += weight * on * w
            q += weight * on * x
            activity += weight * on
            if density > 0:
                d_z, flow = (2 * s * w * precision, 2 * echo - z, echo), weight * density
                c += flow * x * precision
                d_m = _add(d_m, 2 * flow * w / ell, d_z)
                d_q = _add(d_q, flow * x, d_z)
                d_c = _add(d_c, -z * flow * x * precision, d_z)
    return 2 * new_m / ell, q, activity, c, d_m, d_q, (d_c[0], d_c[1] - c, d_c[2])


@jit()
def _project(sites: Sites, model: Model, point: Vector) -> tuple[Vector, Vector, Vector, Vector]:
    """Newton's shortest way to the curve from ``point`` = (m, ln s, ln β/s²).

    Returns the point, the unit tangent, (q, activity, C), and (ln α, its rate along the tangent,
    the length of the correction), which is infinite on failure.
    """
    moved = 0.0
    for _ in range(8):
        m, log_s, log_ratio = point
        s = math.exp(log_s)
        new_m, q, activity, c, d_m, d_q, d_c = _averages(
            sites, model, m, s, math.exp(log_ratio + 2 * log_s)
        )
        if not (q > 0 and c < 1 and m > model[3]):
            break
        t = model[2] / math.sqrt(q)
        log_h0, log_h2, hazard, h1_h2 = tails(t)
        t = 0.0 if math.isnan(t) else t
        first, d_first = new_m - m, (d_m[0] - 4 * s, d_m[1], d_m[2])
        second = math.log((1 - c) / q) + (log_h0 - log_h2) - log_ratio
        d_second = _add((0.0, 0.0, -1.0), -1 / (1 - c), d_c)
        d_second = _add(d_second, (0.5 * t * hazard - t * h1_h2 - 1) / q, d_q)
        normal = _cross(d_second, d_first)
        area = _dot(normal, normal)
        step = _add((0.0, 0.0, 0.0), first / area, _cross(d_second, normal))
        step = _add(step, second / area, _cross(normal, d_first))
        length = math.sqrt(_dot(step, step))
        point = (m + 4 * s * step[0], log_s + step[1], log_ratio + step[2])
        if length < 1e-11 + 2e-15 / s:
            tangent = _add((0.0, 0.0, 0.0), 1 / math.sqrt(area), normal)
            d_alpha = _add(_add((0.0, 2.0, 0.0), -2 / (1 - c), d_c), -(1 + t * h1_h2) / q, d_q)
            log_alpha = 2 * log_s + math.log((1 - c) ** 2 / q) - log_h2 + _dot(d_alpha, step)
            return point, tangent, (q, activity, c), (log_alpha, _dot(d_alpha, tangent), moved)
        moved += length
    return point, point, point, (math.nan, math.nan, math.inf)


@jit()
def _noiseless(sites: Sites, model: Model) -> tuple[float, float, float, float]:
    """m, q and activity when v = [W ≥ k], and the smallest margin by which a unit agrees."""
    xs, share, law = sites
    ell, g, _, epsilon, _, _, k = model
    m = q = activity = 0.0
    lowest_on, highest_off = math.inf, -math.inf
    for i in range(len(xs)):
        for j in range(law.shape[1]):
            w, weight = float(j - law.shape[1] // 2), share[i] * law[i, j]
            if weight > 0 and w >= k:
                m, q = m + 2 * weight * w / ell, q + weight * xs[i]
                activity, lowest_on = activity + weight, min(lowest_on, w)
            elif weight > 0:
                highest_off = max(highest_off, w)
    gain = 0.5 * (m - epsilon)
    margin = min(g + gain * lowest_on, -g - gain * highest_off) if gain > 0 and q > 0 else 0.0
    return m, q, activity, margin


@jit()
def follow(sites: Sites, model: Model, target: float) -> tuple[float, State]:
    """Follow branch k from α = 0 up to ln α = ``target``, or to its fold if that comes first.

    Returns the ln α reached and the state there. It is NaN if the branch does not exist.
    """
    m, q, activity, margin = _noiseless(sites, model)
    if not margin > 1e-13:
        return math.nan, (math.nan, math.nan, math.nan, math.nan, math.nan, math.nan)
    # The closed form is exact until echo and crosstalk reach the unit with the least margin.
    log_h0, log_h2, _, _ = tails(model[2] / math.sqrt(q))
    ratio, c = math.exp(log_h0 - log_h2) / q, 0.0
    sigma = 2 * margin / (FROZEN + math.sqrt(FROZEN**2 + 4 * model[5] * ratio * margin))
    log_s = math.log(sigma) - 0.5 * math.log(sites[0][-1])
    log_alpha = 2 * log_s - math.log(q) - log_h2
    if log_alpha < target:
        point, tangent, rate = (m, log_s, math.log(ratio)), (0.0, 1.0, 0.0), 2.0
        limit = LONGEST_STEP
        steps = 0
        while rate > 1e-7 and limit > 1e-12:
            steps += 1
            if steps > MOST_STEPS:
                raise RuntimeError("the replica equations did not converge at these parameters")
            remaining = (target - log_alpha) / rate
            if abs(remaining) < (1e-11 + 4e-15 * math.exp(-point[1])) * (1 + 1 / rate):
                log_alpha = target
                break
            step = max(-limit, min(limit, remaining))
            direction = (4 * math.exp(point[1]) * tangent[0], tangent[1], tangent[2])
            new_point, new_tangent, averages, (new_log_alpha, new_rate, moved) = _project(
                sites, model, _add(point, step, direction)
            )
            if not (moved < 0.2 * abs(step) + 1e-9 and _dot(tangent, new_tangent) > 0.97):
                limit = 0.5 * abs(step)
                continue
            # Stop short of where the rate extrapolates to zero: no fold is stepped over.
            bend = (rate - new_rate) / step
            if new_rate <= 0:
                limit = 0.9 * rate / abs(bend)
                continue
            limit = min(2 * limit, LONGEST_STEP, 0.95 * new_rate / bend if bend > 0 else math.inf)
            point, tangent, log_alpha, rate = new_point, new_tangent, new_log_alpha, new_rate
            m, (q, activity, c) = point[0], averages
        log_h0, log_h2, _, _ = tails(model[2] / math.sqrt(q))
    r, b = q * math.exp(log_h2) / (1 - c) ** 2, math.exp(log_h0) / (1 - c)
    return min(log_alpha, target), (m, q, activity, r, b, c)


@jit()
def glass(sites: Sites, model: Model, alpha: float) -> State:
    """The solution with m = 0 and the largest crosstalk, or NaNs if only v = 0 is left.

    C is close to 1 there, so iterate a form of the equations that never divides by 1 - C.
    """
    log_h0, log_h2, _, _ = tails(model[2])
    s = 2 + 2 * math.sqrt(alpha * math.exp(log_h2))
    beta = s * math.sqrt(alpha) * math.exp(log_h0 - 0.5 * log_h2)
    for _ in range(1_000_000):
        _, q, activity, c, _, _, _ = _averages(sites, model, 0.0, s, beta)
        if not (q > 0 and s > 1e-12):
            break
        log_h0, log_h2, _, _ = tails(model[2] / math.sqrt(q))
        s_error = (c - 1) * s + math.sqrt(alpha * q) * math.exp(0.5 * log_h2)
        beta_error = s * math.sqrt(alpha / q) * math.exp(log_h0 - 0.5 * log_h2) - beta
        if abs(s_error) <= 1e-13 * s and abs(beta_error) <= 1e-12 * beta + 1e-300:
            return 0.0, q, activity, s * s / alpha, beta / alpha, c
        s, beta = s + 0.5 * s_error, beta + 0.5 * beta_error
    return math.nan, math.nan, math.nan, math.nan, math.nan, math.nan


@jit()
def energy_slope(sites: Sites, g: float, m: float, s: float, beta: float) -> float:
    """de/dℓ = m²/8 - <x Δ²f/2> for p → 0, where f(W) = σ H1(-u/σ) and Δ² is a second difference."""
    xs, share, law = sites
    total = 0.0
    for i in range(len(xs)):
        sigma = max(s * math.sqrt(xs[i]), np.finfo(np.float64).tiny)
        below = here = 0.0
        for j in range(-1, law.shape[1] + 1):
            u = g + 0.5 * m * (j - law.shape[1] // 2) + 0.5 * beta * xs[i]
            on, density = _normal(u / sigma)
            above = u * on + sigma * density
            if j >= 1:
                total += share[i] * law[i, j - 1] * xs[i] * (above + below - 2 * here)
            below, here = here, above
    return m * m / 8 - total / 2
