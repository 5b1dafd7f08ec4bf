"""Figures of the chapter on training."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rbm_core._util.arrays import Array
from rbm_core.model import RBM
from rbm_core.paper import Lab, published
from rbm_core.plots import style
from rbm_core.training import TrainingRun


def epoch_axis(ax: Axes, last: float) -> None:
    """Put epochs on the paper's square-root axis."""
    ax.set_xscale("function", functions=(lambda x: np.sqrt(np.maximum(x, 0)), np.square))
    ax.set_xticks([epoch for epoch in published.EPOCHS if epoch <= last])
    ax.set(xlabel="epoch (square-root scale)", xlim=(0, 1.04 * last))


def _show(ax: Axes, rbm: RBM, rows: Array, limit: float | None, *, signed: bool = False) -> None:
    """Draw 16 rows as images if the data had that shape, or could have; else as a raster."""
    shape = rbm.metadata.get("image_shape") or [math.isqrt(rbm.n_visible)] * 2
    if len(shape) == 2 and math.prod(shape) == rbm.n_visible:
        style.image_grid(ax, rows[:16].reshape(-1, *shape), signed=signed, limit=limit)
    else:
        style.raster(ax, rows[:16], signed=signed, name="feature" if signed else "sample")


def short_run(run: TrainingRun) -> style.PanelFigure:
    """The learning curve and some features of a run."""
    fig, (curve, features) = style.figure(
        2, alt="The pseudo-likelihood rises within a few epochs, and blurred strokes appear."
    )
    curve.plot(run.history["epoch"], run.history["pseudo_log_likelihood"], "o-")
    curve.set(xlabel="epoch", ylabel="pseudo-log-likelihood", title="(a) Learning curve")
    _show(features, run.model, run.model.weights.T, None, signed=True)
    features.set_title("(b) The first 16 features")
    return fig


def features_and_samples(rbm: RBM, means: Array) -> style.PanelFigure:
    """Fig. 2a–b: features, and conditional means of samples."""
    fig, (features, samples) = style.figure(
        2, alt="Features are local strokes; generated digits are nearly black and white."
    )
    _show(features, rbm, rbm.weights.T, 0.75, signed=True)
    features.set_title(r"(a) Features $\mathbf{w}_\mu$")
    _show(samples, rbm, means, 1)
    samples.set_title("(b) Generated digits")
    return fig


def unit_counts(values: Mapping[str, Array]) -> style.PanelFigure:
    """Fig. 2c: how many hidden units are strongly active, and how many silent."""
    fig, axes = style.figure(2, alt="Histograms of strong and of silent hidden units.", height=2.5)
    panels = (
        (
            "L",
            r"(a) Strongly active units $\hat L$",
            published.L_HAT_PEAK,
            published.L_HAT_SPREAD,
            2,
        ),
        ("S", r"(b) Silent units $\hat S$", published.S_HAT_PEAK, published.S_HAT_SPREAD, 5),
    )
    for ax, (key, title, peak, spread, width) in zip(axes, panels, strict=True):
        counts = values[key].ravel()
        bins = np.arange(np.floor(counts.min()) - 0.5, counts.max() + width, width)
        top = np.max(ax.hist(counts, bins.tolist(), density=True, alpha=0.7, label="ours")[0])
        style.published(ax, [peak], [1.1 * top], label="published peak ± s.d.")
        ax.plot([peak - spread, peak + spread], [1.1 * top] * 2, color=style.INK, linewidth=1)
        ax.set(xlabel="hidden units", ylabel="density", title=title, ylim=(0, 1.9 * top))
        ax.legend(loc="upper right")
    return fig


def weight_curves(groups: Mapping[str, list[Mapping[str, Array]]]) -> style.PanelFigure:
    """Fig. 2d: p̂ and W₂ through training, for named groups of histories."""
    fig, (sparsity, strength) = style.figure(
        2, alt="Sparsity falls and weights grow; the corrected protocol follows the paper."
    )
    panels = (
        (sparsity, "p_hat", published.P_HAT, r"$\hat p$", "(a) Weight sparsity"),
        (strength, "W2", published.W2, "$W_2$", "(b) Weight strength"),
    )
    for ax, key, values, label, title in panels:
        styles = zip(groups.items(), style.CYCLE, ("-", "--", "-."), strict=False)
        for (name, histories), colour, dashes in styles:
            for index, history in enumerate(histories):
                look: dict[str, Any] = {"color": colour, "linestyle": dashes, "linewidth": 1.3}
                ax.plot(history["epoch"], history[key], label=None if index else name, **look)
        style.published(ax, published.EPOCHS, values)
        epoch_axis(ax, published.EPOCHS[-1])
        ax.set(ylabel=label, title=title)
    sparsity.legend()
    strength.legend(loc="upper left")
    strength.set_ylim(0, 1.5 * strength.get_ylim()[1])  # room for the legend
    sparsity.set_yscale("log")
    sparsity.set_yticks([0.1, 0.2, 0.5, 1], ["0.1", "0.2", "0.5", "1"])
    sparsity.minorticks_off()
    return fig


def provenance_table(lab: Lab) -> style.Table:
    """Where each run that the lab has supplied came from."""
    rows = [
        [name, f"{origin['command']} (commit {origin['commit']})"]
        for name, origin in lab.provenance().items()
    ]
    return style.Table(["run", "made by"], rows)
