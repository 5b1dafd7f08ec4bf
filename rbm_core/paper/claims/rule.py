"""A claim of the paper, and the rule that gives it a verdict."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._util.estimate import Estimate
from ..estimate import Published

VERDICTS = ("reproduced", "approximate", "differs")
CLOSE, NEAR = 0.05, 0.25
SIGMAS = 2
_NOISE_SIGMAS = 3


def above(bound: float) -> tuple[float, float]:
    """Return the range of a statement that a value is more than ``bound``."""
    return bound, math.inf


def below(bound: float) -> tuple[float, float]:
    """Return the range of a statement that a value is less than ``bound``."""
    return -math.inf, bound


@dataclass(frozen=True)
class Claim:
    """A published value or range beside ours. ``link`` is the place in the book that shows it.

    A range that is open at one end stands for a statement made in words.
    """

    source: str
    claim: str
    measured: Estimate | float
    published: Published
    link: str

    @property
    def estimate(self) -> Estimate:
        """What we measured. A bare number is exact."""
        ours = self.measured
        return ours if isinstance(ours, Estimate) else Estimate(float(ours), 0.0)

    def _ends(self) -> tuple[float, float]:
        return float(np.min(self.published)), float(np.max(self.published))

    @property
    def in_words(self) -> bool:
        """Whether the bound is our reading of a qualitative statement."""
        return not np.isfinite(self._ends()).all()

    def verdict(self, slack: float = 0.0) -> str:
        """Return the verdict, after moving our value ``slack`` standard errors in its favour."""
        (low, high), ours = self._ends(), self.estimate.value
        error = float(np.nan_to_num(self.estimate.stderr))
        outside = float(np.maximum(low - ours, ours - high)) - slack * error  # NaN if unmeasured
        if self.in_words:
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
        return {
            "claim": f"{self.source}: {self.claim}",
            "paper": low if low == high else [number(low), number(high)],
            "ours": number(self.estimate.value),
            "error": number(self.estimate.stderr),
            "verdict": self.verdict(),
            "verdict_within_noise": self.verdict(_NOISE_SIGMAS),
            "link": self.link,
        }
