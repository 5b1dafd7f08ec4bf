"""The sweep over sparsity on MNIST, against the theory: Fig. 4b-c, supplement Figs. 2 and 5.

Published values that the text does not give were read off the figures by a model.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .. import theory
from .._util.arrays import Array
from .._util.estimate import Estimate
from . import replica
from .estimate import Published, difference, jackknife, mean_of
from .lab import Lab
from .sweep import FAINT, penalised, pooled_law, sparsity_law, swept, table, twins

# Fig. 4b: the machines' L̂ by p̂. It falls as 1/p̂ up to the knee, and is flat beyond.
PUBLISHED_L = {0.005: (40.0, 80.0), 0.025: (18.0, 18.0), 0.1: (13.0, 20.0)}
PUBLISHED_KNEE, PUBLISHED_PLATEAU = 0.025, (13.0, 20.0)
_ELL_STARS = [each["ell_star"] for each in replica.PUBLISHED_LANDMARKS.values()]
PUBLISHED_SCALING: dict[str, Published] = {
    "sparse slope": -1.0,
    "dense slope": 0.0,
    "knee": PUBLISHED_KNEE,
    "index": (min(_ELL_STARS), max(_ELL_STARS)),
    "plateau": PUBLISHED_PLATEAU,
}
PUBLISHED_M_TILDE = {0.3: (0.75, 0.97), 1.3: (0.40, 0.50)}  # Fig. 4c: the machines' m̃ by ℓ
PUBLISHED_P_HAT = 0.036  # both machines of supplement Fig. 2
ACTIVITY, PUBLISHED_ELL_MAX = 0.132, 1.5  # supplement III.G-H

DISCONNECTED = 0.1  # a norm of weights, a third of the one that training starts from


def _slope(x: Array, y: Array) -> float:
    return float(np.polyfit(x, y, 1)[0]) if len(x) > 1 else math.nan


def published_slopes() -> tuple[float, float]:
    """Return the steepest and the flattest slope, up to the knee, that `PUBLISHED_L` allows."""
    sparsest = min(PUBLISHED_L)
    falls = np.log(np.divide(PUBLISHED_L[PUBLISHED_KNEE], PUBLISHED_L[sparsest]))
    slopes = falls / math.log(PUBLISHED_KNEE / sparsest)
    return round(slopes.min(), 1), round(slopes.max(), 1)


def knee_fit(p: Array, L: Array) -> Array:
    """Fit log L by two lines in log p that meet. Return p and L there, and the two slopes."""
    x, y = np.log(p), np.log(L)
    knees = np.linspace(np.quantile(x, 0.15), np.quantile(x, 0.85), 401)
    beyond = x - knees[:, None]
    designs = np.stack([np.ones_like(beyond), np.minimum(beyond, 0), np.maximum(beyond, 0)], -1)
    fits = np.linalg.pinv(designs) @ y
    best = ((np.einsum("knj,kj->kn", designs, fits) - y) ** 2).sum(axis=1).argmin()
    return np.r_[np.exp([knees[best], fits[best, 0]]), fits[best, 1:]]


def scaling(lab: Lab, L: str = "L_hat") -> dict[str, Estimate]:
    """Measure Fig. 4b, with errors over machines. ``L="L_hat_test"`` measures test digits.

    The slopes of log L̂ against log p̂, the "index" ℓ and the "plateau" L̂ are taken on either side
    of the published knee. The "knee" itself is fitted.
    """
    columns = swept(lab)
    p, units = columns["p_hat"], columns[L]
    sparse = p <= PUBLISHED_KNEE

    def fitted(kept: NDArray[np.bool_]) -> Array:
        sides = kept & sparse, kept & ~sparse
        slopes = [_slope(np.log(p[side]), np.log(units[side])) for side in sides]
        return np.r_[slopes, knee_fit(p[kept], units[kept])[0]]

    fits = map(Estimate, *jackknife(fitted, len(p)))
    found = dict(zip(("sparse slope", "dense slope", "knee"), fits, strict=True))
    return found | {"index": mean_of((p * units)[sparse]), "plateau": mean_of(units[~sparse])}


@dataclass(frozen=True)
class Theory:
    """A random ensemble at α = 0.5, in the limit p → 0, to compare the machines with."""

    theta_tilde: float
    g_tilde: float
    p_tilde: Array | None

    def solve(self, ell: float) -> theory.Solution | None:
        """Return the state of index ℓ, if there is one."""
        return theory.solve_sparse(ell, replica.ALPHA, self.theta_tilde, self.g_tilde, self.p_tilde)

    @functools.cached_property
    def best(self) -> theory.Solution:
        """The state at ℓ*."""
        phase = theory.phase(replica.ALPHA, self.theta_tilde, self.g_tilde, self.p_tilde)
        if phase.name != "compositional" or phase.solution is None:
            raise ValueError(f"This ensemble is {phase.name}, so it has no ℓ*.")
        return phase.solution


def calibrate(p_tilde: Array | None, ell_max: float = PUBLISHED_ELL_MAX) -> Theory:
    """Meet both rules of supplement III.G-H: activity 0.132 at ℓ*, and α_c(ℓ_max) = 0.5."""
    theta: float | None = replica.THETA_TILDE
    for _ in range(20):
        previous = theta or 0.0
        g = theory.field_for_activity(ACTIVITY, replica.ALPHA, previous, p_tilde)
        theta = g and theory.threshold_for_capacity(replica.ALPHA, ell_max, g, p_tilde)
        if g is None or theta is None:
            break
        if abs(theta - previous) < 1e-4:
            return Theory(theta, g, p_tilde)
    raise ValueError("No field and threshold meet both rules with this law of p_i/p.")


@functools.cache
def theories(lab: Lab) -> dict[str, Theory]:
    """Return the two ensembles of Fig. 4: the paper's homogeneous one, and ours, calibrated."""
    return {
        "homogeneous": Theory(replica.THETA_TILDE, replica.G_TILDE["homogeneous"], None),
        "heterogeneous": calibrate(sparsity_law(lab)),
    }


