"""The figures of a diagnosis, and of the chapter on the reader's own data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from .. import proxies
from .._util.arrays import Array
from ..diagnosis import Assemblies, Diagnosis
from ..diagnosis.features import unit_names
from ..model import RBM
from ..paper import sweep
from ..paper.lab import Lab
from ..paper.mnist import digits, pretrained
from . import style

_SHOWN_IMAGES, _SHOWN_ROWS, _SHOWN_FEATURES, _NAMED_UNITS, _NAME_LENGTH = 24, 40, 18, 24, 12
_SHOWN_COURSES, _COURSE_ROWS = 6, 150
_MARKERS = "*osP^X"
_STORED = Lab()


def _show_rows(ax: Axes, rbm: RBM, rows: Array, name: str, signed: bool = False) -> bool:
    """Draw rows as images if the data had that shape, or else as a raster. Tell if it is that."""
    if len(shape := rbm.metadata.get("image_shape") or ()) == 2 and min(shape) > 2:
        style.image_grid(ax, rows[:_SHOWN_IMAGES].reshape(-1, *shape), columns=6, signed=signed)
        return False
    style.raster(ax, rows[:_SHOWN_ROWS], signed=signed, name=name)
    names = unit_names(rbm)
    ticks = np.unique(np.linspace(0, len(names) - 1, 6).round().astype(int))
    ticks = np.arange(len(names)) if len(names) <= _NAMED_UNITS else ticks
    labels = [
        n if len(n) <= _NAME_LENGTH else f"…{n[1 - _NAME_LENGTH :]}" for n in np.take(names, ticks)
    ]
    turn = 90 * (len(ticks) * max(map(len, labels)) > 24)
    ax.set_xticks(ticks, labels, rotation=turn, fontsize=8, parse_math=False)
    return True


def _show_features(ax: Axes, rbm: RBM, units: Any = None, values: Any = None) -> None:
    """Draw the strongest weights, or these units' ``values``. Categories show their norm."""
    if units is None:
        values = rbm.dense_weights()[..., units := strongest_units(rbm, _SHOWN_FEATURES)]
    rows = np.linalg.norm(values, axis=1) if rbm.n_categories else values
    if _show_rows(ax, rbm, rows.T, "hidden unit", not rbm.n_categories):
        ax.set_yticks(range(len(units)), map(str, units), fontsize=8)


def _show_states(ax: Axes, rbm: RBM, states: Array, name: str) -> None:
    """Draw states. Categories differ in colour."""
    _show_rows(ax, rbm, states, name)
    if q := rbm.n_categories:
        colours, image = colormaps["tab20"](np.arange(q) * 2 % 19), ax.images[0]
        colours[19:, :3] *= 0.6
        image.set(cmap=ListedColormap(colours), clim=(-0.5, q - 0.5), interpolation="none")
        labels = [str(each)[:_NAME_LENGTH] for each in rbm.metadata.get("alphabet") or range(q)]
        if image.colorbar:
            step = 1 + q // 25
            image.colorbar.set_ticks(
                range(0, q, step), labels=labels[::step], size=7, parse_math=False
            )


def _show_courses(ax: Axes, features: Assemblies) -> None:
    courses = features.activity[:_COURSE_ROWS, :_SHOWN_COURSES].T
    for k, course in enumerate(courses):
        ax.plot(0.85 * (course - course.min()) / (np.ptp(course) or 1) - k, linewidth=0.9)
    ax.set_yticks(-np.arange(len(courses)), [each[0] for each in features.units[: len(courses)]])
    ax.set(xlabel="row of the data", ylabel="hidden unit", title="Their activity")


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


def place(found: Diagnosis) -> style.PanelFigure:
    """Show the machine's place on the plane of L̂ and p̂."""
    alt = "Active units against sparsity, for this machine and for MNIST's."
    fig, (plane,) = style.figure(alt=alt, height=3.1)
    _plane(plane, {"this machine": found})
    return fig


def features_and_samples(found: Diagnosis) -> style.PanelFigure:
    """Show the strongest features and some samples; with data, also their activity and its rows."""
    alt = "The strongest features, and samples of the machine beside rows of any data."
    rbm, start = found.rbm, "annealing" if found.match else found.start
    fig, axes = style.figure(2 + 2 * bool(found.assemblies) + bool(found.match), alt=alt, height=3)
    if distinct := found.assemblies:
        units = [each[0] for each in distinct.units[:_SHOWN_FEATURES]]
        _show_features(ax := axes.pop(0), rbm, units, distinct.loadings[..., : len(units)])
        ax.set_title("The distinct features' loadings")
        _show_courses(axes.pop(0), distinct)
    if found.examples is not None:
        _show_states(axes[0], rbm, found.examples, "random row")
        axes[0].set_title("The data")
    _show_states(axes[-2], rbm, found.chains[start].visible, "sample")
    axes[-2].set_title(f"Samples, from {start}")
    _show_features(axes[-1], rbm)
    axes[-1].set_title("The strongest hidden units' weights")
    return fig


def matched_parts(parts: Array, features: Array) -> style.PanelFigure:
    """Show planted parts (K, N) beside the features (K, N) that match them."""
    alt = "Planted parts and the learned features that match them, as two rasters that look alike."
    fig, (left, right) = style.figure(2, alt=alt, height=2.3)
    order = np.argsort(np.argmax(np.vstack([parts, np.ones(parts.shape[1])]), 0), kind="stable")
    style.raster(left, parts[:, order], name="assembly")
    style.raster(right, features[:, order], signed=True, name="its feature")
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
    """Tabulate each machine's regime, and the evidence that decides it."""
    keys = ("found", "prototypes", "density")
    rows = [
        [name, found.regime, *(found.evidence[key] for key in keys)]
        for name, found in machines.items()
    ]
    return style.Table(["", "regime", *keys], rows)
