"""Figures of the chapter on the model."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike
from scipy import stats

from rbm_core._util.arrays import Array
from rbm_core.model import RBM
from rbm_core.paper import small_machines as small
from rbm_core.plots import style

KIND_NAMES = {"relu": "ReLU", "bernoulli": "Bernoulli", "linear": "linear"}


def _layer(ax: Axes, x: ArrayLike, y: float, fills: list[ColorType], size: float) -> None:
    ax.scatter(x, [y] * len(fills), size, style.PAGE, zorder=3)
    ax.scatter(x, [y] * len(fills), size, fills, edgecolors=style.INK, zorder=4)


def architecture_and_units() -> style.PanelFigure:
    """Fig. 1a–b: the two layers, and the response of each kind of unit."""
    fig, (graph, curves) = style.figure(
        2, alt="A bipartite graph, and the step, straight and rectified responses of hidden units."
    )
    visible, hidden = np.linspace(0, 1, 6), np.linspace(0.15, 0.85, 4)
    for below, above in itertools.product(visible, hidden):
        graph.plot([below, above], [0, 1], color=style.GREY, linewidth=0.7)
    graph.plot([visible[-1], hidden[-1]], [0, 1], color=style.RED, linewidth=2)
    _layer(graph, visible, 0, [style.INK if on else "none" for on in (1, 0, 0, 1, 1, 0)], 300)
    _layer(graph, hidden, 1, [(style.BLUE, level) for level in (1, 0, 0.3, 0)], 300)
    graph.text(0.96, 0.5, r"$w_{i\mu}$", color=style.RED)
    graph.text(0.5, 1.2, r"$M$ hidden units $h_\mu$, thresholds $\theta_\mu$", ha="center")
    graph.text(0.5, -0.3, r"$N$ visible units $v_i$, fields $g_i$", ha="center")
    graph.set(xlim=(-0.1, 1.15), ylim=(-0.4, 1.4), title="(a) Two layers")
    graph.set_axis_off()

    x = np.linspace(-3, 3, 601)
    for (hidden_kind, name), width in zip(KIND_NAMES.items(), (3, 2, 1.2), strict=True):
        units = small.single_units(x, hidden_kind)
        (line,) = curves.plot(x, units.hidden_mode([0]), label=name, linewidth=width)
        curves.plot(x, units.hidden_mean([0]), "--", color=line.get_color(), linewidth=1)
    curves.set(xlabel=r"net input $I - \theta$", ylabel="$h$", ylim=(-1.5, 3))
    curves.set_title("(b) Mode (solid) and mean (dashed)")
    curves.legend()
    return fig


def regimes() -> style.PanelFigure:
    """Fig. 1c: a sketch of the hidden layer in each regime."""
    fig, (ax,) = style.figure(
        alt="Three rows of hidden units: one strong; all weak; a few strong and most silent.",
        height=2.2,
    )
    weak = 0.25
    rows = {
        "ferromagnetic": [weak] * 4 + [1] + [weak] * 7,
        "spin glass": [weak] * 12,
        "compositional": [0, 1, 0, 0, 1, weak, 0, 1, 0, 0, 1, 0],
    }
    for row, (name, levels) in enumerate(rows.items()):
        _layer(ax, range(12), -row, [(style.BLUE, level) for level in levels], 170)
        ax.text(-0.4, 0.3 - row, name)
    ax.set(xlim=(-0.6, 11.6), ylim=(-2.35, 0.7))
    ax.set_axis_off()
    return fig


def sampling_checks(rbm: RBM, states: Array) -> style.PanelFigure:
    """Sampled against exact laws: of the visible layer, and of a ReLU far below threshold."""
    fig, (law, tail) = style.figure(
        2, alt="Sampled frequencies lie on the exact probabilities, for v and for one ReLU."
    )
    exact = small.exact_law(rbm)
    law.axline((0.01, 0.01), (0.1, 0.1), color=style.GREY, linewidth=1)
    law.loglog(exact, small.frequencies(states), "o", markersize=4)
    law.set(xlabel="exact $P(v)$", ylabel="share of the chains", title="(a) Visible states")
    inputs = np.array([2.0, -1.0, -40.0])
    draws = small.single_units(inputs, "relu").sample_hidden(np.zeros((100_000, 1)))
    edges = np.geomspace(1e-3, 7, 50)
    for x, h in zip(inputs, draws.T, strict=True):
        shares = np.histogram(h, edges)[0] / len(h)
        tail.stairs(shares, edges, fill=True, alpha=0.45, label=f"$I - \\theta = {x:g}$")
        centres = np.sqrt(edges[1:] * edges[:-1])
        exact_shares = np.diff(stats.truncnorm(-x, np.inf, loc=x).cdf(edges))
        tail.plot(centres, exact_shares, color=style.INK, linewidth=0.8)
    tail.set(xscale="log", xlabel="$h$", ylabel="share of the draws", title="(b) One ReLU")
    tail.legend(loc="upper left")
    return fig


def interactions(rbm: RBM) -> style.PanelFigure:
    """The couplings between visible units that each kind of hidden unit leaves behind."""
    fig, (pairs, orders) = style.figure(
        2, alt="Linear units give exactly the Hopfield couplings and nothing of higher order."
    )
    hopfield = (rbm.weights @ rbm.weights.T)[np.triu_indices(rbm.n_visible, 1)]
    pairs.axline((0, 0), slope=1, color=style.GREY, linewidth=1)
    for (hidden, name), marker in zip(KIND_NAMES.items(), "os^", strict=True):
        machine = rbm.replace(hidden=hidden)
        pairs.plot(hopfield, small.couplings(machine), marker, markersize=4, label=name)
        sizes = small.largest_interactions(machine)[1:]
        orders.semilogy(range(2, rbm.n_visible + 1), sizes, marker + "-", label=name)
    pairs.set(xlabel=r"$\sum_\mu w_{i\mu} w_{j\mu}$", ylabel="coupling $J_{ij}$", title="(a) Pairs")
    orders.set(xlabel="units in the term", ylabel="largest coefficient", title="(b) All orders")
    orders.set_xticks(range(2, rbm.n_visible + 1))
    pairs.legend()
    orders.legend()
    return fig
