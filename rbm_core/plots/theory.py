"""Figures of the replica theory. Each solves what it draws."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from rbm_core import theory
from rbm_core._util.arrays import Array
from rbm_core.paper import replica
from rbm_core.plots import style
from rbm_core.theory.sites import vote_law

PHASE_COLOURS = (style.GREY, style.GREEN, style.BLUE, style.RED)  # in the order of theory.PHASES
LAW_COLOURS = {"homogeneous": style.BLUE, "heterogeneous": style.PURPLE}
ELL = r"index $\ell = Lp$"
ENERGY = r"energy $10^3\,e_\ell$"
THETA = r"threshold $\tilde\theta$"


def _laws(p_tilde: ArrayLike) -> list[tuple[str, str, float, ArrayLike | None]]:
    """The name, colour, field and sparsity of the two cases of Fig. 4."""
    cases = {"homogeneous": None, "heterogeneous": p_tilde}
    return [(name, LAW_COLOURS[name], replica.G_TILDE[name], law) for name, law in cases.items()]


def one_state(L: int, p: float, theta: float, g: float) -> style.PanelFigure:
    """Draw the inputs of the visible units, and the state's response as α nears its fold."""
    fig, (left, right) = style.figure(
        2,
        alt="Visible inputs form separate peaks on either side of zero. Crosstalk widens them, "
        "and the response C turns vertical at the critical load.",
    )
    alpha_c = theory.critical_alpha(L, p, theta, g) or 0.0
    (votes, law), inputs = vote_law(L, p), np.linspace(-0.9, 0.8, 600)
    for share, colour in ((0.3, style.BLUE), (0.999, style.RED)):
        state = theory.solve(L, p, share * alpha_c, theta, g)
        assert state is not None
        centres = g / p + state.m_tilde * votes / 2 + state.alpha * state.B / 2
        variance = state.alpha * state.r / p
        peaks = np.exp(-((inputs[:, None] - centres) ** 2) / (2 * variance))
        density = peaks @ law / np.sqrt(2 * np.pi * variance)
        left.plot(inputs, density, color=colour, label=rf"$\alpha$ = {state.alpha:.2f}")
    left.axvline(0, color=style.INK, linewidth=0.8)
    for w, centre in zip(votes, centres, strict=True):
        if abs(w) <= 1:
            left.text(centre, -0.6, f"$W={w:.0f}$", ha="center", fontsize=8)
    left.set(xlabel="input / $p$ (on if positive)", ylabel="density", ylim=(-0.9, None))
    left.set_xticks([-0.5, 0, 0.5])
    left.set_title("(a) What the visible units feel")
    left.legend()
    alphas = alpha_c * (1 - np.linspace(1e-3, 1, 100) ** 2)
    states = [state for alpha in alphas if (state := theory.solve(L, p, alpha, theta, g))]
    labels = {"m_tilde": r"magnetisation $\tilde m$", "q": "activity $q$", "C": "response $C$"}
    for name, label in labels.items():
        right.plot(alphas, [getattr(state, name) for state in states], label=label)
    right.axvline(alpha_c, color=style.GREY, linestyle="--", label=r"$\alpha_c$")
    right.set(
        xlabel=r"load $\alpha$", ylabel="order parameter", title="(b) Up to the critical load"
    )
    right.locator_params(axis="x", nbins=4)
    right.legend(loc="center left")
    return fig


def _capacity_lines(ax: Axes, best: bool) -> None:
    thetas = np.linspace(0, 0.3, 25)
    reading = replica.best_capacity if best else replica.capacity
    for (L, values), colour in zip(replica.PUBLISHED_CAPACITY.items(), style.CYCLE, strict=False):
        ax.plot(thetas, [reading(L, theta) for theta in thetas], color=colour, label=f"L = {L}")
        style.published(ax, replica.THRESHOLDS[: len(values)], values, color=colour, label=None)
    ax.set(yscale="log", ylim=(5e-3, 200), xlabel=r"threshold $\theta$")
    ax.set_ylabel(r"critical load $\alpha_c$")
    ax.legend(loc="upper left")


