"""A trained machine that runs in the browser: draw a digit, see its strokes, and let it wander."""

from typing import Any

import anywidget
import numpy as np
import traitlets
from numpy.typing import ArrayLike

from rbm_core.model import RBM
from rbm_core.plots._widgets import palettes, script

__all__ = ["live_machine"]

N_STROKES = 27  # with the switch for the weak ones, four rows of seven
_N_EXAMPLES = 8  # of each digit


class _View(anywidget.AnyWidget):
    _esm = script("digit_paint.js", "live_rbm.js", "live_pad.js", "live_machine.js")
    _css = script("live_machine.css")
    machine = traitlets.Dict().tag(sync=True)
    weights = traitlets.Bytes().tag(sync=True)
    examples = traitlets.List(traitlets.List()).tag(sync=True)
    palettes = traitlets.Dict().tag(sync=True)


def live_machine(rbm: RBM, digits: ArrayLike, labels: ArrayLike) -> anywidget.AnyWidget:
    """Return a drawing pad, the strokes of what is on it, and a button that runs a Gibbs chain.

    The machine must have ReLU hidden units and 28 × 28 pixels. The reader can also pick from the
    first few of ``digits``, (rows, 784), that bear each of the ``labels``.
    """
    if rbm.hidden != "relu" or rbm.weights.shape[:-1] != (784,):
        raise ValueError(f"The widget runs ReLU machines on 784 pixels, not {rbm}.")
    digits, labels, weights = (
        rbm.encode(np.asarray(digits)),
        np.asarray(labels),
        rbm.dense_weights(),
    )
    # 16 bits a weight keep 400 hidden units within a megabyte of the page.
    unit = float(np.abs(weights).max()) / 32767 or 1.0
    machine: dict[str, Any] = {
        "fields": rbm.fields.astype(float).round(5).tolist(),
        "thresholds": rbm.thresholds.astype(float).round(5).tolist(),
        "unit": unit,
        "n_strokes": min(N_STROKES, rbm.n_hidden),
    }
    examples = [
        [
            str(label),
            [np.flatnonzero(row).tolist() for row in digits[labels == label][:_N_EXAMPLES]],
        ]
        for label in np.unique(labels)
    ]
    return _View(
        machine=machine,
        weights=np.rint(weights.T / unit).astype("<i2").tobytes(),
        examples=examples,
        palettes=palettes(),
    )
