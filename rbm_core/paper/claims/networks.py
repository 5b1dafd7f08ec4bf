"""Claims about the cascading Indian buffet process and its belief networks."""

from collections.abc import Iterator

from ... import deep
from .. import deep as protocol
from ..lab import Lab
from .rule import Claim, below, printed, words


def claims(lab: Lab) -> Iterator[Claim]:
    """Measure them. Errors are over draws from the prior, or over splits of the faces."""
    yield from _prior()
    claim = "The noisy-OR model finds hidden causes: how many, of four that we planted"
    link, planted = "deep.html#a-small-example-hidden-causes", protocol.planted_causes()
    yield Claim("Slides", claim, protocol.causes_found(), words(planted.edges.shape[1]), link)
    for name in protocol.FACES:
        claim = (
            f"Networks complete {protocol.NAMES[name]} faces: error over the nearest neighbour's"
        )
        yield Claim("Slides", claim, protocol.over_nearest(lab, name), below(1), "deep.html#faces")
    link = "deep.html#where-it-breaks"
    for name, label in protocol.NAMES.items():
        claim, width = (
            f"Width of the first hidden layer, {label}",
            protocol.typical_widths(lab, name),
        )
        cause = (
            "Not measurable: our chains recall their start, and the authors' start is not given. "
            f"The layer had {protocol.completion(lab, name)['widths'][0, 0]} units after one sweep."
        )
        paper = printed(protocol.PUBLISHED_WIDTHS[name][0])
        yield Claim("Adams et al.", claim, width[0], paper, link, cause, settled=False)


def _prior() -> Iterator[Claim]:
    (n_rows, alpha, beta), degrees = protocol.BUFFET, protocol.degrees()
    claim = f"A unit has α parents on average, at α = {alpha:g}"
    link = "deep.html#a-prior-over-networks"
    yield Claim("Slides", claim, degrees["parents"], printed(alpha), link)

    link = "errata.html#the-cascading-indian-buffet-process"
    claim = f"Mean number of a unit's children, at K = {n_rows}, β = {beta:g}"
    cause = f"The slides' formula averages over edges, not units. That gives {degrees['per edge']}."
    paper = printed(protocol.children_formulas()["per edge"])
    yield Claim("Slides", claim, degrees["per unit"], paper, link, cause)
    claim = "The birth ratio keeps the prior: mean number of a pixel's own parents"
    cause = (
        "The ratio, as we have it at second hand, has 1/(λ(s + 1)²) where balance needs λ/(s + 1)."
    )
    mean = protocol.mean_singletons(1 / 4096, deep.published_birth_ratio)
    yield Claim("Adams et al.", claim, mean, words(1 / 4096), link, cause)
