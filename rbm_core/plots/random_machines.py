"""Figures of simulated random RBMs, drawn against the replica theory."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from numpy.typing import ArrayLike

from rbm_core import theory
from rbm_core._util.arrays import Array
from rbm_core.ensemble import feature_states, random_rbm
from rbm_core.landscape import Descent
from rbm_core.paper import random_machines as protocol
from rbm_core.paper.estimate import mean_of
from rbm_core.paper.random_machines import CROSSTALK, FIG_3B, Melting, Retrieval
from rbm_core.plots import style

FEATURES = "features at the start, $L$"
SURVIVAL = "share that survives"
STRENGTH = r"$2h/(p\sqrt{N})$"
M_TILDE = r"magnetisation $\tilde m$"


def _shares(ax: Axes, x: ArrayLike, runs: list[Retrieval], **look: Any) -> None:
    """Plot survival, with Wilson's one-sigma interval, which does not vanish at 0 or 1."""
    share, n = np.array([(run.survived.mean(), run.survived.size) for run in runs]).T
    centre = (n * share + 0.5) / (n + 1)
    half = np.sqrt(n * share * (1 - share) + 0.25) / (n + 1)
    (line,) = ax.plot(x, share, "o-", markersize=4, linewidth=1, **look)
    ax.vlines(x, centre - half, centre + half, color=line.get_color(), linewidth=1)
    ax.set(ylabel=SURVIVAL, ylim=(-0.05, 1.05))


def _survivors(ax: Axes, runs: dict[Any, Retrieval], name: str, unit: float, **look: Any) -> None:
    """Plot the mean and standard error of a quantity over the runs that survived."""
    kept = {x: getattr(run, name)[run.survived] / unit for x, run in runs.items()}
    points = [(x, *mean_of(values)) for x, values in kept.items() if len(values) > 2]
    places, means, errors = np.reshape(points, (-1, 3)).T
    ax.errorbar(places, means, errors, fmt="o", markersize=4, **look)


def _predicted(name: str, states: list[theory.Solution | None]) -> Array:
    return np.array([getattr(state, name) if state else math.nan for state in states])


def votes() -> style.PanelFigure:
    """Draw three made-up features voting on twelve visible units."""
    fig, (ax,) = style.figure(
        alt="Three sparse features give plus and minus signs to twelve visible units. A unit is on "
        "where the signs add up to one or more. On one unit, two features cancel.",
        height=1.75,
    )
    signs = np.array(
        [
            [1, 0, 0, -1, 0, 1, 0, 0, 0, -1, 0, 0],
            [0, 1, 0, 0, 0, -1, 0, 1, 0, 0, -1, 0],
            [0, 0, 0, -1, 0, 0, -1, 1, 0, 0, 0, 1],
        ]
    )
    total, rows = signs.sum(axis=0), [0, 1, 2, 3.4, 4.8]
    for y, values in zip(rows, [*signs, total, total > 0], strict=True):
        for x, value in enumerate(values.astype(int)):
            colour = style.GREY if not value else style.RED if value > 0 else style.BLUE
            text = str(value) if y > 3 else ["", "+", "-"][value]
            box = x - 0.45, y - 0.45
            ax.add_patch(Rectangle(box, 0.9, 0.9, fc=colour, alpha=0.45 if value else 0.12))
            ax.text(x, y, text.replace("-", "−"), ha="center", va="center_baseline", fontsize=9)
    ax.set_yticks(rows, ["feature 1", "feature 2", "feature 3", "vote $W_i$", "state $v_i$"])
    ax.set_xticks(range(12), [str(i + 1) for i in range(12)])
    ax.set(xlim=(-0.5, 11.5), ylim=(5.3, -0.5), xlabel="visible unit $i$", frame_on=False)
    ax.tick_params(length=0)
    return fig


