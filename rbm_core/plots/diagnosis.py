"""The figures of a diagnosis, and of the chapter on the reader's own data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from .. import proxies
from .._util.arrays import Array
from ..diagnosis import Diagnosis
from ..model import RBM
from ..paper import sweep
from ..paper.lab import Lab
from ..paper.mnist import digits, pretrained
from . import style

_SHOWN_IMAGES, _SHOWN_ROWS, _MOST_POINTS = 24, 40, 3000
_MARKERS = "*osP^X"
_STORED = Lab()


def _show_rows(
    ax: Axes, rows: Array, shape: Sequence[int] | None, *, signed: bool = False, name: str = ""
) -> None:
    """Draw rows as images if the data had that shape, and as a raster otherwise."""
    if shape is not None and len(shape) == 2:
        style.image_grid(ax, rows[:_SHOWN_IMAGES].reshape(-1, *shape), columns=6, signed=signed)
        return
    style.raster(ax, rows[:_SHOWN_ROWS], signed=signed, name=name)


def _show_features(ax: Axes, rbm: RBM) -> None:
    """Draw the strongest features. A site with categories shows the norm of its weights."""
    weights = rbm.dense_weights()[..., strongest_units(rbm, _SHOWN_ROWS)]
    rows = np.linalg.norm(weights, axis=1) if rbm.n_categories else weights
    shape = rbm.metadata.get("image_shape")
    _show_rows(ax, rows.T, shape, signed=not rbm.n_categories, name="feature")


def _show_states(ax: Axes, rbm: RBM, states: Array, name: str) -> None:
    """Draw states. Categories differ in colour."""
    _show_rows(ax, states, rbm.metadata.get("image_shape"), name=name)
    if rbm.n_categories:
        colours = colormaps["tab20"](np.arange(rbm.n_categories) * 2 % 19)
        colours[19:, :3] *= 0.6
        ax.images[0].set(cmap=ListedColormap(colours), clim=(-0.5, rbm.n_categories - 0.5))
        ax.images[0].set_interpolation("none")


def strongest_units(rbm: RBM, count: int) -> Array:
    """Return the hidden units with the largest weights, the largest first."""
    return np.argsort(-proxies.feature_strengths(rbm.weights), kind="stable")[:count]


def _plane(ax: Axes, machines: Mapping[str, Diagnosis]) -> None:
    """Draw machines on the plane of L̂ and p̂, beside those trained on MNIST."""
    table, rbm = sweep.swept(_STORED), pretrained("relu")
    ax.plot(table["p_hat"], table["L_hat"], ".", color=style.GREY, label="MNIST, penalised")
    active = proxies.active_units(rbm.hidden_mode(digits(_STORED)[1][:1000])).mean()
    ax.plot(
        proxies.weight_sparsity(rbm.weights), active, "v", color=style.INK, label="MNIST, Fig. 2"
    )
    for index, (name, found) in enumerate(machines.items()):
        p, count = found.proxies["p_hat"], found.proxies["L_hat"]
        look: dict[str, Any] = {"marker": _MARKERS[index % 6], "markersize": 7 if index else 12}
        look |= {"color": style.CYCLE[(index + 1) % 6], "linestyle": ""}
        # A logarithmic axis has no place for a machine with no active unit, or no weights.
        point = max(p.value, 1e-4), max(count.value, 0.5)
        ax.errorbar(*point, count.stderr if count.value > 0.5 else 0, p.stderr, **look)
        ax.plot([], [], label=name, **look)  # the legend's stubs of error bars would deform it
    ax.set(xscale="log", yscale="log", xlabel=r"sparsity $\hat p$", ylabel=r"active units $\hat L$")
    ax.set(xlim=(min(0.004, ax.get_xlim()[0]), 1.4), ylim=(0.4, max(150, ax.get_ylim()[1])))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(LogLocator())
        axis.set_major_formatter(FormatStrFormatter("%g"))
        axis.set_minor_formatter(NullFormatter())
    tight: dict[str, Any] = {"handletextpad": 0.1, "labelspacing": 0.2, "columnspacing": 0.8}
    ax.legend(loc="upper center", bbox_to_anchor=(0.45, -0.22), ncols=2, **tight)


def place_and_features(found: Diagnosis) -> style.PanelFigure:
    """Show the machine's place on the plane of L̂ and p̂, and its strongest features."""
    alt = "Active units against sparsity for this machine and MNIST's, and its strongest features."
    fig, (plane, features) = style.figure(2, alt=alt, height=3.1)
    _plane(plane, {"this machine": found})
    plane.set_title("Beside MNIST's machines")
    _show_features(features, found.rbm)
    features.set_title("The strongest features")
    return fig


