"""A claim of the paper, and the rule that gives it a verdict."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._util.estimate import Estimate
from ..estimate import Published

VERDICTS = ("reproduced", "approximate", "differs")
SOURCES = ("printed", "figure", "words")
CLOSE, NEAR = 0.05, 0.25
SIGMAS = 2
_NOISE_SIGMAS = 3
UNEXAMINED = "Unknown, and not looked into."


class Target(NamedTuple):
    """What a measurement should give, and which of `SOURCES` that comes from."""

    value: Published
    source: str


def printed(value: Published) -> Target:
    """Return a number that the text prints, or that a formula in it gives."""
    return Target(value, "printed")


def figure(value: Published) -> Target:
    """Return a number or range that a model read off a figure."""
    return Target(value, "figure")


def words(value: Published) -> Target:
    """Return a number or range that we chose, to test a statement made in words."""
    return Target(value, "words")


def above(bound: float) -> Target:
    """Return our reading of a statement: that a value is more than ``bound``."""
    return words((bound, math.inf))


def below(bound: float) -> Target:
    """Return our reading of a statement: that a value is less than ``bound``."""
    return words((-math.inf, bound))


@dataclass(frozen=True)
class Claim:
    """A statement made at ``where`` in the paper. ``link`` is the section that shows our value.

    ``cause`` is given out only if the claim differs. A value that is not ``settled`` depends on
    where our run began, so it can confirm nothing.
    """

    where: str
    claim: str
    measured: Estimate | float
    target: Target
    link: str
    cause: str = UNEXAMINED
    settled: bool = True

    @property
    def estimate(self) -> Estimate:
        """What we measured. A bare number is exact."""
        ours = self.measured
        return ours if isinstance(ours, Estimate) else Estimate(float(ours), 0.0)

    def _ends(self) -> tuple[float, float]:
        return float(np.min(self.target.value)), float(np.max(self.target.value))

    def verdict(self, slack: float = 0.0) -> str:
        """Return the verdict, after moving our value ``slack`` standard errors in its favour."""
        if not self.settled:
            return "differs"
        (low, high), ours = self._ends(), self.estimate.value
        error = float(np.nan_to_num(self.estimate.stderr))
        outside = float(np.maximum(low - ours, ours - high)) - slack * error  # NaN if unmeasured
        if math.isinf(high - low):
            limits = -SIGMAS * error, SIGMAS * error
        else:
            size = abs(low if ours < low else high)
            limits = CLOSE * size, NEAR * size
        return VERDICTS[0 if outside < limits[0] else 1 if outside < limits[1] else 2]

    def as_json(self) -> dict[str, Any]:
        """Return the claim's entry in claims.json; what could not be measured is None."""

        def number(value: float) -> float | None:
            return float(value) if math.isfinite(value) else None

        low, high = self._ends()
        entry = {
            "claim": f"{self.where}: {self.claim}",
            "source": self.target.source,
            "paper": low if low == high else [number(low), number(high)],
            "ours": number(self.estimate.value),
            "error": number(self.estimate.stderr),
            "verdict": self.verdict(),
            "verdict_within_noise": self.verdict(_NOISE_SIGMAS),
            "link": self.link,
        }
        return entry | {"cause": self.cause} if self.verdict() == "differs" else entry
