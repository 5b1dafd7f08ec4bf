"""Branch-free scalar maths, correct to the rounding of float32 or float64.

A call to libm stops LLVM from vectorising a loop, so exp and log are polynomials here. Each
function takes its constants from its argument's precision: a bare literal would widen float32.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload, register_jitable

inline = register_jitable(forceinline=True, fastmath={"contract", "nsz"}, error_model="numpy")


class Constants(NamedTuple):
    """The numbers that the scalar functions need, in one precision."""

    zero: Any
    half: Any
    one: Any
    two: Any
    root_two_pi: Any
    log_two: Any
    log_two_head: Any  # few bits, so that its integer multiples are exact
    log_two_tail: Any
    log2_e: Any
    rounder: Any  # so large that adding it leaves no fraction
    exp_floor: Any  # exp stops here, short of subnormal numbers, which are slow
    excess_cap: Any  # the rational function stops here, short of overflow
    exp_series: Any
    atanh_series: Any
    excess_numerator: Any
    excess_denominator: Any


def _constants(real: Any, floor: float, terms: tuple[int, int], *excess: list[float]) -> Constants:
    head = 0.693359375
    scalars = [0, 0.5, 1, 2, math.sqrt(2 * math.pi), math.log(2), head]
    scalars += [-2.1219444005469058277e-4, 1 / math.log(2)]
    scalars += [1.5 / np.finfo(real).eps, floor, 1e6]
    exp_series = [1 / math.factorial(k) for k in reversed(range(terms[0]))]
    atanh_series = [2 / (2 * k + 1) for k in reversed(range(terms[1]))]
    series = [tuple(map(real, c)) for c in (exp_series, atanh_series, *excess)]
    return Constants(*map(real, scalars), *series)


# The last two lists are minimax fits of `tail_excess` on [0, ∞), highest power first, with
# relative errors of 9e-8 and 3e-17.
# fmt: off
_SINGLE = _constants(
    np.float32, -60, (8, 4),
    [1, 9.916535728884279, 48.248384349809776, 130.3693840777513, 173.88566963634034],
    [1, 9.91656622725217, 50.24529215135873, 150.30705929741487, 262.6479945201273,
     217.93334953186778],
)
_DOUBLE = _constants(
    np.float64, -690, (14, 10),
    [1, 30.797612424018805, 476.2791171509144, 4784.781651710222, 34267.945412711095,
     181991.144933305, 724984.1108626827, 2143149.1388776246, 4523870.609558235,
     6221953.880875717, 4319598.364599376],
    [1, 30.797612424018872, 478.27911715086844, 4846.376876569084, 35214.50364573215,
     191375.92265248456, 790704.3227879236, 2479716.376068777, 5787817.552469176,
     9604577.534797326, 10263673.640369173, 5413813.697877312],
)
# fmt: on


def constants(x: Any) -> Constants:
    """Return the constants in the precision of ``x``."""
    return _SINGLE if isinstance(x, np.float32) else _DOUBLE


@overload(constants, jit_options={"forceinline": True}, strict=False)
def _compiled_constants(x: Any) -> Any:
    table = _SINGLE if x == types.float32 else _DOUBLE
    return lambda x: table


def _power_of_two(k: Any) -> Any:
    return np.exp2(k)


def _frexp(x: Any) -> Any:
    """Split ``x`` into a mantissa in [√½, √2) and a power of two."""
    exponent = np.floor(np.log2(x) + constants(x).half)
    return np.ldexp(x, -int(exponent)), exponent


def _bit_layout(x: Any) -> tuple[Any, Any, int, int]:
    if x == types.float32:
        return np.float32, np.int32, 23, 127
    return np.float64, np.int64, 52, 1023


@overload(_power_of_two, jit_options={"forceinline": True}, strict=False)
def _compiled_power_of_two(k: Any) -> Any:
    real, integer, shift, bias = _bit_layout(k)
    return lambda k: integer((np.int32(k) + bias) << shift).view(real)


@overload(_frexp, jit_options={"forceinline": True}, strict=False)
def _compiled_frexp(x: Any) -> Any:
    real, integer, shift, _ = _bit_layout(x)
    origin = int(real(math.sqrt(0.5)).view(integer))

    def split(x: Any) -> Any:
        bits = real(x).view(integer)
        exponent = integer(integer(bits - origin) >> shift)
        return integer(bits - (exponent << shift)).view(real), real(np.int32(exponent))

    return split


@inline
def _horner(coefficients: Any, x: Any) -> Any:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = total * x + coefficient
    return total


@inline
def exp_minus(x: Any) -> Any:
    """Return exp(−x) for x ≥ 0."""
    c = constants(x)
    x = max(-x, c.exp_floor)
    k = (x * c.log2_e + c.rounder) - c.rounder
    return _horner(c.exp_series, x - k * c.log_two_head - k * c.log_two_tail) * _power_of_two(k)


@inline
def log(x: Any) -> Any:
    """Return the logarithm of a positive, normal number."""
    c = constants(x)
    mantissa, exponent = _frexp(x)
    s = (mantissa - c.one) / (mantissa + c.one)
    return s * _horner(c.atanh_series, s * s) + exponent * c.log_two


@inline
def logistic(x: Any) -> Any:
    """Return 1 / (1 + exp(−x))."""
    c = constants(x)
    small = exp_minus(abs(x))
    return (c.one if x > c.zero else small) / (c.one + small)


@inline
def tail_excess(t: Any) -> Any:
    """Return E[z − t | z > t] for a standard normal z and t ≥ 0.

    Adding t gives the hazard φ(t)/Φ(−t). Going the other way would cancel in the far tail.
    """
    c = constants(t)
    t = min(t, c.excess_cap)
    return _horner(c.excess_numerator, t) / _horner(c.excess_denominator, t)


@inline
def tail_quantile(t: Any, excess: Any, survival: Any) -> Any:
    """Return the h ≥ 0 with P(z > t + h | z > t) = ``survival``, given ``tail_excess(t)``.

    It solves for h itself, so it stays precise however large t is. A quadratic guess and one
    Halley step leave a relative error under 2e-5 in the survival probability.
    """
    c = constants(t)
    target = -log(survival)
    hazard = t + excess
    curvature = c.half * (c.one + hazard * excess)
    h = c.two * target / (hazard + np.sqrt(hazard * hazard + c.two * curvature * target))
    new_excess = tail_excess(t + h)
    new_hazard = t + h + new_excess
    residual = h * (t + c.half * h) + log(new_hazard / hazard) - target
    return max(h - residual / (new_hazard - c.half * residual * new_excess), c.zero)


_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@inline
def random_word(key: Any, counter: Any) -> Any:
    """Return output number ``counter`` of the SplitMix64 generator started at ``key``."""
    z = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * _GOLDEN
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@inline
def random_key(seed: Any, step: Any, stream: Any) -> Any:
    """Return the key of one step's draws.

    In a layer of n units, unit j of row r uses half j % 2 of word r·⌈n/2⌉ + j // 2.
    """
    return random_word(random_word(seed, stream), step)


@inline
def uniform(bits: Any) -> Any:
    """Map 32 random bits to one of 2²³ float32 values, symmetric about ½ and never 0 or 1."""
    return (np.float32(np.int32(bits >> np.uint32(9))) + np.float32(0.5)) * np.float32(2.0**-23)
