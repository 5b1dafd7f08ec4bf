"""The sampler's inner loops. They work on Gram matrices, so one update never loops over cases."""

import math

import numpy as np

from .._util.arrays import Array
from .._util.jit import jit

EXACT, MISSING, BLACK, WHITE = 0, 1, 2, 3  # what is known of a visible activation


@jit()
def weight_conditional(
    overlap: float, norm: float, precision: float, prior: tuple[float, float]
) -> tuple[float, float]:
    """Return the mean and precision of a weight's conditional.

    With e the child's residual without the edge, ``overlap`` = Σ_n u_n e_n and ``norm`` = Σ_n u_n².
    """
    mu, rho = prior
    total = rho + precision * norm
    return (rho * mu + precision * overlap) / total, total


@jit()
def bayes_factor(mean: float, total: float, prior: tuple[float, float]) -> float:
    """Return the likelihood ratio of edge to no edge, the weight integrated out. May be inf."""
    mu, rho = prior
    return math.sqrt(rho / total) * math.exp(0.5 * (total * mean**2 - rho * mu**2))


@jit()
def _add_scaled(target: Array, factor: float, source: Array) -> None:
    for i in range(len(target)):
        target[i] += factor * source[i]


@jit(reorder=True)
def _dot(x: Array, y: Array) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@jit()
def update_edges(
    weights: Array,
    biases: Array,
    precisions: Array,
    gram: Array,
    cross: Array,
    counts: Array,
    beta: float,
    weight_prior: tuple[float, float],
    bias_prior: tuple[float, float],
    rows: Array,
    columns: Array,
    n_offered: int,
    rng: np.random.Generator,
) -> Array:
    """Gibbs-sample shared edges, all weights and biases. Return each row's Σ_n (a² - residual²).

    With U the J parents' outputs and a last row of ones, ``gram`` = UUᵀ and ``cross`` = aUᵀ.
    ``counts``, the number of children of each parent, is kept up to date. Edges may appear or
    vanish only in the first ``n_offered`` of ``columns``.
    """
    n_rows, last = weights.shape
    explained = np.empty(n_rows)
    overlaps = np.empty(last + 1)  # of the row's residual with each row of U
    for k in rows:
        row = weights[k]
        for j in range(last + 1):
            overlaps[j] = cross[k, j] - biases[k] * gram[last, j]
        for j in range(last):
            if row[j] != 0:
                _add_scaled(overlaps, -row[j], gram[j])
        for position, j in enumerate(columns):
            old, new, offered = row[j], 0.0, position < n_offered
            if old == 0 and not offered:
                continue
            others = counts[j] - (old != 0)
            mean, total = weight_conditional(
                overlaps[j] + old * gram[j, j], gram[j, j], precisions[k], weight_prior
            )
            present = True
            if offered and others > 0:
                odds = others / (beta + (n_rows - 1 - others))
                present = rng.random() * (1 + odds * bayes_factor(mean, total, weight_prior)) > 1
            if present:
                new = mean + rng.standard_normal() / math.sqrt(total)
            if new != old:
                row[j], counts[j] = new, others + (new != 0)
                _add_scaled(overlaps, old - new, gram[j])
        old, n_cases = biases[k], gram[last, last]
        mean, total = weight_conditional(
            overlaps[last] + old * n_cases, n_cases, precisions[k], bias_prior
        )
        biases[k] = mean + rng.standard_normal() / math.sqrt(total)
        _add_scaled(overlaps, old - biases[k], gram[last])
        explained[k] = _dot(row, cross[k]) + _dot(row, overlaps)
        explained[k] += biases[k] * (cross[k, last] + overlaps[last])
    return explained


@jit()
def normal_above(bound: float, rng: np.random.Generator) -> float:
    """Draw a standard normal variable that exceeds ``bound``, by rejection (Robert 1995)."""
    if not bound > 0:
        x = rng.standard_normal()
        while x <= bound:
            x = rng.standard_normal()
        return x
    rate = 0.5 * (bound + math.sqrt(bound**2 + 4))
    while True:
        x = bound + rng.standard_exponential() / rate
        if not 0.5 * (x - rate) ** 2 > rng.standard_exponential():
            return x


@jit()
def impute(
    activations: Array,
    known: Array,
    cases: Array,
    inputs: Array,
    precisions: Array,
    powers: Array,
    saturation: float,
    rng: np.random.Generator,
) -> None:
    """Redraw the missing and saturated activations of ``cases``, whose ``inputs`` are given."""
    for k in range(len(activations)):
        for i, n in enumerate(cases):
            if known[k, n] == EXACT:
                continue
            sd = 1 / math.sqrt(precisions[k] * powers[n])
            if known[k, n] == MISSING:
                activations[k, n] = inputs[k, i] + sd * rng.standard_normal()
            else:
                side = 1.0 if known[k, n] == WHITE else -1.0
                bound = (saturation - side * inputs[k, i]) / sd
                activations[k, n] = inputs[k, i] + side * sd * normal_above(bound, rng)
