"""The one figure style: colour-blind safe, at home on light and dark pages, legible on a phone.

For example::

    fig, (left, right) = style.figure(2, alt="Sparsity falls and weights grow with training.")
    left.plot(epochs, sparsity, label="this run")
    style.published(left, [1, 5, 25], [0.355, 0.232, 0.158])
    left.legend()
    style.image_grid(right, weights.T[:16], signed=True)

Matplotlib's global settings are left alone, and pyplot is not used.
"""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import normalize_kwargs
from matplotlib.colors import LinearSegmentedColormap, to_rgba_array
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from rbm_core._util.arrays import Array
from rbm_core.plots._display import PanelFigure, Table

__all__ = ["PanelFigure", "Table", "figure", "image_grid", "published", "published_line"]

# Okabe and Ito's hues. The first five have a contrast of 3 or more on both light and dark pages.
BLUE = "#1f83c4"
RED = "#d55e00"
GREEN = "#009e73"
PURPLE = "#cc79a7"
GREY = "#858585"
ORANGE = "#e69f00"
SKY = "#56b4e9"
CYCLE = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY)
INK = "#000000"  # shown in the page's text colour
PAGE = "#ffffff"  # shown in the page's background colour

SIGNED = LinearSegmentedColormap.from_list("signed", ["#053061", BLUE, "#f7f7f7", RED, "#67200a"])
UNSIGNED = LinearSegmentedColormap.from_list("unsigned", ["#f7f7f7", "#111111"])

_PANEL_INCHES = 3.6  # on a 390 px phone, 10 pt text is then 13 px high


def figure(n_panels: int = 1, *, alt: str, height: float = 2.8) -> tuple[PanelFigure, list[Axes]]:
    """Return a figure and its ``n_panels`` axes: two abreast on a desk, stacked on a phone.

    ``alt`` describes the figure to a reader who cannot see it; ``height`` is a panel's, in inches.
    Panels may part company, so give each its own labels, legend and colour bar
    (``ax.figure.colorbar``), and title them with ``ax.set_title``.
    """
    if n_panels < 1:
        raise ValueError(f"A figure needs at least one panel, not {n_panels}.")
    columns, rows = min(n_panels, 2), math.ceil(n_panels / 2)
    fig = PanelFigure(alt, figsize=(_PANEL_INCHES * columns, height * rows), layout="constrained")
    grid = fig.add_gridspec(rows, columns, wspace=0, hspace=0)
    axes = [fig.add_subfigure(grid[index]).add_subplot() for index in range(n_panels)]
    for ax in axes:
        ax.set_prop_cycle(color=CYCLE)
        ax.set_facecolor("none")
        ax.spines[["top", "right"]].set_visible(False)
        ax.tick_params(labelsize=9, grid_color=GREY, grid_alpha=0.25)
    return fig, axes


def published(ax: Axes, x: ArrayLike, y: ArrayLike, **line: Any) -> Line2D:
    """Mark published points with hollow diamonds, a marker kept for this purpose alone.

    The points (``x``, ``y``) are drawn on ``ax``, with ``line`` as the options of its ``plot``.
    """
    marks = {"marker": "D", "markersize": 5, "fillstyle": "none", "linestyle": "none", "zorder": 5}
    return ax.plot(x, y, **_published_look(marks, line))[0]


def published_line(
    ax: Axes, *, x: float | None = None, y: float | None = None, **line: Any
) -> Line2D:
    """Mark one published value with a dotted line, upright at ``x`` or level at ``y``.

    It is drawn on ``ax``, with ``line`` as Matplotlib's options for a line.
    """
    look = _published_look({"linestyle": ":", "linewidth": 1.4}, line)
    if x is not None and y is None:
        return ax.axvline(x, **look)
    if y is not None and x is None:
        return ax.axhline(y, **look)
    raise ValueError("Give exactly one of x and y.")


def _published_look(look: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    return {"color": INK, "label": "published", **look, **normalize_kwargs(changes, Line2D)}


def mosaic(tiles: Array, columns: int, gap: float) -> Array:
    """Join tiles (n, height, width) row by row, with a line of ``gap`` below and right of each."""
    count, height, width = tiles.shape
    padded = np.pad(tiles, [(0, -count % columns), (0, 1), (0, 1)], constant_values=gap)
    rows = padded.reshape(-1, columns, height + 1, width + 1)
    return rows.swapaxes(1, 2).reshape(-1, columns * (width + 1))


def image_grid(
    ax: Axes,
    images: ArrayLike,
    *,
    columns: int | None = None,
    signed: bool = False,
    limit: float | None = None,
) -> AxesImage:
    """Tile ``images``, of shape (n, height, width) or (n, side²), row by row on one colour scale.

    Digits run from white at 0 to black at ``limit``. ``signed`` weights run from blue at
    ``-limit`` to red at ``limit``, with a colour bar. The default limit is the largest magnitude.

    The grid is drawn on ``ax``, with ``columns`` images in a row.
    """
    tiles = np.asarray(images, dtype=float)
    if tiles.ndim == 2 and (side := math.isqrt(tiles.shape[1])) ** 2 == tiles.shape[1]:
        tiles = tiles.reshape(len(tiles), side, side)
    if tiles.ndim != 3 or tiles.size == 0:
        raise ValueError(f"Give images of shape (n, height, width) or (n, side²): {tiles.shape}.")
    # NaN is transparent, so the page shows through the gaps.
    picture = mosaic(tiles, columns or math.ceil(math.sqrt(len(tiles))), np.nan)[:-1, :-1]
    limit = limit or float(np.nanmax(np.abs(tiles))) or 1.0
    colours, lowest = (SIGNED, -limit) if signed else (UNSIGNED, 0)
    image = ax.imshow(picture, cmap=colours, vmin=lowest, vmax=limit, interpolation="none")
    ax.set(xticks=[], yticks=[], frame_on=False)
    if signed:
        bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0.1, 0.035, 0.8)))
        bar.ax.tick_params(labelsize=9)
    return image


def raster(ax: Axes, rows: Array, *, signed: bool = False, name: str = "") -> None:
    """Draw rows that are not images, one a line, with a key. The page shows through the zeros."""
    limit = float(np.abs(rows).max()) or 1.0
    shades = [(BLUE, 1), (BLUE, 0), (RED, 0), (RED, 1)] if signed else [(BLUE, 0), (BLUE, 1)]
    stops = (0, 0.5, 0.5, 1) if signed else (0, 1)
    colours = LinearSegmentedColormap.from_list(
        "", list(zip(stops, to_rgba_array(shades), strict=True))
    )
    smoothing = "none" if rows.shape[1] <= 1500 else "antialiased"
    image = ax.imshow(
        rows, colours, vmin=-limit * signed, vmax=limit, aspect="auto", interpolation=smoothing
    )
    ax.set(xlabel="visible unit", ylabel=name)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    bar = ax.figure.colorbar(image, ax=ax)
    bar.ax.tick_params(labelsize=9)
    if rows.dtype.kind != "f":
        image.set(cmap=colours.resampled(2), clim=(-0.5, 1.5))
        bar.set_ticks([0, 1], labels=["off", "on"])
