"""Figures of the sweep over sparsity: Fig. 4b-c, and supplement Figs. 2 and 5."""

from collections import defaultdict
from statistics import fmean
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from rbm_core import theory
from rbm_core._util.arrays import Array
from rbm_core._util.estimate import Estimate
from rbm_core.paper import Lab, mnist, replica, sparsity, sweep
from rbm_core.paper.estimate import Published, published_text
from rbm_core.plots import style
from rbm_core.plots.theory import LAW_COLOURS, magnetization_band

_EXPONENT_COLOURS = {1: style.BLUE, 2: style.RED, 3: style.GREEN}
_P_HAT, _INDEX = r"sparsity $\hat p$", r"index $\ell = \hat L \hat p$"


def _scatter(
    ax: Axes, columns: dict[str, Array], x: Array, y: Array, errors: Array | None = None
) -> None:
    """Draw a mark a machine: colour for x, shape for M, and filled if it was tempered."""
    large = columns["n_hidden"] > columns["n_hidden"].min()
    kinds = np.c_[columns["n_replicas"] > 1, columns["penalty_exponent"], large]
    for kind in np.unique(kinds, axis=0):
        (tempered, exponent, is_large), chosen = kind, (kinds == kind).all(axis=1)
        ax.errorbar(
            x[chosen],
            y[chosen],
            None if errors is None else errors[chosen],
            fmt="^" if is_large else "o",
            color=_EXPONENT_COLOURS[exponent],
            fillstyle="full" if tempered else "none",
            markersize=5.5,
            elinewidth=0.7,
        )


def _key(ax: Axes, columns: dict[str, Array], **place: Any) -> None:
    """Explain the marks of `_scatter`."""
    hollow: dict[str, Any] = {"color": style.INK, "linestyle": "none", "fillstyle": "none"}
    sizes = zip("o^", np.unique(columns["n_hidden"]), strict=False)
    handles = [
        *(Line2D([], [], color=_EXPONENT_COLOURS[x], lw=5, label=f"$x$ = {x}") for x in (2, 3)),
        *(Line2D([], [], marker=marker, label=f"$M$ = {size}", **hollow) for marker, size in sizes),
        Line2D([], [], marker="o", label="tempered", color=style.INK, linestyle="none"),
    ]
    ax.legend(handles=handles, handlelength=0.8, labelspacing=0.25, **place)


def _log_axis(axis: XAxis | YAxis, ticks: list[float]) -> None:
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})
    axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
    axis.set_minor_formatter(NullFormatter())


def _sparsity_axis(ax: Axes) -> None:
    _log_axis(ax.xaxis, [0.005, 0.01, 0.02, 0.05, 0.1])
    ax.set_xlabel(_P_HAT)


def _published_ranges(ax: Axes, ranges: dict[float, tuple[float, float]]) -> None:
    for k, (x, ends) in enumerate(ranges.items()):
        style.published(ax, [x, x], ends, linestyle=":", **({"label": None} if k else {}))


def penalties(lab: Lab) -> style.PanelFigure:
    """Draw p̂ against the penalty, and features from the densest machine to the sparsest."""
    fig, (left, right) = style.figure(
        2, alt="A stronger penalty leaves fewer weights, and shrinks features from strokes to dots."
    )
    columns = sweep.swept(lab)
    _scatter(left, columns, columns["penalty"], columns["p_hat"])
    left.set(xscale="log", xlabel=r"penalty $\lambda$", ylabel=_P_HAT, title="(a) The machines")
    _log_axis(left.yaxis, [0.005, 0.01, 0.02, 0.05, 0.1])
    _key(left, columns, loc="lower left")
    order = np.argsort(-columns["p_hat"])
    shown = order[np.rint(np.linspace(0, len(order) - 1, 4)).astype(int)]
    features = columns["features"][shown, 1:6].astype(float)
    features /= np.abs(features).max(axis=2, keepdims=True)
    style.image_grid(right, features.reshape(-1, 784), columns=5, signed=True)
    right.set_yticks(14 + 29 * np.arange(4), [f"{p:.3f}" for p in columns["p_hat"][shown]])
    right.tick_params(length=0)
    right.set(ylabel=_P_HAT, title="(b) Features, each scaled to ±1")
    return fig


