"""The rules that name a regime (Fig. 1c). The paper defines its phases only for N → ∞.

The thresholds are this package's. benchmarks/regimes.py tries them on machines of known regime.
"""

import math
from typing import NamedTuple

from .measures import Estimate

EVIDENCE = {
    "found": "hidden units along which the data varies by more than shuffled data could",
    "contrast": "the variance of the clearest unit's input, over that for independent units",
    "prototypes": "the share of the data's correlations that one prototype a row accounts for",
    "density": "p̂, over that of random mixtures of the features",
    "features": "L̂, with hidden units that copy one feature counted once",
    "single": "the share of the states that one feature rules",
    "overlap": "m̃ of the strongly active units",
    "kinship": "the mean squared cosine between two features, times N; 1 for random features",
    "order": "the share of the visible units' variance that the hidden layer decides",
}
_ADVICE = {
    "contrast": "The features are faint: try more rows, more epochs or a lower penalty.",
    "prototypes": "Clusters and parts are hard to tell apart here: try more rows, or look at the "
    "principal components.",
    "density": "The features are not sparse: try a higher penalty, or rectified units.",
}
_MARGIN = 2  # standard errors


class Condition(NamedTuple):
    """A bound on one piece of evidence."""

    name: str
    relation: str
    threshold: float

    def met(self, evidence: dict[str, Estimate]) -> bool:
        """Tell whether the bound holds by two standard errors."""
        value, stderr = evidence[self.name]
        excess = value - self.threshold if self.relation == "≥" else self.threshold - value
        return excess >= _MARGIN * stderr

    def shortfall(self, evidence: dict[str, Estimate]) -> str:
        """Say by how much the bound fails, and what to try."""
        found = evidence[self.name]
        gap = (self.threshold - found.value) * (1 if self.relation == "≥" else -1)
        if math.isnan(gap):
            return f"It needs {self}, which so few rows cannot measure. Try more rows."
        how = f"misses by {gap:.2g}" if gap > 0 else "is within two standard errors of it"
        return f"It needs {self}, and {found} {how}. {_ADVICE[self.name]}"

    def __str__(self) -> str:
        return f"{self.name} {self.relation} {self.threshold:g}"


class Rule(NamedTuple):
    """A regime, and conditions that together suffice for it."""

    regime: str
    meaning: str
    conditions: tuple[Condition, ...]


def _rule(regime: str, meaning: str, bounds: str) -> Rule:
    words = (bound.split() for bound in bounds.split(","))
    return Rule(regime, meaning, tuple(Condition(a, b, float(c)) for a, b, c in words))


# The first rule whose conditions are all met gives the verdict.
RULES = (
    _rule("paramagnetic", "The machine has found nothing that noise could not give.", "found ≤ 0"),
    _rule("paramagnetic", "Its states are much like independent units.", "contrast ≤ 1.6"),
    _rule(
        "ferromagnetic",
        "The states are prototypes or clusters, and not combinations of parts.",
        "prototypes ≥ 0.83",
    ),
    _rule(
        "ferromagnetic",
        "Most states are one feature, a prototype.",
        "single ≥ 0.7, overlap ≥ 0.6",
    ),
    _rule(
        "spin glass",
        "States are frozen by many unrelated features, none of them whole.",
        "order ≥ 0.8, features ≥ 8, overlap ≤ 0.7, kinship ≤ 1.5",
    ),
    _rule(
        "compositional",
        "States combine several sparse features.",
        "contrast ≥ 1.4, prototypes ≤ 0.88, density ≤ 0.9",
    ),
)
TOO_FEW_ROWS = Rule(
    "undecided",
    "The machine predicts held-out rows better than independent units do, but no one feature "
    "stands above the noise of so few rows. Try more rows.",
    (Condition("found", "≥", 1),),
)


def classify(evidence: dict[str, Estimate]) -> Rule:
    """Return the first rule that the evidence meets, or else why it misses the last."""
    for rule in RULES:
        if not (failed := tuple(each for each in rule.conditions if not each.met(evidence))):
            return rule
    reasons = " ".join(each.shortfall(evidence) for each in failed)
    return Rule(
        "undecided", f"It is not clearly {rule.regime}, or anything else. {reasons}", failed
    )
