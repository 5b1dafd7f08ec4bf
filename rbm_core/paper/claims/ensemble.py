"""Claims about random machines and their replica theory."""

from collections.abc import Iterator

from .. import distances, random_machines, replica
from ..estimate import mean_of
from ..lab import Lab
from .rule import UNEXAMINED, Claim, above, figure, printed, words


def claims(lab: Lab) -> Iterator[Claim]:
    """Measure them. Solutions of the theory have no error; simulations have one over descents."""
    yield from _regimes()
    yield from _capacity()
    yield from _survival(lab)
    yield from _fig_4(lab)


def _regimes() -> Iterator[Claim]:
    counts = random_machines.strong_counts(random_machines.regimes())
    for name, claim, target in (
        ("ferromagnetic", "One strong unit in the ferromagnetic regime: L̂, from two", words(1)),
        ("compositional", "Several in the compositional regime: L̂, from six", above(2)),
        ("spin glass", "Activity is spread thin in the spin glass: L̂ of 3,000 units", above(100)),
    ):
        yield Claim("Fig. 1c", claim, counts[name], target, "random_rbms.html#three-regimes")


def _capacity() -> Iterator[Claim]:
    link = "theory.html#solving-and-the-critical-load"
    cause = (
        "Inferred: a field tuned for each line fits the whole figure. Finite size, the limit "
        "p → 0, other branches and other echoes do not."
    )
    for L in replica.PUBLISHED_CAPACITY:
        theta, ours, paper = replica.worst_point(L)
        claim = f"Critical load α_c for L = {L}, at its worst point, θ = {theta:g}"
        yield Claim("Fig. 3a", claim, ours, figure(paper), link, cause)


def _survival(lab: Lab) -> Iterator[Claim]:
    link = "random_rbms.html#how-many-features-survive"
    runs = random_machines.survival(counts=(10, 12), n_runs=lab.size(577, 60))
    ours, cross = random_machines.predicted_m_tilde(10), random_machines.PUBLISHED_M_TILDE[10 - 1]
    yield Claim("Fig. 3b", "Predicted m̃ at L = 10", ours, figure(cross), link)
    claim = "Simulation agrees with theory: simulated m̃ over predicted, at L = 10"
    yield Claim("Fig. 3b", claim, random_machines.over_theory(runs[10], 10), words(1), link)
    cause = (
        "Unknown. It is not the draw of the weights, since three other machines agree with ours. "
        "The published share is read off a colour scale, and the paper does not define survival."
    )
    for L, run in runs.items():
        claim, paper = (
            f"Share of states that survive at L = {L}",
            random_machines.PUBLISHED_SURVIVAL,
        )
        why = cause if L == 12 else UNEXAMINED
        yield Claim("Fig. 3b", claim, mean_of(run.survived), figure(paper[L]), link, why)


def _fig_4(lab: Lab) -> Iterator[Claim]:
    causes = {
        "10³e of the glass, heterogeneous": "Unknown. The homogeneous glass agrees. We lack the "
        "paper's law of p̃, and this energy is a small difference of two large terms."
    }
    for law in replica.G_TILDE:
        for panel, points in replica.fig_4(law, replica.sparsity_law()).items():
            section = "what-to-measure-in-a-trained-machine"
            if panel == "a":
                section = "when-visible-units-are-unequally-connected"
            for name, (ours, paper) in points.items():
                cause = causes.get(f"{name}, {law}", UNEXAMINED)
                claim, link = f"Predicted {name}, {law}", f"theory.html#{section}"
                yield Claim(f"Fig. 4{panel}", claim, ours, figure(paper), link, cause)
    link = "errata.html#the-far-end-of-fig-4d"
    cause = (
        "The formula needs equal pixels. Here q overweights the well-connected ones, and both "
        "states leave the same poorly connected ones off."
    )
    for law in replica.G_TILDE:
        distance, formula, _ = distances.far_end(lab, law)
        claim = f"Unrelated states are at d = 2q(1 − q), {law}"
        yield Claim("Main text", claim, distance, printed(round(formula, 3)), link, cause)
