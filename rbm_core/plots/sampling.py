"""Figures of the chapter on sampling."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats

from rbm_core import proxies
from rbm_core._util.arrays import Array
from rbm_core.model import RBM
from rbm_core.paper import equilibrium, published
from rbm_core.plots import style
from rbm_core.plots.training import epoch_axis
from rbm_core.sampling import Samples


def mode_shares(runs: Mapping[str, Samples], exact: float) -> style.PanelFigure:
    """One chain of each run on a two-mode machine, and the share of chains in the upper mode."""
    fig, (trace, share) = style.figure(
        2, alt="A Gibbs chain stays in its mode; a tempered one hops and finds the exact share."
    )
    for (name, samples), width in zip(runs.items(), (3, 1.2), strict=True):
        on = samples.kept.sum(axis=2)
        trace.plot(on[:150, 0], linewidth=width, label=name)
        share.plot((on > samples.kept.shape[2] / 2).mean(axis=1), linewidth=width, label=name)
    share.axhline(exact, color=style.INK, linewidth=1, linestyle="--", label="exact")
    step = "steps after the warm-up"
    trace.set(xlabel=step, ylabel="units on", title="(a) One chain", ylim=(-0.5, 13.5))
    share.set(xlabel=step, ylabel="share of the chains", title="(b) Mostly on", ylim=(0, 1))
    trace.legend(loc="upper right", ncols=2)
    share.legend(loc="lower right")
    return fig


def ladder(samples: Samples, means: Array) -> style.PanelFigure:
    """Supplement Fig. 4: chains at each temperature, with the ladder's swap rates."""
    fig, (images, rates) = style.figure(
        2, alt="Digits blur into the mean image as β falls; swap rates are even along the ladder."
    )
    n_replicas = len(samples.betas)
    style.image_grid(images, means.swapaxes(0, 1).reshape(-1, 784), columns=n_replicas, limit=1)
    labels = [f"{beta:.2f}".lstrip("0") if 0 < beta < 1 else f"{beta:g}" for beta in samples.betas]
    images.set_xticks(29 * np.arange(n_replicas) + 14, labels)
    images.set(xlabel=r"$\beta$", title="(a) Conditional means")
    rates.bar(
        samples.betas[1:],
        samples.swap_rates,
        -np.diff(samples.betas),
        align="edge",
        alpha=0.6,
        edgecolor=style.INK,
    )
    rates.set(xlabel=r"$\beta$", ylabel="swap rate", title="(b) Gaps of the ladder", xlim=(1, 0))
    return fig


def relaxation(runs: Mapping[str, Mapping[str, Any]]) -> style.PanelFigure:
    """Averages over tempered chains against time, from two kinds of start."""
    fig, axes = style.figure(
        2, alt="Averages from noise and from digits, against time.", height=2.5
    )
    panels = (("L", r"(a) Strong units $\hat L$"), ("activity", "(b) Share of pixels on"))
    for ax, (key, title) in zip(axes, panels, strict=True):
        for (name, run), dashes in zip(runs.items(), ("-", "--"), strict=True):
            means, errors = run[key].mean(axis=1), stats.sem(run[key], axis=1)
            ax.plot(run["steps"], means, dashes, label=f"from {name}")
            ax.fill_between(run["steps"], means - errors, means + errors, alpha=0.25)
        style.published_line(ax, x=600, label="the paper stops")
        ax.set(xlabel="Gibbs steps", title=title)
        low, high = ax.get_ylim()
        ax.set_ylim(2 * low - high, high)  # room for the legend
        ax.legend(loc="lower right")
    return fig


def likelihood_table(machines: Mapping[str, dict[str, float]]) -> style.Table:
    """Mean log-likelihoods of test digits; a star marks annealing that has not converged."""

    def cell(measured: dict[str, float], direction: str) -> str:
        value = f"{equilibrium.log_likelihood(measured, 'test', direction):.1f}".replace("-", "−")
        star = "*" if measured[f"effective_runs_{direction}"] < 10 else ""
        return f"{value} ± {measured[f'stderr_{direction}']:.1f}{star}"

    rows = [
        [name, *(cell(measured, direction) for direction in equilibrium.DIRECTIONS)]
        for name, measured in machines.items()
    ]
    return style.Table(["machine", *equilibrium.DIRECTIONS], rows)


