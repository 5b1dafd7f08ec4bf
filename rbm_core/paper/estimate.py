"""A measured number, with its uncertainty and what the paper reports."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Estimate(NamedTuple):
    """Our value and its standard error. ``published`` is a number, a range, or None."""

    ours: float
    error: float
    published: float | tuple[float, float] | None = None

    def text(self) -> str:
        """Return the value and its error, rounded to one or two figures of the error."""
        if math.isnan(self.ours):
            return "–"
        if not self.error > 1e-9:
            return f"{self.ours:.3g}".replace("-", "−")
        places = max(0, -math.floor(math.log10(self.error / 2.5)))
        return f"{self.ours:z.{places}f} ± {self.error:.{places}f}".replace("-", "−")

    def published_text(self) -> str:
        """Return the published value or range."""
        ends: Any = [] if self.published is None else np.atleast_1d(self.published)
        return " to ".join(f"{end:g}" for end in ends).replace("-", "−") or "–"


def mean_of(values: ArrayLike, published: float | tuple[float, float] | None = None) -> Estimate:
    """Return the mean of independent values; NaN where there are too few to say."""
    values = np.asarray(values, dtype=np.float64)
    mean = values.mean() if len(values) else np.nan
    error = values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.nan
    return Estimate(float(mean), float(error), published)


def jackknife(statistic: Callable[[NDArray[np.bool_]], Any], n_groups: int) -> tuple[Any, Any]:
    """Return ``statistic(mask of groups)`` on all groups, and its error from leaving each out."""
    partial = np.array([statistic(mask) for mask in ~np.eye(n_groups, dtype=bool)], np.float64)
    return statistic(np.ones(n_groups, bool)), np.sqrt((n_groups - 1) * partial.var(axis=0))
