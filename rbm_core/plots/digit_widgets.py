"""Two widgets that need no kernel: a digit built stroke by stroke, and one morphed into another."""

from typing import Any

import anywidget
import ipywidgets
import numpy as np
import traitlets

from rbm_core import proxies
from rbm_core._util.arrays import Array
from rbm_core.paper import Lab, mnist, transitions
from rbm_core.plots import style
from rbm_core.plots._widgets import linked, palettes, script

N_STROKES = 40


class _View(anywidget.AnyWidget):
    cases = traitlets.List(traitlets.Dict()).tag(sync=True)
    tiles = traitlets.Bytes().tag(sync=True)
    palettes = traitlets.Dict().tag(sync=True)
    case = traitlets.Int().tag(sync=True)
    step = traitlets.Int().tag(sync=True)


class _Strokes(_View):
    _esm = script("digit_paint.js", "digit_tiles.js", "digit_strokes.js")


class _Morph(_View):
    _esm = script("digit_paint.js", "digit_tiles.js", "digit_morph.js")


def _view(kind: type[_View], cases: list[dict[str, Any]], tiles: Array) -> _View:
    """Return a view of ``tiles``, (cases, steps, images, 784) of values in [0, 1]."""
    return kind(
        cases=cases,
        tiles=np.rint(255 * tiles).astype(np.uint8).tobytes(),
        palettes=palettes(),
    )


def stroke_builder(lab: Lab) -> ipywidgets.VBox:
    """Return a slider that turns on a digit's hidden units, from the strongest down."""
    rbm, cases, tiles = mnist.training(lab).model, [], []
    for digit in transitions.examples(lab):
        units, images = transitions.strokes(rbm, digit, N_STROKES)
        features, modes = rbm.weights.T[units], rbm.hidden_mode(digit)
        shades = 0.5 + features / (2 * np.abs(features).max(axis=1, keepdims=True))
        tiles.append(np.stack([np.vstack([np.full(784, 0.5), shades]), images], axis=1))
        cases.append(
            {
                "target": digit.tolist(),
                "h": modes[units].astype(float).round(2).tolist(),
                "L": round(float(proxies.active_units(modes))),
                "wrong": ((images > 0.5) != digit).sum(axis=1).tolist(),
                "colour": style.BLUE,
            }
        )
    toggle = ipywidgets.ToggleButtons(options=list("0123456789"), index=2, description="digit")
    slider = ipywidgets.SelectionSlider(
        options=range(N_STROKES + 1), index=5, description="units on"
    )
    return linked(_view(_Strokes, cases, np.array(tiles)), case=toggle, step=slider)


def morpher(lab: Lab) -> ipywidgets.VBox:
    """Return a slider from one digit to the next, in the RBM and in the Hopfield network."""
    cases, tiles = [], []
    for pair in transitions.PAIRS:
        routes = transitions.routes(lab, pair).values()
        tiles.append(np.stack([route.peaks for route in routes], axis=1))
        looks = zip(("RBM", "Hopfield"), (style.BLUE, style.RED), routes, strict=True)
        machines = [
            {
                "name": name,
                "colour": colour,
                "d": (route.peaks != route.peaks[0]).mean(axis=1).round(4).tolist(),
                "curve": np.c_[route.places, route.height].round(3).tolist(),
            }
            for name, colour, route in looks
        ]
        cases.append({"machines": machines})
    names = [f"{first}→{last}" for first, last in transitions.PAIRS]
    toggle = ipywidgets.ToggleButtons(options=names, index=7, description="digits")
    stops = [f"{share:.2f}" for share in transitions.SHARES]
    slider = ipywidgets.SelectionSlider(options=stops, index=8, description="δℓ/ℓ")
    return linked(_view(_Morph, cases, np.array(tiles)), case=toggle, step=slider)
