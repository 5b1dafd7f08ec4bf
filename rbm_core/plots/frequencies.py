"""Figures of the chapter on frequencies."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rbm_core._util.arrays import Array
from rbm_core.paper import frequencies
from rbm_core.plots import style

Runs = Mapping[str, dict[str, Any]]


def through_training(courses: Mapping[str, Mapping[int, Array]], truth: Array) -> style.PanelFigure:
    """The exact share of each pattern along some trainings, against its share of the data."""
    alt = "Under the plain gradient the shares swing and end wrong; by default they settle rightly."
    fig, axes = style.figure(len(courses), alt=alt, height=2.6)
    for ax, letter, (name, shares) in zip(axes, "abcd", courses.items(), strict=False):
        for k, colour in enumerate(style.CYCLE[: len(truth)]):
            ax.plot(list(shares), [each[k] for each in shares.values()], color=colour, lw=1.2)
            ax.axhline(truth[k], color=colour, linestyle="--", linewidth=1)
        ax.set(xlabel="epoch", ylabel="exact share", ylim=(0, 1), title=f"({letter}) {name}")
    return fig


def drift(runs: Runs, truth: Array, digit: int) -> style.PanelFigure:
    """The share of one digit among the chains of each machine, from both starts."""
    alt = "Chains that start from real digits drift to eights, except in the balanced machine."
    fig, axes = style.figure(len(runs), alt=alt, height=2.5)
    for ax, letter, (name, run) in zip(axes, "abcd", runs.items(), strict=False):
        shares = frequencies.digit_shares(run["labels"])[..., digit]
        for start, values, dashes in zip(frequencies.STARTS, shares, ("-", ":"), strict=True):
            ax.plot(run["steps"] / 1000, values, dashes, label=f"from {start}")
        ax.axhline(truth[digit], color=style.GREY, linestyle="--", linewidth=1, label="the data")
        ax.set(xlabel="thousands of Gibbs steps", ylabel=f"share of {digit}s", ylim=(0, 1))
        ax.set_title(f"({letter}) {name}")
    axes[-1].legend(loc="upper right")
    return fig


def before_and_after(runs: Runs, truth: Array) -> style.PanelFigure:
    """For each machine, its digits' shares and the last states of its first chains."""
    alt = "The paper's machine draws mostly eights, and the balanced one all ten digits."
    fig, axes = style.figure(2 * len(runs), alt=alt, height=2.6)
    letters = iter("abcdefgh")
    for bars, images, (name, run) in zip(axes[::2], axes[1::2], runs.items(), strict=True):
        shares = frequencies.digit_shares(frequencies.settled(run, "labels"))
        for side, start, values in zip((-0.2, 0.2), frequencies.STARTS, shares, strict=True):
            bars.bar(np.arange(10) + side, values, 0.4, label=f"from {start}")
        bars.plot(truth, "_", color=style.INK, markersize=16, label="the data")
        bars.set(xticks=range(10), xlabel="nearest training digit", ylabel="share", ylim=(0, 0.8))
        bars.set_title(f"({next(letters)}) {name}")
        style.image_grid(images, run["shown"], columns=9)
        images.set_title(f"({next(letters)}) Its samples")
    axes[0].legend(loc="upper left")
    return fig
