"""Claims that set the theory against machines trained on MNIST."""

from collections.abc import Iterator

from .. import distances, replica, sparsity, transitions
from ..estimate import published_text
from ..lab import Lab
from .rule import UNEXAMINED, Claim, above, below, figure, printed

_PAGE = "compositional_phase.html#phase-"


def claims(lab: Lab) -> Iterator[Claim]:
    """Measure them. Errors are over the sweep's machines, or over units, digits or chains."""
    for part in (_scaling, _magnetization, _ensemble, _penalties, _transitions):
        yield from part(lab)


def _scaling(lab: Lab) -> Iterator[Claim]:
    scaling, link = sparsity.scaling(lab), _PAGE + "scaling"
    on_digits = str(sparsity.scaling(lab, "L_hat_test")["sparse slope"]).replace("-", "−")
    claim = "L ∝ 1/p: slope of log L̂ against log p̂, below p̂ = 0.025"
    cause = (
        f"Unknown. It is not the sampling, since real digits give {on_digits}, nor the lack of "
        "tempering, since tempered twins agree. The paper's own points, read by a model, allow "
        f"{published_text(sparsity.published_slopes())}."
    )
    law = printed(sparsity.PUBLISHED_SCALING["sparse slope"])
    yield Claim("Fig. 4b", claim, scaling["sparse slope"], law, link, cause)
    for name, landmarks in replica.PUBLISHED_LANDMARKS.items():
        claim = f"Index L̂ p̂ of those machines, against the {name} ℓ*"
        yield Claim("Fig. 4b", claim, scaling["index"], figure(landmarks["ell_star"]), link)
    plateau = figure(sparsity.PUBLISHED_PLATEAU)
    yield Claim("Fig. 4b", "L̂ above p̂ = 0.025", scaling["plateau"], plateau, link)
    claim, largest = "Largest index of any machine, at our penalties", sparsity.largest_index(lab)
    yield Claim("Suppl. III.H", claim, largest, printed(sparsity.PUBLISHED_ELL_MAX), link)


def _magnetization(lab: Lab) -> Iterator[Claim]:
    link = _PAGE + "magnetization"
    for ell, paper in sparsity.PUBLISHED_M_TILDE.items():
        claim = f"Mean m̃ of the three machines nearest to ℓ = {ell}"
        yield Claim("Fig. 4c", claim, sparsity.magnetization_at(lab, ell), figure(paper), link)
    claim = "Heterogeneity brings the theory's m̃ closer: fall in the root mean square gap"
    yield Claim("Fig. 4c", claim, sparsity.magnetization_misfits(lab)["fall"], above(0), link)


def _ensemble(lab: Lab) -> Iterator[Claim]:
    sites, link = sparsity.border_and_centre(lab), _PAGE + "heterogeneity"
    for place, bound, word in (("border", below(1), "less"), ("centre", above(1), "more")):
        claim = f"Pixels at the {place} are {word} connected: their mean p̃"
        yield Claim("Suppl. III.E", claim, sites[place], bound, link)
    link = _PAGE + "calibration"
    cause = (
        "The rule gives 1.5 for the heterogeneous ensemble only, and the paper uses it for both."
    )
    for law, g_tilde in replica.G_TILDE.items():
        found = sparsity.calibration(lab, law)
        claim = f"Field g̃ that gives MNIST's activity, {law}"
        yield Claim("Fig. 4, caption", claim, found["g_tilde"], printed(g_tilde), link)
        claim, paper = f"Calibrated threshold θ̃, {law}", printed(replica.THETA_TILDE)
        why = cause if law == "homogeneous" else UNEXAMINED
        yield Claim("Suppl. III.H", claim, found["theta_tilde"], paper, link, why)


def _penalties(lab: Lab) -> Iterator[Claim]:
    where, link = "Suppl. Fig. 2", _PAGE + "exponents"
    for x in (1, 2):
        ours, smaller = (sparsity.penalty_effect(lab, x, big)["p_hat"] for big in (True, False))
        claim = f"p̂ under the penalty with x = {x}, in our larger machine"
        cause = (
            f"Unknown, but the supplement does not give M, and our smaller machine has {smaller}. "
            "Neither size matches at both penalties."
        )
        yield Claim(where, claim, ours, printed(sparsity.PUBLISHED_P_HAT), link, cause)
    effect = sparsity.penalty_effect(lab, 1)
    claim = "x = 1 disconnects some hidden units: their share"
    cause = (
        f"Unknown. Neither of our sizes has one, though {effect['faint'].value:.0%} of the larger "
        "machine's units are faint. The supplement sets no limit for a disconnected unit."
    )
    yield Claim("Suppl. I.D", claim, effect["disconnected"], above(0), link, cause)
    claim = "x = 2 shares the weights more evenly than x = 1: fall in the unevenness"
    yield Claim(where, claim, sparsity.evening_out(lab), above(0), link)


def _transitions(lab: Lab) -> Iterator[Claim]:
    page = "transitions.html#transitions-"
    cause = (
        "Unknown. Few pairs are this close, and the paper does not say how it compares digits "
        "with different numbers of strong units."
    )
    for share, paper in distances.PUBLISHED.items():
        claim, ours = f"Distance between digits at δℓ/ℓ = {share:g}", distances.mnist_distance
        why = cause if share == min(distances.PUBLISHED) else UNEXAMINED
        yield Claim("Fig. 4d", claim, ours(lab, share), figure(paper), page + "distance", why)
    claim = "Chains change digit faster than an equally sharp Hopfield network's: extra changes"
    yield Claim("Main text", claim, transitions.extra_passages(lab), above(0), page + "chains")
    claim = "The barrier between digits is lower than that network's: by how many nats"
    yield Claim("Main text", claim, transitions.barrier_saved(lab), above(0), page + "morph")
