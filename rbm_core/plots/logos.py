"""Sequence logos of a categorical machine's features. They need the extra ``logos``."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rbm_core.model import RBM
from rbm_core.plots import style

_FAINT = 0.02  # of the largest weight; smaller letters cannot be read, and are slow to draw
_PROTEIN = {
    "KRH": style.BLUE,  # positive
    "DE": style.RED,  # negative
    "FWY": style.ORANGE,  # aromatic
    "STNQ": style.GREEN,  # polar
    "AGPC": style.PURPLE,  # small or special
}


def _colours(alphabet: str) -> dict[str, str]:
    if len(alphabet) <= len(style.CYCLE):
        return dict(zip(alphabet, style.CYCLE, strict=False))
    known = {letter: colour for group, colour in _PROTEIN.items() for letter in group}
    return {letter: known.get(letter, style.GREY) for letter in alphabet}


def logo(rbm: RBM, unit: int, ax: Axes | None = None, alphabet: str | None = None) -> Any:
    """Draw a hidden unit's weights as letters, and return the figure.

    A letter's height is its weight: above the line it excites the unit, and below it inhibits it.
    Sites count from 1, and a gap is drawn as a square. ``alphabet`` has a letter for each code,
    and is needed only if the machine was trained on bare codes.

    ``unit`` counts from 0. Given Matplotlib axes ``ax``, the logo is drawn on them.
    """
    try:
        import logomaker
        import pandas as pd
    except ModuleNotFoundError as error:
        error.add_note('Logos need the extra "logos": pip install logomaker')
        raise
    letters = alphabet or rbm.metadata.get("alphabet") or ""
    if len(letters) != rbm.n_categories or any(len(letter) != 1 for letter in letters):
        raise ValueError("A logo needs categorical units, and an alphabet of one letter a code.")
    letters = "".join(letters).replace("-", "□")
    if ax is None:
        _, (ax,) = style.figure(alt=f"The weights of hidden unit {unit}, as letters.", height=1.8)
    weights = rbm.dense_weights()[..., unit].astype(float)
    weights[abs(weights) < _FAINT * abs(weights).max()] = 0
    frame = pd.DataFrame(weights, np.arange(1, rbm.n_visible + 1), list(letters))
    logomaker.Logo(frame, color_scheme=_colours(letters), flip_below=False, ax=ax)
    ax.set(xlabel="site", ylabel="weight")
    return ax.get_figure(root=True)


def browser(rbm: RBM, units: Sequence[int]) -> Any:
    """Return a slider through the logos of these hidden units. It needs the extra ``book``."""
    from rbm_core.plots.flipbook import flipbook

    figure, picture = Figure(figsize=(4.6, 2.3 * len(units))), io.BytesIO()
    for place, unit in enumerate(reversed(units)):
        ax = figure.add_axes((0.13, (place + 0.2) / len(units), 0.86, 0.77 / len(units)))
        logo(rbm, unit, ax)
        # A picture cannot follow the page's colours, and grey reads on light and dark.
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(style.GREY)
        ax.tick_params(colors=style.GREY)
        for part in (ax.xaxis.label, ax.yaxis.label, *ax.lines):
            part.set(color=style.GREY)
    figure.savefig(picture, format="png", dpi=150, transparent=True)
    norms = np.linalg.norm(rbm.dense_weights(), axis=1).T
    largest = (np.flatnonzero(norms[unit] > norms[unit].max() / 2) + 1 for unit in units)
    notes = [f"largest at sites {', '.join(map(str, sites))}" for sites in largest]
    alt = "The weights of one hidden unit, as stacks of letters along the sequence."
    return flipbook("hidden unit", units, 0, picture=picture.getvalue(), notes=notes, alt=alt)
