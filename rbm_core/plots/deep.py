"""Figures and tables for belief networks of learned structure."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from rbm_core import deep, proxies
from rbm_core._util.arrays import Array
from rbm_core.model import RBM
from rbm_core.paper import Lab
from rbm_core.paper import deep as protocol
from rbm_core.paper.estimate import mean_of
from rbm_core.plots import style


def unit_kinds() -> style.PanelFigure:
    """Draw the density of a unit's output at three precisions and three inputs."""
    fig, axes = style.figure(
        3, alt="Output densities: piled at the ends, broad bumps, and narrow spikes.", height=2.2
    )
    kinds = {0.1: "(a) Nearly binary", 5: "(b) Nearly Gaussian", 1000: "(c) Nearly deterministic"}
    u = np.linspace(-0.995, 0.995, 399)
    for ax, (precision, title) in zip(axes, kinds.items(), strict=True):
        for mean, dashes in [(0, "-"), (1, "--"), (-1, "-.")]:
            ax.plot(u, deep.unit_density(u, mean, precision), dashes, label=f"$y = {mean}$")
        ax.set(xlabel="output $u$", ylabel="density", title=f"{title}, ν = {precision:g}")
        ax.set_ylim(0, 3 if precision < 1 else None)
    axes[0].legend(loc="upper center")
    return fig


def causes(truth: deep.Causes, result: deep.CausesFit) -> style.PanelFigure:
    """Draw planted and recovered edges, and the posterior over the number of causes."""
    fig, (left, right) = style.figure(
        2, alt="Planted and recovered edges, and a histogram of the number of causes.", height=2.4
    )
    found = result.typical.edges
    found = found[:, (truth.edges.T @ found).argmax(axis=0).argsort()]
    left.plot(*truth.edges.nonzero(), "o", ms=13, mfc="none", color=style.INK, label="planted")
    left.plot(*found.nonzero(), "o", ms=7, color=style.BLUE, label="recovered")
    n_causes = max(found.shape[1], truth.edges.shape[1])
    left.set(xlabel="sign", ylabel="cause", title="(a) Edges of a typical sample")
    left.set(yticks=range(n_causes), ylim=(-0.6, n_causes + 0.6))
    left.legend(loc="upper center", ncols=2)
    right.bar(*np.unique(result.n_causes, return_counts=True))
    right.set(xlabel="number of causes", ylabel="samples", title="(b) Posterior")
    right.set_xlim(0, len(truth.edges) + 0.5)
    right.xaxis.set_major_locator(MaxNLocator(integer=True))
    return fig


def geweke_table(correct: deep.Geweke, published: deep.Geweke) -> style.Table:
    """Tabulate mean widths under the prior and after sweeps with either birth ratio."""
    names = ["width 1", "width 2", "width 3"]
    rows: list[list] = [
        ["prior", *(correct.prior[name] for name in names), None],
        ["corrected ratio", *(correct.sweeps[name] for name in names), correct.worst],
        ["published ratio", *(published.sweeps[name] for name in names), published.worst],
    ]
    return style.Table(["", "K₁", "K₂", "K₃", "largest |z|"], rows, digits=2)


def structure(result: deep.Fit) -> style.PanelFigure:
    """Draw the widths along the chain, and each unit's strongest edge in its last network."""
    fig, (left, right) = style.figure(
        2, alt="Widths of the layers by sweep, and a network diagram."
    )
    widths, network = result.trace["widths"], result.network
    for m, trace in enumerate(widths.T[widths.any(axis=0)], start=1):
        left.plot(np.arange(1, len(trace) + 1), trace, linewidth=1, label=f"$K_{m}$")
    left.set(xlabel="sweep", ylabel="units", ylim=(0, 1.4 * max(widths.max(), 1)))
    left.set_title("(a) Widths along the chain")
    left.legend(ncols=3, loc="upper center")
    positions = np.linspace(-1, 1, network.layers[0].width)
    right.plot([-1, 1], [0, 0], color=style.INK, linewidth=3)
    for m, width in enumerate(network.widths):
        sizes = np.abs(network.layers[m].weights)
        # Each parent sits over the children that it moves most, so that fewer edges cross.
        ranks = (positions @ sizes**4 / (sizes**4).sum(axis=0)).argsort().argsort()
        above = (2 * ranks + 1 - width) / max(network.widths)
        children = np.flatnonzero(sizes.any(axis=1))
        lines = [[(positions[k], m), (above[sizes[k].argmax()], m + 1)] for k in children]
        right.add_collection(LineCollection(lines, colors=style.GREY, linewidths=0.3))
        right.plot(above, np.full(width, m + 1), "o", color=style.BLUE, markersize=1.8)
        positions = above
    right.set(xticks=[], yticks=range(network.depth + 1), ylabel="layer", frame_on=False)
    right.set_title("(b) The last network")
    return fig