def exponents(lab: Lab) -> style.PanelFigure:
    """Draw supplement Fig. 2, and how evenly each penalty treats the hidden units."""
    fig, (*tiles, norms, sizes) = style.figure(
        4,
        alt="With exponent 1 most features shrink to a faint dot while a few stay large. With "
        "exponent 2 their sizes are more even.",
    )
    rows = sweep.penalised(lab)
    largest = max(size for size, _ in rows)
    for letter, x, ax in zip("ab", (1, 2), tiles, strict=True):
        style.image_grid(ax, rows[largest, x]["features"], columns=4, signed=True, limit=0.5)
        ax.set_title(f"({letter}) $x$ = {x}, $M$ = {largest}")
    for (size, x), row in sorted(rows.items()):
        look: dict[str, Any] = {"color": _EXPONENT_COLOURS[x], "label": f"$x$ = {x}, $M$ = {size}"}
        look["linestyle"] = "-" if size == largest else "--"
        ranks = np.linspace(0, 1, size)
        norms.plot(ranks, np.sort(row["norms"])[::-1], **look)
        sizes.plot(ranks, np.sort(784 * row["feature_sparsity"])[::-1], **look)
    norms.set(xlabel="rank / $M$", ylabel="norm of the weights", title="(c) Strength of each unit")
    sizes.set(xlabel="rank / $M$", ylabel="effective pixels", title="(d) Size of each feature")
    norms.axhline(sweep.FAINT, color=style.GREY, linewidth=0.8)
    norms.legend(ncols=2, columnspacing=0.8, loc="upper right")
    norms.set_ylim(0, 1.2 * norms.get_ylim()[1])
    sizes.legend()
    return fig


def exponent_table(lab: Lab) -> style.Table:
    """Tabulate the machines of supplement Fig. 2."""
    rows, lines = sweep.penalised(lab), []
    for size, x in sorted(rows):
        found = sparsity.penalty_effect(lab, x, larger=size == max(rows)[0])
        counts = [round(found[key].value * size) for key in ("faint", "disconnected")]
        lines.append(
            [f"{size},\N{NO-BREAK SPACE}{x}", found["p_hat"], found["unevenness"].value, *counts]
        )
    return style.Table(["M, x", "p̂", "uneven.", "faint", "disconn."], lines)


def scaling(lab: Lab) -> style.PanelFigure:
    """Draw Fig. 4b, and the same points as the index, which the theory holds constant."""
    fig, (left, right) = style.figure(
        2,
        alt="The number of strong units falls as the weights get denser, then levels off near "
        "15. The index crosses the theory's constant value instead of staying on it.",
        height=3.3,
    )
    columns = sweep.swept(lab)
    p, cold = columns["p_hat"], 1 / float(np.median(columns["W2"]))
    span = np.array([0.8 * min(p.min(), 0.005), 1.2 * max(p.max(), 0.1)])
    for name, case in sparsity.theories(lab).items():
        ell, spread = case.best.ell, theory.ell_spread(case.best, 784, cold)
        for ax, unit in ((left, 1 / span), (right, np.ones(2))):
            ax.plot(span, ell * unit, color=LAW_COLOURS[name], label=name)
            bounds = np.outer(unit, [ell - spread, ell + spread])
            ax.plot(span, bounds, color=LAW_COLOURS[name], linestyle="--", linewidth=0.8)
    _published_ranges(left, sparsity.PUBLISHED_L)
    _scatter(left, columns, p, columns["L_hat"], columns["L_hat_error"])
    _scatter(right, columns, p, columns["ell"], p * columns["L_hat_error"])
    _log_axis(left.yaxis, [5, 10, 20, 50, 100])
    left.set(ylabel=r"strong units $\hat L$", ylim=(4, 130), title="(a) Strong units")
    right.set(ylabel=_INDEX, ylim=(0, None), title="(b) The index")
    for ax in (left, right):
        _sparsity_axis(ax)
    left.legend(loc="lower left")
    _key(right, columns, loc="upper left")
    return fig


