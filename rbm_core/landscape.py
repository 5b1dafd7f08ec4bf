"""Zero-temperature dynamics: local maxima of P(v), and ground states of E(v, h)."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse

from ._util.arrays import Array, Bits, row_blocks
from ._util.checks import check_counts
from ._util.progress import progress_bar
from .backends import Backend, get_backend
from .backends.numpy import DescentStep
from .backends.protocol import Function
from .model import RBM
from .table import Data

_CYCLE_CHECKS = 8  # only rounding makes a cycle, so one is looked for every so many steps


@dataclass(frozen=True, repr=False)
class Descent:
    """Where descents ended, one a row.

    Attributes
    ----------
    visible, hidden
        The last states, (rows, N), and the values that the descent gives h there, (rows, M).
    converged
        True where the state is a fixed point. Elsewhere ``visible`` is merely the last state.
    cycled
        True where the descent was stopped because it went back and forth between two states.
        A row that neither converged nor cycled ran out of steps.
    n_steps
        How many steps changed the state.
    """

    visible: Bits
    hidden: Array
    converged: Array
    cycled: Array
    n_steps: Array

    def __repr__(self) -> str:
        total, converged, cycled = self.converged.size, self.converged.sum(), self.cycled.sum()
        stopped = total - converged - cycled
        return f"Descent({converged} converged, {cycled} cycled, {stopped} out of steps)"


def _dense_step(backend: Backend, rbm: RBM, function: Function, n_rows: int) -> DescentStep:
    machine, widths = rbm.on_device(backend), (rbm.n_hidden, rbm.n_visible)
    hidden, fields = (backend.zeros((1, n_rows, width), rbm.fields.dtype) for width in widths)

    def step(moving: Array, states: Bits) -> tuple[Array, Bits]:
        h, y = hidden[:, : len(moving)], fields[:, : len(moving)]
        backend.hidden_inputs(machine, states[None], h)
        backend.visible_inputs(machine, backend.apply(machine.hidden, function, h, h), y)
        return h[0], backend.apply(machine.visible, "mode", y, y)[0].astype(np.uint8)

    return step


def _plain_step(rbm: RBM, function: Function, single_flips: bool) -> DescentStep:
    """Return the step that `Backend.sparse_descent` accelerates."""
    weights, layer = scipy.sparse.csr_array(rbm.weights, dtype=np.float64), rbm.hidden_layer

    def gain(v: Bits, sites: Array) -> Array:
        """Return by how much flipping each of the sites lowers min_h E(v, h), beyond rounding."""
        x, signs = v @ weights + layer.bias, 1.0 - 2.0 * v[sites]
        before, after = layer.peak(x), layer.peak(x + signs[:, None] * weights[sites].toarray())
        return signs * rbm.fields[sites] + (after - before).sum(axis=1) - 1e-13 * abs(before).sum()

    def step(moving: Array, states: Bits) -> tuple[Array, Bits]:
        hidden = getattr(layer, function)(states @ weights + layer.bias)
        if not single_flips:
            return hidden, (hidden @ weights.T + rbm.fields > 0).astype(np.uint8)
        for v in (new := states.copy()):
            for site in np.argwhere(gain(v, np.arange(len(v))) > 0):
                v[site] ^= gain(v, site) > 0
        return hidden, new

    return step


def _descend_block(
    backend: Backend, step: DescentStep, current: Bits, max_steps: int, out: Descent
) -> None:
    """Fill ``out``, which starts at zero."""
    moving, previous = backend.xp.arange(len(current)), current
    for count in range(max_steps + 1):
        hidden, new = step(moving, current)
        going = changed = (new != current).any(axis=1)
        if count == max_steps or count % _CYCLE_CHECKS == _CYCLE_CHECKS - 1:
            going = changed & (new != previous).any(axis=1)
            out.cycled[moving] = changed & ~going
            going &= count < max_steps
        stopped = ~going
        if len(done := moving[stopped]):
            out.visible[done], out.hidden[done] = current[stopped], hidden[stopped]
            out.converged[done], out.n_steps[done] = ~changed[stopped], count
            if len(done) == len(moving):
                return
            moving, current, new = moving[going], current[going], new[going]
        previous, current = current, new


def _descend(
    rbm: RBM, v: Data, function: Function, flips: bool, max_steps: int, device: str, progress: bool
) -> Descent:
    check_counts(0, max_steps=max_steps)
    if flips and device == "gpu":
        raise ValueError("Single flips follow one another, so they run only with device='cpu'.")
    if flips and rbm.n_categories:
        raise ValueError("Single flips are for binary units. Use dynamics='alternating'.")
    (rows, bare), backend = rbm.encoder.states(v), get_backend(device)
    decode, rbm = rbm.decode, rbm.flat
    n_rows, width = len(rows), max(rbm.n_visible, rbm.n_hidden)
    columns: list[Array] = [
        np.zeros(rows.shape, np.uint8),
        np.zeros((n_rows, rbm.n_hidden), rbm.fields.dtype),
        *np.zeros((2, n_rows), bool),
        np.zeros(n_rows, np.int64),
    ]
    with progress_bar(progress, n_rows, "Descending", unit=" rows") as bar:
        for block in row_blocks(n_rows, width // backend.descent_blocks + 1):
            start, out = backend.share(rows[block]), [backend.share(c[block]) for c in columns]
            if flips or scipy.sparse.issparse(rbm.weights):
                tuned = backend.sparse_descent(rbm, function, flips, len(start))
                step = tuned or _plain_step(rbm, function, flips)
            else:
                step = _dense_step(backend, rbm, function, len(start))
            _descend_block(backend, step, start, max_steps, Descent(*out))
            for column, result in zip(columns, out, strict=True):
                column[block] = backend.peek(result)
            bar.update(len(start))
    return Descent(*(column[bare] for column in (decode(columns[0]), *columns[1:])))


def local_maxima(
    rbm: RBM, v: Data, *, max_steps: int = 1000, device: str = "cpu", progress: bool = True
) -> Descent:
    """Climb P(v) from each row by h ← E[h | v], v ← Θ(g + w h) (supplement Eq. 6).

    The free energy never rises. A fixed point of this map may still gain from a single flip.

    A row that still moves after ``max_steps`` steps is marked as not ``converged``.
    """
    return _descend(rbm, v, "mean", False, max_steps, device, progress)


def ground_states(
    rbm: RBM,
    v: Data,
    *,
    dynamics: str = "alternating",
    max_steps: int = 1000,
    device: str = "cpu",
    progress: bool = True,
) -> Descent:
    """Descend E(v, h) from each row. Sparse weights stay sparse.

    "alternating" dynamics repeats h ← Φ(I), v ← Θ(g + w h) (supplement Eq. 3). "single-flip"
    dynamics flips one unit at a time if that lowers min_h E(v, h); a step is a sweep, in order,
    over the units that stood to gain when it began. Its fixed points are those of the replica
    theory, and are fewer: it lets h respond to the flip.

    Parameters
    ----------
    dynamics
        "alternating" or "single-flip".
    max_steps
        A row that still moves after this many steps is marked as not ``converged``.
    """
    if dynamics not in ("alternating", "single-flip"):
        raise ValueError(f"dynamics must be 'alternating' or 'single-flip', not {dynamics!r}.")
    return _descend(rbm, v, "mode", dynamics == "single-flip", max_steps, device, progress)