def _against(ax: Axes, found: Diagnosis, name: str) -> None:
    truth = found.moments["data"][name]
    step = -(-max(len(truth), 1) // _MOST_POINTS)
    for start, moments in found.moments.items():
        if start != "data":
            points = truth[::step], moments[name][::step]
            ax.scatter(*points, s=9, alpha=0.6, linewidths=0, label=f"from {start}")
    ax.axline((truth[0],) * 2 if len(truth) else (0, 0), slope=1, color=style.GREY, linewidth=0.8)
    ax.set(xlabel="in the data", ylabel="in the samples", title=name.capitalize())
    low, high = ax.get_ylim()
    ax.set_ylim(low, high + 0.25 * (high - low))  # room for the legend
    ax.legend(loc="upper left", handletextpad=0.1, borderaxespad=0, labelspacing=0.2, markerscale=2)


def samples_and_data(found: Diagnosis) -> style.PanelFigure:
    """Show samples and, if there is data, its rows, means and correlations beside theirs."""
    alt = "Samples of the machine, beside the data if any, and their means and correlations."
    fig, axes = style.figure(1 if found.examples is None else 4, alt=alt)
    _show_states(axes[0], found.rbm, found.chains[found.start].visible, "chain")
    axes[0].set_title(f"Samples, from {found.start}")
    if found.examples is not None:
        _show_states(axes[1], found.rbm, found.examples, "row")
        axes[1].set_title(
            "The data, where those chains began" if found.start == "the data" else "Data"
        )
        _against(axes[2], found, "means")
        _against(axes[3], found, "correlations")
    return fig


def matched_parts(parts: Array, features: Array) -> style.PanelFigure:
    """Show planted parts (K, N) beside the features (K, N) that match them."""
    alt = "Planted parts and the learned features that match them, as two rasters that look alike."
    fig, (left, right) = style.figure(2, alt=alt, height=2.3)
    order = np.argsort(np.argmax(np.vstack([parts, np.ones(parts.shape[1])]), 0), kind="stable")
    _show_rows(left, parts[:, order], None, name="assembly")
    _show_rows(right, features[:, order], None, signed=True, name="its best feature")
    left.set(title="(a) Planted", xlabel="neuron, sorted by assembly")
    right.set(title="(b) Learned", xlabel="neuron, sorted by assembly")
    return fig


def compared(machines: Mapping[str, Diagnosis]) -> style.PanelFigure:
    """Show the strongest features of each machine, then all on the plane of L̂ and p̂."""
    alt = "The strongest features of each machine, and its active units against its sparsity."
    fig, axes = style.figure(len(machines) + 1, alt=alt, height=3.1)
    for ax, (name, found) in zip(axes, machines.items(), strict=False):
        _show_features(ax, found.rbm)
        ax.set_title(f"{name}: {found.regime}")
    _plane(axes[-1], machines)
    axes[-1].set_title("Beside MNIST's machines")
    return fig


def compared_table(machines: Mapping[str, Diagnosis]) -> style.Table:
    """Tabulate each machine's regime, its order, and how many distinct features are active."""
    keys = ("order", "features")
    rows = [
        [name, found.regime, *(f"{found.evidence[key].value:.2f}" for key in keys)]
        for name, found in machines.items()
    ]
    return style.Table(["", "regime", *keys], rows)