def capacity() -> style.PanelFigure:
    """Draw Fig. 3a, and the ratio of our values to the published ones."""
    fig, (left, right) = style.figure(
        2,
        alt="The critical load grows steeply with the threshold and falls with L. Our lines lie "
        "below the published points by a factor that depends on L and hardly on the threshold.",
        height=3.1,
    )
    _capacity_lines(left, best=False)
    left.set_title("(a) Critical load")
    for (L, values), colour in zip(replica.PUBLISHED_CAPACITY.items(), style.CYCLE, strict=False):
        thetas = replica.THRESHOLDS[: len(values)]
        ratios = np.array([replica.capacity(L, theta) for theta in thetas]) / values
        right.plot(thetas, ratios, "o-", color=colour, markersize=4, label=f"L = {L}")
    right.axhspan(0.95, 1.05, color=style.GREY, alpha=0.2, label="reading error")
    right.set(xlabel=r"threshold $\theta$", ylabel="ours / published", ylim=(0.4, 1.1))
    right.set_title("(b) The gap")
    right.legend(ncols=3, loc="lower center", columnspacing=0.8, handlelength=1.2)
    return fig


def capacity_against_field() -> style.PanelFigure:
    """Draw how α_c depends on the field, and Fig. 3a at the best field of a window."""
    fig, (left, right) = style.figure(
        2,
        alt="Each L has its own best field. With the best field in a narrow window, our lines "
        "pass through all the published points.",
        height=3.1,
    )
    fields = np.linspace(-0.028, -0.012, 81)
    for (L, values), colour in zip(replica.PUBLISHED_CAPACITY.items(), style.CYCLE, strict=False):
        ratios = np.array([replica.capacity(L, 0.1, g=g) for g in fields]) / values[1]
        left.plot(fields, ratios, color=colour, label=f"L = {L}")
    window = replica.G - replica.FIELD_WINDOW, replica.G + replica.FIELD_WINDOW
    left.axvspan(*window, ymax=0.78, color=style.GREY, alpha=0.2)
    style.published_line(left, y=1, label=None)
    left.set(xlabel="field $g$", ylabel="ours / published", xticks=[-0.025, -0.02, -0.015])
    left.set_title(r"(a) Other fields, at $\theta$ = 0.1")
    _capacity_lines(right, best=True)
    right.set_title("(b) The best field in the window")
    left.legend(loc="upper center", ncols=3, columnspacing=0.8, handlelength=1.2)
    left.set_ylim(0, 1.9)
    return fig


def selection() -> style.PanelFigure:
    """Draw what a feature gains and costs, and the energy that results at several fields."""
    fig, (left, right) = style.figure(
        2,
        alt="The gain of a feature starts above its cost and falls faster. The total energy has a "
        "minimum, which is deeper and farther out when the field is weaker.",
    )
    ells, g_tilde = np.linspace(1e-4, 1.5, 120), replica.G_TILDE["homogeneous"]
    states = [state for ell in ells if (state := theory.solve_sparse(ell, 0, 0, g_tilde))]
    m, q = np.array([(state.m_tilde, state.q) for state in states]).T
    gain, cost = m**2 / 8, -g_tilde * q / ells
    left.plot(ells, gain, color=style.BLUE, label=r"gain $\tilde m^2/8$")
    left.plot(ells, cost, color=style.RED, label=r"cost $|\tilde g|\,q/\ell$")
    left.set(xlabel=ELL, ylabel="energy per feature / $Np^2$")
    left.set_title(rf"(a) One feature, at $\tilde g = {g_tilde}$")
    left.legend()
    for field, colour in ((-0.26, style.GREEN), (g_tilde, style.BLUE), (-0.18, style.PURPLE)):
        curve = 1e3 * theory.energy_curve(ells, 0, 0, field)
        right.plot(ells, curve, color=colour, label=rf"$\tilde g = {field}$")
        right.plot(ells[curve.argmin()], curve.min(), "o", color=colour, markersize=5)
    right.axhline(0, color=style.GREY, linewidth=0.8)
    right.set(xlabel=ELL, ylabel=ENERGY, title="(b) All the features together")
    right.legend(loc="upper left")
    return fig