def calibration(lab: Lab, law: str = "heterogeneous") -> dict[str, Estimate]:
    """Return g̃, θ̃ and ℓ* from `calibrate`. Errors are over five groups of machines."""
    sites = swept(lab)["p_tilde"]

    def values(groups: NDArray[np.bool_]) -> Array:
        kept = sites[groups[np.arange(len(sites)) % len(groups)]]
        case = calibrate(pooled_law(kept) if law == "heterogeneous" else None)
        return np.array([case.g_tilde, case.theta_tilde, case.best.ell])

    found = map(Estimate, *jackknife(values, 5))
    return dict(zip(("g_tilde", "theta_tilde", "ell_star"), found, strict=True))


def published_calibration(law: str = "heterogeneous") -> dict[str, Published]:
    """Return the paper's values of what `calibration` measures."""
    ell_star = replica.PUBLISHED_LANDMARKS[law]["ell_star"]
    return {
        "g_tilde": replica.G_TILDE[law],
        "theta_tilde": replica.THETA_TILDE,
        "ell_star": ell_star,
    }


def largest_index(lab: Lab) -> Estimate:
    """Return ℓ_max, the largest L̂ p̂ of any machine (supplement III.H)."""
    columns = swept(lab)
    index = columns["ell"].argmax()
    error = columns["L_hat_error"][index] * columns["p_hat"][index]
    return Estimate(float(columns["ell"][index]), float(error))


def magnetization_at(lab: Lab, ell: float) -> Estimate:
    """Return the mean m̃ of the three machines whose index is nearest to ``ell``."""
    columns = swept(lab)
    return mean_of(columns["m_tilde"][np.argsort(abs(columns["ell"] - ell))[:3]])


def magnetization_gaps(lab: Lab, law: str) -> Array:
    """Return each machine's m̃ less the theory's at its ℓ; NaN where the theory has no state."""
    columns, case = swept(lab), theories(lab)[law]
    states = [case.solve(float(ell)) for ell in columns["ell"]]
    return np.asarray(columns["m_tilde"] - [state.m_tilde if state else np.nan for state in states])


def magnetization_misfits(lab: Lab) -> dict[str, Estimate]:
    """Return the root mean square of `magnetization_gaps` by law, and its "fall" between them."""
    gaps = np.array([magnetization_gaps(lab, law) for law in replica.G_TILDE])
    gaps = gaps[:, ~np.isnan(gaps).any(axis=0)]

    def misfits(kept: NDArray[np.bool_]) -> Array:
        even, uneven = np.sqrt(np.mean(gaps[:, kept] ** 2, axis=1))
        return np.array([even, uneven, even - uneven])

    found = map(Estimate, *jackknife(misfits, gaps.shape[1]))
    return dict(zip([*replica.G_TILDE, "fall"], found, strict=True))


def twin_ratio(lab: Lab, column: str) -> Estimate:
    """Return the mean, over `twins`, of a column's value with PCD over that with tempering."""
    values = table(lab)[column]
    return mean_of([values[pcd] / values[tempered] for tempered, pcd in twins(lab)])


def penalty_effect(lab: Lab, x: int, larger: bool = True) -> dict[str, Estimate]:
    """Measure a machine of supplement Fig. 2, of the larger or smaller size; errors over units.

    "faint" and "disconnected" are shares of the units. "unevenness" is the standard deviation of
    their sparsities over the mean.
    """
    rows = penalised(lab)
    row = rows[(max if larger else min)(size for size, _ in rows), x]
    sizes = row["feature_sparsity"].astype(np.float64)
    uneven, error = jackknife(lambda kept: sizes[kept].std() / sizes[kept].mean(), len(sizes))
    return {
        "p_hat": mean_of(sizes),
        "unevenness": Estimate(float(uneven), float(error)),
        "faint": mean_of(row["norms"] < FAINT),
        "disconnected": mean_of(row["norms"] < DISCONNECTED),
    }


def evening_out(lab: Lab) -> Estimate:
    """Return by how much the "unevenness" of the larger machine falls from x = 1 to x = 2."""
    return difference(*(penalty_effect(lab, x)["unevenness"] for x in (1, 2)))


def border_and_centre(lab: Lab) -> dict[str, Estimate]:
    """Return the mean p̃_i in the outer two rings of pixels and the central 14 × 14 (Fig. S5b)."""
    images = swept(lab)["p_tilde"].reshape(-1, 28, 28)
    border = np.pad(np.zeros((24, 24), bool), 2, constant_values=True)
    return {
        "border": mean_of(images[:, border].mean(axis=1)),
        "centre": mean_of(images[:, 7:21, 7:21].mean(axis=(1, 2))),
    }
