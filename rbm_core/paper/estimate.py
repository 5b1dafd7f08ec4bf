"""Standard errors of what the book measures, and the published values to set beside it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._util.estimate import Estimate

Published = float | tuple[float, float]  # a value or a range


def published_text(published: Published) -> str:
    """Return a published value, range or one-sided bound."""
    low, high = np.min(published), np.max(published)
    if math.isinf(low) or math.isinf(high):
        text = f"> {low:.4g}" if math.isinf(high) else f"< {high:.4g}"
    else:
        text = f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
    return text.replace("-", "−")


def mean_of(values: ArrayLike) -> Estimate:
    """Return the mean of independent values; NaN where there are too few to say."""
    values = np.asarray(values, dtype=np.float64)
    mean = values.mean() if len(values) else np.nan
    error = values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.nan
    return Estimate(float(mean), float(error))


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Return the first of two independent estimates less the second."""
    return Estimate(first.value - second.value, math.hypot(first.stderr, second.stderr))


def jackknife(statistic: Callable[[NDArray[np.bool_]], Any], n_groups: int) -> tuple[Any, Any]:
    """Return ``statistic(mask of groups)`` on all groups, and its error from leaving each out."""
    partial = np.array([statistic(mask) for mask in ~np.eye(n_groups, dtype=bool)], np.float64)
    return statistic(np.ones(n_groups, bool)), np.sqrt((n_groups - 1) * partial.var(axis=0))
