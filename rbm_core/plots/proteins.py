"""Figures of the chapter on proteins."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.ticker import FormatStrFormatter, NullFormatter

from rbm_core import datasets
from rbm_core._util.arrays import Array, Bits
from rbm_core.model import RBM
from rbm_core.paper import Lab, proteins, sparsity, sweep
from rbm_core.plots import style

_NAMES = {"drelu": "WW, dReLU", "relu": "WW, ReLU"}


def contacts(scores: Array) -> style.PanelFigure:
    """The best-scored pairs over the structure's contacts, and how many of the best are right."""
    alt = "Most of the best-scored pairs of sites lie on contacts of the structure."
    fig, (sites, curve) = style.figure(2, alt=alt, height=3.3)
    n, right = len(scores), proteins.hits(scores)
    touching = np.ma.masked_equal(datasets.ww_distances() < proteins.TOUCHING, False)
    edges = 0.5, n + 0.5, 0.5, n + 0.5
    sites.imshow(touching, ListedColormap([style.GREY]), alpha=0.4, origin="lower", extent=edges)
    pairs = np.array(proteins.ranked_pairs(scores))[:, :n] + 1
    looks = (right[:n], "o", style.BLUE, "touch"), (~right[:n], "x", style.RED, "do not")
    for chosen, marker, colour, label in looks:
        both = np.hstack([pairs[:, chosen], pairs[::-1, chosen]])
        sites.plot(*both, marker, color=colour, markersize=4, label=label)
    sites.set(xlabel="site", ylabel="site", title=f"(a) The {n} best pairs")
    sites.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2)
    ranks = np.arange(1, 101)
    curve.plot(ranks, right[:100].cumsum() / ranks, label="by score")
    curve.axhline(right.mean(), color=style.GREY, linestyle="--", label="at random")
    curve.set(
        xlabel="pairs taken", ylabel="share that touch", ylim=(0, 1.03), title="(b) Precision"
    )
    curve.legend(loc="lower left")
    return fig


def generated(known: Bits, natural: Bits, made: Bits, q: int) -> style.PanelFigure:
    """Generated and held-out sequences: principal components, correlations and novelty."""
    alt = "Generated sequences fall in the clusters of natural ones, but are not copies of them."
    fig, (*clouds, pairs, novelty) = style.figure(4, alt=alt)
    bits = [
        np.eye(q, dtype=np.float32)[codes].reshape(len(codes), -1)
        for codes in (known, natural, made)
    ]
    axes = np.linalg.eigh(np.cov(bits[0].T))[1][:, :-3:-1]
    groups = ("natural", natural, style.GREY), ("generated", made, style.BLUE)
    for ax, letter, rows, (name, codes, colour) in zip(clouds, "ab", bits[1:], groups, strict=True):
        points = (rows - bits[0].mean(axis=0)) @ axes
        ax.scatter(points[:, 0], points[:, 1], s=6, color=colour, alpha=0.6, linewidths=0)
        ax.set(xlabel="first component", ylabel="second", title=f"({letter}) {name.capitalize()}")
        counts = np.bincount(proteins.differences(codes, known), minlength=20) / len(codes)
        novelty.stairs(counts, np.arange(len(counts) + 1) - 0.5, color=colour, lw=1.6, label=name)
    clouds[1].set(xlim=clouds[0].get_xlim(), ylim=clouds[0].get_ylim())
    sites = np.arange(bits[0].shape[1]) // q
    truth, ours = (np.cov(rows.T)[sites[:, None] < sites] for rows in (bits[0], bits[2]))
    shown = np.maximum(abs(truth), abs(ours)) > 0.004  # the rest only blacken the origin
    pairs.scatter(truth[shown], ours[shown], s=6, alpha=0.5, linewidths=0)
    pairs.axline((0, 0), slope=1, color=style.GREY, linewidth=0.8)
    pairs.set(xlabel="natural", ylabel="generated", title="(c) Covariances of two letters")
    novelty.set(xlabel="sites that differ", ylabel="share", title="(d) To the nearest known one")
    novelty.set_ylim(0, 1.35 * novelty.get_ylim()[1])
    novelty.legend()
    return fig


def mutants(rbm: RBM, codes: Bits, scores: Array) -> style.PanelFigure:
    """The score of every single mutant of a sequence."""
    alt = "Mutations cost most at the conserved sites, such as the two tryptophans."
    fig, (ax,) = style.figure(alt=alt, height=3.3)
    letters, limit, n = rbm.metadata["alphabet"], float(abs(scores).max()), len(codes)
    edges = 0.5, n + 0.5, len(letters) - 0.5, -0.5
    image = ax.imshow(scores.T, style.SIGNED, vmin=-limit, vmax=limit, extent=edges, aspect="auto")
    ax.set_yticks(range(len(letters)), list(letters), fontsize=8)
    ax.set_xticks(range(1, n + 1), [letters[c] for c in codes], fontsize=7, family="monospace")
    ax.tick_params(length=0)
    ax.set(xlabel="the sequence", ylabel="changed to")
    ax.figure.colorbar(image, ax=ax, label="change in log P").ax.tick_params(labelsize=9)
    return fig


def penalties(columns: Mapping[str, Array]) -> style.PanelFigure:
    """L̂ against p̂ beside MNIST's machines and the theory, and what sparsity costs."""
    alt = "Active units and held-out likelihood against sparsity, for WW and MNIST."
    fig, (plane, cost) = style.figure(2, alt=alt, height=3.2)
    digits, p = sweep.swept(Lab()), np.array([0.004, 0.6])
    index = sparsity.theories(Lab())["heterogeneous"].best.ell
    plane.plot(digits["p_hat"], digits["L_hat"], ".", color=style.GREY, label="MNIST")
    plane.plot(p, index / p, "--", color=style.INK, linewidth=1, label=r"theory, $\ell^*/p$")
    for number, kind in enumerate(proteins.KINDS):
        own = {key: values[columns["kind"] == number] for key, values in columns.items()}
        look: dict[str, Any] = {"marker": "os"[number], "markersize": 4, "label": _NAMES[kind]}
        plane.plot(own["p_hat"], own["L_hat"], color=style.CYCLE[number], **look)
        cost.plot(own["p_hat"], own["test"], color=style.CYCLE[number], **look)
    plane.set(yscale="log", ylabel=r"active units $\hat L$", title="(a) Units a sequence")
    cost.set(ylabel="nats a site", title="(b) Test log-likelihood")
    plane.set_ylim(1, 150)
    for ax in (plane, cost):
        ax.set(xscale="log", xlabel=r"sparsity $\hat p$")
        ax.legend(loc="lower left" if ax is plane else "lower right", labelspacing=0.2)
    cost.set_xticks([0.05, 0.1, 0.2, 0.5])
    for axis in (plane.xaxis, plane.yaxis, cost.xaxis):
        axis.set_major_formatter(FormatStrFormatter("%g"))
        axis.set_minor_formatter(NullFormatter())
    return fig
