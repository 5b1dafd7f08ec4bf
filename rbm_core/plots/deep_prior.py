"""Sliders over networks drawn from the cascading Indian buffet process."""

import itertools
from collections.abc import Sequence

import anywidget
import ipywidgets
import traitlets

from rbm_core import deep
from rbm_core._util.arrays import Array
from rbm_core.plots import style
from rbm_core.plots._widgets import linked, script

__all__ = ["prior_explorer"]

ALPHAS = [0.5, 1.0, 1.5, 2.0, 3.0]
BETAS = [0.25, 0.5, 1.0, 2.0, 4.0, 8.0]
DRAWS = [1, 2, 3, 4, 5]
N_VISIBLE, MAX_DEPTH = 5, 6


def networks(alpha: float, beta: float, draw: int) -> list[list[Array]]:
    """Return the two networks shown at one position of the sliders."""
    return [deep.sample_prior(N_VISIBLE, alpha, beta, MAX_DEPTH, 2 * draw + i) for i in (0, 1)]


class _View(anywidget.AnyWidget):
    _esm = script("deep_prior.js")
    grid = traitlets.Dict().tag(sync=True)
    alpha = traitlets.Int().tag(sync=True)
    beta = traitlets.Int().tag(sync=True)
    draw = traitlets.Int().tag(sync=True)


def _slider(description: str, values: Sequence[float], index: int) -> ipywidgets.SelectionSlider:
    options = [(f"{value:g}", value) for value in values]
    return ipywidgets.SelectionSlider(options=options, index=index, description=description)


def prior_explorer() -> ipywidgets.VBox:
    """Return sliders for α, β and the seed, over two draws of ``rc.deep.sample_prior``."""

    def as_text(matrices: list[Array]) -> list[list[str]]:  # compact in the page's JSON
        return [["".join(map(str, row)) for row in edges] for edges in matrices]

    stops = list(itertools.product(ALPHAS, BETAS, DRAWS))
    view = _View(
        grid={
            "networks": [[as_text(network) for network in networks(*stop)] for stop in stops],
            "depths": [
                deep.expected_depth(N_VISIBLE, alpha, beta, MAX_DEPTH)
                for alpha, beta, _ in stops[:: len(DRAWS)]
            ],
            "shape": [len(BETAS), len(DRAWS)],
            "visible": N_VISIBLE,
            "cap": MAX_DEPTH,
            "colour": style.BLUE,
        }
    )
    return linked(
        view,
        alpha=_slider("parents α", ALPHAS, 2),
        beta=_slider("spread β", BETAS, 2),
        draw=_slider("draw", DRAWS, 0),
    )
