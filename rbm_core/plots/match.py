"""The figures that compare a machine's samples with its data."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._util.arrays import Array
from ..diagnosis import Match
from . import style

_SIDES = ("data", style.GREY), ("samples", style.BLUE)
_MOST_POINTS, _MOST_BINS = 3000, 60


def _laws(ax: Axes, laws: Array, names: tuple[str, str], unit: str) -> None:
    """Draw two laws of a whole number, in wider bins if they are broad."""
    first, *_, last = np.flatnonzero(laws.any(axis=0)).repeat(2)
    edges = np.arange(first, last + 1 + (step := 1 + (last - first) // _MOST_BINS), step)
    for law, name, (_, colour), is_data in zip(laws, names, _SIDES, (True, False), strict=True):
        heights = np.add.reduceat(law, edges[:-1])
        look = {"fill": True, "alpha": 0.45} if is_data else {"linewidth": 1.6}
        ax.stairs(heights, edges - 0.5, color=colour, label=name, **look)  # type: ignore[arg-type]
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    ax.set(xlabel=unit, ylabel="share", ylim=(0, 1.35 * ax.get_ylim()[1]))
    ax.legend(loc="upper right", borderaxespad=0, labelspacing=0.2)


def frequencies(match: Match, categorical: bool = False) -> style.PanelFigure:
    """Show data and samples on principal components, the clusters' shares, and the activity."""
    alt = "Data and samples on two principal components, their clusters' shares and their activity."
    fig, (*clouds, bars, active) = style.figure(4, alt=alt, height=2.6)
    clusters, colours = match.clusters, np.array([*style.CYCLE, style.GREY, "#8c6d31"])
    every, numbers = np.vstack(clusters.points), 1 + np.arange(clusters.shares.shape[1])
    for k, (ax, (name, colour)) in enumerate(zip(clouds, _SIDES, strict=True)):
        x, y = clusters.points[k].T[[0, -1]]
        ax.scatter(x, y, 8, colours[clusters.labels[k]], alpha=0.6, linewidths=0)
        ax.update_datalim(every[:, [0, -1]])
        ax.set(xlabel="first component", ylabel="second", title=f"The {name}, by cluster")
        bars.bar(numbers + 0.4 * k - 0.2, clusters.shares[k], 0.4, color=colour, label=name)
    bars.set(xticks=numbers, xlabel="cluster", ylabel="share", title="The clusters' shares")
    bars.set(xlim=(0.3, max(numbers[-1], 3) + 0.7), ylim=(0, 1.3 * clusters.shares.max()))
    for label, colour in zip(bars.get_xticklabels(), colours, strict=False):
        label.set(color=colour, weight="bold")
    bars.legend(loc="upper right", ncols=2, borderaxespad=0)
    unit = "sites unlike the consensus" if categorical else "units on"
    _laws(active, match.active, ("data", "samples"), unit)
    active.set_title(f"The number of {unit}")
    return fig


def details(match: Match) -> style.PanelFigure:
    """Show the samples' means and correlations against the data's, and their nearest rows."""
    alt = "Means and correlations of the samples against the data's, and distances to its rows."
    fig, (*axes, near) = style.figure(3, alt=alt, height=2.6)
    for ax, (name, (truth, own, _, noise, *_)) in zip(axes, match.moments.items(), strict=True):
        step = 1 + len(truth) // _MOST_POINTS
        ax.scatter(truth[::step], own[::step], s=9, alpha=0.6, linewidths=0)
        ends = np.array(ax.get_xlim())
        band = ends - 2 * noise, ends + 2 * noise
        ax.fill_between(ends, *band, color=style.GREY, alpha=0.3, lw=0, label="twice the noise")
        ax.plot(ends, ends, color=style.GREY, linewidth=0.8)
        ax.set(xlabel="in the data", ylabel="in the samples", title=name.capitalize())
        ax.xaxis.set_major_locator(MaxNLocator(5))
        ax.legend(loc="upper left", borderaxespad=0)
    gaps = [np.nan_to_num(each, posinf=0).round().astype(int) for each in match.copying.distances]
    laws = [np.bincount(each, minlength=np.hstack(gaps).max() + 1) / len(each) for each in gaps]
    _laws(near, np.array(laws), ("from another row", "from a sample"), "units that differ")
    near.set_title(f"Distance to the nearest {'training ' * match.sees_copies}row")
    return fig
