"""Claims about the cascading Indian buffet process and its belief networks."""

from collections.abc import Iterator

import numpy as np

from ... import deep
from .. import deep as protocol
from ..estimate import mean_of
from ..lab import Lab
from .rule import Claim, below


def claims(lab: Lab) -> Iterator[Claim]:
    """Measure them. Errors are over draws from the prior, or over splits of the faces."""
    n_rows, alpha, beta, random = 50, 3.0, 1.0, np.random.default_rng(0)
    draws = [deep.sample_ibp(n_rows, alpha, beta, random) for _ in range(3000)]
    link = "deep.html#a-prior-over-networks"
    parents = mean_of([draw.sum() / n_rows for draw in draws])
    yield Claim("Slides", "A unit has α parents on average, at α = 3", parents, alpha, link)
    groups = [np.hstack(draws[first::10]).sum(axis=0).mean() for first in range(10)]
    children = mean_of(groups)
    link = "errata.html#the-cascading-indian-buffet-process"
    claim = "Mean number of a unit's children, at K = 50, β = 1"
    yield Claim("Slides", claim, children, 1 + (n_rows - 1) / (1 + beta), link)
    excess = protocol.mean_singletons(1 / 4096, deep.published_birth_ratio) * 4096
    claim = "The published birth ratio keeps the prior: mean number of own parents over the prior's"
    yield Claim("Adams et al.", claim, excess, 1, link)

    causes = protocol.planted_causes()
    found = deep.fit_causes(causes.sample_signs(1), progress=False).typical.edges.shape[1]
    claim = "The noisy-OR model finds hidden causes: how many, of four planted"
    link = "deep.html#a-small-example-hidden-causes"
    yield Claim("Slides", claim, found, causes.edges.shape[1], link)

    for name in protocol.FACES:
        errors = protocol.face_errors(lab, name)
        ratio = mean_of(errors["network"] / errors["nearest neighbour"])
        claim = (
            f"Networks complete {protocol.NAMES[name]} faces: error over the nearest neighbour's"
        )
        yield Claim("Slides", claim, ratio, below(1), "deep.html#faces")
    link = "deep.html#where-it-breaks"
    for name, label in protocol.NAMES.items():
        width = protocol.typical_widths(lab, name)[0]
        claim = f"Width of the first hidden layer, {label} (ours depends on the chain's start)"
        yield Claim("Adams et al.", claim, width, protocol.PUBLISHED_WIDTHS[name][0], link)
