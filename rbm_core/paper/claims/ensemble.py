"""Claims about random machines and their replica theory."""

import math
from collections.abc import Iterator

from ... import proxies, theory
from .. import random_machines, replica
from ..estimate import mean_of
from ..lab import Lab
from ..sweep import sparsity_law
from .rule import Claim, above


def claims(lab: Lab) -> Iterator[Claim]:
    """Measure them. Solutions of the theory have no error; simulations have one over descents."""
    yield from _regimes()
    link = "theory.html#solving-and-the-critical-load"
    for L, index in ((1, 0), (5, 2), (10, 3), (15, 3)):
        theta = replica.THRESHOLDS[index]
        estimate = replica.capacity(L, theta)
        claim = f"Critical load α_c at L = {L}, θ = {theta:g}"
        yield Claim("Fig. 3a", claim, estimate, replica.PUBLISHED_CAPACITY[L][index], link)
    yield from _survival(lab)

    names = {
        "ell_star": ("Best index ℓ*", 1.0),
        "minimum": ("10³ × energy at ℓ*", 1e3),
        "glass": ("10³ × energy of the spin glass", 1e3),
    }
    for law, p_tilde in (("homogeneous", None), ("heterogeneous", sparsity_law(lab))):
        model = replica.ALPHA, replica.THETA_TILDE, replica.G_TILDE[law], p_tilde
        landmarks, link = replica.energy_landmarks(*model[2:]), "theory.html#how-many-features"
        for key, (name, scale) in names.items():
            paper = round(scale * replica.PUBLISHED_LANDMARKS[law][key], 6)
            estimate = scale * (landmarks[key] or math.nan)
            yield Claim("Fig. 4a", f"{name}, {law}", estimate, paper, link)
        link = "theory.html#what-to-measure-in-a-trained-machine"
        state, best = theory.solve_sparse(0.8, *model), theory.phase(*model).solution
        paper = replica.PUBLISHED_MAGNETIZATION[law][0.8]
        estimate = state.m_tilde if state else math.nan
        yield Claim("Fig. 4c", f"Predicted m̃ at ℓ = 0.8, {law}", estimate, paper, link)
        paper = replica.PUBLISHED_DISTANCE[law][1.0]
        estimate = theory.distance(best, best.ell) if best else math.nan
        yield Claim("Fig. 4d", f"Predicted distance at δℓ = ℓ, {law}", estimate, paper, link)


def _regimes() -> Iterator[Claim]:
    ends, link = random_machines.regimes(), "random_rbms.html#three-regimes"
    for name, claim, paper in (
        ("ferromagnetic", "One strong unit in the ferromagnetic regime: L̂", 1),
        ("compositional", "Several strong units in the compositional regime: L̂", above(2)),
        ("spin glass", "Activity is spread thin in the spin glass: L̂ of 3,000 units", above(100)),
    ):
        count = float(proxies.active_units(ends[name].hidden))
        yield Claim("Fig. 1c", claim, count, paper, link)


def _survival(lab: Lab) -> Iterator[Claim]:
    link = "random_rbms.html#how-many-features-survive"
    runs = random_machines.survival(counts=(5, 10, 12), n_runs=lab.size(577, 60))
    for L in (5, 10):
        m_tilde = mean_of(runs[L].m_tilde[runs[L].survived])
        claim = f"Simulated m̃ at L = {L}"
        yield Claim("Fig. 3b", claim, m_tilde, random_machines.PUBLISHED_M_TILDE[L - 1], link)
    for L in (10, 12):
        survival = mean_of(runs[L].survived)
        claim = f"Share of states that survive at L = {L}"
        yield Claim("Fig. 3b", claim, survival, random_machines.PUBLISHED_SURVIVAL[L], link)