def pictures(task: protocol.Task, result: deep.Fit, name: str) -> style.PanelFigure:
    """Draw completed test images, fantasies, and the strongest features of two layers."""
    alt = f"{protocol.NAMES[name]}: completed images, fantasies, and features."
    fig, axes = style.figure(4, alt=alt, height=2.3 if name == "mnist" else 3.2)
    shape, network = protocol.SHAPES[name], result.network
    columns = 4 if name == "olivetti" else 6
    shown = np.stack([task.images, result.reconstruction])[:, : 2 * columns]
    pairs = shown.reshape(2, 2, columns, -1).swapaxes(0, 1)
    panels = {
        "(a) Originals over completions": pairs,
        "(b) Fantasies": network.fantasies(4 * columns, seed=0),
    }
    for ax, (title, images) in zip(axes, panels.items(), strict=False):
        image = style.image_grid(ax, images.reshape(-1, *shape), columns=columns, limit=255)
        if name != "mnist":
            image.set_cmap(style.UNSIGNED.reversed())
        ax.set_title(title)
    for layer, (ax, letter) in enumerate(zip(axes[2:], "cd", strict=True), start=1):
        features = network.features(layer) * network.outputs(layer).std(axis=1, keepdims=True)
        strongest = features[np.argsort(-(features**2).sum(axis=1))[: 4 * columns]]
        strongest /= np.abs(strongest).max(axis=1, keepdims=True)
        image = style.image_grid(ax, strongest.reshape(-1, *shape), columns=columns, signed=True)
        if image.colorbar:
            image.colorbar.set_ticks([-1, 0, 1])
        ax.set_title(f"({letter}) Features of layer {layer}")
    return fig


def error_table(lab: Lab) -> style.Table:
    """Tabulate every method's error on the faces: its mean over the splits."""
    errors = [protocol.face_errors(lab, name) for name in protocol.FACES]
    rows = [[method, *(mean_of(each[method]) for each in errors)] for method in errors[0]]
    rows.append(["network / nearest", *(protocol.over_nearest(lab, n) for n in protocol.FACES)])
    return style.Table(["", *(protocol.NAMES[name] for name in protocol.FACES)], rows)


def _listed(widths: tuple[int, ...]) -> str:
    return ", ".join(map(str, widths)) or "none"


def variant_table(lab: Lab) -> style.Table:
    """Tabulate the error and widths on the first Olivetti split when one default is changed."""
    rows = [
        [
            variant.replace("-", " "),
            protocol.completion(lab, "olivetti", 0, variant)["errors"]["network"],
            _listed(protocol.typical_widths(lab, "olivetti", variant)),
        ]
        for variant in protocol.VARIANTS
    ]
    return style.Table(["", "error", "widths"], rows)


def width_table(lab: Lab) -> style.Table:
    """Tabulate the widths after one sweep, late in the chain, and as published."""
    rows = []
    for name, published in protocol.PUBLISHED_WIDTHS.items():
        first = protocol.completion(lab, name)["widths"][0]
        widths = tuple(first[first > 0]), protocol.typical_widths(lab, name), published
        rows.append([protocol.NAMES[name], *map(_listed, widths)])
    return style.Table(["", "first sweep", "late median", "published"], rows)


def proxy_table(lab: Lab, rbm: RBM, digits: Array) -> style.Table:
    """Tabulate p̂ and L̂ for an RBM on ``digits``, and for each layer of the MNIST network."""
    active = proxies.active_units(rbm.hidden_mode(digits)).mean()
    layers = {"RBM": (rbm.n_hidden, proxies.weight_sparsity(rbm.weights), active)}
    for m, layer in enumerate(protocol.completion(lab, "mnist")["layers"], start=1):
        layers[f"layer\N{NO-BREAK SPACE}{m}"] = layer["width"], layer["sparsity"], layer["active"]
    rows = [[name, *row, protocol.gaussian_active_units(row[0])] for name, row in layers.items()]
    return style.Table(["", "units", "p̂", "L̂", "L̂ if Gaussian"], rows)
