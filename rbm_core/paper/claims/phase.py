"""Claims that set the theory against machines trained on MNIST."""

import math
from collections.abc import Iterator

from ..._util.estimate import Estimate
from .. import distances, replica, sparsity, transitions
from ..lab import Lab
from .rule import Claim, above, below

_PAGE = "compositional_phase.html#phase-"


def _difference(first: Estimate, second: Estimate) -> Estimate:
    return Estimate(first.value - second.value, math.hypot(first.stderr, second.stderr))


def claims(lab: Lab) -> Iterator[Claim]:
    """Measure them. Errors are over the sweep's machines, or over units, digits or chains."""
    yield from _sweep(lab)
    yield from _transitions(lab)


def _sweep(lab: Lab) -> Iterator[Claim]:
    scaling, link = sparsity.scaling(lab), _PAGE + "scaling"
    for key, claim in {
        "sparse slope": "L ∝ 1/p: slope of log L̂ against log p̂, below p̂ = 0.025",
        "index": "Index L̂ p̂ of those machines, against ℓ*",
        "plateau": "L̂ above p̂ = 0.025",
    }.items():
        yield Claim("Fig. 4b", claim, scaling[key], sparsity.PUBLISHED_SCALING[key], link)
    claim, largest = "Largest index of any machine", sparsity.largest_index(lab)
    yield Claim("Suppl. III.H", claim, largest, sparsity.PUBLISHED_ELL_MAX, link)

    link = _PAGE + "magnetization"
    for ell, paper in sparsity.PUBLISHED_M_TILDE.items():
        m_tilde = sparsity.magnetization_at(lab, ell)
        yield Claim("Fig. 4c", f"m̃ of the machines at ℓ = {ell}", m_tilde, paper, link)
    gaps = [sparsity.magnetization_gap(lab, law) for law in ("homogeneous", "heterogeneous")]
    gain = _difference(*(gap._replace(value=abs(gap.value)) for gap in gaps))
    claim = "Heterogeneity brings the theory's m̃ closer to the machines': by how much"
    yield Claim("Fig. 4c", claim, gain, above(0), link)

    link = _PAGE + "calibration"
    for law in ("homogeneous", "heterogeneous"):
        found = sparsity.calibration(lab, law)
        claim = f"Field g̃ that gives MNIST's activity, {law}"
        yield Claim("Fig. 4", claim, found["g_tilde"], replica.G_TILDE[law], link)
        claim = f"Calibrated threshold θ̃, {law}"
        yield Claim("Suppl. III.H", claim, found["theta_tilde"], replica.THETA_TILDE, link)

    effects, link = {x: sparsity.penalty_effect(lab, x) for x in (1, 2)}, _PAGE + "exponents"
    for x, effect in effects.items():
        claim = f"p̂ under the penalty with x = {x}"
        yield Claim("Suppl. Fig. 2", claim, effect["p_hat"], sparsity.PUBLISHED_P_HAT, link)
    claim = "x = 1 disconnects some hidden units: their share"
    yield Claim("Suppl. Fig. 2", claim, effects[1]["disconnected"], above(0), link)
    extra = _difference(effects[1]["unevenness"], effects[2]["unevenness"])
    claim = "x = 2 shares the weights more evenly than x = 1: fall in the relative spread of sizes"
    yield Claim("Suppl. Fig. 2", claim, extra, above(0), link)
    sites, link = sparsity.border_and_centre(lab), _PAGE + "heterogeneity"
    for place, bound, words in (("border", below(1), "less"), ("centre", above(1), "more")):
        claim = f"Pixels at the {place} are {words} connected: their mean p̃"
        yield Claim("Suppl. Fig. 5", claim, sites[place], bound, link)


def _transitions(lab: Lab) -> Iterator[Claim]:
    page = "transitions.html#transitions-"
    for share, distance in distances.PUBLISHED.items():
        claim = f"Distance between digits at δℓ/ℓ = {share:g}"
        yield Claim(
            "Fig. 4d", claim, distances.mnist_distance(lab, share), distance, page + "distance"
        )
    rates = [transitions.passage_rate(lab, name) for name in ("RBM", "cold Hopfield")]
    claim = "Chains change digit more often than a Hopfield network's: extra changes in 1,000 steps"
    yield Claim("Suppl. Fig. 3", claim, _difference(*rates), above(0), page + "chains")
    barriers = [transitions.barrier(lab, name) for name in ("cold Hopfield", "RBM")]
    claim = "The barrier between digits is lower than a Hopfield network's: by how many nats"
    yield Claim("Main text", claim, _difference(*barriers), above(0), page + "morph")