def likelihood_through_training(table: dict[str, Any]) -> style.PanelFigure:
    """Supplement Fig. 1a: the log-likelihood from both directions, and the pseudo-likelihood."""
    fig, (full, pseudo) = style.figure(
        2, alt="Likelihood and pseudo-likelihood rise through training on train and test digits."
    )
    epochs = table["epoch"]
    for part, colour, marker in (("train", style.BLUE, "o"), ("test", style.RED, "s")):
        look: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 3, "linewidth": 1}
        for direction, dashes in zip(equilibrium.DIRECTIONS, ("-", "--"), strict=True):
            values, errors = (
                equilibrium.log_likelihood(table, part, direction),
                table[f"stderr_{direction}"],
            )
            full.errorbar(
                epochs, values, errors, linestyle=dashes, label=f"{part}, {direction}", **look
            )
        pseudo.plot(epochs, table[f"pseudo_{part}"], label=part, **look)
    full.set(ylabel="nats an image", title="(a) Log-likelihood")
    pseudo.set(ylabel="nats a pixel", title="(b) Pseudo-log-likelihood")
    for ax in (full, pseudo):
        epoch_axis(ax, epochs[-1])
        ax.legend(loc="lower right")
    return fig


def maxima_through_training(table: dict[str, Any]) -> style.PanelFigure:
    """Supplement Fig. 1b: the number of local maxima, and their distance to the digits."""
    fig, (number, distance) = style.figure(
        2, alt="Local maxima multiply, and come close to both train and test digits."
    )
    epochs = table["epoch"]
    number.semilogy(epochs, table["n_maxima"], "o-", markersize=4, label="distinct maxima")
    number.axhline(table["n_digits"][0], color=style.GREY, linewidth=1, label="digits")
    number.set(ylabel="count", title="(a) Local maxima of $P(v)$")
    for part, line in (("train", "o-"), ("test", "s--")):
        distance.semilogy(epochs, table[f"distance_{part}"], line, markersize=4, label=part)
    style.published(distance, [published.EPOCHS[-1]], [published.PIXELS_TO_MAXIMUM], markersize=8)
    distance.set_yticks([5, 10, 20, 50, 100], ["5", "10", "20", "50", "100"])
    distance.minorticks_off()
    distance.set(ylabel="pixels", title="(b) From a digit to its maximum")
    for ax in (number, distance):
        epoch_axis(ax, published.EPOCHS[-1])
        ax.legend()
    return fig


def frozen_pixels(means: Array) -> style.PanelFigure:
    """Supplement Fig. 6: two conditional means, and the histogram of all their values."""
    fig, (images, histogram) = style.figure(
        2, alt="Conditional means are 0 or 1 except along the edges of strokes.", height=2.3
    )
    style.image_grid(images, means[:2], columns=2, limit=1)
    images.set_title(r"(a) $P(v_i = 1 \mid h)$ for two samples")
    histogram.hist(
        means.ravel(), 40, range=(0, 1), weights=np.full(means.size, 1 / means.size), log=True
    )
    histogram.set(
        xlabel=r"$P(v_i = 1 \mid h)$", ylabel="share of the pixels", title="(b) All samples"
    )
    return fig


def neighbours(
    states: Array, nearest: Mapping[str, Array], distances: Mapping[str, Array]
) -> style.PanelFigure:
    """Generated digits above their nearest real ones, and the distributions of the distances."""
    fig, (images, spread) = style.figure(
        2, alt="Generated digits resemble, but do not copy, their nearest real digits.", height=2.4
    )
    rows = {"generated": states, **nearest}
    style.image_grid(images, np.vstack([row[:6] for row in rows.values()]), columns=6, limit=1)
    images.set_yticks(29 * np.arange(len(rows)) + 14, list(rows))
    images.set_title("(a) Nearest real digits")
    for (name, values), dashes in zip(distances.items(), ("-", "--", ":"), strict=True):
        spread.ecdf(values, label=name, linestyle=dashes)
    spread.set(xlabel="pixels that differ", ylabel="cumulative share", title="(b) Distances")
    spread.set_xlim(0, 1.5 * spread.get_xlim()[1])  # room for the legend
    spread.legend(loc="lower right")
    return fig


def kinds_of_unit(machines: Mapping[str, RBM]) -> style.PanelFigure:
    """The first features of each machine, and how sparse all its features are."""
    fig, axes = style.figure(
        len(machines) + 1, alt="ReLU and Bernoulli features are local; linear ones are spread out."
    )
    looks = zip(axes[:-1], "abc", ("-", "--", ":"), machines.items(), strict=True)
    for ax, letter, dashes, (name, rbm) in looks:
        style.image_grid(ax, rbm.weights.T[:12], columns=4, signed=True)
        ax.set_title(f"({letter}) {name}")
        sparsity = proxies.feature_sparsity(rbm.weights)
        axes[-1].hist(
            sparsity,
            40,
            range=(0, 0.4),
            histtype="step",
            linewidth=1.5,
            linestyle=dashes,
            label=name,
        )
    axes[-1].set(xlabel="share of the image, $PR_2/N$", ylabel="features", title="(d) Sparsity")
    axes[-1].legend()
    return fig