def crosstalk(n_visible: int = 5000, L: int = 5) -> style.PanelFigure:
    """Draw the inputs of both layers in a state made by voting, with and without a threshold."""
    fig, (left, right) = style.figure(
        2,
        alt="Five hidden units have a large input and thousands a small one. Without a threshold "
        "these blur the inputs of the visible units; with it the votes form sharp peaks.",
    )
    rbm = random_rbm(n_visible, **FIG_3B)
    inputs = rbm.hidden_input(feature_states(rbm, np.arange(L)))
    left.hist(inputs, np.arange(-0.6, 3.4, 0.06).tolist(), color=style.GREY, log=True)
    left.text(0.55, 20, f"{rbm.n_hidden - L:,} weak")
    left.text(inputs[:L].mean(), 4, f"{L} strong", ha="center")
    bins = np.linspace(-1.1, 0.9, 67).tolist()
    for theta, colour in ((0.0, style.RED), (FIG_3B["theta"], style.BLUE)):
        look: dict[str, Any] = {"color": colour, "label": rf"$\theta$ = {theta:g}"}
        left.axvline(theta, **look)
        felt = (rbm.fields + rbm.weights @ np.maximum(inputs - theta, 0)) / FIG_3B["p"]
        right.hist(felt, bins, histtype="step", linewidth=1.4, **look)
    right.axvline(0, color=style.INK, linewidth=0.8)
    left.set(xlabel=r"input $I_\mu$", ylabel="hidden units", title="(a) What hidden units feel")
    right.set(xlabel="input / $p$ (on if positive)", ylabel="visible units")
    right.set_title("(b) What visible units feel")
    left.legend()
    right.legend()
    return fig


def regimes(ends: dict[str, Descent]) -> style.PanelFigure:
    """Draw the hidden layer at the end of a descent in each regime (Fig. 1c)."""
    fig, axes = style.figure(
        len(ends) + 1,
        alt="The ferromagnet has one strong hidden unit, the spin glass many weak ones, and the "
        "compositional state six strong ones in a silent layer.",
        height=2.2,
    )
    colours = style.GREEN, style.RED, style.BLUE
    for ax, letter, colour, (name, end) in zip(axes, "abc", colours, ends.items(), strict=False):
        p = protocol.REGIMES[name][1]["p"]
        scaled = 2 * end.hidden / (p * math.sqrt(len(end.visible)))
        ax.bar(np.arange(40), scaled[:40], color=colour)
        ax.set(xlabel="the first 40 hidden units", ylabel=STRENGTH, ylim=(0, 1.05))
        ax.set_title(f"({letter}) {name.capitalize()}")
        ranked = np.sort(scaled[scaled > 1e-4])[::-1]
        look: dict[str, Any] = {"color": colour, "marker": "o", "markevery": [0], "markersize": 3}
        axes[-1].plot(np.arange(len(ranked)) + 1, ranked, label=name, **look)
    axes[-1].set(xscale="log", xlabel="rank", ylabel=STRENGTH, ylim=(0, 1.05))
    axes[-1].set_title("(d) All active units, ranked")
    axes[-1].legend()
    return fig


def magnetizations(runs: dict[int, Retrieval], n_visible: int) -> style.PanelFigure:
    """Draw Fig. 3b: the magnetisation, and the chance of survival, against L."""
    fig, (left, right) = style.figure(
        2,
        alt="Simulated magnetisations lie on the theory's curve. Nearly all states survive up to "
        "ten features, and almost none at thirteen.",
    )
    counts = list(runs)
    states = [theory.solve(L, **FIG_3B) for L in counts]
    left.plot(counts, _predicted("m_tilde", states), color=style.RED, label="theory")
    _survivors(left, runs, "m_tilde", 1, color=style.BLUE, label="simulation")
    crosses = protocol.PUBLISHED_M_TILDE
    style.published(left, np.arange(len(crosses)) + 1, crosses, label="published theory")
    left.set(ylabel=M_TILDE, title="(a) States that survive")
    _shares(right, counts, list(runs.values()), label="simulation")
    style.published(right, *zip(*protocol.PUBLISHED_SURVIVAL.items(), strict=True))
    last = protocol.most_features(n_visible)
    right.axvline(last + 0.5, color=style.RED, linestyle="--", label="theory's limit at this $N$")
    right.set_title("(b) Survival")
    for ax in (left, right):
        ax.set(xlabel=FEATURES, xticks=counts[::2])
        ax.legend()
    return fig


