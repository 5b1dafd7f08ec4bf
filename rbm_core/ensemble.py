"""The paper's ensemble of random RBMs, and visible states built from chosen features."""

import math

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from ._util.arrays import Bits
from ._util.checks import check_counts
from ._util.seeds import Seed, as_seed
from .layers import DEFAULT, Kind, kind_of
from .model import RBM
from .theory.sites import sparsity_of
from .theory.solutions import checked

MAX_WEIGHTS = 2_000_000_000  # 32-bit indices; these take 16 GB
_BLOCK = 1 << 18


def _most(mean: float) -> int:
    """Return a bound on a count of independent events, ten standard deviations up."""
    return int(mean + 10 * math.sqrt(mean) + 30)


def _weights(
    chances: NDArray[np.float64], n_hidden: int, size: np.float32, rng: np.random.Generator
) -> scipy.sparse.csc_array:
    """Draw a sparse (N, M) array whose row i is ±``size`` with total chance ``chances[i]``."""
    n_visible, top = len(chances), chances.max()
    width, uneven = max(1, int(_BLOCK / (top * n_visible))), chances.min() < top
    room, starts = _most(chances.sum() * n_hidden), np.zeros(n_hidden + 1, np.int32)
    values, rows = np.empty(room, np.float32), np.empty(room, np.int32)
    for first in range(0, n_hidden, width):
        ends = n_visible * np.arange(1, min(width, n_hidden - first) + 1)
        # Jump from one candidate to the next at the top rate, then thin to each row's own rate.
        places = rng.geometric(top, _most(top * n_visible * len(ends))).cumsum() - 1
        places = places[: places.searchsorted(ends[-1])]
        draws = rng.uniform(-top, top, len(places))
        sites = places - places // n_visible * n_visible  # several times as fast as %
        if uneven:
            kept = np.flatnonzero(abs(draws) < chances[sites])
            places, draws, sites = places[kept], draws[kept], sites[kept]
        run = slice(starts[first], starts[first] + len(places))
        values[run], rows[run] = np.copysign(size, draws.astype(np.float32)), sites
        starts[first + 1 : first + 1 + len(ends)] = run.start + places.searchsorted(ends)
    parts = values[: starts[-1]], rows[: starts[-1]], starts
    return scipy.sparse.csc_array(parts, shape=(n_visible, n_hidden))


def random_rbm(
    n_visible: int,
    alpha: float,
    p: float,
    g: float,
    theta: float,
    seed: Seed = 0,
    *,
    p_tilde: ArrayLike | None = None,
    temperature: float = 1.0,
    hidden: Kind = DEFAULT,
) -> RBM:
    """Draw a machine whose weights are ±1/√N with chance p_i/2 each, and otherwise 0.

    The weights are a SciPy sparse array of float32.

    Args:
        n_visible: N.
        alpha: Hidden units per visible unit; M is αN, rounded.
        p: Mean fraction of non-zero weights.
        g: The field on every visible unit.
        theta: The threshold of every hidden unit.
        seed: The same seed gives the same pattern of weights at any g, θ and temperature.
        p_tilde: Values of p_i/p with mean 1, each given to an equal run of visible units.
            ``None`` is homogeneous.
        temperature: The machine returned has the law exp(-E/T): its weights and thresholds are
            divided by √T, and its fields by T (supplement III.F).
        hidden: A kind of unit with the potential h²/2. Linear ones make a Hopfield network.
    """
    check_counts(n_visible=n_visible)
    seed = as_seed(seed)
    n_hidden, p = round(checked("alpha", alpha, 0) * n_visible), checked("p", p, 1e-12, 1)
    g, theta = checked("g", g), checked("theta", theta)
    temperature = checked("temperature", temperature, 1e-12, 1e12)
    if kind_of(hidden).states:
        raise ValueError(f"The ensemble needs continuous hidden units, not hidden={hidden!r}.")
    if n_hidden < 1:
        raise ValueError(f"alpha = {alpha} gives no hidden unit for {n_visible} visible ones.")
    if max(p * n_visible * n_hidden, n_visible, n_hidden) > MAX_WEIGHTS:
        raise ValueError(f"The limit is {MAX_WEIGHTS:,} weights. Lower n_visible, alpha or p.")
    if p_tilde is not None and p * sparsity_of(p_tilde).largest > 1 + 1e-9:
        raise ValueError("p times the largest p_tilde is a probability above 1. Lower either.")
    ratios = np.asarray([1.0] if p_tilde is None else p_tilde, dtype=np.float64)
    if len(ratios) > n_visible:
        raise ValueError(f"p_tilde has {len(ratios)} values for only {n_visible} visible units.")
    chances = np.minimum(p * ratios[np.arange(n_visible) * len(ratios) // n_visible], 1)
    size = 1 / np.float32(math.sqrt(n_visible * temperature))
    weights = _weights(chances, n_hidden, size, np.random.default_rng(seed))
    fields = np.full(n_visible, g / temperature)
    thresholds = np.full(n_hidden, theta / math.sqrt(temperature))
    ensemble = {"p": p, "g": g, "theta": theta, "temperature": temperature, "seed": seed}
    return RBM(weights, fields, thresholds, hidden, {"ensemble": ensemble})


def _summed_columns(rbm: RBM, lists: NDArray[np.integer]) -> NDArray[np.float64]:
    """Return W_i = Σ_μ w_iμ over each list, in float64, where opposite float32s cancel exactly."""
    shape = len(lists), rbm.n_visible
    if not scipy.sparse.issparse(rbm.weights):
        return sum((rbm.weights.T[units] for units in lists.T), np.zeros(shape))
    # Run each list's columns together as one row: entries in the same place then add up.
    columns = scipy.sparse.csc_array(rbm.weights[:, lists.ravel()])
    parts = columns.data.astype(np.float64), columns.indices, columns.indptr[:: lists.shape[1]]
    return scipy.sparse.csr_array(parts, shape=shape).toarray()


def feature_states(rbm: RBM, features: ArrayLike) -> Bits:
    """Return the states in which a unit is on if its weights to chosen features sum above 0.

    In a random RBM that is v_i = [W_i ≥ 1], where the replica solution starts. ``features`` lists
    L hidden units, (L,), or one such list a state, (rows, L). The result is (N,) or (rows, N).
    """
    chosen = np.asarray(features)
    if chosen.ndim not in (1, 2) or chosen.dtype.kind not in "iu" or not chosen.size:
        raise ValueError("features must be whole numbers, of shape (L,) or (rows, L).")
    lists = chosen.reshape(-1, chosen.shape[-1])
    if lists.min() < 0 or lists.max() >= rbm.n_hidden or not np.diff(np.sort(lists)).all():
        raise ValueError(
            f"A state's features must be distinct hidden units, from 0 to {rbm.n_hidden - 1}."
        )
    states = np.empty((len(lists), rbm.n_visible), np.uint8)
    step = max(1, _BLOCK // rbm.n_visible)
    for first in range(0, len(lists), step):
        states[first : first + step] = _summed_columns(rbm, lists[first : first + step]) > 0
    return states[0] if chosen.ndim == 1 else states