def heterogeneity(lab: Lab) -> style.PanelFigure:
    """Draw supplement Fig. 5."""
    fig, (left, right) = style.figure(
        2,
        alt="Many pixels have almost no weights, and the rest spread up to three times the mean. "
        "The first lie on the border and the others in the centre.",
    )
    sites = sweep.swept(lab)["p_tilde"]
    left.hist(sites.ravel(), 40, density=True, color=LAW_COLOURS["heterogeneous"])
    left.set(xlabel=r"$\tilde p_i$", ylabel="density", title="(a) Connectivity of a pixel")
    image = right.imshow(sites.mean(axis=0).reshape(28, 28), vmin=0, interpolation="none")
    right.figure.colorbar(image, ax=right, label=r"mean $\tilde p_i$")
    right.set(xticks=[], yticks=[], frame_on=False, title="(b) Where they are")
    return fig


def magnetization(lab: Lab) -> style.PanelFigure:
    """Draw Fig. 4c, and how far each machine is from the heterogeneous theory."""
    fig, (left, right) = style.figure(
        2,
        alt="The magnetisation falls with the index. Most machines lie well below the homogeneous "
        "theory, and a little below the heterogeneous one. Large sparse machines lie above it.",
        height=3.3,
    )
    columns = sweep.swept(lab)
    ell, m, cold = columns["ell"], columns["m_tilde"], 1 / float(np.median(columns["W2"]))
    for name, case in sparsity.theories(lab).items():
        point = replica.ALPHA, case.theta_tilde, case.g_tilde, case.p_tilde
        magnetization_band(left, name, point, 784, cold)
    _published_ranges(left, sparsity.PUBLISHED_M_TILDE)
    _scatter(left, columns, ell, m, columns["m_tilde_error"])
    left.set(xlabel=_INDEX, ylabel=r"magnetisation $\tilde m$", title="(a) Magnetisation")
    left.legend()
    gaps = sparsity.magnetization_gaps(lab, "heterogeneous")
    _scatter(right, columns, columns["p_hat"], gaps, columns["m_tilde_error"])
    right.axhline(0, color=LAW_COLOURS["heterogeneous"])
    right.set(ylabel="machine − heterogeneous theory", title="(b) What is left")
    _sparsity_axis(right)
    right.set_ylim(top=max(np.nanmax(gaps), 0) + 0.12)
    _key(right, columns, loc="upper right", ncols=2, columnspacing=0.8)
    return fig


def equilibrium(lab: Lab) -> style.PanelFigure:
    """Draw two checks of the samples against real digits."""
    fig, (left, right) = style.figure(
        2,
        alt="The samples' activity scatters widely about that of MNIST, but their number of strong "
        "units stays near that of real digits.",
    )
    columns = sweep.swept(lab)
    _scatter(left, columns, columns["p_hat"], columns["activity"], columns["activity_error"])
    left.axhline(mnist.digits(lab)[0].mean(), color=style.GREY, label="real digits")
    left.set(ylabel="share of pixels on", title="(a) Activity of the samples")
    left.legend()
    _sparsity_axis(left)
    on_data = columns["L_hat_test"]
    right.plot(*[[on_data.min(), on_data.max()]] * 2, color=style.GREY)
    _scatter(right, columns, on_data, columns["L_hat"], columns["L_hat_error"])
    right.set(xlabel=r"$\hat L$ of real digits", ylabel=r"$\hat L$ of samples")
    right.set_title("(b) Strong units")
    _key(right, columns, loc="upper left")
    return fig


def estimate_table(
    columns: dict[str, dict[str, Estimate]], published: dict[str, Published], labels: dict[str, str]
) -> style.Table:
    """Tabulate estimates by their ``labels``, beside the published values."""
    lines = [
        [label, *(column[key] for column in columns.values()), published_text(published[key])]
        for key, label in labels.items()
    ]
    return style.Table(["", *columns, "published"], lines)


def origins_table(lab: Lab) -> style.Table:
    """Count the machines by the commit that trained them and their kind, with the mean cost."""
    seconds = defaultdict(list)
    for origin in (each["training"] for each in sweep.origins(lab)):
        kind = origin["settings"]["n_hidden"], origin["settings"]["n_replicas"], origin["commit"]
        seconds[kind].append(origin["cpu_seconds"])
    lines = [[len(costs), *kind, round(fmean(costs))] for kind, costs in sorted(seconds.items())]
    return style.Table(["machines", "M", "replicas", "at commit", "CPU s each"], lines)
