"""What the widgets share. They need no kernel: the browser links each control to its view."""

from pathlib import Path

import ipywidgets
import numpy as np

from rbm_core.plots import style


def script(*names: str) -> str:
    """Return the text of these JavaScript or CSS files, joined."""
    return "".join(Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names)


def palettes() -> dict[str, list[int]]:
    """Return the colours of digits and of weights for digit_paint.js: 256 times RGBA."""
    maps, levels = {"plain": style.UNSIGNED, "signed": style.SIGNED}, np.linspace(0, 1, 256)
    return {name: list(colours(levels, bytes=True).tobytes()) for name, colours in maps.items()}


def linked(view: ipywidgets.Widget, **controls: ipywidgets.Widget) -> ipywidgets.VBox:
    """Stack the controls above ``view``, whose trait of the same name follows each one's index."""
    for name, control in controls.items():
        setattr(view, name, control.index)
        ipywidgets.jslink((control, "index"), (view, name))
    return ipywidgets.VBox([*controls.values(), view])
