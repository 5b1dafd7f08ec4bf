"""The Indian buffet process (IBP) and its cascade: priors over the edges of a layered network.

A matrix has one row for each child and one column for each parent. ``alpha`` is the mean number
of parents of a child; the larger ``beta``, the less children share them. One-parameter IBP: β = 1.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from .._util.arrays import Array
from .._util.checks import check_counts
from .._util.seeds import Seed


def _check(alpha: float, beta: float, **sizes: int) -> None:
    check_counts(**sizes)
    if not (0 < alpha < np.inf and 0 < beta < np.inf):
        raise ValueError(f"alpha and beta must be positive and finite, not {alpha} and {beta}")


def harmonic(n_rows: ArrayLike, beta: float) -> Array:
    """Return H(K, β) = Σ_{i=1..K} β/(β+i-1). A matrix of K rows has Poisson(αH) columns."""
    return beta * (special.digamma(np.add(beta, n_rows)) - special.digamma(beta))


def singleton_rate(n_rows: int, alpha: float, beta: float) -> float:
    """Return λ = αβ/(β+K-1), the mean number of columns that a given row of K has to itself."""
    return alpha * beta / (beta + (n_rows - 1))


def seat(
    counts: Array, n_seated: int, n_new: int, alpha: float, beta: float, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Draw ``n_new`` further rows of a matrix whose ``n_seated`` rows have column sums ``counts``.

    The columns that the new rows open come last. A column is a Pólya urn: once c of n rows hold
    it, the later ones take it independently with a chance drawn from Beta(c, β + n - c).
    """
    rows = np.arange(n_new)
    openers = rows.repeat(rng.poisson(alpha * beta / (beta + (n_seated + rows))))
    held = np.concatenate([counts, np.ones(len(openers))])
    passed = np.concatenate([n_seated - counts, n_seated + openers])
    edges = rng.random((n_new, len(held))) < rng.beta(held, beta + passed)
    opened = edges[:, len(counts) :]
    opened &= rows[:, None] > openers
    opened[openers, np.arange(len(openers))] = True
    return edges


def sample_ibp(n_rows: int, alpha: float = 1.0, beta: float = 1.0, seed: Seed = None) -> Array:
    """Draw a 0/1 matrix with ``n_rows`` rows and no empty column, in order of first use.

    ``alpha`` is the mean number of 1s in a row. The larger ``beta``, the less rows share columns.
    """
    _check(alpha, beta, n_rows=n_rows)
    return seat(np.zeros(0), 0, n_rows, alpha, beta, np.random.default_rng(seed)).astype(int)


def sample_beta_bernoulli(
    n_rows: int, n_columns: int, alpha: float = 1.0, beta: float = 1.0, seed: Seed = None
) -> Array:
    """Draw the finite model: θ_j ~ Beta(αβ/J, β) and Z_kj ~ Bernoulli(θ_j), for J columns.

    As J grows, the columns that are not empty follow the IBP.

    The result is (``n_rows``, ``n_columns``). ``alpha`` and ``beta`` are as for :func:`sample_ibp`.
    """
    _check(alpha, beta, n_rows=n_rows, n_columns=n_columns)
    rng = np.random.default_rng(seed)
    popularity = rng.beta(alpha * beta / n_columns, beta, n_columns)
    return (rng.random((n_rows, n_columns)) < popularity).astype(int)


def log_probability(counts: Array, n_rows: int, alpha: float, beta: float) -> float:
    """Return log P(Z) from the J column sums c_j of Z, for columns in random order.

    P(Z) = (αβ)^J / J! · exp(-αH(K, β)) · Π_j B(c_j, K - c_j + β).
    """
    return float(
        len(counts) * np.log(alpha * beta)
        - special.gammaln(len(counts) + 1)
        - alpha * harmonic(n_rows, beta)
        + special.betaln(counts, n_rows - counts + beta).sum()
    )


def ibp_log_probability(edges: ArrayLike, alpha: float = 1.0, beta: float = 1.0) -> float:
    """Return the IBP's log-probability of a 0/1 matrix, for columns in random order.

    ``edges`` is the matrix, child × parent. ``alpha`` and ``beta`` are as for :func:`sample_ibp`.
    """
    edges = np.asarray(edges)
    if edges.ndim != 2 or not np.isin(edges, (0, 1)).all() or not edges.any(axis=0).all():
        raise ValueError("edges must be a matrix of 0s and 1s with no empty column")
    _check(alpha, beta, n_rows=len(edges))
    return log_probability(edges.sum(axis=0), len(edges), alpha, beta)


def sample_prior(
    n_visible: int, alpha: float = 1.0, beta: float = 1.0, max_depth: int = 10, seed: Seed = None
) -> list[Array]:
    """Draw the edges of a network from the cascading IBP.

    Returns one non-empty 0/1 matrix for each hidden layer, child × parent, from the bottom up.
    The columns of one are the rows of the next. Layer ``max_depth`` is given no parents.

    Parameters
    ----------
    n_visible
        The width of the bottom layer.
    alpha
        The mean number of parents of a unit.
    beta
        The larger it is, the less units share their parents, and the wider the layers. 1 gives the
        one-parameter IBP.
    max_depth
        The most hidden layers that a network may have.
    """
    _check(alpha, beta, n_visible=n_visible)
    check_counts(0, max_depth=max_depth)
    rng = np.random.default_rng(seed)
    matrices: list[Array] = []
    width = n_visible
    for _ in range(max_depth):
        edges = sample_ibp(width, alpha, beta, rng)
        width = edges.shape[1]
        if width == 0:
            break
        matrices.append(edges)
    return matrices


def expected_depth(
    n_visible: int, alpha: float = 1.0, beta: float = 1.0, max_depth: int | None = None
) -> float:
    """Return the mean number of hidden layers of the cascade, by default without a cap.

    Widths are a Markov chain, K′ | K ~ Poisson(αH(K, β)), that stops at 0. Raises where the depth
    or the widths are too large to compute: beyond about 10¹⁰ layers or 2,000 units.

    ``n_visible``, ``alpha``, ``beta`` and ``max_depth`` are as for :func:`sample_prior`.
    """
    _check(alpha, beta, n_visible=n_visible)
    check_counts(0, max_depth=max_depth or 0)
    widths = np.arange(1, 2001)
    means = alpha * harmonic(np.maximum(widths, n_visible), beta)
    unreached = widths > means + 10 * np.sqrt(means) + 30
    if not unreached.any():
        raise ValueError("layers are too wide for this calculation: lower alpha or beta")
    widths = widths[: unreached.argmax()]
    rates = alpha * harmonic(np.append(widths, n_visible), beta)[:, None]
    step = np.exp(widths * np.log(rates) - rates - special.gammaln(widths + 1))
    if max_depth is not None:
        further = np.zeros(len(widths))  # mean number of layers from one of each width upwards
        for _ in range(max_depth):
            further = 1 + step[:-1] @ further
        return float(step[-1] @ further)
    depth = step[-1] @ np.linalg.solve(np.eye(len(widths)) - step[:-1], np.ones(len(widths)))
    if not 0 <= depth < 1e10:
        raise ValueError("the mean depth is above 1e10, too large to compute: lower alpha or beta")
    return float(depth)