def energies(p_tilde: ArrayLike) -> style.PanelFigure:
    """Draw Fig. 4a, with a panel for each law of the sparsity."""
    fig, axes = style.figure(
        2,
        alt="Both energy curves pass through or near the published points. Our spin glass has the "
        "published energy for homogeneous sparsity, but a lower one for heterogeneous sparsity.",
    )
    ells = np.linspace(1e-4, 1.5, 120)
    for ax, letter, (name, colour, g_tilde, law) in zip(axes, "ab", _laws(p_tilde), strict=True):
        point = replica.ALPHA, replica.THETA_TILDE, g_tilde, law
        ell_star, *levels, level = replica.PUBLISHED_LANDMARKS[name].values()
        ax.plot(ells, 1e3 * theory.energy_curve(ells, *point), color=colour, label="features")
        style.published(ax, [ell_star, 1.4], 1e3 * np.array(levels))
        if glass := theory.spin_glass(*point):
            ax.axhline(1e3 * glass.energy, color=style.RED, linestyle="--", label="spin glass")
        style.published_line(ax, y=1e3 * level, label="published glass")
        ax.set(xlabel=ELL, ylabel=ENERGY, ylim=(-7.8, 4.8))
        ax.set_title(rf"({letter}) {name.capitalize()}, $\tilde g = {g_tilde}$")
        ax.legend(loc="upper left", ncols=2, columnspacing=0.8)
    return fig


def _fill_phases(ax: Axes, x: Array, bounds: tuple[Array, Array], name: str) -> None:
    shape, ground = bounds
    colour = PHASE_COLOURS[theory.PHASES.index(name)]
    for low, high, fill, alpha in (
        (ground, 3.1, colour, 0.6),
        (shape, ground, colour, 0.22),
        (0, shape, PHASE_COLOURS[-1], 0.6),
    ):
        ax.fill_between(x, low, high, color=fill, alpha=alpha, linewidth=0)
    ax.plot(x, shape, color=style.INK, linewidth=1)
    ax.plot(x, ground, color=style.INK, linewidth=1, linestyle="--")


def phase_diagram(p_tilde: ArrayLike) -> style.PanelFigure:
    """Draw two cuts through the phase diagram, for each law of the sparsity."""
    fig, axes = style.figure(
        4,
        alt="The compositional phase needs a field weaker than minus one quarter, and a threshold "
        "that rises with the load and as the field weakens.",
    )
    bands = {
        "empty": np.linspace(-0.6, -0.5, 3),
        "ferromagnetic": np.linspace(-0.4999, -0.25, 25),
        "compositional": np.linspace(-0.2499, -0.02, 50),
    }
    alphas = np.geomspace(0.01, 10, 30)
    for index, (name, _, g_tilde, law) in enumerate(_laws(p_tilde)):
        by_field, by_load = axes[index], axes[index + 2]
        for phase, fields in bands.items():
            _fill_phases(by_field, fields, replica.glass_thresholds(0.5, fields, law, 3.1), phase)
            by_field.text(fields[0] + 0.015, 2.95, phase, rotation=90, va="top", fontsize=9)
        by_field.text(-0.03, 0.08, "spin glass", ha="right", fontsize=9)
        by_field.set(xlabel=r"field $\tilde g$", xlim=(-0.6, -0.02))
        by_field.set_title(rf"({'ab'[index]}) {name.capitalize()}, $\alpha$ = 0.5")
        by_field.plot(g_tilde, replica.THETA_TILDE, "o", color=style.INK, markersize=5)
        bounds = replica.glass_thresholds(alphas, g_tilde, law)
        _fill_phases(by_load, alphas, bounds, "compositional")
        by_load.text(0.012, 2.7, "compositional", fontsize=9)
        by_load.text(9, 0.08, "spin glass", ha="right", fontsize=9)
        by_load.set(xlabel=r"load $\alpha$", xscale="log", xlim=(0.01, 10))
        by_load.set_title(rf"({'cd'[index]}) {name.capitalize()}, $\tilde g = {g_tilde}$")
        by_load.plot(replica.ALPHA, replica.THETA_TILDE, "o", color=style.INK, markersize=5)
    for ax in axes:
        ax.set(ylabel=THETA, ylim=(0, 3))
    return fig


