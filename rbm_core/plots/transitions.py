"""Figures of gradual transitions: Fig. 4d, and chains that change digit."""

import numpy as np
from matplotlib.axes import Axes

from rbm_core import theory
from rbm_core.paper import Lab, distances, equilibrium, sparsity, sweep, transitions
from rbm_core.plots import style
from rbm_core.plots.theory import LAW_COLOURS

_SHARE = r"strong units changed $\delta\ell/\ell$"
_TIME = "Gibbs steps from the change"
_STEPS = transitions.STEPS_PER_FRAME * np.arange(
    -transitions.HALF_WINDOW, transitions.HALF_WINDOW + 1
)
_MOVERS = {"RBM": style.BLUE, "warm Hopfield": style.RED}


def distance(lab: Lab) -> style.PanelFigure:
    """Draw Fig. 4d, and how many pairs of digits each point has."""
    fig, (left, right) = style.figure(
        2,
        alt="The distance grows smoothly with the share of strong units changed, in the theory, "
        "in random machines and on MNIST. Nearly all pairs of digits share few strong units.",
        height=3.5,
    )
    shares, measured = np.linspace(0, 1, 41), distances.on_mnist(lab)
    for name, case in sparsity.theories(lab).items():
        curve = [theory.distance(case.best, share * case.best.ell) for share in shares]
        simulated = distances.on_random_machines(lab)[name]
        left.plot(shares, curve, color=LAW_COLOURS[name], label=name)
        left.plot(simulated.shares, simulated.mean, "x", color=LAW_COLOURS[name], markersize=5)
    left.plot([], [], "x", color=style.INK, markersize=5, label="random RBMs")
    left.plot(measured.shares, measured.mean, "o", color=style.RED, markersize=4, label="MNIST")
    band = measured.mean - measured.spread, measured.mean + measured.spread
    left.fill_between(measured.shares, *band, color=style.RED, alpha=0.2, linewidth=0)
    style.published(left, *zip(*distances.PUBLISHED.items(), strict=True))
    left.set(xlabel=_SHARE, ylabel="distance $d$", ylim=(0, 0.3), title="(a) Distance")
    left.legend(loc="upper left", labelspacing=0.25)
    right.bar(measured.shares, measured.pairs, 0.04, color=style.RED, log=True)
    right.set(xlabel=_SHARE, ylabel="pairs", title="(b) Pairs of test digits")
    return fig


def _raster(ax: Axes, chains: transitions.Walk, passage: transitions.Passage) -> None:
    states = chains.window(chains.states, passage)
    modes = np.maximum(chains.rbm.hidden_mode(states), 0)
    units = np.argsort(-sweep.strong_units(chains.rbm, states).mean(axis=0))[:50]
    units = units[
        np.argsort(_STEPS @ modes[:, units] ** 2 / (1e-9 + (modes[:, units] ** 2).sum(0)))
    ]
    extent = _STEPS[0], _STEPS[-1], len(units) + 0.5, 0.5
    image = ax.imshow(modes[:, units].T, aspect="auto", extent=extent, interpolation="none")
    ax.figure.colorbar(image, ax=ax, label="$h$")
    ax.set(xlabel=_TIME, ylabel="hidden unit")


def passage(lab: Lab, name: str) -> style.PanelFigure:
    """Draw a typical change of digit in a machine's chains, its hidden units and its F."""
    chains = transitions.walk(lab, name)
    chosen = chains.typical()
    fig, (film, raster, scores, energy) = style.figure(
        4,
        alt=f"A chain of the {name} machine turns from {chosen.before} to {chosen.after}: its "
        "images, strong hidden units, reading and free energy.",
        height=2.5,
    )
    states = chains.window(chains.states, chosen)
    style.image_grid(film, equilibrium.conditional_means(chains.rbm, states[::4]), columns=7)
    film.set_title(f"(a) Every {4 * transitions.STEPS_PER_FRAME} steps")
    _raster(raster, chains, chosen)
    raster.set_title("(b) The strong units")
    for digit in (chosen.before, chosen.after):
        scores.plot(_STEPS, chains.window(chains.scores, chosen)[:, digit], label=str(digit))
    scores.set(xlabel=_TIME, ylabel="score", title="(c) Which digit it is")
    scores.set_ylim(top=1.25)  # room for the legend
    scores.legend(loc="upper center", ncols=2, borderaxespad=0)
    energy.plot(_STEPS, chains.window(chains.free_energy, chosen), color=_MOVERS[name])
    energy.set(xlabel=_TIME, ylabel="$F$ (nats)", title="(d) Free energy")
    return fig


def costs(lab: Lab) -> style.PanelFigure:
    """Draw the mean F around all changes of digit, and the share of frames read as each digit."""
    fig, (left, right) = style.figure(
        2,
        alt="The Hopfield network's free energy spikes at a change of digit, and the RBM's stays "
        "flat. The RBM's chains end on some digits far more often than on others.",
    )
    for offset, (name, colour) in zip((-0.2, 0.2), _MOVERS.items(), strict=True):
        chains = transitions.walk(lab, name)
        mean, error = chains.energy_profile()
        left.plot(_STEPS, mean, color=colour, label=name)
        left.fill_between(_STEPS, mean - error, mean + error, color=colour, alpha=0.25, linewidth=0)
        right.bar(np.arange(10) + offset, chains.late_shares(), 0.4, color=colour, label=name)
    left.set(xlabel=_TIME, ylabel="rise in $F$ (nats)", title="(a) Mean over all changes")
    right.set(xlabel="digit", ylabel="share of frames", xticks=range(10))
    right.set_title("(b) The last third of the run")
    right.legend()
    return fig


def walk_table(lab: Lab) -> style.Table:
    """Tabulate how sharp each machine is, how often its chains change digit, and at what cost."""
    lines = [
        [
            name,
            transitions.blur(lab, name),
            str(transitions.passage_rate(lab, name)).replace(" ", "\N{NO-BREAK SPACE}"),
            str(transitions.passage_energy(lab, name)).replace(" ", "\N{NO-BREAK SPACE}"),
        ]
        for name in transitions.machines(lab)
    ]
    return style.Table(["", "blur", "changes in 1,000 steps", "rise in F"], lines, 2)