def sizes(runs: dict[int, dict[int, Retrieval]], L: int) -> style.PanelFigure:
    """Draw survival, and the energy of L features, for machines of several sizes."""
    fig, (left, right) = style.figure(
        2,
        alt="Larger machines hold more features, and their energy approaches the infinite-size "
        "theory as one over the square root of the size.",
    )
    for n_visible, by_count in runs.items():
        _shares(left, list(by_count), list(by_count.values()), label=f"{n_visible:,}")
    left.axvline(
        protocol.most_features(echo="sticky") + 0.5, color=style.INK, linestyle="--", linewidth=1
    )
    left.set(xlabel=FEATURES, xticks=range(1, 17, 2), title="(a) Survival")
    left.legend(title="$N$", loc="lower left")
    unit = 1e-3 * FIG_3B["p"]
    grid = np.geomspace(0.8 * min(runs), 1e9, 40).round()
    states = [theory.solve(L, **FIG_3B, n_visible=int(size)) for size in grid]
    right.plot(
        grid**-0.5, _predicted("energy", states) / unit, color=style.RED, label="theory at $N$"
    )
    (limit,) = _predicted("energy", [theory.solve(L, **FIG_3B)]) / unit
    right.axhline(limit, color=style.INK, linestyle="--", linewidth=1, label=r"$N = \infty$")
    by_size = {n_visible**-0.5: by_count[L] for n_visible, by_count in runs.items()}
    _survivors(right, by_size, "energy", unit, color=style.BLUE, label="simulation")
    right.set(xlabel=r"$1/\sqrt{N}$", ylabel=r"energy $10^3\,e$", title=f"(b) Energy at $L$ = {L}")
    right.legend()
    return fig


def size_table(runs: dict[int, dict[int, Retrieval]]) -> style.Table:
    """Tabulate how many features a machine of each size holds, beside both predictions."""
    halves = {n_visible: protocol.half_way(by_count) for n_visible, by_count in runs.items()}
    lines = [
        [n or "∞", half, protocol.most_features(n), protocol.most_features(n, "sticky")]
        for n, half in [*halves.items(), (None, None)]
    ]
    return style.Table(["N", "L at half survival", "largest L, theory", "largest L, sticky"], lines)


def dynamics(scans: dict[int, dict[str, dict[float, Retrieval]]], L: int) -> style.PanelFigure:
    """Draw, for both dynamics, survival in the smaller machines and flips in the larger ones."""
    fig, (left, right) = style.figure(
        2,
        alt="Single flips lose the state at the replica theory's critical load. Alternating "
        "updates keep it about a quarter longer, and flip fewer units.",
    )
    small, large = sorted(scans)
    echoes: dict[str, Any] = {"single-flip": 0.5, "alternating": "sticky"}
    for (name, echo), colour in zip(echoes.items(), style.CYCLE, strict=False):
        model = {"L": L, "echo": echo, **CROSSTALK}
        dashed: dict[str, Any] = {"color": colour, "linestyle": "--", "linewidth": 1}
        runs = scans[small][name]
        _shares(left, list(runs), list(runs.values()), color=colour, label=name)
        left.axvline(theory.critical_alpha(**model, n_visible=small) or 0.0, **dashed)
        runs = scans[large][name]
        alphas = np.linspace(0.95 * min(runs), 1.05 * max(runs), 40)
        states = [theory.solve(**model, alpha=alpha, n_visible=large) for alpha in (0, *alphas)]
        activities = large * _predicted("activity", states)
        right.plot(alphas, activities[1:] - activities[0], **dashed)
        _survivors(right, runs, "recruited", 1 / large, color=colour, label=name)
    left.set(xlabel=r"load $\alpha$", title=f"(a) Survival, $N$ = {small:,}")
    right.set(xlabel=r"load $\alpha$", ylabel="visible units gained")
    right.set_title(f"(b) Below capacity, $N$ = {large:,}")
    left.legend(loc="lower left", handlelength=1, borderaxespad=0.2)
    right.legend(loc="upper left")
    return fig


def melting(scans: dict[float, Melting]) -> style.PanelFigure:
    """Draw the magnetisation against T, and against T/p, for each p."""
    fig, (left, right) = style.figure(
        2,
        alt="Sparser machines melt at lower temperatures, and the curves come together when the "
        "temperature is divided by p.",
    )
    for (p, scan), colour in zip(scans.items(), style.CYCLE, strict=False):
        look: dict[str, Any] = {"color": colour, "markersize": 4, "label": f"$p$ = {p}"}
        left.errorbar(p * scan.temperatures, scan.m_tilde, scan.stderr, fmt="o-", **look)
        right.errorbar(scan.temperatures, scan.m_tilde, scan.stderr, fmt="o", **look)
        right.plot(scan.temperatures, scan.predicted, color=colour, linestyle="--", linewidth=1)
    left.set(xscale="log", xlabel="temperature $T$", ylabel=M_TILDE, title="(a) Melting")
    right.set(xlabel="$T/p$", ylabel=M_TILDE, title="(b) Rescaled; dashed: mean field")
    right.legend()
    left.legend(loc="lower left")
    return fig
