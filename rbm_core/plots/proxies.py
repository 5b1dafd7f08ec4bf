"""Figures of the chapter on proxies."""

from collections.abc import Mapping, Sequence

import numpy as np

from rbm_core import proxies
from rbm_core._util.arrays import Array
from rbm_core._util.estimate import Estimate
from rbm_core.model import RBM
from rbm_core.plots import style


def recovered(pairs: Mapping[str, Array]) -> style.PanelFigure:
    """Estimated against true p, T, g̃ and θ̃."""
    fig, axes = style.figure(4, alt="All four estimates lie on the diagonal.", height=2.4)
    titles = (
        "(a) Sparsity $p$",
        "(b) Temperature $T$",
        r"(c) Field $\tilde g$",
        r"(d) Threshold $\tilde\theta$",
    )
    scales = ("log", "log", "linear", "linear")
    for ax, (true, estimated), title, scale in zip(
        axes, pairs.values(), titles, scales, strict=True
    ):
        ends = [true.min(), true.max()]
        ax.plot(ends, ends, color=style.GREY, linewidth=1)
        ax.plot(true, estimated, "o", markersize=4)
        ax.set(xscale=scale, yscale=scale, xlabel="true", ylabel="estimated", title=title)
    return fig


def choice_of_exponent(
    h: Array, sizes: Sequence[int], counts: Sequence[Mapping[int, Estimate]], n_features: int
) -> style.PanelFigure:
    """One state's hidden activities, and its participation ratios as the machine grows."""
    fig, (ranked, limit) = style.figure(
        2, alt="A few strong units above many weak ones; only PR3 tends to their number."
    )
    active = -np.sort(-h[h > 0])
    ranked.semilogx(np.arange(1, len(active) + 1), active, ".")
    ranked.set(xlabel="rank of the hidden unit", ylabel=r"$h_\mu$", title="(a) One state")
    for a, marker in zip(counts[0], "so", strict=True):
        limit.semilogx(sizes, [count[a].value for count in counts], marker + "-", label=f"$PR_{a}$")
    limit.axhline(n_features, color=style.GREY, linewidth=1, label="true $L$")
    limit.set(xlabel="visible units $N$", ylabel="estimate of $L$", title="(b) Larger machines")
    limit.set_ylim(bottom=0)
    limit.legend()
    return fig


def on_digits(rbm: RBM, digit: Array) -> style.PanelFigure:
    """The share of weights on each pixel, and one digit's overlaps with the features."""
    fig, (sites, overlaps) = style.figure(
        2, alt="Central pixels carry the weights; a digit overlaps strongly with a few features."
    )
    image = sites.imshow(proxies.site_sparsity(rbm.weights).reshape(28, 28), cmap="viridis")
    sites.figure.colorbar(image, ax=sites)
    sites.set(
        xticks=[], yticks=[], frame_on=False, title=r"(a) Weights on each pixel, $\tilde p_i$"
    )
    h, m = rbm.hidden_mode(digit), proxies.magnetizations(rbm.weights, digit)
    strong = np.argsort(-h)[: round(float(proxies.active_units(h)))]
    overlaps.plot(m, h, ".", color=style.GREY, label="all units")
    overlaps.plot(m[strong], h[strong], "o", markersize=4, label=r"the $\hat L$ most active")
    overlaps.set(
        xlabel=r"magnetisation $\tilde m_\mu$", ylabel=r"$h_\mu$", title="(b) One test digit"
    )
    overlaps.legend()
    return fig
