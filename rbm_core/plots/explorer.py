"""Sliders through the phase diagram. The grid is solved here, so they move without a kernel."""

import itertools
import math

import anywidget
import ipywidgets
import numpy as np
import traitlets
from numpy.typing import ArrayLike

from rbm_core import theory
from rbm_core.paper.replica import glass_thresholds
from rbm_core.plots import style
from rbm_core.plots._widgets import linked, script
from rbm_core.plots.theory import PHASE_COLOURS

__all__ = ["phase_explorer"]

THETAS = [step * 15 / 100 for step in range(2, 17)]
ALPHAS = [0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 5.0]
FIELDS = [-0.55, -0.45, -0.4, -0.35, -0.3, -0.26] + [
    -0.1725 if step == 17 else -step / 100 for step in range(24, 4, -1)
]
FRACTIONS = np.linspace(0, 1, 33)[1:] ** 2  # of the ℓ axis; e_ℓ bends most near 0
FEWEST_POINTS = 10
COLUMNS = ["shape", "ground", "ell", "m", "q", "r", "energy", "glass", "span"]
# Each phase that the glass can replace has its own range of fields, whatever the load.
BANDS = {
    "empty": np.linspace(-0.6, -0.5, 4),
    "ferromagnetic": np.linspace(-0.4999, -0.25, 11),
    "compositional": -0.2499 + 0.205 * np.linspace(0, 1, 12) ** 1.5,  # steepest at its start
}


def _bands(alpha: float, p_tilde: ArrayLike | None) -> dict[str, list[list[float]]]:
    """For each band, rows of g̃ and of the θ̃ below which the glass wins: by shape, by energy."""
    return {
        name: np.c_[g, *glass_thresholds(alpha, g, p_tilde, top=2.6)].round(4).tolist()
        for name, g in BANDS.items()
    }


def _record(alpha: float, theta: float, g: float, p_tilde: ArrayLike | None) -> list[float]:
    """The values that COLUMNS names, then e_ℓ along the axis. NaN stands for no solution."""
    phase = theory.phase(alpha, theta, g, p_tilde)
    state = phase.glass if phase.name == "spin glass" else phase.solution
    if phase.name in ("empty", "ferromagnetic"):  # ℓ → 0
        values = [float(phase.name == "ferromagnetic"), 0.0, 0.0, 0.0]
    else:
        values = [state.m_tilde, state.q, state.r, state.energy] if state else [math.nan] * 4
    # The axis follows the field, and the other sliders only when the curve would not suit it.
    span = 1.5 * 2 ** math.ceil(math.log2(max(1, 0.04 / g**2, phase.ell_star or 0)))

    def solve(ell: float) -> theory.Solution | None:
        return theory.solve_sparse(ell, alpha, theta, g, p_tilde)

    for scale in span / 4.0 ** np.arange(5):
        if phase.name == "empty" or solve(scale * FRACTIONS[FEWEST_POINTS - 1]):
            break
    # The curve ends at its first fold, and finding that there is no state is the costly answer.
    energies = np.full(len(FRACTIONS), math.nan)
    for index, ell in enumerate(scale * FRACTIONS):
        if not (state := solve(ell)):
            break
        energies[index] = state.energy
    return [
        theory.PHASES.index(phase.name),
        theory.PHASES.index(phase.ground_state),
        math.nan if phase.ell_star is None else phase.ell_star,
        *values,
        phase.glass.energy if phase.glass else math.nan,
        scale,
        *energies,
    ]


class _View(anywidget.AnyWidget):
    _esm = script("explorer.js")
    grid = traitlets.Dict().tag(sync=True)
    records = traitlets.Bytes().tag(sync=True)
    law = traitlets.Int().tag(sync=True)
    theta = traitlets.Int().tag(sync=True)
    alpha = traitlets.Int().tag(sync=True)
    g = traitlets.Int().tag(sync=True)


def phase_explorer(p_tilde: ArrayLike, label: str = "MNIST-like") -> ipywidgets.VBox:
    """Return sliders for θ̃, α and g̃ over e_ℓ and the phase map, set to the values of Fig. 4a.

    A switch chooses between homogeneous sparsity and the values ``p_tilde`` of p_i/p, which
    ``label`` names. For the solution between the sliders' stops, call ``rc.theory.phase``.
    """
    points = itertools.product([None, p_tilde], ALPHAS, FIELDS, THETAS)
    records = [_record(alpha, theta, g, law) for law, alpha, g, theta in points]
    grid = {"theta": THETAS, "alpha": ALPHAS, "g": FIELDS, "fractions": FRACTIONS.tolist()}
    maps = {"bands": [[_bands(alpha, law) for alpha in ALPHAS] for law in (None, p_tilde)]}
    names = {"columns": COLUMNS, "phases": theory.PHASES}
    colours = {"colours": PHASE_COLOURS, "curve": style.BLUE}
    view = _View(grid=grid | maps | names | colours, records=np.array(records, "<f4").tobytes())

    def slider(description: str, values: list[float], value: float) -> ipywidgets.SelectionSlider:
        options = [(f"{each:g}".replace("-", "−"), each) for each in values]
        return ipywidgets.SelectionSlider(
            options=options,
            value=value,
            description=description,
            style={"description_width": "7em"},
        )

    controls = {
        "theta": slider("threshold θ̃", THETAS, 1.5),
        "alpha": slider("load α", ALPHAS, 0.5),
        "g": slider("field g̃", FIELDS, -0.21),
        "law": ipywidgets.ToggleButtons(options=["homogeneous", label], description="sparsity"),
    }
    return linked(view, **controls)