def magnetization_band(
    ax: Axes,
    law: str,
    point: tuple[float, float, float, ArrayLike | None],
    n_visible: int,
    temperature_tilde: float,
) -> None:
    """Draw m̃ against ℓ at the ``point`` (α, θ̃, g̃, p̃), between its fluctuations."""
    ells = np.linspace(0.05, 1.5, 60)
    states = [state for ell in ells if (state := theory.solve_sparse(ell, *point))]
    x, m = np.array([(state.ell, state.m_tilde) for state in states]).T
    spread = [theory.m_tilde_spread(state, n_visible, temperature_tilde) for state in states]
    ax.plot(x, m, color=LAW_COLOURS[law], label=law)
    band = np.minimum(np.c_[m - spread, m + spread], 1)
    ax.plot(x, band, color=LAW_COLOURS[law], linestyle="--", linewidth=0.8)


def predictions(p_tilde: ArrayLike, n_visible: int, temperature_tilde: float) -> style.PanelFigure:
    """Draw the theoretical curves of Fig. 4c, with their fluctuations, and of Fig. 4d."""
    fig, (left, right) = style.figure(
        2,
        alt="The magnetisation falls with the index, and the distance between two states grows "
        "smoothly with the share of features that differ.",
    )
    shares = np.linspace(0, 1, 21)
    for name, colour, g_tilde, law in _laws(p_tilde):
        point = replica.ALPHA, replica.THETA_TILDE, g_tilde, law
        magnetization_band(left, name, point, n_visible, temperature_tilde)
        if best := theory.phase(*point).solution:
            distances = [theory.distance(best, share * best.ell) for share in shares]
            right.plot(shares, distances, color=colour, label=name)
        for ax, values in (
            (left, replica.PUBLISHED_MAGNETIZATION[name]),
            (right, replica.PUBLISHED_DISTANCE[name]),
        ):
            style.published(ax, list(values), list(values.values()), color=colour, label=None)
    left.set(xlabel=ELL, ylabel=r"magnetisation $\tilde m$", title="(a) Magnetisation")
    right.set(xlabel=r"features changed $\delta\ell/\ell^*$", ylabel="distance $d$")
    right.set_title("(b) Distance between two states")
    left.legend()
    right.legend()
    return fig


def capacity_table() -> style.Table:
    """Tabulate the point of each line of Fig. 3a that is furthest from the published one."""
    points = {L: replica.worst_point(L) for L in replica.PUBLISHED_CAPACITY}
    rows = [[L, f"{theta:g}", ours, f"{paper:g}"] for L, (theta, ours, paper) in points.items()]
    return style.Table(["L", "θ", "critical load", "published"], rows)


def fig_4_table(p_tilde: ArrayLike, panels: str) -> style.Table:
    """Tabulate points of some ``panels`` of Fig. 4, with the published values in brackets."""
    cells: dict[str, list[str]] = {}
    for law in replica.G_TILDE:
        points = replica.fig_4(law, p_tilde)
        for name, (ours, paper) in (point for panel in panels for point in points[panel].items()):
            cells.setdefault(name, []).append(f"{ours:.3g} ({paper:g})".replace("-", "−"))
    rows = [[name, *texts] for name, texts in cells.items()]
    return style.Table(["ours (published)", "homog.", "heterog."], rows)
