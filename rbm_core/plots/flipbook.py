"""A slider, with a play button, through frames of small images. It needs no kernel."""

import io
from collections.abc import Sequence
from typing import Any

import anywidget
import ipywidgets
import numpy as np
import traitlets
from matplotlib.colors import Colormap
from PIL import Image

from rbm_core._util.arrays import Array
from rbm_core.paper.mnist import Training
from rbm_core.plots import style
from rbm_core.plots._widgets import linked, script

_SIDE = 28


class _View(anywidget.AnyWidget):
    _esm = script("flipbook.js")
    picture = traitlets.Bytes().tag(sync=True)
    notes = traitlets.List(traitlets.Unicode()).tag(sync=True)
    row_labels = traitlets.List(traitlets.Unicode()).tag(sync=True)
    alt = traitlets.Unicode().tag(sync=True)
    frame = traitlets.Int().tag(sync=True)


def _png(shades: Array, colours: Colormap, n_levels: int) -> bytes:
    """Stack frames (frames, rows, columns, 784) of values in [0, 1] into one small picture."""
    tiles = np.rint(shades * (n_levels - 1)).astype(np.uint8).reshape(-1, _SIDE, _SIDE)
    image = Image.fromarray(style.mosaic(tiles, shades.shape[2], gap=n_levels))
    palette = colours(np.linspace(0, 1, n_levels), bytes=True)[:, :3]
    image.putpalette([*palette.ravel().tolist(), 0, 0, 0])
    file = io.BytesIO()
    image.save(file, "PNG", transparency=n_levels)
    return file.getvalue()


def flipbook(name: str, stops: Sequence[int], first: int, **view: Any) -> ipywidgets.VBox:
    """Return a slider through a ``picture`` of stacked frames, with their ``notes`` and ``alt``."""
    slider = ipywidgets.SelectionSlider(options=list(stops), index=first, description=name)
    return linked(_View(**view), frame=slider)


def features_through_training(training: Training) -> ipywidgets.VBox:
    """Return a slider through the epochs, over fifteen features with the machine's p̂ and W₂."""
    features, history = training.features[:, :15], training.history
    limits = np.abs(features).max(axis=(1, 2))
    shades = 0.5 + features / (2 * limits[:, None, None])
    records = np.searchsorted(history["epoch"], training.epochs)
    notes = [
        f"p̂ = {history['p_hat'][i]:.3f}, W₂ = {history['W2'][i]:.2f}, scale ±{limit:.2g}"
        for i, limit in zip(records, limits, strict=True)
    ]
    return flipbook(
        "epoch",
        training.epochs.tolist(),
        len(notes) - 1,
        picture=_png(shades.reshape(len(notes), 3, 5, -1), style.SIGNED, 63),
        notes=notes,
        alt="Fifteen features, which start as noise and shrink to local strokes.",
    )


def films(means: dict[str, Array], steps_per_frame: int) -> ipywidgets.VBox:
    """Return a player of chains (frames, chains, 784), with one row for each named machine."""
    shades = np.stack(list(means.values()), axis=1)
    stops = range(steps_per_frame, steps_per_frame * len(shades) + 1, steps_per_frame)
    return flipbook(
        "Gibbs step",
        stops,
        0,
        picture=_png(shades, style.UNSIGNED, 5),
        notes=[f"frame {frame + 1} of {len(shades)}" for frame in range(len(shades))],
        row_labels=list(means),
        alt="Markov chains that draw digits, one row for each kind of hidden unit.",
    )
